"""A report as a page: the verdict, the evidence, the caveats, and how the columns were read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from separatix._display.figures import curve_figures, forest_figure, scatter_figure
from separatix._display.forest import differences_forest, ladder_forest
from separatix._display.markup import Markup, bullets, card, folded, ink, markup, notes, tag
from separatix._display.pictures import MUTED, PALETTE, data_scatter
from separatix._display.summaries import setting_rows
from separatix._display.table import Table
from separatix._display.text import PlainMapping

_CONFIDENCE = {"high": PALETTE[2], "medium": PALETTE[4], "low": MUTED}
_KINDS = {
    "number": "numbers",
    "boolean": "booleans",
    "category": "categories",
    "date": "dates",
    "identifier": "IDs",
}
_OPEN_COLUMNS = 12
_MAX_COLUMNS = 200


@dataclass(frozen=True)
class RowPictures:
    """What the page draws from single rows, and sentences on what it cannot draw."""

    view: PlainMapping | None = None
    charts: Mapping[str, PlainMapping] | None = None
    event: str = ""
    notes: tuple[str, ...] = ()


def report_body(report: PlainMapping, pictures: RowPictures) -> Markup:
    """Return the report's HTML, without a frame."""
    return markup(
        tag("header", _verdict(report)),
        _section("What the score holds for", _holds_for(report)),
        _section("Evidence", _scores(report), _from_rows(pictures)),
        _section("Caveats", _caveats(report)),
        _section("How the columns were read", _columns(report["preprocessing"])),
        _section("About this run", _about(report)),
    )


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
    yield tag("p", badge, " ", tag("code", report["recommendation"]))
    yield from (card(PALETTE[4], (tag("b", "Take care. "), alert)) for alert in summary["alerts"])
    yield tag("p", summary["finding"], class_="sx-lead")
    yield card(PALETTE[0], (tag("b", "Next. "), summary["next_step"]))
    yield notes([summary["data"]])


def _holds_for(report: PlainMapping) -> Markup | None:
    rows = [
        {
            "Rows": label,
            "Score": score,
            "95% interval": interval,
            "To choose it": standing.removeprefix("<- "),
        }
        for label, score, interval, standing in setting_rows(report)
    ]
    return Table.from_rows(rows).markup(len(rows), wrap=True) if rows else None


def _scores(report: PlainMapping) -> Iterator[Markup | None]:
    """Yield the first metric's pictures, and fold those of any other that differs."""
    metrics = report["metrics"]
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
            yield markup(
                forest_figure(ladder), bullets(report["summary"]["reasons"]), _differences(report, metric)
            )
        drawn.append(points)
    if not drawn:
        yield bullets(report["summary"]["reasons"])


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
        yield folded(scatter.title, figure) if pictures.charts else markup(tag("h3", scatter.title), figure)


def _caveats(report: PlainMapping) -> Iterator[Markup | None]:
    alerts = report["summary"]["alerts"]
    items: list[object] = [
        (tag("b", f"{each['name']} failed."), " ", each["message"]) for each in report["errors"]
    ]
    items += [warning for warning in report["warnings"] if warning not in alerts]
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
