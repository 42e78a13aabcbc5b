"""Cross-fitted target statistics, for categories and for whole numbers that are codes.

A level's statistic is its mean target, shrunk as far as its rows deserve (empirical Bayes). A training row
gets it from the other inner parts of its own fold, so that it says no more there than it will on new rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from separatix._arrays import Matrix, dense, distinct, mixed_down, ratio, spread_rows
from separatix._cohort.preparation import Layout
from separatix._solvers.losses import Loss, Squared

N_PARTS = 6  # inner parts of the rows, which keep their units whole
_MANY_LEVELS = 24  # past this, the statistic stands in for the indicators of the thin levels
_THIN = 0.01  # of the rows
_FEW_LEVELS = 4  # trees find any grouping of so few by their indicators
_FEWEST_CODES = 12  # distinct whole numbers; trees can cut between fewer
_FEWEST_LINEAR_CODES = 40  # fewer, however rough, may be hours or ages, which are no linear effect
_ROWS_TO_SEE_REPEATS = 2000
_MOST_DISTINCT = 0.95  # values for each row; with more, they hardly repeat
_FEWEST_ROWS_PER_LEVEL = 1.2  # the variance within levels needs some repeats
_PRIOR_ROWS = (0.5, 1000)  # at least, and at most
_MAX_NUMBERS = 128  # more whole-number columns are pixels or counts
_MAX_OUTPUTS = 6  # more are mixed down to this many
_MAX_STATISTICS = 48
_CLEAR = 3.5  # standard errors by which levels must differ
_LEAST_SHARE = 0.001  # of the target's variance
_ROUGH = 0.7  # as a share of the difference between any two levels; neighbouring codes reach 1
_TREND = 0.1  # of the variance between levels; more of it along their order makes them amounts


@dataclass(frozen=True)
class Levels:
    """Reads a level from each category, and from each column of whole numbers. Level 0 is unseen."""

    layout: Layout
    categories: list[np.ndarray]  # the indicator columns of each
    numbers: dict[int, np.ndarray]  # each column's sorted values
    thin: list[np.ndarray]  # for each category, a mask of the indicators that are too rare to learn from

    @property
    def thin_columns(self) -> np.ndarray:
        chosen = (columns[mask] for columns, mask in zip(self.categories, self.thin, strict=True))
        return np.concatenate([np.zeros(0, dtype=np.intp), *chosen])

    @property
    def sizes(self) -> list[int]:
        return [len(levels) + 1 for levels in (*self.categories, *self.numbers.values())]

    def __call__(self, X: Matrix, wanted: Iterable[int] | None = None) -> list[np.ndarray]:
        """Return the rows' levels in each column, or in those at the ``wanted`` positions."""
        wanted = range(len(self.sizes)) if wanted is None else list(wanted)
        categories = [at for at in wanted if at < len(self.categories)]
        found = dict(zip(categories, self._of_categories(X, categories), strict=True))
        numbers = {at: column for at, column in enumerate(self.numbers, len(self.categories)) if at in wanted}
        cells = dense(X[:, list(numbers.values())]).astype(np.float32) if numbers else np.zeros((0, 0))
        for (at, column), values in zip(numbers.items(), cells.T, strict=True):
            known = self.numbers[column]
            place = np.searchsorted(known[:-1], values)
            found[at] = (place + 1) * (known.take(place) == values)
        return [found[at] for at in wanted]

    def _of_categories(self, X: Matrix, positions: list[int]) -> np.ndarray:
        """The raw indicators times their positions add up to the level, and scaling is linear."""
        if not positions:
            return np.zeros((0, X.shape[0]), dtype=np.intp)
        places = np.zeros((len(positions), X.shape[1]))
        for own, at in zip(places, positions, strict=True):
            own[self.categories[at]] = np.arange(1, len(self.categories[at]) + 1)
        weights = places * np.where(places.any(0), self.layout.scale, 0)
        levels = np.ascontiguousarray((X @ weights.T.astype(X.dtype)).T)
        levels = np.rint(levels + (places @ self.layout.centre)[:, None]).astype(np.intp)
        return levels * ((levels > 0) & (levels <= places.max(1, keepdims=True)))


