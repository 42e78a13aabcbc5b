"""What labels the rows but is no feature: a frame's index, and text that the probes never parse."""

import re
from dataclasses import replace

import numpy as np

from separatix._arrays import factorize
from separatix._cohort.cohort import Cohort
from separatix._cohort.preparation import read_columns
from separatix.data.tables._containers import as_array, take_rows
from separatix.data.tables._frames import columns_at, is_frame, is_pandas, native

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PART = rf"[a-z]{{0,7}} ?(?P<number>\d\d?)|(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_PERIODS = [re.compile(form) for form in (rf"{_YEAR}\W?(?:{_PART})", rf"(?:{_PART})\W+{_YEAR}")]
_LAST_PART = re.compile(r"[\W_]+[^\W_]+(\.[a-zA-Z]\w*)?$")  # with a file's extension


def index_as_columns(cohort: Cohort) -> Cohort | None:
    """Return the cohort with the levels of its pandas index in place of its columns, if they say anything."""
    X = native(cohort.inputs.X)
    if not (is_frame(X) and is_pandas(X)):
        return None
    index = X.index
    is_plain = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    if is_plain or set(index.names) & set(X.columns) - {None}:
        return None
    names = ["index" if name is None else str(name) for name in index.names]
    levels = index[cohort.rows].set_names([None] * len(names)).to_frame(index=False).set_axis(names, axis=1)
    try:
        columns, matrix = read_columns(levels)
    except (TypeError, ValueError):  # an index may hold anything, and nobody asked for it to be read
        return None
    rows = np.arange(len(levels))
    inputs = replace(cohort.inputs, X=levels)
    return replace(cohort, inputs=inputs, rows=rows, sampled=rows, matrix=matrix, columns=columns, hidden=())


def texts_of(cohort: Cohort, source: int, rows: slice = slice(None)) -> tuple[list[str], np.ndarray]:
    """Return the distinct cells of one of the caller's columns, and each row's position among them."""
    X = cohort.inputs.X
    # A list of documents is one column.
    column = columns_at(X, [source])[0] if is_frame(X) else X.reshape(len(X), -1)[:, source]
    cells, _, missing = as_array(take_rows(column, cohort.rows[rows]))
    return factorize(np.where(missing, "", cells.astype(str)).tolist())


def period_of(text: str) -> float:
    """Return a number that orders months, quarters or weeks, or NaN.

    Examples
    --------
    >>> period_of("Dec 2017") < period_of("2018-01") < period_of("2018Q2") < period_of("Week 30, 2018")
    True
    """
    match = next(filter(None, (form.fullmatch(text.strip().lower()) for form in _PERIODS)), None)
    if match is None:
        return np.nan
    part = int(match["number"]) if match["number"] else 1 + _MONTHS.index(match["month"])
    return float(f"{match['year']}.{part:02}")


def stems_of(cohort: Cohort, source: int, rows: slice = slice(None)) -> np.ndarray:
    """Return a code for what identifiers such as "P012_3" share but for their last part."""
    texts, codes = texts_of(cohort, source, rows)
    return factorize([_LAST_PART.sub("", text) for text in texts])[1][codes]
