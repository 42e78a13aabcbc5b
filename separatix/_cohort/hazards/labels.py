"""What labels the rows but is no feature: a frame's index, and text that the probes never parse."""

import re
from dataclasses import replace

import numpy as np

from separatix._arrays import factorize
from separatix._cohort.cohort import Cohort
from separatix._cohort.preparation import read_columns
from separatix.data.tables._dates import MONTHS
from separatix.data.tables._frames import is_frame, is_pandas, native

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PART = rf"[a-z]{{0,7}} ?(?P<number>\d\d?)|(?P<month>{'|'.join(MONTHS)})"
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
    except TypeError, ValueError:  # an index may hold anything, and nobody asked for it to be read
        return None
    rows = np.arange(len(levels))
    inputs = replace(cohort.inputs, X=levels)
    return replace(cohort, inputs=inputs, rows=rows, sampled=rows, matrix=matrix, columns=columns, hidden=())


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
    part = int(match["number"]) if match["number"] else MONTHS[match["month"]]
    return float(f"{match['year']}.{part:02}")


def stems_of(cohort: Cohort, source: int, rows: slice = slice(None)) -> np.ndarray:
    """Return a code for what identifiers such as "P012_3" share but for their last part."""
    texts, codes = factorize(cohort.texts(source, rows).tolist())
    return factorize([_LAST_PART.sub("", text) for text in texts])[1][codes]
