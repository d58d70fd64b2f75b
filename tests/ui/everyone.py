"""A desk with several agents, for the overview."""

from pathlib import Path

from sessionwatch.model.agent import Activity, ActivityKind, Conversation, EventKind
from sessionwatch.model.run import Bounds, RunStatus, Worktree
from sessionwatch.monitor.roster import listed
from tests.support.snapshots import AGENT, NOW, events, snapshot

RUN = RunStatus("run-1", NOW - 9000, Bounds(max_seven_day=80), NOW + 7200, 88, 3, 4242, True)


def member(pid, place, state, *percents, doing=None, said=None, kind="claude", run=None, **fields):
    name, branch = place.split()
    agent = AGENT._replace(kind=kind, pid=pid, folder=Path("/home/user", name), pane=f"%{pid}")
    talk = Conversation(
        events("go", EventKind.TURN_END, start=NOW - 420 * pid), replied_at=NOW, last_message=said
    )
    seen = snapshot(*percents, state=state, conversation=talk, agent=agent, project=agent.folder, **fields)
    session = seen.session._replace(activity=doing and Activity(ActivityKind(doing[0]), doing[1], NOW - 250))
    seen = seen._replace(session=session, worktree=Worktree(branch, (), None))
    return listed(agent, seen, run)


EVERYONE = (
    member(1, "blog main", "busy", 34, 75, 40, doing=("tool", "Bash npm test"), run=RUN),
    member(2, "blog-rss feature/rss-feed", "idle", 22, 75, 40, done=3),
    member(3, "shop refunds", "waiting", 58, 75, 40, doing=("asking", "Bash rm -rf build")),
    member(
        4,
        "api main",
        "idle",
        12,
        8,
        21,
        kind="codex",
        said="The users table must be dropped. Shall I go ahead?",
    ),
    member(5, "docs main", "busy", 81, 75, 40, doing=("retrying", "529 Overloaded")),
)
