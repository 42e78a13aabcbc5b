"""The performance table: counts, rates and net benefit at each cutoff."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from separatix._display.pictures import Chart
from separatix._display.plots import Axes
from separatix._display.table import NamedArrays, Table, performance_html
from separatix._messages import check_choice
from separatix.curves._calibration import binned_risk, smooth_risk
from separatix.curves._charts import KINDS, Legend, build_chart
from separatix.curves._displays import DISPLAYS, CurveDisplay
from separatix.curves._inputs import (
    CUTOFF_HEADINGS,
    DEFAULT_STEP,
    OneOrNamed,
    check_cutoffs,
    read_series,
)
from separatix.curves._measures import band_columns
from separatix.curves._series import Series, grid
from separatix.metrics._counts import area_under_roc, average_precision


class PerformanceTable(dict[str, np.ndarray]):
    """Named columns with a row per series and cutoff, so ``pandas.DataFrame(table)`` works.

    A series is one model on one population, at one horizon if there is one. Undefined values are NaN.
    Made by :func:`performance_table` and :func:`held_out_curves`.

    Notes
    -----
    The columns, with t for the threshold:

    model, population, horizon
        The series; ``horizon`` only with ``times``.
    chosen_cutoff
        0, ``by``, ..., 1: a threshold or, with ``stratified_by="ppcr"``, a rate r. A row is positive when
        p >= t, except that nobody is at t = 1. By rate, it is positive when p exceeds the 1 - r quantile.
    true_positives, false_positives, false_negatives, true_negatives, n
        TP, FP, FN, TN and their sum, by weight. At a horizon they are estimates, and so fractional.
    predicted_positives, predicted_negatives, real_positives, real_negatives
        Their margins.
    sensitivity, specificity, false_positive_rate, ppv, npv, lift
        The usual ratios; lift is PPV over prevalence.
    ppcr
        The share really predicted positive. Tied rows stay together, so it can differ from r.
    net_benefit
        TP/n - FP/n * t/(1 - t). NaN in a table by rate.
    net_benefit_interventions_avoided
        100 * (net benefit - that of treating all) * (1 - t)/t.
    interventions_avoided_from_cells
        At a horizon, 100 * (TN - FN * (1 - t)/t)/n. It differs a little from the above, because the
        estimate of TP + FN moves with the cutoff.
    excluded
        At a horizon, the weight of the rows that a heuristic dropped.

    From a report, each rate and net benefit also has ``_lower`` and ``_upper`` columns. Groups are
    resampled whole, and a row that several splits test counts once for each.
    """

    def __init__(self, series: Sequence[Series], by: float, stratified_by: str, event: str | None = None):
        check_cutoffs(series, by, stratified_by)
        self._series = tuple(series)
        self._event = event
        self.by = float(by)
        self.stratified_by = stratified_by
        self._parts = [_columns(each, grid(by), stratified_by) for each in series]
        super().__init__(self._stack(self._parts))

    def _stack(self, parts: list[NamedArrays]) -> Table:
        sizes = [len(next(iter(part.values()))) for part in parts]
        owners = [_identity(each) for each in self._series]
        identity = {key: np.repeat([owner[key] for owner in owners], sizes) for key in owners[0]}
        return Table(identity | {key: np.concatenate([part[key] for part in parts]) for key in parts[0]})

    @cached_property
    def _summaries(self) -> list[NamedArrays]:
        return [_summary(each) for each in self._series]

    def summary(self) -> Table:
        """Return a row per series: ``n``, ``prevalence``, ``roc_auc`` and ``average_precision``.

        The areas are exact, over all distinct probabilities. At a horizon ``prevalence`` is the estimated
        risk, and ``excluded`` takes the place of the areas.
        """
        return self._stack(self._summaries)

    def calibration(self, method: str = "binned") -> Table:
        """Return the observed risk ``y`` against the predicted ``x``, as columns.

        Parameters
        ----------
        method : {"binned", "smooth"}
            Ten bins of equal weight, or a smooth curve at 0, 0.01, ..., 1.

        Notes
        -----
        Tied probabilities fill the bins in input order, so shuffle rows that are sorted by outcome. At a
        horizon and on held-out predictions, ties share a bin.

        The smooth curve is LOWESS on the nearest two thirds of the rows, with no robustness passes. At a
        horizon it is the risk among the nearest fifth of the rows, and at least ten. It has no band.
        """
        methods = {"binned": binned_risk, "smooth": smooth_risk}
        check_choice("method", method, methods)
        return self._stack([methods[method](each) for each in self._series])

    def chart(self, kind: str = "decision") -> Chart:
        """Return the lines of a curve (see :meth:`plot`), with their references and bands, undrawn."""
        check_choice("kind", kind, KINDS)
        return build_chart(self._series, kind, self.by, self._event)

    def chart_data(
        self,
        kinds: Sequence[str] = ("roc", "precision_recall", "decision", "calibration"),
        max_points: int = 101,
    ) -> dict[str, dict[str, Any]]:
        """Return each kind's chart as small JSON-ready values, for drawing elsewhere."""
        return {kind: self.chart(kind).to_dict(max_points) for kind in kinds}

    def plot(self, kind: str = "decision", ax: Axes | None = None, **options: Any) -> CurveDisplay:
        """Draw a curve, and return its Display.

        Parameters
        ----------
        kind : str
            "roc", "precision_recall", "gains", "lift", "decision", "interventions_avoided" or "calibration".
        ax : matplotlib axes, optional
            Where to draw; by default a new figure.
        **options
            ``bands=False`` hides bootstrap bands. Calibration takes ``method="binned"`` or ``"smooth"``.

        Notes
        -----
        With one population and horizon, colour tells the model. With several, colour tells the population
        and horizon, whose dotted reference line shares it, and dashes tell the model.

        The first four curves also pass through the percentiles of the probabilities, so they keep their shape
        for rare events. The axes of a decision curve stop a little below zero and a little past the highest
        probability; ``display.ax_.set(xlim=..., ylim=...)`` changes that.
        """
        check_choice("kind", kind, KINDS)
        return DISPLAYS[kind].from_table(self, ax=ax, **options)

    def _descriptions(self) -> list[tuple[str, str]]:
        legend = Legend(self._series)
        return [
            (legend.label(s), _describe(row)) for s, row in zip(self._series, self._summaries, strict=True)
        ]

    def to_html(self) -> str:
        """Return the table as an HTML fragment, with a folding section per series."""
        sections = [(*about, part) for about, part in zip(self._descriptions(), self._parts, strict=True)]
        return performance_html(sections, CUTOFF_HEADINGS[self.stratified_by])

    _repr_html_ = to_html

    def __repr__(self) -> str:
        event = "" if self._event is None else f", positive: {self._event}"
        head = f"PerformanceTable by {self.stratified_by}, {len(grid(self.by))} cutoffs{event}"
        return "\n".join([head, *(f"  {name}: {about}" for name, about in self._descriptions())])


