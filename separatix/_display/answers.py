"""A report's first screen as plain parts, which the terminal, the notebook and the page all lay out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter

from separatix._display.forest import gain_unit, names_a_loss
from separatix._display.pictures import short_name
from separatix._display.text import (
    PlainMapping,
    capitalised,
    counted,
    everyday,
    listed,
    number,
    rough_number,
    setting_label,
)

_MAX_GROUPS = 5
_LEAST_IMPORTANCE = 0.005  # of a whole gain; less changes no decision, however sure it is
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
        argument = entry["selected_by"] or ""
        remark = "decides" if entry["decides"] else "" if argument in advised else f"with {argument}"
        name = setting_label(entry["setting"], entry["column"])
        rows.append(
            NamedScore(name, entry["score"], entry["lower"], entry["upper"], remark, not entry["decides"])
        )
    unit = gain_unit(report, report["metrics"]["primary_metrics"][0]) or 1.0
    return ScoreList(tuple(rows), partial(number, unit=unit))


def _columns(report: PlainMapping) -> FirstAnswer:
    """Name only the columns whose interval is above zero."""
    metric = report["metrics"]["importance_metric"]
    groups = [list(members) for _, members in groupby(report["top_columns"], itemgetter("group"))]
    least = _LEAST_IMPORTANCE * metric["unit"]
    clear = [each for each in groups if (each[0]["lower"] or 0) > 0 and each[0]["importance"] >= least]
    if not clear:
        likeliest = listed([members[0]["column"] for members in groups[:3]])
        return FirstAnswer(
            "Columns", f"No one column clearly carries the signal. The likeliest: {likeliest}."
        )
    shown = clear[:_MAX_GROUPS]
    rows = tuple(
        NamedScore(_group_name(each), *itemgetter("importance", "lower", "upper")(each[0])) for each in shown
    )
    change = "rises" if names_a_loss(metric["name"]) else "falls"
    each = "each, with its near-copies," if any(len(members) > 1 for members in shown) else "each"
    text = f"How far held-out {_as_shown(metric['label'])} {change} when {each} is shuffled:"
    return FirstAnswer("Columns", text, ScoreList(rows, partial(number, unit=metric["unit"])))


def _as_shown(label: str) -> str:
    """Name a metric, or the loss that it negates."""
    return everyday(label).removeprefix("negative ").replace("MAE", "mean absolute error")


def _group_name(members: list[PlainMapping]) -> str:
    first, *others = (short_name(each["column"]) for each in members)
    while others and len(first) + len(others[0]) < _NAMES_WIDTH - 3:
        first += f" + {others.pop(0)}"
    return f"{first} + {len(others)} more" if others else first


def segment_estimates(found: PlainMapping) -> tuple[str, str, ScoreList]:
    """Return a title, the score's name and each part's score. A loss is shown positive."""
    is_loss = names_a_loss(found["metric"])
    rows = []
    for part in found["parts"]:
        numbers = (
            itemgetter("score", "upper", "lower")(part)
            if is_loss
            else itemgetter("score", "lower", "upper")(part)
        )
        point, lower, upper = (-each if is_loss and each else each for each in numbers)
        rows.append(
            NamedScore(
                short_name(part["name"], _NAMES_WIDTH), point, lower, upper, counted(part["n_rows"], "row")
            )
        )
    label = _as_shown(found["label"])
    by = "period" if found["kind"] == "period" else repr(found["column"])
    estimates = ScoreList(tuple(rows), rough_number if is_loss else number)
    return f"By {by}", capitalised(label), estimates


def _describe_segments(found: PlainMapping) -> str:
    title, label, estimates = segment_estimates(found)
    lowest, *_, highest = sorted(estimates.rows, key=lambda row: row.point)
    low, high = (f"{estimates.format(row.point)} ({row.name})" for row in (lowest, highest))
    return f"{label} varies b{title[1:]}, from {low} to {high}."
