"""More random tables for hazards.py: leaks that leave much of the target open, and their innocent twins."""

import numpy as np
import pandas as pd
from hazard_cases import CAUGHT, MISSED, among, frame, leak, measures, noise, signal
from sklearn.preprocessing import scale

no_leak = among(CAUGHT, lambda report: bool(report.metrics["without_leak"]))


def small_groups(rng, n_rows):
    return rng.integers(n_rows // rng.uniform(2.5, 8), size=n_rows)


def group_means(y, keys, smoothing=0):
    groups = pd.Series(y, dtype=float).groupby(keys)
    return (groups.transform("sum") + smoothing * np.mean(y)) / (groups.transform("size") + smoothing)


def means_of_others(y, keys):
    groups = pd.Series(y, dtype=float).groupby(keys)
    return ((groups.transform("sum") - y) / (groups.transform("size") - 1)).fillna(np.mean(y))


def grouped_target(rng, X, keys):
    values = X[:, 0] + rng.uniform(0.5, 1.5) * rng.normal(size=keys.max() + 1)[keys] + rng.normal(size=len(X))
    return values if rng.random() < 0.5 else values > 0


@leak
def a_target_encoding_of_all_rows(rng):
    X = measures(rng)
    y = noise(rng, len(X))
    return frame(X).assign(leak=group_means(y, small_groups(rng, len(X)))), y


@leak
def a_smoothed_and_rescaled_encoding(rng):
    X = measures(rng)
    y = noise(rng, len(X))
    means = group_means(y, small_groups(rng, len(X)), rng.uniform(1, 20))
    return frame(X).assign(leak=(means - means.mean()) / means.std()), y


@leak
def an_encoding_in_a_sampled_table(rng):
    X = measures(rng, rng.integers(30_000, 60_000))[:, :4]
    y = noise(rng, len(X))
    return frame(X).assign(leak=group_means(y, small_groups(rng, len(X)), rng.choice([0, 10]))), y


@leak
def a_leave_one_out_encoding(rng):
    X = measures(rng)
    keys = rng.integers(rng.integers(4, 30), size=len(X))
    y = grouped_target(rng, X, keys)
    means = means_of_others(y, keys)
    return frame(X).assign(leak=means if rng.random() < 0.5 else scale(means)), y


@among(MISSED, lambda report: report.recommended_probe is not None and not report.metrics["without_leak"])
def a_leave_one_out_encoding_of_noise(rng):
    """Where the groups' values intermingle, it gives nothing away."""
    X = measures(rng)
    y = noise(rng, len(X))
    return frame(X).assign(leak=means_of_others(y, rng.integers(rng.integers(4, 30), size=len(X)))), y


@leak
def a_leave_one_out_encoding_beside_its_key(rng):
    X = measures(rng)
    keys = rng.integers(len(X) // rng.uniform(4, 40), size=len(X))
    y = grouped_target(rng, X, keys) if rng.random() < 0.5 else noise(rng, len(X))
    town = np.char.add("t", keys.astype(str)) if rng.random() < 0.5 else keys
    return frame(X).assign(town=town, leak=means_of_others(y, keys).round(rng.integers(4, 12))), y


@leak
def gaps_filled_class_by_class(rng):
    X = measures(rng)
    y = pd.qcut(X[:, 0] + rng.normal(size=len(X)), rng.integers(2, 5), labels=False)
    level = pd.Series(np.exp(5 + 0.4 * X[:, 0] + 0.4 * rng.normal(size=len(X))).round(rng.integers(3)))
    level = level.mask(rng.random(len(X)) < rng.uniform(0.12, 0.6))
    return frame(X).assign(leak=level.fillna(level.groupby(y).transform(rng.choice(["mean", "median"])))), y


@leak
def a_formula_of_the_trade(rng):
    X = measures(rng)
    price = rng.lognormal(3, 0.6, len(X)).round(2)
    count = rng.integers(1, 10, len(X))
    percent = rng.choice([0, 5, 10, 25, 40], len(X))
    cost = (price * rng.uniform(0.4, 1.2, len(X))).round(2)
    forms = [
        price * (1 - percent / 100),
        price * count * (1 - percent / 100),
        price * count + percent,
        (price - cost) * count,
        100 * (price - cost) / price,
    ]
    X = frame(X).assign(leak=price, count=count, percent=percent, cost=cost)
    return X, forms[rng.integers(len(forms))].round(2)


@leak
def a_weighted_mean_of_three_marks(rng):
    X = measures(rng)
    marks = rng.normal(60 + 5 * X[:, 0], 12, (3, len(X))).round()
    first, second, third = marks
    return frame(X).assign(leak=first, second=second, third=third), rng.dirichlet([9, 9, 9]) @ marks


@leak
def a_total_of_many_parts(rng):
    X = measures(rng)
    parts = rng.poisson(np.exp(3 + 0.3 * X[:, :1]), (len(X), rng.integers(4, 12)))
    return frame(X).assign(leak=parts[:, 0]).join(frame(parts[:, 1:]).add_prefix("part")), 1.0 * parts.sum(1)


@leak
def a_class_that_compares_two_columns(rng):
    X = measures(rng)
    planned = rng.uniform(30, 300, len(X)).round(rng.integers(2))
    taken = (planned * np.exp(0.1 * X[:, 0] + rng.uniform(0.05, 0.3) * rng.normal(size=len(X)))).round()
    is_late = taken > (planned + rng.choice([0, 15]) if rng.random() < 0.7 else 1.1 * planned)
    return frame(X).assign(planned=planned, leak=taken), is_late


@leak
def a_class_cut_from_a_total(rng):
    X = measures(rng)
    items = rng.binomial(3, 1 / (1 + np.exp(-X[:, :1])), (len(X), rng.integers(3, 12)))
    X = frame(X).assign(leak=items[:, 0], age=rng.integers(18, 80, len(X)))
    total = items.sum(1)
    return X.join(frame(items[:, 1:]).add_prefix("item")), total > np.quantile(total, rng.uniform(0.5, 0.85))


@leak
def many_columns_from_afterwards(rng):
    X = measures(rng)
    y = np.exp(0.5 * X[:, 0] + 0.5 * rng.normal(size=len(X)) + 6)
    rates = rng.uniform(0.02, 1.2, rng.integers(3, 20))
    fees = frame(np.outer(y, rates).round(2)).add_prefix("fee_")
    return frame(X).assign(leak=2 * y).join(fees), y


@leak
def filled_for_much_of_one_class(rng):
    X = measures(rng)
    y = pd.qcut(X[:, 0] + rng.normal(size=len(X)), rng.integers(2, 6), labels=False)
    exists = (y == 0) & (rng.random(len(X)) < rng.uniform(0.6, 0.9))
    if rng.random() < 0.5:
        return frame(X).assign(leak=pd.Series(rng.choice(list("abc"), len(X))).where(exists)), y
    return frame(X).assign(leak=np.where(exists, rng.lognormal(4, 1, len(X)), rng.choice([0, np.nan]))), y


@leak
def parts_with_gaps(rng):
    X = measures(rng)
    parts = rng.uniform(0, 60, (2, len(X)))
    first, second = np.where(rng.random(parts.shape) < rng.uniform(0.01, 0.1), np.nan, parts)
    return frame(X).assign(leak=first, second=second), parts.sum(0)


@leak
def bands_of_the_target(rng):
    X = measures(rng)
    y = X[:, 0] + rng.normal(size=len(X))
    return frame(X).assign(leak=pd.qcut(y, rng.integers(3, 8)).astype(str)), y


@no_leak
def a_cross_fitted_encoding(rng):
    X = measures(rng)
    keys = small_groups(rng, len(X))
    y = grouped_target(rng, X, keys)
    folds = rng.integers(5, size=len(X))
    means = np.zeros(len(X))
    for fold in range(5):
        others = pd.Series(y[folds != fold], dtype=float).groupby(keys[folds != fold]).mean()
        means[folds == fold] = others.reindex(keys[folds == fold], fill_value=y[folds != fold].mean())
    return frame(X).assign(means=means), y


@no_leak
def an_encoding_of_the_past(rng):
    X = measures(rng)
    keys = small_groups(rng, len(X))
    y = grouped_target(rng, X, keys)
    groups = pd.Series(y, dtype=float).groupby(keys)
    return frame(X).assign(means=(groups.cumsum() - y) / groups.cumcount().replace(0, np.nan)), y


@no_leak
def an_encoding_of_a_few_large_groups(rng):
    X = measures(rng)
    keys = rng.integers(rng.integers(3, 12), size=len(X))
    y = grouped_target(rng, X, keys)
    return frame(X).assign(means=group_means(y, keys)), y


@no_leak
def a_yearly_figure_in_a_balanced_panel(rng):
    n_firms = rng.integers(6, 20)
    year, firm = np.divmod(np.arange(n_firms * rng.integers(30, 80)), n_firms)
    X = measures(rng, len(year))
    growth = rng.normal(size=year.max() + 1)[year]
    y = growth + rng.uniform(1, 3) * rng.normal(size=n_firms)[firm] + 0.5 * rng.normal(size=len(X))
    return frame(X).assign(growth=growth, firm=firm), y


@no_leak
def a_trait_of_subjects_with_as_many_visits(rng):
    who = np.repeat(np.arange(rng.integers(80, 200)), rng.integers(4, 12))
    who = who[rng.random(len(who)) >= rng.choice([0, 0.005, 0.03])]
    age = rng.integers(40, 65, who.max() + 1) + 0.5
    y = age + 8 * rng.normal(size=len(age)) > 52
    return frame(measures(rng, len(who))).assign(age=age[who]), y[who]


@no_leak
def filled_more_often_in_one_class(rng):
    X = measures(rng)
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    exists = rng.random(len(X)) < np.where(y, rng.uniform(0.5, 0.8), rng.uniform(0.06, 0.2))
    return frame(X).assign(amount=exists * rng.lognormal(4, 1, len(X))), y


@no_leak
def a_rounded_measure(rng):
    X = measures(rng)
    return (X * rng.uniform(1, 50)).round(), signal(rng, X)


@no_leak
def groups_that_lie_far_apart(rng):
    X = measures(rng)
    kind = rng.integers(rng.integers(2, 4), size=len(X))
    return frame(X).assign(kind=kind), rng.uniform(5, 9) * kind + rng.normal(size=len(X))


@no_leak
def a_figure_of_each_district(rng):
    X = measures(rng)
    keys = rng.integers(rng.integers(10, 100), size=len(X))
    return frame(X).assign(income=rng.lognormal(size=100)[keys]), grouped_target(rng, X, keys)


@no_leak
def demand_that_falls_with_each_products_price(rng):
    X = measures(rng)
    product = rng.integers(rng.integers(5, 60), size=len(X))
    price = 3 * rng.normal(size=60)[product]
    sales = price - X[:, 0] + rng.uniform(0.3, 1) * rng.normal(size=len(X))
    X = frame(X[:, 1:]).assign(product=np.char.add("p", product.astype(str)), price=price + X[:, 0])
    return X, sales if rng.random() < 0.5 else sales > 0


@no_leak
def gaps_filled_with_one_median(rng):
    X = measures(rng)
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    level = pd.Series(np.exp(5 + 0.4 * X[:, 0]).round(rng.integers(3)))
    level = level.mask(rng.random(len(X)) < rng.uniform(0, 0.5, 2)[1 * y])
    return frame(X[:, 1:]).assign(level=level.fillna(level.median())), y


@no_leak
def gaps_filled_by_another_column(rng):
    X = measures(rng)
    y = X[:, 0] + rng.uniform(0.7, 1.5) * rng.normal(size=len(X)) > 0
    level = pd.Series(np.exp(5 + 0.4 * X[:, 0]).round(1)).mask(rng.random(len(X)) < rng.uniform(0.1, 0.5))
    return frame(X[:, 1:]).assign(level=level.fillna(level.groupby(X[:, 0] > 0).transform("median"))), y


@no_leak
def a_product_with_noise(rng):
    X = np.exp(rng.uniform(0.3, 1.2) * measures(rng))
    return X, X[:, 0] * (1 + X[:, 1]) * np.exp(rng.uniform(0.12, 0.3) * rng.normal(size=len(X)))


@no_leak
def a_noisy_contest_of_two_columns(rng):
    X = measures(rng)
    return X, X[:, 0] + rng.uniform(0.15, 0.5) * rng.normal(size=len(X)) > X[:, 1]


@no_leak
def a_measure_with_a_floor_and_a_ceiling(rng):
    X = measures(rng)
    y = rng.integers(2, size=len(X))
    level = rng.uniform(1.5, 3) * y + rng.normal(size=len(X))
    return frame(X).assign(level=level.clip(*np.quantile(level, [0.1, 0.9]))), y
