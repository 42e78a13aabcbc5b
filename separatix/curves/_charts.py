"""Turn series into the lines of each kind of chart, calibration's bins and smooth curve among them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix._arrays import ratio
from separatix._display.pictures import Chart, Line
from separatix.curves._series import (
    RANK_SLACK,
    Population,
    Ranking,
    Series,
    avoided,
    band,
    divide,
    grid,
    treat_all,
)

_BINS = 10


# Interpolating onto a grid needs only the fits at the rows beside each grid point. Cut the rows at the
# edges and centres of those fits' windows: within a piece, all that a fit sums is a polynomial of degree 11
# or less. Twelve weighted nodes with the piece's moments therefore stand for its rows, however many.


_NODES = np.polynomial.chebyshev.chebpts1(12)
_WEIGHTS_FROM_MOMENTS = np.linalg.inv(np.vander(_NODES, increasing=True))


def lowess(ranking: Ranking, outcomes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Smooth the outcomes over the nearest two thirds of the rows, and interpolate at ``points``."""
    probs = ranking.probs
    after = probs.searchsorted(points)
    centres = np.unique(probs[np.clip(np.r_[after - 1, after], 0, len(probs) - 1)])
    radii = ranking.radii(centres, np.floor(2 * ranking.ranks[-1] / 3 + RANK_SLACK))
    starts, stops = ranking.within(centres, radii)
    cuts = np.unique(np.r_[0, starts, probs.searchsorted(centres), stops, len(probs)])
    weights = np.diff(ranking.ranks)
    nodes, masses = _condense(probs, np.stack([weights, weights * outcomes[ranking.order]]), cuts)
    windows = map(slice, cuts.searchsorted(starts), cuts.searchsorted(stops))
    fits = [
        _fit((nodes[pieces].ravel() - centre) / radius, masses[:, pieces].reshape(2, -1))
        for centre, radius, pieces in zip(centres, radii, windows, strict=True)
    ]
    return np.interp(points, centres, fits).clip(0, 1)


