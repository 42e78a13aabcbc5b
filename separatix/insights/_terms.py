"""Squares, bends and products of scaled columns, their names, and the transformer that adds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from separatix._arrays import Matrix, dense, spread_rows
from separatix._cohort.cohort import Cohort
from separatix._cohort.inputs import check_features
from separatix._cohort.preparation import Columns
from separatix._cohort.scaling import Scaling
from separatix.data.tables._containers import check_column_order, column_labels

_ROWS_FOR_BULK = 1000
_NEAR_MEDIAN = 0.5  # in scaled units


@dataclass(frozen=True)
class Term:
    """The product of some scaled columns, each less its origin. A bend is cut off below zero."""

    kind: str  # "square", "bend" or "product"
    columns: tuple[int, ...]
    origins: tuple[float, ...]
    spread: float = 1.0  # divides the values, so that one penalty suits columns and terms alike

    def __call__(self, X: Matrix) -> np.ndarray:
        values = (dense(X[:, list(self.columns)]) - self.origins).prod(1)
        return (np.maximum(values, 0) if self.kind == "bend" else values) / self.spread


def with_terms(X: Matrix, terms: Sequence[Term]) -> Matrix:
    """Return the scaled columns, then the terms."""
    if not terms:
        return X
    added = np.column_stack([term(X) for term in terms]).astype(X.dtype)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(added)], format="csr")
    return np.hstack([X, added])


@dataclass(frozen=True, eq=False, repr=False)
class Units:
    """How the caller's X becomes scaled columns, and the way back. Nothing here has seen the target."""

    columns: Columns
    scaling: Scaling
    labels: tuple | None  # the columns of a frame
    bulk: np.ndarray  # the spread of most rows in each scaled column, which is small under a heavy tail

    @classmethod
    def of(cls, cohort: Cohort) -> Units:
        scaling = cohort.scaling
        scaled = cohort.scaled
        sample = scaled[spread_rows(scaled.shape[0], _ROWS_FOR_BULK)]
        bulk = np.ones(scaled.shape[1])
        sizes = 2 * np.median(np.abs(dense(sample[:, : len(scaling.centred)])), axis=0)
        bulk[: len(sizes)] = np.where(sizes > 0, sizes.clip(1e-4, 1), 1)
        return cls(cohort.columns.without_rows(), scaling, column_labels(cohort.raw(slice(1))), bulk)

    @cached_property
    def centre(self) -> np.ndarray:
        return np.r_[self.scaling.centre, np.zeros(len(self.scaling.flagged) + len(self.scaling.kept_sparse))]

    @cached_property
    def scale(self) -> np.ndarray:
        return np.r_[self.scaling.scale, np.ones(len(self.scaling.flagged)), self.scaling.sparse_scale]

    def names(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return each scaled column's name."""
        encoder = self.columns.encoder
        scaling = self.scaling
        names = self.columns.names if input_features is None else np.array(input_features, dtype=object)
        if encoder is not None:
            names = encoder.get_feature_names_out(input_features)
        flags = scaling.flag_names(names)
        return np.array(
            [*names[scaling.centred].tolist(), *flags, *names[scaling.kept_sparse].tolist()], object
        )

    def shown(self, column: int, origin: float) -> float:
        """Return a scaled value in the caller's units, to within a tenth of the column's spread."""
        magnitude = np.log10(self.scale[column] * self.bulk[column] * 1.2)
        digits = 1 - int(np.floor(magnitude))
        return round(float(origin * self.scale[column] + self.centre[column]), digits) + 0.0  # never -0.0

    def snapped(self, column: int, origin: float) -> float:
        """Return the scaled value that is exactly what `shown` gives."""
        return float((self.shown(column, origin) - self.centre[column]) / self.scale[column])

    def middle(self, column: int) -> float:
        """Return where a factor is measured from: the caller's zero if that is near the median."""
        zero = -self.centre[column] / self.scale[column]
        return float(zero) if abs(zero) < _NEAR_MEDIAN else self.snapped(column, 0)

    def formula(self, term: Term, names: np.ndarray) -> str:
        """Return a term as people write it, such as ``max(0, age - 40)``."""
        pairs = list(zip(term.columns, term.origins, strict=True))
        factors = [_less(names[column], self.shown(column, origin)) for column, origin in pairs]
        if term.kind == "bend":
            return f"max(0, {factors[0]})"
        factors = [text if text.isidentifier() else f"({text})" for text in factors]
        return f"{factors[0]}^2" if term.kind == "square" else " * ".join(factors)

    def __repr__(self) -> str:
        return f"<{len(self.scale):,} scaled columns>"


def _less(name: str, origin: float) -> str:
    return f"{name} {'-' if origin > 0 else '+'} {abs(origin):.15g}" if origin else name


class TermFeatures(TransformerMixin, BaseEstimator):
    """Turn raw X into scaled numeric columns, followed by a few squares, bends and products.

    Get one from ``report.nonlinear_terms().transformer``. The encoding, the scales and the terms are those
    of the diagnosis, and ``fit`` changes none of them, so the output has the same columns in every fold.
    Missing cells are filled and flagged. Wide sparse input stays sparse.

    Parameters
    ----------
    units : object
        How X is read and scaled.
    terms : tuple
        The terms to add.

    Attributes
    ----------
    scale_ : ndarray
        Divide a linear model's coefficients by this to get them in the units of the features' names.

    Examples
    --------
    >>> from separatix import diagnose
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> transformer = diagnose(X, X[:, 0] * X[:, 1] > 0).nonlinear_terms(max_terms=1).transformer
    >>> transformer.get_feature_names_out().tolist()
    ['x0', 'x1', 'x0 * x1']
    >>> transformer.fit_transform(X).shape
    (400, 3)
    """

    def __init__(self, units: Units, terms: tuple[Term, ...] = ()) -> None:
        self.units = units
        self.terms = terms

    def fit(self, X: Any, y: Any = None) -> TermFeatures:
        """Check that X has the columns that were diagnosed. Nothing is learnt."""
        self._checked(X)
        return self

    def transform(self, X: Any) -> Matrix:
        """Return the scaled columns, then the scaled terms."""
        scaled = self.units.scaling.transform(self.units.columns.transform(self._checked(X)))
        return with_terms(scaled[:, : len(self.units.scale)].astype(float), self.terms)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the columns' names, then each term's formula."""
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features must have {self.n_features_in_} names, one per column of X.")
        names = self.units.names(input_features)
        return np.array([*names, *(self.units.formula(term, names) for term in self.terms)], dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that were diagnosed."""
        return self.units.columns.n_given

    @property
    def scale_(self) -> np.ndarray:
        scale = self.units.scale
        return np.r_[scale, [scale[list(term.columns)].prod() * term.spread for term in self.terms]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"TermFeatures({self.get_feature_names_out()[len(self.units.scale) :].tolist()})"

    def _checked(self, X: Any) -> Any:
        X = check_features(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but TermFeatures is expecting {self.n_features_in_} features "
                "as input. Pass the columns that were diagnosed."
            )
        check_column_order(self.units.labels, X)
        return X
