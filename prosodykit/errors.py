"""Errors that a user can mend. The command line prints their message and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class ProsodyError(ValueError):
    """Bad input or a missing resource. The message names the item, the cause and the remedy."""


class UsageError(ProsodyError):
    """An option has a value that it cannot take."""


def unknown_choice(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """The error for a mistyped name, with the valid ones."""
    valid = list(dict.fromkeys(choices))
    hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(name.lower(), valid, n=1))
    return UsageError(f"There is no {kind} '{name}'.{hint} Choose from: {', '.join(valid)}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ProsodyError(
            f"This needs {module}, which did not load ({error}). "
            f"In your prosodykit checkout, run: pip install '.[{extra}]'"
        ) from error
