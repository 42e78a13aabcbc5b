"""Arguments that name a column of the frame, in place of giving its values."""

from typing import Any

from sklearn.utils import _safe_indexing

from separatix._cohort.named_columns import column_position
from separatix.data.tables import _frames as frames
from separatix.data.tables._containers import column_labels


def take_named(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """Return X, y and the weights, with the columns that those two name moved out of X."""
    X = frames.native(X)
    labels = column_labels(X)
    names = y if _are_names(y, X, labels) else []
    if isinstance(y, str | int):
        names = [y]
    of_target = [_find(X, "y", name) for name in names]
    of_weights = [_find(X, "sample_weight", sample_weight)] if isinstance(sample_weight, str) else []
    taken = {*of_target, *of_weights}
    if not taken:
        return X, y, sample_weight
    if of_weights:
        (sample_weight,) = frames.columns_at(X, of_weights)
    if len(of_target) > 1:
        y = _safe_indexing(X, of_target, axis=1)
    elif of_target:
        (y,) = frames.columns_at(X, of_target)
    features = [at for at in range(X.shape[1]) if at not in taken]
    if not features:
        raise ValueError("The frame has no column besides the target. Pass some features too.")
    return _safe_indexing(X, features, axis=1), y, sample_weight


def named_groups(groups: Any, group_column: Any) -> tuple[Any, Any]:
    """Return ``groups`` and ``group_column``, with a name moved from the first to the second."""
    if not isinstance(groups, str):
        return groups, group_column
    if group_column not in (None, groups):
        raise ValueError("Pass either groups or group_column, not both.")
    return None, groups


def _are_names(y: Any, X: Any, labels: tuple | None) -> bool:
    """Tell a list of columns from a list of classes, which has an entry for each row."""
    if labels is None or not isinstance(y, list | tuple) or len(y) == X.shape[0]:
        return False
    return all(isinstance(name, str) for name in y) and not set(y).isdisjoint(labels)


def _find(X: Any, parameter: str, name: str | int) -> int:
    if column_labels(X) is None:
        raise ValueError(f"{parameter}={name!r} names a column, but X is no frame. Pass the values instead.")
    return column_position(X, parameter, name)
