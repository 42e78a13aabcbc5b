"""The source of the search, on the kind of folds behind the report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from separatix._export.blueprint import Blueprint, Container, FoldPlan
from separatix._export.expression import Call, call
from separatix._export.parsing import parser
from separatix._export.source import Module
from separatix.data.tables._encodings import DateEncoding, values_of

_MOST_FOLDS = 5
_SUBJECT_PARTS = 3  # a period trains on two thirds of the subjects, and costs three fits


def write_tuning(blueprint: Blueprint, source: Module) -> str:
    """Return the function ``tune``. It asks for the groups, times or folds that X does not hold."""
    folds = blueprint.folds
    arguments = ["X", "y"]
    lines = []
    if folds.has_groups and folds.group_source is None:
        arguments.append("groups")
        lines.append("    # groups names each row's subject: the reported score is for new subjects.")
    elif folds.has_groups:
        lines.append(f"    groups = {_cells(blueprint.container, folds.group_source, source)}")
    if folds.n_moments:
        if folds.time_source is None and not folds.follows_file:
            arguments.append("times")
        lines += _forward_folds(blueprint, source)
    elif folds.splitter is not None:
        arguments.append("cv")
        lines.append("    # cv takes the splitter or the splits that the diagnosis was given.")
        if folds.has_groups:
            lines.append("    cv = list(cv.split(X, y, groups)) if hasattr(cv, 'split') else cv")
    else:
        lines.append(source.assignment("cv", _splitter(blueprint), depth=1))
        if folds.has_groups:
            lines.append("    cv = list(cv.split(X, y, groups))")
    search = source.inline(GridSearchCV)
    return "\n".join(
        [
            f"def tune({', '.join(arguments)}):",
            '    """Return the fitted search, on the kind of folds that the diagnosis used."""',
            *lines,
            f"    return {search}(pipeline, grid, scoring=scoring, cv=cv).fit(X, y)",
        ]
    )


def _splitter(blueprint: Blueprint) -> Call:
    has_classes = blueprint.target.class_names is not None
    n_folds = int(np.clip(blueprint.folds.n_folds, 2, _MOST_FOLDS))
    if blueprint.folds.has_groups:
        kind = StratifiedGroupKFold if has_classes else GroupKFold
    else:
        kind = StratifiedKFold if has_classes else KFold
    return call(kind, n_folds, shuffle=True, random_state=blueprint.seed)


def _cells(container: Container, position: Any, source: Module) -> str:
    key = container.key(position)
    if container.library == "sparse":
        return f"X.tocsr()[:, [{key}]].toarray().ravel()"
    if container.library == "array":
        return f"{source.inline(np.asarray)}(X)[:, {key}]"
    column = f"X[{key!r}]" if container.has_names else f"X.iloc[:, {key}]"
    return f"{source.inline(np.asarray)}({column})"


def _times(blueprint: Blueprint, source: Module) -> str:
    folds = blueprint.folds
    if folds.time_source is None and folds.follows_file:
        return "    times = np.arange(len(y))  # the rows are in the order of time"
    if folds.time_source is None:
        return "    # times gives each row's period: the reported score is for later rows."
    times = _cells(blueprint.container, folds.time_source, source)
    is_text = folds.time_source not in blueprint.container.dtypes
    encoding = folds.time_encoding
    dates = values_of(encoding)
    if isinstance(dates, DateEncoding):  # folds go by the instant, not by the local clock
        encoding = replace(dates, parts=())
    if is_text and (found := parser(encoding, None)):
        times = f"{source.inline(found[0])}.fit_transform(pd.DataFrame({times}))[:, 0]"
    return f"    times = {times}"


def _periods(folds: FoldPlan, source: Module) -> str:
    n_folds = min(max(2, folds.n_folds), _MOST_FOLDS, folds.n_moments - 1)
    if n_folds < 2:  # TimeSeriesSplit refuses to make a single split
        return "[([0], [1])]"
    gap = min(folds.gap, folds.n_moments // (2 * (n_folds + 1)))
    splitter = call(TimeSeriesSplit, n_folds, gap=gap) if gap else call(TimeSeriesSplit, n_folds)
    return f"{source.inline(splitter)}.split(moments)"


def _forward_folds(blueprint: Blueprint, source: Module) -> Iterator[str]:
    """Rows of one moment stay together, so the splitter splits the moments."""
    folds = blueprint.folds
    yield _times(blueprint, source)
    yield f"    moments, moment = {source.inline(np.unique)}(times, return_inverse=True)"
    yield f"    periods = {_periods(folds, source)}"
    yield "    sides = [(np.isin(moment, past), np.isin(moment, later)) for past, later in periods]"
    if folds.has_groups:
        yield "    # No subject is on both sides, so each period is tested a part of the subjects at a time."
        yield f"    part = np.unique(groups, return_inverse=True)[1] % {_SUBJECT_PARTS}"
        yield "    sides = [(a & (part != k), b & (part == k)) for a, b in sides for k in np.unique(part)]"
    yield "    cv = [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in sides if a.any() and b.any()]"
