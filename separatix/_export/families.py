"""Each probe's counterpart among scikit-learn's own classes. To add a probe, add its entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_classif, f_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import PolynomialFeatures, QuantileTransformer, SplineTransformer, StandardScaler

from separatix._cohort.scaling import NARROW
from separatix._export.blueprint import Blueprint
from separatix._export.columns import Encoder
from separatix._export.expression import Call, call, rounded
from separatix._export.predictors import Predictors, Tunable
from separatix._export.roles import Roles
from separatix._export.steps import AS_DENSE, EVERYTHING, chain, imputer, step
from separatix._probes.kernel import Kernel
from separatix._probes.learner import Size, between
from separatix._probes.polynomial import Polynomial
from separatix._probes.registry import PROBES

_WIDE = 2 * NARROW  # columns; fewer lose more by being narrowed than they save
_BEST_OF_WIDE = 48
_MOST_FOR_TREES = 400
_WORTH_SCREENING = 1.5  # times the columns that are kept; a fold may have fewer, and SelectKBest then warns
_MOST_PRODUCT_CELLS = 2e7  # rows × pairs: 160 MB
_FACTOR_LIMIT = 8  # deviations; further out, one row's products would rule the fit
_PAIR_WEIGHT = 0.7  # beside 1 for a column: some of the best pairs are best by chance
_CENTRED = call(StandardScaler, with_std=False)

Steps = dict[str, Tunable]


@dataclass(frozen=True)
class Design:
    """The ``columns`` step, and those after it. With several outputs, the latter are fitted once for each."""

    columns: Any
    steps: Steps


@dataclass(frozen=True)
class Designer:
    blueprint: Blueprint
    roles: Roles

    @property
    def _predictors(self) -> Predictors:
        return Predictors(self.blueprint)

    def _encoder(self, purpose: str) -> Encoder:
        return Encoder(self.blueprint, self.roles, purpose)

    def _size(self, encoder: Encoder) -> Size:
        return Size(self.blueprint.n_rows, encoder.width, 1)

    def _at_most_rows(self, count: float) -> int:
        """Keep a size within what the first of the forward folds trains on."""
        return int(max(1, min(count, self.blueprint.n_rows / 8)))

    def _best(self, count: int) -> list[Call]:
        """Return the steps that keep the columns which go most with the target. Constant ones would warn."""
        test = f_classif if self._predictors.classifies else f_regression
        return [call(VarianceThreshold), call(SelectKBest, test, k=count)]

    def _n_directions(self, encoder: Encoder) -> int:
        """A fold of few rows has fewer words and levels than all the rows have."""
        return self._at_most_rows(min(NARROW, encoder.width // (4 if encoder.is_sparse else 2)))

    def _projected(self, encoder: Encoder) -> Steps:
        """Return the step that makes few, dense columns, if they are not that already."""
        if encoder.width <= _WIDE:
            return {"dense": Tunable(AS_DENSE)} if encoder.is_sparse else {}
        directions = call(TruncatedSVD, self._n_directions(encoder), random_state=self.blueprint.seed)
        return {"narrow": Tunable(directions)}

    def _narrowed(self, encoder: Encoder) -> Steps:
        """Return the same, with the best columns of wide data first."""
        steps = self._projected(encoder)
        if "narrow" not in steps:
            return steps
        best = ("best", chain(*self._best(_BEST_OF_WIDE)), EVERYTHING)
        directions = ("directions", steps["narrow"].node, EVERYTHING)
        return {"narrow": Tunable(call(ColumnTransformer, [best, directions], sparse_threshold=0))}

    def _on_few_columns(self, encoder: Encoder, steps: Steps) -> Design:
        return Design(encoder.transformer(), self._projected(encoder) | steps)

    def _penalised(self, encoder: Encoder, steps: Steps) -> Design:
        return Design(encoder.transformer(), steps | {"model": self._predictors.penalised()})

    def linear(self) -> Design:
        return self._penalised(self._encoder("indicators"), {})

    def screened(self) -> Design:
        """Words and levels stay whole: a penalty picked after screening them comes out too light."""
        encoder = self._encoder("statistics")
        return self._penalised(encoder, {} if encoder.is_sparse else self._narrowed(encoder))

    def discriminant(self) -> Design:
        return self._on_few_columns(self._encoder("indicators"), {"model": self._predictors.discriminant()})

    def splines(self) -> Design:
        """Bend the quantities, which come first; or of very many, the best."""
        encoder = self._encoder("statistics")
        narrowed = self._narrowed(encoder)
        if encoder.n_quantities > _WIDE or (not encoder.n_quantities and "narrow" in narrowed):
            return self._penalised(encoder, narrowed | self._curves("passthrough", [], _BEST_OF_WIDE))
        if not encoder.n_quantities:
            return self.screened()
        linear = narrowed["narrow"].node if "narrow" in narrowed and not encoder.is_sparse else "passthrough"
        before = [AS_DENSE] if encoder.is_sparse else []
        return self._penalised(encoder, self._curves(linear, before, encoder.n_quantities))

    def _curves(self, linear: Any, before: list, n_bent: int) -> Steps:
        """Even knots on ranks lie at quantiles, and never coincide."""
        blueprint = self.blueprint
        n_knots = between(np.sqrt(blueprint.n_rows / n_bent) / 2, 3, 12)
        ranks = call(
            QuantileTransformer, n_quantiles=self._at_most_rows(100) + 1, random_state=blueprint.seed
        )
        curves = chain(*before, ranks, call(SplineTransformer, n_knots=n_knots, degree=2))
        terms = [("linear", linear, EVERYTHING), ("curves", curves, slice(0, n_bent))]
        grid = {"curves__splinetransformer__n_knots": [max(2, n_knots // 2), n_knots, 2 * n_knots]}
        return {"terms": Tunable(call(ColumnTransformer, terms, sparse_threshold=int(bool(before))), grid)}

    def products(self) -> Design:
        """All products of a few columns. Of more, those of the leading directions, and the best pairs."""
        encoder = self._encoder("statistics")
        narrowed = self._narrowed(encoder)
        width = _BEST_OF_WIDE + self._n_directions(encoder) if "narrow" in narrowed else encoder.width
        sizes = Polynomial.sized(self._size(encoder))
        weights = {"products": sizes.product_scale}
        if width <= sizes.n_directions:
            terms = [("products", chain(_CENTRED, *_multiplied(sizes.degree)))]
        else:
            count = self._at_most_rows(min(sizes.n_directions, width // 2))
            directions = call(PCA, count, whiten=True, random_state=self.blueprint.seed)
            terms = [
                ("products", chain(directions, *_multiplied(2))),
                ("pairs", self._best_pairs(width, sizes)),
            ]
            weights["pairs"] = _PAIR_WEIGHT
        union = call(FeatureUnion, [("linear", "passthrough"), *terms], transformer_weights=weights)
        return self._penalised(encoder, narrowed | {"terms": Tunable(union)})

    def _best_pairs(self, width: int, sizes: Polynomial) -> Call:
        affordable = int(min(NARROW, np.sqrt(2 * _MOST_PRODUCT_CELLS / self.blueprint.n_rows)))
        screen = self._best(affordable) if width > _WORTH_SCREENING * affordable else []
        return chain(*screen, _CENTRED, *_multiplied(2), *self._best(min(sizes.n_screened // 3, width)))

    def neighbors(self) -> Design:
        return self._on_few_columns(self._encoder("distances"), {"model": self._predictors.neighbors()})

    def kernel(self) -> Design:
        encoder = self._encoder("distances")
        count = self._at_most_rows(Kernel.sized(self._size(encoder)).n_landmarks * 1.5)
        wide, narrow = map(rounded, self.blueprint.gammas or (0.1 / encoder.width, 1 / encoder.width))
        seed = self.blueprint.seed
        kernels = [
            ("wide", call(Nystroem, gamma=wide, n_components=count, random_state=seed)),
            ("narrow", call(Nystroem, gamma=narrow, n_components=count, random_state=seed + 1)),
        ]
        grid = {"narrow__gamma": [rounded(narrow / 3), narrow, rounded(narrow * 3)]}
        union = Tunable(call(FeatureUnion, kernels, transformer_weights={"narrow": 0.5}), grid)
        return self._on_few_columns(encoder, {"kernels": union, "model": self._predictors.penalised()})

    def trees(self) -> Design:
        encoder = self._encoder("trees")
        steps = {"dense": Tunable(AS_DENSE)} if encoder.is_sparse else {}
        if encoder.width > _WORTH_SCREENING * _MOST_FOR_TREES:
            steps = {"narrow": Tunable(chain(imputer(), *self._best(_MOST_FOR_TREES)))} | steps
        return Design(encoder.transformer(), steps | {"model": self._predictors.trees()})

    def network(self, width: int, depth: int) -> Design:
        model = self._predictors.network(width, depth)
        return self._on_few_columns(self._encoder("distances"), {"model": model})


def _multiplied(degree: int) -> list[Call]:
    bounded = step(np.clip, a_min=-_FACTOR_LIMIT, a_max=_FACTOR_LIMIT)
    return [bounded, call(PolynomialFeatures, (2, degree), include_bias=False)]


_DESIGNS: dict[str, Callable[..., Design]] = {
    "Linear": Designer.linear,
    "ScreenedLinear": Designer.screened,
    "Discriminant": Designer.discriminant,
    "Polynomial": Designer.products,
    "Spline": Designer.splines,
    "Neighbors": Designer.neighbors,
    "Kernel": Designer.kernel,
    "Trees": Designer.trees,
    "Network": Designer.network,
}


def design(blueprint: Blueprint, roles: Roles, probe: str) -> Design:
    entry = PROBES[probe]
    return _DESIGNS[entry.learner.__name__](Designer(blueprint, roles), **entry.settings or {})
