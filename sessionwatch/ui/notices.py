"""The advice, and whatever else the user should know now, most important first."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import Band, Gap, brief_span_text, span_text
from sessionwatch.model.orders import CycleStep
from sessionwatch.model.run import RunStatus
from sessionwatch.model.saving import compacted_unsaved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.advice import Advice, advise, band_advice, needs_you, question_for_user
from sessionwatch.monitor.monitor import disabled
from sessionwatch.monitor.summary import auto_without_rules, cache_warning, goal_words, outlook, run_terms
from sessionwatch.ui.footer import Offer, label_of
from sessionwatch.ui.gauges import spare_windows, window_line
from sessionwatch.ui.header import activity_line, is_pressing
from sessionwatch.ui.look import Look, cut, widest_that_fits, wrap
from sessionwatch.ui.turns import has_pane, is_offered, turn_line

STALLED_AFTER = 6.0
"""Longer than any guarded send takes."""
STALE_AFTER = 1800
LINES_EACH = 3
_ADVICE_MARKS = {Band.GREEN: "→", Band.YELLOW: "!", Band.RED: "▲"}
_CYCLE_STEPS = (
    (msg("save"), (CycleStep.SAVE, CycleStep.SAVING)),
    (msg("compact"), (CycleStep.COMPACT, CycleStep.COMPACTING)),
    (msg("resume"), (CycleStep.RESUME, CycleStep.RESUMING)),
)


class Notice(NamedTuple):
    mark: Text
    text: Text
    offer: Text | None = None
    """The key that deals with it. It stays whole when the text is cut."""
    is_essential: bool = False
    fuller_offer: Text | None = None
    """Used where all of the notice fits on one line."""
    advised: Offer | None = None
    """What the advice key does, if this is the notice that offers it."""
    most_lines: int = LINES_EACH


def draw_notices(look: Look, notices: list[Notice], width: int, height: int | None = None) -> list[Text]:
    """With too little room, each essential notice gets a line before any gets a second."""
    whole = [_lines(look, notice, width, notice.most_lines) for notice in notices]
    wanted = list(map(len, whole))
    if height is None or sum(wanted) <= height:
        return [line for lines in whole for line in lines]
    granted = [0] * len(notices)
    first_lines = [(index, 1) for index, notice in enumerate(notices) if notice.is_essential]
    for index, lines in (*first_lines, *enumerate(wanted)):
        extra = min(lines - granted[index], height - sum(granted))
        if notices[index].is_essential or extra == lines:
            granted[index] += extra
    shown = (
        _lines(look, notice, width, lines) for notice, lines in zip(notices, granted, strict=True) if lines
    )
    return [line for lines in shown for line in lines]


def _lines(look: Look, notice: Notice, width: int, limit: int) -> list[Text]:
    prefix, room = Text(" ") + notice.mark + " ", width - 1
    if notice.fuller_offer and (line := prefix + notice.text + "  " + notice.fuller_offer).cell_len <= room:
        return [line]
    lines = wrap(notice.text, room, prefix)
    offer = Text("  ") + notice.offer if notice.offer else Text()
    if lines[-1].cell_len + offer.cell_len > room:
        lines.append(Text(" "))
    if len(lines) > limit:
        rest = Text(" ").join(line[prefix.cell_len :] for line in lines[limit:])
        lines[limit - 1 :] = [cut(look, lines[limit - 1] + " " + rest, room - offer.cell_len)]
    lines[-1] += offer
    return lines


def stall_notice(look: Look, seconds: float) -> Notice:
    return _warning(look, msg("Stalled for {span}: this may be out of date.", span=brief_span_text(seconds)))


def no_agent_hint(*, anywhere: bool = False) -> Message:
    titles = " / ".join(driver.TITLE for driver in DRIVERS.values())
    if anywhere:
        return msg("No agent is running. Start {agents}, and it will show here.", agents=titles)
    return msg("No agent. Start {agents} in this window.", agents=titles)


def notices_of(look: Look, view: View, width: int, *, elapsed: float = 0) -> Iterator[Notice]:
    """`elapsed`: the seconds since the view was made."""
    snapshot, styles = view.snapshot, look.styles
    advice = advise(snapshot, on_autopilot=view.on_autopilot)
    question, hints = needs_you(snapshot), list(_hints(look, snapshot))
    hides_advice = advice.reason == "needs-you" or (advice.reason == "ok" and hints and not snapshot.agent)
    lead, after = _lead(look, view, None if hides_advice else advice, width)
    yield from lead
    is_error_said = advice.reason == "error" and not view.cycle
    if line := activity_line(look, snapshot, width - 4, snapshot.now + elapsed, jobs_only=is_error_said):
        yield Notice(*line, is_essential=is_pressing(snapshot.session.activity))
    yield from after
    if question:
        yield _question(look, view, question, has_key=not any(notice.advised for notice in lead))
    if compacted_unsaved(snapshot):
        yield _warning(look, msg("Compacted with no save before it: the files may be behind."))
    yield from hints
    if not view.on_autopilot and (cache := cache_warning(snapshot)):
        yield Notice(look.sign("!", styles.bands[Band.YELLOW]), look.text(cache))
    if view.run:
        yield from _run(look, view.run, snapshot.now, width)
    if (goal := goal_words(snapshot)) and snapshot.session.goal:
        style = styles.accent if snapshot.session.goal.is_active else styles.muted
        yield Notice(look.sign("↻", style), look.text(goal, style), most_lines=2)
    yield from _turns(look, view, width)
    for gauge in spare_windows(snapshot):
        yield Notice(look.sign("·", styles.muted), window_line(look, gauge, snapshot.now))
    for other in band_advice(snapshot):
        # Autopilot paces the work itself, so only what will soon stop it is worth a line.
        if other.reason != advice.reason and (other.urgency is Band.RED or not view.on_autopilot):
            style = styles.bands[other.urgency]
            yield Notice(look.sign(_ADVICE_MARKS[other.urgency], style), look.text(other.text, styles.muted))
    for words in outlook(snapshot):
        yield Notice(look.sign("·", styles.muted), look.text(words, styles.muted))


def _lead(look: Look, view: View, advice: Advice | None, width: int) -> tuple[list[Notice], list[Notice]]:
    """What stands above the activity, and what autopilot adds below it. Neither repeats the other."""
    pause, ended, failure = _pause(look, view), _ended_run(look, view), view.snapshot.conversation.failure
    if view.cycle is CycleStep.UNSAVED:
        offer = look.offer(Action.CYCLE, msg("compact anyway"))
        return [_warning(look, msg("The save wrote nothing."))._replace(offer=offer)], pause + ended
    if view.cycle:
        return [_cycle(look, view.cycle, width)], pause + ended
    if advice is None:
        return [], pause + ended
    if advice.reason == "idle" and view.run and view.run.is_paused_by_user:
        return pause, ended
    if advice.reason == "error" and failure and failure.gist in str(view.pause):
        return pause, ended
    if ended and view.report and view.report.text == advice.text and not advice.action:
        return ended, pause
    is_pause_said = advice.reason in ("dialog", "limited") and not (view.run and view.run.is_paused_by_user)
    return [_advice(look, view, advice)], ended if is_pause_said else pause + ended


def _run(look: Look, run: RunStatus, now: float, width: int) -> Iterator[Notice]:
    """A line breaks between two of the run's terms, and never inside one."""
    styles, lines = look.styles, [Text()]
    if run.task:
        task = look.text(msg("on {task}", task=run.task), styles.muted)
        yield Notice(look.sign("▶", styles.accent), task, most_lines=1)
    for term in (look.text(it, styles.muted) for it in run_terms(run, now)):
        joined = look.joined([lines[-1], term]) if lines[-1] else term
        lines[-1:] = [joined] if joined.cell_len <= width - 4 or not lines[-1] else [lines[-1], term]
    for index, line in enumerate(lines):
        yield Notice(look.sign(" " if index else "↻", styles.accent), line, most_lines=1)


