"""The diagnostic as a scikit-learn estimator, and as a function."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch, estimator_html_repr
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from separatix._cohort.inputs import FileOrigin
from separatix._diagnosis import Diagnosis
from separatix._display.table import Table
from separatix._evidence.candidates import PREFIX, candidate_parameters, with_parameters
from separatix._export.blueprint import draw_blueprint
from separatix._export.expression import build
from separatix._export.pipeline import describe_pipeline
from separatix._export.script import write_script
from separatix._named import take_named
from separatix._probes.estimator import Predictor
from separatix._report.diagnostic import DiagnosticReport
from separatix._report.results import results_table
from separatix._settings import Settings


def _refits(diagnostic: SeparabilityDiagnostic) -> bool:
    if not diagnostic.refit:
        raise AttributeError("With refit=False there is no model to predict with. Fit again with refit=True.")
    return True


def _gives_probabilities(diagnostic: SeparabilityDiagnostic) -> bool:
    delivered: Any = getattr(diagnostic, "estimator_", diagnostic)
    return _refits(diagnostic) and delivered._has_probabilities()


def _gives_margins(diagnostic: SeparabilityDiagnostic) -> bool:
    delivered: Any = getattr(diagnostic, "estimator_", diagnostic)
    return _refits(diagnostic) and delivered._has_margins()


class SeparabilityDiagnostic(MetaEstimatorMixin, Predictor):
    """Find whether the data has signal, and the simplest kind of model that captures it.

    ``fit`` runs a ladder of probe models on shared folds and compares them by paired bootstrap.

    Parameters
    ----------
    target_mode : {"classification", "regression", "ordinal", "survival", "auto"}, default="classification"
        A 2-D ``y`` of 0 and 1 is multilabel. For survival, ``y`` is a structured array or two columns, an
        event flag and a time. "auto" infers the mode from ``y``; scikit-learn's splitters and scorers
        then take the estimator for a classifier, so name the mode when you use them.
    candidates : list or dict of estimators, optional
        Your own models, run on the same folds and compared with the recommended probe. Their
        parameters are nested by name: ``candidates__forest__max_depth``. One that cannot read text, dates
        or gaps gets the built-in encoding, and the report says so.
    preprocessor : transformer or sampler, optional
        Cloned and fitted inside each training fold, so that supervised steps cannot leak. A sampler or a
        pipeline of imbalanced-learn changes the training rows only.
    cv : int, "shuffled", "time", splitter or list of splits, optional
        By default the folds hold out whole subjects or later rows, where shuffled ones would clearly flatter
        the score. An int sets their number. "shuffled" says that the rows are exchangeable. "time" trains on
        earlier rows only, by the table's time column or else in its order. A splitter or a list is obeyed.
    group_column : str or int, optional
        The column of X that names subjects. It forms the groups, and is not a feature.
    time_column : str or int, optional
        The column of X that orders the rows. Each fold trains on earlier rows only.
    scoring : str or scorer, optional
        Replaces the primary metrics: any of scikit-learn's names, such as "roc_auc", "f1" or
        "neg_mean_poisson_deviance", or what ``make_scorer`` returns.
    pos_label : optional
        The event, of two classes. By default 1, true or yes where the labels are such, and otherwise the
        rarer class.
    horizon : float, optional
        For survival, the time by which ``predict_proba`` and the curves give the risk. By default the median
        follow-up.
    budget : {"fast", "standard", "extended"}, default="standard"
        At most 5,000, 20,000 or 50,000 rows; 3, 5 or 5 folds; 200, 500 or 1,000 resamples.
    min_gain : float, default=0.01
        A smaller gain is not worth a more complex family. For a loss, it is a share of the baseline's loss.
    mlp_probes : bool, default=False
        Also try small neural networks, when the simpler probes leave much unexplained.
    topology : {"off", "graph", "persistent"}, default="graph"
        "persistent" needs the ``topology`` extra.
    max_samples : int, optional
        Replaces the budget's cap on rows.
    max_dense_mb : float, default=512
        The cap on any dense copy of the rows.
    refit : bool or "best", default=True
        Whether to fit ``estimator_`` on all rows. "best" fits the blend behind ``report_.ceiling`` in place
        of the simplest sufficient probe.
    n_jobs : int, optional
        The number of joblib workers. None is one process, which uses as many threads as BLAS is allowed.
        The report is the same either way.
    random_state : int, RandomState or None, default=0
    verbose : bool, default=False
        Print progress to standard error.

    Attributes
    ----------
    recommend_ : str
        The verdict.
    confidence_ : {"high", "medium", "low"}
    best_score_ : float or None
        The held-out score of the recommended probe, or else of the linear one.
    cv_results_ : dict of columns
        A row for each probe and candidate, ready for ``pandas.DataFrame``.
    feature_importances_ : ndarray
        For each column of X, the held-out score that is lost without it, as in ``report_.top_columns``.
        Columns that stand in for each other each get their joint loss. Those not listed there get zero.
    plausible_family_set_ : Bunch
        The core families that the evidence does not rule out.
    report_ : DiagnosticReport
    estimator_ : Probe
        The recommended probe, or else the linear one, fitted on all rows.
    classes_ : ndarray or list of ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray

    Notes
    -----
    A pickle holds the model and the report's figures, and not the training rows. It does not cross
    versions: the format to store is ``report_.to_json()``.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(400, noise=0.05, random_state=0)
    >>> diagnostic = SeparabilityDiagnostic().fit(X, y)
    >>> diagnostic.recommend_
    'smooth_nonlinear_recommended'
    >>> diagnostic.score(X, y) > 0.9
    True
    """

    # Unrequested groups would be dropped in silence, and the folds inside would leak.
    __metadata_request__fit = {"groups": True, "sample_weight": True}
    __metadata_request__score = {"sample_weight": True}

    def __init__(
        self,
        *,
        target_mode: str = "classification",
        candidates: Any = None,
        preprocessor: Any = None,
        cv: Any = None,
        group_column: str | int | None = None,
        time_column: str | int | None = None,
        scoring: Any = None,
        pos_label: Any = None,
        horizon: float | None = None,
        budget: str = "standard",
        min_gain: float = 0.01,
        mlp_probes: bool = False,
        topology: str = "graph",
        max_samples: int | None = None,
        max_dense_mb: float = 512,
        refit: bool | str = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.target_mode = target_mode
        self.candidates = candidates
        self.preprocessor = preprocessor
        self.cv = cv
        self.group_column = group_column
        self.time_column = time_column
        self.scoring = scoring
        self.pos_label = pos_label
        self.horizon = horizon
        self.budget = budget
        self.min_gain = min_gain
        self.mlp_probes = mlp_probes
        self.topology = topology
        self.max_samples = max_samples
        self.max_dense_mb = max_dense_mb
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if ``deep``, also those of the preprocessor and of each candidate."""
        parameters = super().get_params(deep)
        return parameters | candidate_parameters(self.candidates) if deep else parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, nested ones too. ``candidates__name=estimator`` replaces one candidate."""
        of_candidates = {key: value for key, value in parameters.items() if key.startswith(PREFIX)}
        super().set_params(**{key: value for key, value in parameters.items() if key not in of_candidates})
        if of_candidates:
            self.candidates = with_parameters(self.candidates, of_candidates)
        return self

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Run the diagnosis, and refit the recommended probe.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, polars or pyarrow frame
        y : array of shape (rows,) or (rows, outputs)
            Rows with no target are left out. Rows are paired with those of X by position.
        sample_weight : array of shape (rows,), optional
            How much each row counts, in fitting and in scoring. It does not add rows to the evidence.
        groups : array of shape (rows,) or str, optional
            Rows of one group stay in one fold, and are resampled together. A name means ``group_column``.
        """
        if isinstance(y, str):
            raise ValueError(
                f"fit takes the target's values, not its name. Pass X.drop(columns={y!r}) and X[{y!r}], or "
                f"call diagnose(X, {y!r})."
            )
        settings, groups = self._settings().with_groups(groups)
        inputs = settings.check_inputs(X, y, sample_weight, groups)
        diagnosis = Diagnosis(inputs, settings)
        with diagnosis.threads():
            outcome = diagnosis.run()
            report = diagnosis.report(outcome)
            self.__dict__.pop("estimator_", None)
            if self.refit:
                self.estimator_ = diagnosis.refit(outcome)
        self._remember(inputs.X, inputs.target)
        self.report_ = report
        self.recommend_ = report.recommendation
        self._blueprint = draw_blueprint(outcome)
        self.confidence_ = report.confidence
        self.best_score_ = report.score
        self.plausible_family_set_ = Bunch(**deepcopy(report.plausible_family_set))
        return self

    @property
    def cv_results_(self) -> Table:
        """A row for each probe and candidate. The scores pool the rows of all folds."""
        check_is_fitted(self, "report_")
        return results_table(self.report_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each column of X, the held-out score that is lost without it. Built when it is asked for."""
        check_is_fitted(self, "report_")
        importances = np.zeros(getattr(self, "n_features_in_", 1))
        for entry in self.report_.top_columns:
            importances[entry["position"]] = max(entry["importance"], 0)
        return importances

    def to_sklearn(self, family: str | None = None) -> Pipeline:
        """Return an unfitted Pipeline of scikit-learn's own classes, for the same raw X.

        It leaves out the columns that the probes were denied, learns a quantity on the scale that the report
        chose, and decides between classes as the deciding metric rewards. Dates and numbers stored as text
        need pandas. Survival targets and durations are refused, since scikit-learn cannot fit them.

        Parameters
        ----------
        family : {"linear", "smooth_nonlinear", "local_kernel", "partitioning", "feedforward_mlp"}, optional
            By default the recommended family, or else the linear one.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> pipeline = SeparabilityDiagnostic(target_mode="regression").fit(X, y).to_sklearn()
        >>> type(pipeline.fit(X, y)[-1]).__name__
        'RidgeCV'
        """
        check_is_fitted(self, "report_")
        return build(describe_pipeline(self._blueprint, family).node)

    def to_code(self, family: str | None = None) -> str:
        """Return the source of `to_sklearn`'s Pipeline, which runs without separatix.

        It defines ``pipeline``, a small ``grid``, the ``scoring``, and ``tune(X, y)``, which searches the
        grid on the kind of folds behind the report: shuffled, by subject, or forward in time.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> module = {}
        >>> exec(SeparabilityDiagnostic().fit(X, y).to_code(), module)
        >>> bool(module["tune"](X, y).best_score_ > 0.9)
        True
        """
        check_is_fitted(self, "report_")
        return write_script(self._blueprint, family)

    def _html_repr(self) -> str:
        """scikit-learn's hook for notebooks: the verdict comes before the usual diagram."""
        verdict = self.report_._repr_html_() if hasattr(self, "report_") else ""
        return verdict + estimator_html_repr(self)

    def _settings(self) -> Settings:
        parameters = self.get_params(deep=False)
        if isinstance(self.cv, Iterator):
            parameters["cv"] = list(self.cv)
        return Settings(**parameters)

    @available_if(_refits)
    def predict(self, X: Any) -> np.ndarray:
        """Predict with the recommended probe, by the decision rule behind its reported score."""
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict(X)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities at the real class frequencies, one column per class, label or grade.

        For survival the second column is the risk of the event by ``horizon``.
        """
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict_proba(X)

    @available_if(_gives_margins)
    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores whose sign, or of several classes the largest, agrees with ``predict``.

        For two classes and for labels, they are log odds above the threshold at which ``predict`` decides.
        """
        check_is_fitted(self, "estimator_")
        return self.estimator_.decision_function(X)

    @available_if(_refits)
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the first primary metric, or the one named by ``scoring``, on every row with a target."""
        check_is_fitted(self, "estimator_")
        return self.estimator_.score(X, y, sample_weight)


def diagnose(
    X: Any,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    **parameters: Any,
) -> DiagnosticReport:
    """Return the report of a `SeparabilityDiagnostic`, without the refit.

    Parameters
    ----------
    X, y, groups, sample_weight
        As for `SeparabilityDiagnostic.fit`. An index that is X's in another order is refused.
        With a frame, each may be the name of a column, and ``y`` a list of names. The target and the
        weights are then taken out of the frame, and ``groups="shop"`` means ``group_column="shop"``.
    **parameters
        Those of `SeparabilityDiagnostic`. Here ``target_mode`` defaults to "auto".

    Returns
    -------
    DiagnosticReport

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> report = diagnose(*load_diabetes(return_X_y=True))
    >>> report.recommendation, report.target["kind"]
    ('linear_likely_sufficient', 'regression')
    >>> diagnose(load_diabetes(as_frame=True).frame, "target").score == report.score
    True
    """
    X, y, sample_weight = take_named(X, y, sample_weight)
    return report_on(X, y, groups, sample_weight, parameters)


def report_on(
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None,
    sample_weight: ArrayLike | None,
    parameters: dict[str, Any],
    file: FileOrigin | None = None,
) -> DiagnosticReport:
    """Do the work of `diagnose`, on rows that may have come from a file."""
    settings = SeparabilityDiagnostic(**{"target_mode": "auto", **parameters, "refit": False})._settings()
    settings, groups = settings.with_groups(groups)
    inputs = settings.check_inputs(X, y, sample_weight, groups)
    inputs.require_aligned()
    diagnosis = Diagnosis(replace(inputs, file=file), settings)
    with diagnosis.threads():
        return diagnosis.report(diagnosis.run())
