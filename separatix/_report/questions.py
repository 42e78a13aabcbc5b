"""The questions that a report answers on demand."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from separatix._evidence.ladder import Ladder
from separatix._evidence.study import Study
from separatix._evidence.support import measure_support
from separatix._probes.registry import BASELINE
from separatix._report.evaluation import Evaluation
from separatix.insights._added import AddedValue, added_value
from separatix.insights._decision import Decision, decision
from separatix.insights._learning import LearningCurve, learning_curve
from separatix.insights._nonlinear import NonlinearTerms, nonlinear_terms
from separatix.insights._stakes import Stakes
from separatix.insights._suspects import SuspectRows, suspect_rows

FULL_FORM = (
    "the held-out predictions, which terse JSON and pickles leave out. "
    "Store the report with to_json(terse=False), or run the diagnosis again."
)

_NEEDS_DATA = (
    "needs the training rows, which JSON and pickles leave out. Run the diagnosis again on your data."
)


class Questions:
    """The part of `DiagnosticReport` that says what to try next."""

    if TYPE_CHECKING:
        _study: Study | None
        _stored_evaluation: dict[str, Any] | None
        summary: dict[str, Any]
        config: dict[str, Any]
        recommended_probe: str | None
        ceiling: dict[str, Any] | None

        @property
        def evaluation(self) -> Evaluation | None: ...

    def learning_curve(self) -> LearningCurve:
        """Say whether more rows would help, and whether the best family is changing.

        The ladder runs again on an eighth, a quarter and a half of each fold's training rows or groups.

        Returns
        -------
        LearningCurve

        Notes
        -----
        Every size is tested on the same rows, so the steps are paired. Subsets are nested, keep groups whole
        and keep every class; a size under 10 rows is left out, as are networks and candidates. An interval
        takes the larger of two errors: from resampling the test rows, and from the spread over folds. Where
        the diagnosis sampled, the curve ends at the sample; raise ``budget`` to go further.

        Examples
        --------
        >>> from sklearn.datasets import make_friedman1
        >>> from separatix import diagnose
        >>> diagnose(*make_friedman1(300, random_state=0)).learning_curve().answer
        'yes'
        """
        return learning_curve(*self._refit("learning_curve"), self.config["min_gain"])

    def nonlinear_terms(self, max_terms: int = 8) -> NonlinearTerms:
        """Find the few squares, bends and products that a linear model lacks.

        Parameters
        ----------
        max_terms : int
            From 1 to 30. The search stops sooner when no term stands out.

        Returns
        -------
        NonlinearTerms
            Its ``transformer`` goes in front of a linear model.

        Notes
        -----
        Terms are added one at a time, while one passes a score test against the model so far. The test is
        corrected for the number of candidates, and counts each group once where there are ten or more. A
        square is about the column's middle, not its turning point, and a date counts in days.

        The listed terms are chosen on all rows. Their gain is not: the search runs again in each training
        fold. So ``gain_so_far`` is that of each fold's own first terms, and a low ``share_of_folds`` means
        that other terms do as well. None are returned unless the gain is clear and at least ``min_gain``.

        Each search reads at most 5,000 rows and, at each step, the six worst-fitted outputs. The transformer
        takes raw X and gives the scaled columns, then the terms; divide coefficients by its ``scale_`` to get
        them in your units.

        Examples
        --------
        >>> from sklearn.datasets import make_circles
        >>> from separatix import diagnose
        >>> found = diagnose(*make_circles(400, noise=0.1, factor=0.5, random_state=0)).nonlinear_terms()
        >>> sorted(term.name for term in found.terms)
        ['x0^2', 'x1^2']
        """
        return nonlinear_terms(*self._refit("nonlinear_terms"), self.config["min_gain"], max_terms)

    def suspect_rows(self, confidence: float = 0.9, deviations: float = 4.5) -> SuspectRows:
        """List the rows that every good probe gets confidently wrong, most suspect first.

        Parameters
        ----------
        confidence : float
            For classes and labels: how sure the probes must be of another value. Lower it to list more rows.
        deviations : float
            For regression: how far every probe must miss, in standard deviations of a usual miss.

        Returns
        -------
        SuspectRows

        Notes
        -----
        The good probes are those with at least 85% of the best one's skill in squared error, and all must
        agree. A rare class is judged as if it were as common as the suggested one. A usual miss is a robust
        standard deviation, widened where similar predictions are noisier, and a listed miss is also at least
        half the target's spread. A target of which the probes explain under a fifth, and a label with under
        ten positive rows, list none.

        Rows whose key column is missing may be listed; a wrong label near a boundary is not. When many labels
        are wrong the probes are less sure, so lower ``confidence``: the plot shows where a second hump
        begins. Only the ``n_checked`` rows that were sampled and tested are judged.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from separatix import diagnose
        >>> X, y = load_wine(return_X_y=True)
        >>> y[10] = 2
        >>> first = diagnose(X, y).suspect_rows().suspects[0]
        >>> first.row, first.given, first.suggested
        (10, 2, 0)
        """
        study = self._evaluated("suspect_rows")._study
        probes = [probe for probe in study.ladder if probe != BASELINE] if self.recommended_probe else []
        return suspect_rows(study, probes, confidence, deviations)

    def added_value(self, blocks: Mapping[str, Any]) -> AddedValue:
        """Say whether each block of columns adds anything to all the others.

        Linear and nonlinear probes are fitted on each block apart and on the blocks together, and stacked by
        cross-fitting inside each of the report's training folds. So a wide block cannot drown a narrow one.

        Parameters
        ----------
        blocks : dict of lists
            Each block's columns, by label or by position; at most 12 blocks, which share no column. Columns
            that no block lists are always among "the others". A ``preprocessor`` sees the columns that a fit
            goes without as constants.

        Returns
        -------
        AddedValue

        Examples
        --------
        >>> from sklearn.datasets import make_friedman1
        >>> from separatix import diagnose
        >>> report = diagnose(*make_friedman1(400, random_state=0), budget="fast")
        >>> report.added_value({"first five": range(5), "noise": range(5, 10)}).answers
        {'first five': 'yes', 'noise': 'no'}
        """
        return added_value(*self._refit("added_value"), self.config["min_gain"], blocks)

    def decision(
        self,
        *,
        cost_false_positive: float | None = None,
        cost_false_negative: float | None = None,
        capacity: float | None = None,
        model: str | None = None,
    ) -> Decision:
        """Find the probability of the event from which to act, and what that catches and saves.

        Give both costs, a capacity, or all three. The event is ``target["positive"]``.

        Parameters
        ----------
        cost_false_positive, cost_false_negative : float, optional
            What it costs to act on a row in vain, and to miss an event, each beyond the right decision.
        capacity : float or int, optional
            The most that can be acted on: a share of the rows below 1, or a number of the diagnosed rows.
        model : str, optional
            A probe or a candidate. By default, the model behind the fitted diagnostic's ``predict_proba``.

        Returns
        -------
        Decision

        Notes
        -----
        Costs imply a threshold, ``cost_false_positive`` over their sum. Only if the held-out rows clearly
        refute it is the cheapest one taken, and each fold is then scored at the cheapest on its training
        rows. A capacity's threshold reads no outcome. Under ``refit="best"`` the figures are the blend's,
        whose few weights were chosen on all rows.

        Examples
        --------
        >>> from sklearn.datasets import make_classification
        >>> from separatix import diagnose
        >>> report = diagnose(*make_classification(1000, weights=[0.8], random_state=0))
        >>> report.decision(cost_false_positive=1, cost_false_negative=4).threshold
        0.2
        """
        study = self._evaluated("decision")._study
        n_rows = study.provenance.whole.n_rows
        stakes = Stakes.read(cost_false_positive, cost_false_negative, capacity, n_rows)
        is_blended = model is None and self.config.get("refit") == "best"
        blend = self.ceiling["weights"] if is_blended and self.ceiling else None
        return decision(study, stakes, model, blend)

    def _evaluated(self, question: str) -> Evaluation:
        """Return the evaluation, which may have been stored without its data, or say why there is none."""
        if self.evaluation is not None:
            return self.evaluation
        if self._stored_evaluation:
            raise ValueError(f"{question} needs {FULL_FORM}")
        raise ValueError(f"{question} has no predictions to work from. {self.summary['finding']}")

    def _evaluated_with_data(self, question: str) -> Evaluation:
        if self._study is None and self._stored_evaluation:
            raise ValueError(f"{question} {_NEEDS_DATA}")
        return self._evaluated(question)

    def _refit(self, question: str) -> tuple[Study, Ladder]:
        """Return the study, and its ladder ready to run again."""
        study = self._evaluated_with_data(question)._study
        shortfall = measure_support(study.cohort).shortfall
        if shortfall or BASELINE not in study.ladder:
            reason = shortfall or f"the probes failed ({study.errors.get(BASELINE)})"
            raise ValueError(
                f"{question} needs a held-out comparison, but {reason}. See the report's advice."
            )
        preprocessor = study.runs[BASELINE].estimator.preprocessor
        return study, Ladder(study.cohort, study.scoring, preprocessor, study.seed, study.n_jobs)
