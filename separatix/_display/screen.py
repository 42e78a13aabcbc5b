"""A report as one screen of text: five answers, then the evidence for them."""

from collections.abc import Iterator, Mapping
from typing import Any

from separatix._display.answers import FirstAnswer, ScoreList, first_answers, other_warnings
from separatix._display.lookups import BASELINE, gain_unit, main_metric, verdict_line
from separatix._display.text import aligned, blanked, number, wrapped
from separatix._messages import either

_MARGIN = 11  # the longest question, its colon and a space
_BAR = 30  # characters
_LONGEST_NAME = 24
_MAX_CAVEATS = 5


def report_text(report: Mapping[str, Any]) -> str:
    """Return the verdict and its alerts, the answers, the ladder with intervals, and the caveats."""
    summary = report["summary"]
    caveats = [f"{error['name']} failed: {error['message']}" for error in report["errors"]]
    caveats += other_warnings(report)
    if len(caveats) > _MAX_CAVEATS:
        where = either("the report's warnings", "the warnings of --json or --html")
        caveats[_MAX_CAVEATS - 1 :] = [f"{len(caveats) - _MAX_CAVEATS + 1} more in {where}."]
    blocks = [
        [verdict_line(report), *_items(summary["alerts"], "! ")],
        [line for answer in first_answers(report) for line in _answer(answer)],
        [*_wrap(summary["data"]), *_ladder(report), *_items(summary["why"])],
        ["Caveats", *_items(caveats)] if caveats else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _answer(answer: FirstAnswer) -> Iterator[str]:
    yield from _wrap(answer.text, f"{answer.question}:".ljust(_MARGIN))
    if answer.estimates:
        yield from (" " * (_MARGIN + 2) + line for line in _estimates(answer.estimates))
    for note in answer.notes:
        yield from _wrap(note, " " * _MARGIN)


def _estimates(estimates: ScoreList) -> list[str]:
    cells = [
        [
            blanked(each.name),
            estimates.format(each.point),
            estimates.interval(each, "[{}, {}]"),
            blanked(each.remark),
        ]
        for each in estimates.rows
    ]
    return aligned(cells, ["<", ">", "<", "<"])


def _ladder(report: Mapping[str, Any]) -> Iterator[str]:
    metrics = report["metrics"]
    metric = main_metric(metrics)
    models = {**metrics["probes"], **metrics["candidates"]}
    intervals = {name: model["intervals"].get(metric) for name, model in models.items()}
    rows = {name: row for name, row in intervals.items() if row and row["score"] is not None}
    if not rows:
        return
    ends = [
        row[key] for row in rows.values() for key in ("score", "lower_95", "upper_95") if row[key] is not None
    ]
    # One probe far below the baseline would squeeze the rest into a corner.
    baseline = rows.get(BASELINE, {}).get("score", min(ends))
    axis = max(min(ends), baseline - (max(ends) - baseline)), max(ends)
    unit = gain_unit(report, metric) or 1.0
    width = min(_LONGEST_NAME, max(map(len, rows)))
    yield f"  {'':{width}}  {metrics['metric_labels'][metric]}, with 95% interval"
    for name, row in rows.items():
        score, low, high = (number(row[key], unit=unit) for key in ("score", "lower_95", "upper_95"))
        mark = "<- recommended" if name == report["recommended_probe"] else ""
        label = blanked(name)[:width]
        interval = f"[{low}, {high}]"
        yield f"  {label:{width}}  {score:>7} {interval:<18} {_bar(row, *axis)} {mark}".rstrip()


def _bar(row: Mapping[str, Any], low: float, high: float) -> str:
    def place(key: str) -> int:
        value = row["score"] if row[key] is None else row[key]
        return round((_BAR - 1) * max(0, value - low) / ((high - low) or 1))

    cells = ["-" if place("lower_95") <= at <= place("upper_95") else " " for at in range(_BAR)]
    cells[place("score")] = "o" if row["score"] >= low else "<"
    return "".join(cells)


def _items(texts: list[str], bullet: str = "- ") -> list[str]:
    return [line for text in texts for line in _wrap(text, bullet)]


def _wrap(text: str, bullet: str = "") -> list[str]:
    return wrapped(blanked(text), bullet, " " * len(bullet))
