"""``separatix schema``: what a command's JSON will hold."""

import argparse
from importlib.resources import files

from separatix.cli._parser import Parser

_FILES = {"diagnose": "_report/report.schema.json", "drivers": "drivers/drivers.schema.json"}


def add_options(parser: Parser) -> None:
    parser.add_argument("command", choices=list(_FILES))


def run(args: argparse.Namespace) -> None:
    print(files("separatix").joinpath(_FILES[args.command]).read_text(encoding="utf-8"), end="")
