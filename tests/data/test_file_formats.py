"""Each format gives the clean frame, or a message with the cause and the remedy."""

import bz2
import csv
import datetime as dt
import errno
import gzip
import io
import json
import lzma
import os
import shutil
import sys
import tarfile
import threading
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from separatix.data.files import _database, _json, _typed, _unpacking, _workbooks, read_table
from separatix.data.tables import TableEncoder

N = 40
CLEAN = pd.DataFrame(
    {
        "mass": np.arange(N) * 7 % 31 + 9,
        "town": ["New York", "Köln, Süd", 'the "Hub"', "Oslo"] * 10,
        "change": np.where(np.arange(N) == 4, np.nan, np.arange(N) * 0.25 - 1),
        "kind": ["oak", "ash"] * 20,
    }
)
CSV = CLEAN.to_csv(index=False).encode()
RECORDS = CLEAN.to_json(orient="records")
LINES = CLEAN.to_json(orient="records", lines=True)
SPACED = CLEAN.to_csv(index=False, sep=" ", na_rep="NA")
ARFF = (
    "% Trees\n@RELATION trees\n@attribute mass integer\n@attribute 'town' string\n@attribute change REAL\n"
    "@attribute kind { oak, ash} % a remark\n@data\n"
) + CLEAN.to_csv(index=False, header=False, quotechar="'", na_rep="?").replace(
    "New York", "'New York'"
).replace('the "Hub"', "'the \"Hub\"'")


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def saved(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def tarred(buffer):
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


@pytest.fixture
def read(tmp_path):
    def read(content, target="kind", name="data", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, target, **options)

    return read


XLSX = saved(CLEAN.to_excel, index=False)
STATA = saved(CLEAN.astype({"kind": "category"}).to_stata, write_index=False, version=118)
FORMATS = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped(**{"d/a.csv": CSV, "README.txt": "Trees", "__MACOSX/d/._a.csv": "x"}),
    "zipped workbook": zipped(**{"a.xlsx": XLSX}),
    "gzipped Parquet": gzip.compress(CLEAN.to_parquet()),
    "workbook": XLSX,
    "spaces": SPACED,
    "aligned": "".join(f"  {line.replace(' ', '   ')} \n" for line in SPACED.splitlines()),
    "spaces and a tab": SPACED.replace(" oak", "\toak").replace(" ash", "\tash"),
    "spaces under a title": "The kind of tree, by its mass\n\n" + SPACED,
    "spaces under comments": "# A long story, told here\n" * 45 + SPACED,
    "spaces and decimal commas": CLEAN.to_csv(index=False, sep=" ", na_rep="NA", decimal=","),
    "quotes as R escapes them": SPACED.replace('""Hub""', '\\"Hub\\"'),
    "header as a comment": "# " + SPACED,
    "quoted tabs": CLEAN.to_csv(index=False, sep="\t", quoting=csv.QUOTE_ALL),
    "bare tabs": CLEAN.to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONE),
    "JSON": RECORDS,
    "indented JSON in UTF-16": json.dumps(json.loads(RECORDS), indent=2).encode("utf-16"),
    "JSON Lines": LINES,
    "wrapped JSON": f'{{"count": 40, "data": {RECORDS}}}',
    "JSON by column": CLEAN.to_json(),
    "JSON of lists": json.dumps(CLEAN.to_dict("list")),
    "ARFF": ARFF,
    "Stata": STATA,
}


@pytest.mark.parametrize("form", FORMATS)
def test_a_format_is_known_without_a_suffix(read, form):
    assert_frame_equal(read(FORMATS[form]).frame, CLEAN, check_dtype=False)


@pytest.mark.parametrize("form", ["spaces", "JSON Lines", "ARFF", "Stata"])
def test_a_format_can_be_sampled(read, form):
    table = read(FORMATS[form], max_rows=10)
    assert (table.n_rows, len(table.frame)) == (N, 10)
    assert len(table.frame.merge(CLEAN)) == 10


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV))))
    assert_frame_equal(read_table("-", "kind").frame, CLEAN)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[CLEAN.to_parquet()], daemon=True).start()
    assert_frame_equal(read_table(tmp_path / "pipe", "kind").frame, CLEAN)


