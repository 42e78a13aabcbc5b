"""Check what the caller passed, without copying X."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from separatix.data.hazards.sentinels import target_sentinels
from separatix.data.tables import as_array, is_table
from separatix.data.target_mode import infer_mode, mostly_unique
from separatix.data.targets import Target

MAX_OUTPUTS = 2000
_EXTREME = 1e60  # past this, or its inverse, the variance of a squared error can leave the range of a float


@dataclass(frozen=True)
class Inputs:
    """The caller's data. Every array has an entry for each row of X, usable or not."""

    X: Any
    target: Target
    weights: np.ndarray | None
    groups: np.ndarray | None
    usable: np.ndarray  # has a target and a positive weight
    n_without_target: int
    inferred: str | None  # why target_mode="auto" chose as it did
    target_codes: tuple[float, ...] = ()  # sentinels in y, whose rows count as having no target

    @cached_property
    def n_usable(self) -> int:
        return int(np.count_nonzero(self.usable))

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]


def check_inputs(
    X: Any, y: Any, sample_weight: Any, groups: Any, target_mode: str, raw: bool = False, strict: bool = True
) -> Inputs:
    """Validate and encode.

    With ``raw``, X is whatever the caller's own estimator takes. Without ``strict``, as for a few test rows,
    nearly every row may have a class of its own.
    """
    X = check_features(X, raw)
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values, names, missing = as_array(y)
    _check_length("y", values, X)
    if values.ndim == 2 and values.shape[1] == 1:
        values = column_or_1d(values, warn=target_mode == "classification" and names is None)
    weights = _check_weights(sample_weight, X)
    usable = ~missing if weights is None else ~missing & (weights > 0)
    if not usable.any():
        raise ValueError("Input y contains NaN in every row that has weight. Pass rows that have a target.")
    present = values if usable.all() else values[usable]
    inferred = None
    categorical = str(getattr(y, "dtype", "")) == "category"
    if target_mode == "auto":
        target_mode, inferred = (
            ("classification", "it is categorical") if categorical else infer_mode(present)
        )
    target, codes = _encode(present, names, target_mode, categorical), np.zeros(0)
    if target.kind == "regression" and (coded := target_sentinels(target.values)).any():
        codes, absent = np.unique(target.values[coded]), coded.any(1)
        missing = missing.copy()
        missing[np.flatnonzero(usable)[absent]] = True
        target, usable = target.take(~absent), usable & ~missing
    target = _spread(target, usable)
    if strict and target.kind == "singlelabel" and mostly_unique(len(target.names), len(present)):
        raise ValueError(
            f"y has {len(target.names):,} distinct values in {len(present):,} rows, too many for classes. "
            'Pass target_mode="regression" if it is a quantity.'
        )
    groups = _check_groups(groups, X)
    return Inputs(X, target, weights, groups, usable, int(missing.sum()), inferred, tuple(codes.tolist()))


def check_features(X: Any, raw: bool = False) -> Any:
    """Return X as a frame, an array or a CSR matrix. Cells are checked later, as rows are used."""
    if sparse.issparse(X):
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    if raw and _holds_records(X):
        return np.fromiter(X, dtype=object, count=len(X))
    if np.ma.isMaskedArray(X) and X.dtype.kind in "biuf":
        X = np.where(X.mask, np.nan, X.data) if np.ma.is_masked(X) else X.data
    if not is_table(X):
        X = np.asarray(X, dtype=object if isinstance(X, list) and _has_text(X) else None)
    if raw and len(X.shape) == 1:  # such as documents for a vectoriser
        return X
    if isinstance(X, np.ndarray):
        return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if len(X.shape) != 2 or 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}. Pass a table with at least one row and one column.")
    return X


def _holds_records(X: Any) -> bool:
    """Tell whether each row is a dict, as a DictVectorizer takes them."""
    listed = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return listed and len(X) > 0 and isinstance(X[0], dict)


def _has_text(rows: list) -> bool:
    return bool(rows) and np.asarray(rows[0]).dtype.kind in "US"


def _check_length(name: str, values: np.ndarray, X: Any) -> None:
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} has {values.ndim} dimensions. Pass one entry for each row of X.")
    if len(values) != X.shape[0]:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {X.shape[0]:,} rows and {name} has "
            f"{len(values):,}. Pass one entry for each row."
        )


