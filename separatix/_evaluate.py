"""Evaluate the caller's own estimators on the ladder's engine."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from separatix._cohort.building import ORDERS, build_cohort
from separatix._cohort.cohort import Cohort
from separatix._cohort.folds import MAX_SPLITS, refuse_share
from separatix._cohort.inputs import Inputs, check_inputs
from separatix._cohort.named_columns import check_order, with_named_columns
from separatix._cohort.preparation import front_steps
from separatix._evidence.estimators import name_estimators, run_estimators
from separatix._evidence.study import Study
from separatix._named import named_groups, take_named
from separatix._parallel import one_blas_thread
from separatix._report.evaluation import Evaluation

_DEFAULT_FOLDS = 5


def evaluate(
    estimators: Any,
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = None,
    groups: ArrayLike | None = None,
    group_column: str | int | None = None,
    time_column: str | int | None = None,
    sample_weight: ArrayLike | None = None,
    scoring: Any = None,
    pos_label: Any = None,
    preprocessor: Any = None,
    max_samples: int = 1_000_000,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Evaluation:
    """Score estimators on held-out rows, all on the same splits.

    Parameters
    ----------
    estimators : estimator, list or dict by name
        Classifiers or regressors, pipelines and searches included. They are never changed.
    X : array-like, data frame, sparse matrix or list of documents
        Passed to the estimators as it is. One that cannot read text, dates or gaps gets the built-in
        encoding, and the summary says so.
    y : array-like of shape (rows,) or (rows, outputs)
        Rows without a target are left out. As for ``diagnose``, it may name a column of the frame, and so
        may ``groups`` and ``sample_weight``.
    cv : int, "shuffled", "time", splitter, list of splits or "prefit", optional
        A number of folds, planned as the ladder's are: with groups and copied rows kept together, and
        holding out subjects or later rows where shuffled folds would flatter. "shuffled" and "time" are as
        for ``diagnose``. A splitter or a list is obeyed exactly. "prefit" scores fitted estimators on X and y
        without refitting. By default "prefit" if the estimators are fitted, and otherwise 5.
    groups : array-like of shape (rows,), optional
        Labels of rows that belong together.
    group_column, time_column : str or int, optional
        The columns of X that name the subjects and order the rows. The estimators still get all of X.
    sample_weight : array-like of shape (rows,), optional
        Used for scoring, and for training where ``fit`` takes it or, under metadata routing, requests it.
    scoring : str or scorer, optional
        The main metric, as for ``diagnose``. All the others stay available.
    pos_label : optional
        The event, of two classes, with the same default as for ``diagnose``.
    preprocessor : transformer, optional
        Cloned and fitted in front of each estimator, inside each training fold.
    max_samples : int, default=1_000_000
        Beyond this many rows a sample is used, and the summary says so.
    n_jobs : int, optional
        As in joblib. Fits run on threads, unless ``joblib.parallel_config`` names another backend.
    random_state : int, default=0
        The seed of the folds, the sample and the intervals. Estimators keep their own.

    Returns
    -------
    Evaluation
        An estimator that crashes is listed in its ``errors``. If all do, the first error is raised.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> evaluation = evaluate(GaussianNB(), *load_iris(return_X_y=True), cv=5)
    >>> evaluation.metrics.accuracy()["mean"][0] > 0.9
    True
    """
    named = name_estimators(estimators)
    if not named:
        raise ValueError("There is nothing to evaluate. Pass at least one estimator.")
    check_scalar(max_samples, "max_samples", Integral, min_val=2)
    check_scalar(random_state, "random_state", Integral, min_val=0)
    refuse_share(cv)
    X, y, sample_weight = take_named(X, y, sample_weight)
    groups, group_column = named_groups(groups, group_column)
    with one_blas_thread():
        inputs = check_inputs(X, y, sample_weight, groups, _target_mode(named.values()), raw=True)
        inputs.require_aligned()
        check_order(cv, time_column)
        inputs = with_named_columns(inputs, group_column, time_column)
        inputs = inputs.configured(pos_label=pos_label)
        inputs.target.check_scoring(scoring)
        if _is_prefit(cv, named.values(), preprocessor):
            cv = "prefit"
            inputs = _with_known_classes(inputs, named.values())
            named = deepcopy(named)  # or refitting one later would change this evaluation
        cohort = _cohort(inputs, _DEFAULT_FOLDS if cv is None else cv, max_samples, random_state)
        results = run_estimators(named, cohort, front_steps((), preprocessor), n_jobs)
    crashes = [result for result in results.values() if isinstance(result, Exception)]
    if len(crashes) == len(results):
        raise crashes[0]
    study = Study.of(cohort, seed=int(random_state), n_jobs=n_jobs, scoring=scoring)
    return Evaluation(study.with_runs(results))


def _target_mode(estimators: Collection) -> str:
    typed = [estimator for estimator in estimators if hasattr(estimator, "__sklearn_tags__")]
    classify = any(map(is_classifier, typed))
    regress = any(map(is_regressor, typed))
    if classify and regress:
        raise ValueError("These estimators mix classifiers and regressors. Evaluate each kind on its own.")
    if classify:
        return "classification"
    return "regression" if regress else "auto"


def _names_an_order(cv: Any) -> bool:
    return isinstance(cv, str) and cv in ORDERS


def _is_prefit(cv: Any, estimators: Collection, preprocessor: Any) -> bool:
    if _names_an_order(cv):
        return False
    if isinstance(cv, str) and cv != "prefit":
        raise ValueError(
            "cv must be a number of folds, 'shuffled', 'time', a splitter, a list of splits or 'prefit', "
            f"not {cv!r}."
        )
    fitted = [_is_fitted(estimator) for estimator in estimators]
    if not (isinstance(cv, str) or (cv is None and any(fitted))):
        return False
    if cv is None and not all(fitted):
        raise ValueError("Only some of these estimators are fitted. Fit them all, or pass cv=5 to refit all.")
    if preprocessor is not None:
        raise ValueError("A fitted estimator is scored as it is. Drop preprocessor, or pass cv=5 to refit.")
    return True


def _is_fitted(estimator: Any) -> bool:
    if not hasattr(estimator, "__sklearn_tags__"):
        return any(name.endswith("_") and not name.startswith("_") for name in vars(estimator))
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _with_known_classes(inputs: Inputs, estimators: Collection) -> Inputs:
    """Add the classes that the estimators know and the test rows lack."""
    target = inputs.target
    for estimator in estimators:
        if hasattr(estimator, "classes_"):
            target = target.knowing(estimator.classes_)
    return replace(inputs, target=target)


def _cohort(inputs: Inputs, cv: Any, max_rows: int, seed: int) -> Cohort:
    """Given splits are obeyed exactly, so their hazards shape only the intervals and the notes."""
    keep = ["synthetic", "counters", "subjects"]
    if isinstance(cv, Integral):
        check_scalar(cv, "cv", Integral, min_val=2, max_val=MAX_SPLITS)
    elif not _names_an_order(cv):
        keep += ["copies", "strays"]
    return build_cohort(inputs, cv=cv, max_rows=max_rows, seed=seed, keep=keep)
