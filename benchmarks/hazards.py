"""How often each hazard is missed, and how often its innocent twin is caught by mistake.

    python benchmarks/hazards.py [--draws N] [--first-seed S] [CASE ...]
    python benchmarks/hazards.py --ablate [--draws N] [CONSTANT ...]

The tables are those of the *_cases.py files beside it. With --ablate, each tuned number of the hazard
code is moved down and up, and its line says which error or which cost then grows.
"""

import argparse

import copy_cases  # noqa: F401  (each registers its cases)
import leak_cases  # noqa: F401
import numpy as np
import smote_cases  # noqa: F401
from hazard_ablation import ablate
from hazard_cases import CASES
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from separatix import SeparabilityDiagnostic, diagnose


def error_rates(names, seeds):
    errors: dict[str, list[bool]] = {}
    for name in names or CASES:
        case = CASES[name]
        wrong = [seed for seed in seeds if is_wrong(case, *case.make(np.random.default_rng(seed)))]
        errors.setdefault(case.error, []).extend(seed in wrong for seed in seeds)
        print(f"{name:42} {case.error} {len(wrong)}/{len(seeds)}", *wrong, flush=True)
    for error, draws in errors.items():
        print(f"{error}: {sum(draws)} of {len(draws)}, {np.mean(draws):.1%}")


def is_wrong(case, X, y):
    if case.front is None:
        return case.is_wrong(diagnose(X, y, topology="off"))
    pipeline = make_pipeline(clone(case.front), SeparabilityDiagnostic(topology="off"))
    return case.is_wrong(pipeline.fit(X, y)[-1].report_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--ablate", action="store_true")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.draws)
    if args.ablate:
        ablate(args.names, seeds, is_wrong)
    else:
        error_rates(args.names, seeds)


if __name__ == "__main__":
    main()
