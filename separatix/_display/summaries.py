"""The checks' findings, summed up for one screen."""

from collections.abc import Iterable
from typing import Any

from separatix._display.markup import Markup, bullets, card, folded, fragment, notes, tag
from separatix._display.pictures import MUTED, PALETTE
from separatix._display.table import Table
from separatix._display.text import PlainMapping, counted, printable, wrapped

# The heading and colour of each severity that is shown in full.
_RAISED = {"issue": ("Issue", PALETTE[1]), "tip": ("Tip", PALETTE[0]), "error": ("Crashed", MUTED)}


class ChecksSummaryDisplay:
    """What the checks found. Print it, or show it in a notebook.

    Parameters
    ----------
    findings : iterable of dict
        Each has ``code``, ``severity``, ``title``, ``message``, ``remedy``, ``numbers``, ``columns``
        and ``model``, which is None for a check of the data.
    ignored : iterable of str
        The codes that were muted.
    notes : iterable of str

    Attributes
    ----------
    issues, tips, passed, not_applicable, errors : list of dict
        The findings of each severity. ``errors`` has the checks that crashed.

    Examples
    --------
    >>> ChecksSummaryDisplay([{"code": "leak", "severity": "passed", "model": None}])
    Checks: 0 issues, 0 tips, 1 passed, 0 not applicable
    <BLANKLINE>
    Passed (data): leak
    """

    def __init__(
        self, findings: Iterable[PlainMapping], ignored: Iterable[str] = (), notes: Iterable[str] = ()
    ) -> None:
        self.findings = list(findings)
        self.ignored = list(ignored)
        self.notes = list(notes)
        self.issues = self._with("issue")
        self.tips = self._with("tip")
        self.errors = self._with("error")
        self.passed = self._with("passed")
        self.not_applicable = self._with("not_applicable")

    def table(self) -> Table:
        """Return a row per finding; ``pandas.DataFrame(table)`` works."""
        names = ("code", "model", "severity", "message", "remedy")
        return Table({name: [each[name] for each in self.findings] for name in names})

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, from which ``ChecksSummaryDisplay(**values)`` builds the same display."""
        return {"findings": self.findings, "ignored": self.ignored, "notes": self.notes}

    def to_html(self) -> str:
        """Return an HTML fragment that carries its own style. All text is escaped."""
        reasons = (f"{_finding_label(each)}: {each['message']}" for each in self.not_applicable)
        return fragment(
            tag("p", tag("strong", self._headline())),
            map(_finding_card, self.issues + self.tips + self.errors),
            folded("Passed", bullets(self._codes("passed"))),
            folded("Not applicable", bullets(reasons)),
            notes(self._notes()),
        )

    def _with(self, severity: str) -> list[PlainMapping]:
        return [each for each in self.findings if each["severity"] == severity]

    def _headline(self) -> str:
        counts = [
            counted(len(self.issues), "issue"),
            counted(len(self.tips), "tip"),
            f"{len(self.passed)} passed",
            f"{len(self.not_applicable)} not applicable",
        ]
        if self.errors:
            counts.append(f"{len(self.errors)} crashed")
        return f"Checks: {', '.join(counts)}"

    def _codes(self, severity: str) -> list[str]:
        by_subject: dict[str, list[str]] = {}
        for each in self._with(severity):
            by_subject.setdefault(_subject(each), []).append(each["code"])
        return [f"({subject}): {', '.join(codes)}" for subject, codes in by_subject.items()]

    def _notes(self) -> list[str]:
        if not self.ignored:
            return self.notes
        return [f"Ignored: {', '.join(self.ignored)}", *self.notes]

    def __repr__(self) -> str:
        rest = [f"Passed {line}" for line in self._codes("passed")]
        rest += [f"Not applicable {line}" for line in self._codes("not_applicable")]
        blocks = [self._headline(), *map(_finding_text, self.issues + self.tips + self.errors)]
        blocks.append("\n".join(_finding_lines(line) for line in rest + self._notes()))
        return "\n\n".join(filter(None, blocks))

    def _repr_html_(self) -> str:
        return self.to_html()


def _subject(finding: PlainMapping) -> str:
    return "data" if finding["model"] is None else finding["model"]


def _finding_label(finding: PlainMapping) -> str:
    return f"{finding['code']} ({_subject(finding)})"


def _finding_body(finding: PlainMapping) -> list[str]:
    if not finding["remedy"]:
        return [finding["message"]]
    return [finding["message"], f"Remedy: {finding['remedy']}"]


def _finding_lines(text: str, opening: str = "") -> str:
    return "\n".join(wrapped(printable(text), opening, "  "))


def _finding_text(finding: PlainMapping) -> str:
    kind, _ = _RAISED[finding["severity"]]
    heading = _finding_lines(f"{kind} {_finding_label(finding)}: {finding['title']}")
    body = (_finding_lines(line, "  ") for line in _finding_body(finding))
    return "\n".join([heading, *body])


def _finding_card(finding: PlainMapping) -> Markup:
    kind, colour = _RAISED[finding["severity"]]
    heading = (tag("strong", f"{kind}: {finding['title']}"), " ", tag("code", _finding_label(finding)))
    return card(colour, heading, *_finding_body(finding))
