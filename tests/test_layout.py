"""Imports run one way through the package, and extras load late."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import separatix

ROOT = Path(separatix.__file__).parent
LAYERS = [
    {"_version", "_messages", "_arrays", "_extras", "_files", "_parallel", "_spare_threads"},
    {"_display"},
    {"metrics", "_solvers"},
    {"_targets"},
    {"data"},
    {"_cohort"},
    {"_probes"},
    {"_evidence"},
    {"geometry", "checks", "curves", "drivers", "insights"},
    {"_verdict"},
    {"_report"},
    {"_export"},
    {"_named", "_settings", "_explanation", "_diagnosis", "_estimator", "_evaluate"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
DOCUMENTED = {"checks", "cli", "curves", "data", "drivers", "geometry", "insights", "metrics"}
DOCUMENTED |= {"data.files", "data.tables", "data.targets"}
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
EXTRAS = [
    "matplotlib",
    "duckdb",
    "pandas",
    "polars",
    "python_calamine",
    "chardet",
    "ripser",
    "dask",
    "distributed",
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for top, part, *_ in (f"{name}.".split(".") for name in names):
            if top == "separatix":
                yield part if part in LEVEL else "__init__"


def test_a_folder_imports_only_from_those_above_it():
    edges = {(path.relative_to(ROOT), part) for path in ROOT.rglob("*.py") for part in imported_parts(path)}
    assert len(edges) > 100
    assert [(str(p), part) for p, part in edges if LEVEL[part] > LEVEL[p.parts[0].removesuffix(".py")]] == []


def module_name(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(path): ast.parse(path.read_text(encoding="utf-8")) for path in ROOT.rglob("*.py")}


def test_no_modules_import_each_other_in_a_circle():
    def imported(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in TREES else node.module for name in names)

    graph = {name: set(imported(tree)) & set(TREES) for name, tree in TREES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


def test_only_documented_modules_are_public():
    public = {name.removeprefix("separatix.") for name in TREES if "._" not in name} - {"separatix"}
    assert public == DOCUMENTED


def test_no_class_name_has_two_meanings():
    nodes = (node for tree in TREES.values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_importing_loads_no_extra():
    # scikit-learn itself loads pandas where it finds it, so the extras are hidden while it loads.
    code = f"""
import sys
extras = {EXTRAS}
sys.modules.update(dict.fromkeys(extras))
import sklearn.utils.fixes
for name in extras:
    del sys.modules[name]
from separatix import *
print([name for name in extras if name in sys.modules])
"""
    assert run(code) == "[]"


def test_a_diagnosis_and_its_page_need_no_extra():
    code = f"""
import sys
class Absent:
    def find_spec(name, path=None, target=None):
        if name in {EXTRAS}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent)
from sklearn.datasets import load_wine
from separatix import diagnose
report = diagnose(*load_wine(return_X_y=True), budget="fast")
print(report.errors, report.summary["headline"] in report.to_html())
"""
    assert run(code) == "[] True"


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ripser", None)
    with pytest.raises(ImportError, match=r"pip install .*\[topology\]"):
        separatix.diagnose([[0], [1]], [0, 1], topology="persistent")
