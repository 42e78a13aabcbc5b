"""``--require`` and ``--min-score``: fail a CI job when a dataset falls short."""

import argparse
import math
from collections.abc import Iterator

from separatix._display.lookups import main_metric, names_a_loss
from separatix._probes.registry import LINEAR
from separatix._report.diagnostic import DiagnosticReport
from separatix._verdict.rule import INSUFFICIENT
from separatix.cli._parser import Parser, UnmetError


def add_options(parser: Parser) -> None:
    group = parser.add_argument_group("requirements; if one is unmet, the exit status is 3")
    group.add_argument(
        "--require",
        choices=("signal", "linear"),
        help="the verdict must recommend some model, or a linear one",
    )
    group.add_argument(
        "--min-score",
        type=_score,
        metavar="SCORE",
        help="the least held-out score, on the deciding metric; a loss is negative",
    )


def _score(text: str) -> float:
    try:
        score = float(text)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, such as 0.75")
    return score


def enforce(report: DiagnosticReport, required: str | None, min_score: float | None) -> None:
    """Raise an error that gives every unmet requirement, with what was found in its place."""
    reasons = [*_about_verdict(report, required), *_about_score(report, min_score)]
    if reasons:
        raise UnmetError(" ".join(reasons))


def _about_verdict(report: DiagnosticReport, required: str | None) -> Iterator[str]:
    is_met = {
        None: True,
        "signal": report.recommended_probe is not None,
        "linear": report.recommendation == LINEAR.verdict,
    }
    if not is_met[required]:
        yield f"--require {required} is not met: the verdict is {report.recommendation}."


def _about_score(report: DiagnosticReport, min_score: float | None) -> Iterator[str]:
    if min_score is None:
        return
    unmet = f"--min-score {min_score:g} is not met"
    if report.score is None or report.recommendation == INSUFFICIENT:
        yield f"{unmet}: the data cannot support a held-out score."
    elif report.score < min_score:
        metric = main_metric(report.metrics)
        label = report.metrics["metric_labels"][metric]
        rounded = f"{report.score:.4g}"
        shown = rounded if float(rounded) < min_score else report.score  # or it would seem to be enough
        yield f"{unmet}: the held-out {label} is {shown}."
        if names_a_loss(metric) and min_score > 0:
            yield f"A loss is negated, so to allow at most {min_score:g}, pass --min-score={-min_score:g}."
