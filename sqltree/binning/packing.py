"""Packing the features' bin codes into 64-bit words. A few wide columns are cheaper to move than many narrow ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from sqltree.arrays import Ints
from sqltree.syntax import sql

WORD_BITS = 62
"""The bits of a BIGINT that are used, which keeps every word and every product by a power of two positive."""
FEATURES_PER_BATCH = 32
"""The most features in one histogram query. A bundle never spans two batches."""


class BitField(NamedTuple):
    """Where a code is stored: it is `(codes<word> >> shift) & mask`."""

    word: int
    shift: int
    mask: int


@dataclass(frozen=True)
class Packing:
    """The bit fields of features with these numbers of bins."""

    n_bins: tuple[int, ...]

    @cached_property
    def bundles(self) -> list[list[int]]:
        """Groups of features whose codes share one byte, so that one GROUP BY can count the whole group."""
        bundles = []
        for start in range(0, len(self.n_bins), FEATURES_PER_BATCH):
            features = range(len(self.n_bins))[start : start + FEATURES_PER_BATCH]
            batch: list[list[int]] = []
            for feature in sorted(features, key=self._bits, reverse=True):
                with_room = next((bundle for bundle in batch if self._bits(*bundle, feature) <= 8), None)
                if with_room is None:
                    batch.append([feature])
                else:
                    with_room.append(feature)
            bundles += batch
        return bundles

    @cached_property
    def fields(self) -> dict[int, BitField]:
        """The bit field of each feature, in the order of the bits."""
        fields, word, shift = {}, 0, 0
        for bundle in self.bundles:
            if shift + self._bits(*bundle) > WORD_BITS:
                word, shift = word + 1, 0
            for feature in bundle:
                fields[feature] = BitField(word, shift, 2 ** self._bits(feature) - 1)
                shift += self._bits(feature)
        return fields

    @cached_property
    def field_array(self) -> Ints:
        """(n_features, 3) the word, shift and mask of each feature."""
        return np.array([self.fields[feature] for feature in range(len(self.n_bins))], dtype=np.int64)

    def field_of(self, bundle: Sequence[int]) -> BitField:
        """Return the bit field that spans all the features of a bundle."""
        return self.fields[bundle[0]]._replace(mask=2 ** self._bits(*bundle) - 1)

    def bits_in(self, word: int) -> int:
        return max(field.shift + field.mask.bit_length() for field in self.fields.values() if field.word == word)

    @cached_property
    def n_words(self) -> int:
        return max((field.word for field in self.fields.values()), default=0) + 1

    def _bits(self, *features: int) -> int:
        return sum((self.n_bins[feature] - 1).bit_length() for feature in features)


def word_column(index: int) -> exp.Column:
    return exp.column(f"codes{index}")


def unpack_code(words: Sequence[int], table: str) -> exp.Expr:
    """Read the code at the bit field that a joined table gives. Its `word` is one of `words`.

    (CASE splits.word WHEN 0 THEN codes0 ELSE codes1 END >> splits.shift) & splits.mask
    """
    *others, last = sorted(set(words))
    word: exp.Expr = word_column(last)
    if others:
        whens = [exp.If(this=exp.Literal.number(index), true=word_column(index)) for index in others]
        word = exp.Case(this=exp.column("word", table), ifs=whens, default=word)
    return sql("(:word >> :shift) & :mask", word=word, shift=exp.column("shift", table), mask=exp.column("mask", table))
