"""Move each tuned number of the hazard code down and up, by 4 and then by 32, and see what gets worse.

To be quick, a step is run again only on the draws in which it reads the number, and a draw is diagnosed
again only if that changes a decision. In each direction, the first move that does harm ends the search.
"""

import ast
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from unittest import mock

import joblib
import numpy as np
from hazard_cases import CASES
from threadpoolctl import threadpool_limits

import separatix
from separatix._cohort.building import build_cohort
from separatix._cohort.hazards.dependence import dependence_of
from separatix._cohort.inputs import check_inputs
from separatix.checks._suite import check_data

FACTORS = (4, 32)  # the second all but switches a number off
SPOILT = 2  # draws that were right; one may flip by chance
SLOWER = 1.5  # times the CPU time, at its least over several runs in turn
TURNS = 12  # so that noise does not pass for a cost in any of the many draws
FACTS = ("_FIRST_STAMP", "_TWO_DIGITS", "_LONGEST_CYCLE")  # of the calendar
ROOT = Path(separatix.__file__).parent
PATTERNS = ("_cohort/hazards/*.py", "checks/_leak.py", "checks/_overlooked.py", "data/tables/_subjects.py")
PATTERNS += ("checks/_leak_*.py",)
PATTERNS += tuple(f"_cohort/{name}.py" for name in ("codes", "ranks", "standards", "survey", "wild"))
TREES = {
    str(path): ast.parse(path.read_text("utf-8")) for each in PATTERNS for path in sorted(ROOT.glob(each))
}


@dataclass(frozen=True)
class Constant:
    path: str
    name: str
    value: float

    def moves(self, is_down):
        """A large share moves by what it leaves, and a count stays whole."""
        for factor in FACTORS:
            low = self.value / factor
            if 0.5 < self.value < 1:
                yield max(1 - (1 - self.value) * factor, low) if is_down else 1 - (1 - self.value) / factor
            elif is_down:
                yield max(1, round(low)) if isinstance(self.value, int) else low
            else:
                yield self.value * factor

    def is_in(self, path):
        return path == self.path or not self.name.startswith("_")

    def lines(self):
        """Return the files and lines that read it."""
        nodes = ((path, node) for path, tree in TREES.items() if self.is_in(path) for node in ast.walk(tree))
        return {(path, node.lineno) for path, node in nodes if getattr(node, "id", None) == self.name}

    @contextmanager
    def set_to(self, value):
        with ExitStack() as stack:
            for name, module in list(sys.modules.items()):
                is_ours = name.startswith("separatix.") and self.is_in(module.__file__)
                if is_ours and np.array_equal(vars(module).get(self.name), self.value):
                    stack.enter_context(mock.patch.object(module, self.name, value))
            yield


def constants():
    for path, tree in TREES.items():
        for node in tree.body:
            value = getattr(node.value, "value", None) if isinstance(node, ast.Assign) else None
            if isinstance(value, int | float) and node.targets[0].id not in FACTS:
                yield Constant(path, node.targets[0].id, value)


def prepare(X, y):
    inputs = check_inputs(X, y, None, None, "auto").without_target_codes()
    return build_cohort(inputs, cv=None, max_rows=20_000, seed=0)


def settings_of(cohort):
    dependence = dependence_of(cohort)
    return [(each.name, each.block, each.units) for each in (dependence.decides, *dependence.others)]


def decisions_in(cohort):
    found = [repr(each) for each in cohort.hazards[:-1]]
    cleaning = cohort.scaling.sentinels, cohort.scaling.wild_cells(cohort.matrix)
    return joblib.hash((cohort.rows, cohort.units, found, settings_of(cohort), cleaning))


def leaks_in(cohort):
    return tuple(each.columns for each in check_data(cohort) if each.code == "leak")


