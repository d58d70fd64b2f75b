"""Offers a list from its restore point, after a run that ended because open tasks had gone from it."""

import time
from pathlib import Path

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import msg
from sessionwatch.core.tasks import walk
from sessionwatch.journal.report import Report
from sessionwatch.morning.undo import Proposal, Subject
from sessionwatch.protocols.reader import ProgressReader
from sessionwatch.restore.reversal import Plan, Reversal
from sessionwatch.restore.store import RestorePoints


def propose_lost_list(project: Path, report: Report) -> Proposal | None:
    """None unless the run lost tasks, and some of them are still missing."""
    if not (report.lost_list and report.root and RestorePoints(report.root).has(report.lost_list[1])):
        return None
    file, tree = report.lost_list
    documents = ProgressReader(report.root, FileChoice(todo=Path(file))).read(time.time()).documents
    if {task.label for it in documents for task in walk(it.tasks)}.issuperset(report.lost_tasks):
        return None
    points, reversal = RestorePoints(report.root), Reversal(report.root)
    if points.read(tree, file) is None:  # the list is a folder, with a file for each task
        whole = reversal.plan([(tree, points.record().tree)])
        gone = {it.path for it in whole.changes if it.kind == "added" and it.path.startswith(f"{file}/")}
        changes, steps = (
            (it for it in whole.changes if it.path in gone),
            (it for it in whole.steps if it.path in gone),
        )
        plan, remarks = Plan(tuple(changes), (), steps=tuple(steps)), []
    else:
        plan = reversal.plan_file(tree, file)
        remarks = [msg("Any tick or edit that the list has had since is taken back too.")]
    return Proposal(project, report.root, plan, Subject(), (), (*remarks,)) if plan.changes else None
