"""The manual's links lead somewhere, and it lists every public name."""

import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "doc").glob("*.md"))
MODULES = ["", ".checks", ".curves", ".drivers", ".geometry", ".insights", ".metrics"]
MODULES += [".data.files", ".data.tables"]


def text_of(page):
    return page.read_text(encoding="utf-8")


def links(page):
    """Return the file and the anchor of each link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"
    for script in re.findall(r"benchmarks/\w+\.py", text_of(page)):
        assert (ROOT / script).exists()


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES} <= {target for target, _ in links(README)}


@pytest.mark.parametrize("module", MODULES)
def test_the_api_page_lists_every_public_name(module):
    listed = set(re.findall(r"\w+", text_of(ROOT / "doc" / "api.md")))
    names = import_module(f"separatix{module}").__all__
    assert [name for name in names if name not in listed and not name.endswith(("Display", "__"))] == []


def test_the_readme_shows_the_report_as_it_prints(capsys):
    code, shown = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", text_of(README), re.DOTALL).groups()
    exec(code, {})
    printed = capsys.readouterr().out
    # Trees differ a little with the machine's rounding, and so do their bars.
    words, numbers = r"[A-Za-z_]{2,}", r"\d+\.\d+"
    assert re.findall(words, printed) == re.findall(words, shown)
    found, expected = (list(map(float, re.findall(numbers, text))) for text in (printed, shown))
    assert found == pytest.approx(expected, abs=0.03)
