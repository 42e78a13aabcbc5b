"""A column that gives the target away by where it is empty, or by how its gaps were filled."""

import numpy as np

from separatix._arrays import count_steps, ratio, summing
from separatix._cohort.standards import EXCESS, MIN_CASES, MIN_LEVELS
from separatix.checks._leak_suspects import FLATTERING, PROMISING, SHORTLIST, STRONG, Leak, least_evidence
from separatix.checks._view import DataView


def by_presence(view: DataView) -> list[Leak]:
    """Find columns that are filled for one class only, such as a refund or a reason for leaving."""
    target = view.cohort.target
    if target.n_classes < 2:
        return []
    blanks = _blanks(view)
    filled = _filled(view.screen, blanks)
    inside, outside = _shares(filled, target.values[view.screen_rows])
    lead = (inside - EXCESS * outside).max(1)
    best = np.argsort(-lead, kind="stable")[:SHORTLIST]
    best = np.sort(best[lead[best] > STRONG])
    if not len(best) or _is_usual(blanks, inside, outside):
        return []
    classes = target.values[view.rows]
    inside, outside = _shares(_filled(view.values(view.columns[best], view.rows), blanks[best]), classes)
    counts = np.bincount(classes)
    enough = np.minimum(counts, len(classes) - counts) >= least_evidence(view)
    is_alone = outside * (target.n_classes - 1) < target.leak_bars[0]
    is_large = inside > _least_shares(filled, blanks)[best, None]
    suspects = []
    for at, code in np.argwhere(enough & is_alone & is_large):
        name = view.name(view.columns[best[at]])
        label = str(target.names[code])
        how = f"has a value for {inside[at, code]:.0%} of class {label!r}, and for next to no other row"
        suspects.append(Leak(name, (name,), float(inside[at, code] - outside[at, code]), how))
    return suspects


def _blanks(view: DataView) -> np.ndarray:
    """Return what stands for nothing in each column: an amount's zero, a category's missing level, or NaN."""
    blanks = np.where(count_steps(view.screen, axis=1) >= MIN_LEVELS, 0, np.nan)
    blanks[np.searchsorted(view.columns, list(view.missing_levels))] = list(view.missing_levels.values())
    return blanks


def _is_usual(blanks: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> bool:
    """Say whether many amounts lean to one class, as the ink in pixels does. The best is then no leak."""
    leans = (inside - outside > STRONG) & (outside > FLATTERING)
    return bool(((blanks == 0) & leans.any(1)).sum() > SHORTLIST)


def _least_shares(filled: np.ndarray, blanks: np.ndarray) -> np.ndarray:
    """Return how much of a class each column must fill. Among many words, one may well mark half a topic."""
    is_amount = blanks == 0
    are_words = (is_amount & (filled.mean(1) < PROMISING)).sum() > SHORTLIST
    return np.where(is_amount & are_words, 1 - STRONG, PROMISING)


def _filled(values: np.ndarray, blanks: np.ndarray) -> np.ndarray:
    return ~np.isnan(values) & (values != blanks[:, None])


def _shares(flags: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of rows flagged in each class and outside it, each (flags, classes)."""
    counts = np.bincount(classes)
    inside = (summing(classes, len(counts)) @ flags.T).T
    outside = flags.sum(1, keepdims=True) - inside
    return ratio(inside, counts), ratio(outside, len(classes) - counts)


def by_absence(view: DataView) -> list[Leak]:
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
        Leak(name, (name,), match[at].max(), target.describe_split(int(match[at].argmax()), match[at].max()))
        for at, name in names.items()
    ]


def by_filling(view: DataView, tied: np.ndarray) -> list[Leak]:
    """Find, among the ``tied`` columns, those whose gaps got each class's own median or mean."""
    target = view.cohort.target
    suspects = []
    for column, values in zip(tied, view.values(tied, view.rows), strict=True):
        shares = _shares_at_own_peaks(values, target.values[view.rows], least_evidence(view))
        codes = np.flatnonzero(shares > FLATTERING)
        if len(codes) > 1:
            name = view.name(column)
            first, second = (f"{shares[code]:.0%} of class {str(target.names[code])!r}" for code in codes[:2])
            how = f"has one value for {first} and another for {second}, as if gaps were filled class by class"
            suspects.append(Leak(name, (name,), float(shares[codes].mean()), how))
    return suspects


def _shares_at_own_peaks(values: np.ndarray, classes: np.ndarray, evidence: float) -> np.ndarray:
    """Return the share of each class at its commonest value, if that is a peak in this class alone."""
    known = ~np.isnan(values)
    levels, codes = np.unique(values[known], return_inverse=True)
    counts = np.zeros((len(levels), classes.max() + 1))
    np.add.at(counts, (codes, classes[known]), 1)
    peaks = counts.argmax(0)
    elsewhere = np.delete(counts, peaks, axis=0)
    if len(elsewhere) < MIN_LEVELS:
        return np.zeros(0)
    usual = elsewhere.max(0)
    heights = counts.max(0)
    is_alone = (counts[peaks] > usual + 1).sum(1) == 1
    is_peak = (heights > EXCESS * usual) & (heights >= evidence)
    shares = np.zeros(len(peaks))
    for code in np.flatnonzero(is_peak & is_alone):
        if _is_central(levels[peaks[code]], values[known & (classes == code)]):
            shares[code] = heights[code] / np.count_nonzero(classes == code)
    return shares


def _is_central(peak: float, values: np.ndarray) -> bool:
    """Say whether the other values could have it as their median or mean, unlike a floor or a list price."""
    offsets = values[values != peak] - peak
    if len(offsets) < MIN_CASES or not offsets.min() < 0 < offsets.max():
        return False
    by_sign_and_size = (np.sign(offsets), offsets / np.abs(offsets).max())
    return any(abs(each.mean()) < EXCESS * each.std() / np.sqrt(len(each)) for each in by_sign_and_size)
