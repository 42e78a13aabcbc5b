"""The settings of one analysis."""

from dataclasses import dataclass
from numbers import Integral, Real


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of ``find_drivers``, checked and held as plain Python values."""

    n_components: int
    alpha: float
    n_permutations: int
    cluster_threshold: float
    missing: str
    random_state: int

    def __post_init__(self) -> None:
        for name, least in (("n_components", 1), ("n_permutations", 1), ("random_state", 0)):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(f"{name} must be a whole number, {least} or more; got {value!r}.")
            object.__setattr__(self, name, int(value))
        for name in ("alpha", "cluster_threshold"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) <= 1) or (name, value) == ("alpha", 1):
                raise ValueError(f"{name} must lie between 0 and 1; got {value!r}.")
            object.__setattr__(self, name, float(value))
        if 1 / (self.n_permutations + 1) > self.alpha:
            raise ValueError(
                f"{self.n_permutations} permutations can never reach alpha={self.alpha}. "
                f"Set n_permutations to {round(1 / self.alpha)} or more."
            )
        if self.missing not in ("auto", "drop", "mean"):
            raise ValueError(f"missing must be 'auto', 'drop' or 'mean'; got {self.missing!r}.")
