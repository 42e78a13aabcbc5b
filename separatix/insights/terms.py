"""Squares, bends and products of scaled columns, and their names in the caller's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separatix._arrays import Matrix, dense, spread_rows
from separatix._cohort.cohort import Cohort
from separatix._cohort.preparation import Columns
from separatix._cohort.scaling import Scaling
from separatix.data.tables import column_labels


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
    def of(cls, cohort: Cohort) -> "Units":
        scaling = cohort.scaling
        scaled = cohort.scaled
        sample, bulk = scaled[spread_rows(scaled.shape[0], 1000)], np.ones(scaled.shape[1])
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
        encoder, scaling = self.columns.encoder, self.scaling
        names = self.columns.names if input_features is None else np.array(input_features, dtype=object)
        if encoder is not None:
            names = encoder.get_feature_names_out(input_features)
        flags = scaling.flag_names(names)
        return np.array(
            [*names[scaling.centred].tolist(), *flags, *names[scaling.kept_sparse].tolist()], object
        )

    def shown(self, column: int, origin: float) -> float:
        """Return a scaled value in the caller's units, to within a tenth of the column's spread."""
        digits = 1 - int(np.floor(np.log10(self.scale[column] * self.bulk[column] * 1.2)))
        return round(float(origin * self.scale[column] + self.centre[column]), digits) + 0.0

    def snapped(self, column: int, origin: float) -> float:
        """Return the scaled value that is exactly what `shown` gives."""
        return float((self.shown(column, origin) - self.centre[column]) / self.scale[column])

    def middle(self, column: int) -> float:
        """Return where a factor is measured from: the caller's zero if that is near the median."""
        zero = -self.centre[column] / self.scale[column]
        return float(zero) if abs(zero) < 0.5 else self.snapped(column, 0)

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
