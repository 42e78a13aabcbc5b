"""``separatix diagnose``: the verdict on a file."""

import argparse
from typing import Any

from separatix._cohort.building import ORDERS
from separatix._cohort.inputs import FileOrigin
from separatix._estimator import SeparabilityDiagnostic, report_on
from separatix._settings import BUDGETS
from separatix._targets.classes import as_typed
from separatix._targets.follow_up import flags_no_event
from separatix._targets.reading import MODES
from separatix.cli import _gate as gate
from separatix.cli import _options as options
from separatix.cli._options import Outputs
from separatix.cli._parser import Parser, UsageError
from separatix.geometry._describe import TOPOLOGIES

_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def add_options(parser: Parser) -> None:
    options.add_file_options(parser, "diagnose")
    parser.epilog = (
        "Several targets of 0 and 1, true and false, or yes and no are labels; other numbers are quantities. "
        "Of a long file, twice the rows to judge are read, and at least 40,000; scores and probabilities "
        "stay at the file's class frequencies."
    )
    parser.add_argument("--time", metavar="COLUMN", help="orders the rows; each fold trains on earlier ones")
    parser.add_argument("--weights", metavar="COLUMN", help="each row's weight, in fitting and in scoring")
    parser.add_argument(
        "--positive",
        dest="pos_label",
        metavar="LABEL",
        help="the event, of two classes or in the --event column",
    )
    parser.add_argument("--event", metavar="COLUMN", help="marks the --target times that ended in the event")
    parser.add_argument("--full", action="store_true", help="put each row's fold and predictions in the JSON")
    parser.add_argument("--html", metavar="OUT", help="write the report as one self-contained page")
    add = options.parameter_adder(parser, SeparabilityDiagnostic)
    add(
        "target_mode",
        "classes, quantities, ordered grades or times to an event",
        choices=MODES,
        default="auto",
    )
    add("budget", "how many rows, folds and resamples", choices=list(BUDGETS))
    add(
        "scoring", "the deciding metric, such as roc_auc, f1_macro or neg_mean_absolute_error", metavar="NAME"
    )
    add(
        "cv",
        "a number of folds; time, to test on later rows only; or shuffled, to ignore the rows' order",
        type=_folds,
        metavar="FOLDS",
    )
    add(
        "horizon",
        "for survival, the time by which to give risks (default: the median)",
        type=float,
        metavar="T",
    )
    add("min_gain", "a smaller gain is not worth a more complex family", type=float, metavar="GAIN")
    add("mlp_probes", "also try small neural networks", action="store_true")
    add("topology", "how far to describe the data's shape", choices=TOPOLOGIES)
    add("max_samples", "the most rows to judge on, in place of the budget's", type=int, metavar="ROWS")
    add("max_dense_mb", "the cap on any dense copy of the rows", type=float, metavar="MB")
    add("n_jobs", "the number of workers; -1 is one for each core", type=int, metavar="N")
    add("random_state", "the seed of the folds and resamples", type=int, metavar="SEED")
    gate.add_options(parser)


def run(args: argparse.Namespace) -> None:
    outputs = Outputs(args.json, args.html)
    outputs.check([args.file])
    if args.event:
        _as_survival(args)
    parameters = _parameters(args)
    # Twice what is judged, so that the diagnostic samples too, and so checks the trend with more rows.
    max_rows = 2 * max(args.max_samples or BUDGETS[args.budget].max_rows, BUDGETS["standard"].max_rows)
    table = options.read_file(args, max_rows, target_mode=args.target_mode)
    X, Y, groups = options.split_roles(table)
    parameters["time_column"] = table.time
    if args.event and args.pos_label is not None:
        Y = _with_event_flag(Y, parameters.pop("pos_label"))
    y = Y.iloc[:, 0] if Y.shape[1] == 1 else Y.apply(_flags_as_numbers)
    report = report_on(
        X, y, groups, table.weights, parameters, FileOrigin(table.n_rows, table.sampled, table.notes)
    )
    outputs.deliver(
        str(report),
        json=lambda: report.to_json(indent=None if args.full else 2, terse=not args.full),
        html=report.to_html,
    )
    gate.enforce(report, args.require, args.min_score)


def _as_survival(args: argparse.Namespace) -> None:
    if len(args.target) != 1 or args.target_mode not in ("auto", "survival"):
        raise UsageError("--event goes with one --target, the time, and with no other --target-mode.")
    args.target = [args.event, *args.target]
    args.target_mode = "survival"


def _with_event_flag(Y: Any, label: str) -> Any:
    """Turn the first column into 1 where it holds the label, and 0 elsewhere."""
    column = Y.iloc[:, 0]
    is_event = column.astype(object).map(as_typed) == as_typed(label)
    if not is_event.any():
        found = sorted(map(str, column.dropna().unique()))[:20]
        raise UsageError(f"--positive {label!r} is not in the --event column, which holds {found}.")
    flags = is_event.astype(float).where(column.notna())
    name = f"{column.name} = {label}"
    if flags_no_event(name):  # under such a name the flags would be turned round
        name = "event"
    return flags.rename(name).to_frame().join(Y.iloc[:, 1:])


def _folds(text: str) -> int | str:
    if text not in ORDERS and not text.isdecimal():
        hint = " (to hold out a fifth at a time, pass 5)" if "." in text or "%" in text else ""
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of folds{hint}, time or shuffled")
    return int(text) if text.isdecimal() else text


def _parameters(args: argparse.Namespace) -> dict[str, Any]:
    """Return the diagnostic's parameters, checked before the file is read."""
    if args.full and not args.json:
        raise UsageError("--full applies to the JSON. Add --json OUT.")
    if args.cv == "shuffled" and args.time:
        raise UsageError("--cv shuffled would ignore --time. Leave one of them out.")
    if args.cv == "shuffled" and args.groups:
        raise UsageError("--cv shuffled would split the groups. Leave it out: whole groups are shuffled.")
    parameters = options.parameters_for(SeparabilityDiagnostic, args)
    parameters |= {"verbose": options.shows_progress(args)}
    SeparabilityDiagnostic(**parameters)._settings()
    return parameters


def _flags_as_numbers(column: Any) -> Any:
    """Several targets must be numbers, and a file may spell its labels yes and no."""
    if column.dtype.kind in "iuf":
        return column
    numbers = column.astype(str).str.lower().map(_FLAGS)
    return numbers if numbers.count() == column.count() else column
