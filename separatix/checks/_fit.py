"""How well a model fits: too closely, too loosely, unsteadily, or with the wrong probabilities."""

import numpy as np
from scipy.special import chdtrc

from separatix.checks._base import CheckNotApplicable, Observation, check
from separatix.checks._model import CheckedModel, gives_ranking
from separatix.metrics._counts import Weighting
from separatix.metrics._registry import Metric, lookup_metric, metrics_of

# Every model does a little better on its training rows, so a gap votes only if it passes both of these.
_MIN_GAP = 0.03
_MIN_RELATIVE_GAP = 0.10  # of the training score or, for a loss, of the held-out one

_MIN_SHORTFALL = 0.05  # behind a probe, beyond two standard errors: more than tuning usually makes up
_NEAR_CHANCE = 0.05
_ROW_NOISE = 0.3  # about the standard deviation of a uniform rank, which is what a row adds to an AUC

_MIN_FOLDS = 3  # fewer have no spread to speak of
_MIN_FOLD_ROWS = 5
_MIN_SPREAD = 0.05  # a standard deviation over the folds; a smaller one changes no choice of model
_WIDE_SPREAD = 0.10  # worth a tip even where the folds' size explains it
_RANDOM_FOLDS = 200
_BUCKETS = 1000

_BINS = 10
_MIN_ERROR = 0.05  # expected calibration error; on many rows, smaller ones are certain but harmless

_BEYOND_CHANCE = 0.001  # a p-value; strict, since every check runs on every model


@check(
    "overfitting",
    "The model overfits",
    "issue",
    "Regularise it more, make it simpler, or give it more rows. Trust only its held-out scores.",
)
def overfitting(model: CheckedModel) -> Observation | None:
    """Let every metric that the model supports vote on its training gap. A strict majority objects."""
    metrics = {name: metric for name, metric in metrics_of(model.kind).items() if metric.is_distinct}
    scores = {metric: (model.training_score(metric), model.score(metric)) for metric in metrics}
    scores = {metric: pair for metric, pair in scores.items() if np.isfinite(pair).all()}
    if not scores:
        raise CheckNotApplicable("No metric could be scored on both sides.")
    voters = [metric for metric, pair in scores.items() if _votes(model, metrics[metric], *pair)]
    if 2 * len(voters) <= len(scores):
        return None
    train, test = scores[voters[0]]
    return Observation(
        f"{len(voters)} of {len(scores)} metrics are much better in training: {metrics[voters[0]].label} is "
        f"{train:.3f} there and {test:.3f} on held-out rows.",
        {metric: {"train": a, "test": b, "votes": metric in voters} for metric, (a, b) in scores.items()},
    )


def _votes(model: CheckedModel, metric: Metric, train: float, test: float) -> bool:
    unit = model.study.table.target.loss_unit() if metric.is_loss else 1.0  # so that its units do not decide
    return is_wide(train / unit, test / unit, metric.is_loss)


def is_wide(train: float, test: float, is_loss: bool) -> bool:
    """Say whether the gap between two scores, of which higher is better, is wide enough to vote."""
    return bool(train - test >= max(_MIN_GAP, _MIN_RELATIVE_GAP * abs(test if is_loss else train)))


@check(
    "underfitting",
    "The model underfits",
    "issue",
    "Regularise it less, use a more flexible family, or add more informative columns.",
)
def underfitting(model: CheckedModel) -> Observation | None:
    """Hold the training score to the best probe's held-out one. Mere guessing is a tip."""
    # Ranking comes first, because a decision threshold that does not suit the metric is no underfitting.
    metric = model.study.table.target.metric("roc_auc" if gives_ranking(model) else None)
    name = metric.label
    train = model.training_score(metric.name)
    test = model.score(metric.name)
    numbers = {"metric": metric.name, "train": train, "test": test}
    probe, reached = _best_probe(model, metric)
    if reached - max(train, test) >= _MIN_SHORTFALL + 2 * _noise(model):
        return Observation(
            f"Its {name} is {train:.3f} on its own training rows, while the {probe} probe reaches "
            f"{reached:.3f} on held-out rows.",
            numbers | {"probe": probe, "probe_score": reached},
        )
    if max(train, test) < _chance(model, metric.name) + _NEAR_CHANCE:
        message = f"Its {name} is {train:.3f} on its own training rows, which is about what guessing gives."
        return Observation(message + " No probe does clearly better." * bool(probe), numbers, severity="tip")
    return None


def _best_probe(model: CheckedModel, metric: Metric) -> tuple[str, float]:
    try:
        return model.reference.best(metric)
    except CheckNotApplicable:
        return "", -np.inf


def _noise(model: CheckedModel) -> float:
    """Return about one standard error of a score, which the smaller side of the target governs."""
    target = model.study.table.target
    n_rows = len(target) - target.counts().max() if target.n_classes > 1 else len(target)
    return _ROW_NOISE / np.sqrt(n_rows)


def _chance(model: CheckedModel, metric: str) -> float:
    target = model.study.table.target
    if metric == "micro_f1":  # of calling every label present
        return float(2 * target.values.mean() / (1 + target.values.mean()))
    return {"roc_auc": 0.5, "concordance": 0.5, "balanced_accuracy": 1 / len(target.names)}.get(metric, 0.0)


