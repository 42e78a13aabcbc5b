"""The plain Pipeline and its source, judged by scikit-learn on rows that neither has seen."""

import pickle
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from separatix import SeparabilityDiagnostic

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")
FAMILIES = ["linear", "smooth_nonlinear", "local_kernel", "partitioning", "feedforward_mlp"]
N = 1200
TRAIN, TEST = slice(0, N // 2), slice(N // 2, N)

rng = np.random.default_rng(0)
NUMBERS = rng.normal(size=(N, 3))
NOISE = rng.normal(size=N)
SIGNAL = NUMBERS[:, 0] - NUMBERS[:, 1]
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=N), unit="D")
HAPPY = rng.random(N) < 0.5
WORDS = np.array([f"word{at}" for at in range(30)])
RAW = pd.DataFrame(
    {
        "ticket": [f"T{at}" for at in rng.permutation(N)],
        "size": np.where(NUMBERS[:, 2] > 1.2, np.nan, NUMBERS[:, 0]),
        "price": [f"${1000 * each + 5000:,.2f}" for each in NUMBERS[:, 1]],
        "town": rng.choice(["a", "b", "c", None], N),
        "day": DAYS.strftime("%Y-%m-%d").where(rng.random(N) > 0.03),
        "remark": [" ".join([*rng.choice(WORDS, 3), "good" if each else "poor"]) for each in HAPPY],
    }
)
MINUTES = np.arange(N) * 617 % 1440
MOMENTS = DAYS + pd.to_timedelta(MINUTES, unit="min")
RAW.loc[::50, "remark"] = None
AMOUNT = SIGNAL + 2 * (RAW.town == "a").to_numpy() + 2 * HAPPY + np.asarray(DAYS.day_of_week) / 2 + NOISE / 2


def fit(X, y, **parameters):
    parameters = {"target_mode": "auto", "budget": "fast", "topology": "off", **parameters}
    return SeparabilityDiagnostic(**parameters).fit(X[TRAIN], y[TRAIN])


def run(diagnostic, family=None):
    module = {}
    exec(diagnostic.to_code(family), module)
    return module


def predict(diagnostic, X, y, family=None):
    return diagnostic.to_sklearn(family).fit(X[TRAIN], y[TRAIN]).predict(X[TEST])


def folds_of(diagnostic, *arguments):
    """Return the folds that the code would search on."""
    module = run(diagnostic)
    module |= {"pipeline": DummyRegressor(), "grid": {}, "scoring": "r2"}
    return module["tune"](*arguments).cv


@pytest.fixture(scope="module")
def on_raw():
    return fit(RAW, AMOUNT)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_reads_a_raw_table_and_its_source_builds_the_same(on_raw, family):
    pipeline = on_raw.to_sklearn(family)
    stored = pickle.dumps(clone(pipeline))
    assert type(pipeline) is Pipeline and b"separatix" not in stored
    predicted = pickle.loads(stored).fit(RAW[TRAIN], AMOUNT[TRAIN]).predict(RAW[TEST])
    assert metrics.r2_score(AMOUNT[TEST], predicted) > 0.7
    module = run(on_raw, family)
    written = pickle.loads(pickle.dumps(module["pipeline"].fit(RAW[TRAIN], AMOUNT[TRAIN])))
    assert_allclose(written.predict(RAW[TEST]), predicted)
    clone(pipeline).set_params(**{key: values[0] for key, values in module["grid"].items()})


def test_the_coefficients_have_names_and_identifiers_have_none(on_raw):
    pipeline = pickle.loads(pickle.dumps(on_raw)).to_sklearn("linear").fit(RAW, AMOUNT)
    names = pipeline[:-1].get_feature_names_out()
    assert len(names) == len(pipeline[-1].coef_) and not any("ticket" in name for name in names)
    assert all(
        any(word in name for name in names) for word in ("town_a", "day_of_week__day", "good", "price")
    )


def test_the_source_runs_where_separatix_cannot_be_imported(on_raw, tmp_path):
    RAW.assign(y=AMOUNT)[:200].to_csv(tmp_path / "t.csv", index=False)
    start = "import sys\nsys.modules['separatix'] = None\n"
    end = "X = pd.read_csv('t.csv')\ny = X.pop('y')\nprint(pipeline.fit(X, y).score(X, y))"
    command = [sys.executable, "-c", start + on_raw.to_code("linear") + end]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "" and float(done.stdout) > 0.7


