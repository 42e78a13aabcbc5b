"""A report's first answers, in sentences: is there signal, how good is it, and what does it hold for."""

from collections.abc import Iterator

import numpy as np

from separatix._cohort.narration import describe_sample
from separatix._display.text import (
    capitalised,
    everyday,
    listed,
    negated,
    number,
    percent,
    setting_label,
    span,
)
from separatix._evidence.intervals import Scores
from separatix._evidence.quoted import TOP_SHARE, area_scores, rate_at_the_top
from separatix._evidence.study import Study
from separatix._probes.registry import BASELINE
from separatix._report.outcome import Outcome
from separatix._report.target import describe_misses
from separatix._verdict.rule import BOTTLENECK
from separatix.metrics._registry import class_counts

_SMALLEST_P = 0.001  # resampling says little about smaller ones
_LEVEL = 0.05


def target_label(outcome: Outcome) -> str:
    """Name the target as the caller did."""
    inputs = outcome.study.cohort.inputs
    if inputs.target_name is not None:
        return repr(inputs.target_name)
    target = inputs.target
    if target.class_names is not None or len(target.names) == 1:
        return "the target"
    if target.follow_up():
        return f"the time to {str(target.names[0])!r}"
    if target.names.dtype.kind == "U":
        return listed(target.names, 3)
    return f"the {len(target.names)} {target.words.many}"


def describe_signal(outcome: Outcome) -> str:
    target = target_label(outcome)
    ladder = outcome.judged
    if ladder is None:
        return f"Unknown. The data cannot show whether the columns predict {target}."
    if outcome.verdict.recommendation == BOTTLENECK and outcome.is_growing:
        return f"Not in this sample, for {target}."
    if outcome.verdict.recommendation == BOTTLENECK:
        return f"No. The columns do not usefully predict {target}."
    if not outcome.verdict.has_signal:
        return f"Not shown, and not ruled out, for {target}."
    p_value = ladder.p_value()
    answer = "Probably" if _SMALLEST_P <= p_value < _LEVEL else "Yes"
    if any(finding.questions_verdict for finding in outcome.findings):
        answer += ", but see the warning above"
    return f"{answer}. The columns predict {target}{_as_evidence(p_value)}."


def _as_evidence(p_value: float) -> str:
    """Only a network can show signal where the ladder's p-value does not."""
    if p_value < _SMALLEST_P:
        return f" (p < {_SMALLEST_P})"
    return f" (p = {p_value:.2g})" if p_value < _LEVEL else ""


def describe_quality(outcome: Outcome) -> str | None:
    """Give the deciding score, then the figures that people quote. Without signal there are none."""
    study = outcome.recommended_study
    probe = outcome.verdict.probe
    if study is None or probe is None:
        return None
    return " ".join([_describe_score(study.scores(study.metric()), probe), *_quotes(outcome, study, probe)])


def _describe_score(scores: Scores, probe: str) -> str:
    label = everyday(scores.metric.label)
    baseline = scores.points[BASELINE]
    own = _with_interval(scores, probe, scores.unit, "95% interval ")
    blind = number(-baseline if scores.metric.is_loss else baseline, unit=scores.unit)
    sentence = f"{capitalised(label)} {own}, against {blind} for the baseline."
    if not scores.bounds(probe)[0] <= baseline:
        return sentence
    gain = scores.difference(probe, BASELINE)
    return f"{sentence} On the same rows the gain is {span(gain.point, gain.low, gain.high, scores.unit)}."


def _with_interval(scores: Scores, probe: str, unit: float = 1.0, words: str = "") -> str:
    values = scores.points[probe], *scores.bounds(probe)
    if scores.metric.is_loss:
        values = negated(*values)
    point, low, high = (number(value, unit=unit) for value in values)
    return f"{point} ({words}{low} to {high})"


def _quotes(outcome: Outcome, study: Study, probe: str) -> Iterator[str]:
    table = study.table
    target = table.target
    if area := area_scores(study, probe):
        if study.metric().name != area.metric.name:
            yield f"AUC {_with_interval(area, probe)}."
        event = target.event_name
        share = np.average(table.truth == target.positive, weights=table.tested_weights)
        yield (
            f"Class {event!r} makes up {percent(share)} of the held-out rows, and "
            f"{percent(rate_at_the_top(table, probe))} of the {TOP_SHARE:.0%} that score highest."
        )
    elif target.class_names is not None:
        yield _describe_classes(study, probe)
    elif target.follow_up():
        share = np.average(target.values[:, 0], weights=table.weights)
        yield f"That share of pairs is put in the right order. {percent(share)} of the rows have the event."
    yield from describe_misses(study, probe, target_label(outcome))


def _describe_classes(study: Study, probe: str) -> str:
    """Plain accuracy is that of the likeliest class, since the decisions may favour rare ones."""
    table = study.table
    column = table.columns[probe]
    assert column.scores is not None
    likeliest = class_counts(table.truth, column.scores.argmax(1), table.pooled())
    commonest = likeliest.actual.max() / likeliest.actual.sum()
    accuracy = (
        f"Its likeliest class is right for {percent(likeliest.accuracy()[0])} of the rows, "
        f"against {percent(commonest)} for the commonest."
    )
    recalls = class_counts(table.truth, column.decisions, table.pooled()).recall(np.inf)[0]
    if recalls.min() == 1:
        return accuracy
    hardest = table.target.names.tolist()[recalls.argmin()]
    return f"{accuracy} It finds {percent(recalls.min())} of the hardest class, {hardest!r}."


def describe_scope(outcome: Outcome) -> str | None:
    """Name the rows that the score is a promise about."""
    setting = outcome.setting
    if outcome.judged is None or setting is None:
        return None
    cohort = outcome.study.cohort
    rows = setting_label(setting.name, setting.column)
    if cohort.has_own_splits:
        rows = "rows like those that your splits test"
    return " ".join(filter(None, [f"{capitalised(rows)}.", describe_sample(cohort)]))
