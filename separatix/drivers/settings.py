"""The settings of one analysis."""

from dataclasses import dataclass
from numbers import Integral, Real

from separatix._messages import check_choice, named, require_that, setting


@dataclass(frozen=True)
class DriverSettings:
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
            is_valid = isinstance(value, Integral) and int(value) >= least
            require_that(is_valid, name, f"a whole number, {least} or more", value)
            object.__setattr__(self, name, int(value))
        for name in ("alpha", "cluster_threshold"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) <= 1) or (name, value) == ("alpha", 1):
                raise ValueError(f"{named(name)} must lie between 0 and 1; got {value!r}.")
            object.__setattr__(self, name, float(value))
        if 1 / (self.n_permutations + 1) > self.alpha:
            raise ValueError(
                f"{self.n_permutations} permutations can never reach {setting('alpha', self.alpha)}. "
                f"Set {named('n_permutations')} to {round(1 / self.alpha)} or more."
            )
        check_choice("missing", self.missing, ("auto", "drop", "mean"))
