"""Inputs for the scripts: generated ones of many kinds, and those stored in a folder."""

import csv

import numpy as np
from scipy import sparse


def latent(n_rows, n_columns, n_outputs=1, seed=0):
    """Return correlated columns, and noisy outputs that are partly nonlinear in them."""
    rng = np.random.default_rng(seed)
    X = (
        rng.normal(size=(n_rows, n_columns))
        + rng.normal(size=(n_rows, 4)) @ rng.normal(size=(4, n_columns)) / 2
    )
    terms = np.column_stack([X[:, :8], X[:, 0] * X[:, 1], np.abs(X[:, 2])])
    return X, terms @ rng.normal(size=(terms.shape[1], n_outputs)) + 2 * rng.normal(size=(n_rows, n_outputs))


def binary(n_rows, n_columns=20):
    X, outputs = latent(n_rows, n_columns)
    return X, (outputs[:, 0] > np.quantile(outputs, 0.7)).astype(int)


def classes(n_rows, n_columns=20, n_classes=20):
    X, outputs = latent(n_rows, n_columns, n_classes)
    return X, ((outputs - outputs.mean(0)) / outputs.std(0)).argmax(1)


def labels(n_rows, n_columns=20, n_labels=10):
    X, outputs = latent(n_rows, n_columns, n_labels)
    return X, (outputs > np.quantile(outputs, 0.85, axis=0)).astype(int)


def regression(n_rows, n_columns=20):
    X, outputs = latent(n_rows, n_columns)
    return X, outputs[:, 0]


def survival(n_rows, n_columns=20):
    """Return columns, and for each row whether the event was seen, and when the follow-up ended."""
    X, outputs = latent(n_rows, n_columns)
    events, ends = np.random.default_rng(0).exponential(size=(2, n_rows))
    events *= np.exp(outputs[:, 0] / outputs.std())
    return X, np.column_stack([events < ends, np.minimum(events, ends)])


def text(n_rows, n_columns=20_000, words_per_row=40):
    """Return word counts that follow Zipf's law, and a class that some words give away."""
    rng = np.random.default_rng(0)
    words = (n_columns ** rng.random(n_rows * words_per_row)).astype(int) - 1
    rows = np.repeat(np.arange(n_rows), words_per_row)
    X = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(n_rows, n_columns))
    score = X[:, 10:300] @ rng.normal(size=290) + rng.normal(size=n_rows)
    return X, (score > np.median(score)).astype(int)


def listed_in(folder):
    """Return the rows of a folder's index.csv, by name."""
    with open(folder / "index.csv", newline="", encoding="utf-8") as file:
        return {entry["name"]: entry for entry in csv.DictReader(file)}


def stored_arrays(folder, name):
    """Return X, y and the groups (or None) of NAME.npz. A sparse X is stored as its CSR parts."""
    arrays = np.load(folder / f"{name}.npz")
    if "X" in arrays:
        X = arrays["X"]
    else:
        parts = tuple(arrays[f"X_{part}"] for part in ("data", "indices", "indptr"))
        X = sparse.csr_matrix(parts, shape=tuple(arrays["X_shape"]))
    return X.astype(float), arrays["y"], arrays.get("groups")