def test_column_names_stay_text():
    names = ['a"""\nraise SystemExit #', "b'); 1 / 0 #\\", "id\r\u2028 1 / 0"]
    X = pd.DataFrame(dict(zip(names, [SIGNAL, np.arange(N) // 5, RAW.ticket], strict=True)))
    module = run(fit(X, SIGNAL + NOISE, group_column=names[1]))
    assert module["tune"](X, SIGNAL + NOISE).best_score_ > 0.5


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: pl.from_pandas(frame),
        lambda frame: pa.Table.from_pandas(frame),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.convert_dtypes().astype({"town": "category"}),
        lambda frame: frame.set_axis(range(10, 16), axis=1),
    ],
    ids=["polars", "pyarrow", "objects", "nullable", "numbered"],
)
def test_other_containers_give_the_same_model(on_raw, form):
    X = form(RAW)
    assert_allclose(
        predict(fit(X, AMOUNT), X, AMOUNT, "linear"), predict(on_raw, RAW, AMOUNT, "linear"), atol=0.05
    )


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (DAYS.tz_localize("Asia/Tokyo"), DAYS.day_of_week),
        (DAYS.to_period("D"), DAYS.month),
        (DAYS.date, DAYS.month),
        (DAYS.strftime("%d/%m/%Y"), DAYS.month),
        (DAYS.strftime("%Y%m%d").astype(int), DAYS.day_of_week),
        (DAYS.as_unit("s").astype(int), DAYS.day_of_week),
        (pd.to_timedelta(SIGNAL, unit="h"), SIGNAL),
        ([f"{each:,.2f} €".translate({44: ".", 46: ","}) for each in 900 * SIGNAL], SIGNAL),
        ([f"({-each:,.1f})" if each < 0 else f"{each:,.1f}" for each in 900 * SIGNAL], SIGNAL),
        (
            [f"{day - 1}:{month:02}" for day, month in zip(DAYS.day % 20 + 1, DAYS.month, strict=True)],
            DAYS.day % 20,
        ),
        ([f"{each:.2f} mm" for each in SIGNAL], SIGNAL),
        (np.where(HAPPY, "yes", "no"), HAPPY),
        (np.where(np.arange(N) % 30, SIGNAL, -999), np.where(np.arange(N) % 30, SIGNAL, 2)),
        (np.where(np.arange(N) == 7, 1e9, SIGNAL), SIGNAL),
        ([f"$({-each:.2f})" if each < 0 else f"${each:.2f}" for each in SIGNAL], SIGNAL),
        ([f"{-each:.2f}- €" if each < 0 else f"{each:.2f} €" for each in SIGNAL], SIGNAL),
        ([f"{each // 10}:{each % 60:02}" for each in MINUTES], MINUTES),
        ([f"00:01:{each / 24:04.1f}" if each < 1438 else None for each in MINUTES], MINUTES),
        (MOMENTS.strftime("%I:%M %p"), MINUTES),
        (pd.Series(pd.to_timedelta(MINUTES, unit="min"), dtype=object).where(NOISE < 2.5, None), MINUTES),
        (MOMENTS.strftime("%Y-%m-%dT%H:%M:%S+09:00"), MINUTES),
        (pd.Series(MOMENTS.tz_localize("Asia/Tokyo"), dtype=object), MINUTES),
        (np.where(HAPPY, DAYS.strftime("%d.%m.%y"), DAYS.strftime("%Y-%m-%d")), DAYS.month),
    ],
    ids=[
        "zoned",
        "period",
        "objects",
        "written",
        "packed",
        "epoch",
        "duration",
        "commas",
        "brackets",
        "clock",
        "unit",
        "truth",
        "code",
        "wild",
        "sign before brackets",
        "minus before sign",
        "past 24 hours",
        "seconds",
        "am and pm",
        "duration objects",
        "offset",
        "zoned objects",
        "day first among ISO",
    ],
)
def test_each_way_to_write_a_value_is_read(column, y):
    X = pd.DataFrame({"when": column, "other": NUMBERS[:, 2]})
    y = np.asarray(y) / np.std(np.asarray(y)) + NOISE / 3
    assert metrics.r2_score(y[TEST], predict(fit(X, y, cv="shuffled"), X, y, "linear")) > 0.85


@pytest.mark.parametrize("cuts", [[2], [0.8, 2]], ids=["two", "three"])
def test_rare_classes_reach_the_balanced_score(cuts):
    y = np.array(["usual", "rare", "rarer"])[np.digitize(SIGNAL + NOISE / 2, cuts)]
    diagnostic = fit(NUMBERS, y)
    for family in FAMILIES:
        reached = metrics.balanced_accuracy_score(y[TEST], predict(diagnostic, NUMBERS, y, family))
        assert reached > diagnostic.score(NUMBERS[TEST], y[TEST]) - 0.08, family


