import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

from separatix import DiagnosticReport, diagnose
from separatix._solvers.losses import Logistic
from separatix.insights._stacking import Stacker, fit_stack, inner_splits


def table(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))


def quick(X, y, **options):
    return diagnose(X, y, budget="fast", **options)


@pytest.fixture(scope="module")
def linear():
    rng, X = table(800)
    y = X.a + 0.6 * X.b + rng.normal(size=800)
    report = quick(X, y)
    return X, y, report, report.added_value({"first": ["a"], "second": "b", "noise": [2, -1]})


def test_scores_and_gains_match_scikit_learn(linear):
    X, y, _, found = linear
    score = lambda columns: cross_val_score(LinearRegression(), X[list(columns)], y, cv=3).mean()  # noqa: E731
    assert found.answers == {"first": "yes", "second": "yes", "noise": "no"}
    for block, own, others in zip(found.blocks, ("a", "b", "cd"), ("bcd", "acd", "ab"), strict=True):
        assert block.alone.point == pytest.approx(score(own), abs=0.02)
        assert block.gain.point == pytest.approx(score("abcd") - score(others), abs=0.02)
    assert "Alone, 'first' beats 'second'" in found.text


def test_it_prints_converts_and_plots(linear):
    pytest.importorskip("matplotlib")
    found = linear[-1]
    frame = pd.DataFrame(found.table).set_index("block")
    assert (frame.lower <= frame.gain).all() and (frame.alone < frame.alone_upper).all()
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["answers"] == found.answers
    assert "gain over the others" in repr(found) and "<table" in found._repr_html_()
    assert [label.get_text() for label in found.plot().get_yticklabels()] == list(found.answers)


def test_wide_noise_drowns_no_narrow_block():
    rng, X = table(300)
    y = X.sum(axis=1) + rng.normal(size=300) > 0
    genes = pd.DataFrame(rng.normal(size=(300, 300))).add_prefix("g")
    found = quick(X.join(genes), y).added_value({"clinic": list(X), "genes": genes.columns})
    assert found.answers["clinic"] == "yes" and found.answers["genes"] != "yes"
    assert found.score.point > cross_val_score(LogisticRegression(), X, y).mean() - 0.03


def test_columns_that_only_know_their_batch_score_alone_but_add_nothing():
    rng = np.random.default_rng(0)
    batch = rng.integers(4, size=400)
    genes = pd.DataFrame(rng.normal(size=(4, 20))[batch] + rng.normal(size=(400, 20))).add_prefix("g")
    X = genes.assign(batch=np.array(list("wxyz"))[batch])
    (block,) = (
        quick(X, batch + rng.normal(size=400), cv="shuffled").added_value({"genes": list(genes)}).blocks
    )
    assert block.alone.low > 0.3 and block.answer == "no"


def test_a_product_across_blocks_counts_for_both():
    _, X = table()
    found = quick(X, X.a * X.b > 0).added_value({"a": ["a"], "b": ["b"]})
    assert found.answers == {"a": "yes", "b": "yes"}
    assert all(block.alone.low < 0.5 and block.gain.low > 0.25 for block in found.blocks)


def test_twins_add_nothing_to_each_other_and_the_text_warns():
    rng, X = table()
    found = quick(X.assign(b=2 * X.a), X.a + rng.normal(size=400)).added_value({"a": "a", "twin": "b"})
    assert set(found.answers.values()) == {"no"} and "only one at a time" in found.text


