"""A report's scores and paired differences, as rows of intervals on one axis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from statistics import median
from typing import Any

from separatix._display.lookups import (
    BASELINE,
    baseline_score,
    family_evidence,
    gain_unit,
    is_held_out,
    main_metric,
    names_a_loss,
    probes_and_networks,
    strongest_simpler,
    verdict_line,
)
from separatix._display.text import PlainMapping, negated, number_on_axis
from separatix._messages import named

ROLES = {
    "recommended": "Recommended",
    "plausible": "Family not ruled out",
    "other": "Other probes",
    "candidate": "Your models",
}


@dataclass(frozen=True)
class Row:
    """One model. ``role`` is a key of `ROLES`. Without a ``point``, ``status`` says why."""

    name: str
    group: str
    role: str
    point: float | None = None
    lower: float | None = None
    upper: float | None = None
    status: str = ""

    @property
    def ends(self) -> list[float]:
        """The point and the bounds that are known."""
        return [value for value in (self.lower, self.point, self.upper) if value is not None]

    @property
    def is_plausible(self) -> bool:
        """Whether its family is recommended, or not ruled out."""
        return self.role in ("plausible", "recommended")


@dataclass(frozen=True)
class Forest:
    """A ladder of scores, or of differences from one probe.

    ``line`` is the baseline's score, or zero for differences. ``baseline`` is where the baseline falls
    on the axis, and ``min_gain`` is in the axis's units. ``unit`` is a whole gain: 1, or the
    baseline's loss. ``alerts`` go wherever a title gives the verdict.
    """

    title: str
    label: str
    rows: tuple[Row, ...]
    line: float | None = None
    line_label: str = ""
    baseline: float | None = None
    min_gain: float | None = None
    is_loss: bool = False
    unit: float = 0.0
    notes: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.point is not None]

    @property
    def groups(self) -> list[tuple[str, list[Row]]]:
        return [(group, list(rows)) for group, rows in groupby(self.rows, lambda row: row.group)]

    @property
    def roles(self) -> list[str]:
        """The roles that need a key."""
        roles = [role for role in ROLES if any(row.role == role for row in self.scored)]
        return [] if roles == ["other"] else roles

    @property
    def gain_lines(self) -> list[float]:
        return [-self.min_gain, self.min_gain] if self.min_gain else []

    @property
    def gain_label(self) -> str:
        return f"{named('min_gain')} (±{self.min_gain or 0:.3g})"

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The axis. A model far below the baseline is left off it, or it would squeeze the rest."""
        points = [row.point for row in self.rows if row.point is not None] or [0.0]
        base = min(points) if self.baseline is None else self.baseline
        top = max(points)
        widths = [row.ends[-1] - row.ends[0] for row in self.scored] or [0.0]
        # How far below the baseline a model may lie, and still be drawn.
        reach = max(top - base, 4 * (base - median(points)), median(widths), self.unit / 10)
        near = [row for row in self.rows if row.point is not None and row.point >= base - reach]
        # An interval is cut off where it would squeeze the rest.
        lowest = base - 2 * reach
        highest = top + 2 * reach
        ends = [min(max(end, lowest), highest) for row in near for end in row.ends]
        if self.line is not None or not ends:
            ends.append(self.line or 0.0)
        ends += self.gain_lines
        if self.min_gain is None:
            ends.append(base + self.unit / 20)  # or noise would look like signal
        margin = 0.05 * (max(ends) - min(ends) or abs(top) or 1.0)
        return min(ends) - margin, max(ends) + margin

    def is_off_scale(self, row: Row) -> bool:
        return row.point is not None and row.point < self.limits[0]

    def format(self, value: float) -> str:
        """Return a value to the axis's precision. A loss may be in any units."""
        size = max(map(abs, self.limits)) if self.is_loss else 0.5
        sign = "" if self.min_gain is None else "+"
        return number_on_axis(value, size, sign)


_GROUPS = {
    None: "Baseline",
    "linear": "Linear",
    "smooth_nonlinear": "Smooth",
    "local_kernel": "Local or kernel",
    "partitioning": "Trees",
    "feedforward_mlp": "Networks",
}
_ON_TRAINING_ROWS = (
    "These scores are from the training rows. They flatter every probe, and support no family."
)


def ladder_forest(report: PlainMapping, metric: str | None = None) -> Forest:
    """Return every model's score with its interval, simplest first."""
    metric = _chosen(report, metric)
    rows = tuple(_scored(row, entry, metric) for row, entry in _models(report))
    baseline = baseline_score(report, metric)
    label = report["metrics"]["metric_labels"][metric]
    where = "Held-out" if is_held_out(report) else "Training"
    interval = ", with 95% interval" if any(row.lower is not None for row in rows) else ""
    forest = Forest(
        verdict_line(report),
        f"{where} {label}{interval} (higher is better)",
        rows,
        line=baseline,
        line_label="Baseline",
        baseline=baseline,
        is_loss=names_a_loss(metric),
        unit=gain_unit(report, metric),
        alerts=tuple(f"Take care: {alert}" for alert in report["summary"]["alerts"]),
    )
    if not forest.scored:
        return replace(forest, notes=(report["summary"]["finding"],))
    notes = [] if is_held_out(report) else [_ON_TRAINING_ROWS]
    return replace(forest, notes=(*notes, *_network_notes(report, metric, forest)))


