"""The next step: mend the data, or else the model to tune, in this table's own terms."""

from collections.abc import Iterator, Sequence

import numpy as np

from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards import Selection
from separatix._cohort.planning import LATER
from separatix._display.text import listed, setting_label
from separatix._evidence.curvature import Term
from separatix._evidence.intervals import PAIRED
from separatix._evidence.support import TESTED_IN_TRAINING
from separatix._messages import either, named
from separatix._probes.registry import LINEAR, MLP, SMOOTH
from separatix._report.answers import target_label
from separatix._report.outcome import Outcome
from separatix._verdict.rule import BOTTLENECK, INCONCLUSIVE, MUCH_BETTER

_UNEVEN = 0.25  # the share of the rows that their weights leave in effect
_RARE = 0.4  # of an even share of the rows
_LONG_CATEGORY = 24  # levels
_WORTH_SCREENING = 0.005  # of a whole gain
_DOMINANT = 6  # times the importance of all the other columns
_STRONG_SKILL = 0.4  # a weaker score is not too good to be true, whatever it rests on
_LINEAR_MODELS = {
    "log": "a Poisson regression",
    "log hazard": "a Cox model",
    "rank": "a ridge regression on ranks",
}
_MODELS = {
    "linear_discriminant": "linear discriminant analysis with shrinkage",
    "knn": "nearest neighbours on scaled columns",
    "kernel_approx": "an RBF-kernel model on scaled columns",
    "trees": "gradient-boosted trees",
}
_FEATURES = {"smooth_poly": "squares and products", "smooth_spline": "splines"}


def next_step(outcome: Outcome) -> str:
    if remedy := _remedy(outcome):
        return remedy
    if outcome.verdict.has_signal:
        return " ".join(_with_signal(outcome))
    if outcome.judged is None:
        return "Collect more rows or groups, and run this again."
    return _without_signal(outcome) if outcome.verdict.recommendation == BOTTLENECK else _more_rows(outcome)


def _with_signal(outcome: Outcome) -> Iterator[str]:
    if dominant := _dominant_columns(outcome):
        yield f"{_check_availability(dominant)}: little else counts."
    candidate = _better_candidate(outcome)
    yield f"Go on with your {candidate!r}." if candidate else _model_to_tune(outcome)
    if not candidate and (rival := _open_rival(outcome)):
        yield f"Try {rival} beside it."
    yield from _how_to_validate(outcome)
    if outcome.is_growing:
        yield _judge_more()
    if not candidate and not outcome.study.table.target.follow_up():
        start = either("Start", "In Python, start")
        yield f"{start} from a fitted SeparabilityDiagnostic's to_sklearn() or to_code()."


def _check_availability(columns: Sequence[str]) -> str:
    return f"Check that you will have {listed(columns)} at the time of a prediction"


def _judge_more() -> str:
    return f"Raise {named('max_samples')}, so that more of the rows are judged."


def _open_rival(outcome: Outcome) -> str | None:
    """Name a richer model that scores much higher, though not clearly."""
    ladder = outcome.judged
    if ladder is None or outcome.verdict.family is MLP:
        return None
    best = ladder.best_probe
    if ladder.metrics[0].gain(best, outcome.reference_probe).point <= max(MUCH_BETTER, ladder.min_gain):
        return None
    return _MODELS.get(best) or _FEATURES.get(best)


def _dominant_columns(outcome: Outcome) -> list[str]:
    """A milder case than a leak: one column, of several, carries a strong score alone."""
    groups = outcome.top_columns.groups if outcome.top_columns else ()
    if len(groups) < 3 or outcome.judged is None:
        return []
    first, *others = groups
    is_strong = outcome.judged.metrics[0].skill(outcome.reference_probe) > _STRONG_SKILL
    is_alone = first.importance > _DOMINANT * sum(max(each.importance, 0) for each in others)
    if not (is_strong and is_alone and first.lower > 0):
        return []
    return [outcome.study.cohort.column_name(column) for column in first.columns]


def _better_candidate(outcome: Outcome) -> str | None:
    ladder = outcome.judged
    if ladder is None or outcome.verdict.family is MLP:
        return None
    scored = [
        name for name in outcome.study.candidates if all(name in each.points for each in ladder.metrics)
    ]
    better = [name for name in scored if ladder.judge(name, outcome.reference_probe) == "better"]
    return max(better, key=ladder.merit, default=None)


def _model_to_tune(outcome: Outcome) -> str:
    """Advise the probe that won, since another of its family may be the worst on the ladder."""
    verdict = outcome.verdict
    linear = _linear_model(outcome.study.cohort)
    if verdict.family is MLP:
        return "Tune a small feed-forward network on scaled columns."
    if verdict.family is SMOOTH:
        return f"Add {_terms(outcome)} to {linear}.{either(' nonlinear_terms() tests each term.')}"
    model = _MODELS.get(verdict.probe or "", linear)
    if _needs_screening(outcome):
        model += f" {_screening(outcome)}"
    if verdict.family is LINEAR and verdict.confidence == "high" and not _is_outscored(outcome):
        return f"Use {model}, and look to new columns for any further gain."
    return f"Tune {model}."


def _is_outscored(outcome: Outcome) -> bool:
    """Whether some probe is clearly better, by however little."""
    ladder = outcome.judged
    return ladder is not None and ladder.metrics[0].gain(ladder.best_probe, outcome.reference_probe).low > 0


