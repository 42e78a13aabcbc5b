"""Make a pipe or a compressed file into a plain file in the scratch folder."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from separatix._display.text import listed

MB = 10**6
MAX_COPIED = 4_000 * MB
# Tables seldom shrink this much, so a file that does is stopped long before it fills the disk.
MAX_RATIO = 200
ANY_RATIO = 250 * MB  # up to this size, a file may swell by any ratio

ZIP = b"PK\x03\x04"
_STREAMS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NOT_DATA = re.compile(r"\..*|(readme|licen[cs]e)\b.*|index|.*\.(names|md|pdf|docx?|html?|png|jpg)", re.I)


@dataclass(frozen=True)
class LocalFile:
    """A file that can be read more than once, and its name for messages and for its suffix."""

    path: Path
    name: str

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    def start(self) -> bytes:
        with open(self.path, "rb") as file:
            return file.read(512)

    def limit_size(self, limit: int, kind: str) -> None:
        """Refuse a file that is too large for a reader that holds all of it in memory."""
        size = self.path.stat().st_size
        if self.start().startswith(ZIP):
            with ZipFile(self.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if size > limit:
            raise ValueError(
                f"{self.name!r} holds {size // MB:,} MB, and the limit for {kind} is {limit // MB:,} MB. "
                "Save it as CSV or Parquet."
            )


def unpacked(path: Path | None, folder: Path) -> LocalFile:
    """Return the data in a file, or for None in standard input."""
    file = _rereadable(path, folder / "piped")
    try:
        return _decompressed(file, folder / "unpacked")
    except (EOFError, BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{file.name!r} is damaged or incomplete ({error}). Fetch it again.") from None


def _rereadable(path: Path | None, copy: Path) -> LocalFile:
    if path is not None and path.is_file():
        return LocalFile(path, path.name)
    if path is not None:
        with open(path, "rb") as pipe:
            _copy(pipe, copy, _check_piped)
        return LocalFile(copy, path.name)
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Pipe a file in, or give its name.")
    _copy(sys.stdin.buffer, copy, _check_piped)
    return LocalFile(copy, "standard input")


def _check_piped(size: int) -> None:
    if size > MAX_COPIED:
        raise ValueError(
            f"The data is over {MAX_COPIED // MB:,} MB, the limit for a pipe. Save it as a file."
        )


def _decompressed(file: LocalFile, copy: Path) -> LocalFile:
    start = file.start()
    if start.startswith(ZIP):
        return _unzipped(file, copy)
    for magic, open_stream in _STREAMS.items():
        if re.match(magic, start):
            with open(file.path, "rb") as packed, open_stream(packed) as stream:
                _copy(stream, copy, lambda size: _check_unpacked(file.name, packed.tell(), size))
            return LocalFile(copy, re.sub(r"(?i)\.(gz|bz2|xz)$", "", file.name))
    return file


def _unzipped(file: LocalFile, copy: Path) -> LocalFile:
    with ZipFile(file.path) as archive:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return file
        member = _data_member(archive, file.name)
        _check_unpacked(file.name, member.compress_size, member.file_size)
        with archive.open(member) as stream, open(copy, "wb") as plain:
            shutil.copyfileobj(stream, plain)  # zipfile stops at the declared size
    return LocalFile(copy, PurePosixPath(member.filename).name)


def _check_unpacked(name: str, packed: int, size: int) -> None:
    if size > MAX_COPIED:
        raise ValueError(f"{name!r} unpacks to over {MAX_COPIED // MB:,} MB, the limit. Unpack it first.")
    if size > max(ANY_RATIO, MAX_RATIO * packed):
        raise ValueError(f"{name!r} unpacks to over {MAX_RATIO} times its size, the limit. Unpack it first.")


def _data_member(archive: ZipFile, name: str) -> ZipInfo:
    files = [member for member in archive.infolist() if not member.is_dir()]
    data = [member for member in files if not _NOT_DATA.fullmatch(PurePosixPath(member.filename).name)]
    if len(data) != 1:
        held = listed([member.filename for member in data]) if data else "no data file"
        raise ValueError(f"{name!r} holds {held}. Unpack it, and name one file.")
    if data[0].flag_bits & 1:
        raise ValueError(f"{name!r} needs a password. Unpack it first.")
    return data[0]


def _copy(stream: IO[bytes], path: Path, check_size: Callable[[int], None]) -> None:
    with open(path, "wb") as copy:
        while block := stream.read(MB):
            check_size(copy.tell() + len(block))
            copy.write(block)
