"""How long rows resemble those before them. A memory is the correlation at every lag, from 0."""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from separatix._cohort.standards import LEVEL

LAGS = 8  # noise thins a memory at every lag alike, so several lags together still show it
LASTING = 0.2  # a correlation as strong as this is memory that matters
_SPANS = 4  # of the memory make a block, so that most of its rows know nothing of the next


def autocorrelations(centred: np.ndarray) -> np.ndarray:
    """Return each column's memory, (columns, lags)."""
    size = fft.next_fast_len(2 * len(centred), real=True)
    sums = fft.irfft(np.abs(fft.rfft(centred.T, size)) ** 2, size)[:, : len(centred)]
    return sums / np.maximum(sums[:, :1], np.finfo(np.float32).eps)


def at_first_lag(centred: np.ndarray) -> np.ndarray:
    """Return each column's correlation between one row and the next."""
    squares = np.einsum("ij,ij->j", centred, centred)
    return np.einsum("ij,ij->j", centred[1:], centred[:-1]) / np.maximum(squares, np.finfo(np.float32).eps)


def memory_of(centred: np.ndarray) -> np.ndarray:
    return autocorrelations(centred).mean(0)


def by_chance(n_pairs: int, n_tests: int = 1) -> float:
    """Return the correlation that independent rows hardly ever pass."""
    return float(-ndtri(LEVEL / n_tests) / np.sqrt(n_pairs))


def remembers(memory: np.ndarray) -> bool:
    """Test the first lags, and any one: in a panel listed by date, a row follows one a period before."""
    periods = _periods(memory)
    at_first = memory[1 : LAGS + 1].mean() > by_chance(len(memory) * LAGS)
    return bool(at_first or periods.max() > max(LASTING, by_chance(len(memory), len(periods))))


def block_length(memory: np.ndarray) -> int:
    """Return a few times the lag at which most of what was remembered is forgotten."""
    if len(memory) <= LAGS or not remembers(memory):
        return 1
    period = 1 + int(_periods(memory).argmax())
    if memory[period] < memory[1] + LASTING:
        period = 1
    lag = period
    while _SPANS * lag < len(memory) and memory[lag : lag + period].max() > LASTING * memory[period]:
        lag *= 2
    return _SPANS * lag


def _periods(memory: np.ndarray) -> np.ndarray:
    """Return the memory from lag 1, as far as a period would recur often enough to be seen."""
    return memory[1 : max(2, len(memory) // LAGS)]