def _condense(probs: np.ndarray, masses: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each piece's nodes (pieces, 12), and the two masses at them (2, pieces, 12)."""
    first = probs[cuts[:-1]]
    last = probs[cuts[1:] - 1]
    sizes = np.diff(cuts)
    middle = (first + last) / 2
    half = (last - first) / 2
    local = ratio(probs - middle.repeat(sizes), half.repeat(sizes))
    moments = []
    for _ in _NODES:
        moments.append(np.add.reduceat(masses, cuts[:-1], axis=1))
        masses *= local
    return middle[:, None] + half[:, None] * _NODES, np.stack(moments, -1) @ _WEIGHTS_FROM_MOMENTS


def _fit(offsets: np.ndarray, masses: np.ndarray) -> float:
    """Return the height at offset 0 of the tricube-weighted line; the mean where offsets do not vary."""
    offsets = offsets.clip(-1, 1)
    kernel = 1 - np.abs(offsets * offsets * offsets)
    weights, events = masses * (kernel * kernel * kernel)
    total = weights.sum()
    mean = events.sum() / total
    centre = weights @ offsets / total
    offsets -= centre
    spread = weights @ (offsets * offsets)
    return mean - centre * (events @ offsets) / spread if spread > 1e-12 * total else mean


_PERCENTS = grid(0.01)


def binned_risk(series: Series) -> dict[str, np.ndarray]:
    """Return each occupied bin's ``decile``, weight ``n``, mean probability ``x`` and observed risk ``y``."""
    population = series.population
    deciles = _deciles(series)
    n = np.bincount(deciles, population.weights, _BINS)
    used = np.flatnonzero(n)
    if population.follow_up:
        risks = np.array([[population.follow_up.risk(np.flatnonzero(deciles == index)) for index in used]])
    else:
        counts = population.weighting.counts(2 * deciles + population.events, 2 * _BINS)
        by_outcome = counts.reshape(-1, _BINS, 2)[:, used]
        risks = by_outcome[..., 1] / by_outcome.sum(-1)
    x = np.bincount(deciles, population.weights * series.probs)[used] / n[used]
    columns = {"decile": used + 1, "n": n[used], "n_reals": n[used] * risks[0], "x": x, "y": risks[0]}
    lower, upper = band(risks)
    return columns if lower is None or upper is None else columns | {"y_lower": lower, "y_upper": upper}


def smooth_risk(series: Series, x: np.ndarray = _PERCENTS) -> dict[str, np.ndarray]:
    """Return the smoothed risk ``y`` at each probability ``x``."""
    ranking = series.ranking
    follow_up = series.population.follow_up
    if follow_up is None:
        return {"x": x, "y": lowess(ranking, series.population.events, x)}
    total = ranking.ranks[-1]
    nearest = min(total, max(10, np.floor(total / 5 + RANK_SLACK)))
    windows = list(zip(*ranking.within(x, ranking.radii(x, nearest)), strict=True))
    risks = {window: follow_up.risk(ranking.order[slice(*window)]) for window in set(windows)}
    return {"x": x, "y": np.clip([risks[window] for window in windows], 0, 1)}


def _deciles(series: Series) -> np.ndarray:
    """Return each row's bin. Tied rows go in input order, or else together by their average rank."""
    if series.split_ties:
        ranking = Ranking.of(series.probs, series.population.weights, stable=True)
        ranks = ranking.ranks[:-1]
    else:
        ranking = series.ranking
        edges = np.r_[0, np.flatnonzero(np.diff(ranking.probs)) + 1, len(ranking.probs)]
        middles = (ranking.ranks[edges[:-1]] + ranking.ranks[edges[1:]] - 1) / 2
        ranks = np.repeat(middles, np.diff(edges))
    deciles = np.empty(len(ranks), dtype=np.intp)
    deciles[ranking.order] = np.minimum(_BINS * (ranks + RANK_SLACK) / ranking.ranks[-1], _BINS - 1)
    return deciles


@dataclass(frozen=True)
class Reference:
    """A line whose height follows from x and the prevalence. If ``owned``, each population has its own."""

    name: str
    height: Callable[[np.ndarray, float], np.ndarray]
    owned: bool = False


@dataclass(frozen=True)
class Kind:
    """A curve's title, axis labels, the table columns on its axes, and its reference lines."""

    title: str
    labels: tuple[str, str]
    columns: tuple[str, str]
    references: tuple[Reference, ...]


_DIAGONAL = Reference("random_guess", lambda x, _: x)

KINDS = {
    "roc": Kind(
        "ROC curve",
        ("False positive rate", "Sensitivity"),
        ("false_positive_rate", "sensitivity"),
        (_DIAGONAL,),
    ),
    "precision_recall": Kind(
        "Precision-recall curve",
        ("Recall (sensitivity)", "Precision (PPV)"),
        ("sensitivity", "ppv"),
        (Reference("random_guess", lambda x, risk: np.full_like(x, risk), owned=True),),
    ),
    "gains": Kind(
        "Gains curve",
        ("Share predicted positive", "Sensitivity"),
        ("ppcr", "sensitivity"),
        (_DIAGONAL, Reference("perfect_model", lambda x, risk: np.minimum(x / risk, 1), owned=True)),
    ),
    "lift": Kind(
        "Lift curve",
        ("Share predicted positive", "Lift"),
        ("ppcr", "lift"),
        (
            Reference("random_guess", lambda x, _: np.ones_like(x)),
            Reference(
                "perfect_model", lambda x, risk: np.minimum(1 / risk, divide(np.ones(1), x)), owned=True
            ),
        ),
    ),
    "decision": Kind(
        "Decision curve",
        ("Probability threshold", "Net benefit"),
        ("chosen_cutoff", "net_benefit"),
        (
            Reference("treat_none", lambda x, _: np.zeros_like(x)),
            Reference("treat_all", treat_all, owned=True),
        ),
    ),
    "interventions_avoided": Kind(
        "Interventions avoided",
        ("Probability threshold", "Net interventions avoided per 100"),
        ("chosen_cutoff", "net_benefit_interventions_avoided"),
        (
            Reference("treat_all", lambda x, _: np.zeros_like(x)),
            Reference("treat_none", lambda x, risk: avoided(x, 0, risk), owned=True),
        ),
    ),
    "calibration": Kind(
        "Calibration",
        ("Predicted probability", "Observed risk"),
        ("x", "y"),
        (Reference("perfect_calibration", lambda x, _: x),),
    ),
}


Points = tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray | None]


@dataclass(frozen=True)
class Legend:
    """Names and colours. With one population and horizon, colour tells the model; else dash does."""

    series: Sequence[Series]

    @cached_property
    def models(self) -> list[str]:
        return list(dict.fromkeys(each.model for each in self.series))

    @cached_property
    def populations(self) -> list[Population]:
        return list(dict.fromkeys(each.population for each in self.series))

    def _where(self, population: Population) -> list[str]:
        several = any(other.name != population.name for other in self.populations)
        where = [population.name] if several else []
        if population.horizon is not None:
            where.append(f"horizon {population.horizon:.12g}")
        return where

    def label(self, series: Series) -> str:
        where = self._where(series.population)
        is_only_model = len(self.models) == 1 and len(self.populations) > 1
        return ", ".join(where if is_only_model else [series.model, *where])

    def line(self, series: Series, role: str, points: Points) -> Line:
        model = self.models.index(series.model)
        owner = series.population
        several = len(self.populations) > 1
        color = self.populations.index(owner) if several else model
        dash = model if several else 0
        identity = (series.model, owner.name, owner.horizon)
        return Line(role, series.model, self.label(series), *_defined(points), *identity, color, dash)

    def references(self, reference: Reference, x: np.ndarray) -> Iterator[Line]:
        text = reference.name.replace("_", " ").capitalize()
        if not reference.owned:
            yield Line("reference", reference.name, text, x[[0, -1]], reference.height(x[[0, -1]], np.nan))
            return
        several = len(self.populations) > 1
        for index, owner in enumerate(self.populations):
            # Each owned line bends or crosses zero at the prevalence.
            at = np.union1d(x, [owner.prevalence])
            points = _defined((at, reference.height(at, owner.prevalence), None, None))
            label = ", ".join([text, *self._where(owner)]) if several else text
            identity = (None, owner.name, owner.horizon)
            yield Line("reference", reference.name, label, *points, *identity, index if several else None)


