"""A report as one screen of text."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from separatix._messages import either
from separatix.display.text import blanked, number
from separatix.display.values.ladder import gain_unit

_WIDTH = 100
_BAR = 30
_MAX_CAVEATS = 6


def report_text(report: Mapping[str, Any]) -> str:
    """Return the verdict, the ladder with intervals, the reasons, the caveats and the next step."""
    summary = report["summary"]
    caveats = [warning for warning in report["warnings"] if warning not in summary["alerts"]]
    caveats = [f"{error['name']} failed: {error['message']}" for error in report["errors"]] + caveats
    if len(caveats) > _MAX_CAVEATS:
        where = either("the report's warnings", "the warnings of --json or --html")
        caveats[_MAX_CAVEATS - 1 :] = [f"{len(caveats) - _MAX_CAVEATS + 1} more in {where}."]
    blocks = [
        [
            f"{summary['headline']} ({report['confidence']} confidence)",
            report["recommendation"],
            *_items(summary["alerts"], "! "),
        ],
        [*_wrap(summary["data"]), *_ladder(report)],
        ["Why", *_items([summary["finding"], *summary["reasons"]])],
        ["Caveats", *_items(caveats)] if caveats else [],
        _wrap(f"Next: {summary['next_step']}"),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _ladder(report: Mapping[str, Any]) -> Iterator[str]:
    metrics = report["metrics"]
    metric = metrics["primary_metrics"][0]
    models = {**metrics["probes"], **metrics["candidates"]}
    rows = {
        name: model["intervals"][metric] for name, model in models.items() if metric in model["intervals"]
    }
    if not rows:
        return
    ends = [
        row[key] for row in rows.values() for key in ("score", "lower_95", "upper_95") if row[key] is not None
    ]
    # One probe far below the baseline would squeeze the rest into a corner.
    baseline = rows.get("dummy", {}).get("score", min(ends))
    axis = max(min(ends), baseline - (max(ends) - baseline)), max(ends)
    unit = gain_unit(report, metric) or 1.0
    width = min(24, max(map(len, rows)))
    yield f"  {'':{width}}  {metrics['metric_labels'][metric]}, with 95% interval"
    for name, row in rows.items():
        score, low, high = (number(row[key], unit=unit) for key in ("score", "lower_95", "upper_95"))
        mark = "<- recommended" if name == report["recommended_probe"] else ""
        label, interval = blanked(name)[:width], f"[{low}, {high}]"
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
    return textwrap.wrap(blanked(text), _WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet))
