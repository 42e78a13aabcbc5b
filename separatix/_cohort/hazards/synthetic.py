"""Rows that SMOTE made, each exactly between two real rows of its class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from separatix._arrays import count_steps, spread_rows, standardise
from separatix._cohort.cohort import Cohort, Doubt, Hazard, Policy, components, joined
from separatix._cohort.hazards.copies import without_crowds
from separatix._cohort.hazards.harm import MIN_HARM
from separatix._cohort.hazards.interpolation import NEIGHBOURS, Grid, reach, some
from separatix._cohort.hazards.sorting import counts, run_lengths
from separatix._cohort.hazards.truncation import Cut, find_cut
from separatix._cohort.ranks import unit_means
from separatix._cohort.standards import (
    EXCESS,
    LEVEL,
    LOOK,
    MAX_OUTPUTS,
    MIN_CASES,
    MIN_ROWS,
    NEARLY_ALL,
    SAMPLE,
)
from separatix._cohort.survey import Survey, survey_columns
from separatix._display.text import counted
from separatix._messages import either
from separatix._solvers.neighbors import nearest

_MANY = 0.1  # of a class's rows; a few align by chance
_DECIMALS = 4  # people record no more, where a sampler writes all that a float has
_ROUND_SHARE = 0.05  # people ask a sampler for a multiple of this
_MAX_ROWS = 50_000  # the search takes time as their square


@dataclass(frozen=True)
class SyntheticRows(Hazard):
    """They are left out. Where some may remain beside a real row, each row shares a fold with its nearest."""

    n_rows: int = 0
    are_blurred: bool = False

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        if "synthetic" in policy.keep or cohort.target.n_classes < 2:
            return cohort
        if not MIN_ROWS <= len(cohort.rows) <= _MAX_ROWS:
            return cohort
        survey = survey_columns(cohort.matrix, cohort.columns, cohort.hidden)
        codes = cohort.target.values
        long = _with_long_digits(survey, codes)
        values, is_fractional = _usable(survey)
        if len(is_fractional) < 2:
            return cohort
        made = max((_search(grid, codes, long) for grid in _grids(values, is_fractional)), key=_merit)
        if _may_be_cut(cohort, made) and not is_fractional.all():
            cut = find_cut(values, codes, np.bincount(cohort.owners))
            made = _with_cut(made, cut, codes)
            if cut.is_suspect and not made.rows.any():
                return cohort.noting(SyntheticClass())
        if not made.rows.any():
            return cohort
        rest = cohort.take(np.flatnonzero(~made.rows))
        hazard = cls(int(made.rows.sum()), made.are_blurred or (not made.are_all and _was_split(cohort)))
        if made.are_all or cohort.is_grouped:
            return rest.noting(hazard)
        units = joined(_with_nearest(survey.values[~made.rows]), rest.units)
        return rest.noting(hazard, units=units, unit="copies")

    def describe(self, cohort: Cohort) -> str:
        return (
            f"Left out {counted(self.n_rows, 'row')} lying exactly between two others of "
            f"their class, as SMOTE makes them. {_remedy()}"
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {"sampling": {"n_synthetic_rows": self.n_rows}}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        yield "low" if self.are_blurred else "medium", "Some synthetic rows may remain among those tested."


@dataclass(frozen=True)
class SyntheticClass(Hazard):
    """A class that looks oversampled, but whose made rows cannot be told from its real ones."""

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        return cohort  # the search for `SyntheticRows` notes it

    def describe(self, cohort: Cohort) -> str:
        return (
            "Most rows of one class repeat another or lie between two others, as SMOTE leaves them "
            f"in whole numbers. They were kept, and if it made them, the score is too high. {_remedy()}"
        )

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        return {}

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        if has_signal:
            yield "low", "One class may be mostly SMOTE's rows, which would pass for signal."


def _remedy() -> str:
    return either("Pass the real rows, and the sampler as preprocessor=.", "Pass the real rows.")


class _Made(NamedTuple):
    rows: np.ndarray  # marks
    are_all: bool = False
    are_blurred: bool = False  # by rounding, which has hidden others


def _search(grid: Grid, codes: np.ndarray, long: np.ndarray) -> _Made:
    found = np.zeros(len(codes), dtype=bool)
    for run in _appended_runs(codes):
        found[run] = _were_made(grid, run, np.flatnonzero(codes[: run[0]] == codes[run[0]]))
    if found.any():
        return _Made(found, are_all=True)
    for code in np.unique(codes[long]):
        suspects, others = (np.flatnonzero((codes == code) & side) for side in (long, ~long))
        found[suspects] = _were_made(grid, suspects, others)
    anywhere = _anywhere(grid, codes)
    if found.sum() > NEARLY_ALL * anywhere.sum():
        return _Made(found)
    found = anywhere
    blurred = np.zeros(len(codes), dtype=bool)
    for code in np.unique(codes[found]):
        rest = np.flatnonzero((codes == code) & ~found)
        blurred[rest] = _near_an_end(grid, rest)
    return _Made(found | blurred, are_blurred=bool(blurred.sum() >= MIN_CASES))


def _may_be_cut(cohort: Cohort, made: _Made) -> bool:
    """A sampler fills a class to the size of the largest, or to a round share of that."""
    if made.rows.any():
        return not made.are_all
    second, first = _largest_sizes(cohort)
    n_steps = round(second / first / _ROUND_SHARE)
    is_round = n_steps > 2 and abs(n_steps * _ROUND_SHARE * first - second) <= 1
    return is_round or second > NEARLY_ALL * first


def _was_split(cohort: Cohort) -> bool:
    """A split after the sampler leaves the classes nearly equal, and takes the ends of many segments away."""
    second, first = _largest_sizes(cohort)
    return NEARLY_ALL * first < second < first


def _largest_sizes(cohort: Cohort) -> list[int]:
    return sorted(np.bincount(cohort.target.values[cohort.owners], minlength=2).tolist())[-2:]


def _with_cut(made: _Made, cut: Cut, codes: np.ndarray) -> _Made:
    """Take the rows that were cut instead, in the classes that have them, unless that gains little."""
    rows = np.where(np.isin(codes, codes[cut.made]), cut.made, made.rows)
    return max(made, _Made(rows, are_blurred=True), key=_merit)


def _merit(made: _Made) -> float:
    """A search that rounding has blurred takes some real rows too."""
    return made.rows.sum() * (NEARLY_ALL if made.are_blurred else 1)


def _with_nearest(values: np.ndarray) -> np.ndarray:
    """Return a code that each row shares with its nearest, of any class so that none is put at a loss."""
    points = standardise(values)
    pairs = nearest(points, points, 2)[0]
    return without_crowds(components(pairs[:, 0], pairs[:, 1], len(points)))


def _usable(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that a sampler may have filled, and which of them have fractions."""
    look = survey.values[spread_rows(len(survey.values), SAMPLE)]
    is_fractional = (np.abs(look - np.round(look)) > 0).any(0)
    head = survey.values[:LOOK]
    is_id = ~is_fractional & (count_steps(head) == len(head) - 1)
    is_id[is_id] = [counts(values) for values in survey.values[:, is_id].T]
    usable = ~(is_id | survey.is_category)
    return survey.values[:, usable], is_fractional[usable]


