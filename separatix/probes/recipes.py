"""Probes as versioned JSON, and back. Nothing that a recipe names is ever imported."""

import json
import platform
import warnings
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy
import scipy
import sklearn

from separatix._version import __version__
from separatix.probes.estimator import Probe
from separatix.probes.rungs.dummy import Dummy
from separatix.probes.rungs.kernel import Kernel
from separatix.probes.rungs.linear import Linear, ScreenedLinear
from separatix.probes.rungs.neighbors import Neighbors
from separatix.probes.rungs.network import Network
from separatix.probes.rungs.polynomial import Polynomial
from separatix.probes.rungs.spline import Spline
from separatix.probes.rungs.trees import Trees

RECIPE_VERSION = 1
MAX_CHARACTERS = 1_000_000
MAX_VALUES = 20_000
MAX_DEPTH = 12

_RUNGS = {
    rung.__name__: rung
    for rung in (Dummy, Linear, ScreenedLinear, Polynomial, Spline, Neighbors, Kernel, Trees, Network)
}
# The range of every number in a recipe, so that a small recipe cannot ask for a huge model.
_RANGES: dict[str, tuple[float, float]] = {
    "max_steps": (1, 10_000),
    "tolerance": (0.0, 1.0),
    "n_directions": (1, 40),
    "degree": (2, 3),
    "n_screened": (0, 2000),
    "product_scale": (0.0, 100.0),
    "n_fine": (0, 128),
    "n_coarse": (0, 128),
    "n_neighbors": (1, 1000),
    "n_landmarks": (1, 5000),
    "rounds": (1, 5000),
    "depth": (1, 10),
    "rate": (0.0, 1.0),
    "n_bins": (2, 255),
    "bins_per_tree": (2, 255),
    "rows_per_tree": (10, 10**7),
    "penalty": (1e-6, 1e6),
    "min_leaf": (0.0, 1e6),
    "width": (1, 2048),
    "epochs": (1, 10_000),
    "threshold": (0.0, 1.0),
    "batch_rows": (10, 10**8),
    "random_state": (0, 2**32 - 1),
}


def environment() -> dict[str, str]:
    """Return the versions that are running."""
    libraries = {"scikit-learn": sklearn, "numpy": numpy, "scipy": scipy}
    versions = {name: library.__version__ for name, library in libraries.items()}
    return {"python": platform.python_version(), "separatix": __version__, **versions}


def write_recipe(probe: Probe) -> dict[str, Any]:
    """Describe an unfitted probe in plain values."""
    rung: Any = probe.rung
    parameters = {name: value for name, value in vars(probe).items() if name not in ("rung", "preprocessor")}
    parameters |= {
        "leave_out": list(probe.leave_out),
        "rung": {"class": type(rung).__name__, "parameters": asdict(rung)},
    }
    smaller = {Neighbors: "n_neighbors", Kernel: "n_landmarks"}.get(type(rung))
    return {
        "recipe_version": RECIPE_VERSION,
        "estimator": {"class": "Probe", "parameters": parameters},
        "preprocessing": {
            "preprocessor": None
            if probe.preprocessor is None
            else " ".join(repr(probe.preprocessor).split()),
            "steps": ["encode_table", "mask_sentinels", "impute", "flag_missing", "scale"],
        },
        "training_policy": {
            "copies": "merged into weights",
            "tuning": "penalties and screened terms are chosen on the training rows",
            "scoring_time_estimator_adjustments": [
                {"parameter": smaller, "rule": "at most the training rows"}
            ]
            if smaller
            else [],
        },
        "environment": environment(),
    }


def make_probe_estimator(
    recipe: Mapping[str, Any] | str, version_policy: str = "warn", *, preprocessor: Any = None
) -> Probe:
    """Rebuild a probe, unfitted, from its recipe.

    Parameters
    ----------
    recipe : mapping or str
        A probe's ``probe_recipe``, or its JSON.
    version_policy : {"warn", "error", "ignore"}
        What to do if the recipe was written under other versions of Python or the libraries.
    preprocessor : transformer, optional
        The one that the diagnostic was given. A recipe only describes it.

    Returns
    -------
    Probe

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from separatix import diagnose
    >>> X, y = load_iris(return_X_y=True)
    >>> recipe = diagnose(X, y).metrics["probes"]["knn"]["probe_recipe"]
    >>> make_probe_estimator(recipe).fit(X, y).predict(X[:2])
    array([0, 0])
    """
    if version_policy not in ("warn", "error", "ignore"):
        raise ValueError(f'version_policy must be "warn", "error" or "ignore", not {version_policy!r}.')
    read = _within_limits(recipe)
    if read.get("recipe_version") != RECIPE_VERSION:
        raise ValueError(
            f"Unknown recipe version {read.get('recipe_version')!r}: this release reads version "
            f"{RECIPE_VERSION}. "
            "Upgrade separatix, or pass a report's probe_recipe unchanged."
        )
    probe = _build_probe(read.get("estimator"))
    described = _mapping(read.get("preprocessing"), "preprocessing").get("preprocessor")
    if described is not None and preprocessor is None:
        raise ValueError(f"This probe ran behind {described}. Pass that transformer as preprocessor=.")
    _check_environment(_mapping(read.get("environment"), "environment"), version_policy)
    return probe.set_params(preprocessor=preprocessor)


