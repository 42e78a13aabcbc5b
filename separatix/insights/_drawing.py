"""The plots of added value and of a decision, from their plain values."""

from separatix._display.pictures import MUTED, PALETTE, short_name
from separatix._display.plots import Axes, axes, legend_above, literal
from separatix._display.text import PlainMapping, format_value
from separatix.insights._answer import format_threshold

_ANSWER_COLOURS = {"yes": PALETTE[0], "unclear": PALETTE[4], "no": MUTED}
_ZOOM = 5  # the axis reaches this many times the share acted on, so that a small share can be read


def plot_added_value(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw the gain behind each block's answer, with its score alone beside it, and return the axes."""
    blocks = result["blocks"]
    ax = axes(ax, (7.6, 1.6 + 0.5 * len(blocks)))
    ax.axvline(0, color=MUTED, linewidth=0.8)
    for at, block in enumerate(blocks):
        colour = _ANSWER_COLOURS[block["answer"]]
        if block["evidence_lower"] is not None:
            ax.hlines(at, block["evidence_lower"], block["evidence_upper"], color=colour, linewidth=2)
        ax.plot(block["evidence"], at, "o", color=colour)
        beside = f"{block['answer']}\nalone: {format_value(block['alone'])}"
        ax.text(1.02, at, beside, transform=ax.get_yaxis_transform(), va="center", size="small")
    ax.set_yticks(range(len(blocks)), [literal(short_name(str(block["block"]), 26)) for block in blocks])
    together = format_value(result["score"]["point"])
    gain = f"gain in {result['metric']}" if result["judged_by"] == result["metric"] else result["judged_by"]
    label = f"Held-out {gain}, with 95% intervals\nScores are {result['metric']}: {together} with all columns"
    ax.set(ylim=(len(blocks) - 0.5, -0.5), xlabel=literal(label))
    ax.set_title("What each block adds to the other columns", loc="left")
    return ax


def plot_decision(result: PlainMapping, ax: Axes | None = None) -> Axes:
    """Draw the cost, or else precision and recall, against the share acted on, and return the axes."""
    ax = axes(ax)
    own, on_all, on_none = result["rules"]
    curve = result["curve"]
    has_costs = "cost" in own
    reach = min(1.0, _ZOOM * own["share"]) or 1.0
    n_shown = 1 + sum(share < reach for share in curve["share"])
    for name, colour in zip(["cost"] if has_costs else ["precision", "recall"], PALETTE, strict=False):
        ax.plot(curve["share"][:n_shown], curve[name][:n_shown], color=colour, label=name)
        if own[name] is not None:
            ax.plot(own["share"], own[name], "o", color=colour)
        if own[f"{name}_lower"] is not None:
            ax.vlines(own["share"], own[f"{name}_lower"], own[f"{name}_upper"], color=colour, linewidth=2)
    if has_costs:
        ax.axhline(on_none["cost"], color=MUTED, linestyle="--", label="acting on none")
        ax.axhline(on_all["cost"], color=MUTED, linestyle=":", label="acting on all")
    else:
        ax.axhline(on_all["precision"], color=MUTED, linestyle=":", label="precision at random")
        ax.yaxis.set_major_formatter(_percent_tick)
    ax.xaxis.set_major_formatter(_percent_tick)
    measure = "cost per row" if has_costs else "precision and recall"
    ax.set(xlim=(0, reach), ylim=(0, None), ylabel=f"Held-out {measure}")
    ax.set_xlabel("Rows acted on, likeliest first\nThe threshold is marked with its 95% interval")
    threshold = format_threshold(result["threshold"])
    event = literal(short_name(repr(result["event"]), 26))
    ax.set_title(f"Act from a probability of {threshold} for {event}", loc="left", pad=22)
    legend_above(ax, "left", ncols=3)
    return ax


def _percent_tick(share: float, position: float) -> str:
    return f"{100 * share:g}%"
