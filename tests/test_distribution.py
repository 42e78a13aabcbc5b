"""On PyPI the import name belongs to an unrelated package, so nothing may ask an installer for it."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from separatix._extras import require

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def test_extras_refer_to_this_distribution_and_to_extras_that_exist():
    own = [each for needs in EXTRAS.values() for each in needs if "separatix" in each]
    assert PROJECT["name"] == "sklearn-separatix" and own
    for requirement in own:
        assert set(re.fullmatch(r"sklearn-separatix\[(.*)\]", requirement)[1].split(",")) <= set(EXTRAS)
    assert EXTRAS["all"] == [f"sklearn-separatix[{','.join(sorted(set(EXTRAS) - {'all', 'dev'}))}]"]


def test_each_install_hint_names_a_package_of_its_extra(monkeypatch):
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "separatix").rglob("*.py"))
    wanted = set(re.findall(r'require\("([\w.]+)", "(\w+)"\)', source))
    assert len(wanted) >= 6
    for module, extra in wanted:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError) as caught:
            require(module, extra)
        package, in_clone = re.findall(r"pip install ([^ )]+)", str(caught.value))
        assert any(each.startswith(f"{package}>") for each in EXTRAS[extra])
        assert in_clone == f'".[{extra}]"'
