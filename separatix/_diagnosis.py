"""The steps of one diagnosis, in order."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from math import prod
from time import perf_counter

import numpy as np
from sklearn.base import clone

from separatix._cohort.building import build_cohort, with_resubstitution
from separatix._cohort.cohort import Cohort
from separatix._cohort.hazards import Selection
from separatix._cohort.hazards.dependence import dependence_of, in_same_setting, without_columns
from separatix._cohort.inputs import Inputs
from separatix._cohort.preparation import front_steps
from separatix._cohort.sampling import limit_predictions, limit_rows
from separatix._cohort.upstream import supervised_upstream
from separatix._display.text import setting_label
from separatix._evidence.estimators import name_estimators, run_estimators
from separatix._evidence.ladder import Ladder
from separatix._evidence.scale import with_scale
from separatix._evidence.settings import SettingScore, follows_steps, score_briefly, swing
from separatix._evidence.study import Study
from separatix._evidence.support import measure_growth, measure_support
from separatix._explanation import explained
from separatix._messages import named, setting
from separatix._probes.estimator import Probe
from separatix._probes.recipes import environment
from separatix._probes.registry import BASELINE, LADDER, MLP, USUAL_PROBES
from separatix._report.diagnostic import DiagnosticReport
from separatix._report.outcome import NetworkTrial, Outcome, WithoutLeak
from separatix._report.writing import write_report
from separatix._settings import Settings
from separatix._spare_threads import LONG_ROWS, Pending, spare_threads
from separatix._verdict import doubts
from separatix._verdict.networks import SKILL_TRIGGER, NetworkLead, best_skill
from separatix._verdict.rule import BOTTLENECK, INCONCLUSIVE, USEFUL_SIGNAL, Verdict, decide, insufficient
from separatix._verdict.scores import LadderScores
from separatix._verdict.settings import setting_to_switch_to
from separatix.checks._overlooked import find_overlooked
from separatix.checks._suite import check_data
from separatix.geometry import Geometry, describe_geometry

_REUSED_BYTES = 2**24
_ROWS_WORTH_THREADS = 100
_CELLS_WORTH_THREADS = 20_000
_WITHOUT_FEATURE_MAPS = (BASELINE, "linear")
_MEMORISING = ("linear", "knn", "trees")  # between them, they find what knowing a subject or a time gives


@dataclass
class Diagnosis:
    """Runs the steps."""

    inputs: Inputs
    settings: Settings
    start: float = field(default_factory=perf_counter)

    def __post_init__(self) -> None:
        settings = self.settings
        self.seed = settings.draw_seed()
        self.inputs = replace(self.inputs.without_target_codes(), upstream=supervised_upstream())
        self.inputs.target.check_scoring(settings.scoring)
        self.candidates = {} if settings.candidates is None else name_estimators(settings.candidates, LADDER)
        limit = limit_rows(
            self.inputs.X, settings.limits.max_rows, settings.max_samples, settings.max_dense_mb
        )
        n_models = len(LADDER) + len(self.candidates)
        self.limit = limit_predictions(limit, self.inputs.target, n_models, settings.max_dense_mb)

    def threads(self) -> AbstractContextManager[None]:
        """Return the context in which to take the steps. Those of a tiny table are too short to share."""
        n_rows = len(self.inputs.target)
        is_tiny = n_rows < _ROWS_WORTH_THREADS and prod(self.inputs.X.shape) < _CELLS_WORTH_THREADS
        return spare_threads(1 if is_tiny else self.settings.n_jobs)

    def say(self, step: str) -> None:
        if self.settings.verbose:
            print(f"[{perf_counter() - self.start:5.1f}s] {step}", file=sys.stderr, flush=True)

    def run(self) -> Outcome:
        # Once glibc has freed a block, it reuses smaller ones instead of asking the system for each anew.
        np.empty(_REUSED_BYTES, dtype=np.uint8)
        n_rows = min(self.limit.max_rows, self.inputs.n_usable)
        self.say(f"Preparing {n_rows:,} of {len(self.inputs.target):,} rows")
        ladder = self._ladder(self.limit.max_rows, self.settings.limits.repeat_rows)
        outcome = self._with_settings(self._judge(ladder), ladder)
        dependence = dependence_of(ladder.cohort)
        if better := setting_to_switch_to(dependence, outcome.holds_for, outcome.verdict.has_signal):
            ladder = replace(ladder, cohort=dependence.deciding(better))
            outcome = self._with_settings(self._judge(ladder), ladder, outcome.holds_for)
        for step in (
            self._with_growth,
            self._with_networks,
            self._without_leaks,
            self._with_earned_verdict,
            self._with_doubts,
        ):
            outcome = step(outcome, ladder)
        outcome = explained(outcome, ladder, self.say)
        return replace(outcome, study=outcome.study.recommending(outcome.verdict.probe))

    def report(self, outcome: Outcome) -> DiagnosticReport:
        return write_report(outcome, {"seconds": perf_counter() - self.start, "versions": environment()})

    def refit(self, outcome: Outcome) -> Probe:
        """Return the blend, the recommended probe, or else the linear one, fitted on all rows."""
        self.say(f"Refitting on {self.inputs.n_usable:,} rows")
        settings = self.settings
        cohort = outcome.study.cohort
        study = outcome.networks.study if outcome.verdict.family is MLP else outcome.study
        run = study and study.runs.get(outcome.verdict.probe or "linear")
        probe = (
            run.estimator
            if run
            else Ladder(cohort, settings.scoring, settings.preprocessor, self.seed).probe()
        )
        if settings.refit == "best" and outcome.ceiling:
            probe = outcome.ceiling.estimator
        probe = clone(probe).set_params(batch_rows=self.limit.batch_rows)
        return probe._fit(self.inputs, cohort if settings.preprocessor is None else None)

    def _ladder(self, max_rows: int, repeat_rows: int) -> Ladder:
        settings = self.settings
        cohort = build_cohort(
            self.inputs,
            cv=settings.cv,
            max_rows=max_rows,
            n_folds=settings.limits.n_folds,
            repeat_rows=repeat_rows,
            spares_folds=settings.limits.spares_folds,
            seed=self.seed,
        )
        cohort = with_scale(with_resubstitution(cohort), settings.scoring, self.seed)
        return Ladder(cohort, settings.scoring, settings.preprocessor, self.seed, settings.n_jobs)

    def _study(self, ladder: Ladder, names: tuple[str, ...]) -> Study:
        settings = self.settings
        study = Study.of(
            ladder.cohort,
            n_resamples=settings.limits.n_resamples,
            scoring=settings.scoring,
            seed=self.seed,
            n_jobs=settings.n_jobs,
        )
        if not names:
            return study
        resamples = Pending(lambda: study.resamples)  # drawn while the probes run
        runs = ladder.run(ladder.learners(*names), self.say if settings.verbose else None)
        resamples.result()
        return study.with_probes(runs)

    def _scores(self, study: Study) -> LadderScores | None:
        if BASELINE not in study.ladder:
            return None
        metrics = [study.scores(metric) for metric in study.metrics]
        backing = study.table.target.backing_metric if study.metrics[0].needs == "decisions" else None
        probabilities = study.scores(study.metric(backing)) if backing else None
        scores = LadderScores(metrics, measure_support(study.cohort), self.settings.min_gain, probabilities)
        if not scores.families:
            return None
        return replace(scores, follows_steps=follows_steps(study, scores.best_probe))

    def _probes_to_run(self, cohort: Cohort) -> tuple[tuple[str, ...], dict[str, str]]:
        """Return their names, and the reason for each of the others."""
        if not cohort.splits:
            return (), dict.fromkeys(USUAL_PROBES, "the rows cannot be split into folds")
        if self.limit.allows_feature_maps:
            return LADDER, {}
        reason = f"its dense features would not fit in {setting('max_dense_mb', self.settings.max_dense_mb)}"
        return _WITHOUT_FEATURE_MAPS, {
            name: reason for name in USUAL_PROBES if name not in _WITHOUT_FEATURE_MAPS
        }

    def _judge(self, ladder: Ladder) -> Outcome:
        settings = self.settings
        cohort = ladder.cohort
        names, skipped = self._probes_to_run(cohort)
        is_long = len(cohort.rows) >= LONG_ROWS
        findings = Pending(check_data, cohort, is_long=is_long)
        shape = Pending(self._geometry, cohort, is_long=is_long)
        study = self._study(ladder, names)
        if self.candidates:
            self.say("Fitting the candidates")
            front = front_steps(cohort.hidden, settings.preprocessor)
            study = study.with_runs(run_estimators(self.candidates, cohort, front, settings.n_jobs))
        self.say("Comparing")
        scores = self._scores(study)
        support = scores.support if scores else measure_support(cohort)
        verdict = decide(scores) if scores and not support.shortfall else insufficient()
        config = settings.describe() | {"seed": self.seed}
        networks = NetworkTrial(f"{named('mlp_probes')} is off")
        outcome = Outcome(
            study, self.limit, support, scores, verdict, findings.result(), networks, config, skipped=skipped
        )
        return self._with_geometry(outcome, shape)

    def _with_settings(self, outcome: Outcome, ladder: Ladder, known: Sequence[SettingScore] = ()) -> Outcome:
        """Score the other settings too. One that is looser may favour another probe, so several run."""
        scores = outcome.scores and outcome.scores.metrics[0]
        probe = outcome.reference_probe
        if not scores or probe not in scores.points:
            return outcome
        dependence = dependence_of(ladder.cohort)
        deciding = SettingScore.of(dependence.decides, scores, probe, decides=True)
        found = [replace(deciding, swing=swing(outcome.study, probe))]
        earlier = {each.setting: replace(each, decides=False) for each in known}
        for other in dependence.others if outcome.judged else ():
            if other in earlier:
                found.append(earlier[other])
                continue
            self.say(f"Scoring on {setting_label(other.name, other.column)}")
            probes = [probe]
            if dependence.decides.is_strict:
                probes += [name for name in _MEMORISING if name in outcome.study.ladder]
            refolded = replace(ladder, cohort=dependence.under(other))
            found += filter(None, [score_briefly(other, refolded, probes, outcome.study)])
        return replace(outcome, holds_for=tuple(found))

    def _without_leaks(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        """Give the verdict that the other columns support, where a few all but settle the target."""
        cohort = ladder.cohort
        leak = next((each for each in outcome.findings if each.code == "leak" and each.columns), None)
        if leak is None or outcome.judged is None:
            return outcome
        sources = cohort.columns.sources_named(leak.columns)
        self.say("Judging without the suspect columns")
        ladder = replace(ladder, cohort=without_columns(cohort, sources))
        scores = self._scores(self._study(ladder, self._probes_to_run(cohort)[0]))
        if scores is None:
            return outcome
        return replace(outcome, without_leak=WithoutLeak(leak.columns, scores, decide(scores)))

    def _with_earned_verdict(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        """Claim no signal that selection explains, and rule none out that a raw column shows."""
        verdict = outcome.verdict
        selection = ladder.cohort.found(Selection)
        if verdict.family and selection and outcome.scores and best_skill(outcome.scores) < selection.reach:
            return replace(outcome, verdict=Verdict(INCONCLUSIVE, "low"))
        if verdict.recommendation != BOTTLENECK:
            return outcome
        if outcome.is_better_elsewhere:
            verdict = verdict.doubted("medium", "There is signal in another setting than this verdict's.")
        overlooked = find_overlooked(ladder.cohort)
        if overlooked and overlooked.share > USEFUL_SIGNAL:
            verdict = Verdict(INCONCLUSIVE, "low")
        if overlooked:
            verdict = verdict.doubted("medium", overlooked.describe())
        return replace(outcome, verdict=verdict, overlooked=overlooked)

    def _with_growth(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        """A verdict on a sample may not hold on all rows, if a richer family is pulling ahead."""
        scores = outcome.judged
        verdict = outcome.verdict
        if scores is None or not ladder.cohort.is_sampled:
            return outcome
        richer = scores.families[scores.families.index(verdict.family) + 1 if verdict.family else 0 :]
        if not richer:
            return outcome
        self.say("Checking the trend with fewer rows")
        probe = verdict.probe or BASELINE
        rival = scores.best(scores.leader(richer))
        lead = scores.metrics[0].difference(rival, probe)
        return replace(outcome, growth=measure_growth(ladder, probe, rival, outcome.study.metric(), lead))

    def _with_networks(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        if not self.settings.mlp_probes:
            return outcome
        trial = self._try_networks(outcome)
        failed = trial.study.errors if trial.study else {}
        errors = {name: text for name, text in failed.items() if name in MLP.probes}
        verdict = trial.lead.apply(outcome.verdict) if trial.lead else outcome.verdict
        if errors:
            verdict = verdict.doubted("medium", f"Not every network ran: {', '.join(errors)} did not.")
        skipped = outcome.skipped if trial.lead else {**outcome.skipped, "mlp_probes": trial.reason or ""}
        return replace(
            outcome, networks=trial, verdict=verdict, skipped=skipped, errors={**outcome.errors, **errors}
        )

    def _try_networks(self, outcome: Outcome) -> NetworkTrial:
        if outcome.judged is None or not self.limit.allows_feature_maps:
            return NetworkTrial(outcome.support.shortfall or "the simpler probes did not all run")
        if (skill := best_skill(outcome.judged)) >= SKILL_TRIGGER:
            return NetworkTrial(f"a simpler probe already has a skill of {skill:.2f}", skill)
        ladder = self._ladder(min(self.limit.max_rows, self.settings.limits.network_rows), 0)
        ladder = replace(ladder, cohort=in_same_setting(ladder.cohort, outcome.study.cohort))
        if shortfall := measure_support(ladder.cohort).shortfall:
            return NetworkTrial(shortfall, skill)
        study = self._study(ladder, LADDER + MLP.probes)
        scores = self._scores(study)
        finished = [name for name in MLP.probes if name in study.ladder]
        if scores is None or not finished:
            return NetworkTrial(f"no network finished: {next(iter(study.errors.values()), '')}", skill, study)
        return NetworkTrial(None, skill, study, NetworkLead(scores, max(finished, key=scores.merit)))

    def _geometry(self, cohort: Cohort) -> Geometry | None:
        if not self.limit.allows_feature_maps:
            return None
        rows = cohort.scaled, cohort.target, cohort.weights, cohort.units
        return describe_geometry(*rows, topology=self.settings.topology, seed=self.seed)

    def _with_geometry(self, outcome: Outcome, shape: Pending[Geometry | None]) -> Outcome:
        if not self.limit.allows_feature_maps:
            return outcome.skipping("geometry", f"its distances would not fit in {named('max_dense_mb')}")
        self.say("Describing the geometry")
        try:
            return replace(outcome, geometry=shape.result())
        except Exception as error:  # it only explains the verdict, which stands without it
            return outcome.failing("geometry", error)

    def _with_doubts(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        verdict = outcome.verdict
        if outcome.judged is None:
            return outcome
        for doubt in (
            *doubts.about_probes(outcome.study.ladder, outcome.growth),
            *doubts.about_candidates(outcome.judged, outcome.study.candidates, outcome.reference_probe),
            *doubts.about_findings(outcome.findings),
            *doubts.about_data(ladder.cohort, verdict.has_signal),
            *doubts.about_memory(ladder.cohort, outcome.judged),
            *doubts.about_settings(outcome.holds_for),
            *doubts.about_periods(outcome.holds_for, verdict.has_signal),
        ):
            verdict = verdict.doubted(*doubt)
        return replace(outcome, verdict=verdict)
