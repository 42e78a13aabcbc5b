"""How often each hazard is missed, and how often its innocent twin is caught by mistake.

    python benchmarks/hazards.py [--draws N] [--first-seed S] [NAME ...]

Every draw has its own size, width and strength. A hazard hides in noise, and is missed if the verdict
names a family; a leak is missed if no alert names it. A twin has real signal, and is caught by mistake if
the verdict names no family, stricter folds decide, rows or columns are left out, or a leak or a selection
is alleged.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial import KDTree
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.preprocessing import QuantileTransformer, scale

from separatix import DiagnosticReport, diagnose

HAZARDS: dict[str, Callable] = {}
LEAKS: dict[str, Callable] = {}
TWINS: dict[str, Callable] = {}


def among(cases):
    return lambda make: cases.setdefault(make.__name__, make)


def frame(values):
    return pd.DataFrame(values).add_prefix("x")


def noise(rng, n_rows):
    """Return a target of either kind that nothing predicts."""
    values = rng.normal(size=n_rows)
    return values if rng.random() < 0.5 else values > 0


def signal(rng, X):
    """Return a target of either kind that the first two columns predict."""
    values = scale(X[:, :2]) @ [1, -0.7] + rng.uniform(0.5, 1) * rng.normal(size=len(X))
    return values if rng.random() < 0.5 else values > 0


def measures(rng, n_rows=None):
    return rng.normal(size=(n_rows or rng.integers(400, 1500), rng.integers(4, 12)))


def mixed(rng, n_rows):
    amounts = rng.lognormal(8, 0.5, (n_rows, rng.integers(1, 4))).round()
    return np.c_[amounts, rng.integers(18, 80, n_rows), rng.integers(5, size=(n_rows, rng.integers(2, 8)))]


def series(rng, n_rows, n_columns):
    memory = rng.choice([0.95, 0.98, 0.995, 1])
    return scale(lfilter([1], [1, -memory], rng.normal(size=(n_rows, n_columns)), axis=0))


def repeated(rng):
    n_units = rng.integers(200, 500)
    return n_units, rng.permutation(np.repeat(np.arange(n_units), rng.integers(2, 6, n_units)))


@among(HAZARDS)
def copies_beside_an_id(rng):
    n_units, rows = repeated(rng)
    X = mixed(rng, n_units) if rng.random() < 0.5 else rng.integers(5, size=(n_units, rng.integers(12, 25)))
    return frame(X[rows]).assign(record=np.arange(len(rows))), noise(rng, n_units)[rows]


@among(HAZARDS)
def copies_with_missing_cells(rng):
    n_units, rows = repeated(rng)
    X = measures(rng, n_units)[rows]
    return np.where(rng.random(X.shape) < rng.uniform(0.02, 0.15), np.nan, X), noise(rng, n_units)[rows]


@among(HAZARDS)
def copies_in_another_precision(rng):
    n_units, rows = repeated(rng)
    X = measures(rng, n_units)[rows]
    coarse = X.astype(np.float32) if rng.random() < 0.5 else X.round(rng.integers(2, 5))
    return np.where(rng.random((len(X), 1)) < 0.5, coarse, X), noise(rng, n_units)[rows]


@among(HAZARDS)
def a_join(rng):
    n_units, rows = repeated(rng)
    own = measures(rng, n_units) if rng.random() < 0.5 else mixed(rng, n_units)
    return np.c_[own[rows], rng.lognormal(size=(len(rows), rng.integers(1, 6)))], noise(rng, n_units)[rows]


@among(HAZARDS)
def smote(rng):
    n_rows = rng.integers(600, 2000)
    X = np.c_[measures(rng, n_rows) * rng.lognormal(), np.eye(10)[rng.integers(10, size=n_rows)]]
    y = rng.random(n_rows) < rng.uniform(0.05, 0.25)
    rare = X[y]
    first = rng.integers(len(rare), size=n_rows - 2 * len(rare))
    second = KDTree(rare).query(rare, 6)[1][first, rng.integers(1, 6, len(first))]
    X = np.r_[X, rare[first] + rng.random((len(first), 1)) * (rare[second] - rare[first])]
    rows = rng.permutation(len(X))
    return (scale(X) if rng.random() < 0.5 else X)[rows], np.r_[y, np.ones(len(first), bool)][rows]


@among(HAZARDS)
def selection_upstream(rng):
    y = noise(rng, rng.integers(80, 400))
    selector = SelectKBest(f_classif if y.dtype == bool else f_regression, k=rng.integers(8, 60))
    return selector.fit_transform(rng.normal(size=(len(y), rng.integers(500, 5000))), y), y


@among(HAZARDS)
def a_subject_column(rng):
    n_units = rng.integers(40, 200)
    rows = rng.permutation(np.repeat(np.arange(n_units), rng.integers(5, 15)))
    X = measures(rng, n_units)[rows]
    name = rng.choice(["patient_id", "subject", "userId", "animal", "who"])
    labels = np.char.add("s", rows.astype(str)) if name == "who" or rng.random() < 0.5 else 100 + rows
    X = frame(X + rng.uniform(0.3, 1) * rng.normal(size=X.shape))
    return X.assign(**{name: labels}), noise(rng, n_units)[rows]


@among(HAZARDS)
def unnamed_subjects_in_runs(rng):
    n_units = rng.integers(40, 120)
    rows = np.repeat(np.arange(n_units), rng.integers(8, 20, n_units))
    X = measures(rng, n_units)[rows]
    y = noise(rng, n_units)
    y = np.sort(y) if y.dtype == bool and rng.random() < 0.5 else y
    return X + rng.uniform(0.2, 1) * rng.normal(size=X.shape), y[rows]


@among(HAZARDS)
def unrelated_series(rng):
    walks = series(rng, rng.integers(600, 2000), rng.integers(3, 9))
    walks += rng.uniform(0, 0.6) * rng.normal(size=walks.shape)
    return walks[:, 1:], walks[:, 0] if rng.random() < 0.5 else walks[:, 0] > 0


@among(HAZARDS)
def unrelated_series_shuffled_with_a_time(rng):
    walks = series(rng, rng.integers(600, 2000), rng.integers(2, 7))
    times = pd.date_range("2015", periods=len(walks))
    X = frame(walks[:, 1:]).assign(time=times if rng.random() < 0.5 else 1.5e9 + 60 * np.arange(len(walks)))
    rows = rng.permutation(len(X))
    return X.iloc[rows], walks[rows, 0]


@among(HAZARDS)
def a_panel_of_unrelated_series(rng):
    n_firms, n_years = rng.integers(30, 80), rng.integers(10, 25)
    walks = rng.normal(size=(n_years, n_firms, 5)).cumsum(0).reshape(-1, 5)
    year, firm = np.divmod(np.arange(len(walks)), n_firms)
    X = frame(walks[:, 1:]).assign(year=1990 + year, name=np.char.add("f", firm.astype(str)))
    rows = np.argsort(firm if rng.random() < 0.5 else year, kind="stable")
    return X.iloc[rows], walks[rows, 0]


@among(HAZARDS)
def a_row_number_in_a_sorted_file(rng):
    X = measures(rng)
    return np.c_[rng.integers(1, 4, len(X)).cumsum(), X], np.sort(noise(rng, len(X)))


@among(LEAKS)
def parts_of_the_total(rng):
    X = measures(rng)
    total = rng.poisson(np.exp(4 + 0.3 * X[:, 0]))
    part = rng.binomial(total, rng.beta(2, 2, len(X)))
    if rng.random() < 0.5:
        return frame(X).assign(leak=part, rest=total - part), total.astype(float)
    price = rng.lognormal(2, 0.5, len(X))
    return frame(X).assign(leak=total, price=price), total * price


@among(LEAKS)
def an_amount_that_follows_the_outcome(rng):
    X = measures(rng)
    y = X[:, 0] + rng.normal(size=len(X)) > rng.uniform(-1, 1)
    exists = y & (rng.random(len(X)) > rng.uniform(0, 0.1))
    return frame(X).assign(leak=np.where(exists, rng.lognormal(4, 1, len(X)), rng.choice([0, np.nan]))), y


@among(TWINS)
def sorted_by_the_target(rng):
    X = measures(rng)
    y = signal(rng, X)
    rows = np.argsort(y, kind="stable")
    return X[rows], y[rows]


@among(TWINS)
def sorted_by_a_column(rng):
    X = measures(rng)
    X = X[np.argsort(X[:, 0])]
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + rng.normal(size=len(X)) / 3


@among(TWINS)
def listed_by_town(rng):
    X = measures(rng)
    n_towns = rng.integers(5, 40)
    town = np.sort(rng.choice(n_towns, len(X), p=rng.dirichlet(np.ones(n_towns))))
    y = X[:, 0] + rng.normal(size=n_towns)[town] + rng.normal(size=len(X)) / 2
    return frame(X).assign(town=np.char.add("t", town.astype(str))), y


@among(TWINS)
def a_district_in_a_cross_section(rng):
    X = measures(rng, rng.integers(1000, 2000))
    district = rng.integers(rng.integers(30, 80), size=len(X))
    y = X[:, 0] + rng.normal(size=80)[district] + rng.normal(size=len(X)) / 2
    return frame(X).assign(district=np.char.add("d", district.astype(str))), y


@among(TWINS)
def a_designed_experiment(rng):
    X = np.indices(rng.integers(4, 9, 3)).reshape(3, -1).T.astype(float)
    X = np.repeat(X, rng.integers(1, 4), axis=0)
    return X, np.sin(X[:, 0] / 2) * X[:, 1] + X[:, 2] + rng.normal(size=len(X))


@among(TWINS)
def a_price_list(rng):
    X = measures(rng)
    usual = rng.choice([4.99, 7.99, 9.99, 14.99, 19.99], len(X))
    return X, np.where(X[:, 0] + rng.normal(size=len(X)) / 2 > rng.uniform(0, 1), 99, usual)


@among(TWINS)
def real_codes(rng):
    X = measures(rng)
    large = rng.choice([[250, 500], [99, 999], [998, 999]])
    size = rng.choice([*range(1, 12), *large], len(X), p=[0.04] * 11 + [0.28] * 2)
    chance = np.select([size == large[0], size == large[1]], [0.1, 0.9], 0.5)
    return np.c_[size, X], rng.random(len(X)) < chance


@among(TWINS)
def quantiles(rng):
    X = measures(rng)
    return QuantileTransformer(n_quantiles=len(X)).fit_transform(X), signal(rng, X)


@among(TWINS)
def discrete_rows_that_repeat(rng):
    X = rng.integers(rng.integers(2, 6), size=(rng.integers(500, 2000), rng.integers(3, 10))).astype(float)
    return X, signal(rng, X)


@among(TWINS)
def weak_columns_that_nobody_selected(rng):
    y = rng.integers(2, size=rng.integers(200, 400))
    return rng.normal(size=(len(y), rng.integers(15, 50))) + rng.uniform(0.35, 0.5) * y[:, None], y


@among(TWINS)
def a_date_and_an_id_that_do_not_matter(rng):
    X = measures(rng)
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=len(X)), "D")
    return frame(X).assign(date=days, customer_id=rng.integers(150, size=len(X))), signal(rng, X)


@among(TWINS)
def a_lasting_link_between_series(rng):
    X = lfilter([1], [1, -rng.uniform(0.8, 0.95)], measures(rng, rng.integers(1000, 2000)), axis=0)
    return X, signal(rng, X)


def was_caught(report: DiagnosticReport) -> bool:
    deciding = next(entry for entry in report.holds_for if entry["decides"])
    return bool(
        report.recommended_probe is None
        or deciding["setting"] != "rows"
        or report.sampling["n_synthetic_rows"]
        or report.sampling["n_without_target"]
        or report.preprocessing["row_number_columns"]
        or report.preprocessing["n_preselected_columns"]
        or report.metrics["without_leak"]
    )


KINDS = (
    ("missed", HAZARDS, lambda report: report.recommended_probe is not None),
    ("missed", LEAKS, lambda report: "'leak'" not in " ".join(report.summary["alerts"])),
    ("caught by mistake", TWINS, was_caught),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.draws)
    errors: dict[str, list[bool]] = {}
    for error, cases, is_wrong in KINDS:
        for name in (name for name in cases if name in args.names or not args.names):
            reports = (diagnose(*cases[name](np.random.default_rng(seed)), topology="off") for seed in seeds)
            wrong = [seed for seed, report in zip(seeds, reports, strict=True) if is_wrong(report)]
            errors.setdefault(error, []).extend(seed in wrong for seed in seeds)
            print(f"{name:40} {error} {len(wrong)}/{len(seeds)}", *wrong, flush=True)
    for error, draws in errors.items():
        print(f"{error}: {sum(draws)} of {len(draws)}, {np.mean(draws):.1%}")


if __name__ == "__main__":
    main()
