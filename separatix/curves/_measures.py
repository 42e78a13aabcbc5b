"""The rates and net benefits that follow from confusion counts."""

from dataclasses import dataclass

import numpy as np

from separatix._arrays import ratio


def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return ratio(top, bottom, np.nan)


def treat_all(thresholds: np.ndarray, prevalence: float | np.ndarray) -> np.ndarray:
    """Return the net benefit of treating everybody."""
    return prevalence - (1 - prevalence) * divide(thresholds, 1 - thresholds)


def avoided(
    thresholds: np.ndarray, benefit: float | np.ndarray, prevalence: float | np.ndarray
) -> np.ndarray:
    """Return the net interventions avoided per 100, against treating everybody."""
    return 100 * (benefit - treat_all(thresholds, prevalence)) * divide(1 - thresholds, thresholds)


def band(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
    """Return the middle 95% of the resamples, which follow the data's own values; None without any."""
    if len(values) == 1:
        return None, None
    lower, upper = np.quantile(values[1:], [0.025, 0.975], axis=0)
    return lower, upper


def band_columns(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Return the `band` as the columns ``name_lower`` and ``name_upper``, or none."""
    lower, upper = band(values)
    if lower is None or upper is None:
        return {}
    return {f"{name}_lower": lower, f"{name}_upper": upper}


@dataclass(frozen=True)
class Cells:
    """The four cells of the confusion matrix, each (weightings, cutoffs)."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @property
    def n(self) -> np.ndarray:
        return (self.tp + self.fp) + (self.fn + self.tn)

    def counts(self) -> dict[str, np.ndarray]:
        return {
            "true_positives": self.tp,
            "false_positives": self.fp,
            "false_negatives": self.fn,
            "true_negatives": self.tn,
            "predicted_positives": self.tp + self.fp,
            "predicted_negatives": self.fn + self.tn,
            "real_positives": self.tp + self.fn,
            "real_negatives": self.fp + self.tn,
            "n": self.n,
        }

    def rates(self) -> dict[str, np.ndarray]:
        ppv = divide(self.tp, self.tp + self.fp)
        return {
            "sensitivity": divide(self.tp, self.tp + self.fn),
            "specificity": divide(self.tn, self.fp + self.tn),
            "false_positive_rate": divide(self.fp, self.fp + self.tn),
            "ppv": ppv,
            "npv": divide(self.tn, self.fn + self.tn),
            "lift": divide(ppv, (self.tp + self.fn) / self.n),
            "ppcr": (self.tp + self.fp) / self.n,
        }

    def benefits(self, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """Return the decision measures, for thresholds that start at 0, where everybody is positive."""
        benefit = (self.tp - self.fp * divide(thresholds, 1 - thresholds)) / self.n
        prevalence = (self.tp / self.n)[:, :1]
        return {
            "net_benefit": benefit,
            "net_benefit_interventions_avoided": avoided(thresholds, benefit, prevalence),
        }

    def avoided_from_cells(self, thresholds: np.ndarray) -> np.ndarray:
        """Return interventions avoided from the predicted negatives alone."""
        odds_against = np.where(thresholds < 1, divide(1 - thresholds, thresholds), np.nan)
        return 100 * (self.tn - self.fn * odds_against) / self.n
