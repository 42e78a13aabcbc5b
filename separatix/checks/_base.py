"""What a check is, and what running one gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol, runtime_checkable

from separatix._display.text import plain
from separatix._messages import describe_crash

SEVERITIES = ("issue", "tip")
MAX_NAMED = 100  # columns in one finding, so that a wide table's report stays small
Remedy = str | Callable[[], str]  # one that names a parameter is worded when it is needed


class CheckNotApplicable(Exception):
    """Raised by a check that has nothing to judge. The message says why."""


@dataclass(frozen=True)
class Observation:
    """What a check saw.

    Parameters
    ----------
    message : str
    numbers : mapping, optional
        The figures behind the message, as values that JSON can hold.
    columns : sequence of str, optional
        The columns concerned.
    severity : {"issue", "tip"}, optional
        Replaces the check's own severity.
    """

    message: str
    numbers: Mapping[str, Any] = field(default_factory=dict)
    columns: Sequence[str] = ()
    severity: str | None = None


@runtime_checkable
class Check(Protocol):
    """Any object with these attributes and this method is a check.

    Attributes
    ----------
    code : str
        A stable name, by which the check is muted.
    title : str
    severity : {"issue", "tip"}
    remedy : str
    """

    code: str
    title: str
    severity: str

    @property
    def remedy(self) -> str: ...

    def run(self, model: Any, /) -> Observation | str | None:
        """Judge a `CheckedModel`: return what is wrong, or None, or raise `CheckNotApplicable`."""


class _FunctionCheck:
    def __init__(self, code: str, title: str, severity: str, remedy: Remedy, function: Callable) -> None:
        self.code = code
        self.title = title
        self.severity = severity
        self.function = function
        self._remedy = remedy

    @property
    def remedy(self) -> str:
        return self._remedy() if callable(self._remedy) else self._remedy

    def run(self, model: Any, /) -> Observation | str | None:
        return self.function(model)


def check(code: str, title: str, severity: str = "issue", remedy: Remedy = "") -> Callable[[Callable], Check]:
    """Return a decorator that makes a function a `Check`.

    Examples
    --------
    >>> @check("slow_fit", "Slow to fit", "tip", remedy="Use fewer trees.")
    ... def slow_fit(model):
    ...     return "It took over a minute." if model.predictions.seconds > 60 else None
    >>> isinstance(slow_fit, Check), slow_fit.code
    (True, 'slow_fit')
    """
    return lambda function: _FunctionCheck(code, title, severity, remedy, function)


@dataclass(frozen=True)
class Finding:
    """The result of one check, on the data (``model`` is None) or on one model.

    ``severity`` is "issue", "tip", "passed", "not_applicable", or "error" if the check itself crashed.
    """

    code: str
    severity: str
    title: str
    message: str = ""
    remedy: str = ""
    numbers: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    model: str | None = None

    @property
    def questions_verdict(self) -> bool:
        """Whether this is a suspected leak or subject column, which may be all that the scores measure."""
        return self.severity == "issue" and self.code in ("leak", "subjects")

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, and ``questions_verdict``, as plain values."""
        return asdict(self) | {"columns": list(self.columns), "questions_verdict": self.questions_verdict}


def run_check(check: Check, subject: Any, model: str | None = None) -> Finding:
    """Run one check. Whatever it raises becomes part of the finding."""
    try:
        return _finding(check, check.run(subject), model)
    except CheckNotApplicable as reason:
        return Finding(check.code, "not_applicable", check.title, str(reason), model=model)
    except Exception as error:
        return Finding(check.code, "error", check.title, describe_crash(error), model=model)


def _finding(check: Check, seen: Observation | str | None, model: str | None) -> Finding:
    if seen is None:
        return Finding(check.code, "passed", check.title, model=model)
    if isinstance(seen, str):
        seen = Observation(seen)
    if not isinstance(seen, Observation) or seen.severity not in (None, *SEVERITIES):
        raise TypeError(
            f"run() must return a message, None, or an Observation of an issue or a tip: {seen!r}"
        )
    severity = seen.severity or check.severity
    columns = tuple(map(str, seen.columns))
    return Finding(
        check.code, severity, check.title, seen.message, check.remedy, plain(seen.numbers), columns, model
    )
