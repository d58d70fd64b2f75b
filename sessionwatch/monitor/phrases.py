"""A protocol's words, in the user's language and wording."""

from collections.abc import Callable

from sessionwatch.config.language import say
from sessionwatch.config.settings import ANY_PROTOCOL, Settings
from sessionwatch.core.actions import Action
from sessionwatch.core.progress import Progress, Wording
from sessionwatch.core.snapshot import Phrase


def phrases(
    progress: Progress,
    settings: Settings,
    *,
    has_skills: bool,
    is_installed: Callable[[str], bool] = lambda name: True,
) -> dict[Action, Phrase]:
    """The exact words of each action that is offered here. A missing skill gives way to a sentence."""

    def own_words(action: Action) -> str | None:
        return settings.wording.get((progress.protocol, action)) or settings.wording.get(
            (ANY_PROTOCOL, action)
        )

    def phrase(action: Action, wording: Wording) -> Phrase:
        text = say(wording.text, settings.language)
        sentence = say(wording.sentence, settings.language) if wording.sentence else text
        if own := own_words(action):
            return Phrase(own, sentence if own.startswith("/") else own)
        if action is Action.CYCLE and (save := own_words(Action.SAVE)):
            return Phrase(save, sentence)
        skill = text.split()[0][1:] if text.startswith("/") and wording.sentence else None
        is_missing = skill is not None and not (has_skills and is_installed(skill))
        return Phrase(sentence if is_missing else text, sentence, wording.pauses)

    offered = {**progress.wording, Action.COMPACT: Wording("/compact"), Action.CLEAR: Wording("/clear")}
    return {action: phrase(action, wording) for action, wording in offered.items()}
