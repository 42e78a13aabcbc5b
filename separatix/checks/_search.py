"""A search whose best value lies at the end of its grid."""

from collections import Counter
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from separatix._messages import is_number
from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._model import CheckedModel, own_estimators

_MIN_VALUES = 3  # of two, one is always on the edge
# A parameter with one of these in its name cannot pass 1.
_SHARES = ("ratio", "subsample", "colsample", "fraction", "max_features", "max_samples", "max_df")

Edge = tuple[str, str, float]  # parameter, "lowest" or "highest", value


@check(
    "search_edge",
    "The search ended on the edge of its grid",
    "tip",
    "Extend the grid past that value.",
)
def search_edge(model: CheckedModel) -> Observation | None:
    """Read searches, RidgeCV and the like. Ties and natural limits, such as a depth of 1, do not count."""
    searches = [list(_searches(estimator)) for estimator in own_estimators(model)]
    if not any(searches):
        raise CheckNotApplicable("The model is not a search.")
    edges = [edge for fold in searches for edge in dict.fromkeys(e for each in fold for e in _edges(each))]
    counts = Counter(edge[:2] for edge in edges)
    values = {edge[:2]: edge[2] for edge in edges}
    found = {end: count for end, count in counts.items() if 2 * count > len(searches)}
    if not found:
        return None
    return Observation(
        " ".join(
            f"{name} took its {side} value, {values[name, side]:g}, in {count} of {len(searches)} folds."
            for (name, side), count in found.items()
        ),
        {
            name: {"edge": side, "value": values[name, side], "n_folds": n}
            for (name, side), n in found.items()
        },
    )


def _searches(estimator: Any) -> Iterator[Any]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _searches(step)
    elif hasattr(estimator, "best_params_") or _path(estimator):
        yield estimator
    for wrapped in ("best_estimator_", "regressor_"):
        if hasattr(estimator, wrapped):
            yield from _searches(getattr(estimator, wrapped))


def _path(estimator: Any) -> tuple[str, Any, Any] | None:
    """Return the parameter, the grid and the choice of an estimator that tunes its own penalty."""
    if isinstance(getattr(estimator, "Cs", None), str):  # from scikit-learn 1.10, alphas stand in its place
        return "alpha", estimator.alphas_, estimator.alpha_
    if hasattr(estimator, "Cs_") and hasattr(estimator, "C_"):
        return "C", estimator.Cs_, estimator.C_
    if hasattr(estimator, "alpha_") and np.ndim(getattr(estimator, "alphas", 0)) == 1:
        return "alpha", estimator.alphas, estimator.alpha_
    return None


def _edges(search: Any) -> Iterator[Edge]:
    if path := _path(search):
        name, grid, chosen = path
        yield from _edge(name, np.ravel(grid).tolist(), float(np.median(chosen)))
        return
    results = getattr(search, "cv_results_", {"params": []})
    for name, best in search.best_params_.items():
        if not _is_tied(search, name):
            yield from _edge(name, [each[name] for each in results["params"] if name in each], best)


def _is_tied(search: Any, name: str) -> bool:
    """A search gives a tie to the first candidate, which says nothing about what lies beyond it."""
    results = getattr(search, "cv_results_", {})
    refit = getattr(search, "refit", None)
    ranks = results.get(f"rank_test_{refit}" if isinstance(refit, str) else "rank_test_score", ())
    winners = {repr(results["params"][at].get(name)) for at, rank in enumerate(ranks) if rank == 1}
    return len(winners) > 1


def _edge(name: str, tried: list, best: Any) -> Iterator[Edge]:
    numbers = {value for value in tried if is_number(value)}
    if not isinstance(best, Real) or len(numbers) < _MIN_VALUES:
        return
    value = float(best)
    least_count = 2 if name.endswith("min_samples_split") else 1
    least = least_count if isinstance(best, Integral) else 0
    if best == min(numbers) and value not in (0, least):
        yield name, "lowest", value
    unlimited = any(each is None for each in tried) or (value == 1 and any(part in name for part in _SHARES))
    if best == max(numbers) and not unlimited:
        yield name, "highest", value
