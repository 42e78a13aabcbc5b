"""Write a file whole, or not at all."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text to ``path``. If that fails or is interrupted, the old file, if any, is left as it was.

    A new file gets ordinary permissions, an old one keeps its own, and a symbolic link is followed.
    """
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_text(text, encoding="utf-8")
        return
    target = path.resolve()
    temporary = target.with_name(f".separatix-{uuid4().hex}.tmp")
    try:
        temporary.write_text(text, encoding="utf-8")
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:  # name the caller's file, not ours
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()
