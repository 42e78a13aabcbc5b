"""The rows that every model is judged on, their folds, and what was done to make that fair."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from separatix._arrays import Matrix, dense, select_columns
from separatix._cohort.folds import Splits, restrict_splits
from separatix._cohort.inputs import Inputs
from separatix._cohort.preparation import Columns, Preparation, Reader
from separatix._cohort.sampling import subsample
from separatix._cohort.scaling import Scaling, fit_scaling
from separatix._targets import Target
from separatix.data.tables._containers import Features, as_array, take_rows
from separatix.data.tables._frames import columns_at, is_frame

Doubt = tuple[str, str]  # the highest confidence that it allows, and why


@dataclass(frozen=True)
class Policy:
    """What a hazard may do. ``keep`` names those that must leave the rows and columns in place."""

    n_folds: int
    keep: Collection[str] = ()
    order: str | None = None  # "shuffled" or "time", if the caller said which
    repeat_rows: int = 0  # folds are repeated until about this many rows are tested
    seed: int = 0
    spares_folds: bool = False  # whether plentiful rows may have fewer than ``n_folds``


class Hazard(ABC):
    """Something that fools cross-validation. An instance is what was found in one cohort."""

    @classmethod
    @abstractmethod
    def defuse(cls, cohort: Cohort, policy: Policy) -> Cohort:
        """Look for the hazard. Return the cohort made safe and `Cohort.noting` it, or else unchanged."""

    @abstractmethod
    def describe(self, cohort: Cohort) -> str | None:
        """Say what was found, and what was done."""

    @abstractmethod
    def fields(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        """Return what a report holds about it, by section. With no arguments, an instance found nothing."""

    def doubts(self, cohort: Cohort, has_signal: bool) -> Iterator[Doubt]:
        """Yield what it leaves in doubt about a verdict."""
        yield from ()


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows under comparison. Copies are one row here, with their weights added up.

    ``rows`` gives each row's position in the caller's data, and ``matrix`` its columns as numbers.
    ``members`` lists the caller's rows, copies included, and ``owners`` the cohort row of each.
    Rows with one code in ``units`` share a fold and are resampled together.
    """

    inputs: Inputs
    rows: np.ndarray
    matrix: Matrix
    columns: Columns
    target: Target
    weights: np.ndarray
    units: np.ndarray
    members: np.ndarray
    owners: np.ndarray
    sampled: np.ndarray  # the caller's rows that were drawn, before any were merged or set aside
    unit: str = "row"  # or "group", "copies" or "block"
    hazards: tuple[Hazard, ...] = ()
    hidden: tuple[int, ...] = ()  # the caller's columns that no probe may use
    splits: Splits = ()
    plan: str = "none"  # "shuffled", "grouped", "forward", "given", "prefit" or "resubstitution"
    repeats: int = 1

    @cached_property
    def left_out(self) -> tuple[int, ...]:
        """The columns of ``matrix`` that come from the hidden ones."""
        return self.columns.made_from(self.hidden)

    @cached_property
    def scaling(self) -> Scaling:
        return fit_scaling(self.matrix, self.left_out, self.target)

    @cached_property
    def cleaned(self) -> Matrix:
        """The columns in their own units, with NaN for every cell that the probes read as missing."""
        return self.scaling.masked(self.matrix)

    @cached_property
    def scaled(self) -> Matrix:
        """The columns as the probes see them, unless a preprocessor stands in front."""
        return self.scaling.transform(self.matrix)

    @cached_property
    def preparation(self) -> Preparation:
        """What makes new rows into such columns."""
        return Preparation(Reader([], self.columns.without_rows()), self.scaling)

    @property
    def n_sampled(self) -> int:
        return len(self.sampled)

    @property
    def is_sampled(self) -> bool:
        return self.n_sampled < self.inputs.n_usable

    @property
    def is_grouped(self) -> bool:
        return self.inputs.groups is not None

    @property
    def has_own_splits(self) -> bool:
        """Whether the caller chose the test rows."""
        return self.plan in ("given", "prefit")

    def raw(self, positions: np.ndarray | slice = slice(None)) -> Features:
        """Return these cohort rows of X as the caller gave them."""
        return take_rows(self.inputs.X, self.rows[positions])

    def given(self, source: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells of one of the caller's columns in these of its rows, and which are missing."""
        X = self.inputs.X
        if sparse.issparse(X):
            column = dense(select_columns(sparse.csr_array(X), [source]))[:, 0]
        else:  # a list of documents is one column
            column = columns_at(X, [source])[0] if is_frame(X) else X.reshape(len(X), -1)[:, source]
        cells, _, missing = as_array(take_rows(column, rows))
        return cells, missing

    def texts(self, source: int, positions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return these cohort rows of one of the caller's columns as text, empty where it is missing."""
        cells, missing = self.given(source, self.rows[positions])
        return np.where(missing, "", cells.astype(str))

    def of_sampled(self, values: np.ndarray) -> np.ndarray:
        """Return the cohort's rows of values that were worked out on the sampled rows."""
        return values[np.searchsorted(self.sampled, self.rows)]

    def with_copies(self, positions: np.ndarray) -> np.ndarray:
        """Return the caller's rows that these cohort rows stand for."""
        if len(self.members) == len(self.rows):
            return self.rows[positions]
        return self.members[np.isin(self.owners, positions)]

    def stands_for(self) -> np.ndarray:
        """Return the factor by which sampling raised each cohort row's weight."""
        return self.weights / np.bincount(self.owners, self.inputs.weights_of(self.members))

    def found[Found: Hazard](self, kind: type[Found]) -> Found | None:
        """Return what was found of one hazard."""
        return next((hazard for hazard in self.hazards if isinstance(hazard, kind)), None)

    def noting(self, hazard: Hazard, **changes: Any) -> Cohort:
        return replace(self, hazards=(*self.hazards, hazard), **changes)

    def rearranged(self, **changes: Any) -> Cohort:
        """Return the same rows with other folds, units or hidden columns, keeping what work still holds."""
        changed = replace(self, **changes)
        if changed.hidden == self.hidden:
            done = vars(self).keys() & {"scaling", "cleaned", "scaled", "preparation"}
            vars(changed).update({name: vars(self)[name] for name in done})
        return changed

    def column_name(self, source: int) -> str:
        """Return the name of one of the caller's own columns."""
        return self.columns.readings[source].name if self.columns.encoder else self.columns.name(source)

    def take(self, keep: np.ndarray) -> Cohort:
        """Return these rows, in the same folds."""
        kept = np.isin(self.owners, keep)
        position = np.full(len(self.rows), -1)
        position[keep] = np.arange(len(keep))
        return replace(
            self,
            rows=self.rows[keep],
            matrix=self.matrix[keep],
            target=self.target.take(keep),
            weights=self.weights[keep],
            units=renumbered(self.units[keep]),
            members=self.members[kept],
            owners=position[self.owners[kept]],
            splits=restrict_splits(self.splits, position),
        )

    def shrunk(self, share: float, seed: int) -> Cohort:
        """Return about this share of the rows, rare classes kept, in the same folds."""
        keep, weights = subsample(self.target, self.weights, max(2, int(share * len(self.rows))), seed)
        return replace(self.take(keep), weights=weights)


def renumbered(codes: np.ndarray) -> np.ndarray:
    """Return codes from 0, with no gaps, in the same order."""
    return np.unique(codes, return_inverse=True)[1]


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a code shared by rows that either code ties together."""
    n_first = first.max() + 1
    return renumbered(components(first, n_first + second, n_first + second.max() + 1)[first])


def components(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """Return a code for each of ``size`` items, shared by those that these pairs link."""
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(links, directed=False)[1].astype(np.intp)


def first_rows(units: np.ndarray) -> np.ndarray:
    """Return, for each row, the first row of its unit."""
    return np.unique(units, return_index=True)[1][units]
