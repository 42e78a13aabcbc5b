"""Find the columns that drive each target."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from separatix._arrays import varies
from separatix._messages import either
from separatix.drivers.clusters import collinear_clusters
from separatix.drivers.holdout import assign_folds
from separatix.drivers.inputs import NamedColumns, read_inputs
from separatix.drivers.marginal import associations
from separatix.drivers.result import Attribute, DriverAnalysis
from separatix.drivers.settings import DriverSettings
from separatix.drivers.target import MIN_UNITS, UnusableTarget, analyse_target

MAX_PAIRS = 1_000_000


def find_drivers(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    feature_names: Sequence[str] | None = None,
    target_names: Sequence[str] | None = None,
    n_components: int = 2,
    alpha: float = 0.05,
    n_permutations: int = 199,
    cluster_threshold: float = 0.95,
    missing: str = "auto",
    random_state: int = 0,
) -> DriverAnalysis:
    """Find the columns of ``X`` that carry the linear signal for each target in ``Y``.

    A column is a driver when a PLS model predicts the target on held-out rows, the column's correlation
    beats the best that any column reaches on shuffled targets, and its coefficient survives the jackknife.
    Near copies come back as one cluster, within which observational data cannot rank.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (rows, columns)
        Numbers, in at most 10,000 columns and 50 million cells.
    Y : array-like or data frame of shape (rows,) or (rows, targets)
        Numbers or booleans. Each target is analysed alone, on the rows where it is present.
    groups : array-like of shape (rows,), optional
        Labels of rows that belong together. Groups are left out and shuffled whole.
    feature_names, target_names : sequence of str, optional
        Names for the columns, in place of a frame's own.
    n_components : int, default=2
        The PLS components. Small or singular data gets fewer.
    alpha : float, default=0.05
        The accepted chance of any false driver for a target that is pure noise.
    n_permutations : int, default=199
        The shuffles of each target that passes the gate.
    cluster_threshold : float, default=0.95
        The absolute correlation that links two columns.
    missing : {"auto", "drop", "mean"}, default="auto"
        Drop the rows that miss a cell of ``X``, or fill the cell with its column's mean.
        ``"auto"`` drops, unless that would lose over a tenth of the rows.
    random_state : int, default=0
        The seed of the shuffles and folds.

    Returns
    -------
    DriverAnalysis

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 6))
    >>> find_drivers(X, X[:, 1] - 2 * X[:, 4] + rng.normal(size=100)).drivers
    {'y': [['x4'], ['x1']]}
    """
    settings = DriverSettings(n_components, alpha, n_permutations, cluster_threshold, missing, random_state)
    descriptors, targets, codes = read_inputs(X, Y, groups, feature_names, target_names)
    return _analyse(descriptors, targets, codes, settings)


def _analyse(
    X: NamedColumns, Y: NamedColumns, groups: np.ndarray | None, settings: DriverSettings
) -> DriverAnalysis:
    _check_work(X, Y)
    clusters = collinear_clusters(X.values, settings.cluster_threshold)
    rng = np.random.default_rng(settings.random_state)
    analysed = []
    excluded = {}
    for name, y in zip(Y.names, Y.values.T, strict=True):
        try:
            analysed.append(analyse_target(name, y, X, groups, clusters, settings, rng))
        except UnusableTarget as reason:
            excluded[name] = str(reason)
    if not analysed:
        raise ValueError(f"The target {Y.names[0]!r} cannot be analysed: {excluded[Y.names[0]]}.")
    gates = tuple(gate for gate, _ in analysed)
    folds = assign_folds(np.arange(len(X.values)) if groups is None else groups, settings.random_state)
    return DriverAnalysis(
        per_attribute=gates,
        descriptors=tuple(row for _, rows in analysed for row in rows),
        associations=associations(X, Y, folds, groups is not None, settings.alpha),
        clusters=dict(zip(X.names, clusters.tolist(), strict=True)),
        excluded_attributes=excluded,
        notes=tuple(_notes(X, gates, excluded, clusters)),
        settings=settings,
    )


def _check_work(X: NamedColumns, Y: NamedColumns) -> None:
    if len(X.names) * len(Y.names) > MAX_PAIRS:
        raise ValueError(f"The limit is {MAX_PAIRS:,} pairs of a column and a target. Pass fewer targets.")
    if not varies(X.values).any():
        column = either("column of X", "feature")
        raise ValueError(f"Every {column} is constant or empty. Pass at least one that varies.")


def _notes(
    X: NamedColumns, gates: tuple[Attribute, ...], excluded: dict[str, str], clusters: np.ndarray
) -> Iterator[str]:
    for name, reason in excluded.items():
        yield f"{name} was left out: {reason}."
    for gate in gates:
        yield from (f"{gate.attribute}: {note}." for note in _target_notes(gate))
    if constant := [X.names[column] for column in np.flatnonzero(~varies(X.values))]:
        shown = ", ".join(constant[:5]) + (", ..." if len(constant) > 5 else "")
        yield f"Constant or empty columns cannot be drivers ({len(constant)}): {shown}."
    if len(gates) > 1:
        yield "Each target is tested alone, so the chance of a false driver grows with their number."
    if clusters.max() + 1 < len(clusters):
        yield "Observational data cannot rank the columns within a cluster: any may stand in for another."


def _target_notes(gate: Attribute) -> Iterator[str]:
    if gate.n_rows_dropped:
        total = gate.n_rows + gate.n_rows_dropped
        yield f"dropped {gate.n_rows_dropped:,} of {total:,} rows for missing cells"
    if gate.n_cells_filled:
        yield f"filled missing cells ({gate.n_cells_filled:,}) with their column's mean"
    if gate.n_folds < MIN_UNITS:
        units = "groups" if gate.n_groups else "rows"
        yield f"showing a driver takes {MIN_UNITS} {units}, not {gate.n_folds}"
