"""The one line that says what the agent is doing."""

from rich.cells import cell_len
from rich.text import Text

from sessionwatch.core.activity import Activity, ActivityKind
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.summary import activity_words, job_counts
from sessionwatch.core.units import SECONDS_STEP, brief_span_text
from sessionwatch.ui.lines import spread, widest_that_fits
from sessionwatch.ui.look import Look

_MARKS = {ActivityKind.RETRYING: "↻", ActivityKind.COMPACTING: "↻", ActivityKind.ASKING: "?"}
_LEAST_FOR_WORDS = 18


def is_pressing(activity: Activity | None) -> bool:
    """The work stands still."""
    return activity is not None and activity.kind in (ActivityKind.RETRYING, ActivityKind.ASKING)


def age_changes_in(snapshot: Snapshot, now: float) -> float | None:
    """In its first minute an age moves on sooner than the engine redraws."""
    activity = snapshot.session.activity
    if (
        activity
        and activity.since
        and activity.kind is not ActivityKind.IDLE
        and 0 <= now - activity.since < 60
    ):
        return SECONDS_STEP - (now - activity.since) % SECONDS_STEP + 0.05
    return None


def activity_line(
    look: Look, snapshot: Snapshot, width: int, now: float, *, jobs_only: bool = False
) -> tuple[Text, Text] | None:
    """Its mark, and its text at this width. None where the client tells nothing."""
    activity = None if jobs_only else snapshot.session.activity
    jobs, styles = snapshot.session.jobs, look.styles
    words = look.say(activity_words(activity)) if activity else ""
    if snapshot.agent is None or not (words or jobs):
        return None
    style = styles.bands[Band.YELLOW] if is_pressing(activity) else styles.muted
    is_idle = activity is None or activity.kind is ActivityKind.IDLE
    ages = [brief_span_text(now - activity.since)] if activity and activity.since and not is_idle else []
    counts = [", ".join(map(look.say, job_counts(jobs))), look.say(msg("+{count} jobs", count=len(jobs)))]
    asides = [[*ages, count] for count in counts if jobs] + [ages]
    aside = widest_that_fits(
        [look.joined([look.text(part, styles.muted) for part in parts]) for parts in asides],
        max(width - min(cell_len(words), _LEAST_FOR_WORDS) - 1, len("59m")),
    )
    room = width - aside.cell_len - bool(aside)
    is_speech = is_idle and words and not snapshot.conversation.failure
    text = look.text(_quoted_end(look, words, room) if is_speech else words, style)
    if text.cell_len + aside.cell_len + 2 <= width:
        line = Text("  ").join(filter(None, (text, aside)))
    else:
        line = spread(look, text, aside, width)
    mark = "·" if activity is None or is_idle else _MARKS.get(activity.kind, "▸")
    return look.sign(mark, style), line


def _quoted_end(look: Look, message: str, width: int) -> str:
    """A message ends with its point."""
    room = max(width - 2, 2)
    if cell_len(message) > room:
        message = message[-room:]
        while cell_len(message) >= room:
            message = message[1:]
        start, _, rest = message.partition(" ")
        message = look.glyphs("…") + (rest if rest and len(start) < 10 else message)
    return look.say(msg("“{words}”", words=message))
