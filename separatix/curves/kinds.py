"""What each kind of curve plots, and its reference lines."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separatix.curves.measures import avoided, divide, treat_all


@dataclass(frozen=True)
class Reference:
    """A line whose height follows from x and the prevalence. If ``owned``, each population has its own."""

    name: str
    height: Callable[[np.ndarray, float], np.ndarray]
    owned: bool = False


@dataclass(frozen=True)
class Kind:
    """A curve's title, axis labels, the table columns on its axes, and its reference lines."""

    title: str
    labels: tuple[str, str]
    columns: tuple[str, str]
    references: tuple[Reference, ...]


_DIAGONAL = Reference("random_guess", lambda x, _: x)

KINDS = {
    "roc": Kind(
        "ROC curve",
        ("False positive rate", "Sensitivity"),
        ("false_positive_rate", "sensitivity"),
        (_DIAGONAL,),
    ),
    "precision_recall": Kind(
        "Precision-recall curve",
        ("Recall (sensitivity)", "Precision (PPV)"),
        ("sensitivity", "ppv"),
        (Reference("random_guess", lambda x, risk: np.full_like(x, risk), owned=True),),
    ),
    "gains": Kind(
        "Gains curve",
        ("Share predicted positive", "Sensitivity"),
        ("ppcr", "sensitivity"),
        (_DIAGONAL, Reference("perfect_model", lambda x, risk: np.minimum(x / risk, 1), owned=True)),
    ),
    "lift": Kind(
        "Lift curve",
        ("Share predicted positive", "Lift"),
        ("ppcr", "lift"),
        (
            Reference("random_guess", lambda x, _: np.ones_like(x)),
            Reference(
                "perfect_model", lambda x, risk: np.minimum(1 / risk, divide(np.ones(1), x)), owned=True
            ),
        ),
    ),
    "decision": Kind(
        "Decision curve",
        ("Probability threshold", "Net benefit"),
        ("chosen_cutoff", "net_benefit"),
        (
            Reference("treat_none", lambda x, _: np.zeros_like(x)),
            Reference("treat_all", treat_all, owned=True),
        ),
    ),
    "interventions_avoided": Kind(
        "Interventions avoided",
        ("Probability threshold", "Net interventions avoided per 100"),
        ("chosen_cutoff", "net_benefit_interventions_avoided"),
        (
            Reference("treat_all", lambda x, _: np.zeros_like(x)),
            Reference("treat_none", lambda x, risk: avoided(x, 0, risk), owned=True),
        ),
    ),
    "calibration": Kind(
        "Calibration",
        ("Predicted probability", "Observed risk"),
        ("x", "y"),
        (Reference("perfect_calibration", lambda x, _: x),),
    ),
}
