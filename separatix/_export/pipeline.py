"""The whole Pipeline: the steps in front, the columns, and a family's model."""

from collections.abc import Iterator
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from separatix._cohort.preparation import front_steps, is_sampler
from separatix._export.blueprint import Blueprint
from separatix._export.expression import Given, Variable, call
from separatix._export.families import Steps, design
from separatix._export.predictors import Tunable
from separatix._export.roles import Roles, find_roles
from separatix._export.steps import pandas, step
from separatix._messages import check_choice
from separatix._probes.registry import FAMILIES, MLP

_FAMILIES = {family.name: family for family in (*FAMILIES, MLP)}


def describe_pipeline(blueprint: Blueprint | None, family: str | None) -> Tunable:
    """Describe the Pipeline of a family, by default the recommended one, or say why there is none."""
    blueprint = exportable(blueprint)
    family = blueprint.family if family is None else family
    check_choice("family", family, _FAMILIES)
    roles = find_roles(blueprint)
    found = design(blueprint, roles, blueprint.best_probes.get(family, _FAMILIES[family].probes[0]))
    steps = {name: Tunable(node) for name, node in _front(blueprint, roles)}
    steps["columns"] = Tunable(Variable("columns", found.columns))
    return _joined(steps | _for_each_output(blueprint, found.steps))


def exportable(blueprint: Blueprint | None) -> Blueprint:
    if blueprint is None:
        raise ValueError("No probe could be fitted to these rows, so there is no model to take away.")
    if blueprint.target.kind == "survival":
        raise ValueError(
            "scikit-learn has no model for a survival target. Predict with this diagnostic itself, or fit "
            "the recommended family with scikit-survival."
        )
    if getattr(blueprint.target, "duration", None):
        raise ValueError("scikit-learn cannot fit durations. Convert y to a number of days, and fit again.")
    labels = blueprint.container.labels or ()
    n_names = sum(type(label) is str for label in labels)
    if n_names and (n_names < len(labels) or len(set(labels)) < len(labels)):
        raise ValueError(
            "scikit-learn refuses a frame whose column names repeat or mix text with other types. Give each "
            "column its own text name, and fit again."
        )
    return blueprint


def _joined(steps: Steps) -> Tunable:
    grid = {key: values for name, each in steps.items() for key, values in each.grid_under(name).items()}
    return Tunable(call(Pipeline, [(name, each.node) for name, each in steps.items()]), grid)


def _for_each_output(blueprint: Blueprint, steps: Steps) -> Steps:
    target = blueprint.target
    if target.class_names is not None or len(target.names) == 1:
        return steps
    each = _joined(steps) if len(steps) > 1 else steps["model"]
    wrapper = MultiOutputClassifier if target.mode == "classification" else MultiOutputRegressor
    return {"model": each.inside(wrapper, "estimator")}


def _front(blueprint: Blueprint, roles: Roles) -> Iterator[tuple[str, Any]]:
    if blueprint.preprocessor is not None and blueprint.hidden:
        yield "hide", _hiding(blueprint)
    for name, given in front_steps((), blueprint.preprocessor):
        if not is_sampler(given):  # scikit-learn's Pipeline cannot hold one
            yield name, Given(given)
    library = roles.container.library
    if roles.parsed and library != "pandas":
        to_pandas = call(FunctionTransformer, call(methodcaller, "to_pandas"))
        yield "to_pandas", to_pandas if library == "frame" else step(pandas().DataFrame)


def _hiding(blueprint: Blueprint) -> Any:
    """Give the columns that were left out one value, since the caller's preprocessor may count on them."""
    container = blueprint.container
    hide = dict(blueprint.preparation.reader.steps)["hide"]
    if container.library == "pandas" and container.has_names:
        cells = dict(zip(map(container.key, hide.columns), hide.row_, strict=True))
        return call(FunctionTransformer, pandas().DataFrame.assign, kw_args=cells)
    if container.library == "array" and not any(isinstance(cell, str) for cell in hide.row_):
        is_hidden = call(np.isin, call(np.arange, hide.n_features_in_), list(hide.columns))
        return step(call(partial, np.where, is_hidden, hide.row_[0]))
    raise ValueError(
        "Some columns were left out, and scikit-learn cannot hide them from a preprocessor in this kind of "
        "X. Pass a pandas frame with named columns, or drop them, and fit again."
    )
