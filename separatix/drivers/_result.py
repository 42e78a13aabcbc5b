"""What a driver analysis returns. ``drivers.schema.json`` describes every field."""

import json
import math
from dataclasses import dataclass
from typing import Any

from separatix._display.drivers import drivers_text
from separatix._display.plots import Axes, plot_drivers
from separatix._display.text import plain
from separatix.drivers._inputs import DriverSettings

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Association:
    """One target against one column, with no regard to the others."""

    attribute: str
    descriptor: str
    n_rows: int
    r: float
    p_value: float
    q_value: float
    jackknife_se: float
    influence_robust: bool
    significant: bool


@dataclass(frozen=True)
class Attribute:
    """How well the columns together predict one target."""

    attribute: str
    n_rows: int
    n_rows_dropped: int
    n_cells_filled: int
    n_groups: int | None
    cv: str
    n_folds: int
    n_components_cv: int
    q2_cv: float
    rmsep_cv: float
    f_critical: float
    predictable: bool


@dataclass(frozen=True)
class Descriptor:
    """The evidence that one column drives one target."""

    attribute: str
    descriptor: str
    correlation: float
    coefficient: float
    selectivity_ratio: float
    p_value: float
    p_value_fwer: float
    p_value_fwer_correlation: float
    jackknife_significant: bool
    cluster_jackknife_significant: bool
    is_predictive: bool
    cluster_id: int


@dataclass(frozen=True, repr=False)
class DriverAnalysis:
    """The result of :func:`find_drivers`. An attribute is a target, and a descriptor is a column of X.

    Observational data cannot rank the columns within a cluster: any of them may stand in for another.

    Attributes
    ----------
    per_attribute : tuple of Attribute
        Each target's Q² gate.
    descriptors : tuple of Descriptor
        Each column's evidence for each target; ``is_predictive`` is the verdict.
    associations : tuple of Association
        The marginal correlations.
    clusters : dict
        Each column's cluster id.
    excluded_attributes : dict
        The reason for each target that could not be analysed.
    notes : tuple of str
        What was dropped or filled, and what limits the answer.
    settings : DriverSettings
        The settings used.
    """

    per_attribute: tuple[Attribute, ...]
    descriptors: tuple[Descriptor, ...]
    associations: tuple[Association, ...]
    clusters: dict[str, int]
    excluded_attributes: dict[str, str]
    notes: tuple[str, ...]
    settings: DriverSettings

    @property
    def drivers(self) -> dict[str, list[list[str]]]:
        """For each target, the whole clusters that hold a driver, strongest first."""
        members: dict[int, list[str]] = {}
        for name, cluster in self.clusters.items():
            members.setdefault(cluster, []).append(name)
        found: dict[str, dict[int, list[str]]] = {row.attribute: {} for row in self.per_attribute}
        for row in sorted(self.descriptors, key=lambda row: -abs(row.correlation)):
            if row.is_predictive and row.cluster_id not in found[row.attribute]:
                found[row.attribute][row.cluster_id] = list(members[row.cluster_id])
        return {target: list(clusters.values()) for target, clusters in found.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return plain values. An undefined number is ``None``; a selectivity ratio may be ``math.inf``."""
        return {
            "schema_version": SCHEMA_VERSION,
            "drivers": self.drivers,
            "per_attribute": _records(self.per_attribute),
            "descriptors": _records(self.descriptors),
            "associations": _records(self.associations),
            "clusters": dict(self.clusters),
            "excluded_attributes": dict(self.excluded_attributes),
            "notes": list(self.notes),
            **vars(self.settings),
        }

    def to_json(self, indent: int | None = None) -> str:
        """Return :meth:`to_dict` as strict JSON, with ``"inf"`` for an infinite selectivity ratio."""
        values = self.to_dict()
        for row in values["descriptors"]:
            if row["selectivity_ratio"] == math.inf:
                row["selectivity_ratio"] = "inf"
        return json.dumps(values, indent=indent, allow_nan=False)

    def plot(self, target: str | None = None, *, top: int = 15, ax: Axes | None = None) -> Axes:
        """Draw the ``top`` columns of one target, by default the best predicted, and return the axes."""
        return plot_drivers(self.to_dict(), target, top, ax)

    def __repr__(self) -> str:
        return drivers_text(self.to_dict())


def _records(rows: tuple[Attribute | Descriptor | Association, ...]) -> list[dict[str, Any]]:
    return [plain(vars(row), keep_infinite=True) for row in rows]
