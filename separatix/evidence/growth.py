"""Whether a richer probe's lead is still growing with the rows."""

from dataclasses import dataclass, replace

import numpy as np

from separatix.evidence.intervals import Interval
from separatix.evidence.ladder import Ladder
from separatix.evidence.study import Study
from separatix.metrics._registry import Metric

_SHARE = 0.2
_RESAMPLES = 200


@dataclass(frozen=True)
class Growth:
    """The rival's lead over the recommended probe, on fewer rows and on the cohort."""

    probe: str
    rival: str
    fewer_rows: int
    with_fewer: Interval
    with_all: Interval

    @property
    def is_growing(self) -> bool:
        """A rival that is only catching up is no sign that it will pass."""
        rise = self.with_all.point - self.with_fewer.point
        return self.with_all.stands_out() and rise > np.hypot(self.with_fewer.error, self.with_all.error)


def measure_growth(ladder: Ladder, probe: str, rival: str, metric: Metric, lead: Interval) -> Growth | None:
    """Run the two probes again on a fifth of the cohort. None if that cannot be done."""
    smaller = replace(ladder, cohort=ladder.cohort.shrunk(_SHARE, ladder.seed))
    if not smaller.cohort.splits:
        return None
    study = Study.of(smaller.cohort, n_resamples=_RESAMPLES, seed=ladder.seed)
    study = study.with_probes(smaller.run(smaller.learners(probe, rival)))
    if study.errors or len((scores := study.scores(metric)).points) < 2:
        return None
    return Growth(probe, rival, len(smaller.cohort.rows), scores.difference(rival, probe), lead)
