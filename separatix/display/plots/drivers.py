"""A driver analysis as a bar chart."""

from typing import Any

from separatix.display.driver_text import cluster_note, gate_line, ranked_rows
from separatix.display.plain import PlainMapping
from separatix.display.plots.canvas import Axes, axes, literal
from separatix.display.values.style import MUTED, PALETTE, short_name

_VERDICT_COLOURS = {"driver": PALETTE[0], "correlated only": PALETTE[4], "no evidence": MUTED}


def plot_drivers(
    result: PlainMapping, target: str | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw each column's correlation with one target, coloured by its verdict, and return the axes."""
    if top < 1:
        raise ValueError(f"top must be 1 or more, not {top!r}.")
    gate = _gate(result, target)
    ranked = ranked_rows(result, gate["attribute"])
    rows = ranked[:top]
    ax = axes(ax, (7.2, 2.0 + 0.28 * len(rows)))
    _bars(ax, rows)
    label = "Absolute correlation with the target"
    if len(rows) < len(ranked):
        label += f" (top {len(rows)} of {len(ranked):,} columns)"
    if any(row["clustered"] for row in rows):
        label += "\nObservational data cannot rank the columns within a cluster."
    ax.set_xlabel(label)
    ax.set_title(literal(gate_line(gate)), loc="left", fontsize="medium", pad=24)
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderaxespad=0, fontsize="small"
    )
    return ax


def _gate(result: PlainMapping, target: str | None) -> dict[str, Any]:
    gates = {gate["attribute"]: gate for gate in result["per_attribute"]}
    if target is None:
        return max(gates.values(), key=lambda gate: gate["q2_cv"])
    if str(target) not in gates:
        raise ValueError(f"{target!r} is not an analysed target. Choose one of {list(gates)}.")
    return gates[str(target)]


def _bars(ax: Axes, rows: list[dict[str, Any]]) -> None:
    for verdict, colour in _VERDICT_COLOURS.items():
        chosen = {place: row["correlation"] for place, row in enumerate(rows) if row["verdict"] == verdict}
        if chosen:
            bars = ax.barh(list(chosen), [abs(r) for r in chosen.values()], color=colour, label=verdict)
            ax.bar_label(bars, [f"{r:+.2f}" for r in chosen.values()], padding=3, fontsize="small")
    names = [short_name(row["descriptor"]) + cluster_note(row) for row in rows]
    ax.set_yticks(range(len(rows)), list(map(literal, names)))
    ax.set(xlim=(0, 1.1), ylim=(len(rows) - 0.4, -0.6))
