"""The best that the probes can do with some of the columns: stacking (Wolpert), cross-fitted in each fold.

A fold's stack is weighted on inner splits of its own training rows. The report's held-out predictions of
those rows will not do: their models saw the fold's test rows, which would flatter a block of pure noise.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from separatix._cohort.cohort import Cohort, renumbered
from separatix._cohort.folds import Splits, shuffled_splits
from separatix._evidence.ladder import Ladder
from separatix._evidence.table import Predictions
from separatix._probes.batch import Batch
from separatix._probes.learner import Learner
from separatix._solvers.losses import Loss, Squared
from separatix._spare_threads import share_tasks
from separatix._targets import Target
from separatix.insights._blocks import Block

_INNER_FOLDS = 3
_ROWS_TO_WEIGH = 500  # once this many telling rows are predicted, more inner splits add nothing
_PRIOR = 1.0  # a ridge worth about one row, so that members which say next to nothing get no huge weight
_FURTHEST = 8.0  # on the link's scale; a probability of exactly 0 or 1 would otherwise rule a stack


class FoldOutputs(NamedTuple):
    """One model on one fold, on the link's scale and about the mean: each is (outputs, rows)."""

    inner: np.ndarray
    test: np.ndarray


Member = list[FoldOutputs]  # by fold


@dataclass(frozen=True, eq=False)
class Stacker:
    """Fits the ``probes`` on any block of the ladder's columns, and weighs such fits against each other."""

    ladder: Ladder
    splits: Splits
    probes: tuple[str, ...]

    def fit(self, block: Block, draw: int = 0) -> Member:
        """Return the stack of the probes on these columns. Each ``draw`` gives the probes other luck."""
        ladder = self._restricted(block, (self.ladder.seed + draw) % 2**32)
        learners = list(ladder.learners(*self.probes).values())
        tasks = [(learner, part.batch) for learner in learners for part in ladder.parts]
        finished = iter(share_tasks(_held_out, tasks, ladder.n_jobs))
        by_probe = [[each for _ in ladder.parts for each in next(finished)] for _ in learners]
        return self.stack([self._by_fold(outputs) for outputs in by_probe])

    def stack(self, members: Sequence[Member]) -> Member:
        """Return the weighted sum of the members that suits each fold's inner predictions."""
        if len(members) == 1:
            return members[0]
        Y, weights = self._encoded
        stacked = []
        for rows, own in zip(self._inner_rows, zip(*members, strict=True), strict=True):
            inner = np.array([each.inner for each in own], dtype=float)
            test = np.array([each.test for each in own])
            shares, offsets = fit_stack(inner, Y[:, rows], weights[rows], self._centre, self._loss)
            sides = (np.tensordot(shares, side, 1) + offsets for side in (inner, test))
            stacked.append(FoldOutputs(*(side.astype(np.float32) for side in sides)))
        return stacked

    def predictions(self, member: Member) -> Predictions:
        raw = np.hstack([fold.test for fold in member]) + self._centre
        return self.ladder.predictions(self._loss.mean(raw).T)[0]

    def _restricted(self, block: Block, seed: int) -> Ladder:
        """Return the ladder on these columns alone, with the outer splits first and then the inner."""
        cohort = self.ladder.cohort
        hidden = tuple(at for at in range(cohort.columns.n_given) if at not in block)
        splits = sum(self._inner_splits, self.splits)
        ladder = replace(self.ladder, cohort=cohort.rearranged(hidden=hidden, splits=splits), seed=seed)
        vars(ladder)["head"] = self.ladder.head  # a baseline hazard of its own would put it on another scale
        return ladder

    def _by_fold(self, outputs: list[np.ndarray]) -> Member:
        """Sort one probe's outputs on all the splits by the outer fold that they serve."""
        raw = (self._linked(each) for each in outputs)
        tests = [next(raw) for _ in self.splits]
        inner = [np.hstack([next(raw) for _ in splits]) for splits in self._inner_splits]
        return list(map(FoldOutputs, inner, tests, strict=True))

    def _linked(self, outputs: np.ndarray) -> np.ndarray:
        raw = self._loss.link(outputs.T) - self._centre
        bounded = raw if type(self._loss) is Squared else raw.clip(-_FURTHEST, _FURTHEST)
        return bounded.astype(np.float32)

    @cached_property
    def _inner_splits(self) -> list[Splits]:
        return [tuple(inner_splits(self.ladder.cohort, train, self.ladder.seed)) for train, _ in self.splits]

    @cached_property
    def _inner_rows(self) -> list[np.ndarray]:
        return [np.concatenate([test for _, test in splits]) for splits in self._inner_splits]

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, np.ndarray]:
        cohort = self.ladder.cohort
        return self.ladder.head.encode(cohort.target, cohort.weights)

    @cached_property
    def _centre(self) -> np.ndarray:
        Y, weights = self._encoded
        return self._loss.link(np.average(Y, 1, weights))[:, None]

    @property
    def _loss(self) -> Loss:
        return self.ladder.head.loss


def _held_out(learner: Learner, batch: Batch) -> list[np.ndarray]:
    return learner.fit(batch).held_out


def inner_splits(cohort: Cohort, train: np.ndarray, seed: int) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Yield splits of one fold's training rows. Units stay whole, unless there is only one."""
    target = cohort.target.take(train)
    units = renumbered(cohort.units[train])
    if not units.any():
        units = np.arange(len(train))
    n_predicted = 0
    for fitted, tested in shuffled_splits(target, units, min(_INNER_FOLDS, units.max() + 1), 1, seed):
        yield train[fitted], train[tested]
        n_predicted += telling_rows(target.take(tested))
        if n_predicted >= _ROWS_TO_WEIGH:
            return


def telling_rows(target: Target) -> int:
    """Count the rows that evidence rests on: all, the events, or those outside the commonest class."""
    return len(target) - int(target.counts().max()) if target.n_classes > 1 else target.fewest_rows()


def fit_stack(
    members: np.ndarray, Y: np.ndarray, weights: np.ndarray, centre: np.ndarray, loss: Loss
) -> tuple[np.ndarray, np.ndarray]:
    """Return the members' weights, none negative, and each output's offset from the ``centre``.

    ``members`` is (members, outputs, rows). The weights need not add up to 1: blocks that know different
    things must add up their evidence, not average it.
    """
    n_members = len(members)
    weights = weights / weights.max()
    prior = _PRIOR * (weights @ weights) / weights.sum() ** 2
    weights = weights / weights.sum()
    flat = members.reshape(n_members, -1)

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        raw = (position[:n_members] @ flat).reshape(Y.shape) + centre + position[n_members:, None]
        value, slope, _ = loss.evaluate(raw[None], Y, weights[None])
        gradient = np.r_[flat @ slope.ravel(), slope[0].sum(1)]
        return value.sum() + prior * (position @ position) / 2, gradient + prior * position

    start = np.r_[np.full(n_members, 1 / n_members), np.zeros(len(Y))]
    limits = [(0, None)] * n_members + [(None, None)] * len(Y)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-7}).x
    return found[:n_members], found[n_members:, None]
