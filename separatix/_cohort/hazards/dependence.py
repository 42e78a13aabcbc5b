"""Rows that belong together, by subject or in time: propose each way cheaply, then measure its harm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from separatix._cohort.cohort import Cohort, Hazard, Policy, renumbered
from separatix._cohort.hazards.harm import MIN_HARM, Gauge, Harm
from separatix._cohort.hazards.order import lasts_across, propose_file_order
from separatix._cohort.hazards.sorting import is_sorted_by, rises_through_file
from separatix._cohort.hazards.subjects import propose_shared_values, propose_subject_columns
from separatix._cohort.hazards.times import Clock, find_clocks, in_time
from separatix._cohort.planning import LATER, ROWS, SUBJECTS, Setting, once, planned
from separatix._cohort.standards import MIN_ROWS
from separatix._cohort.survey import Survey, survey_columns
from separatix._messages import setting as passed
from separatix._spare_threads import LONG_ROWS, Pending
from separatix.data.tables._subjects import MIN_SUBJECTS

_MAX_COLUMNS = 3  # of each kind are measured, which bounds the time


@dataclass(frozen=True, eq=False)
class Dependence(Hazard):
    """The setting that ``decides`` plans the folds. The ``others`` are scored beside it, from ``loose``."""

    decides: Setting = Setting(ROWS)
    others: tuple[Setting, ...] = ()
    loose: Cohort | None = None  # the cohort before any setting
    policy: Policy | None = None
    was_asked_for: bool = True
    measured: tuple[str, ...] = ()  # the columns whose harm was measured

    @classmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        usual = _usual_setting(cohort)
        if policy.order == "time" or (cohort.inputs.times is not None and not cohort.has_own_splits):
            return cls(_asked_time(cohort), (usual,), cohort, policy).applied()
        harms = {} if policy.order == "shuffled" else _measure(cohort, policy)
        settings = _worst_of_each_kind(harms)
        # A guess at unnamed subjects that did no harm is not worth a line, nor the time to score it.
        shown = tuple(each for each in settings if not each.basis or harms[each].size > MIN_HARM)
        measured = tuple(each.column for each in harms if each.column)
        if not settings or not harms[settings[0]].is_clear(settings[0]):
            return cls(usual, shown, cohort, policy, measured=measured).applied()
        others = (usual, *(each for each in shown if each is not settings[0]))
        return cls(settings[0], others, cohort, policy, False, measured).applied()

    def under(self, setting: Setting) -> Cohort:
        """Return the cohort with the folds of any setting."""
        assert self.loose is not None and self.policy is not None
        return planned(self.loose, setting, self.policy)

    def applied(self) -> Cohort:
        cohort = self.under(self.decides)
        kept = self if self.others and not cohort.has_own_splits else replace(self, others=(), loose=None)
        return cohort.rearranged(hazards=(*cohort.hazards, kept))

    def deciding(self, setting: Setting) -> Cohort:
        """Return the cohort in which another of the settings decides."""
        others = (self.decides, *(each for each in self.others if each is not setting))
        return replace(self, decides=setting, others=others, was_asked_for=not setting.is_strict).applied()

    def describe(self, cohort: Cohort) -> str | None:
        if self.was_asked_for:
            return None
        setting = self.decides
        remedy = f"To shuffle them all the same, pass {passed('cv', 'shuffled')}."
        if setting.name == SUBJECTS:
            count = f"{cohort.units.max() + 1:,}"
            found = f"Column {setting.column!r} names {count} subjects"
            if setting.column is None:
                found = f"The rows fall into {count} sets ({setting.basis})"
            return f"{found}, and shuffled folds would flatter the score. Each was kept in one fold. {remedy}"
        order = "the file" if setting.column is None else repr(setting.column)
        found = f"The rows drift in the order of {order}, and shuffled folds would flatter the score."
        if cohort.has_own_splits:
            blocks = f"blocks of {setting.block:,} rows were resampled as one"
            return f"{found} Your splits were obeyed, and {blocks}."
        return f"{found} Each fold trains on earlier rows only. {remedy}"

    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        drifts = self.decides.name == LATER and not self.was_asked_for
        return {"grouping": {"drift_detected": drifts, "block_rows": self.decides.block}}


def dependence_of(cohort: Cohort) -> Dependence:
    return cohort.found(Dependence) or Dependence()


def in_same_setting(cohort: Cohort, like: Cohort) -> Cohort:
    """Return another sample of the rows under the setting that decided, if it has that setting."""
    wanted = dependence_of(like).decides.name
    dependence = dependence_of(cohort)
    match = next((each for each in dependence.others if each.name == wanted), None)
    return cohort if match is None or dependence.decides.name == wanted else dependence.deciding(match)


def without_columns(cohort: Cohort, sources: Sequence[int]) -> Cohort:
    """Hide columns, and measure each harm anew: beside a leak, no stricter setting costs anything."""
    dependence = dependence_of(cohort)
    loose = dependence.loose or cohort
    loose = loose.rearranged(hidden=tuple(sorted({*loose.hidden, *sources})))
    if dependence.loose is None or dependence.policy is None:
        return loose
    return Dependence.defuse(loose, dependence.policy)


def _usual_setting(cohort: Cohort) -> Setting:
    source = cohort.inputs.group_source
    if not cohort.is_grouped:
        return Setting(ROWS)
    return Setting(SUBJECTS, None if source is None else cohort.column_name(source))


def _asked_time(cohort: Cohort) -> Setting:
    """Follow the caller's time column, or else the table's own, or else the file."""
    inputs = cohort.inputs
    if inputs.times is not None and inputs.time_source is not None:
        name = cohort.column_name(inputs.time_source)
        return in_time(cohort, Clock(inputs.times[cohort.rows], name, inputs.time_source))
    clocks = find_clocks(cohort, survey_columns(cohort.matrix, cohort.columns, ()))
    return in_time(cohort, next(clocks, Clock(cohort.rows.astype(float))))


def _measure(cohort: Cohort, policy: Policy) -> dict[Setting, Harm]:
    if len(cohort.rows) < MIN_ROWS:
        return {}
    survey = survey_columns(cohort.matrix, cohort.columns, cohort.hidden)
    gauge = Gauge(cohort, policy.seed)
    is_long = len(cohort.rows) >= LONG_ROWS
    proposals = _proposals(cohort, survey, gauge)
    harms = {setting: Pending(_harm, setting, gauge, policy, is_long=is_long) for setting in proposals}
    for harm in reversed(harms.values()):
        harm.take_over()
    return {setting: harm.result() for setting, harm in harms.items()}


def _proposals(cohort: Cohort, survey: Survey, gauge: Gauge) -> Iterator[Setting]:
    if cohort.has_own_splits:  # only the intervals can still be mended
        in_file = None if cohort.is_grouped else propose_file_order(cohort, survey, gauge)
        if in_file and in_file.name == LATER:
            yield in_file
        return
    clocks = _in_distinct_orders(islice(find_clocks(cohort, survey), _MAX_COLUMNS))
    for clock in clocks:
        if cohort.target.n_classes == 1 or not is_sorted_by(cohort.target.take(np.argsort(clock.times))):
            yield in_time(cohort, clock)
    times = [clock.times for clock in clocks]
    named = () if cohort.is_grouped else propose_subject_columns(cohort, survey, times)
    subjects = list(islice(named, _MAX_COLUMNS))
    yield from subjects
    known = (
        [cohort.units] if cohort.is_grouped else [each.units for each in subjects if each.units is not None]
    )
    if not _explain_order(known, times, gauge):
        yield from filter(None, [propose_file_order(cohort, survey, gauge)])
    if not subjects:
        yield from filter(None, [propose_shared_values(cohort, survey, gauge)])


def _in_distinct_orders(clocks: Iterator[Clock]) -> list[Clock]:
    """A date and its serial number propose the same folds. A year, having more ties, proposes others."""
    by_order: dict[bytes, Clock] = {}
    for clock in clocks:
        by_order.setdefault(renumbered(clock.times).tobytes(), clock)
    return list(by_order.values())


def _explain_order(subjects: list[np.ndarray], times: list[np.ndarray], gauge: Gauge) -> bool:
    """A file that is listed by its time, or subject by subject, has an order that means nothing more."""
    if any(map(rises_through_file, times)):
        return True
    listed = [units for units in subjects if _lie_in_runs(units)]
    return any(times or not lasts_across(units, gauge) for units in listed)


def _lie_in_runs(units: np.ndarray) -> bool:
    """Say whether each unit's rows lie together, and so account for the file's order."""
    n_units = units.max() + 1
    return bool(
        n_units >= MIN_SUBJECTS and np.count_nonzero(np.diff(units)) < min(2 * n_units, len(units) / 2)
    )


def _harm(setting: Setting, gauge: Gauge, policy: Policy) -> Harm:
    loose = gauge.cohort.rearranged(splits=(), plan="none")
    return gauge.harm(planned(loose, setting, once(policy)).splits, setting)


def _worst_of_each_kind(harms: dict[Setting, Harm]) -> list[Setting]:
    """Return the most harmful proposal of subjects and of time, the worse first.

    One that the table names goes before a guess from the file's order, if it is about as harmful.
    """

    def rank(setting: Setting) -> tuple[bool, float]:
        harm = harms[setting]
        return harm.is_clear(setting), harm.size * (2 if setting.column else 1)

    ranked = sorted(harms, key=rank, reverse=True)
    return [each for at, each in enumerate(ranked) if all(each.name != worse.name for worse in ranked[:at])]
