"""The source of a Pipeline, its grid, and the folds and the scorer to tune it with."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

from sklearn import metrics

from separatix._cohort.preparation import front_steps, is_sampler
from separatix._display.text import listed
from separatix._export.blueprint import Blueprint
from separatix._export.expression import Call, call
from separatix._export.pipeline import describe_pipeline, exportable
from separatix._export.roles import Roles, find_roles
from separatix._export.source import CannotWrite, Module, comment
from separatix._export.tuning import write_tuning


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
        "\n" + write_tuning(blueprint, source),
    ]
    notes = "".join(map(comment, _notes(blueprint, roles, family or blueprint.family)))
    return notes + "\n" + "\n\n".join([source.header(), *body]) + "\n"


def _notes(blueprint: Blueprint, roles: Roles, family: str) -> Iterator[str]:
    yield f"A model of the {family} family. pipeline.fit(X, y) fits it as it is, and tune searches the grid."
    if blueprint.preprocessor is None and roles.container.labels and roles.left_out:
        yield f"It does not read {listed([roles.container.labels[at] for at in roles.left_out])}."
    if blueprint.lacks_targets:
        yield "Leave out the rows that have no target first."
    if codes := blueprint.target_codes:
        yield f"The diagnosis took {' or '.join(f'{code:g}' for code in codes)} in y to mean no target."
    if blueprint.target.originals:
        yield "scikit-learn does not take these labels as they are: pass y.astype(str)."
    if blueprint.is_weighted:
        yield "The diagnosis weighted the rows, and tune does not."
    if any(is_sampler(step) for _, step in front_steps((), blueprint.preprocessor)):
        yield "The sampler is left out, because scikit-learn's Pipeline cannot hold one."
    if blueprint.folds.has_copies:
        yield "Some rows are copies of others. Drop them before tuning, or the folds will flatter the score."


def _scoring(blueprint: Blueprint, source: Module) -> str:
    metric = blueprint.target.metric(blueprint.scoring)
    if blueprint.has_text_grades:
        grades = blueprint.target.labels.tolist()
        kappa = call(metrics.make_scorer, metrics.cohen_kappa_score, labels=grades, weights="quadratic")
        return source.assignment("scoring", kappa)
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
    if takes_event and target.n_classes == 2 and (event := target.event_name) != 1:
        options["pos_label"] = event
    elif isinstance(scoring, str):
        return scoring
    if scorer._sign < 0:
        options["greater_is_better"] = False
    return call(metrics.make_scorer, scorer._score_func, response_method=scorer._response_method, **options)
