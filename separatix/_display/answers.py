"""A report's first screen as plain parts, which the terminal, the notebook and the page all lay out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter

from separatix._display.lookups import baseline_score, gain_unit, main_metric, names_a_loss
from separatix._display.pictures import short_name
from separatix._display.text import (
    PlainMapping,
    capitalised,
    counted,
    everyday,
    negated,
    number,
    number_on_axis,
    setting_label,
)

_MAX_GROUPS = 5
_LEAST_IMPORTANCE = 0.005  # of a whole gain; less changes no decision, however sure it is
_WORTH_A_MENTION = 0.2  # of the strongest column's importance
_MOST_OF_THE_GAIN = 0.33  # columns that cover for each other each lose less than they carry
_NAMES_WIDTH = 52


@dataclass(frozen=True)
class NamedScore:
    name: str
    point: float
    lower: float | None
    upper: float | None
    remark: str = ""
    is_muted: bool = False


@dataclass(frozen=True)
class ScoreList:
    """A few numbers of one kind."""

    rows: tuple[NamedScore, ...]
    format: Callable[[float], str]

    def interval(self, row: NamedScore, template: str) -> str:
        if row.lower is None or row.upper is None:
            return ""
        return template.format(self.format(row.lower), self.format(row.upper))


@dataclass(frozen=True)
class FirstAnswer:
    question: str
    text: str
    estimates: ScoreList | None = None
    notes: tuple[str, ...] = ()


def first_answers(report: PlainMapping) -> Iterator[FirstAnswer]:
    """Yield the answers that this report has, in the order that a reader asks."""
    summary = report["summary"]
    finding = None if summary["quality"] else summary["finding"]
    yield FirstAnswer("Signal", " ".join(filter(None, [summary["signal"], finding])))
    if summary["quality"]:
        yield FirstAnswer("How good", summary["quality"])
    if summary["scope"] or len(report["holds_for"]) > 1:
        differences = tuple(map(_describe_segments, report["segments"]))
        yield FirstAnswer(
            "Holds for", summary["scope"] or "The score in each setting:", _settings(report), differences
        )
    if report["top_columns"]:
        yield _columns(report)
    yield FirstAnswer("Next", summary["next_step"])


def other_warnings(report: PlainMapping) -> list[str]:
    """Return the warnings that the first screen does not give."""
    summary = report["summary"]
    return [
        each
        for each in report["warnings"]
        if each not in summary["alerts"] and each not in (summary["scope"] or "")
    ]


def _settings(report: PlainMapping) -> ScoreList | None:
    if len(report["holds_for"]) < 2:
        return None
    advised = " ".join(report["warnings"])
    rows = []
    for entry in report["holds_for"]:
        argument = entry["selected_by"]
        remark = f"with {argument}" if argument and argument not in advised else ""
        if entry["decides"]:
            remark = "decides"
        name = setting_label(entry["setting"], entry["column"])
        if not report["recommended_probe"]:  # the answer above quotes the best probe, which may be another
            name += f", {entry['probe']} probe"
        rows.append(
            NamedScore(name, entry["score"], entry["lower"], entry["upper"], remark, not entry["decides"])
        )
    unit = gain_unit(report, main_metric(report["metrics"])) or 1.0
    return ScoreList(tuple(rows), partial(number, unit=unit))


def _columns(report: PlainMapping) -> FirstAnswer:
    """A column whose interval reaches zero is marked so, and shown only if it may matter much."""
    metric = report["metrics"]["importance_metric"]
    groups = [list(members) for _, members in groupby(report["top_columns"], itemgetter("group"))]
    rows = [_importance(members) for members in groups[:_MAX_GROUPS]]
    least = _LEAST_IMPORTANCE * metric["unit"]
    least_if_unclear = max(least, _WORTH_A_MENTION * rows[0].point)
    rows = [row for row in rows if row.point >= (least_if_unclear if row.is_muted else least)]
    spread = "No one column clearly carries the signal."
    if not rows:
        return FirstAnswer("Columns", spread)
    change = "rises" if names_a_loss(metric["name"]) else "falls"
    has_copies = any(len(members) > 1 for members in groups[: len(rows)])
    each = "each, with its near-copies," if has_copies else "each"
    text = f"How far held-out {everyday(metric['label'])} {change} when {each} is shuffled:"
    if all(row.is_muted for row in rows):
        text = f"{spread} {text}"
    notes = ("Most of the signal is spread over other columns.",) if _is_spread(report, groups) else ()
    return FirstAnswer("Columns", text, ScoreList(tuple(rows), partial(number, unit=metric["unit"])), notes)


def _importance(members: list[PlainMapping]) -> NamedScore:
    point, lower, upper = itemgetter("importance", "lower", "upper")(members[0])
    is_unclear = not (lower or 0) > 0
    remark = "not clear" if is_unclear else ""
    return NamedScore(_group_name(members), point, lower, upper, remark, is_unclear)


def _is_spread(report: PlainMapping, groups: list[list[PlainMapping]]) -> bool:
    """Whether the measured columns account for little of the gain, and others went unmeasured."""
    metrics = report["metrics"]
    metric = main_metric(metrics)
    if report["target"].get("auc"):
        gain = (report["target"]["auc"]["score"] or 0) - 0.5
    elif metrics["importance_metric"]["name"] == metric:
        gain = (report["score"] or 0) - (baseline_score(report, metric) or 0)
    else:
        return False
    has_others = report["preprocessing"]["n_columns"] > 2 * len(report["top_columns"])
    return has_others and sum(members[0]["importance"] for members in groups) < _MOST_OF_THE_GAIN * gain


def _group_name(members: list[PlainMapping]) -> str:
    first, *others = (short_name(each["column"]) for each in members)
    while others and len(first) + len(others[0]) < _NAMES_WIDTH - 3:
        first += f" + {others.pop(0)}"
    return f"{first} + {len(others)} more" if others else first


def segment_estimates(found: PlainMapping) -> tuple[str, str, ScoreList]:
    """Return what the rows are split by, the score's name and each part's score. A loss is shown positive."""
    is_loss = names_a_loss(found["metric"])
    rows = []
    for part in found["parts"]:
        point, lower, upper = itemgetter("score", "lower", "upper")(part)
        if is_loss:
            point, lower, upper = negated(point, lower, upper)
        name = short_name(part["name"], _NAMES_WIDTH)
        rows.append(NamedScore(name, point, lower, upper, counted(part["n_rows"], "row")))
    label = everyday(found["label"])
    by = "period" if found["kind"] == "period" else repr(found["column"])
    size = max(row.point for row in rows)
    estimates = ScoreList(tuple(rows), partial(number_on_axis, size=size) if is_loss else number)
    return by, capitalised(label), estimates


def _describe_segments(found: PlainMapping) -> str:
    by, label, estimates = segment_estimates(found)
    lowest, *_, highest = sorted(estimates.rows, key=lambda row: row.point)
    low, high = (f"{estimates.format(row.point)} ({row.name})" for row in (lowest, highest))
    return f"{label} varies by {by}, from {low} to {high}."
