"""A driver analysis, summed up for one screen."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from separatix._display.pictures import short_name
from separatix._display.text import PlainMapping, aligned

_DRIVERS_SHOWN = 12


def ranked_rows(result: PlainMapping, target: str) -> list[dict[str, Any]]:
    """Return a target's columns, drivers first, each with its ``verdict``.

    A cluster stays together and in column order, since its members have no rank.
    """
    rows = [row for row in result["descriptors"] if row["attribute"] == target]
    marginal = {
        row["descriptor"]
        for row in result["associations"]
        if row["attribute"] == target and row["significant"]
    }
    sizes = Counter(result["clusters"].values())
    best: dict[int, tuple] = {}
    for row in rows:
        strength = (not row["is_predictive"], -abs(row["correlation"]), row["cluster_id"])
        best[row["cluster_id"]] = min(strength, best.get(row["cluster_id"], strength))

    def described(row: dict[str, Any]) -> dict[str, Any]:
        is_bystander, *_ = best[row["cluster_id"]]
        if not is_bystander:
            verdict = "driver"
        elif row["descriptor"] in marginal:
            verdict = "correlated only"
        else:
            verdict = "no evidence"
        return row | {"verdict": verdict, "clustered": sizes[row["cluster_id"]] > 1}

    return [described(row) for row in sorted(rows, key=lambda row: best[row["cluster_id"]])]


def gate_line(gate: PlainMapping) -> str:
    """Say whether a target can be predicted at all."""
    answer = "predictable" if gate["predictable"] else "not shown to be predictable"
    groups = f" in {gate['n_groups']:,} groups" if gate["n_groups"] else ""
    return (
        f"{short_name(gate['attribute'])}: {answer} (Q² {gate['q2_cv']:.2f}, {gate['n_rows']:,} rows{groups})"
    )


def drivers_text(result: PlainMapping) -> str:
    """Return each target's drivers and the evidence for them, then the notes."""
    sections = ["\n".join(_target_lines(result, gate)) for gate in result["per_attribute"]]
    return "\n\n".join(filter(None, [*sections, "\n".join(result["notes"])]))


def _target_lines(result: PlainMapping, gate: PlainMapping) -> Iterator[str]:
    yield gate_line(gate)
    rows = ranked_rows(result, gate["attribute"])
    notable = [row for row in rows if row["verdict"] != "no evidence"]
    if not result["drivers"][gate["attribute"]]:
        yield "  No driver found."
    if notable:
        yield from _driver_table(notable[:_DRIVERS_SHOWN])
    rest = Counter(row["verdict"] for row in notable[_DRIVERS_SHOWN:])
    rest["no evidence"] = len(rows) - len(notable)
    if rest.total():
        yield "  Other columns: " + ", ".join(f"{verdict} ({count:,})" for verdict, count in (+rest).items())


def cluster_note(row: PlainMapping) -> str:
    """Return what follows a column that is one of a cluster."""
    return f" (cluster {row['cluster_id']})" if row["clustered"] else ""


def _driver_table(rows: list[dict[str, Any]]) -> list[str]:
    cells = [["column", "r", "selectivity", "p", "verdict"]]
    for row in rows:
        cells.append(
            [
                short_name(row["descriptor"]),
                f"{row['correlation']:+.2f}",
                f"{row['selectivity_ratio']:.3g}",
                f"{row['p_value_fwer_correlation']:.3g}",
                row["verdict"] + cluster_note(row),
            ]
        )
    return [f"  {line}" for line in aligned(cells, ["<", ">5", ">11", ">5", "<"])]
