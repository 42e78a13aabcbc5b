"""Spend more on a probe only while it is gaining, and could yet take the lead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatix._probes.batch import Batch
from separatix._probes.learner import Fit, Learner, Size
from separatix._probes.registry import BASELINE, LINEAR
from separatix._solvers.losses import Logistic

# Errors are shares of the target's variance. On public tables, the first step of polish gains at most about
# half of the draft's lead over a linear model, and each further step at most twice what the last one gained.
_OF_FIRST_LEAD = 0.5
_OF_LAST_GAIN = 2.0
_OF_ERROR = 1 / 3  # and no step removes more of the error than this
_FEW_ROWS = 1500  # on so few, polish may sharpen a boundary, but it gains under 0.01 on a quantity
_WORTH_HAVING = 0.01  # the usual min_gain
_TIE = 0.1  # of the leader's error: where that is small, 0.01 more is a clear defeat


@dataclass(frozen=True)
class Attempt:
    """One learner's fits, a batch of folds each, with the seconds that each took."""

    learner: Learner
    fits: Sequence[Fit]
    seconds: Sequence[float]

    def error(self, batches: Sequence[Batch]) -> float:
        """Return the share of the target's variance that the held-out predictions miss."""
        missed = 0.0
        spread = 0.0
        for fit, batch in zip(self.fits, batches, strict=True):
            tested = np.concatenate(batch.tests)
            truth = batch.Y[:, tested].T
            weights = batch.weights[tested]
            missed += (weights @ (truth - np.concatenate(fit.held_out)) ** 2).sum()
            spread += (weights @ (truth - np.average(batch.Y, 1, batch.weights)) ** 2).sum()
        return float(missed / max(spread, 1e-12))


Fitter = Callable[[str, Learner], Attempt | Exception]


def polish(
    drafts: Mapping[str, Attempt], fit: Fitter, batches: Sequence[Batch], size: Size
) -> dict[str, Attempt]:
    """Return the best attempt of each probe that has costlier settings."""
    names = [name for name, draft in drafts.items() if draft.learner.polished(size)]
    if not names:
        return {}
    errors = {name: draft.error(batches) for name, draft in drafts.items() if name != BASELINE}
    of_linear = min((errors[name] for name in LINEAR.probes if name in errors), default=1.0)
    can_catch_up = isinstance(batches[0].loss, Logistic) or size.n_rows > _FEW_ROWS
    polished = {}
    for name in names:
        best = drafts[name]
        error = errors[name]
        of_leader = min(errors.values())
        hope = _OF_FIRST_LEAD * (of_linear - error)
        while learner := best.learner.polished(size):
            if not _is_worth_trying(error, hope, of_leader, can_catch_up):
                break
            attempt = fit(name, learner)
            if isinstance(attempt, Exception):
                break
            seconds = np.add(best.seconds, attempt.seconds).tolist()
            gain = error - attempt.error(batches)
            best = replace(attempt if gain > 0 else best, seconds=seconds)
            error -= gain
            hope = _OF_LAST_GAIN * gain
        polished[name] = best
    return polished


def _is_worth_trying(error: float, hope: float, of_leader: float, can_catch_up: bool) -> bool:
    hope *= max(1 - error, 0)  # the more is left, the more of it is noise
    hope = min(hope, _OF_ERROR * error)
    tie = min(_WORTH_HAVING, _TIE * of_leader)
    return hope > _WORTH_HAVING and error - can_catch_up * hope < of_leader + tie
