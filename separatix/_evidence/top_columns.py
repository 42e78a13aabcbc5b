"""Which columns carry the signal: the held-out score that is lost when they are shuffled.

Predictions are the cost, so cheap steps shortlist a few groups of columns, and only those are scored.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri

from separatix._arrays import spread_rows
from separatix._evidence.column_groups import Blocks, feature_sources
from separatix._evidence.importance import cells_per_row, predict_swapped, sample_table
from separatix._evidence.intervals import score_roughly
from separatix._evidence.quoted import quick_metric
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions, PredictionTable
from separatix._probes.estimator import Probe
from separatix._probes.learner import FeatureModel
from separatix._probes.linear import Linear
from separatix._probes.polynomial import MAX_PAIRED_COLUMNS
from separatix._spare_threads import LONG_ROWS, share_tasks
from separatix.data.tables._containers import Features
from separatix.metrics._registry import Metric

MAX_GROUPS = 8  # scored; a reader takes in no more
# Where a row is very costly to predict, rows are given up first, and then groups.
_FEWEST_ROWS = 120
_FEWEST_GROUPS = 4
_MAX_TRIED = 32  # groups whose effect on the predictions is tried, one by one
_MAX_POOL = 96  # columns among which groups are sought
_ROWS_TO_TRY = 24
_ROWS_TO_RELATE = 300  # a correlation of 0.9 is then known to within 0.02
_ROWS_TO_ASSOCIATE = 2000
_SCORED_ROWS = (400, 2400)  # at least, and at most
_SCORED_SHARE = 0.12  # of the rows, so that all the groups together cost one more pass over them
_CELLS = 8_000_000  # that one step may predict from
# Random sets of columns are shuffled to find those that matter only together. A column is as suspect as
# the calmest of its sets, and three rounds of 16 sets tell 4,096 columns apart.
_ROUNDS = 3
_SETS = 16
_ROWS_PER_SET = 16
MAX_RAW_COLUMNS = 200_000  # in front of a preprocessor, where each has a place in every mask
_AS_GIVEN = "as given"


@dataclass(frozen=True)
class ColumnGroup:
    """Positions in X of columns that were shuffled together, and the score that this lost."""

    columns: tuple[int, ...]
    importance: float
    lower: float
    upper: float


@dataclass(frozen=True)
class TopColumns:
    """The groups, strongest first. ``unit`` is a whole gain in the metric."""

    metric: Metric
    unit: float
    groups: tuple[ColumnGroup, ...]


def measure_top_columns(study: Study, probe: str) -> TopColumns:
    """Shuffle held-out rows' columns in front of the very fits that made the probe's score."""
    shuffler = _Shuffler(study, probe)
    groups = _shortlist(shuffler)
    metric = quick_metric(study)
    table = shuffler.scored_table(groups, metric)
    scores = score_roughly(table, metric, study.seed)
    # These groups were picked from among many, so their intervals must hold for that many (Bonferroni).
    picked = sum(map(len, groups)) / len(shuffler.columns)
    z = float(-ndtri(0.025 * picked))
    found = []
    for at, group in enumerate(groups):
        lost = scores.difference(_AS_GIVEN, str(at))
        margin = lost.margin(z)
        if np.isfinite(lost.point):
            found.append(
                ColumnGroup(tuple(group.tolist()), lost.point, lost.point - margin, lost.point + margin)
            )
    unit = study.scores(metric).unit if metric.is_loss else 1.0
    return TopColumns(metric, unit, tuple(sorted(found, key=lambda group: -group.importance)))


def _shortlist(shuffler: _Shuffler) -> list[np.ndarray]:
    """Return the groups of columns that move the predictions most."""
    groups = shuffler.related.groups(_pool(shuffler))
    n_tried = min(_MAX_TRIED, shuffler.affordable_rows // _ROWS_TO_TRY)
    n_scored = int(np.clip(shuffler.affordable_rows // _FEWEST_ROWS, _FEWEST_GROUPS, MAX_GROUPS))
    if min(len(groups), n_tried) <= MAX_GROUPS or n_scored < MAX_GROUPS:
        return groups[:n_scored]
    moved = shuffler.movement(groups[:n_tried], _ROWS_TO_TRY * _MAX_TRIED // min(len(groups), n_tried))
    return [groups[at] for at in np.argsort(-moved, kind="stable")[:MAX_GROUPS]]


def _pool(shuffler: _Shuffler) -> np.ndarray:
    """Return the columns that are worth a closer look, the likeliest first."""
    columns = shuffler.columns
    ranked = columns[np.argsort(-shuffler.association(), kind="stable")]
    may_hide_pairs = not shuffler.is_linear and _MAX_TRIED < len(columns) <= MAX_PAIRED_COLUMNS
    if not may_hide_pairs:
        return ranked[:_MAX_POOL]
    sets = np.array([shuffler.rng.permutation(len(columns)) % _SETS for _ in range(_ROUNDS)])
    groups = [columns[each == at] for each in sets for at in range(_SETS)]
    moved = shuffler.movement(groups, _ROWS_PER_SET).reshape(_ROUNDS, _SETS)
    calmest = np.take_along_axis(moved, sets, 1).min(0)
    suspects = columns[np.argsort(-calmest, kind="stable")[: _MAX_TRIED // 2]]
    merged = dict.fromkeys([*ranked[: _MAX_TRIED // 2], *suspects, *ranked[:_MAX_POOL]])
    return np.array(list(merged)[:_MAX_POOL])


@dataclass(frozen=True)
class _Shuffler:
    """Predicts a sample of held-out rows with some of the caller's columns taken from other rows.

    The scaled features are shuffled, so nothing is parsed again; but a preprocessor needs the raw columns.
    """

    study: Study
    probe: str

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.study.seed)

    @cached_property
    def fits(self) -> list[Probe]:
        return [fit.estimator for fit in self.study.fits(self.probe)]

    @property
    def is_raw(self) -> bool:
        return self.fits[0].preprocessor is not None

    @property
    def is_linear(self) -> bool:
        return isinstance(self.fits[0].learner, Linear) and not self.is_raw

    @cached_property
    def sources(self) -> np.ndarray:
        return feature_sources(self.study.cohort)

    @cached_property
    def columns(self) -> np.ndarray:
        """Those of the caller's that the probe may read."""
        cohort = self.study.cohort
        if self.is_raw:
            return np.setdiff1d(np.arange(cohort.columns.n_given), cohort.hidden)
        return np.unique(self.sources)

    @cached_property
    def affordable_rows(self) -> int:
        """A linear model's work does not grow with the columns that stay in place."""
        return _CELLS // (_MAX_POOL if self.is_linear else cells_per_row(self.study.cohort.scaled))

    @cached_property
    def related(self) -> Blocks:
        """Gaps are not imputed here, or a column would be like those that it was filled from."""
        cohort = self.study.cohort
        rows = spread_rows(len(cohort.rows), _ROWS_TO_RELATE)
        if cohort.scaling.imputation is None:
            return Blocks(cohort.scaled[rows], self.sources)
        return Blocks(replace(cohort.scaling, imputation=None).transform(cohort.matrix[rows]), self.sources)

    def association(self) -> np.ndarray:
        """Return how closely each column follows the probe's held-out predictions."""
        table = self.study.table
        scaled = self.study.cohort.scaled
        n_rows = np.clip(_CELLS // cells_per_row(scaled), _ROWS_TO_RELATE, _ROWS_TO_ASSOCIATE)
        once = np.arange(table.n_tested)
        taken = once[spread_rows(len(once), int(n_rows))]
        column = table.columns[self.probe]
        predicted = column.scores if column.are_probabilities else column.decisions
        assert predicted is not None
        return Blocks(scaled[table.tested[taken]], self.sources).association(predicted[taken], self.columns)

    def movement(self, groups: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
        """Return how far each group moves one fold's predictions. It reads no target."""
        table, _ = self._sample
        fold = len(table.splits) - 1
        rows = self.rng.permutation(table.splits[fold][1])[:n_rows]
        donors = self.rng.integers(len(table.rows), size=len(rows))
        as_given, *shuffled = self._predict(fold, groups, rows, donors, "probabilities")
        return np.array([np.abs(each - as_given).mean() for each in shuffled])

    def scored_table(self, groups: Sequence[np.ndarray], metric: Metric) -> PredictionTable:
        """Return the sample's predictions as given, and with each group shuffled."""
        table, _ = self._sample
        parts = [rows for _, rows in table.splits]
        donors = self._donors(parts)
        tasks = [(at, groups, rows, donors[rows], metric.needs) for at, rows in enumerate(parts)]
        by_fold = share_tasks(self._predict, tasks, are_long=len(self.study.table.rows) >= LONG_ROWS)
        names = [_AS_GIVEN, *map(str, range(len(groups)))]
        found = zip(names, np.concatenate(by_fold, axis=1), strict=True)
        return table.having({name: Predictions(each, each, True) for name, each in found})

    def _donors(self, parts: list[np.ndarray]) -> np.ndarray:
        """Draw across the folds, since one may be a single group; but never from a later period.

        A later date lies further outside a forward fold's training rows than any that it is tested on.
        """
        if self.study.cohort.plan != "forward":
            return self.rng.permutation(sum(map(len, parts)))
        return np.concatenate([self.rng.integers(rows[-1] + 1, size=len(rows)) for rows in parts])

    @cached_property
    def _sample(self) -> tuple[PredictionTable, Features]:
        study = self.study
        fewest, most = _SCORED_ROWS
        wanted = np.clip(_SCORED_SHARE * len(study.table.rows), fewest, most)
        n_rows = max(min(wanted, self.affordable_rows / MAX_GROUPS), _FEWEST_ROWS)
        sides = study.first_tests
        table, rows = sample_table(study, sides, max(2, int(n_rows / len(sides))))
        return table, study.cohort.raw(rows) if self.is_raw else study.cohort.scaled[rows]

    def _predict(
        self, fold: int, groups: Sequence[np.ndarray], rows: np.ndarray, donors: np.ndarray, needs: str
    ) -> np.ndarray:
        """Return a fold's predictions as given, then with each group shuffled: (1 + groups, rows, ...)."""
        _, X = self._sample
        fit = self.fits[fold]
        owners = np.arange(self.study.cohort.columns.n_given) if self.is_raw else self.sources
        swaps = np.array([np.isin(owners, group) for group in (owners[:0], *groups)])
        if self.is_linear and isinstance(X, np.ndarray) and X.shape[1] > _MAX_POOL:
            fit, X, swaps = _narrowed(fit, X, swaps)
        return predict_swapped(partial(_predict, fit, needs, self.is_raw), X, rows, donors, swaps)


def _predict(fit: Probe, needs: str, is_raw: bool, X: Features) -> np.ndarray:
    return fit._decoded(fit._outputs(fit._preparation(X) if is_raw else X), needs)


def _narrowed(fit: Probe, X: np.ndarray, swaps: np.ndarray) -> tuple[Probe, np.ndarray, np.ndarray]:
    """Sum a linear model's terms for the features that no mask moves, and make each sum a feature."""
    model = fit.model_
    assert isinstance(model, FeatureModel)
    moves = swaps.any(0)
    rest = X @ np.where(moves, 0, model.coef).T.astype(X.dtype)
    narrow = copy(fit)
    narrow.model_ = replace(model, coef=np.hstack([model.coef[:, moves], np.eye(len(model.coef))]))
    stays = np.zeros((len(swaps), len(model.coef)), dtype=bool)
    return narrow, np.hstack([X[:, moves], rest]), np.hstack([swaps[:, moves], stays])
