"""The checks that judge one model. They read its held-out predictions and the fits that made them."""

from separatix.checks.models.misleading_coefficients import misleading_coefficients
from separatix.checks.models.misleading_importances import misleading_importances
from separatix.checks.models.overfitting import overfitting
from separatix.checks.models.poor_calibration import poor_calibration
from separatix.checks.models.search_edge import search_edge
from separatix.checks.models.slower_than_ladder import slower_than_ladder
from separatix.checks.models.underfitting import underfitting
from separatix.checks.models.unstable_folds import unstable_folds
from separatix.checks.models.worse_than_ladder import worse_than_ladder

MODEL_CHECKS = (
    overfitting,
    underfitting,
    unstable_folds,
    worse_than_ladder,
    slower_than_ladder,
    misleading_coefficients,
    misleading_importances,
    search_edge,
    poor_calibration,
)
