"""What mistakes cost and how much can be acted on, and the threshold that follows."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from separatix._messages import is_number, require_that

# The best of all thresholds is a maximum over many, so it must lead the one that the costs imply by this
# many standard errors. Short of that it is mostly noise, and would cost more on new rows.
_CLEAR_LEAD = 3.0
_ROUNDING = 1e-9


class Risks(NamedTuple):
    """Held-out probabilities of the event, whether it happened, and each row's weight and unit."""

    proba: np.ndarray
    happened: np.ndarray
    weights: np.ndarray
    units: np.ndarray

    def take(self, rows: np.ndarray) -> Risks:
        return Risks(*(each[rows] for each in self))

    def totals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each distinct probability, highest first, and the weighted mean of ``values`` up to it."""
        levels, places = np.unique(-self.proba, return_inverse=True)
        return -levels, np.cumsum(np.bincount(places, self.weights * values)) / self.weights.sum()


@dataclass(frozen=True)
class Stakes:
    """``costs`` are those of a false positive and of a false negative; ``capacity`` is a share of rows."""

    costs: tuple[float, float] | None
    capacity: float | None

    @classmethod
    def read(cls, false_positive: Any, false_negative: Any, capacity: Any, n_rows: int) -> Self:
        costs = {"cost_false_positive": false_positive, "cost_false_negative": false_negative}
        n_costs = sum(cost is not None for cost in costs.values())
        if n_costs == 1 or (n_costs == 0 and capacity is None):
            raise ValueError("Pass both cost_false_positive and cost_false_negative, or capacity, or all.")
        for name, cost in costs.items() if n_costs else ():
            require_that(is_number(cost) and 0 < cost < np.inf, name, "a number above 0", cost)
        given = (float(false_positive), float(false_negative)) if n_costs else None
        if capacity is None:
            return cls(given, None)
        whole = n_rows if isinstance(capacity, Integral) else 1
        wanted = f"a share between 0 and 1, or a whole number of rows below {n_rows:,}"
        require_that(is_number(capacity) and 0 < capacity < whole, "capacity", wanted, capacity)
        return cls(given, float(capacity / whole))

    @property
    def implied(self) -> float:
        """The probability at which acting and waiting cost the same (Elkan's threshold)."""
        return self.costs[0] / sum(self.costs) if self.costs else 0.0

    def cost(self, happened: np.ndarray, acted: np.ndarray | np.bool_) -> np.ndarray:
        """Return what each row's decision cost."""
        false_positive, false_negative = self.costs or (np.nan, np.nan)
        return np.where(happened, false_negative * ~acted, false_positive * acted)

    def cheapest(self, risks: Risks) -> float:
        """Return the threshold that costs least on these rows."""
        if not len(risks.proba):
            return self.implied
        levels, totals = risks.totals(self._extra(risks.happened))
        return _threshold(levels, int(np.argmin(np.r_[0, totals])))

    def refutes_implied(self, risks: Risks) -> bool:
        """Say whether these rows show another threshold to be clearly cheaper than the implied one."""
        if self.costs is None:
            return False
        changed = (risks.proba >= self.implied).astype(int) - (risks.proba >= self.cheapest(risks))
        savings = np.bincount(risks.units, risks.weights * changed * self._extra(risks.happened))
        # Rare and dear mistakes may be absent by luck, so the error is at least that of true probabilities.
        spread = sum(self.costs) * np.sqrt(self.implied * (1 - self.implied))
        expected = spread * np.bincount(risks.units, risks.weights * changed)
        error = max(np.linalg.norm(savings), np.linalg.norm(expected))
        return bool(savings.sum() > _CLEAR_LEAD * error)

    def _extra(self, happened: np.ndarray) -> np.ndarray:
        """Return what acting on each row costs beyond leaving it."""
        return self.cost(happened, np.True_) - self.cost(happened, np.False_)

    def affordable(self, risks: Risks) -> float:
        """Return the lowest threshold that stays within the capacity. It reads no outcome."""
        if self.capacity is None:
            return 0.0
        levels, shares = risks.totals(np.ones(len(risks.proba)))
        return _threshold(levels, int(np.searchsorted(shares, self.capacity + _ROUNDING)))


def _threshold(levels: np.ndarray, count: int) -> float:
    """Return a threshold that the first ``count`` of these falling probabilities reach, and no other."""
    if count == len(levels):
        return 0.0
    above = levels[count - 1] if count else 1.0
    return float(max((above + levels[count]) / 2, np.nextafter(levels[count], np.inf)))
