"""Take every measure on one sample, and say why where one cannot be taken."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from separatix._extras import require
from separatix._messages import check_choice, setting
from separatix._targets import Target
from separatix.geometry._directions import View, curved_axes, linear_axes, make_view, target_axes
from separatix.geometry._explanation import MIN_SUPPORT, AllMeasures, explain
from separatix.geometry._neighborhoods import (
    Mixing,
    measure_boundary,
    measure_graph,
    measure_mixing,
    measure_persistence,
)
from separatix.geometry._sample import Sample, draw_sample
from separatix.geometry._space import Neighborhoods, centred_gram, find_neighbors, measure_shape

SECTIONS = ("geometry", "neighborhood", "boundary", "graph", "topology")
TOPOLOGIES = ("off", "graph", "persistent")
MIN_ROWS = 8
_MIN_OUTSIDE_UNIT = 3  # rows outside the largest unit, which are all the neighbours that its rows can have
_LITTLE_MIXING = 0.15


Measured = dict[str, Any]


@dataclass(frozen=True)
class Geometry:
    """The shape of a dataset.

    Attributes
    ----------
    geometry, neighborhood, boundary, graph, topology : dict
        Plain values. ``status`` is "available", or else "unavailable" or "not_requested"
        with a ``reason``.
    view : View
        A sample of the rows in two dimensions.
    overlap_score, fragmentation_score, topology_score : float or None
        In [0, 1], or None where the measure behind it is missing.
    explanation : tuple of str
        At most two sentences on why a verdict may have come out as it did. There are none where the
        sample, or a typical class in it, is too small to support them.

    Notes
    -----
    The sample draws evenly from the classes, which all carry the same total weight, and from as many groups
    as it can. Distances are Euclidean. Copies of a row count once, with their weights added.

    The keys of ``geometry``:

    effective_rank
        How many directions share the variance: trace(C)² / trace(C²) of the covariance.
    intrinsic_dimension
        From how fast distance grows between the 5th and the 10th neighbour. It runs low above about 10, and
        is None when most rows are tied.
    distance_concentration
        1 less the relative spread of a row's distances: about 0.5 in a plane, and near 1 when all rows are
        equally far apart.
    tied_fraction
        The share of rows at distance 0 from a neighbour.

    Of ``neighborhood``:

    observed, shuffled, ratio
        Half the mean squared difference of target from the 5 nearest rows (for classes, the share of unlike
        neighbours); its expected value for shuffled targets; and the first over the second.
    ratio_at_zero_distance
        The ratio extrapolated to coinciding rows: noise stays, and a fine pattern fades. It is meaningful in
        few dimensions only.
    z_score
        How clearly neighbours are alike. All links between two groups count once.
    linear_ratio, curved_ratio
        The ratio along the target's directions (see `View`), or None.

    Of ``boundary``, which is traced only when ``z_score`` exceeds 3, so from five groups on. Noisy labels are
    first smoothed by a vote among neighbours.

    sides
        The classes that hold a region; otherwise 2, the halves of the output that neighbours share most.
    regions
        Connected patches of one side, each grown from rows whose close neighbours all agree.
    components
        Pairs of unlike regions that touch: 1 for a line, 12 for a 3 x 3 checkerboard, 0 across an empty gap.
    boundary_fraction
        The share of rows with a close neighbour on another side.

    Of ``graph``:

    components, largest_component_fraction
        The pieces of the graph that links each row to its 10 nearest.

    Of ``topology``, from ripser on at most 150 evenly spread landmarks:

    clusters
        Groups of landmarks more than 4 spacings apart. A lone outlier counts.
    loops, loop_strength, longest_loops
        The loops that live for over 0.6 of the radius at which they close; the greatest such share; and the
        birth and death of up to 10.

    The scores:

    overlap_score
        The least of the three ratios, and at most 1. It is 0 where neighbours agree.
    fragmentation_score
        The chance that two rows of one side lie in different regions. It is 0 where a linear score separates
        about as well as neighbours do.
    topology_score
        The share of rows outside the graph's largest piece, or the strength of a counted loop if greater.
    """

    geometry: Measured
    neighborhood: Measured
    boundary: Measured
    graph: Measured
    topology: Measured
    view: View
    overlap_score: float | None = None
    fragmentation_score: float | None = None
    topology_score: float | None = None
    explanation: tuple[str, ...] = ()

    @property
    def sections(self) -> dict[str, Measured]:
        """The five sections by name."""
        return {name: getattr(self, name) for name in SECTIONS}

    @property
    def skipped(self) -> tuple[tuple[str, str], ...]:
        """The name and reason of each section that is not available."""
        return tuple(
            (name, section["reason"]) for name, section in self.sections.items() if section["reason"]
        )


def describe_geometry(
    points: Any,
    target: Target,
    weights: np.ndarray | None,
    units: np.ndarray | None,
    *,
    topology: str = "graph",
    seed: int = 0,
) -> Geometry:
    """Describe how the rows lie and how the target lies among them, from at most 1,200 rows.

    Parameters
    ----------
    points : float32 ndarray or CSR matrix of shape (rows, columns)
        Imputed and scaled features.
    target : Target
        The encoded target.
    weights : ndarray of shape (rows,) or None
        Row weights. Rows of weight 0 are left out.
    units : integer ndarray of shape (rows,) or None
        Rows with one code are copies or one subject, and never each other's neighbours.
    topology : {"off", "graph", "persistent"}
        "persistent" needs the ``topology`` extra.
    seed : int
        Fixes the sample.

    Returns
    -------
    Geometry

    Examples
    --------
    >>> from separatix.data.targets import Target
    >>> points = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
    >>> target = Target("singlelabel", (points[:, 0] > 0).astype(int), np.array(["left", "right"]))
    >>> describe_geometry(points, target, None, None).boundary["components"]
    1
    """
    check_choice("topology", topology, TOPOLOGIES)
    ripser = require("ripser", "topology") if topology == "persistent" else None
    weights = np.ones(len(target)) if weights is None else np.asarray(weights, np.float64)
    units = np.arange(len(target)) if units is None else units
    rng = np.random.default_rng(seed)
    sample = draw_sample(points, target, weights, units, rng)
    gram = centred_gram(sample.points)
    if reason := _why_no_neighbors(sample, gram):
        none = np.empty((len(sample), 0))
        view = make_view(points, sample, none, none, rng)
        return Geometry(view=view, **{name: _missing(reason) for name in SECTIONS})  # type: ignore[arg-type]

    space = find_neighbors(gram, sample.units, rng)
    shape = measure_shape(gram, space, points.shape[1])
    targets = target_axes(sample, rng)
    linear = linear_axes(sample, targets)
    curved = curved_axes(sample, targets)
    fields: dict[str, Any] = {
        "geometry": _available(shape, n_samples=len(sample), n_features=points.shape[1]),
        "view": make_view(points, sample, linear, curved, rng),
        **_topology_fields(space, topology, ripser),
    }
    if reason := _why_no_mixing(sample):
        return Geometry(neighborhood=_missing(reason), boundary=_missing(reason), **fields)
    mixing = measure_mixing(sample, space)
    # Directions that span the data have the same neighbours, and little mixing leaves little to gain.
    worth_a_search = curved.shape[1] < points.shape[1] and mixing.ratio > _LITTLE_MIXING
    found = AllMeasures(
        shape,
        mixing,
        linear=_mixing_along(linear, sample, rng),
        curved=_mixing_along(curved, sample, rng) if worth_a_search else None,
        boundary=measure_boundary(sample, space, mixing.noisy) if mixing.clear else None,
    )
    return Geometry(**fields, **_target_fields(sample, found))


def _why_no_neighbors(sample: Sample, gram: np.ndarray) -> str | None:
    if len(sample) < MIN_ROWS:
        return f"There are fewer than {MIN_ROWS} distinct rows."
    if not gram.diagonal().max() > 0:
        return "The sampled rows all have the same features."
    if len(sample) - np.bincount(sample.units).max() < _MIN_OUTSIDE_UNIT:
        return "Nearly all rows belong to one group, and rows of a group are not neighbours."
    return None


def _why_no_mixing(sample: Sample) -> str | None:
    if not sample.targets.any():
        return "The target is the same in all sampled rows."
    if sample.has_classes and len(np.unique(sample.strata[sample.peers > 0])) < 2:
        return "Fewer than two classes occur in more than one sampled row or group."
    return None


def _mixing_along(axes: np.ndarray, sample: Sample, rng: np.random.Generator) -> Mixing | None:
    if not axes.shape[1]:
        return None
    return measure_mixing(sample, find_neighbors(np.dot(axes, axes.T.copy()), sample.units, rng))


def _target_fields(sample: Sample, found: AllMeasures) -> dict[str, Any]:
    if found.boundary:
        boundary = _available(found.boundary, fragmentation=found.fragmentation)
    elif found.mixing.clear:
        boundary = _missing("Too few rows have only like neighbours to trace a boundary.")
    elif sample.support < MIN_SUPPORT:
        boundary = _missing("Too few independent rows or groups share a target value to trace a boundary.")
    else:
        boundary = _missing("Neighbours are not clearly alike in the target, so they trace no boundary.")
    return {
        "neighborhood": _available(
            found.mixing,
            linear_ratio=found.linear and found.linear.ratio,
            curved_ratio=found.curved and found.curved.ratio,
        ),
        "boundary": boundary,
        "overlap_score": found.overlap,
        "fragmentation_score": found.fragmentation,
        "explanation": explain(sample, found),
    }


def _topology_fields(space: Neighborhoods, topology: str, ripser: Any) -> dict[str, Any]:
    if topology == "off":
        return {
            name: _missing(f"{setting('topology', 'off')} was set.", "not_requested")
            for name in ("graph", "topology")
        }
    graph = measure_graph(space)
    score = 1 - graph.largest_component_fraction
    section = _missing(
        f"Persistent homology runs only with {setting('topology', 'persistent')}.", "not_requested"
    )
    if ripser:
        persistence = measure_persistence(space, ripser)
        section = _available(persistence)
        score = max(score, persistence.loop_strength if persistence.loops else 0.0)
    return {
        "graph": _available(graph, n_neighbors=space.neighbors.shape[1]),
        "topology": section,
        "topology_score": score,
    }


def _available(measures: Any, **more: Any) -> Measured:
    return {"status": "available", "reason": None, **asdict(measures), **more}


def _missing(reason: str, status: str = "unavailable") -> Measured:
    return {"status": status, "reason": reason}
