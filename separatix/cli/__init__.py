"""The command line. Every failure ends as one line on standard error and a non-zero status."""

import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module

from separatix._messages import for_command_line
from separatix._version import __version__
from separatix.cli._parser import Parser, UnmetError, UsageError, with_capital
lazy from separatix._display.text import blanked  # it loads NumPy

__all__ = ["main"]

_FAILED = 1
_MISUSED = 2
_UNMET = 3
_INTERRUPTED = 130  # a shell gives 128 plus the signal's number: SIGINT is 2
_PIPE_CLOSED = 141  # and SIGPIPE is 13

# Each has a module of its name, with `add_options` and `run`. Only the one that is asked for is imported.
_COMMANDS = {
    "demo": "diagnose a few bundled and generated datasets",
    "diagnose": "find the simplest kind of model that a file needs",
    "compare": "rank stored reports on the same target",
    "drivers": "find the columns that carry the linear signal",
    "schema": "print the JSON Schema of a command's --json output",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status.

    Parameters
    ----------
    argv : list of str, optional
        The arguments; by default, those of the process.

    Examples
    --------
    >>> main(["--version"])
    separatix ...
    0
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(argv)
        print(end="", flush=True)
    except (Exception, KeyboardInterrupt) as error:
        status, message = _explain(error)
        _settle_output()
        line = _one_line(message)
        with suppress(OSError):
            print(f"separatix: error: {line}", file=sys.stderr, flush=True)
        return status
    return 0


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """Put off Ctrl-C to the block's end. An import that it cuts short may print it, or blame a library."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    received = []
    signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if received:
        raise KeyboardInterrupt


@contextmanager
def _kept_from_collection() -> Iterator[None]:
    """Spare the garbage collector what the block makes, now and at exit.

    Imports make objects that live as long as the process, and searching them is a quarter of a short run.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _run(argv: Sequence[str] | None) -> None:
    words = sys.argv[1:] if argv is None else argv
    parser = _parser(next((word for word in words if word in _COMMANDS), None), owns_process=argv is None)
    with suppress(SystemExit), for_command_line():  # --help and --version have printed their answer
        args = parser.parse_args(words)
        args.run(args)


def _parser(chosen: str | None, owns_process: bool) -> Parser:
    """Return a parser that lists every command, and knows the options of the chosen one."""
    parser = Parser(
        prog="separatix",
        description="Is there signal in this data, and what is the simplest kind of model that captures it?",
        epilog="`separatix schema diagnose` and `separatix schema drivers` describe every key of the JSON.",
    )
    parser.add_argument("--version", action="version", version=f"separatix {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, description=f"{with_capital(summary)}.")
    if chosen:
        # Nothing slow is imported before this.
        with _interrupt_held(), _kept_from_collection() if owns_process else nullcontext():
            command = import_module(f"separatix.cli._{chosen}")
        command.add_options(commands.choices[chosen])
        parser.set_defaults(run=command.run)
    return parser


def _one_line(message: str) -> str:
    return blanked(" ".join(message.split()))


def _explain(error: BaseException) -> tuple[int, str]:
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED, "Interrupted."
    if isinstance(error, UsageError):
        return _MISUSED, str(error)
    if isinstance(error, UnmetError):
        return _UNMET, str(error)
    if isinstance(error, BrokenPipeError):
        return _PIPE_CLOSED, "The output was closed before all of it was written."
    if isinstance(error, OSError):
        what = repr(str(error.filename)) if error.filename else "the output"
        return _FAILED, f"Cannot use {what}: {error.strerror or error}."
    if isinstance(error, MemoryError):
        return _FAILED, "Out of memory. Lower --max-samples, or --drop some columns."
    if isinstance(error, ValueError | TypeError | ImportError):
        return _FAILED, with_capital(str(error))
    return _FAILED, f"Unexpected {type(error).__name__}: {error}"


def _settle_output() -> None:
    """Python flushes again as it exits, and would complain a second time of an output that has failed."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
