"""Which agent, project and words, as an agent moves, ends and comes back."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from sessionwatch.bridge.record import claude_home
from sessionwatch.config.values import Settings
from sessionwatch.model.actions import Action, FileChoice
from sessionwatch.monitor.monitor import Monitor, unreachable
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation, prompt, reply
from tests.support.projects import write


@pytest.fixture
def spawn():
    started = []
    yield lambda: started.append(subprocess.Popen(["cat"], stdin=subprocess.PIPE)) or started[-1]
    for process in started:
        end(process)


def end(process):
    process.kill()
    process.wait()
    process.stdin.close()


def watching(scope):
    monitor = Monitor(scope, Settings())
    return lambda: monitor.settled_snapshot(time.time())


@pytest.mark.parametrize("is_named", [False, True])
def test_the_monitor_moves_with_its_agent(blog, monkeypatch, is_named):
    monkeypatch.chdir(blog)
    monitor = Monitor(Scope(blog if is_named else None), Settings())
    talk = Conversation(blog).run().add(prompt("go"), reply()).report()
    monitor.snapshot(time.time())
    follower = monitor.following.follower
    talk.project = write(blog / ".claude/worktrees/feat/.git", "").parent
    write(talk.project / "docs/todolist.md", "- [ ] Only here")
    talk.transcript.parent.rename(talk.transcript.parent.with_name("moved"))
    talk.run()
    seen = monitor.snapshot(time.time())
    assert (seen.project, seen.agent.folder, seen.progress.todo.tally.total) == (
        talk.project,
        talk.project,
        1,
    )
    assert (monitor.following.follower, seen.conversation.tokens) == (follower, 20_000)


@pytest.mark.parametrize("has_crashed", [True, False])
def test_a_crash_is_told_from_an_exit(blog, spawn, has_crashed):
    process, see = spawn(), watching(Scope(blog))
    talk = Conversation(blog).run("busy", process.pid)
    assert not see().session.has_crashed
    if not has_crashed:
        talk.session_file.with_stem(str(process.pid)).unlink()
    end(process)
    for seen in (see(), see()):
        assert (seen.agent, seen.session.has_crashed, seen.session.activity) == (None, has_crashed, None)


def test_only_the_resumed_conversation_succeeds_a_pinned_agent(blog, spawn, tmp_path):
    first, twin, stranger, heir = spawn(), spawn(), spawn(), spawn()
    Conversation(blog).run(pid=first.pid).run(pid=twin.pid)
    see = watching(Scope(blog, pid=first.pid))
    assert see().agent.pid == first.pid
    end(first)
    Conversation(blog, "another").run(pid=stranger.pid)
    assert (see().agent, see().session.id) == (None, "one")
    Conversation(tmp_path).run(pid=heir.pid)
    assert (see().agent.pid, see().session.has_crashed) == (heir.pid, False)


def save_words(project):
    return watching(Scope(project, files=FileChoice("track-session")))().phrases[Action.SAVE].idle


@pytest.mark.parametrize(
    "file",
    [
        "{project}/.claude/skills/track-session/SKILL.md",
        "{project}/.claude/commands/track-session.md",
        "{home}/skills/track-session/SKILL.md",
        "{home}/skills/kit/skills/track-session/SKILL.md",
        "{home}/plugins/cache/on/skills/track-session/SKILL.md",
    ],
)
@pytest.mark.parametrize("has_agent", [False, True])
def test_a_missing_skill_gives_way_to_a_sentence(blog, file, has_agent):
    home = Path(claude_home())
    plugins = {name: [{"installPath": f"{home}/plugins/cache/{name}"}] for name in ("on", "off")}
    write(home / "plugins/installed_plugins.json", json.dumps({"plugins": plugins}))
    write(home / "plugins/cache/off/skills/track-session/SKILL.md", "")
    write(home / "settings.json", json.dumps({"enabledPlugins": {"on": True, "off": False}}))
    write(home / "skills/kit/.claude-plugin/plugin.json", "{}")
    if has_agent:
        Conversation(blog).run()
    assert not save_words(blog).startswith("/")
    write(Path(file.format(project=blog, home=home)), "")
    assert save_words(blog) == "/track-session save"


@pytest.fixture
def beside(tmux, blog, monkeypatch):
    """A shell in the same window as the blog's agent."""
    pane = tmux.agent(blog)
    for name, value in pane.split("sh").environment().items():
        monkeypatch.setenv(name, value)
    return pane


@pytest.mark.parametrize("mark", [".git/HEAD", "TODO.md"])
def test_the_agent_of_another_project_is_refused(beside, blog, tmp_path, monkeypatch, mark):
    other = tmp_path / "other"
    write(other / mark, "- [ ] Else")
    monkeypatch.chdir(other)
    for scope in (Scope(), Scope(other), Scope(other, beside.id)):
        seen = watching(scope)()
        assert (seen.agent, seen.project) == (None, other)
        assert f"works in another project, {blog}" in str(unreachable(seen))


def test_the_window_s_agent_is_taken_where_no_other_project_is_meant(
    beside, blog, home, tmp_path, monkeypatch
):
    other = write(tmp_path / "other/.git/HEAD", "").parent.parent
    write(home / ".git/HEAD", "")
    for folder, scope in ((home, Scope()), (blog / "docs", Scope()), (other, Scope(pane=beside.id))):
        monkeypatch.chdir(folder)
        seen = watching(scope)()
        assert (seen.agent.pane, seen.project) == (beside.id, blog)
    monkeypatch.delenv("TMUX_PANE")  # a key binding, which runs in whichever folder tmux was started
    assert watching(Scope())().project == blog


def test_an_agent_in_a_worktree_is_the_first_checkout_s_and_not_the_other_way(tmux, tmp_path, monkeypatch):
    first, tree, second = (tmp_path / name for name in ("first", "tree", "second"))
    script = "git init -q first && cd first && git commit -qm a --allow-empty"
    subprocess.run(
        f"{script}; git worktree add ../tree; git worktree add ../second", shell=True, cwd=tmp_path
    )
    for name, value in tmux.agent(tree).environment().items():
        monkeypatch.setenv(name, value)
    seen = [watching(Scope(folder))() for folder in (first, second)]
    assert [(bool(it.agent), it.project) for it in seen] == [(True, tree), (False, second)]
