"""Seeded properties: over random trees and edits, undo and redo lose no byte."""

import itertools
import os
import random
import shutil

import pytest

from sessionwatch.restore.reversal import Reversal
from tests.support.trees import contents

NAMES = ["a", "b", "c d", "任务", "new\nline", "-x"]
MODES = [0o644, 0o644, 0o755, 0o600, 0o664, 0o444, 0o700]
SEEDS = int(os.environ.get("SESSIONWATCH_TEST_SEEDS", "12"))


def edit(chance, project, count):
    """Few names, so that files, folders and links often take each other's place."""
    for _ in range(count):
        files = sorted(name for name, it in contents(project).items() if isinstance(it, tuple))
        kind = chance.choice(["text", "text", "binary", "link", "delete", "mode", "line", "line", "line"])
        if kind in ("mode", "line") and files:
            path = project / chance.choice(files)
            lines, mode = path.read_bytes().splitlines(True), path.stat().st_mode
            at = chance.randrange(len(lines) + 1)
            lines[at : at + chance.randrange(2)] = [b"edit %f\n" % chance.random()] * (kind == "line")
            path.chmod(0o600)
            path.write_bytes(b"".join(lines))
            path.chmod(chance.choice(MODES) if kind == "mode" else mode)
            continue
        path = project
        for name in chance.choices(NAMES, k=chance.randint(1, 3)):
            if path.is_symlink() or path.is_file():
                path.unlink()
            path.mkdir(exist_ok=True)
            path /= name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if kind == "link":
            path.symlink_to(chance.choice(["a", "../outside", "nowhere", project.parent / "outside"]))
        elif kind != "delete":
            ending = chance.choice([b"\n", b"\r\n"])
            text = ending.join(b"$Id$ %f" % chance.random() for _ in range(chance.randrange(40)))
            path.write_bytes(chance.randbytes(300) if kind == "binary" else text)
            path.chmod(chance.choice(MODES))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_undo_and_redo_lose_no_byte(project, points, tmp_path, seed):
    chance, reversal = random.Random(seed), Reversal(project)
    (tmp_path / "outside").mkdir()
    trees, states = [], []
    for count in (15, 4, 4, 4):
        edit(chance, project, count)
        trees.append(points.record().tree)
        states.append(contents(project))
    spans = list(itertools.pairwise(trees))

    # Taking back everything since some point gives exactly the files of that point.
    since = chance.randrange(len(spans))
    reversal.apply(reversal.plan(spans[since:]))
    assert (contents(project), points.record().tree) == (states[since], trees[since])
    reversal.apply(reversal.plan_redo())
    assert contents(project) == states[-1]

    # Taking back one task, after the user's own edits, touches only what it alone changed.
    edit(chance, project, 2)
    now, number = contents(project), chance.randrange(len(spans))
    before, after, plan = states[number], states[number + 1], reversal.plan([spans[number]])
    assert contents(project) == now
    if not plan.conflicts:
        reversal.apply(plan)
        undone = contents(project)
        for name in {*before, *after, *now, *undone}:
            if before.get(name) == after.get(name):
                assert undone.get(name) == now.get(name)
            elif now.get(name) == after.get(name):
                assert undone.get(name) == before.get(name)
            else:
                assert lines_of(now, name) - lines_of(after, name) <= lines_of(undone, name)
        reversal.apply(reversal.plan_redo())
        assert contents(project) == now
    assert os.listdir(tmp_path / "outside") == []


def lines_of(state, name):
    return set(state[name][0].splitlines()) if isinstance(state.get(name), tuple) else set()
