"""What a diagnosis learnt that a plain model needs. It holds nothing about single rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.hazards.strays import StrayClasses
from separatix._cohort.preparation import Preparation
from separatix._cohort.scaling import Scaling
from separatix._evidence.study import Study
from separatix._probes.kernel import Nystrom
from separatix._probes.registry import BASELINE, LINEAR
from separatix._report.outcome import Outcome
from separatix._targets import Head, Target
from separatix.data.tables import _frames as frames
from separatix.data.tables._containers import Features, are_names, column_labels
from separatix.data.tables._encodings import Encoding


@dataclass(frozen=True)
class Container:
    """What X came as. ``dtypes`` has the name of each frame column's dtype, where that is no number's."""

    library: str  # "pandas", "frame" (of another library), "array" or "sparse"
    labels: tuple | None
    dtypes: dict[int, str]

    @classmethod
    def of(cls, X: Features) -> Container:
        labels = column_labels(X)
        if labels is None:
            return cls("sparse" if sparse.issparse(X) else "array", None, {})
        X = frames.native(X)
        kinds = frames.kinds(X)
        of_time = np.flatnonzero(np.isin(kinds, (frames.DATETIME, frames.DURATION))).tolist()
        dtypes = {at: str(kinds[at]) for at in of_time}
        if not frames.is_pandas(X):
            return cls("frame", labels, dtypes)
        periods = {at: "period" for at in of_time if X.dtypes.iloc[at].name.startswith("period")}
        return cls("pandas", labels, dtypes | periods)

    @property
    def has_names(self) -> bool:
        return are_names(self.labels)

    def key(self, position: int) -> str | int:
        return self.labels[position] if self.labels and self.has_names else int(position)


@dataclass(frozen=True)
class FoldPlan:
    """The folds behind the score. A source is the position in X of the column that says so, if one does."""

    n_folds: int
    has_groups: bool
    group_source: int | None
    n_moments: int  # 0 unless the folds run forward
    time_source: int | None
    time_encoding: Encoding | None
    follows_file: bool
    gap: int  # in moments
    has_copies: bool
    splitter: Any  # the caller's own, or the words for them

    @classmethod
    def of(cls, cohort: Cohort, cv: Any) -> FoldPlan:
        setting = dependence_of(cohort).decides
        places = setting.places if cohort.plan == "forward" else None
        n_moments = 0 if places is None else len(np.unique(places))
        encodings: dict = cohort.columns.encoder._encodings if cohort.columns.encoder else {}
        return cls(
            n_folds=len(cohort.splits) // cohort.repeats,
            has_groups=cohort.unit == "group",
            group_source=cohort.inputs.group_source if setting.units is None else setting.source,
            n_moments=n_moments,
            time_source=setting.source if n_moments else None,
            time_encoding=encodings.get(setting.source) if n_moments else None,
            follows_file=places is not None and bool((np.diff(places[np.argsort(cohort.rows)]) >= 0).all()),
            gap=(setting.block or 1) // 2 * n_moments // len(cohort.rows),
            has_copies=cohort.unit == "copies" or len(cohort.members) > len(cohort.rows),
            splitter=cv if cohort.has_own_splits else None,
        )


@dataclass(frozen=True)
class Blueprint:
    """``preparation`` reads the columns that the probes read: behind a preprocessor, the first fold's."""

    family: str
    best_probes: dict[str, str]  # by family
    container: Container
    hidden: tuple[int, ...]
    preprocessor: Any
    preparation: Preparation
    wild: list[int]  # the encoded columns that had cells pulled in
    codes: dict[str, list[int]]  # by probe, the encoded columns of whole numbers that it read as levels
    gammas: tuple[float, ...]  # of the kernel probe
    target: Target  # with no rows
    head: Head
    scoring: Any
    class_counts: np.ndarray
    n_rows: int
    is_weighted: bool
    lacks_targets: bool
    target_codes: tuple[float, ...]
    folds: FoldPlan
    seed: int

    @property
    def has_text_grades(self) -> bool:
        """No regressor of scikit-learn's takes them, so they are learnt as classes."""
        return self.target.kind == "ordinal" and self.target.labels.dtype.kind not in "biuf"


def draw_blueprint(outcome: Outcome) -> Blueprint | None:
    """Return None if no probe ran. Every fit pays for this, so all other work waits for the export."""
    study = outcome.study
    if BASELINE not in study.ladder:
        return None
    cohort = study.cohort
    inputs = cohort.inputs
    fitted = study.fits(outcome.reference_probe if "linear" in study.ladder else BASELINE)[0].estimator
    scaling = fitted._preparation.scaling
    wild = () if outcome.is_preprocessed else np.unique(scaling.wild_cells(cohort.matrix)[1])
    target = cohort.target
    head = fitted._head
    if cohort.found(StrayClasses):  # the comparison set them aside, but the Pipeline will meet them
        rows = np.flatnonzero(inputs.usable)
        target = inputs.target.take(rows)
        head = target.head(inputs.weights_of(rows), target.metric(study.scoring))
    return Blueprint(
        family=(outcome.verdict.family or LINEAR).name,
        best_probes=_best_probes(outcome),
        container=Container.of(inputs.X),
        hidden=cohort.hidden,
        preprocessor=fitted.preprocessor,
        preparation=fitted._preparation,
        wild=list(map(int, wild)),
        codes=_codes(study, scaling),
        gammas=_gammas(study),
        target=target.without_rows(),
        head=head,
        scoring=study.scoring,
        class_counts=target.counts(),
        n_rows=inputs.n_usable,
        is_weighted=inputs.weights is not None,
        lacks_targets=inputs.n_without_target > 0,
        target_codes=inputs.target_codes,
        folds=FoldPlan.of(cohort, outcome.config["cv"]),
        seed=study.seed,
    )


def _best_probes(outcome: Outcome) -> dict[str, str]:
    scores = outcome.judged
    best = {family.name: scores.best(family) for family in scores.families} if scores else {}
    verdict = outcome.verdict
    if verdict.family and verdict.probe:
        best[verdict.family.name] = verdict.probe
    return best


def _first_model(study: Study, probe: str) -> Any:
    return study.fits(probe)[0].estimator.model_ if probe in study.ladder else None


def _codes(study: Study, scaling: Scaling) -> dict[str, list[int]]:
    trees = _first_model(study, "trees")
    linear = _first_model(study, "linear_screened")
    tables = {
        "trees": trees and trees.binning.statistics,
        "linear": linear and getattr(linear.features, "tables", None),
    }
    return {
        name: scaling.centred[each.code_columns].tolist() if each else [] for name, each in tables.items()
    }


def _gammas(study: Study) -> tuple[float, ...]:
    model = _first_model(study, "kernel_approx")
    if model is None:
        return ()
    kernel = model.features if isinstance(model.features, Nystrom) else model.features.features
    return kernel.gammas
