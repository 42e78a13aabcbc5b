"""The hazard code has few tuned numbers, and each has a name and a reason."""

import ast
from pathlib import Path

import pytest

import separatix

ROOT = Path(separatix.__file__).parent
PATTERNS = ["_cohort/hazards/*.py", "checks/_leak.py", "checks/_overlooked.py", "data/tables/_subjects.py"]
PATTERNS += ["checks/_leak_*.py"]
PATTERNS += [f"_cohort/{name}.py" for name in ("codes", "ranks", "standards", "survey", "wild")]
SOURCES = {path.name: path.read_text("utf-8") for each in PATTERNS for path in ROOT.glob(each)}
MOST_TUNED = 70
# What people write for "not measured", and how the calendar runs. No benchmark could move these.
FACTS = {"_ENDINGS", "_NINES", "_LONG_CODES", "_CODES", "_ORDINARY_AMOUNTS"}
FACTS |= {"_YEARS", "_FIRST_STAMP", "_TWO_DIGITS", "_LONGEST_CYCLE"}


def numbers(node):
    return [each for each in ast.walk(node) if type(getattr(each, "value", None)) in (int, float)]


def is_constant(node):
    return isinstance(node, ast.Name) and node.id.isupper() and len(node.id) > 1


def definitions(tree):
    return [node for node in tree.body if isinstance(node, ast.Assign) and numbers(node)]


def unnamed(source):
    """Return the lines with a number other than 0, 1 and 2, or with one that rescales a named number."""
    tree = ast.parse(source)
    code = ast.Module([node for node in tree.body if node not in definitions(tree)], [])
    lines = {each.lineno for each in numbers(code) if each.value not in (0, 1, 2)}
    for node in ast.walk(code):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv):
            sides = (node.left, node.right)
            if any(map(is_constant, sides)) and any(isinstance(side, ast.Constant) for side in sides):
                lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.parametrize("name", SOURCES)
def test_every_tuned_number_has_a_name_and_a_reason(name):
    source = SOURCES[name]
    assert unnamed(source) == []
    for node in definitions(ast.parse(source)):
        assert is_constant(node.targets[0]) and "  # " in source.splitlines()[node.lineno - 1]


def test_the_tuned_numbers_are_few():
    named = [node for source in SOURCES.values() for node in definitions(ast.parse(source))]
    tuned = [node for node in named if node.targets[0].id not in FACTS]
    assert len(named) - len(tuned) == len(FACTS)
    assert all(isinstance(node.value, ast.Constant) for node in tuned)  # so that the benchmark can move it
    assert len(tuned) <= MOST_TUNED


@pytest.mark.parametrize("line", ["x > 0.3", "x[:12]", "x > 2 * LOOK", "x < MIN_ROWS / 2"])
def test_an_unnamed_number_is_noticed(line):
    assert unnamed(f"LOOK = 128\ndef f(x):\n    return {line}, x[1:] ** 2") == [3]
