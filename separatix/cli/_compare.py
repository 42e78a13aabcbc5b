"""``separatix compare``: stored reports side by side."""

import argparse
import glob
import os
from pathlib import Path
from typing import Any

from separatix._report.comparison import compare
from separatix._report.diagnostic import DiagnosticReport
from separatix.cli._options import Outputs, add_command
from separatix.cli._parser import Parser


def add_to(commands: Any) -> Parser:
    parser = add_command(commands, "compare", "rank stored reports on the same target")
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
    return parser


def run(args: argparse.Namespace) -> None:
    outputs = Outputs(html=args.html)
    names = [name for pattern in args.reports for name in _expanded(pattern)]
    outputs.check(names)
    paths = list(dict.fromkeys(map(Path, names)))
    stems_differ = len({path.stem for path in paths}) == len(paths)
    found = compare(
        {path.stem if stems_differ else str(path): _read(path) for path in paths}, scoring=args.scoring
    )
    outputs.deliver(str(found), html=found.to_html)


def _expanded(pattern: str) -> list[str]:
    """Expand a pattern that the shell has not, as on Windows. A file's own name is never a pattern."""
    if os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern)) or [pattern]


def _read(path: Path) -> DiagnosticReport:
    try:
        return DiagnosticReport.from_json(path.read_bytes())
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"Cannot read {str(path)!r}: {error}") from None
