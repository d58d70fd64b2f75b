"""What a heading such as `Remaining work` or `已完成` says of everything under it."""

from enum import Enum, auto

from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.parsing.line_cache import per_line
from sessionwatch.protocols.parsing.markdown.inline import plain


class Stance(Enum):
    DONE = auto()
    OPEN = auto()
    ACTIVE = auto()
    BLOCKED = auto()
    NEXT = auto()
    """Open work, but often only a repeat of tasks that are listed elsewhere."""
    TASKS = auto()
    """Work in any state."""
    ASIDE = auto()
    """Notes, and wishes that are no part of this plan."""


UNFINISHED = (Stance.OPEN, Stance.ACTIVE, Stance.BLOCKED)

_WORK = (
    "(?:work|tasks?|items?|steps?|features?|phases?|milestones?|todos?|list|implementation|fixes|issues"
    "|gaps|actions?|goals|priorities|stories|components|changes|summary"
    "|activities|stages?|requirements|deliverables|workstreams)"
)
_WORK_ZH = (
    "(?:工作|任[务務]|事[项項]|功能|[项項]目?|[内內]容|需求|清[单單]|列表|[问問][题題]|步[骤驟]|[阶階]段"
    "|模[块塊]|部分|[计計][划劃]|行[动動])"
)
_NAMES = {
    Stance.DONE: (
        "completed?|done|finished|built|implemented|accomplished|accomplishments|shipped",
        "已完成|已[实實][现現]|完成",
    ),
    Stance.OPEN: (
        "remaining|remains|left(?: to do)?|outstanding|pending|unfinished|incomplete|to[ -]?dos?"
        "|not (?:yet )?(?:started|done|implemented|completed?)(?: yet)?|to be (?:done|implemented)"
        "|needs to be done|open(?= (?:work|tasks|items))",
        "[待未](?:完成|[开開][发發始]|[实實][现現]|[处處]理)|待[办辦做]|剩[余餘下]|[遗遺]留",
    ),
    Stance.ACTIVE: ("in[ -]progress|ongoing|doing|wip", "[进進]行中|正在[进進]行|[开開][发發]中"),
    Stance.BLOCKED: ("blocked", "[已被]阻塞|阻塞中|受阻"),
    Stance.NEXT: (
        "next(?: up| session)?|up next|upcoming|planned|backlog|follow[ -]?ups?",
        "下一步|下次[继繼][续續]|下一[阶階]段|接下[来來]|[后後][续續]|待[续續]|[计計][划劃]中",
    ),
    Stance.TASKS: ("plan|tasks|task list|steps|checklist", "[计計][划劃]|任[务務]"),
}
_LEAD = (
    "(?:(?:what(?:['’]s| is| was| has been)?|still|recent(?:ly)?|current(?:ly)?|immediate|known|other|already"
    f"|{_WORK}) ){{0,2}}"
)
_LEAD_ZH = "(?:[当當]前|目前|最近|本[轮輪次]|尚|仍|[还還]|其他)?"
_END = r"(?:$| ?[^\w\s]| (?:for|in|before|this|so far|and|today)\b| [0-9])"
# Three patterns in all, since each costs a millisecond to compile.
_NAMED = pattern(
    f"{_LEAD}(?:"
    + "|".join(f"(?P<{stance.name}>{english})" for stance, (english, _) in _NAMES.items())
    + rf")(?: (?:[\w-]+ ){{0,2}}{_WORK})?{_END}"
)
_NAMED_ZH = pattern(
    f"{_LEAD_ZH}(?:"
    + "|".join(f"(?P<{stance.name}>{chinese})" for stance, (_, chinese) in _NAMES.items())
    + rf")的?(?:.{{0,4}}{_WORK_ZH})?{_END}"
)
_ASIDE = pattern(
    r"\b(?:future|optional|nice.to.have|ideas|someday|long.term|out of scope|deferred|non.goals|stretch)\b"
    r"|^(?:notes?|references?|resources|risks|files|commands|how to)\b"
    r"|未[来來]|可[选選]|[远遠长長]期|展望|不做|[范範][围圍]外|^(?:[备備][注註]|[说說]明|[参參]考|注意|[风風][险險])"
)
_NUMBERING = pattern(r"[\W\d_]*(?:[一二三四五六七八九十]{1,3}[、.．)）] ?)?")


@per_line
def stance_of(heading: str) -> Stance | None:
    words = plain(heading[:120]).casefold()
    numbering = _NUMBERING.match(words)
    words = words[numbering.end() if numbering else 0 :]
    named = (_NAMED if words[:1].isascii() else _NAMED_ZH).match(words)
    stance = Stance[named.lastgroup] if named and named.lastgroup else None
    return Stance.ASIDE if stance is not Stance.DONE and _ASIDE.search(words) else stance