def find_levels(X: Matrix, layout: Layout) -> Levels:
    """Find the columns worth trying, without the target."""
    categories = [columns for columns in layout.categories if len(columns) > _FEW_LEVELS]
    plain = layout.numbers if len(layout.numbers) <= _MAX_NUMBERS else layout.numbers[:0]
    sample = np.sort(dense(X[spread_rows(X.shape[0], _ROWS_TO_SEE_REPEATS)][:, plain]), axis=0)
    n_distinct = 1 + np.count_nonzero(np.diff(sample, axis=0), axis=0)
    offsets = sample * layout.scale[plain]
    raw = offsets + layout.centre[plain]
    is_whole = np.abs(raw - np.rint(raw)) <= 1e-3 + 1e-6 * np.abs(offsets)  # as far as float32 can tell
    repeats = (n_distinct >= _FEWEST_CODES) & (n_distinct < _MOST_DISTINCT * len(sample))
    codes = plain[repeats & (is_whole.mean(0) > 0.5)]  # the others were missing, and have been filled
    numbers = {int(column): distinct(dense(X[:, [column]])) for column in codes}
    levels = Levels(layout, categories, numbers, [])
    found = levels(X, range(len(categories)))
    return replace(levels, thin=list(map(_thin, found, map(len, categories), strict=True)))


def _thin(level: np.ndarray, n_levels: int) -> np.ndarray:
    counts = np.bincount(level, minlength=n_levels + 1)[1:]
    return (counts < _THIN * len(level)) & (n_levels > _MANY_LEVELS)


@dataclass(frozen=True)
class LevelTables:
    """One fold's statistics: for some of the ``levels``' columns, a row of values for each level."""

    levels: Levels
    tables: dict[int, np.ndarray]

    @property
    def code_columns(self) -> list[int]:
        """The columns of whole numbers that have a statistic."""
        numbered = enumerate(self.levels.numbers, len(self.levels.categories))
        return [column for at, column in numbered if at in self.tables]

    def __call__(self, X: Matrix) -> np.ndarray:
        pairs = zip(self.tables.values(), self.levels(X, self.tables), strict=True)
        return _side_by_side([table.take(level, axis=0) for table, level in pairs], X.shape[0])


@dataclass(frozen=True)
class Statistics:
    """One fold's statistics of all the batch's rows, and the tables that give them for new rows."""

    values: np.ndarray  # (rows, statistics)
    tables: LevelTables


@dataclass(frozen=True)
class _Effects:
    """How one column's levels differ in one fold's training rows."""

    share: float  # of the target's variance
    has_no_order: bool  # neither neighbouring values nor a trend tell a level's effect
    prior_weight: np.ndarray  # for each output, the rows at which a level is trusted by half


@dataclass(frozen=True)
class _Fitted:
    """One column's statistic in one fold."""

    effects: _Effects
    of_rows: np.ndarray
    of_levels: np.ndarray


