"""HyperLogLog: a small summary of a set of values that merges, and estimates its size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .hashing import Hashes

_PLACE_BITS = 12
_REGISTERS = 1 << _PLACE_BITS
"""For a standard error of 1.6%."""
_WEIGHTS = np.exp2(-np.arange(256.0))


@dataclass(frozen=True, slots=True)
class Sketch:
    registers: bytes

    @staticmethod
    def of(batches: Iterable[Hashes]) -> Sketch:
        registers = np.zeros(_REGISTERS, np.uint8)
        for hashes in batches:
            places = (hashes >> np.uint64(64 - _PLACE_BITS)).view(np.int64)
            # A float's exponent tells how many of the 52 other bits are leading zeros.
            rest = (hashes & np.uint64((1 << 64 - _PLACE_BITS) - 1)).view(np.int64) | 1
            ranks = 1075 - (rest.astype(np.float64).view(np.int64) >> 52)
            np.maximum.at(registers, places, ranks.astype(np.uint8))
        return Sketch(registers.tobytes())

    @staticmethod
    def union(sketches: Iterable[Sketch]) -> Sketch:
        registers = np.zeros(_REGISTERS, np.uint8)
        for sketch in sketches:
            np.maximum(registers, np.frombuffer(sketch.registers, np.uint8), out=registers)
        return Sketch(registers.tobytes())

    def estimate(self) -> int:
        empty = self.registers.count(0)
        if empty > _REGISTERS // 20:
            return round(_REGISTERS * math.log(_REGISTERS / empty))
        total = float(_WEIGHTS[np.frombuffer(self.registers, np.uint8)].sum())
        return round(0.7213 * _REGISTERS**2 / total)
