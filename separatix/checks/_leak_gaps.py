"""A column that gives the target away by where it is empty."""

import numpy as np

from separatix._arrays import count_steps
from separatix._cohort.standards import MIN_CASES, MIN_LEVELS
from separatix.checks._leak_suspects import PROMISING, SHORTLIST, STRONG, Suspect, least_evidence
from separatix.checks._view import DataView


def by_zeros(view: DataView) -> list[Suspect]:
    """Find amounts that exist for one class only, such as spending that follows an approval."""
    target = view.cohort.target
    n_levels = count_steps(view.screen, axis=1)
    is_absent = np.nan_to_num(view.screen) == 0
    columns = view.columns[is_absent.any(1) & (n_levels >= MIN_LEVELS)]
    if target.n_classes != 2 or not len(columns):
        return []
    classes = target.values[view.rows]
    present = np.nan_to_num(view.values(columns, view.rows)) != 0
    shares = np.array([present[:, classes == code].mean(1) for code in (0, 1)])
    is_leak = (shares.min(0) < target.leak_bars[0]) & (shares.max(0) > 1 - STRONG)
    if np.bincount(classes).min() < least_evidence(view):
        return []
    suspects = []
    for at in np.flatnonzero(is_leak):
        name = view.name(columns[at])
        label = str(target.names[shares[:, at].argmax()])
        how = f"has an amount for {shares[:, at].max():.0%} of class {label!r}, and for next to no other row"
        suspects.append(Suspect(name, (name,), float(np.ptp(shares[:, at])), how))
    return suspects


def by_absence(view: DataView) -> list[Suspect]:
    """Find columns that are missing for just one class or label, or for one end of a quantity."""
    gaps = np.isnan(view.screen)
    columns = np.flatnonzero(gaps.any(1) & ~gaps.all(1))
    if not len(columns):
        return []
    target = view.cohort.target
    rows = view.rows
    promise = target.take(view.screen_rows).split_by(gaps[columns]).max(1)
    best = np.argsort(-promise, kind="stable")[:SHORTLIST]
    columns = np.sort(view.columns[columns[best[1 - promise[best] < PROMISING]]])
    if not len(columns):
        return []
    gaps = np.isnan(view.values(columns, rows))
    match = target.take(rows).split_by(gaps)
    enough = np.minimum(gaps.sum(1), (~gaps).sum(1)) >= MIN_CASES
    found = np.flatnonzero(enough & (match.max(1) >= 1 - target.leak_bars[2]))
    names = {at: view.name(columns[at]) for at in found}
    return [
        Suspect(
            name, (name,), match[at].max(), target.describe_split(int(match[at].argmax()), match[at].max())
        )
        for at, name in names.items()
    ]
