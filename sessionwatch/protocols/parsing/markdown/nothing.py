"""The many ways of writing that a list is empty: `None`, `Nothing right now`, `暂无，继续推进`."""

from sessionwatch.core.patterns import pattern

_WHEN = (
    r"(?:right now|now|yet|so far|currently|at (?:the moment|present|this (?:time|point|stage))|today"
    r"|for (?:now|the moment|you|this \w+)|from you|here|else|more|further|really|at all"
    r"|to (?:do|report|decide)|known|identified|needed|required"
    r"|pending|outstanding|open|blocking|urgent|left|remaining|remains?)"
)
_THING = r"(?:blockers?|questions?|actions?|input|decisions?|issues?|needs?|tasks?|work|items?|steps?)"
_WHEN_ZH = "(?:目前|[当當]前|[暂暫][时時]?|[现現]在|[现現][阶階]段)"
_THING_ZH = (
    "(?:已知|其他|任何|需要|待|剩[余餘]|你|您|用户|的|阻[碍礙塞]|因素|[问問][题題]|事[项項情]?|[项項]|任[务務]|工作"
    "|[决決][定策]|[确確][认認]|[处處]理|操作|介入|[办辦]|完成|[紧緊]急|特[别別]|新|明[确確])"
)
# It must end there or at punctuation: `None of the tests pass` and `无法连接` say something.
_NOTHING = pattern(
    rf"(?:(?:currently|for now|right now|there (?:is|are)),? )?"
    rf"(?:none|nothing|nope|nil|n/?a|not(?= {_WHEN})|all (?:clear|good)|no(?: (?:\w+ ){{0,2}}{_THING})?)"
    rf"(?: (?:is |are )?{_WHEN}){{0,4}}(?:$| ?[^\w\s'’/-]| -|--)"
    rf"|{_WHEN_ZH}{{0,2}}(?:[无無]需?|[没沒]有|不需要|不用|未知){_THING_ZH}{{0,6}}了?(?:$|\W)"
)
_AFTERTHOUGHT = pattern(
    r"[?？]|\b(?:but|except|unless|however|apart from|other than|please|you (?:must|need|should))\b"
    r"|但|不[过過]|除了|[请請]"
)
_ALL_DONE = pattern(
    r"(?:all|everything|(?:the |this )?(?:project|plan|work|implementation))(?: \w+){0,4} ?"
    r"\b(?:done|completed?|finished)\b(?: ?$| ?[^\w\s])|(?:done|completed?|finished|0)(?: tasks?)?\W*$"
    r"|(?:no|nothing) (?:remaining|further|more|left|else)\b"
    r"|(?:全部|所有.{0,6}?|项目)[均都]?已?(?:全部)?完成(?:$|\W)|已完成\W*$"
)
_EDGE = pattern(r"[\W_]*")


def says_nothing(text: str) -> bool:
    """Whether it only stands in for an empty list."""
    words = _words(text)
    return not words or (_NOTHING.match(words) is not None and not _AFTERTHOUGHT.search(words))


def says_no_work(text: str) -> bool:
    """That, or `All tasks are complete`."""
    words = _words(text)
    return says_nothing(words) or (_ALL_DONE.match(words) is not None and not _AFTERTHOUGHT.search(words))


def _words(text: str) -> str:
    edge = _EDGE.match(text)
    return text[edge.end() if edge else 0 :][:500].casefold()