def _grids(values: np.ndarray, is_fractional: np.ndarray) -> Iterator[Grid]:
    """Yield the sets of columns that may be in line. Whole numbers were either cut off, or added later."""
    grid = Grid.of(values)
    yield grid
    if 2 <= is_fractional.sum() < len(is_fractional):
        yield grid.testing(is_fractional)


def _appended_runs(codes: np.ndarray) -> list[np.ndarray]:
    """Return the runs of one class that end the file, as a sampler leaves them, if chance would not."""
    runs = []
    stop = len(codes)
    for length in run_lengths(codes)[:0:-1][: codes.max() + 1]:
        start = stop - length
        n_before = np.count_nonzero(codes[:start] == codes[start])
        if n_before and length >= MIN_CASES and (n_before / start) ** length < LEVEL:
            runs.append(np.arange(start, stop))
        stop = start
    return runs


def _with_long_digits(survey: Survey, codes: np.ndarray) -> np.ndarray:
    """Mark the rows with many decimals in a column in which some large class has none such."""
    look = spread_rows(len(codes), LOOK)
    shares = unit_means(1.0 * _are_long(survey.values[look]), codes[look])
    shares = shares[np.bincount(codes[look]) >= MIN_CASES]
    is_telling = (shares == 0).any(0) & (shares > _MANY).any(0)
    return _are_long(survey.values[:, is_telling]).sum(1) > 0


