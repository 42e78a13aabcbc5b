"""What the commands' arguments have in common, and where their results go."""

import argparse
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from separatix._files import write_whole
from separatix.cli._parser import Parser, UsageError
from separatix.data.files import FileTable, read_table

_READING = ("groups", "weights", "time", "drop", "header", "decimal", "day_first", "encoding", "sheet")


def add_file_options(parser: Parser, name: str) -> None:
    """Add the options of a command that reads a table and can write JSON."""
    parser.usage = "%(prog)s FILE --target COLUMN [COLUMN ...] [options]"
    several: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+", "action": "extend"}
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        help="a CSV, TSV, JSON, Parquet, xlsx, ARFF or Stata file; - is standard input",
    )
    add("--target", required=True, help="what to predict: one column or several", **several)
    add("--drop", default=[], help="columns to leave out", **several)
    add("--groups", metavar="COLUMN", help="rows with one value here, such as a patient's, stay in one fold")
    add("--json", metavar="OUT", help=f"write JSON (- prints only that); see `separatix schema {name}`")
    add("--progress", action=argparse.BooleanOptionalAction, help="show the steps (default: on a terminal)")
    _add_reading(parser.add_argument_group("reading, where the file leaves doubt"))


def _add_reading(group: Any) -> None:
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="the first row holds names, even numbers; or there is none, and columns go by position from 1",
    )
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
    group = parser.add_argument_group("analysis")
    known = inspect.signature(function).parameters

    def add(name: str, summary: str, **more: Any) -> None:
        default = more.setdefault("default", known[name].default)
        shown = "" if default is None or default is False else f" (default: {default})"
        group.add_argument(f"--{name.replace('_', '-')}", help=summary + shown, **more)

    return add


def parameters_for(function: Callable, args: argparse.Namespace) -> dict[str, Any]:
    """Return the options that are parameters of ``function``, but for those that say how to read."""
    known = inspect.signature(function).parameters
    return {name: value for name, value in vars(args).items() if name in known and name not in _READING}


def shows_progress(args: argparse.Namespace) -> bool:
    return bool(sys.stderr and sys.stderr.isatty()) if args.progress is None else args.progress


def say(args: argparse.Namespace, step: str) -> None:
    if shows_progress(args):
        print(step, file=sys.stderr, flush=True)


def read_file(args: argparse.Namespace, max_rows: int, **more: Any) -> FileTable:
    say(args, f"Reading {args.file!r}")
    reading = {name: value for name, value in vars(args).items() if name in _READING}
    return read_table(args.file, args.target, max_rows=max_rows, **reading, **more)


def split_roles(table: FileTable) -> tuple[Any, Any, Any]:
    """Return the features, the targets and the groups."""
    frame = table.frame
    named = [*table.targets, *filter(None, [table.groups])]
    if len(named) == frame.shape[1]:
        raise ValueError("No column is left to predict from. Check the file's separator, and --drop.")
    return (
        frame.drop(columns=named),
        frame[list(table.targets)],
        frame[table.groups] if table.groups else None,
    )


@dataclass(frozen=True)
class Outputs:
    """The paths given for JSON and for the page. JSON at ``-`` takes the place of the printed text."""

    json: str | None = None
    html: str | None = None

    def check(self, inputs: Sequence[str]) -> None:
        """Refuse, before the slow part, a path that cannot be written or would destroy something."""
        if self.html == "-":
            raise UsageError("--html needs a file's name.")
        taken = dict.fromkeys(map(Path, inputs), "an input file")
        for option, name in (("--json", self.json), ("--html", self.html)):
            if name is None or name == "-":
                continue
            path = Path(name).expanduser()
            if clash := next((role for other, role in taken.items() if _same(path, other)), None):
                raise UsageError(f"{option} {name!r} would overwrite {clash}. Choose another path.")
            if obstacle := _obstacle(path):
                raise UsageError(f"Cannot write {name!r}: {obstacle}. Choose another path for {option}.")
            taken[path] = f"the output of {option}"

    def deliver(self, text: str, json: Callable[[], str] = str, html: Callable[[], str] = str) -> None:
        """Render everything, write the files, and print last, so that a closed pipe costs no file."""
        rendered = {path: render() for path, render in ((self.json, json), (self.html, html)) if path}
        shown = rendered.pop("-", text)
        for path, content in rendered.items():
            write_whole(path, content + "\n")
        print(shown)


def _same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _obstacle(path: Path) -> str | None:
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if path.exists() and not path.is_file():  # a pipe or a device is written in place
        return None
    try:
        TemporaryFile(dir=path.resolve().parent).close()
    except FileNotFoundError:
        return "its folder does not exist"
    except OSError as error:
        return str(error.strerror).lower()
    return None
