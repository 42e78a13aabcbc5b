"""The parameters of a list or a dict of candidates, nested by name as a Pipeline's steps are."""

from collections.abc import Mapping
from typing import Any

from separatix._display.text import listed
from separatix._evidence.estimators import by_name
from separatix._probes.registry import LADDER

PREFIX = "candidates__"


def candidate_parameters(candidates: Any) -> dict[str, Any]:
    """Return each candidate and its parameters. scikit-learn does that itself for a lone estimator."""
    parameters = {}
    for name, estimator in _by_name(candidates).items():
        parameters[PREFIX + name] = estimator
        if hasattr(estimator, "get_params") and not isinstance(estimator, type):
            parameters |= {f"{PREFIX}{name}__{key}": value for key, value in estimator.get_params().items()}
    return parameters


def with_parameters(candidates: Any, parameters: Mapping[str, Any]) -> Any:
    """Return the candidates with these parameters set. The caller's list or dict keeps its members."""
    wanted = {key.removeprefix(PREFIX): value for key, value in parameters.items()}
    if hasattr(candidates, "set_params"):
        return candidates.set_params(**wanted)
    named = _by_name(candidates)
    replaced = {name: wanted.pop(name) for name in named if name in wanted}
    named |= replaced
    nested: dict[str, dict[str, Any]] = {}
    for key, value in wanted.items():
        owner = _owner(key, list(named))
        nested.setdefault(owner, {})[key.removeprefix(f"{owner}__")] = value
    for name, own in nested.items():
        named[name].set_params(**own)
    if not replaced:
        return candidates
    return named if isinstance(candidates, Mapping) else list(named.values())


def _by_name(candidates: Any) -> dict[str, Any]:
    return by_name(candidates, LADDER) if isinstance(candidates, Mapping | list | tuple) else {}


def _owner(key: str, names: list[str]) -> str:
    owners = [name for name in names if key.startswith(f"{name}__")]
    if not owners:
        remedy = f"The candidates are {listed(names)}" if names else "Set candidates first"
        raise ValueError(f"Invalid parameter {PREFIX + key!r}: it names no candidate. {remedy}.")
    return max(owners, key=len)  # a name may itself hold two underscores