@pytest.mark.parametrize("separator", " \t,;")
def test_row_names_have_no_header_cell(read, separator):
    options = {"sep": separator, "index_label": False, "na_rep": "NA", "quoting": csv.QUOTE_NONNUMERIC}
    table = read(CLEAN.rename(index="r{}".format).to_csv(**options))
    assert_frame_equal(table.frame.drop(columns="column 1"), CLEAN)
    assert "row names" in table.notes[0]


@pytest.mark.parametrize("separator, decimal", [",.", ";,", "\t,", " ."])
def test_without_a_header_columns_go_by_position(read, separator, decimal):
    twice = pd.concat([CLEAN[:1], CLEAN], ignore_index=True)  # a copy of the first row is no second header
    text = twice.to_csv(index=False, header=False, sep=separator, decimal=decimal, na_rep="NA")
    table = read("# Trees\n" + text, 4, header=False, groups="2")
    assert_frame_equal(table.frame, twice.set_axis([f"column {j}" for j in range(1, 5)], axis=1))
    assert (table.targets, table.groups) == (("column 4",), "column 2")
    for target in ("9", "16", "4", ()):  # in the first row, in the second, and in none
        with pytest.raises(ValueError, match="holds data, not names.*header=False"):
            read(text, target)


@pytest.mark.parametrize(
    "header, target, options",
    [
        ("0,1,2,3", "3", {}),
        ("land,1990,2000,2020", "2020", {}),
        ("400.5,410.2,420.9,fat", "fat", {}),
        ("400.5,410.2,420.9,7", "7", {"header": True}),
    ],
)
def test_names_may_be_numbers(read, header, target, options):
    table = read(f"{header}\n" + "5,6,7,8\n" * 5, target, **options)
    assert (",".join(table.frame), table.n_rows) == (header, 5)


def test_a_row_that_equals_a_header_of_a_few_numbers_is_data(read):
    rows = [[3, 1, 0, 2], [0, 1, 2, 3], [1, 1, 2, 0]] * 3
    table = read(pd.DataFrame(rows).to_csv(index=False), np.int64(3))
    assert table.frame.to_numpy().tolist() == rows


def noted(notes, separator):
    rows = [("note", "x", "kind"), *((notes.get(at, "ok"), str(at), "oak") for at in range(100))]
    return "\n".join(map(separator.join, rows))


STRAYS = [{5: '"big', 80: 'tv 5"'}, {70: '"big', 71: 'tv 5"'}, {70: '"big'}, {70: '"Great" he said'}]


@pytest.mark.parametrize("notes", STRAYS)
def test_stray_quotes_lose_no_rows(read, notes):
    assert read(noted(notes, "\t")).frame["note"].tolist() == [notes.get(at, "ok") for at in range(100)]
    with pytest.raises(ValueError, match=f"[Rr]ow {min(notes) + 2} .* stray quote"):
        read(noted(notes, ","))


@pytest.mark.parametrize("separator", ",\t")
def test_a_quoted_cell_may_span_lines(read, separator):
    frame = pd.DataFrame({"note": ["Dear Ann, Bob,\nall is well, I hope.\n\nYours", "ok"] * 9, "kind": "oak"})
    notes = read(frame.to_csv(index=False, sep=separator)).frame["note"]
    assert notes.tolist() == ["Dear Ann, Bob, all is well, I hope. Yours", "ok"] * 9


def test_parquet_names_stay_as_written(read):
    frame = pd.DataFrame({"t": [1, 2], "s": [{"T": 0}] * 2, "T": [3, 4], "file_row_number": [9, 8]})
    table = read(frame.assign(half=np.float16(1.5)).to_parquet(), "T", drop="s")
    assert table.targets == ("T",)
    assert table.frame.to_dict("list") == {
        "t": [1, 2],
        "T": [3, 4],
        "file_row_number": [9, 8],
        "half": [1.5] * 2,
    }


