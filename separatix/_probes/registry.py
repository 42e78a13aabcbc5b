"""The families of models, simplest first, and the probes that stand for each.

To add a probe, write its `Learner` and list it here.
"""

from dataclasses import dataclass

from separatix._probes.discriminant import Discriminant
from separatix._probes.kernel import FineKernel, Kernel
from separatix._probes.learner import Learner, Size
from separatix._probes.linear import Dummy, Linear, ScreenedLinear
from separatix._probes.neighbors import Neighbors
from separatix._probes.network import Network
from separatix._probes.polynomial import Polynomial
from separatix._probes.spline import Spline
from separatix._probes.trees import Trees


@dataclass(frozen=True)
class Family:
    name: str
    verdict: str
    noun: str  # as a sentence names it

    @property
    def probes(self) -> tuple[str, ...]:
        return tuple(name for name, entry in PROBES.items() if entry.family is self)

    @property
    def usual_probes(self) -> tuple[str, ...]:
        """Those that run on any data."""
        return tuple(name for name in self.probes if name in USUAL_PROBES)


LINEAR = Family("linear", "linear_likely_sufficient", "a linear model")
SMOOTH = Family("smooth_nonlinear", "smooth_nonlinear_recommended", "a smooth nonlinear model")
LOCAL = Family("local_kernel", "kernel_or_local_recommended", "a kernel or neighbour model")
TREES = Family("partitioning", "high_capacity_or_partitioning_recommended", "a tree ensemble")
MLP = Family("feedforward_mlp", "feedforward_mlp_recommended", "a feed-forward network")
CORE = (LINEAR, SMOOTH, LOCAL)
FAMILIES = (*CORE, TREES)


@dataclass(frozen=True)
class ProbeEntry:
    family: Family | None
    learner: type[Learner]
    cost: int  # the slowest start first, so that the workers finish together
    settings: dict[str, int] | None = None  # in place of those that the learner would choose

    def sized(self, size: Size) -> Learner | None:
        return self.learner.sized(size) if self.settings is None else self.learner(**self.settings)


BASELINE = "dummy"
PROBES = {
    BASELINE: ProbeEntry(None, Dummy, cost=0),
    "linear": ProbeEntry(LINEAR, Linear, cost=3),
    "linear_screened": ProbeEntry(LINEAR, ScreenedLinear, cost=7),
    "linear_discriminant": ProbeEntry(LINEAR, Discriminant, cost=1),
    "smooth_poly": ProbeEntry(SMOOTH, Polynomial, cost=4),
    "smooth_spline": ProbeEntry(SMOOTH, Spline, cost=2),
    "knn": ProbeEntry(LOCAL, Neighbors, cost=5),
    "kernel_approx": ProbeEntry(LOCAL, Kernel, cost=5),
    "trees": ProbeEntry(TREES, Trees, cost=6),
    "mlp_one_layer_compact": ProbeEntry(MLP, Network, 7, {"width": 24, "depth": 1}),
    "mlp_one_layer_wide": ProbeEntry(MLP, Network, 7, {"width": 96, "depth": 1}),
    "mlp_two_layer_compact": ProbeEntry(MLP, Network, 7, {"width": 24, "depth": 2}),
    "mlp_two_layer_wide": ProbeEntry(MLP, Network, 7, {"width": 96, "depth": 2}),
}
LEARNERS: tuple[type[Learner], ...] = (*dict.fromkeys(entry.learner for entry in PROBES.values()), FineKernel)
LADDER = tuple(name for name, entry in PROBES.items() if entry.family is not MLP)
USUAL_PROBES = tuple(name for name in LADDER if PROBES[name].sized(Size(1, 1, 1)))


def size_probes(names: tuple[str, ...], size: Size) -> dict[str, Learner]:
    """Return those of these probes that suit data of this size, each with as many terms as it supports."""
    return {name: learner for name in names if (learner := PROBES[name].sized(size))}
