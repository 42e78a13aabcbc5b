"""The argument parser. It imports nothing slow, so that it is there before Ctrl-C can be."""

import argparse
from typing import NoReturn


class UsageError(Exception):
    """The arguments are wrong."""


class UnmetError(Exception):
    """The result was delivered, and falls short of what the arguments require."""


class Parser(argparse.ArgumentParser):
    """Raises its errors, which are then shown without the usage text."""

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: FILE"):  # --target and --drop take every word after them
            message += ", before the options"
        raise UsageError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")
