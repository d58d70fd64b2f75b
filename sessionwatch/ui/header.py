"""The top line, with the project and the agent's state, and the line that says what the agent is doing."""

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.agent import Activity, ActivityKind, AgentState
from sessionwatch.model.gauges import SECONDS_STEP, Band, brief_span_text
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import clean, msg
from sessionwatch.monitor.summary import STATE_NAMES, activity_words, job_counts
from sessionwatch.ui.look import Look, spread, widest_that_fits

_STATE_BANDS = {AgentState.IDLE: Band.GREEN, AgentState.WAITING: Band.YELLOW, AgentState.LIMITED: Band.RED}
_MARKS = {ActivityKind.RETRYING: "↻", ActivityKind.COMPACTING: "↻", ActivityKind.ASKING: "?"}
_LEAST_FOR_WORDS = 18


def draw_header(look: Look, view: View, width: int, height: int, *, is_stalled: bool = False) -> list[Text]:
    snapshot, styles, room = view.snapshot, look.styles, width - 2
    place = [look.text(clean(snapshot.project.name or "/"), styles.strong)]
    if worktree := snapshot.worktree:
        changes = (
            look.sign(f" ±{len(worktree.changes)}", styles.bands[Band.YELLOW]) if worktree.changes else ""
        )
        place.append(look.text(worktree.branch, styles.muted) + changes)
    if is_stalled:
        state = look.sign("▲ ", styles.bands[Band.RED]) + look.text(msg("stalled"), styles.bands[Band.RED])
    else:
        state = _state(look, view)
    # Of the two switches, only this changes what the user expects: the agent will not stop after a task.
    if snapshot.agent and snapshot.progress.has_rules_section and snapshot.conversation.auto:
        fuller = look.joined([look.text(msg("auto on"), styles.muted), state])
        state = widest_that_fits([fuller], room - look.joined(place).cell_len - 1) or state
    return [Text(" ") + spread(look, look.joined(place), state, room)]


def state_text(look: Look, state: AgentState) -> Text:
    band = _STATE_BANDS.get(state)
    style = look.styles.bands[band] if band else look.styles.accent
    return look.sign("● ", style) + look.text(STATE_NAMES[state], style)


def _state(look: Look, view: View) -> Text:
    snapshot, styles = view.snapshot, look.styles
    if snapshot.agent is None:
        state = look.sign("○ ", styles.muted) + look.text(msg("no agent"), styles.muted)
    else:
        state = state_text(look, snapshot.state)
    if view.on_autopilot:
        is_paused = view.run and view.run.is_paused_by_user
        word, style = (
            (msg("PAUSED"), styles.bands[Band.YELLOW]) if is_paused else (msg("AUTOPILOT"), styles.accent)
        )
        return look.text(f" {look.say(word)} ", style + Style(reverse=True, bold=True)) + " " + state
    return (
        look.joined([look.text(msg("read-only"), styles.muted), state]) if look.settings.read_only else state
    )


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
