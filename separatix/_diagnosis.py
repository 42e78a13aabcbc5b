"""The steps of one diagnosis, in order."""

import sys
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np
from joblib import effective_n_jobs

from separatix._settings import Settings
from separatix.checks import check_data
from separatix.data.cohort import Cohort, build_cohort, with_resubstitution
from separatix.data.inputs import Inputs
from separatix.data.memory import Room, find_room
from separatix.evidence.estimators import name_estimators
from separatix.evidence.growth import measure_growth
from separatix.evidence.intervals import score_models
from separatix.evidence.ladder import Ladder
from separatix.evidence.study import Study
from separatix.evidence.support import measure_support
from separatix.geometry import describe_geometry
from separatix.metrics.scorers import SCORERS, deciding_metrics
from separatix.probes import Probe
from separatix.probes.ladder import size_networks
from separatix.report.outcome import NetworkTrial, Outcome
from separatix.verdict import doubts
from separatix.verdict.contest import Contest
from separatix.verdict.families import BASELINE, FAMILY_OF, MLP, PROBES
from separatix.verdict.networks import SKILL_TRIGGER, Challenge, best_skill
from separatix.verdict.rule import decide, insufficient

_CELLS_WORTH_THREADS = 20_000


@dataclass
class Diagnosis:
    """Runs the steps. ``threads`` is how many the machine allows this process."""

    inputs: Inputs
    settings: Settings
    threads: int
    start: float = field(default_factory=perf_counter)

    def __post_init__(self) -> None:
        self.seed = self.settings.draw_seed()
        self.metrics = deciding_metrics(self.inputs.target.kind, self.settings.scoring)
        if self.settings.candidates is not None:
            name_estimators(self.settings.candidates, taken=FAMILY_OF)  # fails before the slow part

    def say(self, step: str) -> None:
        if self.settings.verbose:
            print(f"[{perf_counter() - self.start:5.1f}s] {step}", file=sys.stderr, flush=True)

    def run(self) -> tuple[Outcome, Probe]:
        """Return what was found, and the probe to deliver, unfitted."""
        settings = self.settings
        room = find_room(self.inputs.X, settings.limits.max_rows, settings.max_samples, settings.max_dense_mb)
        self.say(
            f"Preparing {min(room.max_rows, self.inputs.n_usable):,} of {len(self.inputs.target):,} rows"
        )
        ladder = self._ladder(room.max_rows, settings.limits.repeat_rows)
        outcome = self._judge(ladder, room)
        for step in (self._with_growth, self._with_networks, self._with_geometry, self._with_doubts):
            outcome = step(outcome, ladder)
        probe = outcome.verdict.probe
        source = outcome.networks.study if outcome.verdict.family is MLP else outcome.study
        delivered = (source or outcome.study).estimators.get(probe or "linear") or ladder.probe()
        study = replace(outcome.study, recommended=probe if probe in outcome.study.ladder else None)
        return replace(outcome, study=study), delivered

    def _ladder(self, max_rows: int, repeat_rows: int) -> Ladder:
        settings = self.settings
        cohort = build_cohort(
            self.inputs,
            cv=settings.cv,
            max_rows=max_rows,
            n_folds=settings.limits.n_folds,
            repeat_rows=repeat_rows,
            seed=self.seed,
        )
        return Ladder(
            with_resubstitution(cohort),
            settings.scoring,
            settings.preprocessor,
            self.seed,
            self._n_jobs(cohort),
        )

    def _n_jobs(self, cohort: Cohort) -> int | None:
        """With no jobs asked for, the probes share the threads that BLAS would have used."""
        if self.settings.n_jobs is not None or effective_n_jobs(None) > 1:
            return self.settings.n_jobs
        return min(self.threads, len(PROBES)) if np.prod(cohort.matrix.shape) >= _CELLS_WORTH_THREADS else 1

    def _study(self, cohort: Cohort) -> Study:
        return Study.of(
            cohort,
            n_resamples=self.settings.limits.n_resamples,
            scoring=self.settings.scoring,
            seed=self.seed,
            n_jobs=self.settings.n_jobs,
        )

    def _contest(self, study: Study) -> Contest | None:
        if BASELINE not in study.ladder:
            return None
        metrics = [score_models(study.table, metric, study.resamples) for metric in self.metrics]
        kind = study.table.target.kind
        counts_decisions = kind != "regression" and SCORERS[kind][self.metrics[0]].needs == "decisions"
        witness = score_models(study.table, "neg_brier_score", study.resamples) if counts_decisions else None
        contest = Contest(metrics, measure_support(study.cohort), self.settings.min_gain, witness)
        return contest if contest.families else None

    def _judge(self, ladder: Ladder, room: Room) -> Outcome:
        cohort, study, skipped = ladder.cohort, self._study(ladder.cohort), {}
        if not cohort.splits:
            skipped = dict.fromkeys(PROBES, "the rows cannot be split into folds")
        elif not room.for_feature_maps:
            skipped = dict.fromkeys(
                PROBES[2:], f"its dense features would not fit in max_dense_mb={self.settings.max_dense_mb}"
            )
        if cohort.splits:
            study = ladder.run(
                study,
                ladder.rungs(*PROBES[:2]) if skipped else ladder.rungs(),
                self.say if self.settings.verbose else None,
            )
        if self.settings.candidates is not None:
            self.say("Fitting the candidates")
            study = study.with_candidates(self.settings.candidates, self.settings.preprocessor)
        self.say("Comparing")
        contest = self._contest(study)
        support = contest.support if contest else measure_support(cohort)
        verdict = decide(contest) if contest and not support.shortfall else insufficient()
        config = self.settings.describe() | {"seed": self.seed}
        networks = NetworkTrial("mlp_probes is off")
        return Outcome(
            study,
            self.metrics,
            room,
            ladder.scaling,
            support,
            contest,
            verdict,
            check_data(cohort),
            networks,
            skipped=skipped,
            config=config,
        )

    def _with_growth(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        """A verdict on a sample may not hold on all rows, if a richer family is pulling ahead."""
        contest, verdict = outcome.judged, outcome.verdict
        if contest is None or not outcome.is_sampled:
            return outcome
        richer = contest.families[contest.families.index(verdict.family) + 1 if verdict.family else 0 :]
        if not richer:
            return outcome
        self.say("Checking the trend with fewer rows")
        probe, rival = verdict.probe or BASELINE, contest.best(contest.leader(richer))
        lead = contest.metrics[0].difference(rival, probe)
        return replace(outcome, growth=measure_growth(ladder, probe, rival, self.metrics[0], lead))

    def _with_networks(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        if not self.settings.mlp_probes:
            return outcome
        trial, verdict, skipped = self._try_networks(outcome), outcome.verdict, outcome.skipped
        errors = {
            name: text
            for name, text in (trial.study.errors if trial.study else {}).items()
            if name not in FAMILY_OF
        }
        if trial.challenge is None:
            skipped = {**skipped, "mlp_probes": trial.reason or ""}
        else:
            verdict = trial.challenge.apply(verdict)
        if errors:
            verdict = verdict.doubted("medium", f"Not every network ran: {', '.join(errors)} did not.")
        return replace(
            outcome, networks=trial, verdict=verdict, skipped=skipped, errors={**outcome.errors, **errors}
        )

    def _try_networks(self, outcome: Outcome) -> NetworkTrial:
        if outcome.judged is None or not outcome.room.for_feature_maps:
            return NetworkTrial(outcome.support.shortfall or "the simpler probes did not all run")
        if (skill := best_skill(outcome.judged)) >= SKILL_TRIGGER:
            return NetworkTrial(f"a simpler probe already has a skill of {skill:.2f}", skill)
        ladder = self._ladder(min(outcome.room.max_rows, self.settings.limits.network_rows), 0)
        if shortfall := measure_support(ladder.cohort).shortfall:
            return NetworkTrial(shortfall, skill)
        networks = size_networks()
        study = ladder.run(
            self._study(ladder.cohort), ladder.rungs() | networks, self.say if self.settings.verbose else None
        )
        contest, finished = self._contest(study), [name for name in networks if name in study.ladder]
        if contest is None or not finished:
            return NetworkTrial(f"no network finished: {next(iter(study.errors.values()), '')}", skill, study)
        return NetworkTrial(None, skill, study, Challenge(contest, max(finished, key=contest.merit)))

    def _with_geometry(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        cohort = ladder.cohort
        if not outcome.room.for_feature_maps:
            return replace(
                outcome,
                skipped={**outcome.skipped, "geometry": "its distances would not fit in max_dense_mb"},
            )
        self.say("Describing the geometry")
        try:
            geometry = describe_geometry(
                ladder.scaled,
                cohort.target,
                cohort.weights,
                cohort.units,
                topology=self.settings.topology,
                seed=self.seed,
            )
        except Exception as error:  # it only explains the verdict, which stands without it
            return replace(outcome, errors={**outcome.errors, "geometry": f"{type(error).__name__}: {error}"})
        return replace(outcome, geometry=geometry)

    def _with_doubts(self, outcome: Outcome, ladder: Ladder) -> Outcome:
        verdict, cohort = outcome.verdict, ladder.cohort
        if outcome.judged is None:
            return outcome
        for doubt in (
            *doubts.about_probes(outcome.study.ladder, outcome.growth),
            *doubts.about_findings(outcome.findings),
            *doubts.about_rows(cohort.hazards, len(cohort.rows)),
            *(() if verdict.family else doubts.about_no_signal(cohort.hazards, ladder.scaled.shape[1])),
        ):
            verdict = verdict.doubted(*doubt)
        return replace(outcome, verdict=verdict)
