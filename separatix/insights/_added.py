"""Does this block of columns add anything to the others?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from separatix._display.table import Table
from separatix._display.text import counted, listed
from separatix._evidence.intervals import Interval, Scores, draw_resamples, score_models
from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.table import Predictions, PredictionTable
from separatix._probes.registry import BASELINE
from separatix._spare_threads import spare_threads
from separatix.insights._answer import Answer, Estimate, bounds, judge_gain, with_margin, with_range
from separatix.insights._blocks import Block, read_blocks
from separatix.insights._drawing import plot_added_value
from separatix.insights._stacking import Stacker, telling_rows

# One of each family, and the linear probe for wide data. The recommended probe joins them.
_PROBES = ("linear", "linear_screened", "smooth_poly", "kernel_approx", "trees")
# With fewer rows, or fewer of the scarcer class, a stack often gives a useful block no weight. Its gain is
# then zero with no spread, which proves nothing.
_ROWS_TO_RULE_OUT = 100
_ALL = "all"


@dataclass(frozen=True)
class BlockValue:
    """One block's score ``alone``, and its ``gain`` over all the other columns.

    ``evidence`` is the gain that the ``answer`` reads.
    """

    name: str
    n_columns: int
    answer: str
    alone: Estimate
    gain: Interval
    evidence: Interval


@dataclass(frozen=True, repr=False)
class AddedValue(Answer):
    """What each block of columns scores alone, and what it adds to all the others.

    Attributes
    ----------
    answers : dict
        For each block, "yes" if it clearly adds at least ``min_gain``, "no" if a gain of twice that (and of
        0.02) is ruled out, or else "unclear".
    text : str
    metric : str
        The report's first deciding metric.
    judged_by : str
        What the answers read. Counts of right and wrong classes are too coarse to show a small gain, so in
        their place it is the share of the baseline's log loss that a block removes.
    score : Estimate
        With all the columns: ``point``, ``low`` and ``high``.
    blocks : tuple of BlockValue
    """

    metric: str
    judged_by: str
    score: Estimate
    blocks: tuple[BlockValue, ...]

    @property
    def answers(self) -> dict[str, str]:
        return {block.name: block.answer for block in self.blocks}

    @property
    def table(self) -> Table:
        """A row per block: its score ``alone``, its ``gain`` and the ``evidence``, with 95% intervals."""
        return Table.from_rows(
            {
                "block": block.name,
                "columns": block.n_columns,
                "answer": block.answer,
                **bounds(block.alone, "alone", "alone_"),
                **bounds(block.gain, "gain"),
                **bounds(block.evidence, "evidence", "evidence_"),
            }
            for block in self.blocks
        )

    def _contents(self) -> dict[str, Any]:
        return {
            "answers": self.answers,
            "text": self.text,
            "metric": self.metric,
            "judged_by": self.judged_by,
            "score": bounds(self.score, "point"),
            "blocks": self.table.rows(),
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw what each block adds with its 95% interval, and return the axes."""
        return plot_added_value(self.to_dict(), ax)

    def _view(self) -> Table:
        rows = []
        for block in self.blocks:
            row = {"block": block.name, "columns": block.n_columns, "adds": block.answer}
            row |= {"alone": with_margin(block.alone), "gain over the others": with_margin(block.gain)}
            if self.judged_by != self.metric:
                row[self.judged_by] = with_margin(block.evidence)
            rows.append(row)
        return Table.from_rows(rows, f"Held-out {self.metric}, with 95% margins")


