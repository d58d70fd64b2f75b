"""`session_state.md`: the plan, the blockers and where the work stands."""

import re
from dataclasses import replace

from sessionwatch.core.message import msg
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.markdown.blocks import ITEM, TEXT
from sessionwatch.protocols.parsing.markdown.outline import Part, says_nothing, sections
from sessionwatch.protocols.parsing.needs import is_a_need, read_needs, with_questions
from sessionwatch.protocols.parsing.page import document_of, page_of, with_uncounted
from sessionwatch.protocols.parsing.plan_part import PlanPart, read_plan_part
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.plan_file import first_unfinished

NEXT_ACTIONS = ("next actions", "next action", "next steps", "下一步")


def parse_state(source: Source, earlier: PlanPart | None = None) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    page = page_of(source)
    body = page.body
    plans = body.parts("plan", "计划", "計劃", "計畫")
    plan = read_plan_part(plans, body, page.lines, earlier)
    subtask = body.part("current subtask", "当前子任务", "當前子任務")
    plan.mark_active(subtask.first_entry)
    blocking = body.part("blockers", "blocker", "阻碍", "阻礙", "阻塞")
    blockers = _real_blockers(blocking)
    upcoming = body.part(*NEXT_ACTIONS)
    branch = body.opening.field("branch", "分支")
    document = replace(
        document_of(source),
        tasks=plan.freeze(),
        next_step=first_unfinished(upcoming),
        branch=None if not branch or says_nothing(branch) else re.split("[ (（,，]", branch)[0] or None,
        sections=sections(
            (msg("Goal"), body.part("goal", "goals", "目标", "目標").lines),
            (msg("Current subtask"), subtask.lines),
            (msg("Current status"), body.part("current status", "当前状态", "當前狀態").lines),
            (msg("Plan"), [] if plan.roots else [line for part in plans for line in part.lines]),
            (msg("Blockers"), blockers),
            (msg("Next actions"), upcoming.lines),
            (msg("Assumptions"), body.part("assumptions", "假设", "假設").lines),
            (msg("Loaded skills"), body.part("loaded skills", "已加载的技能", "已載入的技能").lines),
            (msg("Session"), [entry.text for entry in body.opening.entries if entry.kind in (ITEM, TEXT)]),
        ),
    )
    document = with_questions(document, blockers or read_needs(body, plan.claimed)[0])
    uncounted = plan.uncounted(body, page.lines, [*plans, upcoming, blocking])
    document = with_uncounted(document, uncounted, page.lines)
    return Parsed(document, source.problems(page.findings + plan.findings), plan=plan)


def _real_blockers(part: Part) -> list[str]:
    entries = [entry for entry in part.entries if entry.kind in (ITEM, TEXT)]
    margin = min((entry.depth for entry in entries), default=0)
    struck = {block.line for block in part.blocks if block.text.startswith("~~")}
    outermost = (entry for entry in entries if entry.depth == margin and entry.line not in struck)
    return [entry.text for entry in outermost if is_a_need(entry.text)]
