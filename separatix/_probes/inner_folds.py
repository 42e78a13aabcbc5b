"""Quick random folds, for the choices that a fit makes on its own rows."""

import numpy as np

from separatix._cohort.folds import Splits, partition


def unit_codes(units: np.ndarray, at_least: int) -> np.ndarray:
    """Number the units from zero. If they are fewer than ``at_least``, each row is a unit."""
    found, codes = np.unique(units, return_inverse=True)
    return codes if len(found) >= at_least else np.arange(len(units))


def deal_parts(codes: np.ndarray, n_parts: int, seed: int) -> np.ndarray:
    """Return each row's part. Rows with one code share a part."""
    shuffled = np.random.default_rng(seed).permutation(codes.max() + 1)
    return shuffled[codes] % n_parts


def inner_splits(codes: np.ndarray, n_folds: int, seed: int) -> Splits:
    """Return splits that test each row once, and keep the rows with one code together."""
    return partition(deal_parts(codes, n_folds, seed))
