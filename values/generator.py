"""A session's random numbers. Once it is seeded, they are the ones that PostgreSQL gives."""

import math
from random import Random

from ..native.code import Code
from ..native.memory import PADDING, Pinned, bytes_at
from ..native.registers import Int
from ..native.routines import routine

STATE_SIZE = 16
_WORD = 2**64


class RandomNumbers:
    def __init__(self) -> None:
        self._unseeded = Random()
        self.state: Pinned | None = None
        """Once it is seeded, the words that `draw` and this class both advance."""

    def seed(self, seed: float) -> None:
        """`seed` is from -1 to 1."""
        first = int((2**52 - 1) * seed)
        self.state = self.state or Pinned(bytearray(STATE_SIZE + PADDING), is_padded=True)
        words = bytes_at(self.state.address, STATE_SIZE).cast("Q")
        words[0], words[1] = _split_mix(first, 1), _split_mix(first, 2)

    def share(self) -> None:
        """Make generated code draw from this one sequence, so that a new seed reaches it."""
        if self.state is None:
            self.seed(self._unseeded.uniform(-1, 1))

    def _word(self) -> int:
        """By Blackman and Vigna's xoroshiro128**."""
        if self.state is None:
            return self._unseeded.getrandbits(64)
        words = bytes_at(self.state.address, STATE_SIZE).cast("Q")
        low, mixed = words[0], words[0] ^ words[1]
        words[0], words[1] = _rotated(low, 24) ^ mixed ^ (mixed << 16) % _WORD, _rotated(mixed, 37)
        return _rotated(low * 5 % _WORD, 7) * 9 % _WORD

    def fraction(self) -> float:
        """At least 0 and less than 1."""
        return (self._word() >> 12) / 2**52

    def up_to(self, highest: int) -> int:
        """A random integer from 0 to `highest`, which has at most 64 bits."""
        while highest:
            drawn = self._word() >> (64 - highest.bit_length())
            if drawn <= highest:
                return drawn
        return 0

    def normal(self) -> float:
        """A normally distributed number, by the Box-Muller transform."""
        radius, turn = 1 - self.fraction(), 1 - self.fraction()
        return math.sqrt(-2 * math.log(radius)) * math.sin(2 * math.pi * turn)


def _split_mix(seed: int, step: int) -> int:
    """SplitMix64's output after so many steps."""
    word = (seed + step * 0x9E3779B97F4A7C15) % _WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % _WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % _WORD
    return word ^ word >> 31


def _rotated(word: int, bits: int) -> int:
    return (word << bits | word >> (64 - bits)) % _WORD


@routine
def draw(code: Code, state: Int) -> Int:
    """The generator's next word, in generated code."""

    def rotated(word: Int, bits: int) -> Int:
        return word << bits | word.unsigned_shift(64 - bits)

    low = state.load()
    mixed = low ^ (state + 8).load()
    state.store(rotated(low, 24) ^ mixed ^ mixed << 16)
    (state + 8).store(rotated(mixed, 37))
    return rotated(low * 5, 7) * 9
