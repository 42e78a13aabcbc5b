"""Correlations between columns that may have missing cells. Arrays are (columns, rows)."""

import numpy as np


def standardised(values: np.ndarray) -> np.ndarray:
    """Return rows whose dot products are correlations. Missing cells take their row's mean."""
    missing = np.isnan(values)
    values = values - np.fmax.reduce(values, axis=1, keepdims=True)
    values[missing] = 0
    values /= np.maximum(-values.min(1, keepdims=True), np.finfo(float).tiny)  # so that no square overflows
    values -= values.sum(1, keepdims=True) / np.maximum((~missing).sum(1, keepdims=True), 1)
    values[missing] = 0
    values /= np.maximum(np.sqrt(np.vecdot(values, values)), np.finfo(float).tiny)[:, None]
    return values


def strengths(values: np.ndarray) -> np.ndarray:
    """Return |r| for every pair, with zeros on the diagonal."""
    unit = standardised(values).astype(np.float32)
    strength = unit @ unit.T
    np.fill_diagonal(strength, 0)
    return np.abs(strength, out=strength)