def _turns(look: Look, view: View, width: int) -> Iterator[Notice]:
    """What their own pane does not say, or everything where task lists leave them none."""
    mark = look.sign("·", look.styles.muted)
    has_room = has_pane(look, view)
    if view.turns_failure and (view.turns or not has_room):
        yield Notice(look.sign("!", look.styles.bands[Band.YELLOW]), look.text(view.turns_failure))
    if view.on_autopilot or has_room:
        return
    if view.turns:
        offer = look.offer(Action.DIFF)
        line = turn_line(look, view.turns[-1], width - offer.cell_len - 6, is_alone=True)
        yield Notice(mark, line, offer, most_lines=1)
    elif is_offered(look, view):
        text = look.text(msg("Undo for each turn is off."), look.styles.muted)
        yield Notice(mark, text, look.offer(Action.DIFF, msg("record")), most_lines=1)


def _question(look: Look, view: View, question: Message, *, has_key: bool) -> Notice:
    yellow = look.styles.bands[Band.YELLOW]
    notice = Notice(look.sign("?", yellow + look.styles.strong), look.text(question, yellow), None, True)
    asked, key = question_for_user(view.snapshot), look.key(Action.ADVICE)
    if not (has_key and key and asked) or look.settings.read_only:
        return notice
    offer = Offer(Action.NOTE, msg("answer"), view.snapshot.agent, asked)
    return notice._replace(offer=look.hint(key, offer.label), advised=offer)


