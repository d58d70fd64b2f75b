"""Patterns over the agent's last message. They choose what is shown, and never what autopilot sends."""

import re
from collections.abc import Collection
from functools import lru_cache

from sessionwatch.model.text import clean, pattern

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