def _check_weights(sample_weight: Any, X: Any) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights, _, missing = as_array(sample_weight)
    _check_length("sample_weight", weights, X)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf":
        raise ValueError("sample_weight must be one number for each row.")
    weights = weights.astype(float)
    if missing.any() or not np.isfinite(weights).all():
        raise ValueError("sample_weight has missing or infinite values. Give every row a finite weight.")
    if (weights < 0).any():
        raise ValueError("sample_weight has negative values. Use zero to leave a row out.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least some rows a positive weight.")
    return weights if 1 / _EXTREME < weights.max() < _EXTREME else weights / weights.max()


def _check_groups(groups: Any, X: Any) -> np.ndarray | None:
    if groups is None:
        return None
    values, _, missing = as_array(groups)
    _check_length("groups", values, X)
    if values.size != len(values):
        raise ValueError("groups has several columns. Pass one label for each row.")
    if missing.any():
        raise ValueError(f"groups is missing in {missing.sum():,} rows. Label those rows, or leave them out.")
    return _sorted_codes(values.ravel(), "groups")[1]


def _sorted_codes(values: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values and each row's position among them."""
    try:
        # A few rows show nearly every label, which spares sorting them all.
        found = np.unique(values[:: max(1, len(values) // 5000)])
        if len(found) > 1000:
            return np.unique(values, return_inverse=True)
        codes = np.searchsorted(found, values)
        unseen = values[found.take(codes, mode="clip") != values]
        if len(unseen):
            found = np.union1d(found, unseen)
            codes = np.searchsorted(found, values)
    except TypeError as error:
        raise ValueError(f"Unknown label type: {name} mixes text and numbers. Give it one type.") from error
    return found, codes


def _encode(y: np.ndarray, names: list[str] | None, target_mode: str, categorical: bool) -> Target:
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported in y. Pass its real and imaginary parts as columns.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("Input y contains infinity. Leave those rows out, or set them to NaN.")
    if y.ndim == 1 and target_mode == "classification":
        target = _encode_classes(y, categorical)
    else:
        y = y.reshape(len(y), -1)
        columns = np.array(names or range(y.shape[1]))
        target = _encode_labels(y, columns) if target_mode == "classification" else _encode_values(y, columns)
    if len(target.names) > MAX_OUTPUTS:
        raise ValueError(
            f"y has {len(target.names):,} classes or columns, and the limit is {MAX_OUTPUTS:,}. Merge or "
            'leave out the rare ones, or pass target_mode="regression" if y is a quantity.'
        )
    return target


def _encode_classes(y: np.ndarray, categorical: bool) -> Target:
    classes, codes = _sorted_codes(y, "y")
    if y.dtype.kind == "f" and not categorical and (classes != np.round(classes)).any():
        raise ValueError('Unknown label type: y is continuous. Pass target_mode="regression" to predict it.')
    return Target("singlelabel", codes, classes)


def _encode_labels(y: np.ndarray, names: np.ndarray) -> Target:
    labels = y == 1
    if not (labels | (y == 0)).all():
        raise ValueError(
            'A y with several columns must hold only 0 and 1. Pass target_mode="regression" for quantities, '
            "or diagnose one column of classes at a time."
        )
    return Target("multilabel", labels, names)


def _encode_values(y: np.ndarray, names: np.ndarray) -> Target:
    try:
        return Target("regression", y.astype(float, copy=False), names)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f'y is not numeric ({error}). Use target_mode="classification" for labels.'
        ) from error


def _spread(target: Target, usable: np.ndarray) -> Target:
    """Give the unusable rows a placeholder, so that positions stay those of X."""
    if usable.all():
        return target
    return target.take(np.maximum(np.cumsum(usable) - 1, 0))


def check_target_varies(target: Target) -> None:
    """Refuse a target that leaves nothing to predict."""
    constant = np.atleast_1d((target.values == target.values[0]).all(axis=0))
    if target.kind == "singlelabel" and constant[0]:
        only = target.names.tolist()[target.values[0]]
        raise ValueError(f"y has only one class ({only!r}). Pass rows from at least two classes.")
    if target.kind == "multilabel" and constant.all():
        raise ValueError("Every row of y has the same labels: only one class. Pass rows whose labels differ.")
    if target.kind == "regression" and constant.any():
        which = "y" if len(constant) == 1 else f"Column {target.names[constant].tolist()[0]!r} of y"
        raise ValueError(f"{which} is constant over {len(target):,} sample(s). Pass a target that varies.")
    if target.kind == "regression":
        for size in np.abs(target.values).max(0):
            if not 1 / _EXTREME <= size <= _EXTREME:
                raise ValueError(
                    f"The largest value in a column of y has size {size:.3g}, outside {1 / _EXTREME:g} to "
                    f"{_EXTREME:g}. Rescale y, or take its logarithm."
                )
