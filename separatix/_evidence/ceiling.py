"""How good can it get? The best blend of the probes, scored on rows that did not choose its weights."""

from dataclasses import dataclass

import numpy as np

from separatix._evidence.intervals import Scores, score_models
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._probes.blend import Blend, Member, blend_weights
from separatix._probes.estimator import Probe
from separatix._probes.registry import BASELINE
from separatix._solvers.links import Poisson

BLEND = "blend"


@dataclass(frozen=True)
class Ceiling:
    """``scores`` has the blend beside the probe that stands for the ladder; ``estimator`` is unfitted."""

    scores: Scores
    weights: dict[str, float]
    estimator: Probe


def measure_ceiling(study: Study, ladder: Ladder, probe: str) -> Ceiling:
    """Blend the study's probes for each fold by how they did on that fold's training rows."""
    table = study.table
    columns = (table.columns[name] for name in study.ladder)
    outputs = np.array(
        [ladder.head.outputs_of(each.decisions, each.scores) for each in columns], dtype=np.float32
    )
    Y, favoured = ladder.head.encode(table.target, table.weights)
    errors = outputs - Y.T[table.tested].astype(np.float32)
    if isinstance(ladder.head.loss, Poisson):  # Pearson's residuals, or the largest rows would choose
        errors /= np.sqrt(outputs.mean(0))
    errors = errors.transpose(1, 0, 2)
    products = (errors @ errors.mT).reshape(len(errors), -1).astype(float)
    totals = (ladder.judging_rows() * (favoured / favoured.max())[table.tested]) @ products
    *by_fold, overall = (blend_weights(each.reshape(len(outputs), -1)) for each in totals)
    parts = zip(by_fold, table.split_slices(), strict=True)
    blended = np.concatenate([np.tensordot(weights, outputs[:, part], 1) for weights, part in parts])
    predictions, head = ladder.predictions(blended)
    compared = {name: table.columns[name] for name in (BASELINE, probe)} | {BLEND: predictions}
    scores = score_models(table.having(compared), study.metric(), study.resamples)
    weights = {name: float(weight) for name, weight in zip(study.ladder, overall, strict=True) if weight}
    probes = (study.runs[name].estimator for name in weights)
    members = (
        Member(weight, each.learner, each.calibration)
        for weight, each in zip(weights.values(), probes, strict=True)
    )
    return Ceiling(scores, weights, ladder.probe(Blend(tuple(members)), head.threshold))