CASES = {
    "classes": lambda X, y: (X, np.digitize(y, [-0.5, 0.5]), {}),
    "labels": lambda X, y: (X, np.column_stack([y > 0, y > 1]), {}),
    "counts": lambda X, y: (X, np.random.default_rng(0).poisson(np.exp(y)), {}),
    "grades": lambda X, y: (X, np.digitize(y, [-1, 0, 1]), {"target_mode": "ordinal"}),
    "survival": lambda X, y: (X, np.column_stack([X.d < 1, np.exp(-y)]), {"target_mode": "survival"}),
    "later rows": lambda X, y: (X, y, {"cv": "time", "scoring": "neg_mean_absolute_error"}),
    "groups": lambda X, y: (X, y > 0, {"groups": np.arange(300) // 6, "sample_weight": 1 + X.d**2}),
    "sparse": lambda X, y: (sparse.csr_array(X.to_numpy()), y, {}),
    "preprocessor": lambda X, y: (X, y, {"preprocessor": StandardScaler()}),
}


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_target_and_of_fold(case):
    rng, X = table(300)
    X, y, options = CASES[case](X, X.a + 0.5 * rng.normal(size=300))
    (block,) = quick(X, y, **options).added_value({"real": [0]}).blocks
    assert block.answer == "yes" and block.gain.low > 0


def test_columns_that_say_nothing_or_were_left_out():
    rng, X = table(150)
    X = X.assign(same=1.0, subject=np.arange(150) // 3)
    report = quick(X, X.a + rng.normal(size=150) > 0, group_column="subject")
    found = report.added_value({"same": ["same"], "subject": ["subject"]})
    assert found.answers == {"same": "unclear", "subject": "unclear"}
    assert "left out 'subject'" in found.text and "too few" in found.text


def test_a_folds_predictions_do_not_move_with_its_own_targets():
    rng, X = table(200)
    y = (X.a + rng.normal(size=200)).to_numpy()
    splits = [(np.arange(100), np.arange(100, 200)), (np.arange(100, 200), np.arange(100))]
    found = []
    for target in (y, np.r_[y[:100], rng.permutation(y[100:])]):
        study, ladder = quick(X, target, cv=splits)._refit("added_value")
        stacker = Stacker(ladder, study.table.splits, ("linear", "smooth_poly"))
        found.append(stacker.predictions(stacker.fit(frozenset(range(4)))).decisions)
    np.testing.assert_allclose(found[0][:100], found[1][:100], atol=1e-3)
    assert np.abs(found[0][100:] - found[1][100:]).max() > 0.5


def test_inner_splits_keep_groups_whole():
    rng, X = table(200)
    cohort = quick(X, X.a, groups=rng.integers(20, size=200))._study.cohort
    train = cohort.splits[0][0]
    splits = list(inner_splits(cohort, train, 0))
    assert sorted(np.concatenate([test for _, test in splits])) == sorted(train)
    assert not any(set(cohort.units[fitted]) & set(cohort.units[test]) for fitted, test in splits)


def test_a_stack_is_logistic_regression_with_no_negative_weight():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(3, 1, 2000))
    y = members[0, 0] + 0.5 * members[1, 0] - 0.3 * members[2, 0] + rng.logistic(size=2000) > 1
    shares, offsets = fit_stack(members, y[None] * 1.0, np.ones(2000), np.zeros((1, 1)), Logistic())
    plain = LogisticRegression().fit(members[:2, 0].T, y)
    np.testing.assert_allclose([*shares, *offsets[0]], [*plain.coef_[0], 0, *plain.intercept_], atol=0.01)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        (["a"], "dict of named lists"),
        ({}, "dict of named lists"),
        ({"x": []}, "'x' is empty"),
        ({"x": ["e"]}, "'e', which is no column"),
        ({"x": [4]}, "4, which is no column"),
        ({"x": [["a"]]}, "no column"),
        ({"x": np.array([True, False])}, "mask"),
        ({"x": ["a"], "y": slice(2)}, "More than one block has 'a'"),
        (dict.fromkeys(range(13), "a"), "limit is 12"),
    ],
)
def test_bad_blocks_are_refused(linear, blocks, message):
    with pytest.raises(ValueError, match=message):
        linear[2].added_value(blocks)


def test_a_stored_report_has_no_rows_to_fit(linear):
    with pytest.raises(ValueError, match="needs the training rows"):
        DiagnosticReport.from_json(linear[2].to_json()).added_value({"x": ["a"]})
