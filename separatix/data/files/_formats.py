"""Tell a file's format, and hand it to that format's reader."""

import re
import shutil
from pathlib import Path

from separatix._extras import require
from separatix._messages import setting
from separatix.data.files._database import EMPTY_FILE, Database, Source
from separatix.data.files._delimited import open_delimited
from separatix.data.files._json import open_json
from separatix.data.files._layout import Request
from separatix.data.files._names import no_header_option
from separatix.data.files._typed import open_arff, open_parquet, open_stata
from separatix.data.files._unpacking import ZIP, LocalFile
from separatix.data.files._workbooks import open_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\[')
_ARFF = re.compile(r"(?:\s|%.*)*+@relation\s", re.IGNORECASE)
_HEAD_CHARACTERS = 1 << 16

# A label, then index:value pairs, not all of which could be times of day.
_LIBSVM = (
    rb"(?=.*\d:(?![0-5]\d\b))(#[^\n]*\n)*"
    rb"[-+.,\de]+( qid:\d+)?([ \t]+\d+:[-+.\de]+)+\s*(\n[-+.,\de]+[ \t]|\d*:?[-+]?$)"
)

_SAVE = "Save it as CSV or Parquet"
# How each format starts, its name, and what to do instead.
_REFUSED = (
    (rb"\$FL[23]@", "an SPSS file", f"{_SAVE}, from SPSS or with pandas.read_spss"),
    (
        rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        "a SAS file",
        f"{_SAVE}, from SAS or with pandas.read_sas",
    ),
    (
        _LIBSVM,
        "in the libsvm format",
        "Load it with sklearn.datasets.load_svmlight_file, and pass X and y to separatix.diagnose",
    ),
    (rb"RD[AX][23]\n|X\n\x00\x00\x00", "an R data file", "Save it from R with write.csv"),
    (rb"ARROW1\x00|FEA1", "a Feather file", f"{_SAVE}, after pandas.read_feather"),
    (rb"SQLite format 3\x00", "an SQLite database", "Export one table as CSV"),
    (
        rb".{257}ustar[\x00 ]|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x1f[\x8b\x9d]",
        "an archive",
        "Unpack it first",
    ),
    (rb"(?i)\s*<(!doctype html|html|\?xml)", "a web page or XML", "Download or export the table as CSV"),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the data with git lfs pull"),
)

_ENCODING_BYTES = 4 << 20
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
    "cp949",
    "gb18030",
]


def open_source(db: Database, file: LocalFile, folder: Path, request: Request) -> Source:
    """Make the view ``source``. A pipe has no suffix, so a file's first bytes count as much as its name."""
    start = file.start()
    if start.startswith(b"PAR1") or file.suffix == ".parquet":
        _expect_names(file, request)
        return open_parquet(db, file.path)
    if start.startswith(b"<stata_dta>") or file.suffix == ".dta":
        _expect_names(file, request)
        return open_stata(db, file)
    if start.startswith((ZIP, _OLD_EXCEL)) or file.suffix in _WORKBOOKS:
        return open_workbook(db, file, folder / "cells.csv", request)
    for pattern, kind, remedy in _REFUSED:
        if re.match(pattern, start, re.DOTALL):
            raise ValueError(f"{file.name!r} is {kind}, which is not read. {remedy}.")
    copy = LocalFile(folder / "text", file.name)
    notes = _transcode(file, copy.path, request.encoding)
    return _open_text(db, copy, request).after(notes)


def _open_text(db: Database, file: LocalFile, request: Request) -> Source:
    with open(file.path, encoding="utf-8") as text:
        head = text.read(_HEAD_CHARACTERS)
    if not head:
        raise ValueError(EMPTY_FILE)
    if _JSON.match(head) or file.suffix in (".json", ".jsonl", ".ndjson"):
        _expect_names(file, request)
        return open_json(db, file)
    if _ARFF.match(head) or file.suffix == ".arff":
        _expect_names(file, request)
        return open_arff(db, file)
    return open_delimited(db, file.path, request)


def _expect_names(file: LocalFile, request: Request) -> None:
    if request.header is False:
        option = no_header_option()
        raise ValueError(f"{file.name!r} names its columns. Leave out {option}, and use those names.")


def _transcode(file: LocalFile, path: Path, given: str | None) -> list[str]:
    """Copy text as UTF-8 with one kind of line end, which is what DuckDB reads. Return any note."""
    encoding = given or _encoding_of(file)
    try:
        with (
            open(file.path, encoding=encoding) as text,
            open(path, "w", encoding="utf-8", newline="") as copy,
        ):
            copy.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, copy)
    except UnicodeError, LookupError:
        raise ValueError(
            f"{file.name!r} is not {encoding} text. Save it as UTF-8, "
            f"or name its encoding with {setting('encoding')}."
        ) from None
    if given or encoding.lower().startswith("utf"):
        return []
    return [f"Read the text as {encoding}. If names or labels look wrong, pass {setting('encoding')}."]


def _encoding_of(file: LocalFile) -> str:
    with open(file.path, "rb") as binary:
        head = binary.read(_ENCODING_BYTES)
    guess = require("chardet", "cli").detect(head, max_bytes=_ENCODING_BYTES, include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise ValueError(f"{file.name!r} is neither text nor in a format that is read. {_SAVE}.")
    return guess["encoding"].replace("ascii", "utf-8")  # only the file's start was seen
