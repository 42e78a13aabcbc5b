"""The argument parser. It imports nothing slow, so that it is there before Ctrl-C can be."""

import argparse
from typing import NoReturn


def with_capital(text: str) -> str:
    """Return text with a capital first. ``_display.text`` has the same, but loads NumPy."""
    return text[:1].upper() + text[1:]


class UsageError(Exception):
    """The arguments are wrong."""


class UnmetError(Exception):
    """The result was delivered, and falls short of what the arguments require."""


class Parser(argparse.ArgumentParser):
    """Raises its errors, which are then shown without the usage text."""

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: FILE"):  # --target and --drop take every word after them
            message += ", before the options"
        raise UsageError(f"{with_capital(message)}. See `{self.prog} --help`.")
