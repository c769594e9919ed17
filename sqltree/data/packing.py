"""Where each feature's code lies in the 64-bit words of the working table. Few wide columns are cheap to move."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from sqltree.arrays import Ints
from sqltree.syntax import sql

WORD_BITS = 62
BLOCK = 32
"""Features are bundled, and counted, this many at a time."""


class Place(NamedTuple):
    """A code is `(word >> shift) & mask`."""

    word: int
    shift: int
    mask: int


@dataclass(frozen=True)
class Layout:
    """The packing of features that have these numbers of codes."""

    sizes: tuple[int, ...]

    @cached_property
    def bundles(self) -> list[list[int]]:
        """The features, in groups that lie side by side in one byte, so that one GROUP BY can count a whole group."""
        bundles = []
        for start in range(0, len(self.sizes), BLOCK):
            block: list[list[int]] = []
            for feature in sorted(range(len(self.sizes))[start : start + BLOCK], key=self._bits, reverse=True):
                roomy = next((bundle for bundle in block if self._bits(*bundle, feature) <= 8), None)
                if roomy is None:
                    block.append(roomy := [])
                roomy.append(feature)
            bundles += block
        return bundles

    @cached_property
    def places(self) -> dict[int, Place]:
        """For each feature, in the order of the bits."""
        places, word, shift = {}, 0, 0
        for bundle in self.bundles:
            if shift + self._bits(*bundle) > WORD_BITS:
                word, shift = word + 1, 0
            for feature in bundle:
                places[feature] = Place(word, shift, 2 ** self._bits(feature) - 1)
                shift += self._bits(feature)
        return places

    def place_of(self, bundle: Sequence[int]) -> Place:
        return self.places[bundle[0]]._replace(mask=2 ** self._bits(*bundle) - 1)

    def bits_in(self, word: int) -> int:
        return max(place.shift + place.mask.bit_length() for place in self.places.values() if place.word == word)

    def _bits(self, *features: int) -> int:
        return sum((self.sizes[feature] - 1).bit_length() for feature in features)

    @cached_property
    def offsets(self) -> Ints:
        """With all features' codes in one row of cells, where each feature starts, and then where the row ends."""
        return np.cumsum([0, *self.sizes], dtype=np.int64)

    def words(self) -> list[exp.Expr]:
        return [word(i) for i in range(max((place.word for place in self.places.values()), default=0) + 1)]


def word(index: int) -> exp.Column:
    return exp.column(f"codes{index}")


def unpack(words: Sequence[int], table: str) -> exp.Expr:
    """The code at the place that a joined table gives in `word`, `shift` and `mask`; `word` is one of `words`."""
    *others, last = sorted(set(words))
    whens = [exp.If(this=exp.Literal.number(i), true=word(i)) for i in others]
    chosen = exp.Case(this=exp.column("word", table), ifs=whens, default=word(last)) if others else word(last)
    return sql(
        "(:word >> :shift) & :mask", word=chosen, shift=exp.column("shift", table), mask=exp.column("mask", table)
    )
