"""Where the results go."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from separatix._files import write_whole
from separatix.cli.options import UsageError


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