def differences_forest(report: PlainMapping, metric: str | None = None) -> Forest:
    """Return every model's score minus that of the recommended probe, or else of the baseline."""
    metrics = report["metrics"]
    metric = _chosen(report, metric)
    reference = _reference(report, metric)
    baseline = baseline_score(report, metric)
    gaps = dict(_gaps(report, reference, metric))
    others = [row for row, entry in _models(report) if metric in entry["intervals"]]
    others = [row for row in others if row.name not in (reference, BASELINE)]
    rows = tuple(replace(row, **gaps[row.name]) for row in others if row.name in gaps)
    paired = metrics["paired_probe_comparisons"]["status"] == "available"
    if not rows or baseline is None:
        return Forest("No differences to show", "", (), notes=(report["summary"]["finding"],))
    absent = [row.name for row in others if row.name not in gaps and row.group != "Networks"]
    notes = []
    if absent:
        notes.append(f"Not compared with {reference}: {', '.join(absent)}.")
    if not paired:
        notes.append(f"The intervals are not paired: {metrics['paired_probe_comparisons']['reason']}.")
    unit = gain_unit(report, metric)
    return Forest(
        f"{'Paired differences' if paired else 'Differences'} from {reference}",
        f"Gain in {metrics['metric_labels'][metric]} over {reference}, with 95% interval",
        rows,
        line=0.0,
        line_label=f"Level with {reference}",
        baseline=baseline - metrics["probes"][reference]["scores"][metric],
        min_gain=report["config"]["min_gain"] * unit,
        is_loss=names_a_loss(metric),
        unit=unit,
        notes=tuple(notes),
    )


def _chosen(report: PlainMapping, metric: str | None) -> str:
    known = report["metrics"]["primary_metrics"]
    if metric is not None and metric not in known:
        raise ValueError(
            f"metric must be one of {known}, not {metric!r}. For another, diagnose with scoring=."
        )
    return metric or main_metric(report["metrics"])


def _models(report: PlainMapping) -> Iterator[tuple[Row, PlainMapping]]:
    """Yield each model's row, as yet without numbers, and its entry in the report."""
    metrics = report["metrics"]
    evidence = family_evidence(metrics)
    # The set weighs the core families only against each other, so it is moot once trees or a network win.
    core_lost = evidence["recommended_family"] in ("partitioning", "feedforward_mlp")
    plausible = [] if core_lost else evidence["plausible_family_set"]["plausible_families"]
    for name, entry in probes_and_networks(metrics).items():
        role = "plausible" if entry["family"] in plausible else "other"
        recommended = evidence["recommended_family"] and name == report["recommended_probe"]
        yield Row(name, _GROUPS[entry["family"]], "recommended" if recommended else role), entry
    for name, entry in metrics["candidates"].items():
        yield Row(name, "Yours", "candidate"), entry


def _scored(row: Row, entry: PlainMapping, metric: str) -> Row:
    interval = entry["intervals"].get(metric)
    if interval is None or interval["score"] is None:
        return replace(row, status="no score" if entry["status"] == "ok" else entry["status"])
    return replace(row, point=interval["score"], lower=interval["lower_95"], upper=interval["upper_95"])


def _network_notes(report: PlainMapping, metric: str, forest: Forest) -> Iterator[str]:
    networks = report["metrics"]["mlp_probes"]
    rival = strongest_simpler(report, metric)
    if rival is None:
        return
    own = report["metrics"]["probes"][rival]["scores"].get(metric)
    aligned = networks["aligned_comparators"][rival]["scores"].get(metric)
    if own is None or forest.format(own) != forest.format(aligned):
        rows = f"{networks['n_samples']:,} rows"
        yield f"The networks had their own folds of {rows}, on which {rival} scores {forest.format(aligned)}."


def _reference(report: PlainMapping, metric: str) -> str:
    """A recommended network is shown against the probe that it had to beat."""
    chosen = next((row.name for row, _ in _models(report) if row.role == "recommended"), BASELINE)
    if chosen in report["metrics"]["probes"]:
        return chosen
    return strongest_simpler(report, metric) or BASELINE


def _pairs(report: PlainMapping) -> Iterator[tuple[str, str, PlainMapping]]:
    metrics = report["metrics"]
    for pair in (
        *family_evidence(metrics)["comparisons"],
        *metrics["paired_probe_comparisons"]["comparisons"].values(),
        *metrics["mlp_probes"]["pairwise_comparisons"].values(),
    ):
        yield pair["first_probe"], pair["second_probe"], pair["metrics"]
    for name, entry in metrics["candidates"].items():
        yield name, entry["compared_with"], entry["difference"]


def _gaps(report: PlainMapping, reference: str, metric: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each model's difference from the reference, whichever way round the report holds it."""
    for first, second, gaps in _pairs(report):
        if metric not in gaps or gaps[metric]["point_delta"] is None:
            continue
        lower, point, upper = (gaps[metric][key] for key in ("lower_95", "point_delta", "upper_95"))
        if first == reference:
            point, lower, upper = negated(point, lower, upper)
        if reference in (first, second):
            other = second if first == reference else first
            yield other, {"lower": lower, "point": point, "upper": upper}
