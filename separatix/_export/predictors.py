"""The last step of each family, and the wrappers that suit it to the target."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from inspect import signature
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, StackingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, PoissonRegressor, Ridge, RidgeCV
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from separatix._export.blueprint import Blueprint
from separatix._export.expression import Call, call, rounded
from separatix._export.steps import chain
from separatix._probes.learner import Size, between
from separatix._probes.neighbors import Neighbors
from separatix._targets.classes import MIN_CLASS_ROWS, ClassHead
from separatix._targets.labels import LabelHead
from separatix._targets.scales import LogHead, RootHead

_INNER_FOLDS = 3
_MAX_ITERATIONS = 2000
_MORE_FOR_RARE_CLASSES = 3  # times the neighbours, so that a class's share among them can be small
_FEW_ROWS = 100  # a fold of fewer may not have that many
_REACH = 30  # rounds × learning rate, at most
_LEAST_PROGRESS = 1e-3  # in log loss; well-separated classes would go on gaining less for ever
_ROUNDS = {"max_iter": [15, 60, 240]}
_EVEN_ENOUGH = 1.1  # class weights closer than this change next to no decision
_MOST_WEIGHTS_LISTED = 50  # about seven lines of source
_ROWS_TO_STOP_EARLY = 10  # in every class, so that a tenth of the rows can be set aside


@dataclass(frozen=True)
class Tunable:
    """A step, and the values worth trying for its parameters. The key "" stands for the step itself."""

    node: Any
    grid: dict[str, Any] = field(default_factory=dict)

    def grid_under(self, name: str) -> dict[str, Any]:
        return {f"{name}__{key}" if key else name: values for key, values in self.grid.items()}

    def inside(self, wrapper: Any, parameter: str, **options: Any) -> Tunable:
        return Tunable(call(wrapper, self.node, **options), self.grid_under(parameter))


@dataclass(frozen=True)
class Predictors:
    """Predictors of one output. Each decides, or predicts on the scale, as the probes did."""

    blueprint: Blueprint

    @cached_property
    def classifies(self) -> bool:
        return self.blueprint.target.mode == "classification" or self.blueprint.has_text_grades

    @property
    def _has_log_link(self) -> bool:
        return isinstance(self.blueprint.head, LogHead)

    @property
    def _rows_belong_together(self) -> bool:
        return self.blueprint.folds.has_groups or self.blueprint.folds.n_moments > 0

    def penalised(self) -> Tunable:
        """A linear model that picks its own penalty. The grid picks it instead, on the right folds."""
        if self.classifies:
            return self._logistic()
        if not self._has_log_link:
            # Leaving out one row would leave its subject or its period in.
            folds = {"cv": self._inner_folds(KFold)} if self._rows_belong_together else {}
            alphas = call(np.logspace, -3, 6, 10 if folds else 19)
            grid = {"": [call(Ridge)], "alpha": call(np.logspace, -2, 4, 7)}
            return self._on_scale(Tunable(call(RidgeCV, alphas=alphas, **folds), grid))
        plain = call(PoissonRegressor, max_iter=_MAX_ITERATIONS)
        penalties = {"alpha": call(np.logspace, -5, 1, 7)}
        search = call(GridSearchCV, plain, penalties, cv=self._inner_folds(KFold))
        return self._on_scale(Tunable(search, {"": [plain], **penalties}))

    def _logistic(self) -> Tunable:
        options = {"max_iter": _MAX_ITERATIONS, **self._class_weight()}
        accepted = signature(LogisticRegressionCV).parameters
        # scikit-learn 1.10 replaced C by its inverse, alpha. The strongest penalty comes first.
        penalty, sign = ("alpha", -1) if "alphas" in accepted else ("C", 1)
        path = call(np.logspace, -3.5 * sign, 2.5 * sign, 9)
        folds = self._inner_folds(StratifiedKFold)
        tuning = {f"{penalty}s": path, "cv": folds, "scoring": self._inner_scoring()}
        if "use_legacy_attributes" in accepted and penalty == "C":  # unset, these warn in 1.8 and 1.9
            tuning |= {"l1_ratios": (0,), "use_legacy_attributes": False}
        plain = call(LogisticRegression, **options)
        grid = {"": [plain], penalty: call(np.logspace, -3 * sign, 2 * sign, 6)}
        model = Tunable(call(LogisticRegressionCV, **tuning, **options), grid)
        if self._has_strays:  # LogisticRegressionCV may fail where an inner fold lacks a class
            search = call(GridSearchCV, plain, {penalty: path}, cv=folds, scoring="balanced_accuracy")
            model = Tunable(search, grid)
        return model if "class_weight" in options else self._deciding(model)

    def _inner_scoring(self) -> str:
        """It is also what the model's ``score`` returns. Log loss would punish the lean of class weights."""
        head = self.blueprint.head
        metric = self.blueprint.target.metric(self.blueprint.scoring)
        if not isinstance(head, ClassHead) or head.rule or metric.needs != "decisions":
            return "neg_log_loss"
        return "balanced_accuracy" if metric.class_balance else "accuracy"

    def discriminant(self) -> Tunable:
        model = call(LinearDiscriminantAnalysis, solver="lsqr", shrinkage="auto")
        return self._deciding(Tunable(model, {"shrinkage": ["auto", 0.01, 0.1, 0.5]}))

    def neighbors(self) -> Tunable:
        count = Neighbors.sized(Size(self.blueprint.n_rows, 1, 1)).n_neighbors
        if self._favours_rare_classes and self.blueprint.n_rows > _FEW_ROWS:
            count *= _MORE_FOR_RARE_CLASSES
        kind = KNeighborsClassifier if self.classifies else KNeighborsRegressor
        model = call(kind, n_neighbors=count, weights="distance")
        return self._suited(Tunable(model, {"n_neighbors": [max(1, count // 2), count, 2 * count]}))

    def network(self, width: int, depth: int) -> Tunable:
        options = {"hidden_layer_sizes": (width,) * depth, "alpha": 0.05, "learning_rate_init": 0.01}
        options |= {"max_iter": _MAX_ITERATIONS, "tol": 1e-3, "random_state": self.blueprint.seed}
        if self._has_log_link:
            options["loss"] = "poisson"
        model = call(MLPClassifier if self.classifies else MLPRegressor, **options)
        return self._suited(Tunable(model, {"alpha": [0.005, 0.05, 0.5]}), standardised=True)

    def trees(self) -> Tunable:
        blueprint = self.blueprint
        has_many_classes = blueprint.target.n_classes > 2
        leaves = between(np.sqrt(blueprint.n_rows) / 4, 6, 31)
        rate = 0.15 if has_many_classes else 0.05  # a round of several classes is a tree for each
        options: dict[str, Any] = {"learning_rate": rate, "max_leaf_nodes": leaves, "min_samples_leaf": 5}
        options |= {"l2_regularization": 1.0, "max_features": 0.5, "random_state": blueprint.seed}
        if self._has_log_link:
            options["loss"] = "poisson"
        # Trees keep a stray class's heavy rows to leaves of their own, so it needs no exception.
        if has_many_classes and self._favours_rare_classes and self._wants_equal_classes:
            options["class_weight"] = "balanced"
        kind = HistGradientBoostingClassifier if self.classifies else HistGradientBoostingRegressor
        grid: dict = {"max_leaf_nodes": [leaves // 2, leaves, 2 * leaves], "min_samples_leaf": [5, 20]}
        if self._rows_belong_together and not self.classifies:
            # Early stopping tests on random rows, which reward learning the subjects or periods by heart.
            plain = call(kind, **options, early_stopping=False)
            search = call(GridSearchCV, plain, _ROUNDS, cv=self._inner_folds(KFold))
            grid = {"": [plain], "max_leaf_nodes": grid["max_leaf_nodes"], **_ROUNDS}
            return self._on_scale(Tunable(search, grid))
        model = Tunable(call(kind, **options, **self._stopping(rate)), grid)
        return model if "class_weight" in options else self._suited(model)

    def _stopping(self, rate: float) -> dict[str, Any]:
        blueprint = self.blueprint
        if min([blueprint.n_rows // _ROWS_TO_STOP_EARLY, *blueprint.class_counts]) < _ROWS_TO_STOP_EARLY:
            return {"early_stopping": False}
        options = {"max_iter": round(_REACH / rate), "early_stopping": True, "n_iter_no_change": 20}
        return options | {"tol": _LEAST_PROGRESS} if self.classifies else options

    def _inner_folds(self, splitter: Any) -> Call:
        """Unshuffled folds keep most subjects and periods whole, since files tend to list them together."""
        if self._rows_belong_together:
            return call(splitter, _INNER_FOLDS)
        return call(splitter, _INNER_FOLDS, shuffle=True, random_state=self.blueprint.seed)

    def _suited(self, model: Tunable, standardised: bool = False) -> Tunable:
        return self._deciding(model) if self.classifies else self._on_scale(model, standardised)

    # Classes

    @property
    def _has_strays(self) -> bool:
        return self.blueprint.target.n_classes > 2 and self.blueprint.class_counts.min() < MIN_CLASS_ROWS

    @property
    def _wants_equal_classes(self) -> bool:
        return self.blueprint.target.metric(self.blueprint.scoring).class_balance == 1

    @property
    def _favours_rare_classes(self) -> bool:
        head = self.blueprint.head
        return isinstance(head, ClassHead) and not head.rule and head.favour.max() >= _EVEN_ENOUGH

    def _class_weight(self, by_position: bool = False) -> dict[str, Any]:
        """Return the probes' weights; of too many classes to list, the nearer of "balanced" and none."""
        if not self._favours_rare_classes:
            return {}
        target = self.blueprint.target
        can_list = target.n_classes <= _MOST_WEIGHTS_LISTED
        if self._wants_equal_classes and not (self._has_strays and can_list):
            return {"class_weight": "balanced"}
        if not can_list:
            return {}
        head = self.blueprint.head
        assert isinstance(head, ClassHead)
        weights = head.favour / np.average(head.favour, weights=self.blueprint.class_counts)
        classes = range(target.n_classes) if by_position else target.names.tolist()
        return {"class_weight": dict(zip(classes, map(rounded, weights), strict=True))}

    def _deciding(self, model: Tunable) -> Tunable:
        """Give a classifier that was fitted without class weights the decisions that they would give."""
        head = self.blueprint.head
        threshold = partial(
            model.inside, FixedThresholdClassifier, "estimator", response_method="predict_proba"
        )
        if isinstance(head, LabelHead):
            return threshold(threshold=rounded(head.cutoff or 0.5))
        if isinstance(head, ClassHead) and head.rule and len(head.favour) == 2:
            event = self.blueprint.target.names.tolist()[head.rule.positive]
            return threshold(threshold=rounded(head.rule.threshold), pos_label=event)
        if not (weights := self._class_weight(by_position=True)):  # as a stack passes the classes on
            return model
        assert isinstance(head, ClassHead)
        if len(head.favour) == 2:
            return threshold(threshold=rounded(head.favour[0] / head.favour.sum()))
        final = call(LogisticRegression, max_iter=_MAX_ITERATIONS, **weights)
        stack = call(StackingClassifier, [("base", model.node)], final, cv=self._inner_folds(StratifiedKFold))
        return Tunable(stack, model.grid_under("base"))

    # Quantities

    def _on_scale(self, model: Tunable, standardised: bool = False) -> Tunable:
        steps = self._target_steps()
        if self._has_log_link:  # the penalties are for a target of about 1
            steps.append(call(StandardScaler, with_mean=False))
        elif standardised:
            steps.append(call(StandardScaler))
        if not steps:
            return model
        return model.inside(
            TransformedTargetRegressor, "regressor", transformer=chain(*steps), check_inverse=False
        )

    def _target_steps(self) -> list[Call]:
        target: Any = self.blueprint.target
        head = self.blueprint.head
        if target.kind == "ordinal":
            grades = target.grades.astype(float)
            ranks = target.ranks.round(4)
            rising = np.argsort(grades)
            forth = {"xp": grades[rising].tolist(), "fp": ranks[rising].tolist()}
            back = {"xp": ranks.tolist(), "fp": grades.tolist()}
            return [_both_ways(np.interp, np.interp, kw_args=forth, inv_kw_args=back)]
        steps = []
        if limits := target.scale.limits:
            steps.append(_both_ways(np.clip, None, kw_args={"a_min": limits[0], "a_max": limits[1]}))
        if isinstance(head, LogHead):  # a log link would raise a far row without limit
            steps.append(_both_ways(None, call(partial, np.minimum, rounded(head.highest[0]))))
        if isinstance(head, RootHead):
            growth = target.scale.growth
            factor = head.mean * head.smearing / head.mean_root**growth
            steps.append(_both_ways(None, call(partial, np.multiply, rounded(factor[0]))))
            steps.append(_both_ways(np.sqrt, call(methodcaller, "__pow__", growth)))
        return steps


def _both_ways(forth: Any, back: Any, **options: Any) -> Call:
    functions = {name: each for name, each in (("func", forth), ("inverse_func", back)) if each is not None}
    return call(FunctionTransformer, **functions, **options, check_inverse=False)
