"""The classification report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from separatix._display.text import aligned
from separatix.metrics._confusion import ConfusionMatrix

_COLUMNS = ("precision", "recall", "f1-score", "support")


@dataclass(frozen=True, repr=False)
class ClassificationReport:
    """What :func:`classification_report` returns. It prints as a table, and holds its ``matrix``."""

    matrix: ConfusionMatrix
    names: tuple[str, ...]
    digits: int = 2
    zero_division: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return the numbers, laid out as by scikit-learn's ``output_dict=True``."""
        classes, averages = (
            {name: dict(zip(_COLUMNS, values, strict=True)) for name, *values in rows}
            for rows in (self._classes(), self._averages())
        )
        summary = {"accuracy": self.matrix.accuracy(), **averages}
        if clash := classes.keys() & summary.keys():
            raise ValueError(f"The class {clash.pop()!r} has a summary row's name. Pass other target_names.")
        return classes | summary

    def __repr__(self) -> str:
        accuracy = ("accuracy", None, None, self.matrix.accuracy(), self.matrix.total_weight)
        classes = self._classes()
        rows = [*classes, accuracy, *self._averages()]
        cells = [["", *_COLUMNS], *map(self._cells, rows)]
        header, *lines = aligned(cells, [">", ">9", ">9", ">9", ">9"], gap=" ")
        blocks = [[header], lines[: len(classes)], lines[len(classes) :]]
        return "\n\n".join("\n".join(block) for block in blocks)

    def _classes(self) -> list[tuple]:
        matrix = self.matrix
        scores = (matrix.precision_per_class, matrix.recall_per_class, matrix.f1_per_class)
        columns = [score(zero_division=self.zero_division).tolist() for score in scores]
        return list(zip(self.names, *columns, matrix.support().tolist(), strict=True))

    def _averages(self) -> list[tuple]:
        scores = (self.matrix.precision, self.matrix.recall, self.matrix.f1)
        rows = []
        for average in ("macro", "weighted"):
            values = [score(average, zero_division=self.zero_division) for score in scores]
            rows.append((f"{average} avg", *values, self.matrix.total_weight))
        return rows

    def _cells(self, row: tuple) -> list[str]:
        name, *scores, support = row
        cells = ["" if score is None else f"{score:.{self.digits}f}" for score in scores]
        decimals = 0 if support.is_integer() else self.digits
        return [f"{name} ", *cells, f"{support:.{decimals}f}"]


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    target_names: Sequence[str] | None = None,
    digits: int = 2,
    zero_division: float = 0.0,
) -> ClassificationReport:
    """Report each class's precision, recall, F1 and support, with their averages.

    Parameters
    ----------
    y_true, y_pred, sample_weight, labels
        As for :meth:`ConfusionMatrix.from_predictions`.
    target_names : sequence of str, optional
        A name to show for each label.
    digits : int, default=2
        The decimals that are printed. ``to_dict()`` does not round.
    zero_division : {0, 1, nan}, default=0
        The score of a class with nothing to divide by. NaN leaves it out of the averages.

    Returns
    -------
    ClassificationReport

    Examples
    --------
    >>> classification_report([0, 0, 1], [0, 1, 1]).to_dict()["macro avg"]["recall"]
    0.75
    """
    matrix = ConfusionMatrix.from_predictions(y_true, y_pred, sample_weight=sample_weight, labels=labels)
    names = tuple(map(str, matrix.labels if target_names is None else target_names))
    if not len(names) == len(set(names)) == len(matrix.labels):
        raise ValueError(f"target_names must give a distinct name to each of {len(matrix.labels)} classes.")
    return ClassificationReport(matrix, names, digits, zero_division)
