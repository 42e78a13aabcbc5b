"""A report as a page: the first answers, the evidence, the caveats, and how the columns were read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from separatix._display.answers import FirstAnswer, first_answers, other_warnings, segment_estimates
from separatix._display.figures import (
    curve_figures,
    estimates_figure,
    forest_figure,
    predictions_figure,
    scatter_figure,
)
from separatix._display.forest import differences_forest, ladder_forest
from separatix._display.lookups import names_a_loss
from separatix._display.markup import Markup, bullets, card, folded, ink, markup, notes, tag
from separatix._display.pictures import MUTED, PALETTE, data_scatter
from separatix._display.table import Table
from separatix._display.text import PlainMapping, counted

_CONFIDENCE = {"high": PALETTE[2], "medium": PALETTE[4], "low": MUTED}
_KINDS = {
    "number": "numbers",
    "boolean": "booleans",
    "category": "categories",
    "date": "dates",
    "identifier": "IDs",
}
_OPEN_COLUMNS = 12  # a longer list of columns starts folded
_MAX_COLUMNS = 200


@dataclass(frozen=True)
class RowPictures:
    """What the page draws from single rows, and sentences on what it cannot draw."""

    view: PlainMapping | None = None
    charts: Mapping[str, PlainMapping] | None = None
    event: str = ""
    notes: tuple[str, ...] = ()
    predictions: np.ndarray | None = None  # predicted and actual, (2, rows)


def report_body(report: PlainMapping, pictures: RowPictures, is_folded: bool = False) -> Markup:
    """Return the report's HTML, without a frame. In a notebook, all but the first screen is folded."""
    rest = markup(
        _section("Evidence", _scores(report)),
        _section(
            "The held-out predictions",
            _predictions(report, pictures),
            _segments(report),
            _from_rows(pictures),
        ),
        _section("Caveats", _caveats(report)),
        _section("How the columns were read", _columns(report["preprocessing"])),
        _section("About this run", _about(report)),
    )
    n_caveats = len(report["errors"]) + len(other_warnings(report))
    title = f"The evidence, and {counted(n_caveats, 'caveat')}" if n_caveats else "The evidence"
    return markup(tag("header", _verdict(report)), folded(title, rest) if is_folded else rest)


def _section(title: str, *body: object) -> Markup | None:
    content = markup(*body)
    return tag("section", tag("h2", title), content) if content else None


def _verdict(report: PlainMapping) -> Iterator[Markup]:
    summary = report["summary"]
    confidence = report["confidence"]
    badge = tag(
        "span", f"{confidence.capitalize()} confidence", class_="sx-badge", style=ink(_CONFIDENCE[confidence])
    )
    yield tag("h1", summary["headline"])
    yield tag("p", badge)
    if summary["alerts"]:
        first, *others = summary["alerts"]
        yield card(PALETTE[4], (tag("b", "Take care. "), first), *others)
    yield tag("dl", map(_answer, first_answers(report)), class_="sx-answers")
    yield notes([summary["data"]])


def _answer(answer: FirstAnswer) -> Markup:
    figure = answer.estimates and estimates_figure(answer.estimates)
    body = tag("dd", tag("p", answer.text), figure, (tag("p", note) for note in answer.notes))
    return tag("div", tag("dt", answer.question), body)


def _predictions(report: PlainMapping, pictures: RowPictures) -> Iterator[Markup]:
    target = report["target"]
    bins = target.get("by_prediction") or []
    if not bins and pictures.predictions is None:
        return
    first = target["names"][0]
    unnamed = "target" if len(target["names"]) == 1 else "first target"
    name = first if isinstance(first, str) else unnamed
    yield tag("h3", "Predicted against actual")
    yield predictions_figure(name, bins, pictures.predictions)


def _segments(report: PlainMapping) -> Iterator[Markup]:
    for found in report["segments"]:
        by, label, estimates = segment_estimates(found)
        interval = ", with 95% interval" if any(row.lower is not None for row in estimates.rows) else ""
        caption = f"{label}{interval}."
        if not names_a_loss(found["metric"]):
            caption += " Each part is scored alone, so all can lie below the overall score."
        yield markup(tag("h3", f"By {by}"), notes([caption]), estimates_figure(estimates))