@pytest.mark.parametrize("batch", [1, 1000])
def test_json_fields_may_be_nested_absent_or_alike(read, monkeypatch, batch):
    monkeypatch.setattr(_json, "_BATCH", batch)
    records = [
        {"t": 1, "T": "007", "a/b": {"c": 1.5}, "tags": [1]},
        {"T": "008", "t": "NA", "late": True, "a/b": None},
    ]
    table = read(json.dumps(records), "T")
    assert list(table.frame) == ["t", "T", "a/b.c", "late"]
    assert table.frame.iloc[0].tolist()[:3] == [1, "007", 1.5]
    assert table.frame["late"].isna().tolist() == [True, False]
    assert table.notes == ("Left out fields that hold lists: 'tags'.",)


def test_arff_with_sparse_rows_dates_and_fractional_integers(read):
    head = "@relation r\n@attribute x integer\n@attribute kind {é,b}\n@attribute d date 'yyyy-MM-dd'\n@data\n"
    frame = read(head + "{0 1.5, 1 b, 2 2024-01-31}\n{2 2024-02-01}\n").frame
    assert frame.to_dict("list") == {
        "x": [1.5, 0],
        "kind": ["b", "é"],
        "d": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")],
    }


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm"])
def test_a_workbooks_durations_and_hidden_sheets(read, form):
    book = openpyxl.Workbook()
    for row in (["took", "kind"], [1, "old"]):
        book.active.append(row)
    book.active.sheet_state = "hidden"
    sheet = book.create_sheet("shown")
    sheet.append(["took", "kind"])
    for hours in (1.5, 26, 1000):
        sheet.append([dt.timedelta(hours=hours), "oak"])
        sheet.cell(sheet.max_row, 1).number_format = form
    book.active = sheet
    assert read(saved(book.save)).frame["took"].tolist() == [5400, 93_600, 3_600_000]
    assert read(saved(book.save), sheet="Sheet").frame["kind"].tolist() == ["old"]


def with_target(labels):
    return "x,kind\n" + "".join(f"{at},{label}\n" for at, label in enumerate(labels))


@pytest.mark.parametrize(
    "numbers, stray, mode",
    [
        ([1, 2, 3] * 9, "***", "auto"),
        ([0, 1] * 9, "*", "classification"),
        ([at / 4 for at in range(20)], "pending", "auto"),
        ([1, 2, 3] * 9, "<1", "regression"),
    ],
)
def test_a_stray_in_a_numeric_target_is_missing(read, numbers, stray, mode):
    table = read(with_target([*numbers, stray]), target_mode=mode)
    assert table.frame["kind"].dropna().tolist() == numbers
    assert table.notes == ("Cells of 'kind' that are not numbers were read as missing: 1.",)


@pytest.mark.parametrize("labels", [["A", "a", "B", "b"], ["1.1", "1.10", "1.2"], ["1", "2", "+", "other"]])
def test_common_labels_stay_apart(read, labels):
    assert read(with_target(labels * 20)).frame["kind"].tolist() == labels * 20
    assert read(with_target(labels * 20), "x", groups="kind").frame["kind"].tolist() == labels * 20


def test_one_number_may_have_two_spellings(read):
    assert set(read(with_target(["1", "1.0", "0.5", ".5"] * 9)).frame["kind"]) == {1, 0.5}
    assert set(read(with_target(["1.1", "1.10"] * 9), target_mode="regression").frame["kind"]) == {1.1}


@pytest.mark.parametrize("gap", ["NA", " n/a", "NaN", "-", "***", "Parquet"])
def test_a_sample_draws_no_missing_target(read, gap):
    labels = [gap if at % 10 else at / 8 for at in range(2000)]
    content = with_target(labels)
    if gap == "Parquet":  # pandas would write NaN as null
        pyarrow = pytest.importorskip("pyarrow")
        table = pyarrow.table({"kind": [np.nan if label == gap else label for label in labels]})
        content = saved(lambda buffer: pytest.importorskip("pyarrow.parquet").write_table(table, buffer))
    assert read(content, max_rows=100).frame["kind"].count() == 100


def test_a_sample_keeps_labels_that_look_missing(read):
    for labels in (["NA", "EU", "AS"], ["None", "Mild", "Severe"]):
        assert set(read(with_target(labels * 100), max_rows=60).frame["kind"]) == set(labels)


def test_two_currencies_in_a_frame_are_not_one_quantity():
    frame = pd.DataFrame({"mixed": ["$5", "¥5"] * 9, "one": ["$5", "$6"] * 9})
    assert [column.kind for column in TableEncoder().fit(frame).columns_] == ["category", "number"]


