import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from separatix._messages import for_command_line
from separatix.data.files import _formats as formats
from separatix.data.files import _sampling as sampling
from separatix.data.files import _typed as typed
from separatix.data.files import read_table

N = 12
CLEAN = pd.DataFrame(
    {
        "Town": ["Zürich", "São Paulo", "Köln, Süd"] * 4,
        "Mass (g)": np.arange(N) * 250 + 500,
        "Change": np.where(np.arange(N) == 4, np.nan, np.arange(N) * 0.25 - 1),
        "Seen": pd.date_range("2024-01-02", periods=N, freq="5D").as_unit("us"),
        "Kind": ["oak", "ash"] * 6,
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines(keepends=True)


def written(frame=CLEAN, **options):
    return frame.to_csv(index=False, **{"lineterminator": "\n", **options})


def spelled(column, form):
    return CLEAN.assign(**{column: CLEAN[column].map(form, na_action="ignore")})


@pytest.fixture
def read(tmp_path):
    def read(content, target="Kind", name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, target, **options)

    return read


VARIANTS = {
    "clean": TEXT,
    "tabs": written(sep="\t"),
    "decimal commas": written(sep=";", decimal=","),
    "thousands points": written(
        spelled("Mass (g)", lambda x: f"{x:,}".replace(",", ".")), sep=";", decimal=","
    ),
    "thousands commas": written(spelled("Mass (g)", "{:,}".format)),
    "units in cells": written(spelled("Mass (g)", "{} g".format)),
    "minus sign": written(spelled("Change", lambda x: str(x).replace("-", "−"))),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": written(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "windows": TEXT.encode("cp1252"),
    "line ends": TEXT.replace("\n", "\r", 3),
    "title": "Trees, 2024\n\nMade by: me\n" + TEXT,
    "padded title": "Trees,,,,\n,,,,\n" + TEXT,
    "blank rows": HEADER + "\n  \n,,,,\n".join(ROWS) + ",,,,\n",
    "units row": HEADER + ",g,%,,\n" + "".join(ROWS),
    "repeated header": HEADER + "".join([*ROWS[:5], HEADER, *ROWS[5:]]),
    "total and footer": TEXT + "Total,22500,4.5,,\nSource: me\n",
    "trailing separator": TEXT.replace("\n", ",\n"),
    "NA": written(na_rep="N/A"),
    "sheet error": written(na_rep="#DIV/0!"),
    "stray spaces and case": TEXT.replace("Kind", " Kind ").replace("oak", " OAK ", 1),
    "full stop": TEXT.replace("oak", "oak.", 1),
    "quoted": written(quoting=csv.QUOTE_ALL),
    **{
        form: written(date_format=form)
        for form in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y"]
    },
    "with a time": written(date_format="%m/%d/%Y %I:%M %p"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_frame(read, variant):
    table = read(VARIANTS[variant], "kind")
    assert_frame_equal(table.frame, CLEAN)
    assert (table.targets, table.n_rows) == (("Kind",), N)


def test_parquet_and_xlsx(tmp_path):
    CLEAN.set_axis(list("abcdefghijkl")).to_parquet(tmp_path / "a.parquet")
    assert_frame_equal(read_table(tmp_path / "a.parquet", "Kind").frame, CLEAN)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["trees"]}).to_excel(book, sheet_name="cover")
        CLEAN.to_excel(book, sheet_name="all", index=False, startrow=2, startcol=1)
        CLEAN[:5].to_excel(book, sheet_name="some", index=False)
        book.sheets["all"]["A1"] = "Trees"
    table = read_table(tmp_path / "a.xlsx", "Kind")
    assert_frame_equal(table.frame, CLEAN)
    assert "'all', one of 3" in table.notes[0]
    assert read_table(tmp_path / "a.xlsx", "Kind", sheet="some").n_rows == 5


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TEXT, {"target": "Knid"}, "Did you mean 'Kind'"),
        (TEXT, {"drop": ["zzz"]}, "The header has: 'Town'"),
        (TEXT, {"groups": "kind"}, "is the target"),
        ("Kind,Kind\n1,2\n", {}, "Columns 1 and 2"),
        ("d,Kind\n01/02/2024,a\n03/04/2024,b\n", {}, "'01/02/2024' could have the day or the month first"),
        ("d,Kind\n13/02/2024,a\n02/13/2024,b\n", {}, "mixes day-first and month-first"),
        ("x;Kind\n1.234;a\n2;b\n", {}, "'1.234' could have a decimal mark"),
        ("x;Kind\n1.5;a\n2,5;b\n", {}, "mixes decimal marks"),
        (TEXT + "Bern, Nord,1,2,2024-01-01,oak\n", {}, "Row 14 .* more cells"),
        ('x,Kind\n"1,a\n2,b\n', {}, "quote"),
        ("", {}, "empty"),
        ("\n\n", {}, "empty"),
        (HEADER, {}, "no rows"),
        (TEXT.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text"),
        (TEXT, {"name": "a.xlsx"}, "not a readable workbook"),
        (TEXT, {"name": "a.parquet"}, "Cannot read 'a.parquet'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_are_one_line_and_name_the_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message) as error:
        read(content, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("separator", ";\t")
def test_a_decimal_comma_in_every_cell_is_no_separator(read, separator):
    frame = pd.DataFrame(np.arange(30).reshape(10, 3) + 0.5, columns=["a", "b", "Kind"])
    content = "Kind, 2024\n" + written(frame, sep=separator, decimal=",")
    assert_frame_equal(read(content).frame, frame)
    with pytest.raises(ValueError, match="Did you mean 'Kind'"):
        read(content, "Kinds")


def test_the_targets_name_inside_a_cell_does_not_choose_the_separator(read):
    assert read("text,Kind\nx; kind; z; w,1\na; b; c; d,2\n").frame["Kind"].tolist() == [1, 2]


def test_options_settle_ambiguity(read):
    content = "x;d;Kind\n1.234;01/02/2024;a\n2;03/04/2024;b\n"
    first = read(content, decimal=",", day_first=True).frame.iloc[0]
    assert (first["x"], first["d"].month) == (1234, 2)
    first = read(content, decimal=".", day_first=False).frame.iloc[0]
    assert (first["x"], first["d"].month) == (1.234, 1)
    assert list(read(content, drop=["x", "D"]).frame) == ["Kind"]


def test_codes_and_labels_are_not_lost(read):
    rows = [f"00{i},{10**17 + i},{i if i else 'other'},{['NA', 'EU', 'AS'][i % 3]}\n" for i in range(30)]
    content = "zip,id,Kind,area\n" + "".join(rows)
    assert_frame_equal(read(content).frame, pd.read_csv(io.StringIO(content), dtype=str, na_filter=False))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_file_and_column_names_stay_text(tmp_path, suffix):
    odd = pd.DataFrame({'it\'s "x"': [1, 2], "*": [3, 4], "pos": [5, 6]})
    folder = tmp_path / "year=2024"
    folder.mkdir()
    for name, frame in {"o'k 1x": odd * 2, "o'k [1]*": odd}.items():
        (folder / f"{name}.{suffix}").write_bytes(
            written(frame).encode() if suffix == "csv" else frame.to_parquet()
        )
    assert_frame_equal(read_table(folder / f"o'k [1]*.{suffix}", "*").frame, odd)
    with pytest.raises(ValueError, match="No such file"):
        read_table(folder / f"*.{suffix}")


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]),
)
def test_numbers_come_back_exactly(values, dialect):
    frame = pd.DataFrame({"x": [0.5, *values], "Kind": 'a "b", c;\nd'})
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "a.csv"), index=False, sep=dialect[0], decimal=dialect[1])
        assert read_table(Path(folder, "a.csv"), "Kind").frame["x"].tolist() == [0.5, *values]


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    rng, n = np.random.default_rng(0), 40_000
    frame = pd.DataFrame({"row": np.arange(n), "y": rng.choice(["a", "b"], n, p=[0.8, 0.2])})
    frame = frame.assign(person=rng.integers(4000, size=n), site=np.arange(n) % 3, block=np.arange(n) // 700)
    frame.loc[[5, 20_000, n - 1], "y"] = "rare"
    folder = tmp_path_factory.mktemp("long")
    frame.to_parquet(folder / "a.parquet", row_group_size=1000)
    frame.to_csv(folder / "a.csv", index=False)
    return frame, folder


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_sample_is_even_repeatable_ordered_and_keeps_rare_classes(long, name):
    frame, folder = long
    table = read_table(folder / name, "y", max_rows=1000)
    rows = table.frame["row"]
    assert table.n_rows == len(frame) and len(rows) == 1000 and rows.is_monotonic_increasing
    assert_frame_equal(table.frame, frame.iloc[rows].reset_index(drop=True))
    assert_frame_equal(table.frame, read_table(folder / name, "y", max_rows=1000).frame)
    counts = table.frame["y"].value_counts()
    assert counts["rare"] == 3 and 160 < counts["b"] < 240
    assert np.bincount(rows // 10_000).min() > 200


def test_sample_keeps_groups_whole_if_they_fit(long):
    frame, folder = long
    sample = read_table(folder / "a.parquet", "y", groups="person", max_rows=1000).frame
    assert_frame_equal(sample, frame[frame["person"].isin(sample["person"])].reset_index(drop=True))
    assert 950 < len(sample) <= 1000 and (sample["y"] == "rare").sum() == 3
    table = read_table(folder / "a.parquet", "y", groups="site", max_rows=1000)
    assert len(table.frame) == 1000 and "too large" in table.notes[0]


def test_huge_parquet_is_sampled_in_stretches_unless_ordered_by_class(long, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SCANNED_CELLS", 1000)
    table = read_table(long[1] / "a.parquet", "y", max_rows=1000)
    assert "stretches" in table.notes[0] and (table.frame["y"] == "rare").sum() == 3
    assert np.bincount(table.frame["row"] // 10_000).min() > 200
    ordered = read_table(long[1] / "a.parquet", "block", max_rows=1000)
    assert not any("stretches" in note for note in ordered.notes)


def test_sample_is_spent_on_rows_with_a_target(read):
    table = read(
        "x,z,Kind\n" + "".join(f"{i},1,{'' if i % 10 else i / 8}\n" for i in range(2001)), max_rows=100
    )
    assert table.frame["Kind"].notna().sum() == 100 and "1,800" in table.notes[-1]


@pytest.mark.parametrize("head", ["a", "é", "好好"])
def test_utf8_survives_where_only_the_start_is_examined(read, monkeypatch, head):
    monkeypatch.setattr(formats, "_ENCODING_BYTES", 1002)
    assert read("x,Kind\n" + f"1,{head}\n" * 500 + "2,−ü\n").frame["Kind"].iloc[-1] == "−ü"


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
@pytest.mark.parametrize("groups", [None, "person"])
def test_weights_give_a_sample_the_files_class_counts(long, name, groups):
    frame, folder = long
    table = read_table(folder / name, "y", groups=groups, max_rows=1000)
    counts, truth = pd.Series(table.weights).groupby(table.frame["y"]).sum(), frame["y"].value_counts()
    assert table.sampled and counts["rare"] == 3 and counts.sum() == pytest.approx(len(frame))
    assert counts["b"] == pytest.approx(truth["b"], rel=0.15)


def test_weights_cover_several_labels_and_multiply_the_files_own(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((30_000, 3)) < (0.5, 0.02, 0.003), columns=list("abc")).assign(w=2)
    frame.to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet", list("abc"), weights="W", max_rows=1000)
    assert list(table.frame) == list("abc") and table.frame["c"].sum() >= 50
    np.testing.assert_allclose(table.weights @ table.frame, 2 * frame[list("abc")].sum(), rtol=0.1)


def test_an_even_sample_needs_no_weights(long):
    assert read_table(long[1] / "a.parquet", "site", max_rows=1000).weights is None


def test_ctrl_c_inside_a_query_is_an_interrupt(long, monkeypatch):
    def interrupted(db, relation):
        raise RuntimeError("Query interrupted")  # what DuckDB makes of the signal

    monkeypatch.setattr(typed, "count_rows", interrupted)
    with pytest.raises(KeyboardInterrupt):
        read_table(long[1] / "a.parquet", "y")


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        (b"Kind;Day\na;01/02/2024\nb;03/04/2024\n", {}, "Pass --day-first or --month-first,"),
        (b"Kind;Mass\na;1,234\nb;2,345\n", {}, "as --decimal '.' or --decimal ',',"),
        (b"Kind;Mass\n\xe9;1\n", {"encoding": "utf-8"}, "name its encoding with --encoding."),
    ],
)
def test_the_command_line_is_told_of_options(tmp_path, content, options, advice):
    path = tmp_path / "a.csv"
    path.write_bytes(content)
    with for_command_line(), pytest.raises(ValueError) as raised:
        read_table(path, "Kind", **options)
    assert advice in str(raised.value)