@pytest.mark.parametrize("family", ["linear", "partitioning", "feedforward_mlp"])
def test_a_class_that_was_set_aside_is_fitted_and_gets_no_equal_say(family):
    y = np.where(np.arange(N) == 0, "stray", np.where(SIGNAL + NOISE / 2 > 1, "high", "low"))
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's, about a class that a fold lacks
        predicted = predict(fit(NUMBERS, y), NUMBERS, y, family)
    assert "stray" not in predicted and metrics.balanced_accuracy_score(y[TEST], predicted) > 0.8


@pytest.mark.parametrize(("scoring", "weights"), [(None, {"'balanced'"}), ("f1_macro", set())])
def test_the_weights_of_many_classes_are_not_listed(scoring, weights):
    y = np.where(np.arange(N) < 2, 60, np.arange(N) % 100 % 60)  # of two sizes, and a stray
    X = np.c_[np.sin(y), np.cos(y), y / 20] + NUMBERS / 20
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's, about a class that a fold lacks
        diagnostic = fit(X, y, scoring=scoring, target_mode="classification")
        assert metrics.accuracy_score(y[TEST], predict(diagnostic, X, y, "linear")) > 0.9
    assert set(re.findall(r"class_weight=('\w+'|\{)", diagnostic.to_code("linear"))) == weights


def test_a_scorer_keeps_its_event():
    y = np.where(SIGNAL + NOISE > 2, "bad", "good")
    diagnostic = fit(NUMBERS, y, scoring="f1")
    module = run(diagnostic)
    reached = module["scoring"](module["pipeline"].fit(NUMBERS[TRAIN], y[TRAIN]), NUMBERS[TEST], y[TEST])
    assert reached == pytest.approx(diagnostic.score(NUMBERS[TEST], y[TEST]), abs=0.04)


