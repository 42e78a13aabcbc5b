"""Small steps that the parts of a Pipeline are made of."""

from functools import partial
from operator import attrgetter, methodcaller
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from separatix._export.expression import Call, Variable, call
from separatix._extras import require

EVERYTHING = slice(0, None)
_STEP = Variable(
    "step",
    call(partial, FunctionTransformer, feature_names_out="one-to-one"),
    "A function as a step that keeps the columns' names.",
)


def step(function: Any, **arguments: Any) -> Call:
    return call(_STEP, function, kw_args=arguments) if arguments else call(_STEP, function)


def method(name: str, *args: Any, **kwargs: Any) -> Call:
    return step(call(methodcaller, name, *args, **kwargs))


def attribute(name: str) -> Call:
    return step(call(attrgetter, name))


def imputer(**options: Any) -> Call:
    return call(SimpleImputer, **options, keep_empty_features=True)


def chain(*steps: Any) -> Any:
    return steps[0] if len(steps) == 1 else call(make_pipeline, *steps)


def pandas() -> ModuleType:
    return require("pandas", "cli")


AS_TEXT = Variable("as_text", step(np.asarray, dtype=str), "A missing cell becomes a level of its own.")
AS_DOCUMENTS = step(np.asarray, dtype="T")  # of variable width, or the longest cell would size them all
AS_DENSE = Variable(
    "as_dense",
    call(
        ColumnTransformer,
        [("all", "passthrough", EVERYTHING)],
        sparse_threshold=0,
        verbose_feature_names_out=False,
    ),
)
