"""The diagnostic's parameters, checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from separatix._extras import require


@dataclass(frozen=True)
class Budget:
    max_rows: int
    n_folds: int
    n_resamples: int
    repeat_rows: int  # folds are repeated until about this many rows are tested
    network_rows: int


BUDGETS = {
    "fast": Budget(5_000, 3, 200, 0, 1500),
    "standard": Budget(20_000, 5, 500, 800, 3000),
    "extended": Budget(50_000, 5, 1000, 6000, 6000),
}


@dataclass(frozen=True)
class Settings:
    """See SeparabilityDiagnostic for their meanings."""

    target_mode: str
    candidates: Any
    preprocessor: Any
    cv: Any
    scoring: str | None
    budget: str
    min_gain: float
    mlp_probes: bool
    topology: str
    max_samples: int | None
    max_dense_mb: float
    refit: bool
    n_jobs: int | None
    random_state: Any
    verbose: bool

    def __post_init__(self) -> None:
        self._one_of("target_mode", "classification", "regression", "auto")
        self._one_of("budget", *BUDGETS)
        self._one_of("topology", "off", "graph", "persistent")
        for flag in ("mlp_probes", "refit"):
            self._needs(flag, isinstance(getattr(self, flag), bool | np.bool_), "True or False")
        self._needs("verbose", isinstance(self.verbose, Integral | np.bool_), "True or False")
        self._needs("min_gain", _is_number(self.min_gain) and 0 <= self.min_gain <= 1000, "from 0 to 1,000")
        self._needs(
            "max_dense_mb", _is_number(self.max_dense_mb) and self.max_dense_mb > 0, "a positive number"
        )
        self._needs(
            "max_samples",
            self.max_samples is None or _is_whole(self.max_samples, 10),
            "None or a whole number, 10 or more",
        )
        self._needs(
            "n_jobs",
            self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0),
            "None or a whole number other than 0",
        )
        self._needs(
            "scoring",
            self.scoring is None or isinstance(self.scoring, str),
            'None or the name of a scorer, such as "roc_auc"',
        )
        splits = not isinstance(self.cv, str) and (hasattr(self.cv, "split") or isinstance(self.cv, Iterable))
        self._needs(
            "cv",
            self.cv is None or splits or (_is_whole(self.cv, 2) and self.cv <= 1000),
            "None, 2 to 1,000 folds, a splitter or a list of splits",
        )
        transforms = hasattr(self.preprocessor, "fit_transform") and not isinstance(self.preprocessor, type)
        self._needs("preprocessor", self.preprocessor is None or transforms, "None or a transformer")
        seeds = isinstance(self.random_state, np.random.RandomState | None) or _is_whole(self.random_state, 0)
        self._needs("random_state", seeds, "None, a RandomState or a whole number, 0 or more")
        if self.topology == "persistent":
            require("ripser", "topology")

    @property
    def limits(self) -> Budget:
        return BUDGETS[self.budget]

    def describe(self) -> dict[str, Any]:
        """Return the parameters for a report. A list of splits is too long, so it is only named."""
        short = not isinstance(self.cv, Iterable) and len(repr(self.cv)) < 500
        return {**vars(self), "cv": self.cv if short else "given splits"}

    def draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state) % 2**32
        return int(check_random_state(self.random_state).randint(2**31))

    def _one_of(self, name: str, *options: str) -> None:
        value = getattr(self, name)
        self._needs(
            name, isinstance(value, str) and value in options, f"one of {', '.join(map(repr, options))}"
        )

    def _needs(self, name: str, holds: Any, wanted: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {wanted}; got {getattr(self, name)!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_whole(value: Any, at_least: int) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= at_least)