def performance_table(
    probs: OneOrNamed,
    reals: OneOrNamed,
    *,
    by: float = DEFAULT_STEP,
    stratified_by: str = "probability_threshold",
    sample_weight: OneOrNamed | None = None,
    times: OneOrNamed | None = None,
    horizons: ArrayLike | None = None,
    censoring_heuristic: str = "adjusted",
    competing_heuristic: str = "adjusted_as_negative",
) -> PerformanceTable:
    """Tabulate the confusion counts, rates and net benefit of predicted probabilities at each cutoff.

    Parameters
    ----------
    probs : array, mapping or data frame
        Probabilities of the event. Keys name models when ``reals`` is one array, and populations when
        it is a mapping. A key ``(model, population)`` names both.
    reals : array, mapping or data frame
        Outcomes, 0 or 1; keys name populations. With ``times``: 0 censored, 1 event, 2 competing event.
    by : float
        The step between cutoffs, from 0.0001 to 1.
    stratified_by : {"probability_threshold", "ppcr"}
        Whether a cutoff is a probability (reaching it is positive) or the share of rows to call positive.
    sample_weight : array or mapping, optional
        Row weights, keyed as ``reals`` is. In quantiles, bins and windows the lightest row counts as one
        row, so scaling all weights changes no rate. A row of weight zero is left out.
    times : array or mapping, optional
        When each outcome was observed, keyed as ``reals`` is.
    horizons : float or list of float, optional
        The times by which, or at which, the event counts. None may lie beyond follow-up. The cost grows
        with the number of cutoffs times that of distinct censoring times.
    censoring_heuristic : {"adjusted", "excluded"}
        Leave rows censored by the horizon to the Aalen-Johansen estimator, or drop them, which biases
        the risk.
    competing_heuristic : str
        A competing event is a non-event ("adjusted_as_negative"), censoring ("adjusted_as_censored") or the
        event ("adjusted_as_composite"), or its row is dropped ("excluded"). Dropping comes before recoding.

    Returns
    -------
    PerformanceTable

    Raises
    ------
    ValueError
        For names that do not match, probabilities outside [0, 1], missing values, or a population of one
        class. Arrays pair by name, never by order; the rows within them pair by position.

    Examples
    --------
    >>> table = performance_table([0.1, 0.4, 0.6, 0.9], [0, 1, 0, 1], by=0.25)
    >>> table["sensitivity"]
    array([1. , 1. , 0.5, 0.5, 0. ])
    >>> table["net_benefit"].round(2)
    array([0.5 , 0.42, 0.  , 0.25,  nan])
    """
    series = read_series(
        probs,
        reals,
        sample_weight=sample_weight,
        times=times,
        horizons=horizons,
        censoring_heuristic=censoring_heuristic,
        competing_heuristic=competing_heuristic,
    )
    return PerformanceTable(series, by, stratified_by)


