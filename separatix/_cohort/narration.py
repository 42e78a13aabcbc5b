"""What was done to the data, in sentences. Reports, evaluations and the command line all use these."""

from collections.abc import Iterator

from separatix._cohort.cohort import Cohort
from separatix._display.text import counted, listed
from separatix._messages import either

IN_SAMPLE = "scored on the training rows"


def describe_plan(cohort: Cohort) -> str:
    """Name the folds. Stored evaluations are compared by these words."""
    n_splits = len(cohort.splits)
    if cohort.plan == "prefit":
        return "already fitted"
    if cohort.plan == "resubstitution":
        return IN_SAMPLE
    if not n_splits:
        return "no splits"
    if cohort.plan == "given":
        return counted(n_splits, "given split")
    folds = f"{n_splits // cohort.repeats} {cohort.plan} folds"
    return folds if cohort.repeats == 1 else f"{folds}, {cohort.repeats} times over"


def describe_data(cohort: Cohort) -> str:
    """Give the size, the target and the folds in one sentence."""
    target = cohort.target.describe()
    facts = cohort.target.facts(cohort.weights)
    if "positive" in facts:
        target += f" with {facts['positive']!r} as the event ({100 * facts['positive_share']:.3g}%)"
    if cohort.inputs.inferred:
        target += f" (inferred{either(' from y')}: {cohort.inputs.inferred})"
    size = f"{counted(len(cohort.rows), 'row')}, {counted(cohort.columns.n_given, 'column')}"
    return f"{size}, {target}; {describe_plan(cohort)}."


def describe_sample(cohort: Cohort) -> str | None:
    file = cohort.inputs.file
    if file and file.is_sample:
        return f"Judged on a sample of {cohort.n_sampled:,} of the file's {file.n_rows:,} rows."
    if cohort.is_sampled:
        return f"Judged on a sample of {cohort.n_sampled:,} of {cohort.inputs.n_usable:,} rows."
    return None


def describe_rows(cohort: Cohort) -> Iterator[str]:
    """Yield what every model's rows went through."""
    inputs = cohort.inputs
    if inputs.file:
        yield from inputs.file.notes
    if inputs.file and inputs.file.is_sample:
        yield f"Other counts of rows and cells are among the {len(inputs.target):,} rows that were read."
    if inputs.n_without_target:
        codes = " or ".join(f"{code:g}" for code in inputs.target_codes)
        reading = f", reading {codes} as missing" if codes else ""
        yield f"Left out {counted(inputs.n_without_target, 'row')} with no target{reading}."
    if inputs.n_weightless:
        yield f"Left out {counted(inputs.n_weightless, 'row')} with no weight."
    yield from filter(None, (hazard.describe(cohort) for hazard in cohort.hazards))


def describe_columns(cohort: Cohort) -> Iterator[str]:
    """Yield what the built-in reading did to the columns."""
    identifiers = [reading.name for reading in cohort.columns.readings if reading.kind == "identifier"]
    if identifiers:
        yield f"Left out {counted(len(identifiers), 'column')} of identifiers: {listed(identifiers)}."
    scaling = cohort.scaling
    if scaling.sentinels:
        names = [cohort.columns.name(column) for column in scaling.sentinels]
        example = next(iter(scaling.sentinels.values()))[0]
        yield (
            f"Read {counted(scaling.n_sentinel_cells, 'cell')} as missing, being sentinel values "
            f"(such as {example:g}) far from all others, in {listed(names)}. Each value keeps a flag."
        )
    rows, columns = scaling.wild_cells(cohort.matrix)
    if len(rows):
        value = cohort.matrix[rows[0], columns[0]]
        yield (
            f"Pulled in {counted(len(rows), 'cell')} far beyond the rest of the column, such as {value:g} in "
            f"row {cohort.rows[rows[0]]:,} (counting from 0) of {cohort.columns.name(columns[0])!r}."
        )
