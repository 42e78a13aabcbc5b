"""Directions along which the target changes, and the flat picture of the data that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatix._arrays import dense, factorize
from separatix._cohort.sampling import take_evenly
from separatix.geometry._neighborhoods import CLEAR_Z, sum_by, unit_z_score
from separatix.geometry._sample import Sample
from separatix.geometry._space import TINY

FOLDS = 4
FEW_UNITS = 25
MAX_COLUMNS = 64
MAX_TARGETS = 12
MAX_AXES = 4

_MIN_SCREENED = 4
_ROWS_PER_COLUMN = 3  # with fewer, the ridge takes only screened columns
_ALWAYS_FITTED = 8  # columns, however few the rows
_FAINT = 1e-4  # of the strongest direction's variance

_SPARE_AXES = 4  # subspace iteration finds the first axes sooner if it carries a few more
_ITERATIONS = 3
_EXACT_COLUMNS = 24  # so few are decomposed directly

MAX_VIEW_ROWS = 600
_SAME_AXIS = 0.8  # in |r|


def leading_axes(matrix: Any, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the rows' scores on about the first principal axes, by subspace iteration."""
    width = count + _SPARE_AXES
    if matrix.shape[1] <= max(width, _EXACT_COLUMNS):  # never sparse: a narrow sample is dense
        scores = matrix - matrix.mean(axis=0)
    else:
        scores = rng.standard_normal((matrix.shape[0], width), np.float32)
        for _ in range(_ITERATIONS):
            loadings = matrix.T @ np.linalg.qr(scores - scores.mean(axis=0))[0]
            scores = matrix @ (loadings @ _whitener(loadings))
        scores = scores - scores.mean(axis=0)
    strongest_first = np.linalg.eigh(scores.T @ scores)[1][:, ::-1]
    return scores @ strongest_first[:, :count]