@check(
    "unstable_folds",
    "The score varies between folds",
    "issue",
    "Look at the rows of the worst fold for a group, a period or outliers. Quote the spread with the score.",
)
def unstable_folds(model: CheckedModel) -> Observation | None:
    """Compare a score's spread over the folds with that over random folds of their size."""
    table = model.study.table
    n_folds = len(model.study.table.splits)
    if n_folds < _MIN_FOLDS or len(table.tested) < _MIN_FOLD_ROWS * n_folds:
        raise CheckNotApplicable(f"It needs {_MIN_FOLDS} folds of {_MIN_FOLD_ROWS} test rows or more.")
    scores = _scores(model, table.by_fold())
    spread = float(np.nanstd(scores, ddof=1))
    if not spread >= _MIN_SPREAD:
        return None
    by_chance = float(np.nanstd(_scores(model, _random_folds(model))))
    freedom = min(n_folds - 1, max(len(model.study.first_pass) - 1, 2))
    beyond = by_chance == 0 or chdtrc(freedom, freedom * (spread / by_chance) ** 2) < _BEYOND_CHANCE
    if not beyond and spread < _WIDE_SPREAD:
        return None
    why = "more than their size explains" if beyond else "as few rows, or a few extreme ones, would make it"
    label = "R²" if lookup_metric("mse", model.kind) else table.target.metric().label
    return Observation(
        f"Its {label} runs from {np.nanmin(scores):.3f} to {np.nanmax(scores):.3f} over the folds, {why}.",
        {
            "scores": scores,
            "spread": spread,
            "spread_by_chance": by_chance,
            "worst_fold": np.nanargmin(scores),
        },
        severity="issue" if beyond else "tip",
    )


def _scores(model: CheckedModel, weighting: Weighting) -> np.ndarray:
    """Return R² for a quantity on any scale, and else the target's default metric."""
    table = model.study.table
    squared_error = lookup_metric("mse", model.kind)
    with np.errstate(invalid="ignore"):  # a random fold may be empty
        if squared_error is None:
            return table.score(model.name, table.target.metric(), weighting)
        # R² about each fold's own mean would swing with the fold's variance, however steady the errors.
        mse = -table.score(model.name, squared_error, weighting)
    centred = table.truth - table.pooled().means(table.truth)
    return 1 - mse / table.pooled().means(centred**2).mean()


def _random_folds(model: CheckedModel) -> Weighting:
    """Return random sets of rows that vary as much as real folds of like rows would."""
    table = model.study.table
    rng = np.random.default_rng(model.study.seed)
    share = len(table.tested) / len(table.splits) / len(np.unique(table.tested))
    buckets = rng.permutation(len(table.rows))[table.tested] % _BUCKETS
    chance = share / (1 + share)  # this undoes the finite-population factor
    chosen = rng.random((_RANDOM_FOLDS, _BUCKETS)) < chance
    return Weighting(table.tested_weights, buckets, chosen.astype(float))


@check(
    "poor_calibration",
    "The probabilities are poorly calibrated",
    "tip",
    "If you use the probabilities as risks, wrap the model in CalibratedClassifierCV.",
)
def poor_calibration(model: CheckedModel) -> Observation | None:
    """Compare stated probabilities with observed rates, in bins of equal width. Labels are pooled."""
    stated, happened, weights = _claims(model)
    bins = np.minimum((stated * _BINS).astype(np.intp), _BINS - 1)
    mass = np.bincount(bins, weights)
    used = mass > 0
    mass = mass[used]
    said = np.bincount(bins, weights * stated)[used] / mass
    seen = np.bincount(bins, weights * happened)[used] / mass
    sizes = mass**2 / np.bincount(bins, weights**2)[used]  # Kish's effective number of rows
    gaps = np.abs(said - seen)
    error = np.average(gaps, weights=mass)
    of_one_row = np.maximum(said * (1 - said), seen * (1 - seen))
    variances = np.maximum(of_one_row, 1 / (sizes + 3)) / sizes  # the floor is for rates of 0 or 1
    if error < _MIN_ERROR or chdtrc(len(gaps), (gaps**2 / variances).sum()) >= _BEYOND_CHANCE:
        return None
    worst = (gaps * mass).argmax()
    return Observation(
        f"They are off by {error:.1%} on average. What it gives {said[worst]:.0%} happens "
        f"{seen[worst]:.0%} of the time.",
        {"expected_calibration_error": error, "stated": said, "observed": seen},
    )


def _claims(model: CheckedModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return stated probabilities, whether each came true, and weights. Of many classes, the likeliest."""
    if (proba := model.predictions.get("probabilities")) is None:
        raise CheckNotApplicable("The model gives no probabilities.")
    table = model.study.table
    once = np.unique(table.tested, return_index=True)[1]  # a row tested again is no new evidence
    rows = table.tested[once]
    if (claims := table.target.take(rows).claims(proba[once])) is None:
        raise CheckNotApplicable("Some outcomes are censored. Read the calibration curve.")
    stated, happened = claims
    weights = table.weights[rows] / table.weights[rows].max()
    return stated.ravel(), happened.ravel(), weights.repeat(stated.shape[1])
