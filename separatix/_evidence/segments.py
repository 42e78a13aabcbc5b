"""The held-out score in each period, and in each level of a category, where it differs between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice, permutations

import numpy as np
from scipy.special import ndtri

from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards.dependence import dependence_of
from separatix._evidence.intervals import Interval, score_roughly
from separatix._evidence.quoted import quick_metric
from separatix._evidence.settings import swing
from separatix._evidence.study import Study
from separatix._evidence.table import PredictionTable
from separatix._targets import Quantities
from separatix.data.tables._containers import first_row
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric

_MAX_CATEGORIES = 4  # tried, the most important first
_MAX_LEVELS = 8  # the commonest
_FEWEST_ROWS = 50  # in a level; fewer have no steady score, and their name could point at a person
_MAX_ROWS = 4000
_WORTH_KNOWING = 0.05  # a gap between two scores
_WORTH_KNOWING_IN_LOSS = 0.3  # as a share of the larger loss


@dataclass(frozen=True)
class Segment:
    label: str
    n_rows: int
    score: Interval
    bounds: tuple[float, float]


@dataclass(frozen=True)
class Segmentation:
    """``kind`` is "period" or "category". Periods in the order of the file have no ``column``."""

    kind: str
    column: str | None
    metric: Metric
    segments: tuple[Segment, ...]

    def differs(self, n_tried: int = 1) -> bool:
        """Whether some pair is far apart, and further than the many pairs that were tried explain."""
        scores = [each.score for each in self.segments]
        z = float(-ndtri(0.05 / (n_tried * len(scores) * (len(scores) - 1))))
        for high, low in permutations(scores, 2):
            error = float(np.hypot(high.error, low.error))
            gap = Interval(high.point - low.point, error, min(high.freedom, low.freedom))
            if _is_worth_knowing(self.metric, high.point, low.point) and gap.stands_out(z=z):
                return True
        return False


def measure_segments(study: Study, probe: str, important: Sequence[int]) -> tuple[Segmentation, ...]:
    """Return the periods, and the category whose levels differ most, each only if the scores differ."""
    found = (_by_period(study, probe), _by_category(study, probe, important))
    return tuple(each for each in found if each)


def _by_period(study: Study, probe: str) -> Segmentation | None:
    table = study.table
    if study.cohort.plan != "forward":
        return None
    metric = quick_metric(study) if study.metric().is_scorer else study.metric()
    places = np.arange(len(table.tested))
    parts = [(_period_label(study.cohort, table.tested[part]), places[part]) for part in table.split_slices()]
    segments = _scored(study, probe, metric, parts)
    found = Segmentation("period", dependence_of(study.cohort).decides.column, metric, segments)
    return found if len(segments) > 1 and (swing(study, probe) or found.differs()) else None


def _period_label(cohort: Cohort, rows: np.ndarray) -> str:
    setting = dependence_of(cohort).decides
    if setting.column is None or setting.places is None:
        return f"rows {cohort.rows[rows].min():,} to {cohort.rows[rows].max():,}"
    if setting.source is None:
        start = setting.places[rows].min() / len(setting.places)
        return f"from {start:.0%} of the way"
    in_order = rows[np.argsort(setting.places[rows], kind="stable")]
    cells = (first_row(cohort.raw(end), [setting.source])[0] for end in (in_order[:1], in_order[-1:]))
    return " to ".join(dict.fromkeys(map(_moment, cells)))


def _moment(cell: object) -> str:
    if isinstance(cell, date):
        return cell.isoformat()[:10]
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def _by_category(study: Study, probe: str, important: Sequence[int]) -> Segmentation | None:
    table = study.table
    # R² within a level mostly tells how much that level varies. The size of a miss is what people ask.
    metric = table.target.metric("mae") if type(table.target) is Quantities else quick_metric(study)
    places = np.random.default_rng(study.seed).permutation(table.n_tested)[:_MAX_ROWS]
    tried = dict(islice(_categories(study, places, important), _MAX_CATEGORIES))
    points = {source: _points(table, probe, metric, parts) for source, parts in tried.items()}
    scored = [source for source in tried if np.isfinite(points[source]).sum() > 1]
    if not scored:
        return None
    source = max(scored, key=lambda each: _spread(points[each], tried[each]))
    if not _is_worth_knowing(metric, np.nanmax(points[source]), np.nanmin(points[source])):
        return None
    segments = _scored(study, probe, metric, tried[source])
    found = Segmentation("category", study.cohort.column_name(source), metric, segments)
    return found if len(segments) > 1 and found.differs(len(tried)) else None


Parts = list[tuple[str, np.ndarray]]  # each one's label, and the places of its predictions


def _categories(study: Study, places: np.ndarray, important: Sequence[int]) -> Iterator[tuple[int, Parts]]:
    """Yield each category whose commonest levels hold most of the rows."""
    cohort = study.cohort
    readings = cohort.columns.readings
    rows = study.table.tested[places]
    for source in dict.fromkeys([*important, *range(len(readings))]) if readings else ():
        if readings[source].kind not in ("category", "boolean") or source in cohort.hidden:
            continue
        levels, codes, counts = np.unique(cohort.texts(source, rows), return_inverse=True, return_counts=True)
        common = [at for at in np.argsort(-counts, kind="stable")[:_MAX_LEVELS] if counts[at] >= _FEWEST_ROWS]
        if len(common) > 1 and 2 * counts[common].sum() > len(rows):
            yield source, [(str(levels[at]) or "no value", places[codes == at]) for at in common]


def _points(table: PredictionTable, probe: str, metric: Metric, parts: Parts) -> np.ndarray:
    tables = (_only(table, probe, places) for _, places in parts)
    return np.array([each.score(probe, metric, Weighting.single(each.weights))[0] for each in tables])


def _spread(points: np.ndarray, parts: Parts) -> float:
    """Return the mean square between the parts' scores."""
    sizes = np.array([len(places) for _, places in parts]) * np.isfinite(points)
    points = np.nan_to_num(points)
    return float(sizes @ (points - np.average(points, weights=sizes)) ** 2 / (len(parts) - 1))


def _is_worth_knowing(metric: Metric, high: float, low: float) -> bool:
    return high - low >= (_WORTH_KNOWING_IN_LOSS * -low if metric.is_loss else _WORTH_KNOWING)


def _scored(study: Study, probe: str, metric: Metric, parts: Parts) -> tuple[Segment, ...]:
    segments = []
    for label, places in parts:
        table = _only(study.table, probe, places)
        scores = score_roughly(table, metric, study.seed)
        if probe in scores.points:
            segments.append(Segment(label, len(places), scores.interval(probe), scores.bounds(probe)))
    return tuple(segments)


def _only(table: PredictionTable, probe: str, places: np.ndarray) -> PredictionTable:
    """Return a table of just these of the probe's predictions, as one split."""
    return table.testing([table.tested[places]]).having({probe: table.columns[probe].take(places)})
