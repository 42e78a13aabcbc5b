"""Steps of an enclosing Pipeline that have already seen the target of these rows.

A few columns that were picked from noise look exactly like as many real ones, so the data cannot show it.
A Pipeline tells its last step nothing of the others, so it is looked up among the callers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import currentframe
from traceback import walk_stack
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

# Blind to the target, cross-fitted, and fitted on other rows.
_HARMLESS = ("VarianceThreshold", "TargetEncoder", "FrozenEstimator")
_CONTAINERS = ("steps", "transformers_", "transformer_list")


@dataclass(frozen=True)
class SupervisedStep:
    """It picked ``n_picked`` of ``n_given`` columns or, with None, projected them all."""

    name: str
    n_given: int
    n_picked: int | None
    is_mixed: bool  # by this step or a later one, so that a column's own strength says nothing


def supervised_upstream() -> tuple[SupervisedStep, ...]:
    """Return the supervised steps of every Pipeline whose last step is being fitted by this call."""
    callers = (frame for frame, _ in walk_stack(currentframe()))
    fitting = [frame.f_locals.get("self") for frame in callers if frame.f_code.co_name == "fit"]
    pipelines = {id(each): each for each in fitting if isinstance(each, Pipeline)}.values()
    enclosing = [each for each in pipelines if any(each.steps[-1][1] is inner for inner in fitting)]
    steps = [leaf for each in reversed(enclosing) for _, step in each.steps[:-1] for leaf in _leaves(step)]
    return tuple(filter(None, (_supervised(step, steps[at + 1 :]) for at, step in enumerate(steps))))


def _leaves(step: Any) -> Iterator[Any]:
    """Look inside pipelines, column transformers and unions."""
    if type(step).__name__ in _HARMLESS:
        return
    parts = [part for name in _CONTAINERS for part in getattr(step, name, ())]
    for _, inner, *_ in parts:
        yield from _leaves(inner)
    if not parts and hasattr(step, "n_features_in_"):
        yield step


def _supervised(step: Any, later: list[Any]) -> SupervisedStep | None:
    name = type(step).__name__
    if not hasattr(step, "get_support"):
        return SupervisedStep(name, step.n_features_in_, None, True) if _projects(step) else None
    picked = step.get_support()
    is_mixed = any(hasattr(each, "components_") for each in later)
    return None if picked.all() else SupervisedStep(name, len(picked), int(picked.sum()), is_mixed)


def _projects(step: Any) -> bool:
    if not (hasattr(step, "transform") and isinstance(step, BaseEstimator)):
        return False
    return is_classifier(step) or is_regressor(step) or get_tags(step).target_tags.required
