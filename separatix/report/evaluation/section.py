"""What the parts of an evaluation share."""

from inspect import getdoc
from typing import Any

from separatix.display.table import Table
from separatix.evidence.study import Study
from separatix.report.evaluation.record import Record


class Section:
    """Reads a record and, unless that came from JSON, the study behind it. It shows its own methods."""

    def __init__(self, record: Record, study: Study | None) -> None:
        self._record, self._live = record, study

    @property
    def _study(self) -> Study:
        if self._live is None:
            raise ValueError(
                "This needs the data and the estimators, and an evaluation read from JSON has only their "
                "predictions. Run it again, or store it with pickle."
            )
        return self._live

    def _view(self) -> Table:
        return Table.from_rows(members_of(type(self)))

    def __repr__(self) -> str:
        return repr(self._view())

    def _repr_html_(self) -> str:
        return self._view()._repr_html_()


def members_of(cls: Any, prefix: str = "") -> list[dict[str, str]]:
    """List a class's public members, each with the first line of its docstring."""
    return [
        {
            "use": f"{prefix}.{name}{'()' * callable(getattr(cls, name))}",
            "to": (getdoc(getattr(cls, name)) or "").split("\n")[0],
        }
        for name in vars(cls)
        if not name.startswith("_")
    ]
