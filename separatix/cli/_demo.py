"""``separatix demo``: a tour of the verdicts, offline and with no extras."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import datasets

from separatix._display.lookups import main_metric
from separatix._display.text import number
from separatix._estimator import diagnose
from separatix._report.diagnostic import DiagnosticReport
from separatix.cli._parser import Parser

_LINE = "{:<27}{:>6}{:>8}{:>7}  {}"
_IN_FULL = "two rings (made)"


def add_options(parser: Parser) -> None:
    """The demo has none."""


def run(args: argparse.Namespace) -> None:
    print(
        "Held-out scores of the linear probe and of the best one: balanced accuracy, or R2 for a quantity.\n"
    )
    print(_LINE.format("dataset", "rows", "linear", "best", "verdict (confidence)"))
    reports = {}
    for name, X, y in _datasets():
        reports[name] = diagnose(X, y)
        print(_line(name, reports[name]), flush=True)
    print(f"\nThe whole report on {_IN_FULL}:\n\n{reports[_IN_FULL]}")
    print("\nNow try your own file: separatix diagnose FILE --target COLUMN")


def _line(name: str, report: DiagnosticReport) -> str:
    metric = main_metric(report.metrics)
    probes = report.metrics["probes"]
    scores = {probe: entry["scores"][metric] for probe, entry in probes.items() if metric in entry["scores"]}
    verdict = f"{report.summary['headline']} ({report.confidence})"
    linear = number(scores.get("linear"))
    best = number(max(scores.values(), default=None))
    return _LINE.format(name, f"{report.sampling['n_rows']:,}", linear, best, verdict)


def _datasets() -> Iterator[tuple[Any, ...]]:
    """Yield a name, X and y."""
    rng = np.random.default_rng(0)
    yield "wine", *datasets.load_wine(return_X_y=True)
    yield "diabetes (a quantity)", *datasets.load_diabetes(return_X_y=True)
    X, y = datasets.load_digits(return_X_y=True)
    yield "digits, odd or even", X, y % 2
    yield "digits, labels shuffled", X, rng.permutation(y)
    X, y = datasets.load_iris(return_X_y=True)
    yield "iris, labels shuffled", X[::3], rng.permutation(y[::3])
    yield "iris, six rows", X[::25], y[::25]
    yield _IN_FULL, *datasets.make_circles(500, noise=0.08, factor=0.7, random_state=0)
    yield "two spirals (made)", *_spirals(rng)
    yield "nested rules (made)", *_rules(rng)


def _spirals(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    turn = 4 * np.pi * np.sqrt(rng.random(1000))
    arm = rng.integers(2, size=1000)
    point = turn * np.exp(1j * (turn + np.pi * arm))
    return np.c_[point.real, point.imag] + rng.normal(0, 0.4, (1000, 2)), arm


def _rules(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = rng.random((1500, 10))
    first, second, third = (X[:, :3] > (0.3, 0.6, 0.4)).T
    return X, np.where(first, np.where(second, third, X[:, 3] > 0.7), X[:, 4] < 0.75)
