"""Find the report of a fitted diagnostic."""

from typing import Any

from sklearn.exceptions import NotFittedError

from separatix._evidence.estimators import final_step
from separatix._probes.estimator import Predictor


def report_of(item: Any) -> Any:
    """Return a diagnostic's report, also from inside a pipeline or a search. Anything else stays as it is."""
    _, last = final_step(item)
    if hasattr(last, "report_"):
        return last.report_
    if isinstance(last, Predictor) and hasattr(last, "candidates"):
        raise NotFittedError("This diagnostic is not fitted, so it has no report. Call fit first.")
    return item
