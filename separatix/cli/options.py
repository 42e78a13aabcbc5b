"""What the commands' arguments have in common."""

import argparse
import inspect
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from separatix.data.files import FileTable, read_table

_READING = ("groups", "weights", "drop", "decimal", "day_first", "encoding", "sheet")


class UsageError(Exception):
    """The arguments are wrong."""


class Parser(argparse.ArgumentParser):
    """Raises its errors, which are then shown without the usage text."""

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: FILE"):  # --target and --drop take every word after them
            message += ", before the options"
        raise UsageError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


def add_command(commands: Any, name: str, summary: str, **more: Any) -> Parser:
    return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", **more)


def add_file_command(commands: Any, name: str, summary: str) -> Parser:
    """Add a command that reads a table and can write JSON."""
    usage = "%(prog)s FILE --target COLUMN [COLUMN ...] [options]"
    parser = add_command(commands, name, summary, usage=usage)
    several: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV, TSV, Parquet or xlsx file")
    add("--target", required=True, help="what to predict: one column or several", **several)
    add("--drop", default=[], help="columns to leave out", **several)
    add("--groups", metavar="COLUMN", help="rows with one value here, such as a patient's, stay in one fold")
    add("--json", metavar="OUT", help=f"write JSON (- prints only that); see `separatix schema {name}`")
    add("--progress", action=argparse.BooleanOptionalAction, help="show the steps (default: on a terminal)")
    _add_reading(parser.add_argument_group("reading, where the file leaves doubt"))
    return parser


def _add_reading(group: Any) -> None:
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    order = group.add_mutually_exclusive_group()
    for flag, first, example in (("--day-first", True, "1 February"), ("--month-first", False, "2 January")):
        order.add_argument(
            flag, dest="day_first", action="store_const", const=first, help=f"01/02/2024 is {example}"
        )
    group.add_argument("--encoding", metavar="NAME", help="a text file's encoding, such as cp1252")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet")


def parameter_adder(parser: Parser, function: Callable) -> Callable[..., None]:
    """Return a function that adds an option for a parameter of ``function``, with the same default."""
    group, known = parser.add_argument_group("analysis"), inspect.signature(function).parameters

    def add(name: str, summary: str, **more: Any) -> None:
        default = more.setdefault("default", known[name].default)
        shown = "" if default is None or default is False else f" (default: {default})"
        group.add_argument(f"--{name.replace('_', '-')}", help=summary + shown, **more)

    return add


def parameters_for(function: Callable, args: argparse.Namespace) -> dict[str, Any]:
    """Return the options that are keyword-only parameters of ``function``."""
    known = inspect.signature(function).parameters
    return {name: value for name, value in vars(args).items() if name in known and name not in _READING}


def shows_progress(args: argparse.Namespace) -> bool:
    return bool(sys.stderr and sys.stderr.isatty()) if args.progress is None else args.progress


def say(args: argparse.Namespace, step: str) -> None:
    if shows_progress(args):
        print(step, file=sys.stderr, flush=True)


def read_file(args: argparse.Namespace, max_rows: int, keep_rare: bool) -> FileTable:
    say(args, f"Reading {args.file!r}")
    reading = {name: value for name, value in vars(args).items() if name in _READING}
    return read_table(args.file, args.target, max_rows=max_rows, keep_rare=keep_rare, **reading)


def split_roles(table: FileTable) -> tuple[Any, Any, Any]:
    """Return the features, the targets and the groups."""
    frame, named = table.frame, [*table.targets, *filter(None, [table.groups])]
    if len(named) == frame.shape[1]:
        raise ValueError("No column is left to predict from. Check the file's separator, and --drop.")
    return (
        frame.drop(columns=named),
        frame[list(table.targets)],
        frame[table.groups] if table.groups else None,
    )
