"""``separatix schema``: what a command's JSON will hold."""

import argparse
from importlib.resources import files
from typing import Any

from separatix.cli._options import add_command
from separatix.cli._parser import Parser

_FILES = {"diagnose": "_report/report.schema.json", "drivers": "drivers/drivers.schema.json"}


def add_to(commands: Any) -> Parser:
    parser = add_command(commands, "schema", "print the JSON Schema of a command's --json output")
    parser.add_argument("command", choices=list(_FILES))
    return parser


def run(args: argparse.Namespace) -> None:
    print(files("separatix").joinpath(_FILES[args.command]).read_text(encoding="utf-8"), end="")
