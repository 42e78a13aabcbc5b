"""Bad input, and the limits on size and memory."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from separatix import SeparabilityDiagnostic, diagnose, evaluate
from separatix._report import stored

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y, ONES = (X[:, 0] > 0).astype(int), np.ones(60)


def with_cell(values, cell):
    values = np.array(values, dtype=float)
    values.flat[4] = cell
    return values


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": y[:-1]}, "X has 60 rows and y has 59"),
        ({"groups": y[:-1]}, "groups has 59"),
        ({"sample_weight": ONES[:-1]}, "sample_weight has 59"),
        ({"X": with_cell(X, np.inf)}, "infinity in column 1"),
        ({"X": sparse.csr_array(with_cell(X, -np.inf))}, "infinity in column 1"),
        ({"X": X[:, 0]}, "2D array"),
        ({"X": X[:0], "y": y[:0]}, "0 sample"),
        ({"X": X[:, :0]}, "0 feature"),
        ({"y": None}, "y is None"),
        ({"y": with_cell(y, np.inf)}, "y contains infinity"),
        ({"y": ONES * np.nan}, "NaN in every row"),
        ({"y": ["a"] * 60}, r"only one class \('a'\)"),
        ({"y": np.ones((60, 2))}, "same labels"),
        ({"y": X[:, 0]}, 'target_mode="regression"'),
        ({"y": np.arange(60)}, 'target_mode="regression"'),
        ({"y": np.c_[y, 2 * y]}, "only 0 and 1"),
        ({"y": np.ones((60, 2, 2))}, "3 dimensions"),
        ({"sample_weight": with_cell(ONES, -1.0)}, "negative"),
        ({"sample_weight": with_cell(ONES, np.nan)}, "missing or infinite"),
        ({"sample_weight": 0 * ONES}, "Every sample_weight is zero"),
        ({"sample_weight": y}, "only one class"),
        ({"groups": with_cell(y, np.nan)}, "groups is missing in 1"),
    ],
)
def test_bad_data_gets_an_error_that_names_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        SeparabilityDiagnostic().fit(**{"X": X, "y": y, **change})


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (ONES, "y is constant"),
        (np.c_[X[:, 0], ONES], "Column 1 of y is constant"),
        (["a", "b"] * 30, "not numeric"),
    ],
)
def test_a_bad_quantity_gets_an_error_that_names_the_cause(target, cause):
    with pytest.raises(ValueError, match=cause):
        diagnose(X, target, target_mode="regression")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, "other") for name in SeparabilityDiagnostic().get_params() if name != "candidates"],
        *[("min_gain", -1), ("min_gain", np.nan), ("max_samples", 0), ("max_dense_mb", 0), ("n_jobs", 0)],
        *[("cv", 1), ("cv", []), ("cv", [([0, 1], [600])]), ("random_state", -1)],
        *[("scoring", "r2"), ("scoring", len), ("preprocessor", StandardScaler)],
    ],
    ids=str,
)
def test_a_bad_option_is_named_in_the_error(name, value):
    with pytest.raises(ValueError, match=name):
        SeparabilityDiagnostic(**{name: value}).fit(X, y)


def test_an_unknown_option_or_a_bad_candidate_is_refused():
    with pytest.raises((TypeError, ValueError), match="lacks fit or predict"):
        diagnose(X, y, candidates=["forest"])
    with pytest.raises(TypeError, match="bugdet"):
        diagnose(X, y, bugdet="fast")
    with pytest.raises(ValueError, match="linear"):
        diagnose(X, y, candidates={"linear": LogisticRegression()})


def peak_megabytes(*data, **parameters):
    tracemalloc.start()
    try:
        return diagnose(*data, budget="fast", **parameters), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_max_dense_mb_gives_up_rows_first():
    rows = np.random.default_rng(0).normal(size=(3000, 5))
    report = diagnose(rows, rows[:, 0] > 0, budget="fast", max_dense_mb=1)
    assert report.sampling["limited_by"] == "max_dense_mb" and 200 <= report.sampling["n_used"] < 3000
    assert {probe["status"] for probe in report.metrics["probes"].values()} == {"ok"}


def test_what_does_not_fit_in_max_dense_mb_is_listed_with_its_reason():
    report = diagnose(X, y, max_dense_mb=0.01)
    skipped = {each["name"]: each["reason"] for each in report.skipped_diagnostics}
    assert all("max_dense_mb" in skipped[name] for name in ("smooth_poly", "kernel_approx", "geometry"))
    assert report.confidence == "low" and report.plausible_family_set["status"] == "unavailable"


def test_a_million_sparse_columns_stay_sparse():
    rng = np.random.default_rng(0)
    target, columns = np.arange(600) % 2, rng.integers(2, 10**6, size=(600, 12))
    columns[:, 0], columns[:, 1:4] = target, columns[:, 1:4] % 300 + 2
    wide = sparse.csr_array((np.ones(7200), columns.ravel(), np.arange(601) * 12), shape=(600, 10**6))
    report, peak = peak_megabytes(wide, target, max_dense_mb=64)
    assert report.recommendation == "linear_likely_sufficient" and report.errors == [] and peak < 64
    assert report.densification_events
    assert all(event["reason"] and event["megabytes"] <= 64 for event in report.densification_events)


def test_rows_outside_the_cohort_are_never_copied(tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float64, (200_000, 50))
    mapped[:, :2] = np.random.default_rng(0).normal(size=(200_000, 2))
    report, peak = peak_megabytes(mapped, mapped[:, 0] > 0, max_samples=400)
    assert report.sampling["limited_by"] == "max_samples" and peak < mapped.nbytes / 2**20 / 3


@pytest.mark.parametrize("kind", ["200 classes", "500 labels"])
def test_many_outputs_work_within_max_dense_mb(kind):
    rng = np.random.default_rng(0)
    codes = np.arange(1200) % 200
    rows = rng.normal(size=(200, 4))[codes] + rng.normal(size=(1200, 4)) / 5
    data = (
        (rows, codes) if kind == "200 classes" else (rows[:200], rows[:200] @ rng.normal(size=(4, 500)) > 1)
    )
    report, peak = peak_megabytes(*data, max_dense_mb=128)
    assert report.recommended_probe and report.errors == [] and peak < 128


def test_max_dense_mb_counts_the_predictions():
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    report = diagnose(rows, rows @ np.ones((2, 100)) > np.linspace(-1, 1, 100), budget="fast", max_dense_mb=2)
    columns = report.evaluation._study.table.columns.values()
    assert report.sampling["limited_by"] == "max_dense_mb"
    assert sum(each.scores.nbytes + each.decisions.nbytes for each in columns) <= 2 * 2**20


def test_too_little_room_for_a_few_rows_of_each_class():
    with pytest.raises(ValueError, match=r"2,000 rows of 500 classes.*Raise max_dense_mb"):
        diagnose(np.ones((5000, 2)), (np.arange(5000) % 500).astype(str), max_dense_mb=16)


def test_the_full_form_has_a_limit(monkeypatch):
    report = diagnose(X, y, budget="fast")
    monkeypatch.setattr(stored, "MAX_STORED_NUMBERS", 100)
    with pytest.raises(ValueError, match=r"limit for the full form is 100\. Store the terse form"):
        report.to_json(terse=False)
    assert report.to_json() and report.to_html()


@pytest.mark.parametrize(
    "call",
    [
        lambda cv: diagnose(X, y, cv=cv),
        lambda cv: SeparabilityDiagnostic(cv=cv).fit(X, y),
        lambda cv: evaluate(LogisticRegression(), X, y, cv=cv),
    ],
)
def test_a_share_for_cv_names_the_splitter(call):
    with pytest.raises(ValueError, match=r"cv=5.*ShuffleSplit\(1, test_size=0\.3"):
        call(0.3)


CAPPED = """
import json, os, resource, time
import numpy as np
from sklearn.model_selection import LeaveOneOut
from separatix import diagnose, make_probe_estimator