def _needs_screening(outcome: Outcome) -> bool:
    """Whether the screened probe is recommended, and gains enough on the plain one to be worth the steps."""
    if outcome.judged is None or outcome.verdict.probe != "linear_screened":
        return False
    gain = outcome.judged.metrics[0].gain("linear_screened", "linear").point
    return not gain < _WORTH_SCREENING


def _linear_model(cohort: Cohort) -> str:
    if cohort.target.mode == "classification":
        return "a regularised logistic regression"
    return _LINEAR_MODELS.get(cohort.target.facts(cohort.weights).get("scale", ""), "a ridge regression")


def _screening(outcome: Outcome) -> str:
    """Say what the screened probe had that the plain one lacked."""
    cohort = outcome.study.cohort
    if outcome.is_preprocessed:
        return "on the most promising columns"
    long = [
        each.name
        for each in cohort.columns.readings
        if each.kind == "category" and each.n_features > _LONG_CATEGORY
    ]
    if coded := [*outcome.codes, *long]:
        return f"with {listed(coded, 3)} target-encoded"
    return "on the most promising columns and the leading principal components"


def _terms(outcome: Outcome) -> str:
    def described(term: Term) -> str:
        names = [repr(outcome.study.cohort.column_name(column)) for column in term]
        return " × ".join(names) if len(term) > 1 else f"a bend in {names[0]}"

    kind = _FEATURES.get(outcome.reference_probe, "nonlinear terms")
    if not outcome.terms:
        return f"{kind} of the numeric columns"
    return f"{kind}, above all {' and '.join(map(described, outcome.terms))},"


def _how_to_validate(outcome: Outcome) -> Iterator[str]:
    """Shuffled folds are everyone's default, and would reward the model that memorises."""
    setting = outcome.setting
    if setting and (setting.is_strict or outcome.study.cohort.is_grouped):
        splitter = "TimeSeriesSplit" if setting.name == LATER else "GroupKFold"
        yield f"Validate on {setting_label(setting.name, setting.column)}, as {splitter} does."


def _without_signal(outcome: Outcome) -> str:
    if outcome.is_growing:
        return _judge_more()
    target = target_label(outcome)
    if outcome.setting and outcome.is_better_elsewhere:
        rows = setting_label(outcome.setting.name, outcome.setting.column)
        return f"Look for columns whose link with {target} carries over to {rows}, before you tune any model."
    return f"Look for better columns, or check how {target} was recorded, before you tune any model."


def _more_rows(outcome: Outcome) -> str:
    target = outcome.study.cohort.target
    if outcome.study.cohort.is_sampled:
        return _judge_more()
    counts = target.counts()
    present = counts[counts > 0]
    if target.class_names is not None and present.min() < _RARE * present.mean():
        rarest = int(np.where(counts > 0, counts, np.inf).argmin())
        name = target.class_names.tolist()[rarest]
        return f"Collect more rows, above all of class {name!r}, which has only {int(counts[rarest]):,}."
    return "Collect more rows, and run this again."


def _remedy(outcome: Outcome) -> str | None:
    """Return what must be mended first, in the data or in the call."""
    cohort = outcome.study.cohort
    ladder = outcome.judged
    if outcome.support.shortfall == TESTED_IN_TRAINING:
        return "Pass a cv whose test rows are left out of training, and run this again."
    if remedy := _remedy_for_hazards(outcome):
        return remedy
    if outcome.verdict.family:
        return None
    if _may_be_counts(cohort) and (ladder is None or outcome.verdict.recommendation == INCONCLUSIVE):
        return (
            f"Weights add no rows to the evidence. If {named('sample_weight')} counts identical "
            "observations, repeat each row that many times, and run this again without it."
        )
    if ladder is None:
        return None
    n_varying = len(cohort.scaling.centred) + len(cohort.scaling.kept_sparse)
    if not outcome.is_preprocessed and not n_varying:
        built = either("how X was built", "the file")
        return f"No usable column{either(' of X')} varies from row to row. Check {built}, and run this again."
    if outcome.verdict.recommendation != INCONCLUSIVE:
        return None
    if cohort.is_grouped and ladder.metrics[0].method != PAIRED:
        return "Collect rows from more groups, and run this again."
    return _about_uneven_weights(cohort.inputs.weights_of(cohort.rows))


def _remedy_for_hazards(outcome: Outcome) -> str | None:
    """Return the step that comes before any advice on models or on rows."""
    if leak := outcome.without_leak:
        them = "them" if len(leak.columns) > 1 else "it"
        return f"{_check_availability(leak.columns)}. If not, drop {them} and run this again."
    cohort = outcome.study.cohort
    if cohort.found(Selection):
        return "Run this again on the columns as they were before any selection."
    if outcome.verdict.recommendation != INCONCLUSIVE:
        return None
    if outcome.overlooked:
        return f"Plot the target against {outcome.overlooked.name!r}, and check how that column was read."
    if cohort.plan == "forward":
        return "Collect a longer history, or columns whose link with the target lasts, and run this again."
    if cohort.unit == "group" and not cohort.is_grouped:
        return "Collect rows from more subjects, and run this again."
    return None


def _may_be_counts(cohort: Cohort) -> bool:
    weights = cohort.inputs.weights_of(cohort.rows)
    return bool(np.median(weights) > 1 and (weights == np.round(weights)).all())


def _about_uneven_weights(weights: np.ndarray) -> str | None:
    weights = weights / weights.max()
    effective = weights.sum() ** 2 / (weights**2).sum()  # Kish's effective sample size
    if effective >= _UNEVEN * len(weights):
        return None
    return (
        f"The weights are so uneven that {len(weights):,} rows count as about {effective:,.0f}. "
        "Cap the largest weights or collect more rows, and run this again."
    )
