"""What a client's command line says."""

from collections.abc import Sequence


def option_values(arguments: Sequence[str], *names: str, takes_several: bool = False) -> list[str]:
    """In any spelling: `--name value`, `--name=value`, `-n value` and `-nvalue`.

    With `takes_several`, every word up to the next option is a value.
    """
    values, is_value_due = [], False
    for argument in arguments:
        if is_value_due and not argument.startswith("-"):
            values.append(argument)
            is_value_due = takes_several
            continue
        is_value_due = argument in names
        for name in () if is_value_due else names:
            if argument.startswith(f"{name}=" if name.startswith("--") else name):
                values.append(argument.removeprefix(name).removeprefix("="))
    return values
