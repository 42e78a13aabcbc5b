"""From the caller's X to the scaled columns that the probes see."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from separatix._arrays import Matrix, as_numbers
from separatix._cohort.inputs import check_features
from separatix._cohort.scaling import Scaling
from separatix._targets import Target
from separatix.data.tables import ColumnReading, TableEncoder
from separatix.data.tables._containers import (
    Features,
    column_labels,
    copy_of,
    first_row,
    is_table,
    numbers_of,
    with_constant_columns,
)
from separatix.data.tables._spellings import DATE

Steps = list[tuple[str, Any]]  # named transformers, as a Pipeline has them
Metadata = Mapping[str, np.ndarray]  # "sample_weight" and "groups", where there are any


@dataclass(frozen=True)
class Columns:
    """How X becomes ``count`` columns of numbers: through a fitted table encoder, or as it is."""

    encoder: TableEncoder | None
    count: int

    @cached_property
    def names(self) -> np.ndarray:
        if self.encoder is None:
            return np.char.add("x", np.arange(self.count).astype(str))
        return self.encoder.get_feature_names_out()

    def name(self, column: int) -> str:
        return f"x{column}" if self.encoder is None else str(self.names[column])

    @cached_property
    def readings(self) -> tuple[ColumnReading, ...]:
        """How a table's columns were read; empty for an array."""
        return () if self.encoder is None else self.encoder.columns_

    @property
    def n_given(self) -> int:
        """The number of the caller's own columns."""
        return self.count if self.encoder is None else self.encoder.n_features_in_

    @property
    def dates(self) -> np.ndarray:
        """The columns that hold a date as a number."""
        return np.zeros(0, dtype=np.intp) if self.encoder is None else self.encoder.date_features_

    def sources(self, columns: Sequence[int]) -> tuple[int, ...]:
        """Return the caller's own columns that these came from."""
        if self.encoder is None:
            return tuple(columns)
        return tuple(np.unique(self.encoder.sources_[list(columns)]).tolist())

    def sources_named(self, names: Sequence[str]) -> list[int]:
        """Return the positions of the caller's own columns that have these names."""
        if self.encoder is None:
            return [int(name.removeprefix("x")) for name in names]
        return [at for at, reading in enumerate(self.readings) if reading.name in names]

    def made_from(self, sources: Sequence[int]) -> tuple[int, ...]:
        """Return the columns that came from these of the caller's."""
        if self.encoder is None:
            return tuple(sources)
        return tuple(np.flatnonzero(np.isin(self.encoder.sources_, sources)).tolist())

    def transform(self, X: Features) -> Matrix:
        if self.encoder is not None:
            return as_numbers(self.encoder.transform(X))
        return as_numbers(X if column_labels(X) is None else numbers_of(X))

    def without_rows(self) -> Columns:
        """Return a copy for a model to keep, which holds nothing about single rows."""
        return self if self.encoder is None else replace(self, encoder=self.encoder._without_rows())


def read_columns(X: Features) -> tuple[Columns, Matrix]:
    """Learn how to read X, and return that with X as float64, dense or CSR, missing cells as NaN."""
    if len(X.shape) == 1:
        X = _as_one_column(X)
    encoder = TableEncoder().set_output(transform="default") if is_table(X) else None
    matrix = as_numbers(X if encoder is None else encoder.fit_transform(X))
    return Columns(encoder, matrix.shape[1]), matrix


def _as_one_column(rows: Any) -> np.ndarray:
    """Return documents or records, which only the caller's own estimator can read, as a table of text."""
    return np.array([[repr(row) if isinstance(row, dict) else row] for row in rows], dtype=object)


