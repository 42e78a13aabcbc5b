"""Proposals that rows belong to subjects: by a column that names them, or by the values that they share."""

from collections.abc import Iterator

import numpy as np
from scipy.special import comb

from separatix._arrays import standardise
from separatix._cohort.cohort import Cohort, components, joined, renumbered
from separatix._cohort.hazards.copies import MAX_MEAN_COPIES, hash_rows
from separatix._cohort.hazards.harm import MIN_HARM, Gauge
from separatix._cohort.hazards.order import is_named_like_time
from separatix._cohort.planning import SUBJECTS, Setting
from separatix._cohort.ranks import between_share, rank_scores
from separatix._cohort.survey import LOOK, MIN_LEVELS, Survey
from separatix._targets.classes import units_per_class
from separatix.data.tables._subjects import are_even_runs, is_id

_NEARLY_ALL = 0.9
_MOST = 0.7
_ALIKE = 0.3  # of a typical measurement's variance lies between subjects, and less between categories
_SURPRISE = 3.0  # nats past the log of the rows: chance gives such a match to one row in twenty
_MIN_LINKED = 0.05  # of the rows; fewer do no harm
_ROUNDS = 12  # of drawing columns to match on, so that some round misses the cells that differ


def propose_subject_columns(cohort: Cohort, survey: Survey, times: list[np.ndarray]) -> Iterator[Setting]:
    """Subjects are units measured repeatedly. A category in a cross-section is a feature."""
    for source, codes in _candidates(cohort, survey).items():
        name = cohort.column_name(source)
        if is_named_like_time(name):
            continue
        if (
            is_id(name)
            or are_even_runs(codes)
            or _is_panel(codes, times)
            or _are_alike(codes, survey, source)
        ):
            units = joined(codes, cohort.units)
            if _can_be_held_out(cohort, units):
                yield Setting(SUBJECTS, name, source, units)


def _candidates(cohort: Cohort, survey: Survey) -> dict[int, np.ndarray]:
    """Return the codes of the columns that the encoder suspects, and of any others that number subjects."""
    encoder = cohort.columns.encoder
    suspects = {} if encoder is None else encoder.subjects_
    found = {source: renumbered(cohort.of_sampled(codes)) for source, codes in suspects.items()}
    head = survey.values[:LOOK]
    for at in np.flatnonzero(survey.is_measured & (head == np.round(head)).all(0)).tolist():
        source = int(survey.sources[at])
        if source not in found and _numbers_subjects(survey, at):
            found[source] = renumbered(survey.values[:, at])
    return found


