"""Random tables for hazards.py. Every draw has its own size, width and strength.

A hazard hides in noise, and is missed if the verdict names a family. A leak is missed if no alert names
it, and a fault if no warning does. A twin has real signal. It is caught by mistake if the verdict names no
family, stricter folds decide, rows or columns are left out, or a leak or a selection is alleged.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest, SelectPercentile, f_classif, f_regression
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import QuantileTransformer, scale

MISSED, CAUGHT = "missed", "caught by mistake"


@dataclass(frozen=True)
class Case:
    make: Callable  # X and y, from a random generator
    error: str
    is_wrong: Callable  # of a report
    front: object = None  # a step in front of the diagnostic, in a Pipeline


CASES: dict[str, Case] = {}


def among(error, is_wrong):
    def register(make):
        CASES[make.__name__] = Case(make, error, is_wrong)
        return make

    return register


def warns(report, words):
    return any(words in warning for warning in report.warnings)


def was_caught(report):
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


hazard = among(MISSED, lambda report: report.recommended_probe is not None)
leak = among(MISSED, lambda report: "'leak'" not in " ".join(report.summary["alerts"]))
twin = among(CAUGHT, was_caught)


def behind(step):
    def register(make):
        CASES[make.__name__] = replace(CASES[make.__name__], front=step)
        return make

    return register


def fault(words):
    return among(MISSED, lambda report: not warns(report, words))


def twin_without(words):
    """Such a twin is also caught if a warning has these words."""
    return among(CAUGHT, lambda report: was_caught(report) or warns(report, words))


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


@hazard
def selection_upstream(rng):
    y = noise(rng, rng.integers(80, 400))
    selector = SelectKBest(f_classif if y.dtype == bool else f_regression, k=rng.integers(8, 60))
    return selector.fit_transform(rng.normal(size=(len(y), rng.integers(500, 5000))), y), y


def wide_noise(rng):
    n_rows = rng.integers(80, 400)
    return rng.normal(size=(n_rows, rng.integers(200, 1000))), rng.integers(2, size=n_rows)


@hazard
def half_the_columns_selected(rng):
    X, y = wide_noise(rng)
    return SelectPercentile(percentile=rng.uniform(30, 55)).fit_transform(X, y), y


@behind(SelectKBest(k=2))
@hazard
def two_columns_selected_in_a_pipeline(rng):
    return wide_noise(rng)


@behind(RFE(RidgeClassifier(), n_features_to_select=10, step=0.2))
@hazard
def columns_eliminated_in_a_pipeline(rng):
    return wide_noise(rng)


@behind(LinearDiscriminantAnalysis())
@hazard
def a_discriminant_in_a_pipeline(rng):
    return wide_noise(rng)


@hazard
def a_subject_column(rng):
    n_units = rng.integers(40, 200)
    rows = rng.permutation(np.repeat(np.arange(n_units), rng.integers(5, 15)))
    X = measures(rng, n_units)[rows]
    name = rng.choice(["patient_id", "subject", "userId", "animal", "who"])
    labels = np.char.add("s", rows.astype(str)) if name == "who" or rng.random() < 0.5 else 100 + rows
    X = frame(X + rng.uniform(0.3, 1) * rng.normal(size=X.shape))
    return X.assign(**{name: labels}), noise(rng, n_units)[rows]


@hazard
def a_subject_column_that_no_name_gives_away(rng):
    n_units = rng.integers(35, 100)
    rows = rng.permutation(np.repeat(np.arange(n_units), rng.integers(6, 12)))
    X = measures(rng, n_units)[rows]
    return np.c_[rows, X + rng.uniform(0.4, 1) * rng.normal(size=X.shape)], noise(rng, n_units)[rows]


@hazard
def subjects_in_a_text_column(rng):
    X, y = a_subject_column_that_no_name_gives_away(rng)
    return frame(X[:, 1:]).assign(tag=np.char.add("s", X[:, 0].astype(int).astype(str))), y


@hazard
def subjects_as_indicators(rng):
    X, y = a_subject_column(rng)
    X = pd.get_dummies(X, columns=X.columns[-1:], drop_first=rng.random() < 0.5)
    return X if rng.random() < 0.7 else X.to_numpy(float), y


@hazard
def subjects_in_the_index(rng):
    X, y = a_subject_column_that_no_name_gives_away(rng)
    return frame(X[:, 1:]).set_axis(pd.Index(X[:, 0].astype(int), name="patient_id")), y


@hazard
def subjects_in_the_names_of_files(rng):
    X, y = a_subject_column_that_no_name_gives_away(rng)
    names = [f"s{subject:.0f}_{row}.png" for row, subject in enumerate(X[:, 0])]
    return frame(X[:, 1:]).assign(file=names), y


@hazard
def a_handful_of_people(rng):
    rows = rng.permutation(np.repeat(np.arange(rng.integers(6, 10)), rng.integers(60, 150)))
    X = measures(rng, 10)[rows]
    X = frame(X + 0.5 * rng.normal(size=X.shape))
    return X.assign(subject=rows), rng.normal(size=10)[rows] + 0.7 * rng.normal(size=len(X))


@hazard
def unrelated_series_shuffled_with_a_month(rng):
    walks = series(rng, rng.integers(700, 2000), rng.integers(3, 7))
    days = pd.date_range("2015", periods=len(walks))
    X = frame(walks[:, 1:])
    forms = [
        X.assign(month=days.strftime(str(rng.choice(["%Y-%m", "%b %Y"])))),
        X.assign(month=100 * days.year + days.month),
        X.assign(year=days.year, month=days.month),
        X.set_axis(days),
    ]
    rows = rng.permutation(len(X))
    return forms[rng.integers(len(forms))].iloc[rows], walks[rows, 0]


@hazard
def a_time_among_many_columns(rng):
    n_rows = rng.integers(600, 1000)
    X = frame(np.c_[series(rng, n_rows, 3), rng.normal(size=(n_rows, rng.integers(70, 120)))])
    X.insert(int(rng.integers(5, 16)), "day", np.arange(n_rows))
    rows = rng.permutation(n_rows)
    return X.iloc[rows], series(rng, n_rows, 1)[rows, 0]


@hazard
def a_noisy_label_beside_unrelated_series(rng):
    walks = series(rng, rng.integers(1000, 2000), rng.integers(4, 8))
    return walks[:, 1:], walks[:, 0] + rng.uniform(1.5, 2) * rng.normal(size=len(walks)) > 0


@hazard
def a_faint_memory_in_a_short_series(rng):
    walks = scale(rng.normal(size=(rng.integers(700, 1000), rng.integers(5, 9))).cumsum(0))
    return walks[:, 1:], walks[:, 0] + rng.uniform(2.8, 3.3) * rng.normal(size=len(walks))


@hazard
def a_few_subjects_one_after_another(rng):
    n_units = rng.integers(12, 28)
    rows = np.repeat(np.arange(n_units), rng.integers(15, 30, n_units))
    X = frame(measures(rng, len(rows)))
    return X.assign(code=rng.permutation(n_units)[rows]), rng.normal(size=n_units)[rows]


@hazard
def pupils_beside_other_ids_in_a_wide_table(rng):
    n_units = rng.integers(100, 200)
    rows = rng.permutation(np.repeat(np.arange(n_units), rng.integers(3, 6)))
    X = frame(rng.normal(size=(len(rows), rng.integers(20, 90))))
    X = X.assign(rater_id=rng.integers(20, size=len(X)), pupil_id=np.char.add("p", rows.astype(str)))
    return X, noise(rng, n_units)[rows]


@hazard
def unnamed_subjects_in_runs(rng):
    n_units = rng.integers(40, 120)
    rows = np.repeat(np.arange(n_units), rng.integers(8, 20, n_units))
    X = measures(rng, n_units)[rows]
    y = noise(rng, n_units)
    y = np.sort(y) if y.dtype == bool and rng.random() < 0.5 else y
    return X + rng.uniform(0.2, 1) * rng.normal(size=X.shape), y[rows]


@hazard
def unrelated_series(rng):
    walks = series(rng, rng.integers(600, 2000), rng.integers(3, 9))
    walks += rng.uniform(0, 0.6) * rng.normal(size=walks.shape)
    return walks[:, 1:], walks[:, 0] if rng.random() < 0.5 else walks[:, 0] > 0


@hazard
def unrelated_series_shuffled_with_a_time(rng):
    walks = series(rng, rng.integers(600, 2000), rng.integers(2, 7))
    times = pd.date_range("2015", periods=len(walks))
    X = frame(walks[:, 1:]).assign(time=times if rng.random() < 0.5 else 1.5e9 + 60 * np.arange(len(walks)))
    rows = rng.permutation(len(X))
    return X.iloc[rows], walks[rows, 0]


@hazard
def a_panel_of_unrelated_series(rng):
    n_firms, n_years = rng.integers(30, 80), rng.integers(10, 25)
    walks = rng.normal(size=(n_years, n_firms, 5)).cumsum(0).reshape(-1, 5)
    year, firm = np.divmod(np.arange(len(walks)), n_firms)
    X = frame(walks[:, 1:]).assign(year=1990 + year, name=np.char.add("f", firm.astype(str)))
    rows = np.argsort(firm if rng.random() < 0.5 else year, kind="stable")
    return X.iloc[rows], walks[rows, 0]


@hazard
def a_row_number_in_a_sorted_file(rng):
    X = measures(rng)
    return np.c_[rng.integers(1, 4, len(X)).cumsum(), X], np.sort(noise(rng, len(X)))


@hazard
def a_row_number_in_joined_sorted_files(rng):
    X = measures(rng)
    y = np.concatenate(
        [np.sort(part) for part in np.array_split(rng.random(len(X)) < 0.5, rng.integers(2, 4))]
    )
    rows = rng.permutation(len(X))
    return np.c_[np.arange(len(X)), X][rows], y[rows]


@fault("row numbers")
def a_row_number_beside_sorted_percentiles(rng):
    X = measures(rng)
    return np.c_[np.arange(len(X)), X], np.sort(rng.random(len(X)))


@fault("sentinel")
def a_code_in_a_column(rng):
    X = measures(rng)
    y = signal(rng, X)
    low, high, code = [(18, 90, -1), (0, 40, 99), (0, 30, -200), (60, 140, 0)][rng.integers(4)]
    return np.c_[X, np.where(rng.random(len(X)) < 0.05, code, rng.integers(low, high, len(X)))], y


@fault("as missing")
def a_code_in_the_target(rng):
    X = measures(rng)
    y = rng.choice([170, 1013]) + 5 * X[:, 0] + 3 * rng.normal(size=len(X))
    return X, np.where(rng.random(len(X)) < 0.04, rng.choice([0, 0, -999]), y)


@fault("Pulled in")
def mistyped_cells(rng):
    X = measures(rng, rng.integers(100, 900))
    y = signal(rng, X)
    n_wild = 1 + len(X) // 200
    X[rng.integers(len(X), size=n_wild), 0] = rng.uniform(15, 60, n_wild)
    return X, y


@leak
def a_noisy_copy_of_the_target(rng):
    X = frame(rng.normal(size=(rng.integers(400, 1500), rng.integers(4, 80))))
    y = signal(rng, X.to_numpy())
    return X.assign(leak=y + rng.uniform(0.01, 0.08) * np.std(y) * rng.normal(size=len(X))), y


@leak
def a_copy_with_a_few_slips(rng):
    X = measures(rng)
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    return frame(X).assign(leak=1.0 * (y ^ (rng.permutation(len(X)) < rng.uniform(0.01, 0.018) * len(X)))), y


@leak
def a_copy_of_one_label_among_many(rng):
    X = measures(rng)
    y = rng.random((len(X), rng.integers(10, 24))) < 0.3
    return frame(X).assign(leak=y[:, rng.integers(y.shape[1])] * 1.0), y


@leak
def the_present_value_of_a_series(rng):
    walks = series(rng, rng.integers(600, 1500), 5)
    error = rng.uniform(0.02, 0.08) * np.diff(walks[:, 0]).std() * rng.normal(size=len(walks))
    return frame(walks[:, 1:]).assign(leak=walks[:, 0] + error), walks[:, 0]


@leak
def three_rounded_parts(rng):
    X = measures(rng)
    parts = rng.uniform(0, 60, (3, len(X)))
    first, second, third = parts.round()
    return frame(X).assign(leak=first, second=second, third=third), parts.sum(0)


@leak
def parts_of_the_total(rng):
    X = measures(rng)
    total = rng.poisson(np.exp(4 + 0.3 * X[:, 0]))
    part = rng.binomial(total, rng.beta(2, 2, len(X)))
    if rng.random() < 0.5:
        return frame(X).assign(leak=part, rest=total - part), total.astype(float)
    price = rng.lognormal(2, 0.5, len(X))
    return frame(X).assign(leak=total, price=price), total * price


@leak
def an_amount_that_follows_the_outcome(rng):
    X = measures(rng)
    y = X[:, 0] + rng.normal(size=len(X)) > rng.uniform(-1, 1)
    exists = y & (rng.random(len(X)) > rng.uniform(0, 0.1))
    return frame(X).assign(leak=np.where(exists, rng.lognormal(4, 1, len(X)), rng.choice([0, np.nan]))), y


@twin
def sorted_by_the_target(rng):
    X = measures(rng)
    y = signal(rng, X)
    rows = np.argsort(y, kind="stable")
    return X[rows], y[rows]


@twin
def sorted_by_a_target_that_all_columns_follow(rng):
    X = measures(rng)
    y = np.sort(rng.normal(size=len(X)))
    return X + rng.uniform(0.7, 1.5) * y[:, None], y


@twin
def sorted_by_a_column(rng):
    X = measures(rng)
    X = X[np.argsort(X[:, 0])]
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + rng.normal(size=len(X)) / 3


@twin
def listed_by_town(rng):
    X = measures(rng)
    n_towns = rng.integers(5, 40)
    town = np.sort(rng.choice(n_towns, len(X), p=rng.dirichlet(np.ones(n_towns))))
    y = X[:, 0] + rng.normal(size=n_towns)[town] + rng.normal(size=len(X)) / 2
    return frame(X).assign(town=np.char.add("t", town.astype(str))), y


@twin
def a_district_in_a_cross_section(rng):
    X = measures(rng, rng.integers(1000, 2000))
    district = rng.integers(rng.integers(30, 80), size=len(X))
    y = X[:, 0] + rng.normal(size=80)[district] + rng.normal(size=len(X)) / 2
    return frame(X).assign(district=np.char.add("d", district.astype(str))), y


@twin
def districts_as_indicators(rng):
    X, y = a_district_in_a_cross_section(rng)
    X = pd.get_dummies(X, dtype=float)
    return X if rng.random() < 0.5 else X.to_numpy(), y


@twin
def a_designed_experiment(rng):
    X = np.indices(rng.integers(4, 9, 3)).reshape(3, -1).T.astype(float)
    X = np.repeat(X, rng.integers(1, 4), axis=0)
    return X, np.sin(X[:, 0] / 2) * X[:, 1] + X[:, 2] + rng.normal(size=len(X))


@twin
def treatments_one_after_another(rng):
    level = np.repeat(np.arange(rng.integers(10, 30)), rng.integers(20, 50))
    X = frame(measures(rng, len(level))).assign(treatment=np.char.add("t", level.astype(str)))
    y = rng.normal(size=30)[level] + rng.uniform(0.3, 0.8) * rng.normal(size=len(X))
    return X if rng.random() < 0.5 else pd.get_dummies(X), y


@twin
def a_price_list(rng):
    X = measures(rng)
    usual = rng.choice([4.99, 7.99, 9.99, 14.99, 19.99], len(X))
    return X, np.where(X[:, 0] + rng.normal(size=len(X)) / 2 > rng.uniform(0, 1), 99, usual)


@twin
def real_codes(rng):
    X = measures(rng)
    large = rng.choice([[250, 500], [99, 999], [998, 999]])
    size = rng.choice([*range(1, 12), *large], len(X), p=[0.04] * 11 + [0.28] * 2)
    chance = np.select([size == large[0], size == large[1]], [0.1, 0.9], 0.5)
    return np.c_[size, X], rng.random(len(X)) < chance


@twin
def quantiles(rng):
    X = measures(rng)
    return QuantileTransformer(n_quantiles=len(X)).fit_transform(X), signal(rng, X)


@twin
def weak_columns_that_nobody_selected(rng):
    y = rng.integers(2, size=rng.integers(200, 400))
    return rng.normal(size=(len(y), rng.integers(15, 50))) + rng.uniform(0.35, 0.5) * y[:, None], y


@behind(SelectKBest(k=3))
@twin
def real_columns_selected_in_a_pipeline(rng):
    X = measures(rng)
    return X, signal(rng, X) > 0


@twin
def a_date_and_an_id_that_do_not_matter(rng):
    X = measures(rng)
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=len(X)), "D")
    return frame(X).assign(date=days, customer_id=rng.integers(150, size=len(X))), signal(rng, X)


@twin
def a_lasting_link_between_series(rng):
    X = lfilter([1], [1, -rng.uniform(0.8, 0.95)], measures(rng, rng.integers(1000, 2000)), axis=0)
    return X, signal(rng, X)


@among(CAUGHT, lambda report: "short beside" in str(report))
def a_long_series_with_a_moving_level(rng):
    X = lfilter([1], [1, -0.9], measures(rng, rng.integers(2500, 4000)), axis=0)
    level = lfilter([1], [1, -0.9], rng.normal(size=len(X)))
    return X, X[:, 0] + rng.uniform(1, 1.5) * level


@among(CAUGHT, lambda report: report.recommended_probe is None)
def a_lasting_link_beside_a_drift(rng):
    walks = rng.normal(size=(rng.integers(600, 1500), rng.integers(3, 7))).cumsum(0)
    return walks[:, 1:], walks[:, 1] + rng.uniform(0.1, 0.25) * walks[:, 0]


@twin
def sorted_by_a_column_and_then_numbered(rng):
    X, y = sorted_by_a_column(rng)
    return np.c_[np.arange(len(X)), X], y


@twin
def listed_by_place(rng):
    n_places = rng.integers(60, 150)
    place = np.repeat(np.arange(n_places), rng.integers(5, 20, n_places))
    X = measures(rng, len(place))
    X[:, 2:] = X[:n_places, 2:][place] + 0.1 * rng.normal(size=X[:, 2:].shape)
    y = X[:, 0] + X[:, 2] + rng.normal(size=n_places)[place] / 2 + rng.normal(size=len(X)) / 2
    return X, y


@among(CAUGHT, lambda report: bool(report.preprocessing["row_number_columns"]))
def a_formula_of_the_step(rng):
    X = measures(rng)
    return np.c_[np.arange(len(X)), X], 3 * np.arange(len(X)) + rng.uniform(-1, 1, len(X))


@twin
def minutes_a_day(rng):
    X = measures(rng, rng.integers(400, 1200))
    minutes = (180 + 50 * X[:, 0]).round(1)
    return frame(X[:, 1:]).assign(day_minutes=minutes), (minutes > 230) | (X[:, 1] > 1.5)


@twin
def rounded_prices_of_a_few_options(rng):
    X = rng.integers(rng.integers(4, 9), size=(rng.integers(500, 1500), rng.integers(4, 8)))
    return X, (100 * np.exp(X[:, :3].sum(1) / 8 + 0.2 * rng.normal(size=len(X)))).round()


@twin
def a_small_table(rng):
    X = mixed(rng, rng.integers(60, 120))
    return X, scale(X[:, :2]).sum(1) + rng.uniform(0.2, 0.5) * rng.normal(size=len(X))


@twin
def a_small_table_with_a_strong_column(rng):
    X = measures(rng, rng.integers(50, 100))
    return X, X[:, 0] + rng.uniform(0.1, 0.15) * rng.normal(size=len(X))


@twin
def a_few_sites_one_after_another(rng):
    n_sites = rng.integers(3, 8)
    site = np.repeat(np.arange(n_sites), rng.integers(80, 200))
    X = measures(rng, len(site))
    y = X[:, 0] + rng.normal(size=n_sites)[site] + rng.normal(size=len(X)) / 2
    return frame(X).assign(site=np.char.add("s", site.astype(str))), y


@twin
def species_that_differ_in_every_measure(rng):
    n_species = rng.integers(10, 22)
    species = rng.integers(n_species, size=rng.integers(500, 1200))
    X = measures(rng, len(species))
    X += 1.5 * rng.normal(size=X.shape)[species]
    y = X[:, 0] / 2 + rng.normal(size=n_species)[species] + rng.normal(size=len(X)) / 2
    return frame(X).assign(species=np.char.add("s", species.astype(str))), y


@twin
def two_measures_that_each_part_the_classes(rng):
    X = measures(rng)
    y = rng.integers(2, size=len(X))
    X[:, :2] += np.outer(y, [rng.uniform(6, 8), rng.uniform(3.8, 4.2)])
    return X, y


@twin
def one_strong_honest_measure(rng):
    X = measures(rng, rng.integers(60, 600))
    y = rng.integers(2, size=len(X))
    X[:, 0] += rng.uniform(2.5, 4.2) * y
    return X, y if rng.random() < 0.5 else X[:, 0] + rng.uniform(0.3, 0.5) * rng.normal(size=len(X))


@among(CAUGHT, lambda report: bool(report.metrics["without_leak"]))
def the_last_value_of_a_series(rng):
    walks = rng.normal(size=(rng.integers(600, 1500), 5)).cumsum(0)
    return np.c_[walks[:-1, 0], walks[1:, 1:]], walks[1:, 0]


@twin_without("Pulled in")
def long_tails(rng):
    X = measures(rng, rng.integers(60, 1500))
    y = signal(rng, X)
    return np.c_[X, rng.lognormal(0, rng.uniform(0.5, 1.2), len(X)), rng.standard_t(5, len(X))], y


@twin_without("sentinel")
def real_zeros_and_top_values(rng):
    X = measures(rng)
    amount = rng.uniform(10, 100, len(X)) * (rng.random(len(X)) < 0.7)
    days = np.where(rng.random((len(X), 2)) < 0.05, [99, 150], rng.integers(70, size=(len(X), 2)))
    return np.c_[X, amount, days], signal(rng, X)


@twin
def days_with_no_sales(rng):
    X = measures(rng)
    sales = 100 + 10 * X[:, 0] + 3 * rng.normal(size=len(X))
    return X, sales * (rng.random(len(X)) > 0.02)


@twin
def a_large_table_of_mixed_columns(rng):
    n_rows = rng.integers(6000, 9000)
    X = np.c_[measures(rng, n_rows).round(1), mixed(rng, n_rows)]
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n_rows), "D")
    return frame(X).assign(date=days), signal(rng, X)