def test_the_time_column_is_resolved_and_kept(read):
    table = read(CSV, time="MASS", drop="mass")
    assert (table.time, list(table.frame)) == ("mass", list(CLEAN))


@pytest.mark.parametrize(
    "content, options, message",
    [
        (b"$FL2@(#) SPSS DATA FILE\0\0", {}, "an SPSS file.*pandas.read_spss"),
        (b"HEADER RECORD*******LIBRARY HEADER", {}, "a SAS file.*pandas.read_sas"),
        ("+1 1:0.7 2:1 \n-1 1:0.5 3:-1 \n", {}, "libsvm.*load_svmlight_file"),
        ("1 " + " ".join(f"{j}:0.25" for j in range(500)), {}, "libsvm"),
        (saved(CLEAN.to_feather), {}, "Feather"),
        (saved(tarred), {}, "an archive.*Unpack"),
        ("<!DOCTYPE html><html>", {}, "web page"),
        (zipped(train=CSV, test=CSV), {}, "holds 'train', 'test'. Unpack it"),
        (gzip.compress(CSV)[:-30], {}, "damaged or incomplete"),
        (XLSX[:-30], {}, "damaged or incomplete"),
        (STATA[:-900], {}, "as Stata"),
        (ARFF + "1,a,2,elm\n", {}, "as ARFF.*elm"),
        (LINES + '{"mass": 1,\n' + LINES, {}, "not valid JSON"),
        ("[[1, 2], [3, 4]]", {}, "not one table"),
        (CLEAN.to_json(orient="split"), {}, "not one table"),
        (RECORDS, {"header": False}, "names its columns"),
        ("1,2,3,4\n", {"header": False, "target": 5}, "1 to 4; got '5'"),
        (CSV, {"header": False, "target": 4}, "holds names, not data"),
        (noted(STRAYS[0], " "), {}, "quotes in line 7 do not pair"),
        ("1 3:1\n0 2:1 5:1\n", {}, "libsvm"),
        (CSV, {"target": 4}, "No column is named '4'.*header=False"),
        (CSV, {"time": "kind"}, "cannot also be the time"),
        (SPACED.replace(" NA", ""), {}, "Row 6 .* too few cells"),
        (SPACED.replace("mass", "dry mass"), {}, "too few cells"),
        ("x,kind\n" + "1,5,oak\n1,25,ash\n" * 5, {}, "more cells"),
        ("x,kind\n" + "1,oak\n" * 99 + "1,2,3,oak\n", {}, "row 101 has more cells"),
        ("x,kind\n$5,oak\n¥500,ash\n", {}, r"mixes currencies \(\$, ¥\)"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refusal_is_one_line_with_its_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message) as error:
        read(content, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "owner, limit, form",
    [
        (_unpacking, "MAX_COPIED", "gzip"),
        (_unpacking, "MAX_COPIED", "zip"),
        (_workbooks, "MAX_WORKBOOK", "workbook"),
        (_typed, "MAX_STATA", "Stata"),
        (_typed, "MAX_ARFF", "ARFF"),
        (_typed, "MAX_ARFF_CELLS", "ARFF"),
        (_json, "MAX_FIELDS", "JSON"),
    ],
)
def test_limits_of_size(read, monkeypatch, owner, limit, form):
    monkeypatch.setattr(owner, limit, 3)
    with pytest.raises(ValueError, match="the limit"):
        read(FORMATS[form])


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(a=content)])
def test_a_file_that_swells_is_stopped(read, monkeypatch, pack):
    monkeypatch.setattr(_unpacking, "ANY_RATIO", 100)
    assert read(pack(CSV)).n_rows == N
    with pytest.raises(ValueError, match="over 200 times its size"):
        read(pack(b"0,0\n" * 100_000))


def test_a_full_temporary_folder_is_not_blamed_on_the_file(read, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copyfileobj", full)
    with pytest.raises(ValueError, match="^The temporary folder .* is full.*TMPDIR"):
        read(CSV)


def test_threads_fit_the_memory_cap(monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda config: connect(config=config | {"threads": 64}))
    with _database.database("a") as (db, _):
        assert _database.single(db, "SELECT current_setting('threads')") == 4
