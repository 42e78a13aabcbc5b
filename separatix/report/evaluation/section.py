"""What the parts of an evaluation share."""

from inspect import getdoc
from typing import Any

import numpy as np

from separatix._arrays import ratio
from separatix.display.table import Table
from separatix.evidence.study import Study


class Section:
    """Reads a study, and shows its own methods."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def _view(self) -> Table:
        return Table.from_rows(members_of(type(self)))

    def __repr__(self) -> str:
        return repr(self._view())

    def _repr_html_(self) -> str:
        return self._view()._repr_html_()


def members_of(cls: Any, prefix: str = "") -> list[dict[str, str]]:
    """List a class's public members, each with the first line of its docstring."""
    return [
        {
            "use": f"{prefix}.{name}{'()' * callable(getattr(cls, name))}",
            "to": (getdoc(getattr(cls, name)) or "").split("\n")[0],
        }
        for name in vars(cls)
        if not name.startswith("_")
    ]


def mean_and_std(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the sample standard deviation along the last axis, passing over NaN."""
    count = (~np.isnan(values)).sum(-1)
    mean = ratio(np.nansum(values, -1), count, np.nan)
    squares = np.nansum((values - mean[..., None]) ** 2, -1)
    return mean, np.sqrt(ratio(squares, np.maximum(count - 1, 0), np.nan))
