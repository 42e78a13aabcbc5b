"""The time to an event for each row, which may have been cut short by the end of follow-up."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.optimize import minimize_scalar

from separatix._messages import named, setting
from separatix._solvers.links import Poisson
from separatix._solvers.losses import Loss
from separatix._targets.base import Head, Target, Words
from separatix._targets.classes import MIN_CLASS_ROWS
from separatix._targets.quantities import Quantities
from separatix._targets.scales import above_zero
from separatix.metrics._registry import Metric

# Events within this share of the mean exposure all get the middle of it: the first event's own rate, one
# over next to nothing, would rule every sum of squares.
_EARLY = 0.1
_STEEPEST = 3.0  # the most that a fit against too flat a baseline is stretched
_MOST_LOG_HAZARD = 10.0  # either side of the median, so that a stretched hazard stays finite
_MIN_EVENTS = 2 * MIN_CLASS_ROWS


def breslow(values: np.ndarray, weights: np.ndarray, hazards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the times of events, and the baseline's cumulative hazard at each, given relative hazards."""
    times, places = np.unique(values[:, 1], return_inverse=True)
    events = np.bincount(places, weights * values[:, 0])
    at_risk = _at_risk(places, weights * hazards)
    return times[events > 0], np.cumsum(events / at_risk)[events > 0]


def _at_risk(places: np.ndarray, hazards: np.ndarray) -> np.ndarray:
    """Return, for each distinct time, the total hazard of the rows that last at least that long."""
    return np.cumsum(np.bincount(places, hazards)[::-1])[::-1]


def _by_time(times: np.ndarray, cumulative: np.ndarray, asked: np.ndarray | float) -> np.ndarray:
    """Return the cumulative hazard at the times asked for."""
    return np.r_[0, cumulative][np.searchsorted(times, asked, side="right")]


