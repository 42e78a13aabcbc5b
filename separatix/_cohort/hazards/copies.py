"""Rows that were copied or oversampled, as against rows that repeat by chance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, batches, dense, filled_columns, narrowed, spread_rows, take_columns
from separatix._cohort.cohort import Cohort, Hazard, Policy, joined, renumbered
from separatix._cohort.folds import split_roles
from separatix._cohort.hazards.harm import MIN_HARM
from separatix._cohort.scaling import NARROW
from separatix._cohort.standards import EXCESS, LOOK, MAX_CELLS, MIN_CASES, MIN_LEVELS, MIN_ROWS, SAMPLE
from separatix._display.text import counted
from separatix.data.tables._subjects import MIN_SUBJECTS, is_id

MAX_COPIES = 20  # rows that each repeat more often than this are a list of settings or prices
_HALF_WORD = np.uint64(np.iinfo(np.uint32).bits)


@dataclass(frozen=True)
class Copies(Hazard):
    """They become one unit, and where that is allowed, one row with their weights added up."""

    n_rows: int = 0

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        source = find_copies(cohort.matrix, cohort.target.values)
        if source is None:
            return cohort
        if (
            are_named_subjects(cohort, source)
            and (cohort.target.values != cohort.target.values[source]).any()
        ):
            return cohort
        n_rows = int((source != np.arange(len(source))).sum())
        cohort = with_related(cohort, cls(n_rows), joined(source, cohort.units))
        if "copies" in policy.keep or cohort.is_grouped or cohort.inputs.times is not None:
            return cohort
        # Copies that the caller's splits part must stay two rows.
        roles = split_roles(cohort.splits, len(source))
        keep, owners = merge_copies(source * len(source) + roles, cohort.target.values)
        merged = replace(cohort, owners=keep[owners]).take(keep)
        return replace(merged, weights=np.bincount(owners, cohort.weights))

    def describe(self, cohort: Cohort) -> str:
        were_merged = len(cohort.members) > len(cohort.rows)
        how = "merged into weights" if were_merged else "kept together"
        done = done_with_copies(cohort, f"Copies were {how}, so none is in two folds")
        return f"Found {counted(self.n_rows, 'copied row')}. {done}."

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"grouping": {"n_copied_rows": self.n_rows}}


def are_named_subjects(cohort: Cohort, codes: np.ndarray) -> bool:
    """Say whether the sets of like rows are just the subjects of an ID column, to be measured as such."""
    encoder = cohort.columns.encoder
    for source, subjects in ({} if encoder is None else encoder.subjects_).items():
        subjects = renumbered(cohort.of_sampled(subjects))
        n_sets = len(np.unique(codes))
        if is_id(cohort.column_name(source)) and joined(codes, subjects).max() + 1 == n_sets:
            return True
    return False


def with_related(cohort: Cohort, found: Hazard, units: np.ndarray) -> Cohort:
    """Make each set of related rows one unit. Groups that share such rows become one, unless few are left."""
    if not cohort.is_grouped:
        return cohort.noting(found, units=units, unit="copies")
    n_before = cohort.units.max() + 1
    n_after = units.max() + 1
    is_usable = min(n_before, MIN_SUBJECTS) <= n_after < n_before
    return cohort.noting(found, units=units) if is_usable else cohort


def done_with_copies(cohort: Cohort, in_our_folds: str) -> str:
    if cohort.plan == "given":
        return "Your splits were obeyed, and copies were resampled as one"
    return "Copies were resampled as one" if cohort.plan == "prefit" else in_our_folds


def hash_rows(X: Matrix) -> np.ndarray:
    """Return a 64-bit number for each row, the same for equal rows of this X."""
    X = narrowed(X)
    salt = _salt(X.shape[1])
    if not isinstance(X, np.ndarray):
        running = np.r_[np.uint64(0), np.cumsum(_bits(X.data) * salt[X.indices])]
        return np.diff(running[X.indptr])
    return np.concatenate([_bits(X[rows]) @ salt for rows in batches(*X.shape)])


def _salt(size: int) -> np.ndarray:
    """Return odd multipliers, which lose no bits."""
    halves = np.random.default_rng(0).integers(np.iinfo(np.int64).max + 1, size=int(size), dtype=np.uint64)
    return halves * 2 + 1


def _bits(values: np.ndarray) -> np.ndarray:
    bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # adding zero makes -0.0 equal 0.0
    return bits ^ (bits >> _HALF_WORD)  # round numbers differ only in their top bits


def find_copies(X: Matrix, y: np.ndarray) -> np.ndarray | None:
    """Return the position of each row's first copy, or None if no row is a copy."""
    _, first, pattern, counts = np.unique(
        hash_rows(X), return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(pattern):
        return None
    if len(first) * MAX_COPIES >= len(pattern) and _has_measured_column(X[first[:SAMPLE]]):
        return first[pattern] if targets_agree(first[pattern], y) else None
    ordinary = ~_is_crowd(counts)[pattern]
    each = np.arange(len(pattern))
    source = np.where(ordinary, first[pattern], each)
    if (source != each).sum() < MIN_CASES or not targets_agree(source, y):
        return None
    return source if _repeats_exceed_chance(X[first], counts, np.sort(pattern[ordinary])) else None


def without_crowds(codes: np.ndarray) -> np.ndarray:
    """Give the rows of each very large set a code of their own."""
    return np.where(_is_crowd(np.bincount(codes))[codes], len(codes) + np.arange(len(codes)), codes)


def _is_crowd(sizes: np.ndarray) -> np.ndarray:
    """A very common row, such as all zeros, is a feature of the population."""
    return sizes > max(MAX_COPIES, MIN_HARM * sizes.sum())


def _repeats_exceed_chance(distinct: Matrix, counts: np.ndarray, patterns: np.ndarray) -> bool:
    """Compare the pairs of equal rows with the pairs that differ in one cell, and in two.

    With independent columns, Newton's inequality bounds the first by the other two. Indicator columns
    differ two at a time, so the two smallest differences that occur stand for one and two.
    """
    if _is_wide(distinct):  # short documents repeat by chance, so ask the longer ones
        sizes = np.diff(sparse.csr_array(distinct).indptr)[patterns]
        patterns = patterns[sizes >= np.median(sizes)]
    asked = patterns[
        spread_rows(len(patterns), int(np.clip(MAX_CELLS // max(1, distinct.size), MIN_ROWS, LOOK)))
    ]
    differences = _cells_differing(distinct, asked)
    pairs = np.bincount(differences.ravel(), np.tile(counts, len(asked)))[1:]
    pairs = pairs[pairs > 0]
    if len(pairs) < 2:
        return False
    by_chance = pairs[0] * min(1, pairs[0] / pairs[1]) / 2 * len(patterns) / len(asked)
    return bool((counts[patterns] - 1).sum() > EXCESS * by_chance + MIN_CASES)


def _is_wide(X: Matrix) -> bool:
    return sparse.issparse(X) and X.shape[1] > NARROW


def _cells_differing(X: Matrix, rows: np.ndarray) -> np.ndarray:
    """Return in how many cells each of these rows differs from every row."""
    if _is_wide(X):
        filled = (narrowed(X) != 0).astype(np.int32)
        sizes = filled.sum(1)
        return sizes[rows, None] + sizes - 2 * dense(filled[rows] @ filled.T)
    differences = np.zeros((len(rows), X.shape[0]), dtype=np.min_scalar_type(X.shape[1]))
    for part in batches(X.shape[1], X.shape[0]):
        hashes = _bits(dense(X[:, part])) * _salt(1) >> _HALF_WORD
        for column in hashes.T.astype(np.uint16, "C"):  # short, so quick to compare
            differences += column[rows, None] != column
    return differences


def _frequency(X: Matrix) -> np.ndarray:
    _, pattern, counts = np.unique(hash_rows(X), return_inverse=True, return_counts=True)
    return counts[pattern]


def _has_measured_column(distinct_rows: Matrix) -> bool:
    """Say whether some column is so fine-grained that its values would hardly repeat by chance."""
    values = take_columns(distinct_rows, filled_columns(distinct_rows))
    steps = np.diff(np.sort(values, axis=0), axis=0)
    moved = steps > 0
    finest = np.where(moved, steps, np.inf).min(0, initial=np.inf)
    n_values, n_possible = moved.sum(0) + 1, np.where(moved, steps, 0).sum(0) / finest
    return bool(((n_values >= max(MIN_LEVELS, len(values) / 2)) & (n_possible > EXCESS * n_values)).any())


def targets_agree(source: np.ndarray, y: np.ndarray) -> bool:
    """Copies share their target; fresh measurements at the same settings do not."""
    later = source != np.arange(len(source))
    if not later.any():
        return False
    outcome = hash_rows(y.reshape(len(y), -1))
    commonness = _frequency(y.reshape(len(y), -1))[later] / len(y)
    return bool(EXCESS * (outcome != outcome[source])[later].mean() <= (1 - commonness).mean())


def merge_copies(source: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of each set of copies with one target, and each row's position among those."""
    keys = hash_rows(np.column_stack([source, y]))
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(first[pattern], return_inverse=True)