def target_axes(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Return the target in at most a dozen columns, the one that varies most first."""
    axes = leading_axes(sample.targets, MAX_TARGETS, rng)
    return axes - (sample.weights @ axes).astype(np.float32)


def linear_axes(sample: Sample, targets: np.ndarray) -> np.ndarray:
    """Return held-out linear scores that clearly follow the target, perhaps none."""
    predicted = np.zeros_like(targets)
    # Units come in the sample's random order, so a sorted file does not sort the folds.
    folds = factorize(sample.units.tolist())[1] % FOLDS
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        predicted[held_out] = _ridge_scores(sample.points, targets, sample.weights * ~held_out)[held_out]
    strengths, turn = np.linalg.eigh(predicted.T @ (predicted * sample.weights[:, None]))
    turn = turn[:, strengths > _FAINT * strengths[-1]][:, ::-1][:, :MAX_AXES]
    scores = predicted @ turn
    agreement = scores * (targets @ turn) * sample.weights[:, None]
    clear = np.array([_is_clear(terms, sample.units) for terms in agreement.T], bool)
    return scores[:, clear].astype(np.float32)


def curved_axes(sample: Sample, targets: np.ndarray) -> np.ndarray:
    """Return up to two directions in which the target bends, as in a ring or an exclusive or.

    These are principal Hessian directions among the columns whose squares or products
    follow the target beyond what the best of so many would by chance.
    """
    points = sample.points
    if points.shape[1] > MAX_COLUMNS:
        return np.empty((len(sample), 0), np.float32)
    points = points - (sample.weights @ points).astype(np.float32)
    pull = (sample.weights * targets[:, 0]).astype(np.float32)
    bend = points.T @ (points * pull[:, None])
    # Rows of a unit may move together, so each bears its unit's whole pull.
    shared = np.abs(pull) * sum_by(sample.units, np.abs(pull))[sample.units]
    squares = points**2
    # A rare class may by chance hold only small values, so the spread over all rows is a floor.
    spread = squares.T @ squares / len(points) - (points.T @ points / len(points)) ** 2
    variance = np.maximum(squares.T @ (squares * shared[:, None]), spread * shared.sum())
    # The largest of d² squared normal scores is about 2 log(d²); the rest is a margin.
    threshold = 4 * np.log(points.shape[1]) + 6
    columns = np.flatnonzero((bend**2 > threshold * variance).any(axis=0))
    strengths, directions = np.linalg.eigh(bend[np.ix_(columns, columns)])
    return points[:, columns] @ directions[:, np.argsort(-np.abs(strengths))[:2]]


def _is_clear(terms: np.ndarray, units: np.ndarray) -> bool:
    """A few units can never reach the threshold, so there the rows must, and every unit agree."""
    if units.max() < FEW_UNITS and (np.bincount(units, terms) > 0).all():
        units = np.arange(len(terms))
    # Each pair of folds meets twice, once either way round, which doubles the variance.
    return unit_z_score(terms, units) > CLEAR_Z * np.sqrt(2)


def _whitener(matrix: np.ndarray) -> np.ndarray:
    strengths, turn = np.linalg.eigh(matrix.T @ matrix)
    variances = np.maximum(strengths, 1e-6 * strengths[-1] + TINY)
    return turn / np.sqrt(variances)


def _ridge_scores(points: Any, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Score every row by a fit to the weighted ones.

    There is no intercept: a fold's own would run against its held-out targets, and so seem to part noise.
    One fixed penalty is enough for a picture, and takes one solve where the probes' ridge takes a whole path.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    pull = (targets - weights @ targets) * weights[:, None]
    n_rows = 1 / (weights @ weights)
    if points.shape[1] > min(MAX_COLUMNS, max(n_rows / _ROWS_PER_COLUMN, _ALWAYS_FITTED)):
        points = dense(points[:, _screen(points, pull)])
    centred = points - weights @ points
    covariance = (centred.T @ (centred * weights[:, None])).astype(np.float64)
    ridge = covariance.trace() / n_rows / 2 + 1e-12
    slopes = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), centred.T @ pull)
    return (points - points.mean(axis=0)) @ slopes.astype(np.float32)


def _screen(points: Any, pull: np.ndarray) -> np.ndarray:
    """Return the columns that follow the target better than noise does, and at least a few."""
    evidence = ((points.T @ pull) ** 2).sum(axis=1)
    spread = (pull**2).sum(axis=1)
    squares = (points * points).T @ spread
    # Centred after the sums, since sparse columns cannot be before them.
    chance = squares - (points.T @ spread) ** 2 / (spread.sum() + TINY)
    ratios = evidence / (np.maximum(chance, 1e-5 * squares) + TINY)
    bar = 1.5 * np.log(len(ratios))  # the best of many noise columns grows with the log of their number
    count = np.clip(np.sum(ratios > bar), _MIN_SCREENED, MAX_COLUMNS)
    return np.argpartition(-ratios, count - 1)[:count]


@dataclass(frozen=True)
class View:
    """A class-aware sample of the rows, in two dimensions.

    Attributes
    ----------
    rows : ndarray of shape (n,)
        Positions in the cohort, at most 600, in random order.
    coordinates : ndarray of shape (n, 2)
        Where to draw each row.
    axes : tuple of two str
        What each coordinate is, fit for an axis label.

    Notes
    -----
    One or two columns are shown as they are. Otherwise the axes are the first two of these that exist:

    1. Held-out linear scores that clearly follow the target.
    2. Curved directions, in which the target bends, as in rings or an exclusive or. They are sought in up to
       64 columns.
    3. Principal components.
    """

    rows: np.ndarray
    coordinates: np.ndarray
    axes: tuple[str, str]


def make_view(
    points: Any, sample: Sample, linear: np.ndarray, curved: np.ndarray, rng: np.random.Generator
) -> View:
    """Show the columns if they fit, else the target's directions, then those of greatest spread."""
    shown = np.sort(take_evenly(sample.strata, MAX_VIEW_ROWS))
    rows = sample.rows[shown]
    if points.shape[1] <= 2:
        columns = dense(points[rows])
        axes = [(f"column {index + 1}", column) for index, column in enumerate(columns.T)]
    else:
        axes = _distinct(
            _named("held-out linear score", linear[shown]), _named("curved direction", curved[shown])
        )
        if len(axes) < 2:
            principal = leading_axes(sample.points[shown], 2, rng)
            axes = _distinct(axes, _named("principal component", principal))
    axes += [("", np.zeros(len(rows)))] * 2
    (first, x), (second, y) = axes[:2]
    return View(rows, np.column_stack([x, y]).astype(np.float32), (first, second))


def _named(name: str, scores: np.ndarray) -> list[tuple[str, np.ndarray]]:
    return [(f"{name} {index + 1}", column) for index, column in enumerate(scores.T[:2])]


def _distinct(axes: list, candidates: list) -> list:
    """Add the candidates that do not repeat the first axis, which would draw a diagonal line."""
    if not axes:
        return candidates
    first = axes[0][1] - axes[0][1].mean()

    def is_new(column: np.ndarray) -> bool:
        length = np.linalg.norm(column - column.mean())
        return bool(abs(first @ column) < _SAME_AXIS * np.linalg.norm(first) * length)

    return axes + [(name, column) for name, column in candidates if is_new(column)]
