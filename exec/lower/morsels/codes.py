"""Numbers that stand for the values of a column, or of several together, in their order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ....values.columns import Chunk
from ....values.kernels import Numbers, compute, to_numpy
from .strips import null_of

MOST_COMBINATIONS = 2**62


class Codes(NamedTuple):
    numbers: Numbers
    size: int
    """They run from 0 to before this, and not all need be in use."""

    @staticmethod
    def of_integers(numbers: Numbers) -> "Codes":
        """NULL is 0."""
        present = numbers != null_of(numbers)
        some = numbers if present.all() else numbers[present]
        low, high = (int(some.min()) - 1, int(some.max())) if len(some) else (0, 0)
        if high - low >= MOST_COMBINATIONS:
            numbers = np.unique(numbers, return_inverse=True)[1] + 1
            return Codes(numbers * present, len(numbers) + 1)
        return Codes(np.subtract(np.maximum(numbers, low), low, dtype=np.int64), high - low + 1)

    @staticmethod
    def of_chunk(chunk: Chunk, *, ordered: bool) -> "Codes":
        """NULL is 0. Unless they are `ordered`, the others count by first appearance."""
        encoded: Any = compute("dictionary_encode", chunk)
        numbers = np.add(to_numpy(encoded.indices, -1), 1, dtype=np.int64)
        if ordered:
            ranks = to_numpy(compute("rank", encoded.dictionary)).astype(np.int64)
            numbers = np.append(0, ranks).take(numbers)
        return Codes(numbers, len(encoded.dictionary) + 1)

    def directed(self, *, descending: bool, nulls_first: bool) -> "Codes":
        numbers = self.numbers
        if nulls_first == descending:
            numbers = numbers - 1 + (numbers == 0) * self.size
        return Codes(self.size - 1 - numbers if descending else numbers, self.size)

    def dense(self) -> "Codes":
        distinct, numbers = np.unique(self.numbers, return_inverse=True)
        return Codes(numbers, max(len(distinct), 1))


def combined(codes: Sequence[Codes], length: int) -> Codes:
    """In the order of the first, then of the second, and so on."""
    packed = codes[0] if codes else Codes(np.zeros(length, np.int64), 1)
    for each in codes[1:]:
        if packed.size * each.size >= MOST_COMBINATIONS:
            packed = packed.dense()
        if packed.size * each.size >= MOST_COMBINATIONS:
            each = each.dense()
        packed = Codes(packed.numbers * each.size + each.numbers, packed.size * each.size)
    return packed
