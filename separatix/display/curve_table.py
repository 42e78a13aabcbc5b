"""A performance table as HTML: one folding section per series."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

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
_STYLE = """<style>
.separatix-curves{font:13px/1.4 system-ui,sans-serif}
.separatix-curves summary{cursor:pointer;padding:.4em 0}
.separatix-curves details>div{max-height:26em;overflow:auto;width:fit-content;max-width:100%}
.separatix-curves table{font:inherit;border-collapse:collapse;font-variant-numeric:tabular-nums}
.separatix-curves :is(th,td){padding:.2em .7em;text-align:right;white-space:nowrap}
.separatix-curves thead th{position:sticky;top:0;background:#e8ebef;color:#111}
.separatix-curves tbody tr:nth-child(even){background:#8881}
.separatix-curves small{opacity:.7;display:block}
</style>"""

Columns = Mapping[str, np.ndarray]


def table_html(sections: Sequence[tuple[str, str, Columns]], cutoff: str) -> str:
    """Return an HTML fragment from each series' (name, description, columns). The first starts open."""
    parts = (
        f"<details{'' if index else ' open'}><summary><b>{escape(name)}</b>: {escape(about)}</summary>"
        f"<div>{_table(columns, cutoff)}</div></details>"
        for index, (name, about, columns) in enumerate(sections)
    )
    return f'<div class="separatix-curves">{_STYLE}{"".join(parts)}</div>'


def _table(columns: Columns, cutoff: str) -> str:
    whole = all((columns[name] % 1 == 0).all() for name in _COUNTS)
    shown = {name: (heading, ",.0f" if whole else ",.1f") for name, heading in _COUNTS.items()}
    shown |= {name: look for name, look in _MEASURES.items() if not np.isnan(columns[name]).all()}
    head = "".join(f'<th scope="col">{text}</th>' for text in [cutoff, *(text for text, _ in shown.values())])
    body = "".join(
        f'<tr><th scope="row">{value:g}</th>'
        + "".join(_cell(columns, name, row, spec) for name, (_, spec) in shown.items())
        + "</tr>"
        for row, value in enumerate(columns["chosen_cutoff"])
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(columns: Columns, name: str, row: int, spec: str) -> str:
    if np.isnan(columns[name][row]):
        return "<td>&ndash;</td>"
    band = ""
    # A band of no width means that one class is absent, not that the value is certain.
    if f"{name}_lower" in columns and columns[f"{name}_lower"][row] < columns[f"{name}_upper"][row]:
        lower, upper = columns[f"{name}_lower"][row], columns[f"{name}_upper"][row]
        band = f"<small>{lower:z{spec}} to {upper:z{spec}}</small>"
    return f"<td>{columns[name][row]:z{spec}}{band}</td>"
