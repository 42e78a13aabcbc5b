"""The kinds of target, and an encoded one as `separatix.geometry.describe_geometry` takes it.

Classes
    ``target_mode="auto"`` reads text, categoricals and any two values as classes. Whole numbers are
    quantities instead if they are spread out, tail off as counts do, or vary smoothly between piles at a
    floor or a cap. ``predict`` returns labels in the type that went in.
Quantities
    ``predict`` gives the mean, and never less than zero for a target that is never negative. Durations count
    in days, and come back as durations. A log link is taken where it makes a skewed target linear, or where
    it clearly helps a smooth model that then beats trees; ``coef_`` is then on the log scale. A deviance as
    ``scoring`` brings the link with it. A long tail that thins out gradually is kept, since it holds the
    mean. Values that stand apart, and heavy noise on both sides, are pulled in, and the model then predicts
    the ordinary rows' mean. Several columns always share the identity scale, and are not pulled in.
Grades
    "auto" needs three or more levels, and of numbers at most 11. The probes fit each grade's mid-rank through
    a logit link, and are scored on the expected rank, as is a candidate with probabilities. ``predict``
    rounds to the nearest grade. ``predict_proba`` has a column for each of ``classes_``, lowest first.
Survival
    The two columns come in either order. The flag is 0 for censored and 1 for the event, or 1 and 2 as in R;
    one named "censored", "alive" or "survived" is read the other way round. "auto" takes two named columns
    for survival only if one is named like a time or an event. The probes use a log link with one shared
    baseline's cumulative hazard as each row's exposure, so follow-up may depend on the columns, and the
    linear probe is a penalised Cox model. A candidate gets the structured array, and must predict a risk that
    is higher for an earlier event.
Scorers
    Those that read from a confusion matrix or a deviance are scored on all resamples at once. Any other
    function is called on 64 resamples for each probe, which is slower. Precision and recall have no best
    threshold, so under them a probe calls as many rows as have the event. Under F1, the baseline calls every
    row. For a function with no upper bound, ``min_gain`` is a share of the baseline's score, or of 1 if that
    is smaller.

The report's JSON Schema describes every key of ``report.target``.
"""

import numpy as np

from separatix import _targets
from separatix._messages import check_choice

__all__ = ["Target"]


def Target(kind: str, values: np.ndarray, names: np.ndarray) -> _targets.Target:
    """Return the target of this kind.

    Parameters
    ----------
    kind : {"singlelabel", "multilabel", "regression"}
    values : ndarray
        Class codes (rows,), booleans (rows, labels) or float64 (rows, targets).
    names : ndarray
        The sorted classes, or the columns.

    Examples
    --------
    >>> Target("singlelabel", np.array([0, 1, 1]), np.array(["no", "yes"])).counts()
    array([1, 2])
    """
    check_choice("kind", kind, _targets.KINDS)
    return _targets.KINDS[kind](values, names)