def fit_statistics(
    levels: Levels,
    found: list[np.ndarray],
    Y: np.ndarray,
    weights: np.ndarray,
    parts: np.ndarray,
    loss: Loss,
) -> tuple[Statistics, Statistics]:
    """Return one fold's statistics for trees, and those that stand in a linear model for indicators.

    ``weights`` are zero outside the fold's training rows.
    """
    weights = weights * (weights.sum() / (weights @ weights))  # so that they count rows (Kish)
    outputs, link = _few_outputs(Y, loss)
    mean = outputs @ weights / weights.sum()
    centred = outputs - mean[:, None]
    variance = centred**2 @ weights / weights.sum()
    fitted: dict[int, _Fitted] = {}
    for at, (level, size) in enumerate(zip(found, levels.sizes, strict=True)):
        sums = _sums_by_part(level, size, parts, centred, weights)
        is_number = at >= len(levels.categories)
        if effects := _clear_effects(sums.sum(1), variance, is_number):
            of_rows, of_levels = _shrunken_means(sums, effects, level, parts, weights > 0, mean, link)
            fitted[at] = _Fitted(effects, of_rows, of_levels)
    strongest = sorted(fitted, key=lambda at: -fitted[at].effects.share)[: _MAX_STATISTICS // len(outputs)]
    for_trees = {at: np.ones(levels.sizes[at], dtype=np.float32) for at in strongest}
    for_linear = {at: _without_indicators(levels, at, fitted[at].effects) for at in strongest}

    def gathered(masks: dict[int, np.ndarray]) -> Statistics:
        used = {at: mask[:, None] for at, mask in masks.items() if mask.any()}
        blocks = [fitted[at].of_rows * mask.take(found[at], axis=0) for at, mask in used.items()]
        tables = {at: fitted[at].of_levels * mask for at, mask in used.items()}
        return Statistics(_side_by_side(blocks, len(weights)), LevelTables(levels, tables))

    return gathered(for_trees), gathered(for_linear)


def _few_outputs(Y: np.ndarray, loss: Loss) -> tuple[np.ndarray, Loss]:
    """Return the outputs, and the loss whose link puts their means on a model's scale."""
    if len(Y) <= _MAX_OUTPUTS:
        return Y, loss
    return mixed_down(Y, _MAX_OUTPUTS, np.random.default_rng(0)), Squared()


def _sums_by_part(
    level: np.ndarray, size: int, parts: np.ndarray, centred: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weight, then each output's weighted sum, as (1 + outputs, parts, levels)."""
    cells = parts * size + level
    sums = np.array([np.bincount(cells, each, N_PARTS * size) for each in (weights, *(centred * weights))])
    sums = sums.reshape(-1, N_PARTS, size)
    sums[:, :, 0] = 0
    return sums


def _clear_effects(sums: np.ndarray, variance: np.ndarray, is_number: bool) -> _Effects | None:
    """Estimate the variance between levels. Of numbers, only what neighbouring values do not share counts."""
    seen = sums[0] > 0
    rows = sums[0, seen]
    means = sums[1:, seen] / rows
    n_rows = rows.sum()
    n_steps = len(rows) - 1
    if n_steps < 1 or n_rows < _FEWEST_ROWS_PER_LEVEL * len(rows):
        return None
    between = means**2 @ rows
    left = np.maximum(variance * n_rows - between, 0)
    within = left / (n_rows - len(rows)) + 1e-6 * variance
    precision = 1 / (1 / rows[1:] + 1 / rows[:-1])
    tested = np.diff(means) ** 2 @ precision if is_number else between
    if ratio(tested / n_steps, within).mean() <= 1 + _CLEAR * np.sqrt(2 / n_steps):
        return None
    excess = np.maximum(between - n_steps * within, 0)
    spread = excess / max(n_rows - rows @ rows / n_rows, 1)
    share = float(ratio(spread, variance).mean())
    roughness = 1.0
    trend = 0.0
    if is_number:
        of_neighbours = np.maximum(tested - n_steps * within, 0) / (2 * precision.sum())
        roughness = float(ratio(of_neighbours.sum(), spread.sum()))
        trend = float(ratio(_along_ranks(rows, means), excess.sum()))
    if share * min(roughness, 1) <= _LEAST_SHARE:
        return None
    prior_weight = np.clip(ratio(within, spread, np.inf), *_PRIOR_ROWS)
    return _Effects(share, roughness > _ROUGH and trend < _TREND, prior_weight)


def _along_ranks(rows: np.ndarray, means: np.ndarray) -> float:
    """Return the sum of squares that a line in the levels' ranks explains."""
    ranks = np.cumsum(rows) - rows / 2 - rows.sum() / 2
    return float(((means @ (rows * ranks)) ** 2).sum() / (rows @ ranks**2))


def _shrunken_means(
    sums: np.ndarray,
    effects: _Effects,
    level: np.ndarray,
    parts: np.ndarray,
    is_training: np.ndarray,
    mean: np.ndarray,
    loss: Loss,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the statistic of each row, and of each level for rows that the fold does not train on."""
    total = sums.sum(1, keepdims=True)
    known = np.concatenate([total - sums, total], axis=1)  # without each part, then with all
    shifts = known[1:] / (known[0] + effects.prior_weight[:, None, None])
    tables = loss.link(mean + shifts.transpose(1, 2, 0)) - loss.link(mean)
    cells = np.where(is_training, parts, N_PARTS) * tables.shape[1] + level
    values = tables.reshape(-1, len(mean)).take(cells, axis=0)
    scale = np.sqrt((is_training @ values**2).mean() / np.count_nonzero(is_training)) + 1e-9
    return (values / scale).astype(np.float32), (tables[-1] / scale).astype(np.float32)


def _without_indicators(levels: Levels, at: int, effects: _Effects) -> np.ndarray:
    """Mark the levels whose effect a linear model has no other way to learn."""
    if at < len(levels.categories):
        return np.r_[False, levels.thin[at]]
    are_codes = levels.sizes[at] > _FEWEST_LINEAR_CODES and effects.has_no_order
    return np.full(levels.sizes[at], are_codes)


def _side_by_side(blocks: list[np.ndarray], n_rows: int) -> np.ndarray:
    return np.hstack([np.zeros((n_rows, 0), dtype=np.float32), *blocks])
