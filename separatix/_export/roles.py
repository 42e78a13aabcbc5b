"""Sort the columns of X by what a plain model must do with each."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from separatix._export.blueprint import Blueprint, Container
from separatix._export.parsing import parser, remark_flags
from separatix.data.tables import _frames as frames
from separatix.data.tables._columns import DURATION
from separatix.data.tables._encodings import DateEncoding, RemarkedEncoding, values_of
from separatix.data.tables._spellings import TRUTH

# Columns with such a median and scale are flags or small counts, whose own units are the right ones.
_FLAG_MEDIANS = (0, 1)
_FLAG_SCALES = (0.39, 0.7)


@dataclass
class Roles:
    """Positions in X. A column with no role is left out."""

    container: Container
    n_columns: int
    numbers: list[int] = field(default_factory=list)
    flags: list[int] = field(default_factory=list)
    sparse: list[int] = field(default_factory=list)
    parsed: dict[int, tuple[Any, int]] = field(default_factory=dict)  # the steps, and the columns they give
    date_scales: dict[int, list[float]] = field(default_factory=dict)  # of each part, over all rows
    remarks: dict[int, tuple[Any, int]] = field(default_factory=dict)  # the flags of parsed columns
    categories: dict[int, int] = field(default_factory=dict)  # the number of levels
    texts: dict[int, int] = field(default_factory=dict)  # the number of words
    # Of the numbers:
    gaps: list[int] = field(default_factory=list)
    sentinels: dict[int, tuple[float, ...]] = field(default_factory=dict)
    limits: dict[int, tuple[float, float]] = field(default_factory=dict)
    codes: dict[str, list[int]] = field(default_factory=dict)  # by probe, those that it read as levels

    @property
    def left_out(self) -> list[int]:
        used = {*self.numbers, *self.flags, *self.sparse, *self.parsed, *self.categories, *self.texts}
        return [at for at in range(self.n_columns) if at not in used]


def find_roles(blueprint: Blueprint) -> Roles:
    columns = blueprint.preparation.reader.columns
    scaling = blueprint.preparation.scaling
    encoder = columns.encoder
    container = blueprint.container
    if blueprint.preprocessor is not None:
        container = Container("array" if encoder is None else "pandas", encoder and encoder._labels, {})
    roles = Roles(container, columns.n_given)
    hidden = set(blueprint.hidden if blueprint.preprocessor is None else ())
    for at, encoding in encoder._encodings.items() if encoder else ():
        reading = columns.readings[at]
        if at in hidden:
            continue
        dtype = frames.DURATION if reading.detail == DURATION else container.dtypes.get(at)  # or of objects
        if reading.kind == "text":
            roles.texts[at] = reading.n_features
        elif reading.kind == "category" or getattr(encoding, "spelling", None) == TRUTH:
            roles.categories[at] = reading.n_features
        elif found := parser(encoding, dtype):
            roles.parsed[at] = found
            if isinstance(encoding, RemarkedEncoding):
                roles.remarks[at] = remark_flags(encoding)
            if isinstance(values_of(encoding), DateEncoding):
                is_its_part = np.isin(scaling.centred, columns.made_from([at])[: found[1]])
                roles.date_scales[at] = scaling.scale[is_its_part].tolist()
    _add_numbers(roles, blueprint, hidden)
    return roles


def _add_numbers(roles: Roles, blueprint: Blueprint, hidden: set[int]) -> None:
    scaling = blueprint.preparation.scaling
    encoder = blueprint.preparation.reader.columns.encoder
    sources = np.arange(roles.n_columns) if encoder is None else encoder.sources_
    taken = {*hidden, *roles.parsed, *roles.categories, *roles.texts}
    low, high = _FLAG_SCALES
    is_flag = np.isin(scaling.centre, _FLAG_MEDIANS) & (low < scaling.scale) & (scaling.scale < high)
    has_gaps = np.isin(np.arange(len(scaling.centred)), scaling.flagged)
    wild = set(blueprint.wild)
    for place, column in enumerate(scaling.centred.tolist()):
        at = int(sources[column])
        if at in taken:
            continue
        if column in scaling.sentinels:
            roles.sentinels[at] = tuple(scaling.sentinels[column].tolist())
        if column in wild:
            roles.limits[at] = tuple(scaling.limits[:, place].tolist())
        if has_gaps[place]:
            roles.gaps.append(at)
        is_clean = at not in roles.sentinels and at not in roles.limits
        (roles.flags if is_flag[place] and is_clean else roles.numbers).append(at)
    if len(scaling.kept_sparse):  # a column that the sample never filled may be filled in other rows
        rest = np.setdiff1d(sources, sources[scaling.centred]).tolist()
        roles.sparse = [at for at in rest if at not in taken]
    for probe, columns in blueprint.codes.items():
        roles.codes[probe] = [at for at in sources[columns].tolist() if at in roles.numbers]
