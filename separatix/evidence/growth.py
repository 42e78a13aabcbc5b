"""Whether a richer probe's lead is still growing with the rows."""

from dataclasses import dataclass, replace

import numpy as np

from separatix.data.cohort import shrink_cohort
from separatix.evidence.intervals import Interval, score_models
from separatix.evidence.ladder import Ladder
from separatix.evidence.study import Study

_SHARE = 0.2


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
        return self.with_all.low > 0 and rise > np.hypot(self.with_fewer.error, self.with_all.error)


def measure_growth(ladder: Ladder, probe: str, rival: str, metric: str, lead: Interval) -> Growth | None:
    """Run the two probes again on a fifth of the cohort. None if that cannot be done."""
    smaller = replace(ladder, cohort=shrink_cohort(ladder.cohort, _SHARE, ladder.seed))
    if not smaller.cohort.splits:
        return None
    study = smaller.run(
        Study.of(smaller.cohort, n_resamples=200, seed=ladder.seed), smaller.rungs(probe, rival)
    )
    if study.errors or len((scores := score_models(study.table, metric, study.resamples)).points) < 2:
        return None
    return Growth(probe, rival, len(smaller.cohort.rows), scores.difference(rival, probe), lead)