class HideColumns(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Give some columns one value in every row. They stay, since a later step may count on them."""

    def __init__(self, columns: tuple[int, ...] = ()) -> None:
        self.columns = columns

    def fit(self, X: Features, y: object = None) -> Self:
        self.n_features_in_ = X.shape[1]
        self.row_ = tuple(map(_anonymous, first_row(X, self.columns)))
        return self

    def transform(self, X: Features) -> Features:
        return with_constant_columns(check_features(X), self.columns, self.row_)


def _anonymous(cell: object) -> object:
    """Keep the form of an identifier, which a later step may parse, but not whose it was."""
    if isinstance(cell, str) and np.isnan(DATE.parse([cell])).all():
        return re.sub(r"[0-9]", "1", cell)
    return cell


def front_steps(hidden: tuple[int, ...], preprocessor: Any) -> Steps:
    """Return the unfitted steps that stand in front of every model, probe or candidate."""
    steps: Steps = []
    if hidden:
        steps.append(("hide", HideColumns(hidden)))
    inner = [step for _, step in getattr(preprocessor, "steps", ()) if step not in (None, "passthrough")]
    if any(map(is_sampler, inner)):  # an imbalanced-learn pipeline, whose samplers must act in fit alone
        steps += [(f"preprocessor_{at}", step) for at, step in enumerate(inner)]
    elif preprocessor is not None:
        steps.append(("preprocessor", preprocessor))
    return steps


def is_sampler(step: Any) -> bool:
    """Tell whether a step changes the training rows, as those of imbalanced-learn do."""
    return hasattr(step, "fit_resample")


def routed(estimator: Any, method: str, offered: Metadata) -> dict[str, np.ndarray]:
    """Return the arguments that metadata routing gives a method. It refuses a request left unset."""
    mapping = MethodMapping().add(caller="fit", callee=method)
    router = MetadataRouter(owner="separatix").add(estimator=estimator, method_mapping=mapping)
    return router.route_params(caller="fit", params=offered).estimator[method]


def _requested(step: Any, offered: Metadata) -> dict[str, np.ndarray]:
    """A step in front gets only what it asks for, and only metadata routing lets it ask."""
    if not get_config()["enable_metadata_routing"]:
        return {}
    wanted = get_routing_for_object(step).consumes("fit_transform", list(offered))
    return routed(step, "fit_transform", {name: offered[name] for name in wanted})


def fit_steps(
    steps: Steps, X: Features, y: np.ndarray, offered: Metadata
) -> tuple[Steps, Features, np.ndarray, np.ndarray | None]:
    """Return fitted copies of the transformers, and X and y after all the steps.

    Last comes, if a sampler acted, each row's position among those given, or -1 for one that it made.
    """
    fitted = []
    origins = None
    for name, step in steps:
        step = clone(step)
        if is_sampler(step):
            origins = np.arange(len(y)) if origins is None else origins
            X, y = step.fit_resample(copy_of(X), y)
            origins = _origins(step, origins, len(y))
            offered = {}
        else:
            X = step.fit_transform(copy_of(X), y, **_requested(step, offered))  # a step may work in place
            fitted.append((name, step))
    return fitted, X, y, origins


def _origins(sampler: Any, before: np.ndarray, n_rows: int) -> np.ndarray:
    if hasattr(sampler, "sample_indices_"):
        return before[sampler.sample_indices_]
    kept = before if getattr(sampler, "_sampling_type", None) == "over-sampling" else before[:0]
    return np.r_[kept, np.full(n_rows - len(kept), -1)]


def resampled_weights(weights: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Return the weights after a sampler. A row that it made has the mean."""
    return np.where(origins < 0, weights.mean(), weights[origins])


@dataclass(frozen=True)
class TrainingRows:
    """Some of the caller's rows as a probe learns from them."""

    X: Matrix
    target: Target
    weights: np.ndarray


@dataclass(frozen=True)
class Reader:
    """Applies the fitted front steps, and returns numbers."""

    steps: Steps
    columns: Columns

    def __call__(self, X: Features) -> Matrix:
        for _, step in self.steps:
            X = check_features(step.transform(copy_of(X)), raw=True)
        return self.columns.transform(X)


def fit_reader(
    steps: Steps, X: Features, target: Target, weights: np.ndarray, offered: Metadata
) -> tuple[Reader, TrainingRows]:
    """Fit on training rows, and return the reader with those rows as numbers."""
    fitted, X, y, origins = fit_steps(steps, X, target.decode(target.values), offered)
    columns, matrix = read_columns(check_features(X))
    reader = Reader(fitted, columns.without_rows())
    if origins is None:
        return reader, TrainingRows(matrix, target, weights)
    # Each class keeps its total weight, so that the probabilities stay at the real frequencies.
    totals = np.bincount(target.class_codes(), weights)
    target = replace(target, values=target.encode(np.asarray(y).reshape(-1, *target.values.shape[1:])))
    codes = target.class_codes()
    weights = resampled_weights(weights, origins)
    return reader, TrainingRows(matrix, target, weights * totals[codes] / np.bincount(codes, weights)[codes])


@dataclass(frozen=True)
class Layout:
    """What the scaled columns are. A raw value is the scaled one times ``scale``, plus ``centre``."""

    centre: np.ndarray
    scale: np.ndarray
    categories: list[np.ndarray]  # the indicator columns of each
    numbers: np.ndarray  # the columns that the caller gave as numbers


@dataclass(frozen=True, eq=False)
class Preparation:
    """The whole fitted way from X to scaled columns."""

    reader: Reader
    scaling: Scaling

    def __call__(self, X: Features) -> Matrix:
        return self.scaling.transform(self.reader(X))

    @cached_property
    def layout(self) -> Layout:
        scaling = self.scaling
        columns = self.reader.columns
        n_flags = len(scaling.flagged) + len(scaling.codes)
        centre = np.r_[scaling.centre, np.zeros(n_flags + len(scaling.kept_sparse))]
        scale = np.r_[scaling.scale, np.ones(n_flags), scaling.sparse_scale]
        numbers = np.flatnonzero(np.isfinite(scaling.scale))
        if columns.encoder is None:
            return Layout(centre, scale, [], numbers)
        of_features = columns.encoder.sources_
        sources = np.r_[of_features[scaling.centred], np.full(n_flags, -1), of_features[scaling.kept_sparse]]
        kinds = np.array([reading.kind for reading in columns.readings])
        categories = [np.flatnonzero(sources == source) for source in np.flatnonzero(kinds == "category")]
        return Layout(centre, scale, categories, numbers[kinds[sources[numbers]] == "number"])
