"""Check what the caller passed, without copying X."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from separatix._arrays import check_weights, sorted_codes
from separatix._cohort.codes import target_codes
from separatix._cohort.outcome import unpack, with_originals
from separatix._cohort.upstream import SupervisedStep
from separatix._messages import either, named
from separatix._targets import Quantities, Target, read_target
from separatix._targets.quantities import EXTREME
from separatix.data.tables._containers import (
    Features,
    as_array,
    index_in_another_order,
    is_table,
    take_rows,
)


@dataclass(frozen=True)
class FileOrigin:
    """The file that the rows were read from, with what its reader had to say."""

    n_rows: int
    is_sample: bool
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Inputs:
    """The caller's data. Every array has an entry for each row of X, usable or not."""

    X: Features
    target: Target
    weights: np.ndarray | None
    groups: np.ndarray | None
    usable: np.ndarray  # has a target and a positive weight
    n_without_target: int
    inferred: str | None  # why target_mode="auto" chose as it did
    misaligned: tuple[str, ...] = ()  # the arguments whose index is that of X in another order
    target_codes: tuple[float, ...] = ()  # sentinels in y, whose rows count as having no target
    file: FileOrigin | None = None
    group_source: int | None = None  # the column of X that gave the groups
    times: np.ndarray | None = None
    time_source: int | None = None
    target_name: str | None = None  # of a y that is one named column
    upstream: tuple[SupervisedStep, ...] = ()

    @cached_property
    def n_usable(self) -> int:
        return int(np.count_nonzero(self.usable))

    @property
    def n_weightless(self) -> int:
        return len(self.target) - self.n_without_target - self.n_usable

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def metadata(self, rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Return these rows' groups and the ``weights`` that they carry, each only if the caller gave any."""
        offered = {} if self.weights is None else {"sample_weight": weights}
        return offered if self.groups is None else {**offered, "groups": self.groups[rows]}

    def without_target_codes(self) -> Inputs:
        """Read codes such as -999 in a quantity as missing. That is for learning, never for a score."""
        if type(self.target) is not Quantities:
            return self
        values = self.target.values if self.usable.all() else self.target.values[self.usable]
        coded = target_codes(values, lambda rows: take_rows(self.X, np.flatnonzero(self.usable)[rows]))
        if not coded.any():
            return self
        usable = self.usable.copy()
        usable[self.usable] = ~coded.any(1)
        n_without_target = self.n_without_target + int(coded.any(1).sum())
        codes = tuple(np.unique(values[coded]).tolist())
        return replace(self, usable=usable, n_without_target=n_without_target, target_codes=codes)

    def configured(self, **options: Any) -> Inputs:
        """Return the inputs with the caller's options for the target."""
        return replace(self, target=self.target.configured(**options))

    def describe_misalignment(self) -> str:
        name = self.misaligned[0]
        return (
            f"X and {name} have the same index in different orders, and rows are paired by position. "
            f"To pair them by the index, pass {name}.loc[X.index]; to keep this pairing, {name}.to_numpy()."
        )

    def require_aligned(self) -> None:
        if self.misaligned:
            raise ValueError(self.describe_misalignment())


def check_inputs(
    X: Any,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    target_mode: str,
    raw: bool = False,
    for_fitting: bool = True,
) -> Inputs:
    """Validate and encode. With ``raw``, X is whatever the caller's own estimator takes."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    others = {"y": y, "sample_weight": sample_weight, "groups": groups}
    misaligned = tuple(name for name, other in others.items() if index_in_another_order(X, other))
    X = check_features(X, raw)
    y, declared = unpack(y)
    values, names, missing = _read_rows("y", y, X)
    if values.ndim == 2 and values.shape[1] == 1:
        values = column_or_1d(values, warn=target_mode == "classification" and names is None)
    weights = None if sample_weight is None else _read_weights(sample_weight, X)
    usable = ~missing if weights is None else ~missing & (weights > 0)
    if not usable.any():
        cause = either("Input y contains NaN", "The target is missing")
        raise ValueError(f"{cause} in every row that has weight. Pass rows that have a target.")
    present = values if usable.all() else values[usable]
    target, inferred = read_target(present, names, target_mode, declared, for_fitting)
    target = with_originals(target, y, values, usable)
    codes = None if groups is None else read_groups(groups, X)
    target = _spread(target, usable)
    name = names[0] if names and len(names) == 1 else None
    return Inputs(
        X, target, weights, codes, usable, int(missing.sum()), inferred, misaligned, target_name=name
    )


def check_features(X: Any, raw: bool = False) -> Features:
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
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return is_list and len(X) > 0 and isinstance(X[0], dict)


def _has_text(rows: list) -> bool:
    return bool(rows) and np.asarray(rows[0]).dtype.kind in "US"


def _read_rows(name: str, given: ArrayLike, X: Features) -> tuple[np.ndarray, list[str] | None, np.ndarray]:
    """Return an argument that has an entry for each row, its columns' names, and its missing rows."""
    values, names, missing = as_array(given)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} has {values.ndim} dimensions. Pass one entry for each row of X.")
    if len(values) != X.shape[0]:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {X.shape[0]:,} rows and {name} has "
            f"{len(values):,}. Pass one entry for each row."
        )
    return values, names, missing


def _read_weights(sample_weight: ArrayLike, X: Features) -> np.ndarray:
    weights, _, missing = _read_rows("sample_weight", sample_weight, X)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf":
        raise ValueError(f"{named('sample_weight')} must be one number for each row.")
    weights = check_weights(np.where(missing, np.nan, weights))
    return weights if 1 / EXTREME < weights.max() < EXTREME else weights / weights.max()


def read_groups(groups: ArrayLike, X: Features) -> np.ndarray:
    values, _, missing = _read_rows("groups", groups, X)
    if values.size != len(values):
        raise ValueError("groups has several columns. Pass one label for each row.")
    if missing.any():
        raise ValueError(
            f"{either('groups', 'The --groups column')} is missing in {missing.sum():,} rows. "
            "Label those rows, or leave them out."
        )
    return sorted_codes(values.ravel(), "groups")[1]


def _spread(target: Target, usable: np.ndarray) -> Target:
    """Give the unusable rows a placeholder, so that positions stay those of X."""
    if usable.all():
        return target
    return target.take(np.maximum(np.cumsum(usable) - 1, 0))
