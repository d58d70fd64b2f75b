import os
import shutil
from unittest import mock

import pytest

from sessionwatch.config.themes import load_themes
from sessionwatch.config.values import Settings
from sessionwatch.control.engine import View
from sessionwatch.model.actions import FileChoice
from sessionwatch.model.run import Worktree
from sessionwatch.monitor.monitor import phrases
from sessionwatch.monitor.roster import in_order
from sessionwatch.reports.report import latest_run
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.ui.app import MonitorApp
from sessionwatch.ui.look import Look
from sessionwatch.ui.overview import Overview, OverviewApp
from tests.support.projects import copy_case, write
from tests.support.snapshots import AGENT, NOW, snapshot
from tests.support.worked import a_worked_night
from tests.ui.driving import EVENING
from tests.ui.everyone import EVERYONE

DEFAULTS = Settings()


class StillEngine:
    """Holds one view still, and keeps what the screen asks of it."""

    def __init__(self, view, stall):
        self.view, self.requests, self.stall = view, [], stall

    def start(self, audience):
        self.audience = audience

    def stalled_for(self):
        return self.stall

    def request(self, request):
        self.requests.append(request)

    def record_turns(self, is_wanted):
        self.requests.append(is_wanted)

    def list_agents(self):
        self.audience.offer_agents(list(self.view.snapshot.choices))

    def choose(self, agent):
        self.requests.append(agent)


class StillRoster(StillEngine):
    """Shows the agents that it is given, and keeps what the overview asks of them."""

    def start(self, show, fail):
        self.show = show
        show(in_order(self.view))

    def stop(self):
        pass

    def send(self, listed, request, done):
        self.requests.append((listed.agent.pid, request if request.action == "autopilot" else request.action))

    def start_run(self, listed, bounds, done):
        self.requests.append((listed.agent.pid, bounds))

    def stop_run(self, agent, done):
        self.requests.append((agent.pid, "halt"))

    def dismiss(self, agent):
        self.requests.append((agent.pid, "seen"))

    def jump(self, pane, done):
        self.requests.append(pane)


@pytest.fixture(autouse=True)
def a_machine_that_stays_awake(monkeypatch):
    monkeypatch.setattr("sessionwatch.system.desktop.can_stay_awake", lambda: True)
    monkeypatch.setattr("sessionwatch.system.desktop.has_lid", lambda: False)


@pytest.fixture
def overview():
    def make(agents=EVERYONE, settings=DEFAULTS):
        themes, roster = load_themes(settings), StillRoster(agents, 0)
        app = OverviewApp(Overview(Look(settings, themes.by_name[themes.chosen]), roster, clock=lambda: NOW))
        app.roster, app.requests = roster, roster.requests
        return app

    return make


@pytest.fixture
def monitor(tmp_path):
    def make(*percents, case="blog", todo=None, view=None, settings=DEFAULTS, doing=None, stall=0, **fields):
        shutil.rmtree(tmp_path / "project", ignore_errors=True)
        project = copy_case(case, tmp_path / "project") if case else tmp_path / "project"
        if todo is not None:
            write(project / "TODO.md", todo)
        for path in project.rglob("*"):
            os.utime(path, (NOW - 720, NOW - 720))  # or the pictures would depend on today's date
        with mock.patch("time.time", return_value=NOW):
            progress = ProgressReader(project, FileChoice()).read(NOW)
        defaults = {
            "progress": progress,
            "problems": progress.problems,
            "phrases": phrases(progress, settings, has_skills=True),
            "worktree": Worktree("main", ("M src/app.py", "?? notes.txt"), "3cf23e0 Add the article page"),
            "project": AGENT.folder,
        }
        seen = snapshot(*percents, **defaults | fields)
        engine = StillEngine(
            View(
                seen._replace(session=seen.session._replace(**doing or {})),
                **{"records_turns": False} | (view or {}),
            ),
            stall,
        )
        app = MonitorApp(engine, settings, load_themes(settings))
        app.engine, app.requests = engine, engine.requests
        return app

    return make


@pytest.fixture
def project(tmp_path):
    return tmp_path.resolve() / "blog"


@pytest.fixture
def morning(monitor, project):
    """A monitor after the project's latest run, which is `a_worked_night` if it has had none."""

    def make(**fields):
        if not latest_run(project):
            a_worked_night(project, at=EVENING)
        progress = ProgressReader(project).read(EVENING)
        return monitor(view={"report": latest_run(project)}, project=project, progress=progress, **fields)

    return make
