"""A Display for each curve, in scikit-learn's style."""

from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from separatix._display.pictures import Chart
from separatix._display.plots import Axes, axes, draw_chart
from separatix._messages import check_choice
from separatix.curves._charts import build_chart
from separatix.curves._inputs import DEFAULT_STEP, OneOrNamed, check_cutoffs, positive_index, read_series


class ChartSource(Protocol):
    """What a Display needs of a ``PerformanceTable``."""

    def chart(self, kind: str) -> Chart: ...


class CurveDisplay:
    """Holds one chart's values and draws them. Make one with a ``from_`` method or ``table.plot``.

    Attributes
    ----------
    chart : Chart
        The lines, with their owners and bands.
    ax_, figure_, lines_
        After plotting: the axes, their figure, and the artist of each line drawn.
    """

    kind: ClassVar[str]

    def __init__(self, chart: Chart) -> None:
        self.chart = chart

    def plot(self, ax: Axes | None = None, *, bands: bool = True) -> Self:
        """Draw on ``ax`` or a new figure. ``bands=False`` hides the bootstrap bands."""
        return self._draw(self.chart, ax, bands)

    def _draw(self, chart: Chart, ax: Axes | None, bands: bool) -> Self:
        self.ax_ = axes(ax)
        self.figure_ = self.ax_.figure
        self.lines_ = draw_chart(chart, self.ax_, bands)
        return self

    @classmethod
    def from_table(cls, table: ChartSource, *, ax: Axes | None = None, **options: Any) -> Self:
        """Draw every series of a table. ``options`` go to :meth:`plot`."""
        return cls(table.chart(cls.kind)).plot(ax, **options)

    @classmethod
    def from_predictions(
        cls,
        y_true: OneOrNamed,
        y_prob: OneOrNamed,
        *,
        ax: Axes | None = None,
        by: float = DEFAULT_STEP,
        stratified_by: str = "probability_threshold",
        **parameters: Any,
    ) -> Self:
        """Draw from outcomes and probabilities. All but ``ax`` are as in :func:`performance_table`."""
        series = read_series(y_prob, y_true, **parameters)
        check_cutoffs(series, by, stratified_by)
        return cls(build_chart(series, cls.kind, float(by), event=None)).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        y: ArrayLike,
        *,
        pos_label: object = None,
        ax: Axes | None = None,
        **parameters: Any,
    ) -> Self:
        """Draw from a fitted classifier's ``predict_proba`` on rows that it was not fitted on.

        ``pos_label`` is the event's class; of two classes, by default the second.
        """
        classes = np.asarray(estimator.classes_)
        index = positive_index(classes, pos_label, implied=len(classes) == 2)
        if not np.isin(y, classes).all():
            raise ValueError(f"y has missing values or labels outside the estimator's, {classes.tolist()}.")
        probs = {type(estimator).__name__: estimator.predict_proba(X)[:, index]}
        return cls.from_predictions(np.asarray(y) == classes[index], probs, ax=ax, **parameters)


class RocCurveDisplay(CurveDisplay):
    """Sensitivity against the false positive rate."""

    kind = "roc"


class PrecisionRecallDisplay(CurveDisplay):
    """Precision against recall."""

    kind = "precision_recall"


class GainsDisplay(CurveDisplay):
    """The share of events found, against the share of rows predicted positive."""

    kind = "gains"


class LiftDisplay(CurveDisplay):
    """Precision over prevalence, against the share of rows predicted positive."""

    kind = "lift"


class DecisionCurveDisplay(CurveDisplay):
    """Net benefit against the threshold, beside treating everybody and nobody (Vickers and Elkin).

    Examples
    --------
    >>> display = DecisionCurveDisplay.from_predictions([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9])
    >>> [line.label for line in display.chart.lines]
    ['model', 'Treat none', 'Treat all']
    """

    kind = "decision"


class InterventionsAvoidedDisplay(CurveDisplay):
    """Net interventions avoided per 100 rows, compared with treating everybody, against the threshold."""

    kind = "interventions_avoided"


class CalibrationDisplay(CurveDisplay):
    """Observed against predicted risk: a point per bin, and a smooth curve."""

    kind = "calibration"

    def plot(self, ax: Axes | None = None, *, bands: bool = True, method: str = "both") -> Self:
        """Draw the ``method`` "binned", "smooth" or "both". ``bands=False`` hides the bins' intervals."""
        hidden = {"both": None, "binned": "curve", "smooth": "bins"}
        check_choice("method", method, hidden)
        lines = tuple(line for line in self.chart.lines if line.role != hidden[method])
        return self._draw(replace(self.chart, lines=lines), ax, bands)


DISPLAYS = {display.kind: display for display in CurveDisplay.__subclasses__()}
