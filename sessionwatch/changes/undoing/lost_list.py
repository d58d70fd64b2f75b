"""Offers a list from its restore point, after a run that ended because open tasks had gone from it."""

import time
from pathlib import Path

from sessionwatch.changes.undoing.proposal import Part, Proposal
from sessionwatch.changes.undone import Subject
from sessionwatch.model.actions import FileChoice
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import msg
from sessionwatch.reports.report import Report
from sessionwatch.restore.reversal import Reversal
from sessionwatch.tasks.reader import ProgressReader


def propose_lost_list(project: Path, report: Report) -> Proposal | None:
    """None unless the run lost tasks, and some of them are still missing."""
    if not (report.lost_list and report.root):
        return None
    (file, tree), reversal = report.lost_list, Reversal(report.root)
    points = reversal.points
    home = project if project.is_relative_to(report.root) else report.root
    if not (points.has(tree) and (name := points.name_of(home / file))):
        return None
    documents = ProgressReader(home, FileChoice(todo=Path(file))).read(time.time()).documents
    if {task.label for it in documents for task in walk(it.tasks)}.issuperset(report.lost_tasks):
        return None
    if points.read(tree, name) is None:  # the list is a folder, with a file for each task
        span = tree, points.record().tree
        gone = [it for it in points.steps(*span) if not it.new and it.path.startswith(f"{name}/")]
        plan, remarks = reversal.plan([span], gone)._replace(not_kept=()), []
    else:
        plan = reversal.plan_file(tree, name)
        remarks = [msg("Any tick or edit that the list has had since is taken back too.")]
    if not plan.changes:
        return None
    return Proposal(project, (Part(report.root, plan),), Subject(project=str(project)), (), (*remarks,))