@dataclass(frozen=True)
class HazardHead(Head):
    """Cox's model as a Poisson one: a row's exposure is the baseline's cumulative hazard at its own time.

    So a row counts for as long as it was followed, whatever ended its follow-up.
    """

    times: np.ndarray
    cumulative: np.ndarray  # scaled so that the mean relative hazard, by exposure, is 1
    early: float  # the exposure below which an event is early
    horizon: float

    refinements = 3  # the baseline and the coefficients barely move after these

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, hazards: np.ndarray, horizon: float) -> Self:
        times, cumulative = breslow(values, weights, hazards)
        exposures = _by_time(times, cumulative, values[:, 1])
        cumulative = cumulative * (weights @ values[:, 0]) / max(weights @ exposures, 1e-300)
        # Rows at a high risk have their events early, so "early" is measured by the events' own exposures.
        of_events = _by_time(times, cumulative, values[values[:, 0] > 0, 1])
        early = _EARLY * float(np.median(of_events)) if len(of_events) else 1.0
        return cls(times, cumulative, early, horizon)

    @property
    def loss(self) -> Loss:
        return Poisson()

    def exposures(self, target: Target) -> np.ndarray:
        exposures = _by_time(self.times, self.cumulative, target.values[:, 1])
        is_early_event = (target.values[:, 0] > 0) & (exposures < self.early)
        floored = np.maximum(exposures, 1e-6 * self.early)
        return np.where(is_early_event, self.early / 2, floored)

    def encode(self, target: Target, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exposures = self.exposures(target)
        return (target.values[:, 0] / exposures)[None], weights * exposures

    def decode(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazards = above_zero(outputs)
        spared = np.exp(-hazards * _by_time(self.times, self.cumulative, self.horizon))
        return hazards, np.hstack([spared, 1 - spared])

    def outputs_of(self, decisions: np.ndarray, proba: np.ndarray | None) -> np.ndarray:
        return decisions

    def refined(self, outputs: np.ndarray, target: Target, weights: np.ndarray) -> Self:
        """Those at a high risk leave first, so a baseline that ignores the columns flattens every effect."""
        logs = np.log(above_zero(outputs.T))
        logs = (logs - np.median(logs, axis=1, keepdims=True)).clip(-_MOST_LOG_HAZARD, _MOST_LOG_HAZARD)
        fits = [_stretched(target.values, weights, each) for each in logs]
        _, best = min(fits, key=lambda fit: fit[0])
        return self.of(target.values, weights, np.exp(best), self.horizon)

    def in_target_units(self, coef: np.ndarray) -> np.ndarray:
        return coef[0]


def _stretched(values: np.ndarray, weights: np.ndarray, logs: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the least loss in partial likelihood among multiples of these log hazards, and the best."""
    places = np.unique(values[:, 1], return_inverse=True)[1]
    events = weights * values[:, 0]

    def loss(stretch: float) -> float:
        at_risk = _at_risk(places, weights * np.exp(stretch * logs))
        return float(events @ (np.log(at_risk)[places] - stretch * logs))

    found = minimize_scalar(loss, bounds=(0, _STEEPEST), options={"xatol": 0.01})
    return float(found.fun), found.x * logs


@dataclass(frozen=True)
class EventTimes(Target):
    """``values`` holds float64 (rows, 2): 1 for an event or 0 if censored, then the time.

    A prediction is one relative hazard for each row. The analyses read the martingale residuals.
    """

    horizon: float = np.nan

    kind = "survival"
    mode = "survival"
    dtype = float
    default_metrics = ("concordance",)
    usual_metrics = ("concordance",)
    squared_error = "concordance"
    evidence_key = "recommendation_evidence"
    leak_bars = Quantities.leak_bars
    words = Words(
        one="target",
        many="targets",
        overlap="The outcome looks noisy: even rows that lie very close together differ in it.",
        sides="early events and long survivals fall",
        mistake="given a low risk before an early event, or a high risk before a long survival",
        colour="events beyond those expected",
    )

    @classmethod
    def read(cls, y: np.ndarray, names: list[str] | None) -> Self:
        """Take the event and the time, in that order."""
        if y[:, 1].min() < 0:
            raise ValueError(f"{named('y')} has negative times. Count each from the start of its follow-up.")
        return cls(y, np.array(names or ["event", "time"]), horizon=float(np.median(y[:, 1])))

    def configured(self, *, horizon: float | None = None, **others: Any) -> Self:
        super().configured(**others)
        if horizon is None:
            return self
        if not 0 < horizon <= self.values[:, 1].max():
            raise ValueError(
                f"{setting('horizon', horizon)} is outside the follow-up. "
                f"Pass a time above 0 and up to {self.values[:, 1].max():g}."
            )
        return replace(self, horizon=float(horizon))

    def options(self) -> dict[str, Any]:
        return {"horizon": self.horizon} if self.horizon > 0 else {}

    def settings(self) -> dict[str, Any]:
        return {"horizon": self.horizon}

    def restored(self, settings: dict[str, Any]) -> Self:
        return replace(self, **settings)

    def check_varies(self) -> None:
        if not self.values[:, 0].any():
            raise ValueError(f"Every row of {named('y')} is censored. Pass rows in which the event happens.")

    def head(self, weights: np.ndarray, metric: Metric, threshold: float | None = None) -> HazardHead:
        return HazardHead.of(self.values, weights, np.ones(len(self)), self.horizon)

    def shortfall(self, tested: np.ndarray, units: np.ndarray, n_splits: int) -> str | None:
        events = self.values[np.unique(tested), 0]
        if events.sum() < _MIN_EVENTS:
            return f"there are fewer than {_MIN_EVENTS} events"
        return None if np.ptp(self.values[tested], axis=0).any() else "every event is at the same time"

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        return (1,)

    @property
    def labels(self) -> np.ndarray:
        return np.array(["no event", "event"])

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Outcomes become a structured array, as scikit-survival takes them."""
        if values.shape[1] == 1:
            return values[:, 0]
        outcomes = np.empty(len(values), dtype=[("event", bool), ("time", float)])
        outcomes["event"] = values[:, 0]
        outcomes["time"] = values[:, 1]
        return outcomes

    def encode(self, predicted: np.ndarray) -> np.ndarray:
        if not np.isfinite(predicted).all():
            raise ValueError("it predicted missing or infinite risks")
        return predicted.astype(float, copy=False)

    def align_probabilities(self, given: Any, classes: Any) -> np.ndarray | None:
        return np.asarray(given) if np.shape(given)[1:] == (2,) else None

    def coefficient_rows(self, estimator: Any, count: int) -> list:
        return ["log hazard"]

    def strata(self) -> np.ndarray:
        return self.values[:, 0].astype(np.intp)

    def fewest_rows(self) -> int:
        return int(self.values[:, 0].sum())

    def follow_up(self) -> tuple[np.ndarray, np.ndarray, float]:
        return self.values[:, 0], self.values[:, 1], self.horizon

    def _as_quantities(self) -> Quantities:
        return Quantities(self.values, self.names)

    def _residuals(self) -> Quantities:
        """Events less those expected by each row's time. Censoring alone leaves their mean at zero."""
        ones = np.ones(len(self))
        expected = _by_time(*breslow(self.values, ones, ones), self.values[:, 1])
        return Quantities((self.values[:, 0] - expected)[:, None], self.names[:1])

    def matrix(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        return self._residuals().matrix(dtype)

    @property
    def outputs(self) -> slice:
        return slice(0, 1)

    def main_outputs(self, at_most: int) -> np.ndarray:
        return self.matrix(float)

    def centred(self, weights: np.ndarray) -> np.ndarray:
        return self._residuals().centred(weights)

    def outcomes(self, at_most: int) -> tuple[np.ndarray, np.ndarray]:
        """The event and the time themselves: a column that copies either one is a leak."""
        return self._as_quantities().outcomes(at_most)

    def distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return self._residuals().distances(rows, others)

    def split_by(self, flags: np.ndarray) -> np.ndarray:
        return self._as_quantities().split_by(flags)

    def looks_sorted(self) -> bool:
        return self._as_quantities().looks_sorted()

    def mistakes(self, truth: np.ndarray, decided: np.ndarray) -> np.ndarray:
        is_high = decided[:, 0] > np.median(decided)
        is_early = (truth[:, 0] > 0) & (truth[:, 1] <= self.horizon)
        return np.where(is_high, truth[:, 1] > self.horizon, is_early)

    def claims(self, proba: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Censored rows leave it open whether a risk came true."""
        return None

    def describe(self) -> str:
        event, time = self.names.tolist()
        events = f"{self.fewest_rows():,} events in {event!r}"
        return f"survival with {events} and times in {time!r}, risks by {self.horizon:.4g}"

    def describe_output(self, output: int) -> str:
        return ("the event", "the time")[output]

    def facts(self, weights: np.ndarray) -> dict[str, Any]:
        share = np.average(self.values[:, 0], weights=weights)
        return {"scale": "log hazard", "horizon": self.horizon, "positive_share": share}

    def summarize(self, copies: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        return self._as_quantities().summarize(copies, weights)

    def colours(self) -> np.ndarray:
        return self.matrix(float)[:, 0]
