"""What was done to the rows, in sentences."""

from collections.abc import Iterator

from separatix.data.cohort import Cohort
from separatix.display.text import listed
from separatix.evidence.study import Study

IN_SAMPLE = "scored on the training rows"


def describe_plan(study: Study) -> str:
    cohort, n_splits = study.cohort, len(study.table.splits)
    if study.prefit:
        return "already fitted"
    if cohort.plan == "resubstitution":
        return IN_SAMPLE
    if cohort.plan == "given" or not n_splits:
        return f"{n_splits} given split{'s' * (n_splits != 1)}" if n_splits else "no splits"
    folds = f"{n_splits // cohort.repeats} {cohort.plan} folds"
    return folds if cohort.repeats == 1 else f"{folds}, {cohort.repeats} times over"


def study_notes(study: Study) -> tuple[str, ...]:
    return (*_rows(study), *_hazards(study), *_models(study))


def _rows(study: Study) -> Iterator[str]:
    inputs, n_sampled = study.cohort.inputs, study.cohort.n_sampled
    n_usable = inputs.n_usable
    if inputs.n_without_target:
        yield f"Left out for having no target: {inputs.n_without_target:,} row(s)."
    if weightless := len(inputs.target) - n_usable - inputs.n_without_target:
        yield f"Left out for having no weight: {weightless:,} row(s)."
    if n_sampled < n_usable:
        yield f"A sample of {n_sampled:,} of the {n_usable:,} rows was used. Raise max_samples for more."


def _hazards(study: Study) -> Iterator[str]:
    hazards, given = study.cohort.hazards, study.cohort.plan == "given"
    if hazards.n_copies:
        crossing = "." if study.prefit else ", but your splits may put a copy on each side."
        done = f"Copies count as one in the intervals{crossing}" if given else "Copies were kept in one fold."
        yield f"{hazards.n_copies:,} row(s) copy an earlier one, or nearly. {done}"
    if hazards.n_synthetic:
        yield f"Left out as synthetic, lying between two others: {hazards.n_synthetic:,} row(s)."
    if hazards.stray_classes:
        yield (
            f"Set aside as too rare for the folds: class {listed(hazards.stray_classes)}, "
            f"{hazards.n_stray_rows:,} row(s)."
        )
    if hazards.drift_block:
        folds = "" if given else "folds are contiguous and "
        yield f"The rows drift, so {folds}intervals resample blocks of {hazards.drift_block:,}."


def _is_uneven(cohort: Cohort) -> bool:
    """Tell whether some rows were likelier to be sampled than others."""
    stands_for = cohort.stands_for()
    return bool(stands_for.max() > 1.2 * stands_for.min())


def _models(study: Study) -> Iterator[str]:
    if study.prefit:
        yield "Nothing was refitted. The scores hold only if these rows were not used in training."
    if study.unweighted:
        yield f"Scored with the weights, but trained without, as fit takes none: {listed(study.unweighted)}."
    if study.candidates and not study.prefit and _is_uneven(study.cohort):
        yield (
            "The sample favours rare classes. Weights correct for that, in scoring and where an estimator "
            "takes them."
        )
    if study.candidates and (counters := study.cohort.hazards.counters):
        names = listed([study.cohort.columns.name(column) for column in counters])
        yield f"Your estimators were given what looks like a row number, which can flatter them: {names}."
