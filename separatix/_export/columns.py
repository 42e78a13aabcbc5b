"""The step that makes a matrix of the caller's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import MissingIndicator
from sklearn.model_selection import KFold
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, RobustScaler, StandardScaler, TargetEncoder

from separatix._export.blueprint import Blueprint
from separatix._export.expression import Call, Runs, Variable, call, rounded
from separatix._export.roles import Roles
from separatix._export.steps import AS_DENSE, AS_DOCUMENTS, AS_TEXT, chain, imputer, method, step
from separatix.data.tables._encoder import MAX_DENSE_FEATURES
from separatix.data.tables._encodings import UNSPACED, WORD
from separatix.data.tables._inference import MAX_WORDS

_MOST_NAMED = 60  # a longer list of columns is written as ranges of positions
_FEW_LEVELS = 4  # trees find any grouping of so few without their means
_MANY_LEVELS = 24  # past this, a level's mean target stands in for the indicators of the thin levels
_THIN = 0.01  # of the rows
# Beside 1 for a standardised number. These are about the sizes that the probes give them.
_INDICATOR_WEIGHT = 2
_MEAN_WEIGHT = 0.5
_WORD_WEIGHT = 6
_TFIDF_OPTIONS = {"min_df": 2, "max_features": MAX_WORDS, "sublinear_tf": True}


class Part(NamedTuple):
    """One entry of the ColumnTransformer, and about how many columns it gives."""

    name: str
    steps: Any
    columns: Any
    width: int
    weight: float = 1


@dataclass(frozen=True)
class Encoder:
    """Reads the columns for one ``purpose``: "indicators", "statistics", "distances" or "trees".

    All but the first give categories with many levels their target statistics. The columns that hold
    quantities come first.
    """

    blueprint: Blueprint
    roles: Roles
    purpose: str

    @cached_property
    def quantities(self) -> list[Part]:
        return [*self._numbers(), *self._parsed()]

    @cached_property
    def parts(self) -> list[Part]:
        return [*self.quantities, *self._flags(), *self._levels(), *self._statistics(), *self._texts()]

    @property
    def n_quantities(self) -> int:
        return len(self.roles.numbers) + sum(width for _, width in self.roles.parsed.values())

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def is_sparse(self) -> bool:
        roles = self.roles
        many_levels = sum(part.width for part in self._levels()) > MAX_DENSE_FEATURES
        return bool(roles.sparse or roles.texts or many_levels)

    @property
    def keeps_gaps(self) -> bool:
        """Boosted trees take missing cells as they are, but the step that narrows wide data does not."""
        return self.purpose == "trees"

    def transformer(self) -> Any:
        if not self.parts:
            raise ValueError("No column of X is usable, so there is no model to take away.")
        if self._is_unnamed():
            return self._unnamed()
        options: dict[str, Any] = {"sparse_threshold": int(self.is_sparse)}
        weights = {part.name: part.weight for part in self.parts if part.weight != 1}
        if weights and not self.keeps_gaps:
            options["transformer_weights"] = weights
        return call(ColumnTransformer, [part[:3] for part in self.parts], **options)

    def _is_unnamed(self) -> bool:
        """A preprocessor may give other columns in each fold, so its numbers are all treated alike."""
        roles = self.roles
        are_all_numbers = not (roles.parsed or roles.categories or roles.texts)
        return self.blueprint.preprocessor is not None and are_all_numbers

    def _unnamed(self) -> Any:
        if self.roles.sparse:
            return chain(imputer(), call(MaxAbsScaler))
        return chain(AS_DENSE, *self._scalers())

    def _keys(self, positions: list[int]) -> Any:
        if len(positions) <= _MOST_NAMED:
            return list(map(self.roles.container.key, positions))
        runs = np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1)
        return Runs(tuple(range(int(run[0]), int(run[-1]) + 1) for run in runs))

    def _of_numbers(self, name: str, steps: list, positions: list[int], weight: float = 1) -> Iterator[Part]:
        dense = [method("toarray")] if self.roles.container.library == "sparse" else []
        if positions:
            steps = [*dense, *steps] or [step(None)]
            yield Part(name, chain(*steps), self._keys(positions), len(positions), weight)

    def _scalers(self) -> list:
        if self.keeps_gaps:
            return []
        if self.purpose == "distances":  # or a few far rows would hold all of a column's spread
            return [call(RobustScaler), step(np.arcsinh), call(StandardScaler), imputer()]
        return [call(StandardScaler), imputer()]

    def _numbers(self) -> Iterator[Part]:
        roles = self.roles
        if self.keeps_gaps:
            yield from self._of_numbers("numbers", [], sorted(roles.numbers + roles.flags))
            return
        alike: dict[tuple, list[int]] = {}
        for at in roles.numbers:
            alike.setdefault((roles.sentinels.get(at, ()), at in roles.limits), []).append(at)
        for number, ((sentinels, is_wild), positions) in enumerate(sorted(alike.items())):
            steps = [imputer(strategy="median")] if sentinels else []
            steps += [imputer(missing_values=code, strategy="median") for code in sentinels]
            if is_wild:
                low, high = map(list, zip(*(roles.limits[at] for at in positions), strict=True))
                steps = steps or [step(np.asarray, dtype=float)]  # an imputer gives an array too
                steps.append(step(np.clip, a_min=low, a_max=high))
            name = f"numbers_{number + 1}" if number else "numbers"
            yield from self._of_numbers(name, [*steps, *self._scalers()], positions)

    def _parsed(self) -> Iterator[Part]:
        for at, (steps, width) in self.roles.parsed.items():
            scalers = self._scalers()
            scales = self.roles.date_scales.get(at, [])
            if scalers and len(scales) == width:  # a fold's short span would blow up the dates that follow it
                fixed = step(call(partial, np.multiply, [rounded(1 / scale) for scale in scales]))
                scalers = [call(StandardScaler, with_std=False), fixed, imputer()]
            yield Part(f"parsed_{at}", chain(steps, *scalers), self._keys([at]), width)

    def _flags(self) -> Iterator[Part]:
        roles = self.roles
        if roles.sparse:
            steps = chain(imputer(strategy="constant", fill_value=0), call(MaxAbsScaler))
            yield Part("sparse", steps, self._keys(roles.sparse), len(roles.sparse), _INDICATOR_WEIGHT)
        for at, (steps, width) in roles.remarks.items():
            yield Part(f"remarks_{at}", steps, self._keys([at]), width, _INDICATOR_WEIGHT)
        if self.keeps_gaps:
            return
        yield from self._of_numbers("flags", [imputer()], roles.flags, _INDICATOR_WEIGHT)
        yield from self._of_numbers("gaps", [call(MissingIndicator, features="all")], roles.gaps)
        codes = sorted({code for codes in roles.sentinels.values() for code in codes})
        for number, code in enumerate(codes):
            coded = [at for at, own in roles.sentinels.items() if code in own]
            steps = [imputer(), step(np.isin, test_elements=code)]
            yield from self._of_numbers(f"code_{number + 1}", steps, coded)

    @property
    def _has_statistics(self) -> bool:
        target = self.blueprint.target
        return self.purpose != "indicators" and (target.n_classes > 1 or len(target.names) == 1)

    def _levels(self) -> Iterator[Part]:
        categories = self.roles.categories
        many = [at for at, count in categories.items() if count > _MANY_LEVELS and self._has_statistics]
        few = [at for at in categories if at not in many]
        if few:
            width = sum(categories[at] for at in few)
            yield Part("levels", _one_hot(min_frequency=2), self._keys(few), width, _INDICATOR_WEIGHT)
        if many:
            width = _MANY_LEVELS * len(many)
            common = _one_hot(min_frequency=_THIN)
            yield Part("common_levels", common, self._keys(many), width, _INDICATOR_WEIGHT)

    def _statistics(self) -> Iterator[Part]:
        if not self._has_statistics:
            return
        is_for_trees = self.purpose == "trees"
        fewest = _FEW_LEVELS if is_for_trees else _MANY_LEVELS
        levels = [at for at, count in self.roles.categories.items() if count > fewest]
        codes = self.roles.codes["trees" if is_for_trees else "linear"]
        steps = [self._target_encoder()]
        if not is_for_trees:
            steps.append(call(StandardScaler))
        if levels:
            yield Part("level_means", chain(AS_TEXT, *steps), self._keys(levels), len(levels), _MEAN_WEIGHT)
        as_floats = step(np.asarray, dtype=float)
        yield from self._of_numbers("code_means", [as_floats, *steps], codes, _MEAN_WEIGHT)

    def _target_encoder(self) -> Call:
        blueprint = self.blueprint
        is_quantity = blueprint.target.dtype is float and not blueprint.has_text_grades
        kind = {"target_type": "continuous"} if is_quantity else {}  # whole numbers would pass for classes
        return call(TargetEncoder, **kind, cv=call(KFold, 5, shuffle=True, random_state=blueprint.seed))

    def _texts(self) -> Iterator[Part]:
        encoder: Any = self.blueprint.preparation.reader.columns.encoder
        for at, count in self.roles.texts.items():
            is_unspaced = re.search(f"[{UNSPACED}]", "".join(encoder._encodings[at].suffixes()))
            pattern = WORD.pattern if is_unspaced else r"\w+"
            words = call(TfidfVectorizer, token_pattern=pattern, **_TFIDF_OPTIONS)
            steps = Variable("read_text", chain(AS_DOCUMENTS, words))
            yield Part(f"text_{at}", steps, self.roles.container.key(at), count, _WORD_WEIGHT)


def _one_hot(**options: Any) -> Call:
    return chain(AS_TEXT, call(OneHotEncoder, handle_unknown="infrequent_if_exist", **options))
