"""Find the columns that drive each target."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri

from separatix._arrays import standardise, varies
from separatix._cohort.cohort import renumbered
from separatix._messages import either
from separatix.drivers._correlations import associations, collinear_clusters
from separatix.drivers._held_out import HeldOut, assign_folds, hold_out
from separatix.drivers._inputs import DriverSettings, NamedColumns, read_inputs
from separatix.drivers._pls import Block
from separatix.drivers._result import Attribute, Descriptor, DriverAnalysis
from separatix.drivers._shuffles import Tally, shuffles, tally_shuffles

MAX_PAIRS = 1_000_000

MIN_UNITS = 5  # rows or groups to leave out, for the gate to pass
_MAX_SHARE_DROPPED = 0.1  # of the rows, under missing="auto"
_CONSTANTS_LISTED = 5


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

    Notes
    -----
    The gate needs a held-out Q² above 0, on 5 or more rows or groups. They are left out one at a time, with
    the scaling redone each time; above 1,000 of them, in 20 folds. A target that fails the gate is not
    shuffled, and its permutation p-values are 1.

    Groups may differ in size. In a shuffle each takes another group's target mean, and its rows' departures
    from the mean change sign together or not at all. That is an exact test for a target that is constant
    within groups, and an approximate one otherwise.

    The marginal test behind "correlated only" is Pearson's r, with Benjamini-Hochberg over all pairs and a
    jackknife against single influential rows. With groups, its p-values come from a jackknife over them.

    A constant column is never a driver, and costs no rows. A constant target is left out, and is an error if
    no other remains. Time grows in step with the rows; that of the clusters, with the square of the columns.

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
            analysed.append(_analyse_target(name, y, X, groups, clusters, settings, rng))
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
        shown = ", ".join(constant[:_CONSTANTS_LISTED]) + (
            ", ..." if len(constant) > _CONSTANTS_LISTED else ""
        )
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


class UnusableTarget(ValueError):
    """The target cannot be analysed, for the reason given."""


def _analyse_target(
    name: str,
    y: np.ndarray,
    X: NamedColumns,
    groups: np.ndarray | None,
    clusters: np.ndarray,
    settings: DriverSettings,
    rng: np.random.Generator,
) -> tuple[Attribute, list[Descriptor]]:
    """Return the target's gate, and the evidence for each column."""
    rows, filled = _usable_rows(X.values, y, settings.missing)
    units = np.arange(rows.sum()) if groups is None else renumbered(groups[rows])
    _check_usable(y[rows], units, grouped=groups is not None)
    block = Block(standardise(X.values[rows]))
    y = standardise(y[rows, None])[:, 0]
    n = len(units)
    cross = y[None] @ block.values
    coefficients, fitted = block.fit(cross, min(settings.n_components, len(X.names), n - 2))
    components = int(fitted[0])
    folds = assign_folds(units, settings.random_state)
    held_out = hold_out(block, y, folds, components)
    gate = _gate(name, held_out, units, components, groups is not None, len(rows) - n, filled)
    r = (cross[0] / (n - 1)).clip(-1, 1)
    selectivity = Tally(block.selectivity(coefficients)[0])
    correlation = Tally(np.abs(r))
    if gate.predictable:
        shuffled = shuffles(y, units, settings.n_permutations, len(X.names), rng)
        tally_shuffles(block, shuffled, components, selectivity, correlation)
    deciding = correlation.p_values(familywise=True)
    alone = held_out.stable(settings.alpha)
    together = held_out.stable_together(clusters, np.sign(r), settings.alpha)
    fields = (  # in the order of Descriptor's
        r,
        coefficients[0],
        selectivity.observed,
        selectivity.p_values(familywise=False),
        selectivity.p_values(familywise=True),
        deciding,
        alone,
        together,
        (alone | together) & (deciding <= settings.alpha),
        clusters,
    )
    by_column = zip(X.names, *(field.tolist() for field in fields), strict=True)
    return gate, [Descriptor(name, *row) for row in by_column]


def _gate(
    name: str, held_out: HeldOut, units: np.ndarray, components: int, grouped: bool, dropped: int, filled: int
) -> Attribute:
    """Say whether the columns together predict the target's held-out rows."""
    n = len(units)
    n_units = int(units.max()) + 1
    n_folds = len(held_out.coefficients)
    q2 = 1 - held_out.press / (n - 1)
    return Attribute(
        attribute=name,
        n_rows=n,
        n_rows_dropped=dropped,
        n_cells_filled=filled,
        n_groups=n_units if grouped else None,
        cv="leave_one_out" if n_folds == n_units else "k_fold",
        n_folds=n_folds,
        n_components_cv=components,
        q2_cv=q2,
        rmsep_cv=(held_out.press / n) ** 0.5,
        f_critical=float(fdtri(n - 2, n - 3, 0.95)) if n > 3 else np.nan,
        predictable=bool(q2 > 0 and components > 0 and n_units >= MIN_UNITS),
    )


def _usable_rows(X: np.ndarray, y: np.ndarray, missing: str) -> tuple[np.ndarray, int]:
    """Return the rows to use, and how many of their cells are left to be filled with the mean."""
    rows = ~np.isnan(y)
    gaps = (np.isnan(X) & varies(X)).sum(1) * rows  # a constant column says nothing, so it costs no row
    few = np.count_nonzero(gaps) <= _MAX_SHARE_DROPPED * rows.sum()
    if missing == "drop" or (missing == "auto" and few):
        return rows & (gaps == 0), 0
    return rows, int(gaps.sum())


def _check_usable(y: np.ndarray, units: np.ndarray, grouped: bool) -> None:
    if len(y) < 3:
        raise UnusableTarget(f"it has {len(y)} usable rows, and needs {MIN_UNITS} to show a driver")
    if not varies(y):
        raise UnusableTarget("it is constant, and only a target that varies has drivers")
    if grouped and units.max() == 0:
        raise UnusableTarget(f"its rows are all in one group, and it needs {MIN_UNITS} to show a driver")
