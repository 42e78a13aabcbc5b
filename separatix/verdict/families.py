"""The families of models, simplest first, and the verdicts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    name: str
    probes: tuple[str, ...]
    verdict: str
    noun: str  # as a sentence names it
    advice: str
    wide_probes: tuple[str, ...] = ()  # run only on data with many columns


LINEAR = Family(
    "linear",
    ("linear",),
    "linear_likely_sufficient",
    "a linear model",
    "Start with regularised linear or logistic regression, and spend your effort on the features.",
    wide_probes=("linear_screened",),
)
SMOOTH = Family(
    "smooth_nonlinear",
    ("smooth_poly", "smooth_spline"),
    "smooth_nonlinear_recommended",
    "a smooth nonlinear model",
    "Add polynomial or spline features to a linear model.",
)
LOCAL = Family(
    "local_kernel",
    ("knn", "kernel_approx"),
    "kernel_or_local_recommended",
    "a kernel or neighbour model",
    "Tune an RBF-kernel model or nearest neighbours on scaled columns.",
)
TREES = Family(
    "partitioning",
    ("trees",),
    "high_capacity_or_partitioning_recommended",
    "a tree ensemble",
    "Tune gradient-boosted trees or a random forest.",
)
MLP = Family(
    "feedforward_mlp",
    (),
    "feedforward_mlp_recommended",
    "a feed-forward network",
    "Tune a small feed-forward network on scaled columns.",
)

CORE = (LINEAR, SMOOTH, LOCAL)
FAMILIES = (*CORE, TREES)
BASELINE = "dummy"
PROBES = (BASELINE, *(probe for family in FAMILIES for probe in family.probes))
FAMILY_OF = {BASELINE: None} | {
    probe: family.name for family in FAMILIES for probe in family.probes + family.wide_probes
}

BOTTLENECK = "feature_or_target_bottleneck_likely"
INSUFFICIENT = "insufficient_data_or_unreliable_geometry"
INCONCLUSIVE = "inconclusive"
