"""Tell which of two columns is the event and which the time."""

import re

import numpy as np

from separatix._messages import either, named, setting

_TIME = re.compile(r"time|durat|tenure|follow|surv|day|week|month|year|hour|^(t|os|pfs|stop)$", re.IGNORECASE)
_EVENT = re.compile(r"event|status|cens|dea[dt]|died|fail|relaps|recur|churn|observed|^e$", re.IGNORECASE)
_CENSORED = re.compile(r"censored|alive|survived", re.IGNORECASE)  # these flag the rows with no event
_NEGATED = re.compile(rf"(?<![a-z])not(?![a-z])|(?:un|non|not)[\W_]*(?:{_CENSORED.pattern})", re.IGNORECASE)


def flag_column(y: np.ndarray) -> int | None:
    """Return which of two numeric columns holds only 0 and 1, or 1 and 2, if the other could be a time."""
    if y.ndim != 2 or y.shape[1] != 2 or y.dtype.kind not in "iuf":
        return None
    flags = [at for at in (0, 1) if np.isin(y[:, at], (0, 1)).all() or np.isin(y[:, at], (1, 2)).all()]
    return flags[0] if len(flags) == 1 else None


def looks_like_survival(y: np.ndarray, names: list[str] | None) -> bool:
    """Say whether these are plainly a time and an event flag. Names, if there are any, must bear that out."""
    flag = flag_column(y)
    if flag is None or y[:, 1 - flag].min() < 0:
        return False
    if names is None or all(name.isdecimal() for name in names):
        return bool(y[:, flag].max() == 1 and y[:, 1 - flag].min() > 0)
    return bool(_TIME.search(names[1 - flag]) or _EVENT.search(names[flag]))


def flags_no_event(name: str) -> bool:
    return bool(_CENSORED.search(name) and not _NEGATED.search(name))


def event_and_time(y: np.ndarray, names: list[str] | None) -> tuple[np.ndarray, list[str] | None]:
    """Return the columns as (event, time), and their names. Of 1 and 2, 2 is the event, as in R."""
    flag = flag_column(y)
    if flag is None:
        remedy = either("Recode the flag", "Name the event with --event and --positive")
        raise ValueError(
            f"Survival needs {named('y')} to be two columns: a time, and an event flag of 0 (censored) "
            f"and 1. {remedy}, or pass {setting('target_mode', 'regression')}."
        )
    y = y[:, [flag, 1 - flag]].astype(float)
    if y[:, 0].max() == 2:
        y[:, 0] -= 1
    if names is None:
        return y, None
    event = names[flag]
    if flags_no_event(event):
        y[:, 0] = 1 - y[:, 0]
        event = f"not {event}"
    return y, [event, names[1 - flag]]