def _pause(look: Look, view: View) -> list[Notice]:
    if view.run and view.run.is_paused_by_user:
        yellow = look.styles.bands[Band.YELLOW]
        paused = look.text(msg("Autopilot is paused: you typed to the agent."), yellow)
        offer = None if look.settings.read_only else look.offer(Action.AUTOPILOT, msg("go on"))
        return [Notice(look.sign("…", yellow), paused, offer, is_essential=True)]
    accent, text = look.styles.accent, msg("Waiting: {reason}", reason=view.pause)
    return [Notice(look.sign("…", accent), look.text(text, accent), is_essential=True)] if view.pause else []


def _ended_run(look: Look, view: View) -> list[Notice]:
    report = view.report.unread if view.report else None
    if not (report and report.reason):
        return []
    style = look.styles.bands[Band.GREEN if report.reason.is_success else Band.YELLOW]
    ended = look.text(report.headline, style)
    return [Notice(look.sign("◆", style), ended, look.offer(Action.REPORT), is_essential=True)]


def _advice(look: Look, view: View, advice: Advice) -> Notice:
    styles, action, snapshot = look.styles, advice.action, view.snapshot
    style = styles.bands[advice.urgency]
    text = look.text(advice.text, styles.text if advice.urgency is Band.GREEN else style + styles.strong)
    notice = Notice(look.sign(_ADVICE_MARKS[advice.urgency], style), text, is_essential=True)
    is_offered = snapshot.agent and not view.on_autopilot
    if not (action and is_offered) or disabled(action, snapshot, read_only=look.settings.read_only):
        return notice
    key, label = Action.ADVICE if look.key(Action.ADVICE) else action, label_of(action, view)
    return notice._replace(
        offer=look.offer(key, label),
        fuller_offer=look.offer(key, msg("save·compact·resume")) if action is Action.CYCLE else None,
        advised=Offer(action, label, snapshot.agent) if key is Action.ADVICE else None,
    )


def _warning(look: Look, text: Message) -> Notice:
    loud = look.styles.bands[Band.RED] + look.styles.strong
    return Notice(look.sign("▲", loud + Style(reverse=True)), look.text(text, loud), is_essential=True)


def _cycle(look: Look, step: CycleStep, width: int) -> Notice:
    styles = look.styles
    at = next(index for index, (_, steps) in enumerate(_CYCLE_STEPS) if step in steps)
    looks = [("✓", styles.bands[Band.GREEN])] * at + [("▶", styles.heading)] + [("○", styles.muted)] * 2
    parts = [
        look.sign(f"{mark} ", style) + look.text(label, style)
        for (label, _), (mark, style) in zip(_CYCLE_STEPS, looks, strict=False)
    ]
    options = [look.sign(" → ", styles.muted).join(parts), Text(" ").join(parts), parts[at] + f" {at + 1}/3"]
    return Notice(look.sign("↻", styles.accent), widest_that_fits(options, width - 4), is_essential=True)


def _hints(look: Look, snapshot: Snapshot) -> Iterator[Notice]:
    """Each odd state says what to do next."""

    def hint(text: Message, action: Action | None = None, *, is_essential: bool = False) -> Notice:
        offer = look.offer(action) if action else None
        return Notice(look.sign("◆", look.styles.accent), look.text(text), offer, is_essential)

    agent, ctx = snapshot.agent, snapshot.ctx.reading
    for warning in snapshot.warnings:
        yield hint(warning, is_essential=True)
    if snapshot.choices:
        yield hint(msg("Which agent is this monitor for?"), Action.CHOOSE, is_essential=True)
    elif snapshot.channel is None and not snapshot.in_tmux:
        yield hint(msg("Not in tmux: keys copy their prompt for you to paste."), is_essential=True)
        yield hint(msg("sessionwatch claude, or codex, opens both side by side."))
    elif agent is None:
        yield hint(no_agent_hint(), is_essential=True)
    elif snapshot.channel is None:
        yield hint(msg("The agent is outside this tmux: keys copy their prompt for you to paste."))
    if ctx.gap is Gap.NOT_CONNECTED and not look.settings.read_only:
        yield hint(msg("Gauges are not connected."), Action.CONNECT, is_essential=True)
    is_unmetered = snapshot.five_hour.reading.gap is snapshot.seven_day.reading.gap is Gap.NOT_REPORTED
    if is_unmetered and not snapshot.session.other_windows:
        yield hint(msg("An API key has no 5h or 7d: watch ctx."))
    if agent and ctx.as_of and snapshot.now - ctx.as_of > STALE_AFTER:
        yield hint(
            msg(
                "The gauges are {span} old. They update with the next reply.",
                span=span_text(snapshot.now - ctx.as_of),
            )
        )
    if switch := auto_without_rules(snapshot):
        yield hint(switch)
