"""``separatix compare``: stored reports side by side."""

import argparse
import glob
import os
from collections.abc import Iterator
from pathlib import Path

from separatix._report.comparison import compare
from separatix._report.diagnostic import DiagnosticReport
from separatix.cli._options import Outputs
from separatix.cli._parser import Parser

_MB = 10**6
MAX_REPORTS = 1000  # more than a search over models or columns leaves behind
MAX_BYTES = 2000 * _MB  # all are held in memory at once; this is four of the largest full reports


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "reports",
        metavar="REPORT.json",
        nargs="+",
        help="from `diagnose --json`; with --full, rows are paired",
    )
    parser.add_argument(
        "--scoring", metavar="NAME", help="the metric to rank by (default: the first report's)"
    )
    parser.add_argument("--html", metavar="OUT", help="write the comparison as one self-contained page")


def run(args: argparse.Namespace) -> None:
    outputs = Outputs(html=args.html)
    names = [name for pattern in args.reports for name in _expanded(pattern)]
    outputs.check(names)
    paths = list(dict.fromkeys(map(Path, names)))
    stems_differ = len({path.stem for path in paths}) == len(paths)
    labels = [path.stem if stems_differ else str(path) for path in paths]
    found = compare(dict(zip(labels, _reports(paths), strict=True)), scoring=args.scoring)
    outputs.deliver(str(found), html=found.to_html)


def _expanded(pattern: str) -> list[str]:
    """Expand a pattern that the shell has not, as on Windows. A file's own name is never a pattern."""
    if os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern)) or [pattern]


def _reports(paths: list[Path]) -> Iterator[DiagnosticReport]:
    if len(paths) > MAX_REPORTS:
        raise ValueError(f"These are {len(paths):,} reports, and the limit is {MAX_REPORTS:,}. Name fewer.")
    _check_size(sum(path.stat().st_size for path in paths))
    n_read = 0
    for path in paths:
        blocks = []
        with open(path, "rb") as file:
            while block := file.read(_MB):  # a pipe has no size until it is read
                n_read += len(block)
                _check_size(n_read)
                blocks.append(block)
        yield _parsed(path, b"".join(blocks))


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"These reports hold over {MAX_BYTES // _MB:,} MB together, the limit. "
            "Name fewer, or store them without --full."
        )


def _parsed(path: Path, text: bytes) -> DiagnosticReport:
    try:
        return DiagnosticReport.from_json(text)
    except ValueError as error:
        raise ValueError(f"Cannot read {str(path)!r}: {error}") from None
