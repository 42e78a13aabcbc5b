"""A performance table as HTML: one folding section per series."""

from collections.abc import Mapping, Sequence

import numpy as np

from separatix.display.html.markup import Markup, folded, fragment, tag

_COUNTS = {"true_positives": "TP", "false_positives": "FP", "false_negatives": "FN", "true_negatives": "TN"}
# Each measure's heading and format.
_MEASURES = {
    "ppcr": ("Predicted positive", ".1%"),
    "sensitivity": ("Sensitivity", ".3f"),
    "specificity": ("Specificity", ".3f"),
    "ppv": ("PPV", ".3f"),
    "npv": ("NPV", ".3f"),
    "lift": ("Lift", ".2f"),
    "net_benefit": ("Net benefit", ".3f"),
    "net_benefit_interventions_avoided": ("Avoided per 100", ".1f"),
}

Columns = Mapping[str, np.ndarray]


def table_html(sections: Sequence[tuple[str, str, Columns]], cutoff: str) -> str:
    """Return an HTML fragment from each series' (name, description, columns). The first starts open."""
    return fragment(
        folded((tag("b", name), f": {about}"), _table(columns, cutoff), is_open=not index)
        for index, (name, about, columns) in enumerate(sections)
    )


def _table(columns: Columns, cutoff: str) -> Markup:
    whole = all((columns[name] % 1 == 0).all() for name in _COUNTS)
    shown = {name: (heading, ",.0f" if whole else ",.1f") for name, heading in _COUNTS.items()}
    shown |= {name: look for name, look in _MEASURES.items() if not np.isnan(columns[name]).all()}
    head = (tag("th", text, scope="col") for text in [cutoff, *(text for text, _ in shown.values())])
    body = (
        tag(
            "tr",
            tag("th", f"{value:g}", scope="row"),
            [_cell(columns, name, row, spec) for name, (_, spec) in shown.items()],
        )
        for row, value in enumerate(columns["chosen_cutoff"])
    )
    return tag(
        "div", tag("table", tag("thead", tag("tr", head)), tag("tbody", body)), class_="sx-scroll sx-long"
    )


def _cell(columns: Columns, name: str, row: int, spec: str) -> Markup:
    if np.isnan(columns[name][row]):
        return tag("td", "–")
    band = None
    # A band of no width means that one class is absent, not that the value is certain.
    if f"{name}_lower" in columns and columns[f"{name}_lower"][row] < columns[f"{name}_upper"][row]:
        lower, upper = columns[f"{name}_lower"][row], columns[f"{name}_upper"][row]
        band = tag("small", f"{lower:z{spec}} to {upper:z{spec}}")
    return tag("td", f"{columns[name][row]:z{spec}}", band)
