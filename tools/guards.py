"""Deletes each guard in the code that acts on an agent, and lists those whose deletion fails no test.

A guard is an `if` or `elif` whose body ends by leaving (return, raise, continue or break), or directly calls
something that refuses, fails or ends (see STOPPERS). To delete it is to make its condition false.

It works in a scratch copy, where each guard's condition passes through `guard_switch.py`. Every test runs
once, to learn which guards it sets off. Then each guard is switched off, and only those tests run, the
fastest first, until one fails or hangs. Results are kept in .cache/guards.json, so a run can be interrupted,
and the next repeats only what has changed. Exits 1 if any guard survives.
"""

import argparse
import ast
import hashlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = Path("sessionwatch")
GUARDED = (
    *("control/*.py", "sending/*.py", "autopilot/*.py", "changes/recording/recorder.py", "journal/writer.py"),
    *("monitor/owner_file.py", "monitor/roster.py", "monitor/status_json.py"),
)
RESULTS = ROOT / ".cache/guards.json"
TESTS = [
    "tests/control",
    "tests/sending",
    "tests/autopilot",
    "tests/changes/test_recording.py",
    "tests/monitor/test_roster.py",
    "tests/agents/test_a_new_agent.py",
]
STOPPERS = {"refuse", "fail", "stop", "end", "halt", "drop", "cancel_cycle", "_end_run", "_end_cycle"}
LONGEST_TEST = 180


def is_guard(node):
    values = [it.value for it in node.body if isinstance(it, ast.Expr | ast.Assign)]
    called = {ast.unparse(it.func).rpartition(".")[2] for it in values if isinstance(it, ast.Call)}
    leaves = isinstance(node.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)
    return leaves or bool(called & STOPPERS)


def add_switches(file):
    """Rewrites a module. Returns each guard's name, which outlasts a change of line numbers, and its line."""
    tree, lines, seen = ast.parse(file.read_text()), {}, Counter()
    for node in [it for it in ast.walk(tree) if isinstance(it, ast.If) and is_guard(it)]:
        name = f"{file.relative_to(PACKAGE)}: if {ast.unparse(node.test)}"
        seen[name] += 1
        name += f" #{seen[name]}" if seen[name] > 1 else ""
        switch = ast.parse("__import__('guard_switch').holds", mode="eval").body
        lines[name], node.test = node.lineno, ast.Call(switch, [ast.Constant(name), node.test], [])
    file.write_text(ast.unparse(tree))
    return lines


def digest(file):
    return hashlib.sha1((ROOT / file).read_bytes()).hexdigest()


class Trials:
    """A pytest plugin that takes over the running of tests. Each runs in a fork, so imports are paid once."""

    def __init__(self, guards, wanted, results):
        self.guards, self.wanted, self.results = guards, wanted, results
        self.tests, self.caught = results.setdefault("tests", {}), results.setdefault("caught", {})
        self.survivors, self.has_failed, self.is_done = [], False, False

    def pytest_runtest_logreport(self, report):
        self.has_failed |= report.failed

    def pytest_runtestloop(self, session):
        items = {it.nodeid: it for it in session.items}
        for item in items.values():
            self.survey(item)
        usable = sorted(
            (it for it in items if self.tests[it]["passes"]), key=lambda it: self.tests[it]["took"]
        )
        for guard in self.wanted:
            known = self.caught.get(guard)
            if known and known["by"] in usable and known["version"] == self.version(guard, known["by"]):
                continue
            tests = [it for it in usable if guard in self.tests[it]["guards"]]
            tests.sort(key=lambda it: not (known and it == known["by"]))
            if by := next((it for it in tests if self.notices(items[it], guard)), None):
                self.caught[guard] = {"by": by, "version": self.version(guard, by)}
                self.save()
            else:
                self.survivors.append(guard)
                file, _, condition = guard.partition(": ")
                print(
                    f"{file}:{self.guards[guard][0]}: {condition} (set off by {len(tests)} tests)", flush=True
                )
        self.is_done = not session.testsfailed
        return True

    def version(self, guard, test):
        return self.guards[guard][1] + self.tests[test]["version"]

    def survey(self, item):
        version, known = hashlib.sha1(item.path.read_bytes()).hexdigest(), self.tests.get(item.nodeid)
        if known and known["passes"] and known["version"] == version and {*known["guards"]} <= {*self.guards}:
            return
        log, began = Path("set-off.txt").resolve(), time.monotonic()
        log.write_text("")
        passes = self.passes(item, LONGEST_TEST, GUARD_LOG=str(log))
        took, guards = time.monotonic() - began, sorted(set(log.read_text().splitlines()))
        self.tests[item.nodeid] = {"version": version, "passes": passes, "took": took, "guards": guards}
        self.save()
        if not passes:
            print(f"left out, since it fails with every guard in place: {item.nodeid}", flush=True)

    def notices(self, item, guard):
        """A test that also fails with the guard back in place has failed by chance."""
        patience = 30 + 3 * self.tests[item.nodeid]["took"]
        return not self.passes(item, patience, GUARD_OFF=guard) and self.passes(item, patience)

    def passes(self, item, patience, **variables):
        reader, writer = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.environ.update(variables)
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
                os.write(writer, b"failed" if self.has_failed else b"passed")
            finally:
                os._exit(0)
        os.close(writer)
        has_ended = select.select([reader], [], [], patience)[0]
        outcome = os.read(reader, 6) if has_ended else b"hung"
        if not has_ended:
            os.kill(pid, signal.SIGALRM)  # which fails the test, so that its fixtures stop what they started
            select.select([reader], [], [], 10)
            os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(reader)
        return outcome == b"passed"

    def save(self):
        RESULTS.with_suffix(".new").write_text(json.dumps(self.results))
        RESULTS.with_suffix(".new").replace(RESULTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "parts", nargs="*", default=[""], help="only these, such as sending/ or control/handler.py"
    )
    parser.add_argument("--tests", nargs="+", default=TESTS, help="use these tests")
    parser.add_argument("--fresh", action="store_true", help="forget the results of earlier runs")
    arguments = parser.parse_args()
    RESULTS.parent.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() and not arguments.fresh else {}
    os.nice(10)
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hung"))
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        listed = subprocess.check_output(
            ["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, text=True
        )
        for name in (it for it in listed.split("\0") if (ROOT / it).is_file()):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
        os.chdir(copy)
        sys.path[:1] = [str(copy), str(copy / "tools")]
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path[:2])
        guards = {
            name: (line, digest(file))
            for file in sorted(it for pattern in GUARDED for it in PACKAGE.glob(pattern))
            for name, line in add_switches(file).items()
        }
        trials = Trials(guards, [it for it in guards if it.startswith(tuple(arguments.parts))], results)
        options = ["-p", "no:terminal", "-p", "no:cacheprovider", "--capture=no", f"--basetemp={scratch}/t"]
        pytest.main([*options, *arguments.tests], [trials])
    if not trials.is_done:
        sys.exit("not finished: it was interrupted, or the tests could not be collected")
    tried, surviving = len(trials.wanted), len(trials.survivors)
    print(f"{tried} guards tried: {tried - surviving} caught, {surviving} surviving")
    sys.exit(bool(surviving))


if __name__ == "__main__":
    main()