in_use = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10,) * 2)

def huge(*shape):
    return np.broadcast_to(np.float32(1), shape)

def alternate(n):
    return np.arange(n) % 2

rows = np.random.default_rng(0).normal(size=(100_000, 2))
calls = {
    "columns": lambda: diagnose(huge(1000, 5_000_000), alternate(1000)),
    "classes": lambda: diagnose(huge(500_000, 10), np.arange(500_000) % 50_000, target_mode="classification"),
    "labels": lambda: diagnose(huge(100, 10), np.eye(100, 50_000, dtype=bool)),
    "splits": lambda: diagnose(rows, alternate(100_000), cv=LeaveOneOut(), max_samples=100_000),
    "recipe": lambda: make_probe_estimator("[" + "0," * 10**7 + "0]"),
}
found = {}
for name, call in calls.items():
    try:
        call()
    except Exception as error:
        found[name] = f"{type(error).__name__}: {error}"
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def refusals():
    if sys.platform != "linux":
        pytest.skip("the caps are set in the way that Linux allows")
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("columns", "max_dense_mb=512"),
        ("classes", "limit is 1,000"),
        ("labels", "limit is 1,000"),
        ("splits", "1,000 splits"),
        ("recipe", "size limit"),
    ],
)
def test_past_a_limit_the_refusal_comes_under_a_cap_on_memory_and_time(refusals, name, limit):
    assert refusals[name].startswith("ValueError") and limit in refusals[name]
