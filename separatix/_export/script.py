"""The source of a Pipeline, its grid, and the folds and the scorer to tune it with."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
)

from separatix._cohort.folds import _PANEL_PARTS
from separatix._cohort.preparation import front_steps, is_sampler
from separatix._display.text import listed
from separatix._export.blueprint import Blueprint, Container
from separatix._export.columns import has_text_grades
from separatix._export.expression import Call, call
from separatix._export.parsing import parser
from separatix._export.pipeline import describe_pipeline, exportable
from separatix._export.roles import Roles, find_roles
from separatix._export.source import CannotWrite, Module, comment

_MOST_FOLDS = 5


def write_script(blueprint: Blueprint | None, family: str | None) -> str:
    """Return a module that defines ``pipeline``, ``grid``, ``scoring`` and ``tune``, and fits nothing."""
    blueprint = exportable(blueprint)
    described = describe_pipeline(blueprint, family)
    roles = find_roles(blueprint)
    source = Module()
    try:
        pipeline = source.assignment("pipeline", described.node)
    except CannotWrite as value:
        raise ValueError(
            f"The preprocessor holds {str(value)!r}, which cannot be written as source. Use to_sklearn(), or "
            "define it in a module that can be imported."
        ) from None
    body = [
        pipeline,
        source.assignment("grid", described.grid),
        _scoring(blueprint, source),
        "\n" + _tuning(blueprint, source),
    ]
    notes = "".join(map(comment, _notes(blueprint, roles, family or blueprint.family)))
    return notes + "\n" + "\n\n".join([source.header(), *body]) + "\n"


def _notes(blueprint: Blueprint, roles: Roles, family: str) -> Iterator[str]:
    yield f"A model of the {family} family. pipeline.fit(X, y) fits it as it is, and tune searches the grid."
    if blueprint.preprocessor is None and roles.container.labels and roles.left_out:
        yield f"It does not read {listed([roles.container.labels[at] for at in roles.left_out])}."
    if blueprint.lacks_targets:
        yield "Leave out the rows that have no target first."
    if blueprint.target.originals:
        yield "scikit-learn does not take these labels as they are: pass y.astype(str)."
    if blueprint.is_weighted:
        yield "The diagnosis weighted the rows, and tune does not. pipeline.fit takes model__sample_weight."
    if any(is_sampler(step) for _, step in front_steps((), blueprint.preprocessor)):
        yield "The sampler is left out, because scikit-learn's Pipeline cannot hold one."
    if blueprint.folds.has_copies:
        yield "Some rows are copies of others. Drop them before tuning, or the folds will flatter the score."


def _scoring(blueprint: Blueprint, source: Module) -> str:
    metric = blueprint.target.metric(blueprint.scoring)
    if has_text_grades(blueprint):
        grades = blueprint.target.labels.tolist()
        return source.assignment(
            "scoring",
            call(metrics.make_scorer, metrics.cohen_kappa_score, labels=grades, weights="quadratic"),
        )
    if metric.needs_scale or blueprint.target.kind == "ordinal":
        has_link = metric.name.startswith("d2")
        nearest = call(metrics.make_scorer, metrics.d2_tweedie_score, power=1) if has_link else "r2"
        note = "" if metric.name == "d2_poisson" else f"The nearest that scikit-learn has to {metric.label}."
        return comment(note) + source.assignment("scoring", nearest)
    if metric.name.startswith("r2_"):
        is_weighted = len(blueprint.target.names) > 1 and metric.name == "r2_variance_weighted"
        weighted = call(metrics.make_scorer, metrics.r2_score, multioutput="variance_weighted")
        return source.assignment("scoring", weighted if is_weighted else "r2")
    known = [name for name in (metric.name, *metric.aliases) if name in metrics.get_scorer_names()]
    scoring = known[-1 if blueprint.target.n_classes > 2 else 0] if known else blueprint.scoring
    try:
        return source.assignment("scoring", _scorer(scoring, blueprint))
    except CannotWrite as value:
        return comment(f"Put your own scorer here: {str(value)!r} cannot be imported.") + "scoring = None"


def _scorer(scoring: Any, blueprint: Blueprint) -> str | Call:
    """Return a scorer's name, or else the call that makes it, which names the event if it must."""
    scorer = metrics.get_scorer(scoring)
    options = dict(scorer._kwargs)
    target = blueprint.target
    takes_event = "pos_label" in signature(scorer._score_func).parameters and "pos_label" not in options
    if takes_event and target.n_classes == 2 and (event := target.names.tolist()[target.positive or 0]) != 1:
        options["pos_label"] = event
    elif isinstance(scoring, str):
        return scoring
    if scorer._sign < 0:
        options["greater_is_better"] = False
    return call(metrics.make_scorer, scorer._score_func, response_method=scorer._response_method, **options)


