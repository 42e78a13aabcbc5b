"""Probes as versioned JSON, and back. Nothing that a recipe names is ever imported."""

import json
import platform
import warnings
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy
import scipy
import sklearn

from separatix._messages import check_choice
from separatix._probes.estimator import Probe
from separatix._probes.learner import Learner
from separatix._probes.registry import LEARNERS
from separatix._targets import KINDS
from separatix._version import __version__
from separatix.metrics._scorers import scorer_name

RECIPE_VERSION = 1
MAX_CHARACTERS = 1_000_000
MAX_VALUES = 20_000
MAX_DEPTH = 12

_LEARNERS = {learner.__name__: learner for learner in LEARNERS}
_PROBE_LIMITS = {"threshold": (0.0, 1.0), "batch_rows": (10, 10**8), "random_state": (0, 2**32 - 1)}
_OPTIONAL_PARAMETERS = ("pos_label", "horizon", "scale")  # a recipe has them only where they are set
_PLAIN_PARAMETERS = [
    name
    for name in vars(Probe())
    if name not in ("learner", "preprocessor", "calibration", *_OPTIONAL_PARAMETERS)
]


def environment() -> dict[str, str]:
    """Return the versions that are running."""
    libraries = {"scikit-learn": sklearn, "numpy": numpy, "scipy": scipy}
    versions = {name: library.__version__ for name, library in libraries.items()}
    return {"python": platform.python_version(), "separatix": __version__, **versions}


def write_recipe(probe: Probe) -> dict[str, Any]:
    """Describe an unfitted probe in plain values."""
    learner = probe.learner
    assert learner is not None
    parameters = {name: getattr(probe, name) for name in _PLAIN_PARAMETERS}
    parameters |= {
        name: value for name in _OPTIONAL_PARAMETERS if (value := getattr(probe, name)) is not None
    }
    parameters["scoring"] = probe.scoring and scorer_name(probe.scoring)
    parameters["leave_out"] = list(probe.leave_out)
    parameters["rung"] = {"class": type(learner).__name__, "parameters": asdict(learner)}
    preprocessor = None if probe.preprocessor is None else " ".join(repr(probe.preprocessor).split())
    shrinking = [learner.at_most_rows] if learner.at_most_rows else []
    return {
        "recipe_version": RECIPE_VERSION,
        "estimator": {"class": "Probe", "parameters": parameters},
        "preprocessing": {
            "preprocessor": preprocessor,
            "steps": ["encode_table", "mask_sentinels", "impute", "flag_missing", "scale"],
        },
        "training_policy": {
            "copies": "merged into weights",
            "tuning": "penalties and screened terms are chosen on the training rows",
            "scoring_time_estimator_adjustments": [
                {"parameter": name, "rule": "at most the training rows"} for name in shrinking
            ],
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
    check_choice("version_policy", version_policy, ("warn", "error", "ignore"))
    read = _within_limits(recipe)
    if read.get("recipe_version") != RECIPE_VERSION:
        raise ValueError(
            f"Unknown recipe version {read.get('recipe_version')!r}: this release reads version "
            f"{RECIPE_VERSION}. "
            "Upgrade sklearn-separatix, or pass a report's probe_recipe unchanged."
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


def _class_name(node: Any, allowed: Collection[str]) -> str:
    name = _mapping(node, "estimator").get("class")
    if not isinstance(name, str) or name not in allowed:
        raise ValueError(
            f"Unknown class {name!r} in the recipe. The classes allowed here are {', '.join(allowed)}."
        )
    return name


def _parameters(
    node: Any, known: Collection[str], limits: Mapping[str, tuple[float, float]]
) -> dict[str, Any]:
    """Return a node's parameters, if they are exactly those known and lie within their limits."""
    parameters = dict(_mapping(node.get("parameters"), "parameters"))
    if differing := sorted(map(str, set(known) ^ set(parameters))):
        raise ValueError(
            f"{node['class']} in the recipe has an unknown or missing parameter: {differing[0]!r}."
        )
    for key, (low, high) in limits.items():
        value = parameters[key]
        is_within = isinstance(value, type(low) | int) and low <= value <= high
        if not is_within and (key, value) != ("threshold", None):
            raise ValueError(f"{key}={value!r} in the recipe is outside its limits, {low:,} to {high:,}.")
    return parameters


def _build_learner(node: Any) -> Learner:
    kind = _LEARNERS[_class_name(node, _LEARNERS)]
    return kind(**_parameters(node, [each.name for each in fields(kind)], kind.limits))


def _build_probe(node: Any) -> Probe:
    _class_name(node, ["Probe"])
    optional = [
        name for name in _OPTIONAL_PARAMETERS if name in _mapping(node.get("parameters"), "parameters")
    ]
    parameters = _parameters(node, [*_PLAIN_PARAMETERS, *optional, "rung"], _PROBE_LIMITS)
    learner = _build_learner(parameters.pop("rung"))
    leave_out = parameters.pop("leave_out")
    is_list = isinstance(leave_out, list | tuple)
    if not is_list or not all(isinstance(at, int) and at >= 0 for at in leave_out):
        raise ValueError("leave_out in the recipe must be a list of column positions.")
    modes = dict.fromkeys(kind.mode for kind in KINDS.values())
    check_choice("target_mode in the recipe", parameters["target_mode"], modes)
    return Probe(learner, leave_out=tuple(leave_out), **parameters)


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
