"""Write expressions as Python source. Text enters it only through ``repr``."""

import math
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import numpy as np

from separatix._display.text import printable
from separatix._export.expression import Call, Given, Runs, Variable

_WIDTH = 100
_INDENT = "    "
_ALIASES = {"numpy": "np", "pandas": "pd"}
_NOT_IMPORTABLE = ("__main__", "separatix")


class CannotWrite(ValueError):
    """The message is the value that has no source."""


@dataclass(frozen=True)
class _Brackets:
    """Text that may be broken over lines, between its items."""

    opening: str
    items: list[_Brackets | str]
    closing: str

    def __str__(self) -> str:
        return self.opening + ", ".join(map(str, self.items)) + self.closing


@dataclass
class Module:
    """Collects the imports and the variables that its expressions need."""

    imports: dict[str, set[str]] = field(default_factory=dict)
    _names: dict[str, dict[str, str]] = field(default_factory=dict)  # by the name wanted, then by value
    _definitions: list[str] = field(default_factory=list)

    def assignment(self, name: str, node: Any, depth: int = 0) -> str:
        return "\n".join(_lines(_prefixed(f"{name} = ", self._parts(node)), depth, ""))

    def inline(self, node: Any) -> str:
        return str(self._parts(node))

    def header(self) -> str:
        """Return the imports, then the variables."""
        standard = sorted(module for module in self.imports if module in sys.stdlib_module_names)
        others = sorted(self.imports.keys() - standard, key=lambda module: (module not in _ALIASES, module))
        imports = ("\n".join(map(self._import, modules)) for modules in (standard, others) if modules)
        return "\n\n".join([*imports, *self._definitions])

    def _import(self, module: str) -> str:
        if module in _ALIASES:
            return f"import {module} as {_ALIASES[module]}"
        names: list = sorted(self.imports[module])
        line = f"from {module} import {', '.join(names)}"
        if len(line) <= _WIDTH:
            return line
        return "\n".join(_lines(_Brackets(f"from {module} import (", names, ")"), 0, ""))

    def _parts(self, node: Any) -> _Brackets | str:
        if isinstance(node, Given):
            return self._parts(node.estimator)
        if isinstance(node, Variable):
            return self._variable(node)
        if isinstance(node, Call):
            keywords = (_prefixed(f"{key}=", self._parts(value)) for key, value in node.kwargs.items())
            return _Brackets(f"{self.inline(node.function)}(", [*map(self._parts, node.args), *keywords], ")")
        if isinstance(node, Runs):
            return _Brackets("[", [f"*{run}" if len(run) > 1 else str(run[0]) for run in node.ranges], "]")
        if type(node) is dict:
            pairs = [_prefixed(f"{self.inline(key)}: ", self._parts(value)) for key, value in node.items()]
            return _Brackets("{", pairs, "}")
        if type(node) is list:
            return _Brackets("[", list(map(self._parts, node)), "]")
        if type(node) is tuple and len(node) == 1:
            return f"({self.inline(node[0])},)"
        if type(node) is tuple:
            return _Brackets("(", list(map(self._parts, node)), ")")
        return self._value(node)

    def _variable(self, variable: Variable) -> str:
        """Equal values share a name. Another value that wants the same name gets it with a number."""
        names = self._names.setdefault(variable.name, {})
        value = self.inline(variable.value)
        if value not in names:
            names[value] = f"{variable.name}_{len(names) + 1}" if names else variable.name
            self._definitions.append(
                comment(variable.comment) + self.assignment(names[value], variable.value)
            )
        return names[value]

    def _value(self, value: Any) -> _Brackets | str:
        if isinstance(value, np.ndarray):
            return self._parts(Call(np.array, (value.tolist(),), {}))
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) is float and not math.isfinite(value):
            return f"float({str(value)!r})"
        if type(value) is slice:
            ends = (value.start, value.stop)
            return self._parts(Call(slice, (*ends, value.step) if value.step else ends, {}))
        if value is None or type(value) in (str, bool, int, float):
            return repr(value)
        if hasattr(value, "get_params") and not isinstance(value, type):
            return self._parts(Call(type(value), (), _changed_parameters(value)))
        return self._reference(value)

    def _reference(self, value: Any) -> str:
        owner, _, attribute = getattr(value, "__qualname__", "").partition(".")
        if owner == "DataFrame" and attribute:  # a method of pandas'
            return f"{self._reference(sys.modules['pandas'].DataFrame)}.{attribute}"
        module, name = _public_home(value)
        if module == "builtins":
            return name
        self.imports.setdefault(module, set()).add(name)
        return f"{_ALIASES[module]}.{name}" if module in _ALIASES else name


def comment(text: str, depth: int = 0) -> str:
    """Return whole lines of comment, whatever the text holds."""
    start = f"{_INDENT * depth}# "
    lines = textwrap.wrap(printable(text), _WIDTH, initial_indent=start, subsequent_indent=start)
    return "".join(f"{line}\n" for line in lines)


def _public_home(value: Any) -> tuple[str, str]:
    """Return the shortest path that imports a class or a function, and its name there."""
    name = getattr(value, "__name__", "")
    parts = (getattr(value, "__module__", None) or "numpy").split(".")  # numpy's ufuncs may name no module
    for length in range(1, len(parts) + 1):
        module = ".".join(parts[:length])
        if parts[0] not in _NOT_IMPORTABLE and getattr(sys.modules.get(module), name, None) is value:
            return module, name
    raise CannotWrite(name or type(value).__name__)


def _changed_parameters(estimator: Any) -> dict[str, Any]:
    defaults = {name: each.default for name, each in signature(type(estimator)).parameters.items()}
    given = estimator.get_params(deep=False)
    return {name: value for name, value in given.items() if repr(value) != repr(defaults.get(name))}


def _prefixed(prefix: str, parts: _Brackets | str) -> _Brackets | str:
    if isinstance(parts, str):
        return prefix + parts
    return _Brackets(prefix + parts.opening, parts.items, parts.closing)


def _lines(parts: _Brackets | str, depth: int, ending: str) -> Iterator[str]:
    margin = _INDENT * depth
    whole = f"{margin}{parts}{ending}"
    if isinstance(parts, str) or len(whole) <= _WIDTH:
        yield whole
        return
    yield margin + parts.opening
    if all(isinstance(item, str) for item in parts.items):
        yield from _filled(parts.items, margin + _INDENT)
    else:
        for item in parts.items:
            yield from _lines(item, depth + 1, ",")
    yield margin + parts.closing + ending


def _filled(items: list, margin: str) -> Iterator[str]:
    """Put as many items on a line as fit. textwrap would break inside a quoted name."""
    line = ""
    for item in items:
        if line and len(f"{margin}{line} {item},") > _WIDTH:
            yield margin + line
            line = ""
        line = f"{line} {item},".lstrip()
    yield margin + line