def _are_long(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        short = values.round(_DECIMALS)
        return (np.abs(values - short) > 0) & (values != short.astype(np.float32))


def _were_made(grid: Grid, suspects: np.ndarray, others: np.ndarray) -> bool:
    """On a coarse grid any row is in line. A made one is also nearer the others than their own are."""
    if len(others) <= 2 or len(suspects) < MIN_CASES:
        return False
    if (grid.chances(some(suspects, LOOK), others, NEIGHBOURS)[0] < np.inf).mean() <= NEARLY_ALL:
        return False
    of_suspects, of_others = (grid.distances(some(rows, SAMPLE), others) for rows in (suspects, others))
    test = mannwhitneyu(of_suspects, of_others, alternative="less")
    share_farther = test.statistic / (len(of_suspects) * len(of_others))
    return bool(test.pvalue < LEVEL and share_farther < 1 / 2 - _MANY)


def _anywhere(grid: Grid, codes: np.ndarray) -> np.ndarray:
    found = np.zeros(len(codes), dtype=bool)
    sizes = np.bincount(codes)
    is_large = (sizes // 2 > MIN_CASES) & (sizes > MIN_HARM * len(codes))
    classes = [np.flatnonzero(codes == code) for code in np.flatnonzero(is_large)]
    largest = sorted(classes, key=len)[-MAX_OUTPUTS:]
    if not largest or not all(_one_class_stands_out(grid, largest, size) for size in (MIN_ROWS, LOOK)):
        return found
    for rows in classes:
        found[rows] = _peel(grid, rows)
    shares = np.bincount(codes, found) / np.maximum(sizes, 1)
    is_untouched = (shares < _MANY * shares.max()) & (sizes >= sizes.max() / 2)
    return found & (shares > _MANY)[codes] & is_untouched.any()


def _near_an_end(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Rounding hides where such a row points, so any pair in line counts. Of two such rows, one stays."""
    chances, ends = grid.exactly().chances(rows, rows, NEIGHBOURS)
    in_line = chances < np.inf
    return in_line & ((ends < rows) | ~np.isin(ends, rows[in_line]))


def _one_class_stands_out(grid: Grid, classes: list[np.ndarray], size: int) -> bool:
    """Oversampling leaves some class alone. If every class lies on lines, that is the data's shape."""
    shares = [(grid.chances(some(rows, size), rows, NEIGHBOURS)[0] < MIN_HARM).mean() for rows in classes]
    return bool(max(shares) >= _MANY + EXCESS * min(shares))


def _peel(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Each round thins the crowd, which brings more ends into view and lets each row look further."""
    found = np.zeros(len(rows), dtype=bool)
    for bar in (LEVEL, MIN_HARM):  # in a crowd, the lax one would take real rows, which others need as ends
        share = 1.0
        while share > LEVEL and not found.all():
            rest = np.flatnonzero(~found)
            found[rest] = grid.chances(rows[rest], rows[rest], reach(rest))[0] < bar
            share = found[rest].mean()
    return found
