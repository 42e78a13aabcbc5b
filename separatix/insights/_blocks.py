"""The caller's blocks of columns, as positions in X."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from separatix._display.text import listed
from separatix.data.tables._containers import Features, column_labels, column_names

MAX_BLOCKS = 12  # each costs three runs of the probes, on four times the folds

Block = frozenset[int]


def read_blocks(blocks: Any, X: Features) -> dict[str, Block]:
    """Return each block's positions, or refuse blocks that cannot be compared."""
    if not isinstance(blocks, Mapping) or not blocks:
        raise ValueError('blocks must be a dict of named lists of columns, such as {"new": ["age", "dose"]}.')
    if len(blocks) > MAX_BLOCKS:
        raise ValueError(
            f"These are {len(blocks):,} blocks, and the limit is {MAX_BLOCKS}. Merge some, or ask in turns: "
            "columns that no block lists still count among the others."
        )
    names = column_names(X)
    places: dict[Any, list[int]] = {}
    for at, label in enumerate(column_labels(X) or names):
        places.setdefault(label, []).append(at)
    found = {name: _positions(name, columns, places, names) for name, columns in blocks.items()}
    uses = Counter(at for block in found.values() for at in block)
    if shared := [names[at] for at in sorted(uses) if uses[at] > 1]:
        raise ValueError(
            f"More than one block has {listed(shared)}. Give shared columns a block of their own, or list "
            "them in none."
        )
    return found


def _positions(name: str, columns: Any, places: Mapping[Any, list[int]], names: tuple[str, ...]) -> Block:
    if isinstance(columns, slice):
        columns = range(len(names))[columns]
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    positions = []
    for column in columns:
        if isinstance(column, bool | np.bool_):
            raise ValueError(f"Block {name!r} is a mask. Pass its columns' labels or positions.")
        if np.isscalar(column) or isinstance(column, tuple):
            if column in places:
                positions += places[column]
                continue
            if isinstance(column, Integral) and -len(names) <= int(column) < len(names):
                positions.append(int(column) % len(names))
                continue
        raise ValueError(f"Block {name!r} lists {column!r}, which is no column of X: {listed(names)}.")
    if not positions:
        raise ValueError(f"Block {name!r} is empty. List its columns, or leave it out.")
    return frozenset(positions)
