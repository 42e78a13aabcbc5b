import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest

from separatix import DiagnosticReport, diagnose
from separatix._messages import for_command_line, named, setting
from separatix.drivers import find_drivers

FAST = "diagnose a.csv --budget fast --target"


def checked(run, line):
    """Return a command's JSON, held to the schema that the command line prints."""
    done = run(f"{line} --json -")
    assert (done.status, done.err) == (0, "")
    data = json.loads(done.out)
    jsonschema.Draft202012Validator(json.loads(run(f"schema {line.split()[0]}").out)).validate(data)
    return data


def scores(report):
    return {name: probe["scores"] for name, probe in report["metrics"]["probes"].items()}


def test_diagnose_gives_the_librarys_answer(run, frame):
    frame.assign(who=np.arange(150) // 3, w=np.arange(150) % 4 + 1).to_csv("a.csv", index=False)
    found = checked(run, f"{FAST} KIND --drop town --groups who --weights w --scoring roc_auc --cv 4")
    roles = {"groups": np.arange(150) // 3, "sample_weight": np.arange(150) % 4 + 1}
    own = diagnose(frame[["size", "other"]], frame["kind"], **roles, budget="fast", scoring="roc_auc", cv=4)
    assert scores(found) == scores(own.to_dict())


def test_text_page_full_json_and_progress(run):
    done = run(f"{FAST} kind --json a.json --full --html a.html --progress")
    report = DiagnosticReport.from_json(Path("a.json").read_text())
    assert done.out == f"{report}\n" and report.evaluation is not None
    assert report.summary["headline"] in Path("a.html").read_text("utf-8")
    assert "Reading 'a.csv'" in done.err and "Comparing" in done.err


def test_a_messy_file_gives_the_clean_scores_and_says_what_was_done(run, frame):
    clean = checked(run, f"{FAST} kind")
    Path("a.csv").write_text("Survey\n\n" + frame.to_csv(index=False, sep=";", decimal=","), "utf-8-sig")
    messy, note = checked(run, f"{FAST} kind"), "Left out rows above the header: 1."
    assert scores(messy) == scores(clean) and note in messy["warnings"] and note in run(f"{FAST} kind").text


def test_several_targets(run, frame):
    assert checked(run, f"{FAST} size other")["target"]["names"] == ["size", "other"]
    frame.assign(a=frame["size"] > 0, b=np.where(frame["other"] > 0, "Yes", "no")).to_csv(
        "a.csv", index=False
    )
    assert checked(run, f"{FAST} a --target b")["target"]["kind"] == "multilabel"


@pytest.mark.parametrize("cv, plan", [("time", "forward folds"), ("shuffled", "shuffled folds")])
def test_named_splits(run, cv, plan):
    found = checked(run, f"{FAST} kind --cv {cv}")
    assert found["config"]["cv"] == cv and plan in found["summary"]["data"]


def test_time_follows_its_column_whatever_the_order_of_the_file(run, frame):
    frame["day"] = np.random.default_rng(0).permutation(len(frame))
    frame.to_csv("a.csv", index=False)
    found = checked(run, f"{FAST} kind --time day")
    own = diagnose(frame.drop(columns="kind"), frame["kind"], time_column="day", budget="fast")
    deciding = [(each["setting"], each["column"]) for each in found["holds_for"] if each["decides"]]
    assert deciding == [("later", "day")]
    assert found["score"] == pytest.approx(own.score)


def test_a_sampled_file_is_reported_at_its_own_size_and_class_frequencies(run):
    rng, n = np.random.default_rng(0), 300_000
    x, y = rng.normal(size=n), rng.random(n) < 0.001
    pd.DataFrame({"x": x + 2 * y, "y": y}).to_parquet("a.parquet")
    found = checked(run, "diagnose a.parquet --target y --max-samples 1000 --budget fast --full")
    assert "of the file's 300,000 rows" in found["warnings"][0] in found["recommendation_text"]
    assert found["sampling"]["n_rows"] == n and found["sampling"]["growth"]
    rows = found["evaluation"]["rows"]
    assert np.average(rows["target"], weights=rows["weights"]) == pytest.approx(y.mean(), rel=0.2)


def test_a_sample_is_owned_up_to_when_few_of_its_rows_have_a_target(run):
    x = np.random.default_rng(0).normal(size=50_000)
    pd.DataFrame({"x": x, "y": np.where(np.arange(50_000) % 200, np.nan, x)}).to_csv(
        "a.csv", index=False, na_rep="NA"
    )
    assert "of the file's 50,000 rows" in run(f"{FAST} y").text


def test_reading_options_settle_what_the_errors_name(run, frame):
    frame.assign(day=["01/02/2024", "03/04/2024"] * 75).to_csv("a.csv", index=False, encoding="cp1250")
    assert "--encoding" in run(f"{FAST} kind --encoding utf-8").err
    assert "--day-first or --month-first" in run(f"{FAST} kind").err
    assert run(f"{FAST} kind --encoding cp1250 --month-first").status == 0
    Path("a.csv").write_text("n;kind\n" + "1.234;a\n2.345;b\n" * 10)
    assert "--decimal '.' or --decimal ','" in run(f"{FAST} kind").err
    assert run(f"{FAST} kind --decimal ,").status == 0
    frame.to_excel("a.xlsx", sheet_name="trees", index=False)
    assert "The workbook has: 'trees'" in run("drivers a.xlsx --target kind --sheet tree").err


def test_compare_ranks_stored_reports(run):
    run(f"{FAST} kind --json with.json --full")
    run(f"{FAST} kind --drop size --json without.json")
    done = run("compare without.json with.json --html both.html")
    assert done.status == 0 and done.out.index("with ") < done.out.index("without ")
    assert (
        "worse" in done.out
        and "diagnose --full" in done.text
        and "without" in Path("both.html").read_text("utf-8")
    )
    run(f"{FAST} size --json size.json")
    assert "different targets" in run("compare with.json size.json").err


def test_drivers_match_the_library_and_take_labels(run, frame):
    expected = find_drivers(frame[["size", "other"]], (frame["kind"] == "oak").rename("kind=oak"))
    found = checked(run, "drivers a.csv --target kind --drop town")
    assert found["drivers"] == {"kind=oak": [["size"]]}
    assert found["per_attribute"][0]["q2_cv"] == pytest.approx(expected.per_attribute[0].q2_cv)
    found = checked(run, "drivers a.csv --target town size --max-samples 100")
    assert len(found["drivers"]) == 4 and "100 of the file's 150 rows" in found["notes"][0]


@pytest.mark.parametrize("command", ["", "diagnose", "drivers"])
def test_help_points_to_the_schemas(run, command):
    done = run(f"{command} --help")
    assert done.status == 0 and "separatix schema" in done.text


def test_a_message_names_a_parameter_or_its_option():
    def message():
        return f"Over {setting('max_dense_mb', 0.5)}. Raise {named('max_dense_mb')}. Use {setting('groups')}"

    with for_command_line():
        assert message() == "Over --max-dense-mb 0.5. Raise --max-dense-mb. Use --groups"
    assert message() == "Over max_dense_mb=0.5. Raise max_dense_mb. Use groups="


@pytest.mark.parametrize("name", ["y", "X", "min_gain", "groups=", "sample_weight"])
def test_a_users_names_are_left_alone(run, name):
    assert repr(name) in run(f"{FAST} {name}").err


PYTHON = re.compile(r"(?<![\w'-])([XyY]|sample_weight|max_\w+|min_gain|mlp_probes|random_state|cv)\b|\w=")
AWKWARD = {
    "plain": lambda table: table,
    "constant columns": lambda table: table.assign(size=1, other=2, town="a"),
    "one class": lambda table: table.assign(kind="oak"),
    "constant target": lambda table: table.assign(kind=1.5),
    "no target": lambda table: table.assign(kind=np.nan),
    "few rows": lambda table: table[:3],
    "leak": lambda table: table.assign(other=table["kind"] == "oak"),
    "copies": lambda table: pd.concat([table, table]),
    "stray class": lambda table: table.assign(kind=["elm", *table["kind"][1:]]),
    "subjects": lambda table: table.assign(patient_id=np.arange(150) // 5),
    "row number": lambda table: table.sort_values("kind").assign(row=np.arange(150)),
    "drift": lambda table: table.assign(size=table["size"].cumsum(), kind=table["other"].cumsum()),
    "infinity": lambda table: table.assign(size=np.r_[np.inf, table["size"][1:]]),
    "infinite target": lambda table: table.assign(kind=np.r_[np.inf, table["size"][1:]]),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_no_sentence_speaks_python(run, frame, case):
    AWKWARD[case](frame).to_csv("a.csv", index=False)
    for line in (f"{FAST} kind --json a.json", "drivers a.csv --target kind --drop town"):
        done = run(line)
        assert not PYTHON.findall((done.text + done.err).replace("kind=", "")), done
    if Path("a.json").exists():
        report = json.loads(Path("a.json").read_text())
        reasons = [each["reason"] for each in report["skipped_diagnostics"]]
        remedies = [each["remedy"] or "" for each in report["metrics"]["checks"]]
        assert not PYTHON.findall(
            " ".join([*report["warnings"], *report["decision_path"], *reasons, *remedies])
        )


def test_drivers_read_a_sentinel_as_a_missing_cell(run, frame):
    coded = np.arange(150) % 15 == 0
    results = []
    for cell in (-999, np.nan):
        frame.assign(size=frame["size"].mask(coded, cell)).to_csv("a.csv", index=False)
        results.append(checked(run, "drivers a.csv --target kind --drop town"))
    assert results[0]["drivers"] == {"kind=oak": [["size"]]}
    assert results[0]["per_attribute"] == results[1]["per_attribute"]


def test_nor_does_a_page_or_a_comparison(run):
    for seed in (0, 1):
        run(f"{FAST} kind --max-samples 30 --random-state {seed} --json {seed}.json --full --html a.html")
    assert "use one --random-state" in run("compare 0.json 1.json").text
    run(f"{FAST} kind --html a.html")
    page = Path("a.html").read_text("utf-8")
    assert "--min-gain (±" in page and "min_gain (" not in page


def test_a_file_with_no_header_and_a_pattern_that_the_shell_left(run, frame):
    frame.to_csv("b.csv.gz", index=False, header=False)
    assert run("diagnose a.csv --target kind --budget fast --json named.json").status == 0
    assert run("diagnose b.csv.gz --no-header --target 4 --drop 2 --budget fast --json bare.json").status == 0
    done = run("compare *.json")
    assert done.status == 0 and "named" in done.out and "bare" in done.out


@pytest.mark.parametrize(
    ("column", "event", "other"),
    [("alive", "no", "yes"), ("censored", "0", "1"), ("state", "1.0", "2.0"), ("state", "v1.0", "v2.0")],
)
def test_the_rows_that_positive_names_are_the_events(run, frame, column, event, other):
    states = np.where(np.arange(150) % 5, other, event)
    frame.assign(days=np.exp(frame["size"]), **{column: states}).to_csv("a.csv", index=False)
    found = checked(run, f"{FAST} days --event {column} --positive {event}")
    assert found["target"]["positive_share"] == pytest.approx(0.2)