def build_chart(series: Sequence[Series], kind: str, by: float, event: str | None) -> Chart:
    """Return one kind of curve for every series, with its reference lines."""
    spec = KINDS[kind]
    legend = Legend(series)
    steps = grid(by)
    lines = [line for each in series for line in _lines(each, kind, steps, legend)]
    for reference in spec.references:
        lines += legend.references(reference, np.union1d(steps, grid(0.01)))
    title = spec.title if event is None else f"{spec.title} (positive: {event})"
    return Chart(kind, title, *spec.labels, *_ranges(kind, series, lines, by), tuple(lines))


def _lines(series: Series, kind: str, steps: np.ndarray, legend: Legend) -> list[Line]:
    if kind == "calibration":
        return _calibration_lines(series, legend)
    x_column, y_column = KINDS[kind].columns
    if x_column == "chosen_cutoff":
        y = series.cells(series.threshold_cutoffs(steps)).benefits(steps)[y_column]
        lower, upper = band(y)
        return [legend.line(series, "curve", (steps, y[0], lower, upper))]
    rates = series.cells(_ranking_cutoffs(series, steps)).rates()
    x = rates[x_column]
    y = rates[y_column]
    # Precision and lift are undefined while nobody is positive; they start level with the first rows.
    y[:, 0] = np.where(np.isnan(y[:, 0]), y[:, 1], y[:, 0])
    if kind == "precision_recall":
        x, y = _stepped(x, y)
    return [legend.line(series, "curve", _traced(x, y))]


def _stepped(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cross wide gaps in recall, which ties leave, by a step: a straight line overstates precision."""
    after = np.flatnonzero(np.diff(x[0]) > 0.02) + 1
    return np.insert(x, after, x[:, after - 1], axis=1), np.insert(y, after, y[:, after], axis=1)


def _calibration_lines(series: Series, legend: Legend) -> list[Line]:
    bins = binned_risk(series)
    lowest, highest = series.ranking.probs[[0, -1]]
    # Beyond the data the smooth curve is flat and says nothing, so it is not drawn.
    x = np.unique(np.linspace(lowest, highest, 101))
    curve = legend.line(series, "curve", (x, smooth_risk(series, x)["y"], None, None))
    points = (bins["x"], bins["y"], bins.get("y_lower"), bins.get("y_upper"))
    return [legend.line(series, "bins", points), curve]


def _ranking_cutoffs(series: Series, steps: np.ndarray) -> np.ndarray:
    """Return the grid's cutoffs and the percentiles of all rows and of the events, highest first.

    The grid alone would draw a straight line where all probabilities are small.
    """
    events = series.population.events
    shares = grid(0.01)
    corners = Ranking.of(series.probs[events], series.population.weights[events]).quantiles(shares)
    cutoffs = np.r_[series.threshold_cutoffs(steps), series.rate_cutoffs(np.r_[steps, shares])]
    cutoffs = np.r_[cutoffs, corners, np.nextafter(corners, np.inf)]
    probs = series.ranking.probs
    return np.r_[probs, np.inf][np.unique(probs.searchsorted(cutoffs))][::-1]


def _traced(x: np.ndarray, y: np.ndarray) -> Points:
    """Return a curve whose x varies between resamples, with the band of their heights at the data's x."""
    heights = np.array([np.interp(x[0], *resample) for resample in zip(x, y, strict=True)])
    # At x = 0 or 1 every resample runs vertically, and has its own height at each cutoff.
    return x[0], y[0], *band(np.where(x == x[0], y, heights))


def _defined(points: Points) -> Points:
    x, y, lower, upper = points
    kept = np.isfinite(y)
    return x[kept], y[kept], None if lower is None else lower[kept], None if upper is None else upper[kept]


def _ranges(
    kind: str, series: Sequence[Series], lines: list[Line], by: float
) -> tuple[tuple[float, float], tuple[float, float]]:
    owned = [line for line in lines if line.population is not None]
    top = max(float((line.y if line.upper is None else line.upper).max(initial=0)) for line in owned)
    highest = max(max(float(each.probs.max()), each.population.prevalence) for each in series)
    if kind == "calibration":
        both = (0.0, min(1.0, 1.1 * max(top, highest)))
        return both, both
    if kind == "lift":
        return (0.0, 1.0), (0.0, top)
    if KINDS[kind].columns[0] != "chosen_cutoff":
        return (0.0, 1.0), (0.0, 1.0)
    # Past the highest probability every model treats nobody, and far below zero nothing is a choice.
    return (0.0, min(1.0, 1.1 * highest + 2 * by)), (-0.2 * top, top or 1.0)
