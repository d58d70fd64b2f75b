"""Plain sentences for the actions that a protocol has no word for."""

from sessionwatch.core.actions import Action
from sessionwatch.core.message import Words, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.progress import Wording

_ORDINARY_PATH = pattern(r"[\w.][\w./-]{0,55}")


def is_ordinary_path(name: str) -> bool:
    """Whether a name that the user wrote can be typed as it is. A repository's go through `typed_names`."""
    return _ORDINARY_PATH.fullmatch(name) is not None


def sentences(files: Words) -> dict[Action, Wording]:
    save = msg("Save your progress to {files} now, then carry on.", files=files)
    said = {
        Action.SAVE: save,
        Action.STOP: msg("Stop here and wait for my instructions."),
        Action.FINISH: msg("Wrap up: record what is done and next in {files}, then stop.", files=files),
        Action.STATUS: msg("Briefly report your progress against {files}.", files=files),
        Action.START: msg("Read {files} and start on what is next.", files=files),
        Action.DONE: msg("Record the finished work in {files}, then carry on.", files=files),
        Action.CONTINUE: msg("Continue with what is next in {files}.", files=files),
        Action.RESUME: msg("Reread {files}, say where the work stands and carry on.", files=files),
        Action.VERIFY: msg("Check that each task ticked in {files} is really done.", files=files),
    }
    pause = msg("Save your progress to {files} now, then pause and wait.", files=files)
    wording = {action: Wording(sentence) for action, sentence in said.items()}
    # A save that told the agent to carry on would leave no idle moment to compact in.
    return wording | {Action.CYCLE: Wording(pause, pause, pauses=True)}
