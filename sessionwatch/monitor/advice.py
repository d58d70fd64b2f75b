"""The one next step."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import ActivityKind, AgentState, EventKind
from sessionwatch.model.gauges import Band, GaugeName, clock_text, span_text
from sessionwatch.model.saving import is_overdue
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.tasks import TaskState, lightest, most_awaited, walk
from sessionwatch.model.text import Message, clean, msg, pattern

# SEAM Patterns over the agent's last message. They choose what is shown, and never what autopilot sends.

MAX_READ = 20_000
MAX_QUESTION = 300
SELF_EXPLAINING = 40
"""A shorter question, such as "Shall I?", is given with the sentence before it."""

_FENCED = pattern(r"(?ms)^[ \t]*(```|~~~).*?^[ \t]*\1")
_SENTENCE_END = pattern(r"(?<=[.!?])(?<! \?)(?<!\d\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])")
_NOT_PROSE = pattern(r"`[^`\n]*`|\bhttps?://[!-~]*[\w/=]")
_MARKUP = pattern(r"^\s*(?:[-*+>]|#{1,6})\s+|\*\*")
_QUESTION_MARK = pattern(r"？|\?(?![A-Za-z0-9.=?])")

_YOUR_WORD = (
    r"(?:go[- ]?ahead|approval|confirmation|decision|input|answer|reply|response|call|choice|permission"
    r"|sign[- ]?off|ok(?:ay)?|green light|guidance|direction|feedback|review|consent|instructions?|word"
    r"|say[- ]so|preference|thoughts|blessing|authori[sz]ation|clarification)"
)
_INVITATION = pattern(
    r"\b(?:let me know|lmk|tell me|(?:should|shall|may|can|could) (?:i|we)\b"
    r"|(?:do|would|did|will|can|could|are) you\b|want me to|(?:like|prefer) me to|up to you"
    r"|(?:if|once|when|unless|until|after|before|whether|whichever|whatever) you(?:'d|'re|'ve)?\b"
    rf"|your (?:\w+ )?{_YOUR_WORD}\b|from you\b|over to you|you(?:'ll| will)? (?:need|have) to|you must"
    rf"|(?:await\w*|wait\w* (?:for|on)|pending|needs?|requires?|without) (?:\w+ ){{0,2}}(?:you|approval"
    r"|confirmation|go[- ]?ahead|permission|sign[- ]?off|decision|green light|authori[sz]ation)\b"
    r"|please\b|say the word|(?:just say|reply(?: with)?|say|type|answer) [\"'“‘]?(?:yes|go|y|ok|continue)\b"
    r"|(?:ok|okay|ready|safe|good) to (?:proceed|go ahead)|(?:ok|okay) to\b|(?:choose|pick) (?:one|between)"
    r"|which (?:one|option|approach|way|of these)\b|option [a-d1-4]\b|(?:decision|approval|input) (?:is )?"
    r"(?:needed|required)|(?:two|three|four|few|several|some|the|your|[2-4]) (?:\w+ )?(?:options|choices"
    r"|alternatives|ways forward)(?: are| here| to choose|:)|there are \w+ (?:options|choices|ways)"
    r"|i (?:can|could) either|i(?:'ll| will| am|'m) (?:wait|hold|paus|stand)\w*|standing by"
    r"|before i (?:proceed|go|continue)|not sure (?:whether|if|which)|y/n\b|yes/no\b)"
    r"|^(?:confirm|approve|choose|pick|decide|advise)\b|^(?:options|choices|questions?|open questions?)\s*:?$"
    r"|^(?:options|question):",
    re.IGNORECASE,
)
_INVITATION_ZH = pattern(
    "是否|要不要|需不需要|可不可以|能不能|能否|可否|行不行|好不好|对不对|[吗嗎呢]\\W*$"
    "|[请請](?![求])|告[诉訴知]我"
    "|[你您](?:来|來)?(?:决定|決定|定夺|确认|確認|选|選|拍板|批准|同意|希望|想|倾向|觉得|看)"
    "|等(?:待|候)?[你您]|(?:等待?|待|需要?)(?:人工|用户)?(?:确认|確認|批准|审批|授权|指示|答复|回复|决定|决策)"
    "|[你您]的(?:意见|意見|决定|決定|确认|確認|指示|答复|回复|许可|授权|选择)"
    "|需要[你您]|由[你您]|如果[你您]|如需|若需"
    "|(?:确认|確認|同意|批准)[后後](?:我|再|即)|(?:没问题|可以|同意|需要)的[话話]"
    "|(?:方案|选项|選項) ?[A-Da-d1-4一二三]"
    "|[两兩三几][个個种種](?:方案|选择|選擇|选项|選項|做法)|哪(?:一)?[个個种種]"
    "|二选一|说一声|回复.{0,8}(?:继续|即可)"
)


@lru_cache(maxsize=32)
def question_in(message: str) -> str | None:
    """The sentence that asks or invites a decision. In doubt it finds one, as "go on" would be a yes."""
    if len(message) > MAX_READ:
        message = f"{message[: MAX_READ // 2]}\n{message[-MAX_READ // 2 :]}"
    asked = invited = None
    for line in _FENCED.sub("", message).splitlines():
        before = ""
        for sentence in _sentences(line):
            prose = _NOT_PROSE.sub(lambda code: code[0].replace("?", ""), sentence)
            prose = prose.replace("`", "").replace("’", "'")
            shown = f"{before} {sentence}".strip() if len(sentence) < SELF_EXPLAINING else sentence
            if _QUESTION_MARK.search(prose):
                asked = shown
            elif _INVITATION.search(prose) or _INVITATION_ZH.search(prose):
                invited = shown
            before = sentence
    question = asked or invited
    return f"…{question[1 - MAX_QUESTION :]}" if question and len(question) > MAX_QUESTION else question


def _sentences(line: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(_MARKUP.sub("", line)) if (sentence := clean(part))]


_LETTERED_ID = pattern(
    r"(?<![A-Za-z0-9_./#-])[A-Z]{1,8}-?[0-9]{1,5}(?:[.-][0-9]{1,3}){0,5}(?![A-Za-z0-9_/]|[.-][A-Za-z0-9])"
)
_NUMBERED_ID = pattern(r"(?:\b[Tt]ask|任[务務]) ?([0-9]{1,3}(?:\.[0-9]{1,3}){0,5})(?![A-Za-z0-9]|\.[0-9])")
_REPORTS_WORK = pattern(
    r"(?i)\b(?:done|finished|completed?|implemented|ticked|fixed|closed|working on|worked on|started"
    r"|in progress)\b|完成|做完|实现|實現|勾选|正在|进行中|已修复|✅|✓"
)
_NOT_A_REPORT = pattern(
    r"(?i)\b(?:no|not|never|next|will|would|could|should|suggest\w*|propos\w*|new|add\w*|split|renam\w*"
    r"|remov\w*|archiv\w*|mistake\w*)\b|n't|'ll|不|没有|沒有|未|下一|接下来|建议|新增|拆|归档|误"
)


def unknown_task_ids(message: str, known: Collection[str]) -> list[str]:
    """Ids that the message reports work on, which look like the known ones but are not among them."""
    shapes = {_shape(task_id) for task_id in known}
    # `T01` and `T1` are one task, and a known task's parent may be only a heading.
    names = {_plain(task_id) for task_id in known}
    names |= {name[: dot.start()] for name in names for dot in re.finditer(r"[.-]", name)}
    reports = [
        clause
        for line in _FENCED.sub("", message[-MAX_READ:]).splitlines()
        for sentence in _sentences(line)
        for clause in re.split("[;；]", sentence)
        if _REPORTS_WORK.search(clause) and not _NOT_A_REPORT.search(clause)
    ]
    found = (it for text in reports for it in (*_LETTERED_ID.findall(text), *_NUMBERED_ID.findall(text)))
    return list(dict.fromkeys(it for it in found if _shape(it) in shapes and _plain(it) not in names))


def _shape(task_id: str) -> str:
    return re.sub("[0-9]+", "0", task_id)


def _plain(task_id: str) -> str:
    """Without leading zeros, or the letter of a part such as `T3a`."""
    return re.sub("(?<![0-9])0+(?=[0-9])|(?<=[0-9])[a-z]$", "", task_id)


# SEAM The one next step: the first rule that holds.

HANG_AFTER = 15 * 60

BAND_ADVICE: dict[tuple[GaugeName, Band], Message] = {
    (GaugeName.FIVE_HOUR, Band.RED): msg("5h is nearly used up: finish this task."),
    (GaugeName.CTX, Band.RED): msg("The context is nearly full: compact now."),
    (GaugeName.SEVEN_DAY, Band.RED): msg("7d is nearly used up: urgent tasks only."),
    (GaugeName.CTX, Band.YELLOW): msg("The context is filling up."),
    (GaugeName.FIVE_HOUR, Band.YELLOW): msg("5h is running low: one task at a time."),
    (GaugeName.SEVEN_DAY, Band.YELLOW): msg("7d is running low: small tasks only."),
}


class Advice(NamedTuple):
    reason: str
    text: Message
    action: Action | None = None
    urgency: Band = Band.GREEN
    words: Message | None = None
    """Autopilot's brief, for programs that drive the first release's `autopilot.advance`."""


JUST_COMPACTED = Advice("compacted", msg("Just compacted."), Action.RESUME, Band.YELLOW)
FIVE_HOUR_HIGH = Advice("5h-red", msg("5h is high, and compacting will not help."), Action.FINISH, Band.RED)
CONTEXT_HIGH = Advice("ctx-red", msg("Context is high."), Action.CYCLE, Band.RED)
NEW_CONVERSATION = Advice("fresh", msg("A new conversation."), Action.START)
WRAPPED_UP = Advice("fresh", msg("Wrapped up, with tasks left."), Action.START)
IDLE = Advice("idle", msg("Idle, with open tasks."), Action.CONTINUE)


def advise(snapshot: Snapshot, *, on_autopilot: bool = False) -> Advice:
    return next(_rules(snapshot, on_autopilot))


def is_due_a_resume(snapshot: Snapshot) -> bool:
    """Not if the turn went on after the compaction, and has filled the context again."""
    conversation = snapshot.conversation
    latest = conversation.last(EventKind.COMPACTION, EventKind.TOOL)
    is_full_again = latest is not None and latest.kind is EventKind.TOOL and snapshot.ctx.band is Band.RED
    return conversation.is_just_compacted and not is_full_again


def band_advice(snapshot: Snapshot) -> list[Advice]:
    """A few words for each yellow or red gauge."""
    is_outdated = is_due_a_resume(snapshot)
    return [
        Advice(
            f"{name}-{band}",
            _with_task(text, band, snapshot) if name is GaugeName.SEVEN_DAY else text,
            urgency=band,
        )
        for (name, band), text in BAND_ADVICE.items()
        if snapshot.gauges[name].band is band and not (name is GaugeName.CTX and is_outdated)
    ]


def _with_task(advice: Message, band: Band, snapshot: Snapshot) -> Message:
    work = snapshot.progress.work
    task = work and (most_awaited if band is Band.RED else lightest)(work.tasks)
    return msg("{advice} For example: {task}", advice=advice, task=task.label) if task else advice


def question_for_user(snapshot: Snapshot) -> str | None:
    return next((it.needs_you for it in snapshot.progress.documents if it.needs_you), None)


def needs_you(snapshot: Snapshot) -> Message | None:
    plan = snapshot.progress.plan
    if question := question_for_user(snapshot):
        return msg("Needs you: {question}", question=question)
    return msg("The plan is blocked.") if plan and plan.status == "blocked" else None


def has_wrapped_up(snapshot: Snapshot) -> bool:
    return snapshot.is_action(snapshot.conversation.last(EventKind.PROMPT), Action.FINISH)


def _rules(snapshot: Snapshot, on_autopilot: bool) -> Iterator[Advice]:
    state, conversation, work = snapshot.state, snapshot.conversation, snapshot.progress.work
    finish = None if has_wrapped_up(snapshot) else Action.FINISH
    resets_at = conversation.limit.resets_at if conversation.limit else None
    if state is AgentState.WAITING:
        yield Advice("dialog", msg("The agent is waiting for your answer."), urgency=Band.YELLOW)
    if state is AgentState.LIMITED or (snapshot.agent is None and (resets_at or 0) > snapshot.now):
        yield Advice("limited", limit_text(snapshot), urgency=Band.RED)
    if is_due_a_resume(snapshot):
        yield JUST_COMPACTED
    if on_autopilot and snapshot.seven_day.band is Band.RED:
        # A person can pick blocking tasks only; autopilot cannot.
        yield Advice("7d-red", msg("7d is high: time to wrap up."), finish, Band.RED)
    if snapshot.five_hour.band is Band.RED:
        yield FIVE_HOUR_HIGH._replace(action=finish)
    if snapshot.ctx.band is Band.RED:
        yield CONTEXT_HIGH
    if not on_autopilot and (question := needs_you(snapshot)):
        yield Advice("needs-you", question, urgency=Band.YELLOW)
    if is_overdue(snapshot):
        yield overdue_save(snapshot)
    if work and work.current is None:
        yield with_no_task_to_take(snapshot, finish)
    if conversation.failure and state is AgentState.IDLE:
        failure = conversation.failure
        again = None if failure.is_permanent else Action.CONTINUE
        yield Advice("error", msg("The last turn failed: {error}", error=failure.gist), again, Band.YELLOW)
    if work and state is AgentState.IDLE:
        if not on_autopilot and (asked := question_in(conversation.last_message or "")):
            # To go on would be to say yes.
            yield Advice("question", msg("The agent asks: {question}", question=asked), urgency=Band.YELLOW)
        if conversation.is_new:
            yield NEW_CONVERSATION
        if finish is None:
            yield WRAPPED_UP
        yield IDLE
    activity = snapshot.session.activity
    if state is AgentState.BUSY and activity and activity.kind is ActivityKind.RETRYING:
        yield Advice("retrying", msg("The API is failing; the agent is retrying."), urgency=Band.YELLOW)
    if hang := hang_text(snapshot):
        yield Advice("silent", hang, urgency=Band.YELLOW)
    yield from band_advice(snapshot)
    yield Advice(
        "ok", msg("Working. All is well.") if state is AgentState.BUSY else msg("Nothing to do now.")
    )


def overdue_save(snapshot: Snapshot) -> Advice:
    save = snapshot.phrases.get(Action.SAVE)
    action = Action.DONE if save and save.pauses else Action.SAVE
    return Advice("unsaved", msg("Over 30 minutes of unsaved work."), action, Band.YELLOW)


def with_no_task_to_take(snapshot: Snapshot, finish: Action | None = None) -> Advice:
    """Why a list that has tasks offers none to work on."""
    work, command = snapshot.progress.work, snapshot.progress.customs.after_completion
    if work and work.is_complete:
        done = (
            msg("Every task is done. Next: {command}", command=command)
            if command
            else msg("Every task is done.")
        )
        return Advice("complete", done, finish)
    left = [
        it for it in walk(work.tasks if work else ()) if not (it.is_group or it.state.finished or it.is_spare)
    ]
    if not left:
        text = msg("The counted tasks are done, but the list holds more that could not be counted.")
        return Advice("uncounted", text, urgency=Band.YELLOW)
    if all(task.children and task.state is not TaskState.BLOCKED for task in left):
        return Advice("unticked", msg("Only the parents of finished tasks are left to tick."), Action.DONE)
    return Advice("blocked", msg("Only blocked tasks are left."), urgency=Band.YELLOW)


def hang_text(snapshot: Snapshot) -> Message | None:
    silence = snapshot.now - (snapshot.session.heard_at or snapshot.now)
    if snapshot.state is not AgentState.BUSY or silence < HANG_AFTER:
        return None
    return msg("The agent is busy, but has been silent for {span}.", span=span_text(silence))


def limit_text(snapshot: Snapshot) -> Message:
    limit = snapshot.conversation.limit
    reached = msg("Usage limit reached.")
    if limit and limit.name:
        reached = msg("Reached {limit}.", limit=limit.name)
    if limit is None or limit.resets_at is None:
        return reached
    return msg(
        "{reached} It resets at {time}.", reached=reached, time=clock_text(limit.resets_at, snapshot.now)
    )


class Mixup(NamedTuple):
    why: Message
    instead: Action


def mixup(action: Action, snapshot: Snapshot) -> Mixup | None:
    """The resume/continue check."""
    conversation = snapshot.conversation
    if snapshot.agent is None:
        return None
    if action is Action.CONTINUE and conversation.is_just_compacted:
        return Mixup(msg("After a compaction, the agent must first reread the files."), Action.RESUME)
    is_strict = snapshot.progress.customs.resumes_only_after_compaction
    if action is Action.RESUME and is_strict and not conversation.is_just_compacted:
        why = msg("Nothing was compacted, so the agent need not reread the files.")
        return Mixup(why, Action.START if conversation.is_new else Action.CONTINUE)
    return None
