"""A performance table as HTML: one folding section per series."""

from collections.abc import Sequence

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

NamedArrays = dict[str, np.ndarray]


def performance_html(sections: Sequence[tuple[str, str, NamedArrays]], cutoff: str) -> str:
    """Return an HTML fragment from each series' (name, description, columns). The first starts open."""
    return fragment(
        folded((tag("b", name), f": {about}"), _cutoff_table(columns, cutoff), is_open=not index)
        for index, (name, about, columns) in enumerate(sections)
    )


def _cutoff_table(columns: NamedArrays, cutoff: str) -> Markup:
    whole = all((columns[name] % 1 == 0).all() for name in _COUNTS)
    shown = {name: (heading, ",.0f" if whole else ",.1f") for name, heading in _COUNTS.items()}
    shown |= {name: look for name, look in _MEASURES.items() if not np.isnan(columns[name]).all()}
    headings = [cutoff, *(heading for heading, _ in shown.values())]
    head = tag("tr", (tag("th", heading, scope="col") for heading in headings))
    body = []
    for row, value in enumerate(columns["chosen_cutoff"]):
        cells = [_measure_cell(columns, name, row, spec) for name, (_, spec) in shown.items()]
        body.append(tag("tr", tag("th", f"{value:g}", scope="row"), cells))
    table = tag("table", tag("thead", head), tag("tbody", body))
    return tag("div", table, class_="sx-scroll sx-long")


def _measure_cell(columns: NamedArrays, name: str, row: int, spec: str) -> Markup:
    if np.isnan(columns[name][row]):
        return tag("td", "–")
    band = None
    if f"{name}_lower" in columns:
        lower = columns[f"{name}_lower"][row]
        upper = columns[f"{name}_upper"][row]
        # A band of no width means that one class is absent, not that the value is certain.
        if lower < upper:
            band = tag("small", f"{lower:z{spec}} to {upper:z{spec}}")
    return tag("td", f"{columns[name][row]:z{spec}}", band)