def traced(step):
    """Return what a step gives, and the lines of the hazard code that it runs."""
    lines = set()

    def trace(frame, event, argument):
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return trace if frame.f_code.co_filename in TREES else None

    sys.settrace(trace)
    try:
        return step(), lines
    finally:
        sys.settrace(None)


class Draw:
    """One table, and what becomes of it with every number in its place."""

    def __init__(self, name, seed, is_wrong):
        self.name = name
        self.table = CASES[name].make(np.random.default_rng(seed))
        self.is_wrong = is_wrong
        self.decisions, self.preparing = traced(lambda: decisions_in(prepare(*self.table)))
        start = process_time()
        self.cohort = prepare(*self.table)
        self.seconds = process_time() - start
        self.leaks, self.checking = traced(lambda: leaks_in(self.cohort))
        self.judged = {}

    def rerun(self, lines):
        """Repeat the steps that run these lines. Return the cohort, all decisions and the time to prepare."""
        start = process_time()
        cohort = prepare(*self.table) if lines & self.preparing else self.cohort
        seconds = process_time() - start
        leaks = leaks_in(cohort) if lines & self.checking else self.leaks
        return cohort, (decisions_in(cohort), leaks), seconds

    def goes_wrong(self, decisions):
        if decisions not in self.judged:
            self.judged[decisions] = self.is_wrong(CASES[self.name], *self.table)
        return self.judged[decisions]

    def slowdown(self, constant, value):
        lines = constant.lines()
        times = []
        for _ in range(TURNS):
            with constant.set_to(value):
                moved = self.rerun(lines)[2]
            times.append((moved, self.rerun(lines)[2]))
        moved, usual = np.min(times, axis=0)
        return moved / usual


def effect_of(constant, value, draws):
    """Return the error that grows with this value, or else the cost."""
    lines = constant.lines()
    spoilt = Counter()
    cost = None
    n_more_settings = 0
    for draw in draws:
        usual = (draw.decisions, draw.leaks)
        with constant.set_to(value):
            try:
                cohort, decisions, seconds = draw.rerun(lines)
            except IndexError, ValueError:
                return f"fails: {draw.name}"
            is_wrong = decisions != usual and draw.goes_wrong(decisions)
        spoilt[draw.name] += is_wrong and not draw.goes_wrong(usual)
        if spoilt.total() >= SPOILT:
            worst = spoilt.most_common(1)[0][0]
            return f"{CASES[worst].error}: {worst}"
        n_more_settings += len(settings_of(cohort)) - len(settings_of(draw.cohort))
        if (
            not cost
            and seconds > SLOWER * draw.seconds
            and (ratio := draw.slowdown(constant, value)) > SLOWER
        ):
            cost = f"cost: {ratio:.1f} times the work on {draw.name}"
    if n_more_settings >= SPOILT:
        cost = f"cost: {n_more_settings} more settings to score"
    return cost


def first_effect(constant, is_down, draws):
    for value in dict.fromkeys(constant.moves(is_down)):
        if effect := effect_of(constant, value, draws):
            return f"at {value:g}, {effect}"
    return "nothing"


def readers(constant, draws):
    """Return the draws that read the number: first those that run most of its file."""
    lines = constant.lines()
    run = {draw: draw.preparing | draw.checking for draw in draws}
    depth = {draw: sum(path == constant.path for path, _ in run[draw]) for draw in draws if lines & run[draw]}
    return sorted(depth, key=depth.get, reverse=True)


@threadpool_limits.wrap(1)  # idle BLAS threads spin, which counts as CPU time
def ablate(names, seeds, is_wrong):
    draws = [Draw(name, seed, is_wrong) for name in CASES for seed in seeds]
    print("| number | lower | higher |\n|---|---|---|")
    for constant in (each for each in constants() if each.name in names or not names):
        lower, higher = (first_effect(constant, down, readers(constant, draws)) for down in (True, False))
        print(
            f"| {Path(constant.path).stem}.{constant.name} = {constant.value:g} | {lower} | {higher} |",
            flush=True,
        )
