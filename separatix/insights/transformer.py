"""The chosen terms as a scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from separatix._arrays import Matrix
from separatix._cohort.inputs import check_features
from separatix.data.tables import check_column_order
from separatix.insights.terms import Term, Units, with_terms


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

    def fit(self, X: Any, y: Any = None) -> "TermFeatures":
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