def _numbers_subjects(survey: Survey, at: int) -> bool:
    """Rows with one age are alike too, but hardly more than those a year apart. A code has no such order."""
    sizes = np.unique(survey.values[:, at], return_counts=True)[1]
    if not 2 * MIN_LEVELS <= len(sizes) <= sizes.sum() / 2 or not _are_even(sizes):
        return False
    codes = renumbered(survey.values[:, at])
    others = standardise(survey.values[:, survey.is_measured & (survey.sources != survey.sources[at])])
    lost = between_share(others, codes) - between_share(others, codes // 3)
    return bool(len(lost) and np.median(lost) > _ALIKE / 2)


def _are_even(sizes: np.ndarray) -> bool:
    """Subjects are measured about equally often, where districts and brands differ widely in size."""
    return bool(sizes.std() <= sizes.mean() / 2)


def _is_panel(codes: np.ndarray, times: list[np.ndarray]) -> bool:
    """Each is seen once in a period, and in most periods."""
    for time in times:
        periods = renumbered(time)
        n_pairs = len(np.unique(codes * len(codes) + periods))
        if n_pairs > _NEARLY_ALL * len(codes) and 2 * n_pairs > (codes.max() + 1) * (periods.max() + 1):
            return True
    return False


def _are_alike(codes: np.ndarray, survey: Survey, source: int) -> bool:
    measured = survey.is_measured & (survey.sources != source)
    if not measured.any() or not _are_even(np.bincount(codes)):
        return False
    is_alike = between_share(rank_scores(survey.values[:, measured]), codes) > _ALIKE
    return bool(is_alike.sum() > max(2, len(is_alike) / 2))  # a district has two coordinates


def _can_be_held_out(cohort: Cohort, units: np.ndarray) -> bool:
    """Where each subject is a class of its own, the task is to recognise it."""
    if units.max() + 1 < MIN_LEVELS:
        return False
    return 2 * (units_per_class(cohort.target, units) >= 2).sum() > cohort.target.n_classes


def propose_shared_values(cohort: Cohort, survey: Survey, gauge: Gauge) -> Setting | None:
    """Propose that rows which share their values are copies, or the rows of one subject after a join."""
    units = joined(link_rows(survey), cohort.units)
    n_linked = cohort.units.max() - units.max()
    if n_linked < _MIN_LINKED * len(units) or not _can_be_held_out(cohort, units):
        return None
    at_most = between_share(gauge.residuals, units).max() * (np.bincount(units)[units] > 1).mean()
    if at_most < MIN_HARM:  # all that a row's relatives could add to a linear fit
        return None
    return Setting(SUBJECTS, units=units, basis="rows that share their values")


def link_rows(survey: Survey) -> np.ndarray:
    """Return a code shared by rows that agree in more than chance allows, whatever their other cells hold.

    This is record linkage (Fellegi and Sunter): a match counts by how rare its value is.
    """
    each = np.arange(len(survey.values))
    codes, surprises = _repeating_columns(survey.values)
    needed = np.log(len(each)) + _SURPRISE
    if len(codes) < 2 or surprises.sum(0).max() < needed:
        return each
    first, second = _candidate_pairs(codes, surprises.mean(1))
    agree = codes[:, first] == codes[:, second]
    ways_to_differ = np.log(comb(len(codes), np.arange(len(codes) + 1)))[agree.sum(0)]
    possible = surprises[:, first]
    matched = possible * agree
    # Related columns agree together, so common values must match in most of the row.
    has_rare_match = matched.max(0, initial=0) > np.log(len(each) / MAX_MEAN_COPIES)
    is_telling = has_rare_match | (matched.sum(0) > _MOST * possible.sum(0))
    is_link = is_telling & (matched.sum(0) > needed + ways_to_differ)
    linked = components(first[is_link], second[is_link], len(each))
    is_crowd = np.bincount(linked)[linked] > max(MAX_MEAN_COPIES, _MIN_LINKED * len(each))
    return np.where(is_crowd, len(each) + each, linked)


def _repeating_columns(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's code and the surprise of matching it, as (columns, rows).

    Columns that hardly repeat say nothing, nor does one that only restates another in other units.
    """
    n_rows = len(values)
    ordered = np.sort(values.T, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]).mean(1)
    found = {}
    for at in [at for at in np.argsort(repeats) if _MIN_LINKED < repeats[at] < 1][: 2 * _ROUNDS]:
        _, codes, sizes = np.unique(values[:, at], return_inverse=True, return_counts=True)
        surprises = np.where(np.isnan(values[:, at]), 0, np.log(n_rows / sizes)[codes])
        key = min(codes.tobytes(), (codes.max() - codes).tobytes())
        found[key] = (codes.astype(np.int32), surprises.astype(np.float32))
    return np.array([codes for codes, _ in found.values()]), np.array([each for _, each in found.values()])


def _candidate_pairs(codes: np.ndarray, entropies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of rows that agree in some random columns, just enough of them to tell rows apart."""
    rng = np.random.default_rng(0)
    n_rows = codes.shape[1]
    pairs = []
    for _ in range(_ROUNDS):
        columns = rng.permutation(len(codes))
        count = np.searchsorted(np.cumsum(entropies[columns]), np.log(n_rows)) + 1
        keys = hash_rows(codes[columns[:count]].T)
        order = np.argsort(keys)
        same = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
        pairs.append(order[same] * n_rows + order[same + 1])
    return np.divmod(np.concatenate(pairs), n_rows)
