"""Proposals that rows belong to subjects: by a column that names them, or by the values that they share."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatix._arrays import standardise
from separatix._cohort.cohort import Cohort, joined, renumbered
from separatix._cohort.hazards.harm import MIN_HARM, Gauge
from separatix._cohort.hazards.indicators import folded_indicators
from separatix._cohort.hazards.labels import index_as_columns, stems_of
from separatix._cohort.hazards.linkage import link_rows, linking_values
from separatix._cohort.hazards.times import is_named_like_time
from separatix._cohort.planning import SUBJECTS, Setting
from separatix._cohort.ranks import between_share, rank_scores, unit_means
from separatix._cohort.standards import LOOK, MIN_CASES, NEARLY_ALL, SAMPLE
from separatix._cohort.survey import Survey
from separatix._targets.classes import units_per_class
from separatix.data.tables._subjects import (
    MIN_PERSONS,
    MIN_SUBJECTS,
    are_even,
    are_even_runs,
    fewest_subjects,
    is_factor,
    is_id,
    may_be_subjects,
)

_ALIKE = 0.3  # of a typical measurement's variance lies between subjects, and less between categories


def propose_subject_columns(cohort: Cohort, survey: Survey, times: list[np.ndarray]) -> Iterator[Setting]:
    """Subjects are units measured repeatedly. A category in a cross-section is a feature."""
    for found in _candidates(cohort, survey):
        name = found.column
        codes = found.units
        assert name is not None and codes is not None
        if is_named_like_time(name) or is_factor(name):
            continue
        if (
            is_id(name)
            or found.basis
            or (are_even_runs(codes) and not found.indicators)  # whoever encoded it meant a feature
            or _is_panel(codes, times)
            or _are_alike(codes, survey, found.source)
        ):
            units = joined(codes, cohort.units)
            if _can_be_held_out(cohort, units, fewest_subjects(name)):
                yield replace(found, units=units)


def _candidates(cohort: Cohort, survey: Survey) -> Iterator[Setting]:
    """Yield each way in which the table may name subjects, with their codes as units."""
    for source, codes in _in_columns(cohort, survey).items():
        yield Setting(SUBJECTS, cohort.column_name(source), source, codes)
    index = index_as_columns(cohort)
    if index and index.columns.encoder:
        for level, codes in index.columns.encoder.subjects_.items():
            yield Setting(SUBJECTS, index.column_name(level), units=renumbered(codes))
    for table in filter(None, (cohort, index)):
        for source, reading in enumerate(table.columns.readings):
            if reading.kind == "identifier" and _have_stems(table, source):
                codes = stems_of(table, source)
                yield Setting(SUBJECTS, reading.name, units=codes, basis="the stems of identifiers")
    for name, sources, codes in folded_indicators(cohort, MIN_PERSONS):
        if may_be_subjects(name, codes):
            yield Setting(SUBJECTS, name, units=codes, indicators=sources)


def _have_stems(cohort: Cohort, source: int) -> bool:
    """A first look. Most identifiers have one stem in all, or one each."""
    stems = stems_of(cohort, source, slice(SAMPLE))
    return bool(MIN_SUBJECTS <= stems.max() + 1 <= len(stems) - MIN_CASES)


def _in_columns(cohort: Cohort, survey: Survey) -> dict[int, np.ndarray]:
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
    if not len(sizes) // 2 >= MIN_SUBJECTS or 2 * len(sizes) > sizes.sum() or not are_even(sizes):
        return False
    codes = renumbered(survey.values[:, at])
    others = standardise(survey.values[:, survey.is_measured & (survey.sources != survey.sources[at])])
    alone = between_share(others, codes)
    in_pairs = between_share(others, codes // 2)  # which halves the share, if neighbours are unrelated
    return bool(
        len(alone) and np.median(alone) > _ALIKE and np.median(in_pairs) < NEARLY_ALL * np.median(alone)
    )


def _is_panel(codes: np.ndarray, times: list[np.ndarray]) -> bool:
    """Each is seen once in a period, and in most periods."""
    for time in times:
        periods = renumbered(time)
        n_pairs = len(np.unique(codes * len(codes) + periods))
        if n_pairs > NEARLY_ALL * len(codes) and 2 * n_pairs > (codes.max() + 1) * (periods.max() + 1):
            return True
    return False


def _are_alike(codes: np.ndarray, survey: Survey, source: int | None) -> bool:
    measured = survey.is_measured & (survey.sources != source)
    if not measured.any() or not are_even(np.bincount(codes)):
        return False
    is_alike = between_share(rank_scores(survey.values[:, measured]), codes) > _ALIKE
    return bool(is_alike.sum() > max(2, len(is_alike) / 2))  # a district has two coordinates


def _can_be_held_out(cohort: Cohort, units: np.ndarray, fewest: int) -> bool:
    """Where each subject is a class of its own, the task is to recognise it."""
    if units.max() + 1 < fewest:
        return False
    return bool(2 * (units_per_class(cohort.target, units) >= 2).sum() > cohort.target.n_classes)


def propose_shared_values(cohort: Cohort, survey: Survey, gauge: Gauge) -> Setting | None:
    """Propose that rows which share their values are copies, or the rows of one subject after a join."""
    n_rows = len(cohort.rows)
    values = linking_values(cohort, survey)
    # Both rows of a pair must be drawn. This share shows enough of the fewest pairs that could do harm.
    share = np.sqrt(MIN_CASES / (MIN_HARM * n_rows / 2))
    if 2 * share < 1:
        rows = np.flatnonzero(np.random.default_rng(0).spawn(1)[0].random(n_rows) < share)
        if not _may_harm(link_rows(values[rows], share), gauge, rows, share):
            return None
    units = joined(link_rows(values), cohort.units)
    if cohort.units.max() - units.max() < MIN_HARM * n_rows or not _can_be_held_out(
        cohort, units, MIN_SUBJECTS
    ):
        return None
    if not _may_harm(units, gauge, np.arange(n_rows), 1):
        return None
    return Setting(SUBJECTS, units=units, basis="rows that share their values")


def _may_harm(units: np.ndarray, gauge: Gauge, rows: np.ndarray, share: float) -> bool:
    """Bound what a row's relatives could add to a linear fit, from this ``share`` of the rows."""
    sizes = np.bincount(units)[units, None]
    least = MIN_HARM * len(rows) * share
    if (sizes > 1).sum() < least:
        return False
    left = gauge.residuals[rows]
    of_relatives = (unit_means(left, units)[units] * sizes - left) / np.maximum(sizes - 1, 1)
    return bool((left * of_relatives).mean(1).sum() > least)
