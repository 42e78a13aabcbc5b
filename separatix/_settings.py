"""The diagnostic's parameters, checked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from separatix._cohort.building import ORDERS
from separatix._cohort.folds import MAX_SPLITS, refuse_share
from separatix._cohort.inputs import Inputs, check_inputs
from separatix._cohort.named_columns import check_order, with_named_columns
from separatix._cohort.preparation import is_sampler
from separatix._extras import require
from separatix._messages import check_choice, either, is_number, require_that
from separatix._named import named_groups
from separatix._targets.reading import MODES
from separatix.geometry._describe import TOPOLOGIES
from separatix.metrics._scorers import is_scorer, scorer_name


@dataclass(frozen=True)
class Budget:
    max_rows: int
    n_folds: int
    n_resamples: int
    repeat_rows: int  # folds are repeated until about this many rows are tested
    network_rows: int
    spares_folds: bool = True  # where the rows are so many that fewer folds give the same scores


_LONGEST_CV = 500  # characters of a splitter's repr that a report quotes

BUDGETS = {
    "fast": Budget(max_rows=5_000, n_folds=3, n_resamples=200, repeat_rows=0, network_rows=1500),
    "standard": Budget(max_rows=20_000, n_folds=5, n_resamples=500, repeat_rows=800, network_rows=3000),
    "extended": Budget(
        max_rows=50_000, n_folds=5, n_resamples=1000, repeat_rows=6000, network_rows=6000, spares_folds=False
    ),
}


@dataclass(frozen=True)
class Settings:
    """See SeparabilityDiagnostic for their meanings."""

    target_mode: str
    candidates: Any
    preprocessor: Any
    cv: Any
    group_column: Any
    time_column: Any
    scoring: Any
    pos_label: Any
    horizon: float | None
    budget: str
    min_gain: float
    mlp_probes: bool
    topology: str
    max_samples: int | None
    max_dense_mb: float
    refit: bool | str
    n_jobs: int | None
    random_state: Any
    verbose: bool

    def __post_init__(self) -> None:
        check_choice("target_mode", self.target_mode, MODES)
        check_choice("budget", self.budget, BUDGETS)
        check_choice("topology", self.topology, TOPOLOGIES)
        refuse_share(self.cv)
        for name, (holds, wanted) in self._requirements().items():
            require_that(holds, name, wanted, getattr(self, name))
        check_order(self.cv, self.time_column)
        if self.topology == "persistent":
            require("ripser", "topology")

    def _requirements(self) -> dict[str, tuple[object, str]]:
        """Return, for each parameter, whether its value is allowed and what is."""
        none_or = either("None or ")
        gives_splits = hasattr(self.cv, "split") or isinstance(self.cv, Iterable)
        is_splitter = gives_splits and not isinstance(self.cv, str)
        is_fold_count = _is_whole(self.cv, 2) and self.cv <= MAX_SPLITS
        is_order = isinstance(self.cv, str) and self.cv in ORDERS
        is_step = hasattr(self.preprocessor, "fit_transform") or is_sampler(self.preprocessor)
        transforms = is_step and not isinstance(self.preprocessor, type)
        is_job_count = isinstance(self.n_jobs, Integral) and self.n_jobs != 0
        seeds = isinstance(self.random_state, np.random.RandomState | None) or _is_whole(self.random_state, 0)
        return {
            "mlp_probes": (isinstance(self.mlp_probes, bool | np.bool_), "True or False"),
            "refit": (
                isinstance(self.refit, bool | np.bool_) or str(self.refit) == "best",
                "True, False or 'best'",
            ),
            "verbose": (isinstance(self.verbose, Integral | np.bool_), "True or False"),
            "min_gain": (is_number(self.min_gain) and 0 <= self.min_gain <= 1000, "from 0 to 1,000"),
            "max_dense_mb": (is_number(self.max_dense_mb) and self.max_dense_mb > 0, "a positive number"),
            "max_samples": (
                self.max_samples is None or _is_whole(self.max_samples, 10),
                f"{none_or}a whole number, 10 or more",
            ),
            "n_jobs": (self.n_jobs is None or is_job_count, f"{none_or}a whole number other than 0"),
            "scoring": (
                isinstance(self.scoring, str | None) or is_scorer(self.scoring),
                'None, the name of a scorer, such as "roc_auc", or what make_scorer returns',
            ),
            "horizon": (self.horizon is None or is_number(self.horizon), f"{none_or}a time, as a number"),
            "cv": (
                self.cv is None or is_splitter or is_fold_count or is_order,
                either(
                    'None, 2 to 1,000 folds, "shuffled", "time", a splitter or a list of splits',
                    "2 to 1,000 folds",
                ),
            ),
            "preprocessor": (self.preprocessor is None or transforms, "None or a transformer or sampler"),
            "random_state": (seeds, f"{either('None, a RandomState or ')}a whole number, 0 or more"),
        }

    def with_groups(self, groups: Any) -> tuple[Self, Any]:
        """Return the settings and the groups, where groups given by name have become ``group_column``."""
        groups, group_column = named_groups(groups, self.group_column)
        return replace(self, group_column=group_column), groups

    def check_inputs(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Inputs:
        raw = self.preprocessor is not None
        inputs = check_inputs(X, y, sample_weight, groups, self.target_mode, raw)
        inputs = inputs.configured(pos_label=self.pos_label, horizon=self.horizon)
        return with_named_columns(inputs, self.group_column, self.time_column)

    @property
    def limits(self) -> Budget:
        return BUDGETS[self.budget]

    def describe(self) -> dict[str, Any]:
        """Return the parameters for a report. A list of splits is too long, so it is only named."""
        is_list = isinstance(self.cv, Iterable) and not isinstance(self.cv, str)
        is_short = not is_list and len(repr(self.cv)) < _LONGEST_CV
        scoring = self.scoring and scorer_name(self.scoring)
        return {**vars(self), "scoring": scoring, "cv": self.cv if is_short else "given splits"}

    def draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state) % 2**32
        return int(check_random_state(self.random_state).randint(2**31))


def _is_whole(value: Any, at_least: int) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= at_least)
