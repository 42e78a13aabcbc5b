"""Time a default diagnosis beside cross-validating a linear model and a default LightGBM, on raw tables.

    python benchmarks/by_hand.py FOLDER [NAME ...]

The folder has an index.csv (name, target, task) and a Parquet file for each table, of which the first
20,000 rows are used. Both sides may use every core. Each time is the best of three runs, taken in turns.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from timeit import timeit

import datasets
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from separatix import diagnose

MAX_ROWS = 20_000
WORDS_IN_TEXT = 5  # a column with more than so many in a cell is prose


def typed(frame):
    """Return floats and categories, under names that LightGBM takes."""
    columns = (
        column.astype(float)
        if pd.api.types.is_numeric_dtype(column)
        else column.astype("string").fillna("").astype(object).astype("category")
        for _, column in frame.items()
    )
    return pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)})


def encoder(frame):
    labels = frame.select_dtypes("category")
    prose = [name for name in labels if labels[name].str.count(" ").mean() + 1 > WORDS_IN_TEXT]
    scaler = make_pipeline(SimpleImputer(), StandardScaler())
    one_hot = OneHotEncoder(min_frequency=3, handle_unknown="ignore")
    steps = [
        ("numbers", scaler, frame.columns.difference(labels.columns)),
        ("categories", one_hot, labels.columns.difference(prose)),
    ]
    return ColumnTransformer(steps + [(name, TfidfVectorizer(min_df=2), name) for name in prose])


def by_hand(frame, y, task):
    frame = typed(frame)
    splitter, linear, boosted = {
        "regression": (KFold, Ridge, LGBMRegressor),
        "classification": (StratifiedKFold, LogisticRegression, LGBMClassifier),
    }[task]
    folds = splitter(5, shuffle=True, random_state=0)
    cross_val_predict(make_pipeline(encoder(frame), linear()), frame, y, cv=folds)
    cross_val_predict(boosted(verbose=-1), frame, y, cv=folds)


def seconds(folder, table):
    """Return the time of a diagnosis, and the time by hand."""
    frame = pd.read_parquet(folder / f"{table['name']}.parquet").head(MAX_ROWS)
    frame = frame.drop(columns="held_back", errors="ignore")
    y = frame.pop(table["target"])
    y = y.to_numpy(float) if table["task"] == "regression" else pd.factorize(y)[0]
    jobs = partial(diagnose, frame, y, target_mode=table["task"]), partial(by_hand, frame, y, table["task"])
    runs = [[timeit(job, number=1) for job in jobs] for _ in range(3)]
    return map(min, zip(*runs, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = datasets.listed_in(args.folder)
    ratios = []
    for name in args.names or tables:
        ours, theirs = seconds(args.folder, tables[name])
        ratios.append(theirs / ours)
        print(f"{name:20} {ours:5.2f} s, by hand {theirs:5.2f} s {ratios[-1]:5.1f}x", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}x, median {median(ratios):.2f}x")
    print(f"lowest {min(ratios):.2f}x, highest {max(ratios):.2f}x")


if __name__ == "__main__":
    main()
