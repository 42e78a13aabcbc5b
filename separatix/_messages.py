"""Parameters as a message names them: as Python writes them, or as the command line does.

A message says which parameter it means, as in ``f"Raise {named('max_samples')}."``, and so is right in both.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

_on_command_line = ContextVar("on_command_line", default=False)

# Data arguments are columns of a file there. Every other parameter is an option of the same name.
_DATA = {
    "X": "the table",
    "y": "the target",
    "Y": "the target",
    "sample_weight": "the --weights column",
    "pos_label": "--positive",
}


@contextmanager
def for_command_line() -> Iterator[None]:
    """Make the messages written inside this block name options."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def either(python: str, command_line: str = "") -> str:
    """Return the wording that applies, where the two interfaces need different advice."""
    return command_line if _on_command_line.get() else python


def named(parameter: str) -> str:
    """Return a parameter's name.

    Examples
    --------
    >>> with for_command_line():
    ...     named("max_samples"), named("y")
    ('--max-samples', 'the target')
    """
    return either(parameter, _DATA.get(parameter, f"--{parameter.replace('_', '-')}"))


def setting(parameter: str, value: object = "") -> str:
    """Return a parameter as it is passed, with its value if there is one.

    Examples
    --------
    >>> setting("target_mode", "regression"), setting("groups")
    ('target_mode="regression"', 'groups=')
    >>> with for_command_line():
    ...     setting("target_mode", "regression"), setting("groups")
    ('--target-mode regression', '--groups')
    """
    is_text = isinstance(value, str) and value != ""
    in_python = f'"{value}"' if is_text else value
    in_shell = repr(value) if is_text and not str(value).replace("_", "").isalnum() else value
    return either(f"{parameter}={in_python}", f"{named(parameter)} {in_shell}".strip())


def require_that(holds: object, parameter: str, wanted: str, value: object) -> None:
    """Refuse a parameter's value, saying what it must be."""
    if not holds:
        raise ValueError(f"{named(parameter)} must be {wanted}; got {value!r}.")


def check_choice(parameter: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices."""
    is_choice = isinstance(value, str) and value in choices
    require_that(is_choice, parameter, f"one of {', '.join(map(repr, choices))}", value)


def is_number(value: object) -> bool:
    """Tell whether a parameter is a number. True and False are none."""
    return isinstance(value, Real) and not isinstance(value, bool)


def describe_crash(error: object) -> str:
    return f"{type(error).__name__}: {error}"
