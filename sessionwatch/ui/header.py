"""Project, branch, protocol and the agent's state."""

from rich.style import Style
from rich.text import Text

from sessionwatch.control.view import View
from sessionwatch.core.agent import AgentState
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import msg
from sessionwatch.core.summary import STATE_NAMES, switches
from sessionwatch.core.text import clean
from sessionwatch.ui.lines import spread, widest_that_fits
from sessionwatch.ui.look import Look

_STATE_BANDS = {AgentState.IDLE: Band.GREEN, AgentState.WAITING: Band.YELLOW, AgentState.LIMITED: Band.RED}


def draw_header(look: Look, view: View, width: int, height: int) -> list[Text]:
    snapshot, styles, room = view.snapshot, look.styles, width - 2
    place = [look.text(clean(snapshot.project.name or "/"), styles.strong)]
    if worktree := snapshot.worktree:
        changes = (
            look.sign(f" ±{len(worktree.changes)}", styles.bands[Band.YELLOW]) if worktree.changes else ""
        )
        place.append(look.text(worktree.branch, styles.muted) + changes)
    protocol = look.text(snapshot.progress.protocol if snapshot.progress.documents else "", styles.muted)
    modes = [look.text(switch, styles.muted) for switch in switches(snapshot)]
    state = _state(look, view)
    if height > 1:
        fitting = [look.joined(modes), look.text(", ", styles.muted).join(modes), *modes[-1:]]
        second = spread(look, protocol, widest_that_fits(fitting, room - protocol.cell_len - 2), room)
        return [Text(" ") + spread(look, look.joined(place), state, room), Text(" ") + second]
    spare = room - look.joined(place).cell_len - 1
    extras = [protocol, *modes] if protocol.plain else []
    options = [look.joined([*parts, state]) for parts in (extras, extras[:1] + modes[-1:], extras[:1])]
    right = widest_that_fits(options, spare)
    return [Text(" ") + spread(look, look.joined(place), right if right.plain else state, room)]


def _state(look: Look, view: View) -> Text:
    snapshot, styles = view.snapshot, look.styles
    if snapshot.agent is None:
        state = look.sign("○ ", styles.muted) + look.text(msg("no agent"), styles.muted)
    else:
        band = _STATE_BANDS.get(snapshot.state)
        style = styles.bands[band] if band else styles.accent
        state = look.sign("● ", style) + look.text(STATE_NAMES[snapshot.state], style)
    if view.on_autopilot:
        banner = styles.accent + Style(reverse=True, bold=True)
        return look.text(f" {look.say(msg('AUTOPILOT'))} ", banner) + " " + state
    return (
        look.joined([look.text(msg("read-only"), styles.muted), state]) if look.settings.read_only else state
    )
