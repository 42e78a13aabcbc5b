"""The analysis of one target: its rows, its gate and its shuffles."""

import numpy as np
from scipy.special import fdtri

from separatix._arrays import standardise, varies
from separatix.drivers.holdout import assign_folds, hold_out
from separatix.drivers.inputs import NamedColumns
from separatix.drivers.permutation import Tally, shuffles, tally_shuffles
from separatix.drivers.pls import Block
from separatix.drivers.result import Attribute, Descriptor
from separatix.drivers.settings import DriverSettings

MIN_UNITS = 5
_MAX_SHARE_DROPPED = 0.1


class UnusableTarget(ValueError):
    """The target cannot be analysed, for the reason given."""


def analyse_target(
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
    units = np.arange(rows.sum()) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    _check_usable(y[rows], units, grouped=groups is not None)
    block = Block(standardise(X.values[rows]))
    y = standardise(y[rows, None])[:, 0]
    n = len(units)
    cross = y[None] @ block.values
    coefficients, fitted = block.fit(cross, min(settings.n_components, len(X.names), n - 2))
    components = int(fitted[0])
    folds = assign_folds(units, settings.random_state)
    held_out = hold_out(block, y, folds, components)
    q2 = 1 - held_out.press / (n - 1)
    gate = Attribute(
        attribute=name,
        n_rows=n,
        n_rows_dropped=len(rows) - n,
        n_cells_filled=filled,
        n_groups=None if groups is None else int(units.max()) + 1,
        cv="leave_one_out" if folds is units else "k_fold",
        n_folds=int(folds.max()) + 1,
        n_components_cv=components,
        q2_cv=q2,
        rmsep_cv=(held_out.press / n) ** 0.5,
        f_critical=float(fdtri(n - 2, n - 3, 0.95)) if n > 3 else np.nan,
        predictable=bool(q2 > 0 and components > 0 and units.max() + 1 >= MIN_UNITS),
    )
    r = (cross[0] / (n - 1)).clip(-1, 1)
    selectivity = Tally(block.selectivity(coefficients)[0])
    correlation = Tally(np.abs(r))
    if gate.predictable:
        shuffled = shuffles(y, units, settings.n_permutations, len(X.names), rng)
        tally_shuffles(block, shuffled, components, selectivity, correlation)
    deciding = correlation.p_values(familywise=True)
    alone = held_out.stable(settings.alpha)
    together = held_out.stable_together(clusters, np.sign(r), settings.alpha)
    fields = (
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
