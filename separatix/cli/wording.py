"""Turn the library's sentences, which name Python parameters, into ones that name options."""

import re

_PHRASES = {
    " and drop it from X": "",
    " The refit still knows them.": "",
    "inferred from y": "inferred",
    "Input y contains NaN in every row that has weight": "The target is missing in every row that counts",
    "Input y": "The target",
    "A y with": "A target with",
    "the same y": "the same target",
    "Unknown label type: y": "The target",
    "column of X": "feature",
    " of X": "",
    "groups is missing": "The --groups column is missing",
    "Every sample_weight": "Every weight",
    "sample_weight": "The --weights column",
    "cv=TimeSeriesSplit()": "--cv time",
    "a shuffled cv": "--cv shuffled",
    "Leave cv unset": "Leave out --cv",
    ", or pass splits that keep them apart": "",
    "cv must be None, 2 to 1,000 folds, a splitter or a list of splits": "--cv must be 2 to 1,000 folds",
    "None, a RandomState or ": "",
    "None or ": "",
    "pass a sparse matrix or fewer columns": "--drop some columns",
    "Sample the rows or drop columns": "Lower --max-samples, or --drop some columns",
    "day_first=True": "--day-first",
    "day_first=False": "--month-first",
    "use terse=False": "use diagnose --full",
    "in the report's warnings": "in the warnings of --json or --html",
}
# Plain words count as parameters only before "=" or "must"; the others are never anything else.
_WORDS = "groups|scoring|topology|budget|cv|decimal|encoding|sheet|alpha|missing"
_NAMES = "target_mode|max_samples|max_dense_mb|min_gain|mlp_probes|n_jobs|random_state|n_components|"
_NAMES += "n_permutations|cluster_threshold"
_PATTERN = re.compile(
    r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"[^"']*'[^"]*")(?!\w)"""  # the user's own names, which stay as they are
    rf"|(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})"
    rf"|\b(?P<option>(?:{_NAMES})\b|(?:{_WORDS})(?==| must ))"
    r"(?:=(?:\"(?P<quoted>[^\"]*)\"|(?P<value>'[^']*'|\d+(?:\.\d+)?))?)?"
    r"|(?P<subject>^[Xy](?= ))|(?<= )(?P<target>[yY])(?=[ :.,])"
)


def reword(text: str) -> str:
    """Return a sentence as it applies to the command line.

    Examples
    --------
    >>> reword('y is continuous. Pass target_mode="regression" to predict it.')
    'The target is continuous. Pass --target-mode regression to predict it.'
    """
    return _PATTERN.sub(_replacement, text)


def _replacement(match: re.Match) -> str:
    if match["phrase"]:
        return _PHRASES[match["phrase"]]
    if match["subject"]:
        return "The table" if match["subject"] == "X" else "The target"
    if match["target"]:
        return "the target"
    if not match["option"]:
        return match[0]
    value = match["quoted"] or match["value"] or ""
    return f"--{match['option'].replace('_', '-')} {repr(value) if value in ('.', ',') else value}".strip()
