"""The caller's columns as blocks of scaled features: which go with a prediction, and which are alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from separatix._arrays import Matrix, dense, ratio, standardise, summing
from separatix._cohort.cohort import Cohort
from separatix._cohort.ranks import rank_scores

_ALIKE = 0.8  # the share of variance in common, which is a correlation of 0.9
_FEATURES_OF_A_COLUMN = 24  # its most variable levels or words stand for the rest
_NEGLIGIBLE = 1e-6  # an eigenvalue that only says that indicators add up to one


def feature_sources(cohort: Cohort) -> np.ndarray:
    """Return the caller's column behind each scaled feature. A flag of missing cells goes with its column."""
    scaling = cohort.scaling
    coded = np.array([column for column, _ in scaling.codes], dtype=np.intp)
    features = np.r_[scaling.centred, scaling.centred[scaling.flagged], coded, scaling.kept_sparse]
    encoder = cohort.columns.encoder
    return features if encoder is None else encoder.sources_[features]


@dataclass(frozen=True)
class Blocks:
    """Some rows of the scaled features, and the caller's column that each feature came from."""

    X: Matrix
    sources: np.ndarray

    def association(self, predicted: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return how closely each column's best feature, or its size, follows some output.

        The ``columns`` are sorted, and include every source.
        """
        outputs = standardise(predicted).astype(np.float32)
        of_features = np.maximum(_followed(self.X, outputs), _followed(abs(self.X), outputs))
        best = np.zeros(len(columns))
        np.maximum.at(best, np.searchsorted(columns, self.sources), of_features)
        return best

    def groups(self, columns: np.ndarray) -> list[np.ndarray]:
        """Group the columns that can stand in for each other. Each joins the first that it is like.

        Likeness is not passed on, or one chain of neighbours would swallow a whole spectrum.
        """
        is_alike = self._shared_variance(columns) > _ALIKE
        np.fill_diagonal(is_alike, True)
        is_free = np.ones(len(columns), dtype=bool)
        groups = []
        for first, alike in enumerate(is_alike):
            if is_free[first]:
                groups.append(columns[alike & is_free])
                is_free &= ~alike
        return groups

    def _shared_variance(self, columns: np.ndarray) -> np.ndarray:
        """Return each pair's mean squared canonical correlation of ranks, less what chance gives."""
        blocks = [self._main_features(column) for column in columns]
        ranks = rank_scores(dense(self.X[:, np.concatenate(blocks)]))
        correlations = ranks.T @ ranks / max(len(ranks) - 1, 1)
        ends = np.cumsum([len(block) for block in blocks])
        own = (slice(end - len(block), end) for block, end in zip(blocks, ends, strict=True))
        bases = [_whitening(correlations[part, part]) for part in own]
        basis = block_diag(*bases)
        sizes = np.array([each.shape[1] for each in bases])
        by_column = summing(np.repeat(np.arange(len(columns)), sizes), len(columns))
        shared = by_column @ (by_column @ (basis.T @ correlations @ basis) ** 2).T
        by_chance = np.maximum.outer(sizes, sizes) / len(ranks)
        return ratio(ratio(shared, np.minimum.outer(sizes, sizes)) - by_chance, np.maximum(1 - by_chance, 0))

    def _main_features(self, column: int) -> np.ndarray:
        features = np.flatnonzero(self.sources == column)
        if len(features) <= _FEATURES_OF_A_COLUMN:
            return features
        return features[np.argsort(-self._variances[features], kind="stable")[:_FEATURES_OF_A_COLUMN]]

    @cached_property
    def _variances(self) -> np.ndarray:
        return _variances(self.X)


def _variances(X: Matrix) -> np.ndarray:
    squares = np.einsum("ij,ij->j", X, X) if isinstance(X, np.ndarray) else (X * X).sum(0)
    return np.maximum(squares / X.shape[0] - X.mean(0) ** 2, 0)


def _followed(X: Matrix, outputs: np.ndarray) -> np.ndarray:
    return ratio(((X.T @ outputs) ** 2).max(1), _variances(X) + _NEGLIGIBLE)


def _whitening(correlations: np.ndarray) -> np.ndarray:
    """Return the map from features to uncorrelated directions of unit variance."""
    spectrum, vectors = np.linalg.eigh(correlations)
    kept = spectrum > _NEGLIGIBLE
    return vectors[:, kept] / np.sqrt(spectrum[kept])
