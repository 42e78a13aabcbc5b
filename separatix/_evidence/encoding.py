"""The probes' reading of a raw table, for a caller's estimator that takes only numbers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

from separatix._arrays import Matrix, dense
from separatix._cohort.cohort import Cohort
from separatix._cohort.inputs import check_features
from separatix._cohort.preparation import Preparation, Reader, read_columns
from separatix._cohort.scaling import fit_scaling
from separatix.data.tables._containers import Features


class BuiltInEncoding(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a table into scaled numbers with no gaps. With ``sparse_output``, wide ones may stay sparse."""

    def __init__(self, sparse_output: bool = True) -> None:
        self.sparse_output = sparse_output

    def fit(self, X: Features, y: object = None) -> Self:
        columns, matrix = read_columns(check_features(X))
        self.preparation_ = Preparation(Reader([], columns.without_rows()), fit_scaling(matrix))
        return self

    def transform(self, X: Features) -> Matrix:
        matrix = self.preparation_(check_features(X))
        return (matrix if self.sparse_output else dense(matrix)).astype(float)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        names = self.preparation_.reader.columns.names
        scaling = self.preparation_.scaling
        return np.array(
            [*names[scaling.centred], *scaling.flag_names(names), *names[scaling.kept_sparse]], object
        )


def may_need_encoding(estimator: Any, cohort: Cohort) -> bool:
    """Tell whether X holds more than numbers, and the estimator has no reading of its own to be at fault."""
    if cohort.plan == "prefit" or len(cohort.inputs.X.shape) != 2 or _reads_columns(estimator):
        return False
    if any(reading.detail != "as it is" for reading in cohort.columns.readings):
        return True
    matrix = cohort.matrix
    return bool(np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any())


def takes_sparse(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse


def _reads_columns(estimator: Any) -> bool:
    """Behind another encoding, a step that picks or encodes columns would get the wrong ones."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    steps = [part for part in parts if isinstance(part, TransformerMixin)]
    tags = [get_tags(step).input_tags for step in steps if isinstance(step, BaseEstimator)]
    picks = any(isinstance(step, ColumnTransformer) for step in steps)
    return picks or any(each.categorical or each.string for each in tags)
