"""Python expressions as data, so that one description gives both an object and its source."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone


@dataclass(frozen=True, eq=False)
class Call:
    function: Any
    args: tuple
    kwargs: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Variable:
    """A value that the source defines once, under this name."""

    name: str
    value: Any
    comment: str = ""


@dataclass(frozen=True)
class Runs:
    """A long list of positions, as ranges."""

    ranges: tuple[range, ...]


@dataclass(frozen=True, eq=False)
class Given:
    """An estimator of the caller's own."""

    estimator: Any


def call(function: Any, /, *args: Any, **kwargs: Any) -> Call:
    return Call(function, args, kwargs)


def rounded(value: float) -> float:
    """Return an estimate to as many digits as a reader needs."""
    return float(f"{value:.3g}")


def build(node: Any) -> Any:
    """Return a fresh object."""
    if isinstance(node, Call):
        return build(node.function)(*build(node.args), **build(node.kwargs))
    if isinstance(node, Variable):
        return build(node.value)
    if isinstance(node, Given):
        return clone(node.estimator)
    if isinstance(node, Runs):
        return [position for run in node.ranges for position in run]
    if isinstance(node, dict):
        return {key: build(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return type(node)(map(build, node))
    return node
