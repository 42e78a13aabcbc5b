"""One of a few ordered grades for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import betainc

from separatix._arrays import sorted_codes
from separatix._messages import named, setting
from separatix._solvers.links import Binomial
from separatix._solvers.losses import Loss
from separatix._targets.base import Head, Target, as_given
from separatix._targets.quantities import Quantities
from separatix.metrics._registry import Metric

_MOST_PRECISE = 200.0  # the beta's two parameters together; near-perfect predictions would have no bound
_UNIFORM_VARIANCE = 1 / 12


@dataclass(frozen=True)
class GradeHead(Head):
    """A logit link on each grade's mid-rank, which follows a latent score that is cut into grades.

    A row's rank is taken to be a beta variable about its prediction, which gives each grade a probability.
    """

    cuts: np.ndarray  # the ranks between grades, from 0 to 1
    precision: float = 2.0  # about a mean of a half, this gives the grades' frequencies

    @property
    def loss(self) -> Loss:
        return Binomial()

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.outputs_of(target.values, None).T.clip(0, 1), weights

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranks = self._ranks(outputs)
        at_most = betainc(ranks * self.precision, (1 - ranks) * self.precision, self.cuts)
        return ranks, np.diff(at_most, axis=1).clip(min=0)

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        low, high = self._ends
        return (decisions - low) / (high - low)

    @property
    def _ends(self) -> tuple[float, float]:
        """The lowest and the highest grade's ranks, at which the link levels off."""
        return self.cuts[1] / 2, (self.cuts[-2] + 1) / 2

    def _ranks(self, outputs: np.ndarray) -> np.ndarray:
        low, high = self._ends
        return low + (high - low) * outputs.astype(float).clip(0, 1)

    def tuned(self, outputs: np.ndarray) -> Self:
        """Ranks are uniform, so the spread that the predictions lack must lie about them."""
        ranks = self._ranks(outputs)
        unexplained = max(_UNIFORM_VARIANCE - float(ranks.var()), 1e-9)
        precision = float(np.mean(ranks * (1 - ranks))) / unexplained - 1
        return replace(self, precision=float(np.clip(precision, 1, _MOST_PRECISE)))

    def in_target_units(self, coef: np.ndarray) -> np.ndarray:
        return coef[0]


@dataclass(frozen=True)
class Grades(Quantities):
    """``values`` holds mid-ranks from 0 to 1 (rows, 1); ``ranks`` has that of each of the ``grades``."""

    grades: np.ndarray = field(default_factory=lambda: np.zeros(0))
    ranks: np.ndarray = field(default_factory=lambda: np.zeros(0))

    kind = "ordinal"
    mode = "ordinal"
    default_metrics = ("r2_uniform_average",)
    usual_metrics = ("r2",)
    foreign_kind = None

    @classmethod
    def read(cls, y: np.ndarray, names: list[str] | None, order: Sequence | None = None) -> Self:
        """Without an ``order``, the grades must be numbers."""
        if y.ndim != 1 or (order is None and y.dtype.kind not in "biuf"):
            raise ValueError(
                f"{setting('target_mode', 'ordinal')} needs {named('y')} to be one column whose order is "
                "known. Pass numbers, or an ordered categorical."
            )
        grades, codes = sorted_codes(y, "y")
        if order is not None:
            places = {str(grade): place for place, grade in enumerate(order)}
            sorting = np.argsort([places[str(grade)] for grade in grades.tolist()])
            grades = grades[sorting]
            codes = np.argsort(sorting)[codes]
        shares = np.bincount(codes) / len(codes)
        ranks = np.cumsum(shares) - shares / 2
        return cls(ranks[codes, None], np.array(names or range(1)), grades=grades, ranks=ranks)

    @property
    def labels(self) -> np.ndarray:
        return self.grades

    @property
    def has_scale(self) -> bool:
        return False

    def like(self, fitted: Target) -> np.ndarray:
        super().like(fitted)
        return fitted.encode(self.decode(self.values)[:, None])

    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> GradeHead:
        cuts = [0.0]  # each grade's rank lies midway between two
        for rank in self.ranks:
            cuts.append(2 * rank - cuts[-1])
        return GradeHead(np.clip(cuts, 0, 1))

    def _codes(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.ranks[1:] + self.ranks[:-1]) / 2, values[:, 0])

    def decode(self, values: np.ndarray) -> np.ndarray:
        return self.grades[self._codes(values)]

    def deliver(self, values: np.ndarray) -> np.ndarray:
        return as_given(self.decode(values), self.originals)

    def encode(self, predicted: np.ndarray) -> np.ndarray:
        if self.grades.dtype.kind in "biuf":  # a regressor may predict between grades
            rising = np.argsort(self.grades)
            return np.interp(super().encode(predicted), self.grades[rising].astype(float), self.ranks[rising])
        ranks = dict(zip(map(str, self.grades.tolist()), self.ranks, strict=True))
        try:
            return np.array([ranks[str(grade)] for grade in predicted.ravel().tolist()])[:, None]
        except KeyError as unknown:
            raise ValueError(f"{unknown} is none of the grades, {list(ranks)}") from None

    def align_probabilities(self, given: Any, classes: Any) -> np.ndarray:
        proba = np.zeros((len(given), len(self.grades)))
        places = slice(None) if classes is None else self._codes(self.encode(np.asarray(classes)[:, None]))
        proba[:, places] = given
        return proba

    def expected(self, decisions: np.ndarray, proba: np.ndarray) -> np.ndarray:
        """The probes are scored on their expected ranks, so a classifier must be too."""
        return (proba @ self.ranks)[:, None]

    def fitted_attributes(self) -> dict[str, Any]:
        return {"classes_": as_given(self.grades, self.originals)}

    def strata(self) -> np.ndarray:
        return self._codes(self.values)

    def tamed(self) -> Self:
        return self

    def typical_error(self, truth: np.ndarray, decided: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(np.abs(self._codes(truth) - self._codes(decided)), weights=weights))

    def claims(self, proba: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return proba, self._codes(self.values)[:, None] == np.arange(len(self.grades))

    def describe(self) -> str:
        ends = self.grades[[0, -1]].tolist()
        return f"{len(self.grades)} ordered grades from {ends[0]!r} to {ends[1]!r}, scored by rank"

    def describe_error(self, size: float) -> str:
        return f"The held-out predictions are off by {size:.2g} grades on average."

    def facts(self, weights: np.ndarray) -> dict[str, Any]:
        return {"scale": "rank", "grades": self.grades}

    def settings(self) -> dict[str, Any]:
        return {"grades": self.grades.tolist(), "ranks": self.ranks.tolist()}

    def restored(self, settings: dict[str, Any]) -> Self:
        return replace(self, grades=np.array(settings["grades"]), ranks=np.array(settings["ranks"]))