def _identity(series: Series) -> dict[str, Any]:
    horizon = series.population.horizon
    identity = {"model": series.model, "population": series.population.name}
    return identity if horizon is None else identity | {"horizon": horizon}


def _columns(series: Series, steps: np.ndarray, stratified_by: str) -> NamedArrays:
    by_rate = stratified_by == "ppcr"
    cells = series.cells(series.rate_cutoffs(steps) if by_rate else series.threshold_cutoffs(steps))
    # A rate is not a threshold, so it sets no price on a false positive.
    thresholds = np.full_like(steps, np.nan) if by_rate else steps
    measures = cells.rates() | cells.benefits(thresholds)
    columns = {"chosen_cutoff": steps}
    for name, by_weighting in (cells.counts() | measures).items():
        columns[name] = by_weighting[0]
    if series.population.horizon is not None:
        columns["interventions_avoided_from_cells"] = cells.avoided_from_cells(thresholds)[0]
        columns["excluded"] = np.full_like(steps, series.population.excluded)
    for name, values in measures.items():
        columns |= band_columns(name, values)
    return columns


def _summary(series: Series) -> NamedArrays:
    population = series.population
    row = {"n": population.weights.sum(), "prevalence": population.prevalence}
    if population.horizon is None:
        scored = (population.events, series.probs, population.weights)
        row |= {"roc_auc": area_under_roc(*scored), "average_precision": average_precision(*scored)}
    else:
        row["excluded"] = population.excluded
    return {name: np.atleast_1d(value) for name, value in row.items()}


def _describe(summary: NamedArrays) -> str:
    row = {name: values[0] for name, values in summary.items()}
    size = f"n {round(row['n'], 2):,.12g}"
    if "excluded" in row:
        return f"{size}, risk {row['prevalence']:.3g}, excluded {round(row['excluded'], 2):,.12g}"
    return (
        f"{size}, prevalence {row['prevalence']:.3g}, ROC area {row['roc_auc']:.3f}, "
        f"average precision {row['average_precision']:.3f}"
    )
