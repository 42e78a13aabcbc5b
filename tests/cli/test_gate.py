import json
from pathlib import Path

import numpy as np
import pytest

BASE = "diagnose a.csv --budget fast --target"


def test_requirements_that_are_met_change_nothing(run):
    done = run(f"{BASE} kind --require linear --min-score 0.7")
    assert (done.status, done.err) == (0, "") and done.out


def test_an_unmet_requirement_says_why_and_still_delivers(run):
    done = run(f"{BASE} kind --drop size --require signal --min-score 0.9 --json r.json")
    report = json.loads(Path("r.json").read_text(encoding="utf-8"))
    assert done.status == 3 and done.out and done.err.count("\n") == 1
    assert f"--require signal is not met: the verdict is {report['recommendation']}." in done.err
    assert f"--min-score 0.9 is not met: the held-out balanced accuracy is {report['score']:.4g}." in done.err


def test_nonlinear_signal_is_signal_but_not_linear(run, frame):
    frame.assign(kind=np.sign(frame["size"] * frame.other)).to_csv("a.csv", index=False)
    assert [run(f"{BASE} kind --require {what}").status for what in ("signal", "linear")] == [0, 3]


def test_a_loss_is_negative(run):
    line = f"{BASE} size --scoring neg_mean_absolute_error --min-score"
    assert run(f"{line} -2").status == 0
    assert "pass --min-score=-2" in run(f"{line} 2").err


def test_too_few_rows_meet_no_score(run, frame):
    frame.groupby("kind").head(2).to_csv("a.csv", index=False)
    done = run(f"{BASE} kind --min-score 0")
    assert done.status == 3 and "cannot support a held-out score" in done.err


@pytest.mark.parametrize("option", ["--min-score nan", "--min-score 80%", "--require trees"])
def test_a_wrong_requirement_is_misuse(run, option):
    assert run(f"{BASE} kind {option}").status == 2
