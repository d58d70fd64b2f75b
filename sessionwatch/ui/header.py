"""Project, branch and the agent's state."""

from rich.style import Style
from rich.text import Text

from sessionwatch.control.view import View
from sessionwatch.core.agent import AgentState
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import msg
from sessionwatch.core.summary import STATE_NAMES
from sessionwatch.core.text import clean
from sessionwatch.ui.lines import spread, widest_that_fits
from sessionwatch.ui.look import Look

_STATE_BANDS = {AgentState.IDLE: Band.GREEN, AgentState.WAITING: Band.YELLOW, AgentState.LIMITED: Band.RED}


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
    if snapshot.agent and snapshot.progress.switch_a and snapshot.conversation.auto:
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
