"""Cells that lie far beyond what their column's own tail leads one to expect.

The tail's growth over one decade of ranks is carried on, so a heavy tail makes room for itself.
"""

import numpy as np
from scipy import sparse

from separatix._arrays import batches
from separatix._cohort.codes import MIN_REPEATS
from separatix._cohort.standards import EXCESS

_MIN_SIDE = 15  # cells on one side of the median, to judge a tail by
_OUTER = 0.02  # of those may be wild, and at least the three outermost
_INNER = 0.2  # from here to the outer cells, the growth is measured
_DECADES = 2.5  # a power law passes this in about one column of thirty, and a normal tail at 8 deviations


def find_limits(ordered: np.ndarray, vouched: np.ndarray) -> np.ndarray:
    """Return the lowest and highest value to let through, given sorted columns (columns, rows), NaN last.

    A column with wild cells ends at its last ordinary one. One whose wild cells include some of the
    ``vouched`` (columns, cells) has no limit.
    """
    fences = _fences(ordered)
    is_real = ((vouched < fences[0][:, None]) | (vouched > fences[1][:, None])).any(1)
    fences[:, is_real] = [[-np.inf], [np.inf]]
    n_below = (ordered < fences[0][:, None]).sum(1)
    n_within = (ordered <= fences[1][:, None]).sum(1)
    has_above = (ordered > fences[1][:, None]).any(1)
    each = np.arange(len(ordered))
    low = np.where(n_below > 0, ordered[each, n_below], fences[0])
    high = np.where(has_above, ordered[each, n_within - 1], fences[1])
    return np.array([low, high])


def find_sparse_limits(X: sparse.csr_array, vouched: np.ndarray) -> np.ndarray:
    """Return the limits of sparse columns. Only those that one cell all but fills get any."""
    limits = np.tile([[-np.inf], [np.inf]], X.shape[1])
    sizes = np.abs(np.nan_to_num(X.data))
    peaks = np.zeros(X.shape[1])
    np.maximum.at(peaks, X.indices, sizes)
    is_lopsided = 2 * peaks > np.bincount(X.indices, sizes, X.shape[1])
    suspects = np.flatnonzero(is_lopsided & (np.bincount(X.indices, minlength=X.shape[1]) >= _MIN_SIDE))
    for part in batches(len(suspects), X.shape[0]):
        values = X[:, suspects[part]].toarray()
        limits[:, suspects[part]] = find_limits(np.sort(values.T, axis=1), values[vouched].T)
    return limits


def wild_rows(values: np.ndarray) -> np.ndarray:
    """Return the rows that have a cell beyond the fences, even if these are drawn in by half."""
    ordered = np.sort(values.T, axis=1)
    centre = ordered[:, len(values) // 2]
    low, high = (_fences(ordered) + centre) / 2
    return np.flatnonzero(((values < low) | (values > high)).any(1))


def _fences(ordered: np.ndarray) -> np.ndarray:
    each = np.arange(len(ordered))
    n_missing = np.isnan(ordered).sum(1)
    last = np.maximum(ordered.shape[1] - n_missing - 1, 0)
    centre = ordered[each, (last + 1) // 2]
    reaches = []
    for beyond, end, inwards in ((np.less, 0, 1), (np.greater, last, -1)):
        count = beyond(ordered, centre[:, None]).sum(1)
        n_outer = np.maximum(MIN_REPEATS, _OUTER * count)
        n_inner = np.maximum(2 * n_outer, _INNER * count)
        ranks = np.minimum(last, [n_outer, n_inner]).astype(int)
        outer, inner = np.abs(ordered[each, end + inwards * ranks] - centre)
        with np.errstate(all="ignore"):
            reach = outer * np.maximum((outer / inner) ** _DECADES, EXCESS)
        reaches.append(np.where(count >= _MIN_SIDE, reach, np.nan))
    # The longer tail sets both, since the short side of a skewed column says little about its spread.
    reach = np.nan_to_num(np.fmax(*reaches), nan=np.inf, posinf=np.inf)
    centre = np.nan_to_num(centre)
    return np.array([centre - reach, centre + reach])