def _tuning(blueprint: Blueprint, source: Module) -> str:
    folds = blueprint.folds
    arguments = ["X", "y"]
    lines = []
    if folds.has_groups and folds.group_source is None:
        arguments.append("groups")
        lines.append("    # groups names each row's subject: the reported score is for new subjects.")
    elif folds.has_groups:
        lines.append(f"    groups = {_cells(blueprint.container, folds.group_source, source)}")
    if folds.n_moments:
        arguments += ["times"] * (folds.time_source is None and not folds.follows_file)
        lines += _forward_folds(blueprint, source)
    elif folds.splitter is not None:
        arguments.append("cv")
        lines.append("    # cv takes the splitter or the splits that the diagnosis was given.")
    else:
        lines.append(source.assignment("cv", _splitter(blueprint), depth=1))
    if not folds.n_moments and folds.has_groups:
        lines.append(
            "    cv = list(cv.split(X, y, groups)) if hasattr(cv, 'split') else cv"
            if folds.splitter is not None
            else "    cv = list(cv.split(X, y, groups))"
        )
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
    return f"{source.inline(np.asarray)}({f'X[{key!r}]' if container.has_names else f'X.iloc[:, {key}]'})"


def _forward_folds(blueprint: Blueprint, source: Module) -> Iterator[str]:
    """Rows of one moment stay together, so the splitter splits the moments."""
    folds = blueprint.folds
    source.inline(np.unique)
    if folds.time_source is not None:
        times = _cells(blueprint.container, folds.time_source, source)
        is_text = folds.time_source not in blueprint.container.dtypes
        if is_text and (found := parser(folds.time_encoding, None)):
            reader = source.inline(found[0])
            times = f"{reader}.fit_transform(pd.DataFrame({times}))[:, 0]"
        yield f"    times = {times}"
    elif folds.follows_file:
        yield "    times = np.arange(len(y))  # the rows are in the order of time"
    else:
        yield "    # times gives each row's period: the rows list several series, one after another."
    n_folds = max(2, min(folds.n_folds, _MOST_FOLDS, folds.n_moments - 1))
    gap = min(folds.gap, folds.n_moments // (2 * (n_folds + 1)))
    splitter = call(TimeSeriesSplit, n_folds, gap=gap) if gap else call(TimeSeriesSplit, n_folds)
    yield "    moments, moment = np.unique(times, return_inverse=True)"
    yield f"    periods = {source.inline(splitter)}.split(moments)"
    yield "    sides = [(np.isin(moment, past), np.isin(moment, later)) for past, later in periods]"
    if folds.has_groups:
        yield "    # No subject is on both sides, so each period is tested a part of the subjects at a time."
        yield f"    part = np.unique(groups, return_inverse=True)[1] % {_PANEL_PARTS}"
        yield "    sides = [(a & (part != k), b & (part == k)) for a, b in sides for k in np.unique(part)]"
    yield "    cv = [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in sides if a.any() and b.any()]"