TARGETS = {
    "counts": (rng.poisson(np.exp(SIGNAL)), "regression", "d2_poisson"),
    "amounts": (np.exp(SIGNAL + 1.5 * NOISE), "regression", "d2_roots"),
    "wild": (np.where(np.arange(N) % 200 == 3, 500, SIGNAL + NOISE), "regression", "r2_winsorized"),
    "quantities": (NUMBERS[:, :2] + NOISE[:, None], "regression", "r2_variance_weighted"),
    "labels": ((NUMBERS + NOISE[:, None] / 2 > 1).astype(int), "classification", "micro_f1"),
    "grades": (np.digitize(SIGNAL + NOISE, [-1, 0, 2]) ** 3, "ordinal", "r2_uniform_average"),
    "words": (
        pd.Series(pd.cut(SIGNAL + NOISE, [-9, -1, 1, 9], labels=["low", "fair", "high"])),
        "ordinal",
        "r2_uniform_average",
    ),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_each_kind_of_target_is_learnt_on_the_reported_scale(kind):
    y, mode, metric = TARGETS[kind]
    diagnostic = fit(NUMBERS, y, target_mode=mode)
    study = diagnostic.report_.evaluation._study
    assert study.metric().name == metric
    pipelines = {"line": diagnostic.to_sklearn("linear"), "boost": diagnostic.to_sklearn("partitioning")}
    scores = fit(NUMBERS, y, target_mode=mode, candidates=pipelines).report_.metrics["candidates"]
    assert scores["line"][metric] > diagnostic.best_score_ - 0.02
    assert scores["boost"][metric] > study.scores(study.metric()).points["trees"] - 0.08
    module = run(diagnostic)
    module["grid"] = {key: values[:1] for key, values in module["grid"].items()}
    assert np.isfinite(module["tune"](NUMBERS[TRAIN], y[TRAIN]).best_score_)


def test_wide_sparse_data():
    words = sparse.random(N, 280, density=0.02, random_state=0, format="csr")
    X = sparse.hstack([words, NUMBERS[:, :2]], format="csr")
    y = SIGNAL + NOISE / 2 > 0
    diagnostic = fit(X, y)
    probes = diagnostic.cv_results_
    for family in FAMILIES[:4]:
        reported = probes["mean_test_score"][np.array(probes["family"]) == family].max()
        assert metrics.balanced_accuracy_score(y[TEST], predict(diagnostic, X, y, family)) > reported - 0.06


def test_subjects_are_no_feature_and_stay_in_one_fold():
    X = pd.DataFrame({"a": SIGNAL, "shop": rng.integers(40, size=N)})
    y = SIGNAL + NOISE > 0
    diagnostic = fit(X, y, group_column="shop")
    assert diagnostic.to_sklearn().fit(X, y)[0].get_feature_names_out().tolist() == ["numbers__a"]
    assert all(set(X.shop[a]).isdisjoint(X.shop[b]) for a, b in folds_of(diagnostic, X, y))
    unnamed = SeparabilityDiagnostic(budget="fast").fit(X[["a"]], y, groups=X.shop)
    assert all(set(X.shop[a]).isdisjoint(X.shop[b]) for a, b in folds_of(unnamed, X[["a"]], y, X.shop))


@pytest.mark.parametrize("group_column", [None, "shop"])
def test_folds_in_time_train_on_the_past(group_column):
    X = pd.DataFrame({"a": SIGNAL, "day": DAYS.strftime("%d/%m/%Y"), "shop": rng.integers(40, size=N)})
    y = SIGNAL + NOISE
    folds = folds_of(fit(X, y, time_column="day", group_column=group_column), X, y)
    assert len(folds) >= 3 and all(DAYS[a].max() < DAYS[b].min() for a, b in folds)
    assert all(set(X.shop[a]).isdisjoint(X.shop[b]) for a, b in folds) == bool(group_column)


def test_the_files_order_and_given_folds():
    y = SIGNAL + NOISE
    assert all(a.max() < b.min() for a, b in folds_of(fit(NUMBERS, y, cv="time"), NUMBERS, y))
    assert folds_of(fit(NUMBERS, y, cv=KFold(4)), NUMBERS, y, KFold(4)).n_splits == 4
    two_years = np.c_[NUMBERS, 2020 + HAPPY]
    ((train, test),) = folds_of(fit(two_years, y, time_column=3), two_years, y)
    assert HAPPY[test].all() and not HAPPY[train].any()


def test_a_preprocessor_stands_in_front_and_sees_no_hidden_column():
    X = pd.DataFrame({"shop": np.arange(N) // 5, "a": SIGNAL, "b": NOISE})
    y = SIGNAL + NOISE > 0
    preprocessor = make_pipeline(StandardScaler(), PCA(2))
    for given, column in [(X, "shop"), (X.to_numpy(), 0)]:
        pipeline = run(fit(given, y, preprocessor=preprocessor, group_column=column))["pipeline"].fit(
            given, y
        )
        assert pipeline.score(given, y) > 0.95 and pipeline["preprocessor"][0].var_[0] == 0
    documents = RAW.remark.fillna("").to_numpy()
    assert (
        predict(fit(documents, HAPPY, preprocessor=TfidfVectorizer()), documents, HAPPY) == HAPPY[TEST]
    ).mean() > 0.95


def test_a_function_with_no_source_is_named():
    diagnostic = fit(NUMBERS, SIGNAL + NOISE, preprocessor=FunctionTransformer(lambda X: X[:, :2]))
    assert diagnostic.to_sklearn().fit(NUMBERS, SIGNAL).score(NUMBERS, SIGNAL) > 0.99
    with pytest.raises(ValueError, match="holds '<lambda>'"):
        diagnostic.to_code()


def test_what_scikit_learn_cannot_fit_is_refused(on_raw):
    with pytest.raises(NotFittedError):
        SeparabilityDiagnostic().to_sklearn()
    with pytest.raises(ValueError, match="partitioning"):
        on_raw.to_code("forest")
    with pytest.raises(ValueError, match="no model for a survival target"):
        fit(NUMBERS, np.c_[HAPPY, np.exp(SIGNAL)], target_mode="survival").to_sklearn()
    with pytest.raises(ValueError, match="number of days"):
        fit(NUMBERS, pd.to_timedelta(SIGNAL, unit="D").to_numpy()).to_code()
    with pytest.raises(ValueError, match="names repeat"):
        fit(pd.DataFrame(NUMBERS, columns=list("aab")), SIGNAL).to_sklearn()


@pytest.mark.parametrize("family", ["linear", "smooth_nonlinear", "partitioning"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_words_and_limits_beside_values_are_read_as_the_probes_read_them(family, library):
    pick = np.arange(N) % 10
    level = NUMBERS[:, 0].round(2)
    is_low = level < -0.8
    cells = np.where(is_low, "< -0.8", level.astype(str)).astype(object)
    cells[pick < 4] = np.resize(["refused", " Not  done", "REFUSED.", None], (pick < 4).sum())
    is_open = NUMBERS[:, 1] > 0.5
    ended = np.where(is_open, "now", DAYS.strftime("%d/%m/%Y"))
    X = library({"level": cells.tolist(), "ended": ended.tolist()})
    effects = np.select([pick == 1, pick == 3, pick < 4, is_low], [3, -3, 1, -2], level)
    y = effects + np.where(is_open, -2, (DAYS - DAYS.min()).days / 200) + NOISE / 10
    diagnostic = fit(X, y)
    predicted = predict(diagnostic, X, y, family)
    assert metrics.r2_score(y[TEST], predicted) > 0.97
    written = run(diagnostic, family)["pipeline"].fit(X[TRAIN], y[TRAIN])
    assert_allclose(pickle.loads(pickle.dumps(written)).predict(X[TEST]), predicted)
    assert any("not done" in name for name in written["columns"].get_feature_names_out())