def _scores(report: PlainMapping) -> Iterator[Markup | None]:
    """Yield the first metric's pictures, and fold those of any other that differs."""
    metrics = report["metrics"]
    summary = report["summary"]
    # Without signal, the finding is among the first answers.
    finding = [summary["finding"]] if summary["quality"] else []
    reasons = bullets(finding + summary["reasons"])
    drawn: list[list[str]] = []
    for metric in metrics["primary_metrics"]:
        ladder = ladder_forest(report, metric)
        points = [f"{row.point:.6g}" for row in ladder.scored]
        if not points or points in drawn:
            continue
        if drawn:
            title = f"The same in {metrics['metric_labels'][metric]}, which also decides"
            yield folded(title, forest_figure(ladder), _differences(report, metric))
        else:
            yield markup(forest_figure(ladder), reasons, _differences(report, metric))
        drawn.append(points)
    if not drawn:
        yield reasons


def _differences(report: PlainMapping, metric: str) -> Markup | None:
    forest = differences_forest(report, metric)
    return markup(tag("h3", forest.title), forest_figure(forest)) if forest.rows else None


def _from_rows(pictures: RowPictures) -> Iterator[Markup | None]:
    if pictures.charts:
        yield tag("h3", "Is it worth acting on?")
        yield notes([f"Held-out probabilities of class {pictures.event}, with 95% bands."])
    yield notes(pictures.notes)
    if pictures.charts:
        yield curve_figures(pictures.charts)
    if pictures.view and len(pictures.view["rows"]):
        scatter = data_scatter(pictures.view)
        figure = scatter_figure(scatter)
        is_crowded = pictures.charts or pictures.predictions is not None
        yield folded(scatter.title, figure) if is_crowded else markup(tag("h3", scatter.title), figure)


def _caveats(report: PlainMapping) -> Iterator[Markup | None]:
    items: list[object] = [
        (tag("b", f"{each['name']} failed."), " ", each["message"]) for each in report["errors"]
    ]
    items += other_warnings(report)
    items += [
        (tag("b", "Tip."), f" {each['title']}. {each['message']} {each['remedy']}")
        for each in report["metrics"]["checks"]
        if each["severity"] == "tip" and not each["questions_verdict"]
    ]
    yield bullets(items) or tag("p", "Nothing to add to the verdict above.")
    skipped = [(tag("b", each["name"]), f": {each['reason']}") for each in report["skipped_diagnostics"]]
    yield folded(f"Not run ({len(skipped)})", bullets(skipped))


def _columns(read: PlainMapping) -> Iterator[Markup | None]:
    columns = read["columns"]
    # Of a very wide table, and of an array, the report lists no plain numbers.
    kinds = Counter(column["kind"] for column in columns) + Counter(number=read["n_columns"] - len(columns))
    counts = [(count, _KINDS.get(kind, kind)) for kind, count in kinds.most_common()]
    listing = ", ".join(f"{count:,} as {kind}" for count, kind in counts)
    facts = [f"Every column was read as {counts[0][1]}." if len(counts) == 1 else f"Read {listing}."]
    if read["n_features"] != read["n_columns"]:
        facts.append(f"Features after encoding: {read['n_features']:,}.")
    if read["n_missing_cells"]:
        facts.append(f"Missing cells: {read['n_missing_cells']:,}.")
    if read["preprocessor"]:
        facts.append(f"Your preprocessor ran inside each fold: {read['preprocessor']}.")
    yield tag("p", " ".join(facts))
    if columns:
        left_out = dict.fromkeys(read["row_number_columns"], "left out, as row numbers or IDs")
        table = Table.from_rows(
            {
                "Column": each["name"],
                "Read as": each["kind"],
                "How": left_out.get(each["name"], each["detail"]),
            }
            for each in sorted(columns, key=lambda each: each["kind"] == "number")
        )
        is_short = len(columns) <= _OPEN_COLUMNS and set(kinds) != {"number"}
        yield folded("Each column", table.markup(_MAX_COLUMNS, wrap=True), is_open=is_short)


def _about(report: PlainMapping) -> Iterator[Markup | None]:
    runtime = report["runtime"]
    settings = (f"{name}={value!r}" for name, value in report["config"].items() if value is not None)
    yield folded("How the verdict was reached", bullets(report["decision_path"], "ol"))
    yield folded("Settings", tag("p", tag("code", ", ".join(settings))))
    versions = ", ".join(f"{name} {version}" for name, version in runtime["versions"].items())
    yield notes([f"Diagnosed in {runtime['seconds']:,.2f} s with {versions}."])
