import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from separatix import diagnose


def patients(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(50, 12, n_rows), "dose": rng.uniform(0, 1000, n_rows)})
    X["sex"], X["$z$"] = rng.choice(["f", "m"], n_rows, p=[0.4, 0.6]), rng.normal(size=n_rows)
    y = ((X.age - 50) / 12) ** 2 + 0.015 * np.maximum(0, X.dose - 600) + 2 * (X.sex == "f") * X["$z$"]
    return X, y + 0.3 * rng.normal(size=n_rows)


def terms_of(X, y, **options):
    return diagnose(X, y, budget="fast", **options).nonlinear_terms()


def shapes(found):
    return {(term.kind, *term.columns) for term in found.terms}


@pytest.fixture(scope="module")
def found():
    return terms_of(*patients(900, 0))


def test_planted_terms_come_back_in_the_users_names_and_units(found):
    assert shapes(found) == {("square", "age"), ("bend", "dose"), ("product", "sex=f", "$z$")}
    bend = next(term for term in found.terms if term.kind == "bend")
    assert bend.knot == pytest.approx(600, abs=40)
    assert bend.name == f"max(0, dose - {bend.knot:g})"
    assert found.gap_closed > 0.9
    assert len(json.loads(json.dumps(found.to_dict(), allow_nan=False))["terms"]) == 3
    assert bend.name in str(found)
    assert r"(sex=f) * (\$z\$)" in [label.get_text() for label in found.plot().get_yticklabels()]


def test_the_transformer_delivers_the_reported_gain_on_new_rows(found):
    train, test = patients(900, 0), patients(5000, 1)
    transformer = pickle.loads(pickle.dumps(clone(found.transformer)))
    with_terms = make_pipeline(transformer, LinearRegression()).fit(*train)
    without = make_pipeline(clone(transformer).set_params(terms=()), LinearRegression()).fit(*train)
    assert found.gain.low < with_terms.score(*test) - without.score(*test) < found.gain.high
    slopes = dict(
        zip(transformer.get_feature_names_out(), with_terms[-1].coef_ / transformer.scale_, strict=True)
    )
    assert slopes["(sex=f) * ($z$)"] == pytest.approx(2, abs=0.1)


def test_each_term_is_what_its_name_says(found):
    X, transformer = patients(50, 2)[0], clone(found.transformer).set_output(transform="pandas")
    values = transformer.fit_transform(X) * transformer.scale_
    for term in found.terms:
        code = term.name.replace("^", "**").replace("sex=f", "sex == 'f'").replace("$z$", "z")
        expected = eval(code, {"max": np.maximum, "z": X["$z$"], **X})
        np.testing.assert_allclose(values[term.name], expected, rtol=1e-4, atol=1e-3)


def test_the_transformer_takes_gaps_and_refuses_other_columns(found):
    X = patients(20, 2)[0]
    X.loc[0, "age"], X.loc[1, "sex"] = np.nan, "unseen"
    as_polars = pl.DataFrame(X.to_dict("list"))
    assert np.isfinite(found.transformer.transform(X)).all()
    np.testing.assert_array_equal(found.transformer.transform(as_polars), found.transformer.transform(X))
    with pytest.raises(ValueError, match="expecting 4 features"):
        found.transformer.transform(X.iloc[:, :3])
    with pytest.raises(ValueError, match="same order"):
        found.transformer.fit(X.iloc[:, ::-1])


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, 1000), st.sampled_from(["values", "two classes", "three classes", "noise"]))
def test_linear_data_and_noise_have_no_terms(seed, kind):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 5))
    scores = 2 * X[:, :3] + rng.gumbel(size=(400, 3))
    targets = {
        "values": scores[:, 0],
        "two classes": scores[:, :2].argmax(1),
        "three classes": scores.argmax(1),
    }
    found = terms_of(X, targets.get(kind, rng.normal(size=400)))
    assert found.terms == () and str(found).startswith("No terms")
    assert found.transformer.transform(X).shape == X.shape


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "two targets"])
def test_every_kind_of_target(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 6))
    scores = np.c_[3 * X[:, 1] * X[:, 4], 2 * X[:, 0], np.zeros(700)] + 0.5 * rng.gumbel(size=(700, 3))
    y = {
        "binary": scores[:, 0] > 0,
        "multiclass": scores.argmax(1),
        "multilabel": (scores[:, :2] > 0).astype(int),
        "two targets": scores[:, :2],
    }[kind]
    assert shapes(terms_of(X, y)) == {("product", "x1", "x4")}


def test_wide_sparse_data_stays_sparse():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1))
    X = sparse.hstack([sparse.random(500, 400, 0.02, random_state=0), x], format="csr")
    found = terms_of(X, x[:, 0] ** 2 + 0.3 * rng.normal(size=500))
    assert shapes(found) == {("square", "x400")}
    assert sparse.issparse(found.transformer.transform(X))


def test_weights_decide_whose_curve_it_is():
    rng = np.random.default_rng(0)
    X, first = rng.normal(size=(800, 3)), rng.random(800) < 0.5
    y = np.where(first, X[:, 0], X[:, 1]) ** 2 + 0.3 * rng.normal(size=800)
    assert shapes(terms_of(X, y, sample_weight=np.where(first, 1, 1e-3))) == {("square", "x0")}


def test_terms_that_only_memorise_groups_are_not_found():
    rng = np.random.default_rng(0)
    groups = rng.integers(25, size=750)
    X = np.c_[rng.normal(size=(25, 4))[groups], rng.normal(size=750)]
    y = X[:, 4] ** 2 + rng.normal(size=25)[groups]
    assert shapes(terms_of(X, y, groups=groups)) == {("square", "x4")}


def test_a_term_that_only_the_test_rows_show_earns_nothing():
    rng = np.random.default_rng(0)
    X, rows = rng.normal(size=(600, 3)), np.arange(600)
    y = X[:, 0] + (rows >= 300) * 3 * X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=600)
    found = terms_of(X, y, cv=[(rows[:300], rows[300:])])
    assert (found.terms, found.gain.point) == ((), 0)
    assert found.plot().get_title("left") == "No term clearly helps"
