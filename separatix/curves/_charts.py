"""Turn series into the lines of each kind of chart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatix._display.pictures import Chart, Line
from separatix.curves._calibration import binned_risk, smooth_risk
from separatix.curves._measures import avoided, band, divide, treat_all
from separatix.curves._populations import Population
from separatix.curves._series import PERCENTS, Ranking, Series, grid

_WIDE_GAP = 0.02  # in recall: twice the step between the events' percentiles
_HEADROOM = 1.1
_BELOW_ZERO = 0.2  # of the highest net benefit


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

    @property
    def is_by_threshold(self) -> bool:
        return self.columns[0] == "chosen_cutoff"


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
        lines += legend.references(reference, np.union1d(steps, PERCENTS))
    title = spec.title if event is None else f"{spec.title} (positive: {event})"
    return Chart(kind, title, *spec.labels, *_ranges(kind, series, lines, by), tuple(lines))


def _lines(series: Series, kind: str, steps: np.ndarray, legend: Legend) -> list[Line]:
    if kind == "calibration":
        return _calibration_lines(series, legend)
    x_column, y_column = KINDS[kind].columns
    if KINDS[kind].is_by_threshold:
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
    after = np.flatnonzero(np.diff(x[0]) > _WIDE_GAP) + 1
    return np.insert(x, after, x[:, after - 1], axis=1), np.insert(y, after, y[:, after], axis=1)


def _calibration_lines(series: Series, legend: Legend) -> list[Line]:
    bins = binned_risk(series)
    lowest, highest = series.ranking.probs[[0, -1]]
    # Beyond the data the smooth curve is flat and says nothing, so it is not drawn.
    x = np.unique(np.linspace(lowest, highest, len(PERCENTS)))
    curve = legend.line(series, "curve", (x, smooth_risk(series, x)["y"], None, None))
    points = (bins["x"], bins["y"], bins.get("y_lower"), bins.get("y_upper"))
    return [legend.line(series, "bins", points), curve]


def _ranking_cutoffs(series: Series, steps: np.ndarray) -> np.ndarray:
    """Return the grid's cutoffs and the percentiles of all rows and of the events, highest first.

    The grid alone would draw a straight line where all probabilities are small.
    """
    events = series.population.events
    corners = Ranking.of(series.probs[events], series.population.weights[events]).quantiles(PERCENTS)
    cutoffs = np.r_[series.threshold_cutoffs(steps), series.rate_cutoffs(np.r_[steps, PERCENTS])]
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
        both = (0.0, min(1.0, _HEADROOM * max(top, highest)))
        return both, both
    if kind == "lift":
        return (0.0, 1.0), (0.0, top)
    if not KINDS[kind].is_by_threshold:
        return (0.0, 1.0), (0.0, 1.0)
    # Past the highest probability every model treats nobody, and far below zero nothing is a choice.
    return (0.0, min(1.0, _HEADROOM * highest + 2 * by)), (-_BELOW_ZERO * top, top or 1.0)