def _within_limits(recipe: Any) -> Mapping[str, Any]:
    too_deep = ValueError(
        f"The recipe is nested past the depth limit of {MAX_DEPTH} levels. Pass a probe_recipe unchanged."
    )
    too_large = ValueError(
        f"The recipe is past the size limit of {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters. "
        "Pass a probe_recipe unchanged."
    )
    if isinstance(recipe, str):
        if len(recipe) > MAX_CHARACTERS:
            raise too_large
        try:
            recipe = json.loads(recipe)
        except RecursionError:
            raise too_deep from None
    level, n_values, n_characters = [recipe], 0, 0
    for _ in range(MAX_DEPTH):
        nested = [item for item in level if isinstance(item, Mapping | list | tuple)]
        n_values += sum(map(len, nested))
        n_characters += sum(len(item) for item in level if isinstance(item, str))
        if n_values > MAX_VALUES or n_characters > MAX_CHARACTERS:
            raise too_large
        level = [inner for item in nested for inner in (item.values() if isinstance(item, Mapping) else item)]
    if level:
        raise too_deep
    return _mapping(recipe, "top level")


def _mapping(value: Any, part: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(
            f"The recipe's {part} must be a mapping, not {type(value).__name__}. Pass a probe_recipe "
            "unchanged."
        )
    return value


def _node(node: Any, classes: Mapping[str, type]) -> tuple[type, dict[str, Any]]:
    """Return the allowed class that a node names, and its checked parameters."""
    name = _mapping(node, "estimator").get("class")
    if not isinstance(name, str) or name not in classes:
        raise ValueError(
            f"Unknown class {name!r} in the recipe. The classes allowed here are {', '.join(classes)}."
        )
    parameters = dict(_mapping(node.get("parameters"), "parameters"))
    known = (
        set(vars(Probe())) - {"preprocessor"}
        if name == "Probe"
        else {each.name for each in fields(classes[name])}
    )
    if differing := known ^ set(parameters):
        raise ValueError(
            f"{name} in the recipe has an unknown or missing parameter: {sorted(map(str, differing))[0]!r}."
        )
    for key in parameters.keys() & _RANGES.keys():
        (low, high), value = _RANGES[key], parameters[key]
        if not (isinstance(value, type(low) | int) and low <= value <= high) and (key, value) != (
            "threshold",
            None,
        ):
            raise ValueError(f"{key}={value!r} in the recipe is outside its limits, {low:,} to {high:,}.")
    return classes[name], parameters


def _build_probe(node: Any) -> Probe:
    _, parameters = _node(node, {"Probe": Probe})
    rung, settings = _node(parameters["rung"], _RUNGS)
    leave_out = parameters["leave_out"]
    if not isinstance(leave_out, list | tuple) or not all(
        isinstance(at, int) and at >= 0 for at in leave_out
    ):
        raise ValueError("leave_out in the recipe must be a list of column positions.")
    if parameters["target_mode"] not in ("classification", "regression"):
        raise ValueError('target_mode in the recipe must be "classification" or "regression".')
    parameters.update(rung=rung(**settings), leave_out=tuple(leave_out))
    return Probe(**parameters)


def _check_environment(written: Mapping[str, Any], policy: str) -> None:
    changed = [
        f"{name} {written.get(name)} (now {now})"
        for name, now in environment().items()
        if written.get(name) != now
    ]
    if not changed or policy == "ignore":
        return
    message = (
        f"The recipe was written under other versions: {', '.join(changed)}. Scores may differ a little."
    )
    if policy == "error":
        raise ValueError(f'{message} Install those versions, or pass version_policy="warn".')
    warnings.warn(message, UserWarning, stacklevel=3)