def added_value(study: Study, ladder: Ladder, min_gain: float, blocks: Any) -> AddedValue:
    """Stack the probes with and without each block, and compare them on the same rows."""
    compared = _Blocks(study, ladder, read_blocks(blocks, study.cohort.raw(slice(1))))
    with spare_threads(ladder.n_jobs):
        values = tuple(compared.value(name, min_gain) for name in compared.given)
    metric = compared.scores.metric.label
    score = compared.score(_ALL)
    judged_by = metric if compared.evidence is compared.scores else "share of log loss removed"
    sentences = [
        *_verdicts(values),
        f"With all columns, the {metric} is {with_range(score)}.",
        *compared.lead(values),
        *compared.limits(values),
    ]
    return AddedValue(" ".join(sentences), metric, judged_by, score, values)


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The held-out scores of each block alone, of the others with and without it, and of everything."""

    study: Study
    ladder: Ladder
    given: Mapping[str, Block]

    def value(self, name: str, min_gain: float) -> BlockValue:
        pair = _key("with", name), _key("without", name)
        gain = self.scores.difference(*pair)
        if self.evidence is self.scores:
            evidence = gain
            unit = self.scores.unit
        else:
            evidence = self.evidence.gain(*pair)
            unit = 1.0
        answer = judge_gain(evidence, unit, min_gain)
        if not self._usable[name] or (answer == "no" and self._has_few_rows):
            answer = "unclear"
        alone = self.score(_key("alone", name))
        return BlockValue(name, len(self.given[name]), answer, alone, gain, evidence)

    def score(self, key: str) -> Estimate:
        return Estimate(self.scores.points.get(key, np.nan), *self.scores.bounds(key))

    def lead(self, values: tuple[BlockValue, ...]) -> Iterator[str]:
        """Compare the two best blocks, for those who must choose one."""
        ranked = sorted(values, key=lambda each: -each.alone.point)
        names = [each.name for each in ranked if self._usable[each.name]][:2]
        if len(names) == 2:
            lead = self.scores.difference(*(_key("alone", name) for name in names))
            verb = "beats" if lead.stands_out() else "does not clearly beat"
            yield f"Alone, {names[0]!r} {verb} {names[1]!r}: it leads by {with_range(lead)}."

    def limits(self, values: tuple[BlockValue, ...]) -> Iterator[str]:
        if self._unlisted:
            yield f"The others include {counted(len(self._unlisted), 'column')} that no block lists."
        cohort = self.study.cohort
        if unused := sorted(frozenset().union(*self.given.values()) - self._everything):
            yield f"The diagnosis left out {listed(list(map(cohort.column_name, unused)))}, and so does this."
        if self._has_few_rows and any(each.answer == "unclear" for each in values):
            yield "The rows are too few to rule a block out."
        if sum(map(self._is_redundant, values)) > 1:
            yield "Blocks that say the same each add nothing to the other, so drop only one at a time."

    def _is_redundant(self, block: BlockValue) -> bool:
        has_signal = self.scores.difference(_key("alone", block.name), BASELINE).stands_out()
        return has_signal and block.answer != "yes"

    @cached_property
    def scores(self) -> Scores:
        return self._scored(None)

    @cached_property
    def evidence(self) -> Scores:
        is_coarse = self.scores.metric.needs == "decisions" and self.study.table.target.backing_metric
        return self._scored("neg_log_loss") if is_coarse else self.scores

    def _scored(self, metric: str | None) -> Scores:
        resamples = draw_resamples(self._table, self.study.n_resamples, self.study.seed)
        return score_models(self._table, self.study.metric(metric), resamples)

    @cached_property
    def _table(self) -> PredictionTable:
        study = self.study
        splits = study.table.splits[: len(study.first_pass)]
        probes = tuple(name for name in study.ladder if name in (*_PROBES, study.recommended))
        stacker = Stacker(self.ladder, splits, probes)
        fit = cache(stacker.fit)
        baseline = _first_rows(study.table.columns[BASELINE], sum(len(test) for _, test in splits))
        columns = {BASELINE: baseline}
        for key, wanted in self._stacks():
            members = [fit(block, draw) for block, draw in dict.fromkeys(wanted) if block]
            columns[key] = stacker.predictions(stacker.stack(members)) if members else baseline
        return replace(study.table, splits=splits, columns=columns)

    def _stacks(self) -> Iterator[tuple[str, list[tuple[Block, int]]]]:
        """Yield each stack's key, and the columns and the draw of each of its members.

        With a block, the others are fitted twice: apart from it, and beside it. A mean of two fits beats one
        even if the block is noise, so without it they are fitted twice as well.
        """
        apart = [(block, 0) for block in (*self._usable.values(), self._unlisted)]
        together = (self._everything, 1)
        yield _ALL, [*apart, together]
        for name, block in self._usable.items():
            others = self._everything - block
            without = [*(each for each in apart if each[0] != block), (others, 0), (others, 1)]
            yield _key("alone", name), [(block, 0)]
            yield _key("with", name), [*apart, (others, 0), together] if block else without
            yield _key("without", name), without

    @cached_property
    def _everything(self) -> Block:
        cohort = self.study.cohort
        return frozenset(range(cohort.columns.n_given)).difference(cohort.hidden)

    @cached_property
    def _usable(self) -> dict[str, Block]:
        return {name: block & self._everything for name, block in self.given.items()}

    @property
    def _unlisted(self) -> Block:
        return self._everything.difference(*self.given.values())

    @property
    def _has_few_rows(self) -> bool:
        return telling_rows(self._table.target.take(self._table.tested)) < _ROWS_TO_RULE_OUT


def _key(role: str, name: str) -> str:
    return f"{role} {name!r}"


def _first_rows(predictions: Predictions, count: int) -> Predictions:
    scores = None if predictions.scores is None else predictions.scores[:count]
    return replace(predictions, decisions=predictions.decisions[:count], scores=scores)


def _verdicts(values: tuple[BlockValue, ...]) -> Iterator[str]:
    for answer, sentence in (
        ("yes", "Yes, {} add{} to the other columns."),
        ("no", "No, {} add{} next to nothing to the other columns."),
        ("unclear", "It is unclear whether {} add{} to the other columns."),
    ):
        if names := [each.name for each in values if each.answer == answer]:
            *leading, last = (repr(str(name)) for name in names)
            subject = f"{', '.join(leading)} and {last} each" if leading else last
            yield sentence.format(subject, "" if leading else "s")
