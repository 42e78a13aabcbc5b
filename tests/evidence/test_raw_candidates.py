"""Estimators that take only numbers, on a raw table; and scores on the training rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from separatix import DiagnosticReport, Evaluation, diagnose, evaluate

rng = np.random.default_rng(0)
NUMBERS = rng.normal(size=(400, 2))
RAW = pd.DataFrame({"kind": rng.choice(list("xyz"), 400), "a": NUMBERS[:, 0], "b": NUMBERS[:, 1]})
y = RAW.a + 2 * (RAW.kind == "x") + rng.normal(size=400) / 2 > 0.5
RAW["b"] = RAW.b.mask(RAW.b > 1)


def test_a_candidate_gets_the_encoding_and_the_report_says_so():
    candidates = {
        "plain": LogisticRegression(),
        "scaled": make_pipeline(StandardScaler(), LogisticRegression()),
    }
    report = diagnose(RAW, y, candidates=candidates, budget="fast")
    by_hand = evaluate(LogisticRegression(), pd.get_dummies(RAW).fillna(0), y).metrics.intervals()["score"][0]
    for name in candidates:
        assert report.metrics["candidates"][name]["balanced_accuracy"] == pytest.approx(by_hand, abs=0.03)
    said = "'plain' could not read X as it is (could not convert string to float"
    assert not report.errors and any(
        said in note for note in DiagnosticReport.from_json(report.to_json()).warnings
    )
    coefficients = pd.DataFrame(report.evaluation.inspection.coefficients("plain")).set_index("feature")[
        "mean"
    ]
    assert coefficients["kind=x"] > 0.5 and "b is missing" in coefficients


def test_gaps_alone_and_wide_levels_are_encoded_too():
    with_gaps = evaluate([LogisticRegression(), DecisionTreeClassifier()], RAW[["a", "b"]].to_numpy(), y)
    assert "'LogisticRegression' could not" in repr(
        with_gaps
    ) and "'DecisionTreeClassifier' could" not in repr(with_gaps)
    wide = RAW.assign(
        **{name: rng.integers(150, size=400).astype(str).astype(object) + "k" for name in "pqrst"}
    )
    assert evaluate(GaussianNB(), wide, y).models == ["GaussianNB"]


def test_an_estimators_own_fault_is_not_covered_up():
    by_position = make_pipeline(make_column_transformer((StandardScaler(), [0, 1])), LogisticRegression())
    evaluation = evaluate(
        {"picks": by_position, "bad": LogisticRegression(C=-1), "good": GaussianNB()}, RAW, y
    )
    assert "could not convert" in evaluation.errors["picks"] and "'C' parameter" in evaluation.errors["bad"]
    with pytest.raises(ValueError, match="could not convert|contains NaN"):
        evaluate(GaussianNB().fit(RAW.assign(kind=0, b=0), y), RAW, y)


def test_training_scores_are_those_of_cross_validate():
    tree = DecisionTreeClassifier(max_depth=4, random_state=0)
    scoring = ["accuracy", "neg_log_loss", "matthews_corrcoef"]
    expected = cross_validate(tree, NUMBERS, y, cv=KFold(3), scoring=scoring, return_train_score=True)
    evaluation = pickle.loads(pickle.dumps(evaluate(tree, NUMBERS, y, cv=KFold(3))))
    table = evaluation.metrics.summarize(scoring, aggregate=False, train=True)
    assert list(table)[2:4] == ["accuracy", "train_accuracy"]
    for name in scoring:
        assert table[f"train_{name}"] == pytest.approx(expected[f"train_{name}"])
        assert table[name] == pytest.approx(expected[f"test_{name}"])
    pooled = evaluation.metrics.summarize("accuracy", aggregate="pooled", train=True)
    assert pooled["train_accuracy"][0] == pytest.approx(expected["train_accuracy"].mean(), abs=1e-3)


def test_probes_have_training_scores_but_stored_and_prefit_evaluations_do_not():
    evaluation = diagnose(RAW, y, budget="fast").evaluation
    table = pd.DataFrame(evaluation.metrics.summarize("accuracy", train=True)).set_index("model")
    assert table.train_accuracy["knn"] > table.accuracy["knn"] + 0.05
    with pytest.raises(ValueError, match="needs the data"):
        Evaluation.from_dict(evaluation.to_dict(terse=False)).metrics.summarize(train=True)
    with pytest.raises(ValueError, match="training rows are unknown"):
        evaluate(GaussianNB().fit(NUMBERS, y), NUMBERS, y).metrics.summarize(train=True)
