"""``separatix drivers``: the columns of a file that carry the signal."""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np

from separatix._cohort.preparation import read_columns
from separatix._cohort.scaling import fit_scaling
from separatix._display.text import listed
from separatix.cli import _options as options
from separatix.cli._options import Outputs
from separatix.cli._parser import Parser
from separatix.drivers import find_drivers
from separatix.drivers._inputs import DriverSettings

_MAX_CLASSES = 20
_MAX_ROWS = 50_000


def add_options(parser: Parser) -> None:
    options.add_file_options(parser, "drivers")
    parser.epilog = (
        "Categories and dates become features such as sex=female; free text and identifiers are left out. "
        f"A target of up to {_MAX_CLASSES} text labels becomes indicators, and numbers are quantities."
    )
    parser.add_argument(
        "--max-samples",
        type=int,
        default=_MAX_ROWS,
        metavar="ROWS",
        help="sample a longer file (default: %(default)s)",
    )
    add = options.parameter_adder(parser, find_drivers)
    add("alpha", "the accepted chance of any false driver on pure noise", type=float, metavar="P")
    add("n_components", "the PLS components", type=int, metavar="N")
    add("n_permutations", "the shuffles of each target", type=int, metavar="N")
    add("cluster_threshold", "the correlation that links two columns", type=float, metavar="R")
    add("missing", "drop rows that miss a cell, or fill in the mean", choices=("auto", "drop", "mean"))
    add("random_state", "the seed of the shuffles and folds", type=int, metavar="SEED")


def run(args: argparse.Namespace) -> None:
    outputs = Outputs(args.json)
    outputs.check([args.file])
    settings = DriverSettings(**options.parameters_for(find_drivers, args))
    table = options.read_file(args, args.max_samples, keep_rare=False)  # the analysis takes no weights
    X, Y, groups = options.split_roles(table)
    matrix, names, left_out = _features(X)
    targets = _targets(Y)
    options.say(args, f"Testing {len(names):,} features on {len(X):,} rows")
    found = find_drivers(
        matrix,
        np.column_stack(list(targets.values())),
        groups=groups,
        feature_names=names,
        target_names=list(targets),
        **vars(settings),
    )
    notes = list(table.notes)
    if table.sampled:
        notes.insert(0, f"Analysed a sample of {len(X):,} of the file's {table.n_rows:,} rows.")
    if left_out:
        notes.append(f"Left out free text, identifiers and columns that do not vary: {listed(left_out)}.")
    found = replace(found, notes=(*notes, *found.notes))
    outputs.deliver(str(found), json=lambda: found.to_json(indent=2))


def _features(X: Any) -> tuple[Any, list[str], list[str]]:
    """Return the columns as numbers, the features' names, and the columns that were left out."""
    columns, matrix = read_columns(X)
    matrix = fit_scaling(matrix).masked(matrix)  # the cells that a diagnosis reads
    encoder = columns.encoder
    assert encoder is not None
    used = np.array([column.n_features > 0 and column.kind != "text" for column in encoder.columns_])
    if not used.any():
        raise ValueError("Every column is free text, an identifier or constant, so none can be a driver.")
    kept = used[encoder.sources_]
    return matrix[:, kept], encoder.get_feature_names_out()[kept].tolist(), X.columns[~used].tolist()


def _targets(Y: Any) -> dict[str, np.ndarray]:
    """Return numbers as they are, and labels as an indicator for each class, or one for two classes."""
    targets = {}
    for name, column in Y.items():
        if column.dtype.kind in "biuf" or not column.count():
            targets[name] = column.to_numpy(float, na_value=np.nan)
            continue
        codes, labels = column.factorize(sort=True)
        if len(labels) > _MAX_CLASSES:
            raise ValueError(
                f"The target {name!r} has {len(labels):,} labels, and the limit is {_MAX_CLASSES}. "
                "Merge the rare ones, or name a column of numbers."
            )
        codes_shown = [1] if len(labels) == 2 else range(len(labels))
        for code in codes_shown:
            targets[f"{name}={labels[code]}"] = np.where(codes < 0, np.nan, codes == code)
    return targets
