"""Plots of a learning curve, of nonlinear terms and of suspect rows."""

from textwrap import fill

import numpy as np

from separatix.display.plain import PlainMapping
from separatix.display.plots.canvas import Axes, axes, literal
from separatix.display.text import printable
from separatix.display.values.style import MUTED, PALETTE

_ANSWERS = {
    "yes": "More rows should help",
    "no": "More rows are unlikely to help much",
    "unclear": "Unclear whether more rows would help",
}
_MEASURES = {
    "confidence": "The good probes' confidence in another value than the given one",
    "deviations": "The good probes' smallest miss, in standard deviations of a usual miss",
}


def plot_learning_curve(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw each family's score against the training size, and return the axes."""
    ax = axes(ax)
    sizes = result["sizes"]
    families = dict.fromkeys(point["family"] for point in result["points"])
    for family, colour, marker in zip(families, PALETTE, "os^D", strict=False):
        own = [point for point in result["points"] if point["family"] == family]
        score, lower, upper = ([point[key] for point in own] for key in ("score", "lower", "upper"))
        ax.fill_between(sizes, lower, upper, color=colour, alpha=0.13, linewidth=0)
        ax.plot(sizes, score, color=colour, marker=marker, markersize=5, label=family)
    ax.set(xscale="log", xlabel="Training rows", ylabel=f"Held-out {result['metric']}, with 95% bands")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.set_xticks([], minor=True)
    ax.set_title(_ANSWERS[result["answer"]], loc="left")
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_terms(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw what each term adds to the held-out gain, and return the axes."""
    terms = result["terms"]
    rows = terms or [{"term": "(best terms found)", "gain_so_far": result["gain"]["point"], **result["gain"]}]
    ax = axes(ax, (7.2, 2.0 + 0.4 * len(rows)))
    places = np.arange(len(rows))
    gain, lower, upper = (np.array([row[key] for row in rows]) for key in ("gain_so_far", "lower", "upper"))
    before = np.r_[0, gain[:-1]]
    ax.barh(places, gain - before, 0.6, before, color=PALETTE[0] if terms else MUTED)
    ax.errorbar(gain, places, xerr=[gain - lower, upper - gain], fmt="none", ecolor="black", capsize=3)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    if result["best_probe"] not in ("dummy", "linear"):
        label = f"best probe ({result['best_probe']})"
        ax.axvline(result["gap"]["point"], color=PALETTE[1], linestyle="--", label=label)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0, fontsize="small")
    ax.set_yticks(places, [literal(fill(printable(row["term"]), 36, max_lines=2)) for row in rows])
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"Held-out gain in {result['metric']}, with 95% intervals")
    ax.set_title(
        "What each term adds to a linear model" if terms else "No term clearly helps", loc="left", pad=20
    )
    return ax


def plot_suspects(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw a histogram of suspicion with the listed values marked, and return the axes."""
    ax = axes(ax)
    histogram = result["histogram"]
    rows = list(dict.fromkeys(each["row"] for each in result["suspects"]))
    title = f"Suspect rows: {len(rows):,} of {result['n_checked']:,}"
    if rows:
        title += f"\nmost suspect: {', '.join(map(str, rows[:6]))}"
    ax.set_title(title, loc="left")
    if not histogram:
        ax.text(0.5, 0.5, fill(result["text"], 50), ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    edges = histogram["edges"]
    listed = np.array(histogram["listed"])
    ax.stairs(listed + histogram["others"], edges, fill=True, color=MUTED, alpha=0.5, label="not listed")
    ax.stairs(listed, edges, fill=True, color=PALETTE[1], label="suspect")
    ax.axvline(result["threshold"], color="black", linestyle=":", linewidth=1, label="threshold")
    ax.set(yscale="log", ylim=(0.5, None), xlabel=_MEASURES[result["measure"]], ylabel="Count")
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_minor_formatter("")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0, fontsize="small")
    return ax
