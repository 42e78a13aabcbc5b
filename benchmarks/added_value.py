"""How often `added_value` says yes to a block that adds nothing, and to one that does.

    python benchmarks/added_value.py [--runs 20] [--rows 500]

Half of the runs have a quantity as their target, and half have two classes, a third of the rows in the rarer.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

from separatix import diagnose

N_GENES = 500


def genes(rng, source, loading=0.15):
    """Return many columns that each hold a little of the source."""
    noise = rng.normal(size=(len(source), N_GENES))
    return loading * np.outer(source, rng.normal(size=N_GENES)) + noise


# Each case takes four old columns, and returns the other columns, the block, the target's signal and any
# groups. The target's noise has a standard deviation of 1.


def noise_beside_curves(rng, old):
    return old, rng.normal(size=(len(old), 3)), np.sin(2 * old.a) + old.b * old.c, None


def copies_beside_rules(rng, old):
    rules = np.where(old.a > 0.5, old.b > 0, (old.c > 0.3) ^ (old.d > 0.8))
    return old, old[["a", "c"]].to_numpy(), 4.0 * rules, None


def noisy_copies(rng, old):
    return old, old[["a", "b"]].to_numpy() + 0.3 * rng.normal(size=(len(old), 2)), old.a - old.b, None


def wide_noise(rng, old):
    return old, rng.normal(size=(len(old), N_GENES)), old.a - old.b, None


def genes_that_echo_a_column(rng, old):
    return old, genes(rng, old.a), old.a - old.b, None


def genes_that_know_their_batch(rng, old):
    batch = rng.integers(6, size=len(old))
    old = old.assign(batch=np.array(list("uvwxyz"))[batch])
    block = 0.5 * rng.normal(size=(6, N_GENES))[batch] + rng.normal(size=(len(old), N_GENES))
    return old, block, old.a + rng.normal(size=6)[batch], None


def traits_of_subjects(rng, old):
    subject = rng.integers(50, size=len(old))
    return old, rng.normal(size=(50, 3))[subject], old.a + rng.normal(size=50)[subject], subject


def a_weak_column(rng, old):
    new = rng.normal(size=(len(old), 3))
    return old, new, old.a - old.b + 0.4 * new[:, 0], None


def genes_with_their_own_signal(rng, old):
    hidden = rng.normal(size=len(old))
    return old, genes(rng, hidden), old.a - old.b + 0.7 * hidden, None


def a_column_beside_wide_noise(rng, old):
    old = old.join(pd.DataFrame(rng.normal(size=(len(old), N_GENES))).add_prefix("gene"))
    new = rng.normal(size=(len(old), 3))
    return old, new, old.a - old.b + 0.7 * new[:, 0], None


def a_square(rng, old):
    new = rng.normal(size=(len(old), 3))
    return old, new, old.a - old.b + 0.5 * new[:, 0] ** 2, None


def a_product_across_blocks(rng, old):
    new = rng.normal(size=(len(old), 3))
    return old, new, old.a + 0.7 * old.b * new[:, 0], None


ADD_NOTHING = (
    noise_beside_curves,
    copies_beside_rules,
    noisy_copies,
    wide_noise,
    genes_that_echo_a_column,
    genes_that_know_their_batch,
    traits_of_subjects,
)
ADD_SOMETHING = (
    a_weak_column,
    genes_with_their_own_signal,
    a_column_beside_wide_noise,
    a_square,
    a_product_across_blocks,
)


def answer(case, seed, n_rows):
    rng = np.random.default_rng(seed)
    old = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    old, block, signal, groups = case(rng, old)
    block = pd.DataFrame(block).add_prefix("new")
    y = signal + rng.normal(size=n_rows)
    y = y > np.quantile(y, 2 / 3) if seed % 2 else y
    report = diagnose(old.join(block), y, groups=groups, random_state=seed)
    return report.added_value({"new": list(block)}).answers["new"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="of each case")
    parser.add_argument("--rows", type=int, default=500)
    args = parser.parse_args()
    for title, cases in (("adds nothing", ADD_NOTHING), ("adds something", ADD_SOMETHING)):
        print(f"\n| a block that {title} | yes | unclear | no |\n|---|--:|--:|--:|")
        total = Counter()
        for case in cases:
            counts = Counter(answer(case, seed, args.rows) for seed in range(args.runs))
            print(row(case.__name__.replace("_", " "), counts), flush=True)
            total += counts
        print(row(f"all {total.total()} runs", total))


def row(name, counts):
    shares = (f"{counts[each] / counts.total():.1%}" for each in ("yes", "unclear", "no"))
    return f"| {' | '.join([name, *shares])} |"


if __name__ == "__main__":
    main()
