"""Generated code that writes a float in the fewest digits that read back as it.

The method is Raffaello Giulietti's Schubfach. As in PostgreSQL, digits that lie exactly halfway to
the next float never count as reading back. `floats.render_float` is the definition.
"""

import numpy as np
import pyarrow as pa

from ..native.buffers import Output, run_over
from ..native.code import Code
from ..native.registers import Flag, Int, Real
from ..native.routines import routine
from ..native.strings import digit_count, write_digits
from .binary_powers import binary_log, scaled_by_ten
from .columns import Chunk
from .kernels import binary_column, compute, recast, reinterpret, to_numpy

LONGEST_FLOAT = len("-2.2250738585072014e-308")


def _shortest(size: Real, is_single: Flag) -> tuple[Int, Int]:
    """The digits of a finite float above 0, and their power of ten. They may end in zeros."""
    stored = size.bits() >> 52
    fraction, lowest = size.bits() & 2**52 - 1, is_single.pick(-149, -1074)
    exponent = (stored.max(1) - is_single.pick(1075 - 29, 1075)).max(lowest)
    mantissa = (fraction | (stored > 0).pick(2**52, 0)) >> exponent - stored.max(1) + 1075
    # The neighbour below a power of two is nearer than the one above.
    is_lopsided = (fraction == 0) & (exponent > lowest)
    power = exponent * 1262611 - is_lopsided.pick(524031, 0) >> 22

    def in_quarters(offset: Int | int) -> Int:
        """The float plus so many quarters of its last bit, in quarters of the last digit.

        The lowest bit stands for all that are dropped.
        """
        factor = mantissa * 4 + offset << exponent + binary_log(-power) + 1
        product = scaled_by_ten(factor, -power)
        return product.unsigned_shift(64).narrow() | (~product.narrow().below(2)).as_int()

    below, exact, above = map(in_quarters, (is_lopsided.pick(-1, -2), 0, 2))
    whole = exact >> 2
    tens = whole.unsigned_quotient(10) * 10
    fits_down, fits_up = below < whole * 4, whole * 4 + 4 < above
    is_nearer_up = (exact & 3) + (whole & 1) > 2
    digits = whole + (fits_down ^ fits_up).select(fits_up, is_nearer_up).as_int()
    digits = (tens * 4 + 40 < above).pick(tens + 10, digits)
    return (below < tens * 4).pick(tens, digits), power


@routine
def write_float(code: Code, target: Int, value: Real, is_single: Flag) -> Int:
    """Its length. There must be room for `LONGEST_FLOAT` bytes."""

    def put(at: Int, text: bytes) -> Int:
        code.copy(at, code.static(text), len(text))
        return at + len(text) - target

    with code.when(value.is_nan()):
        code.give(put(target, b"NaN"))
    put(target, b"-")
    start = target + (value.bits() < 0).as_int()
    with code.when(~value.is_finite()):
        code.give(put(start, b"Infinity"))
    with code.when(value == 0.0):
        code.give(put(start, b"0"))

    digits, power = _shortest(abs(value), is_single)
    exponent = power + digit_count(digits) - 1
    for zeros in (16, 8, 4, 2, 1):
        shorter = digits.unsigned_quotient(10**zeros)
        digits = (shorter * 10**zeros == digits).pick(shorter, digits)
    count = digit_count(digits)
    is_plain = (exponent >= -4) & (exponent < is_single.pick(6, 15))
    with code.when(is_plain & (exponent < 0)):
        put(start, b"0.")
        write_digits(start + 2, digits, count - exponent - 1)
        code.give(start + count - exponent + 1 - target)
    leading = is_plain.pick(exponent + 1, 1)
    with code.when(is_plain & (count <= leading)):
        code.fill(start, ord("0"), leading)
        write_digits(start, digits, count)
        code.give(start + leading - target)
    write_digits(start + 1, digits, count)
    with code.count(start, start + leading) as at:
        at.store((at + 1).load(1), 1)
    put(start + leading, b".")
    end = start + count + (count > leading).as_int()
    with code.when(is_plain):
        code.give(end - target)
    end.store((exponent < 0).pick(*(int.from_bytes(it, "little") for it in (b"e-", b"e+"))), 2)
    width = digit_count(abs(exponent)).max(2)
    write_digits(end + 2, abs(exponent), width)
    return end + 2 + width - target


def float_texts(column: Chunk, *, is_single: bool) -> Chunk:
    values, is_valid = to_numpy(recast(column, pa.float64())), to_numpy(compute("is_valid", column))
    data, lengths = Output(LONGEST_FLOAT * len(column)), Output(len(column), np.int32)
    size = run_over(_write_floats, len(column), int(is_single), values, is_valid, data, lengths)
    return reinterpret(binary_column(data.array[:size], lengths.array, column), pa.string())


@routine
def _write_floats(
    code: Code, count: Int, is_single: Int, values: Int, valid: Int, data: Int, lengths: Int
) -> Int:
    size = code.variable(0)
    with code.count(0, count) as row:
        value = (values + 8 * row).load_real()
        length = write_float(data + size.value, value, is_single != 0) * (valid + row).load(1)
        (lengths + 4 * row).store(length, 4)
        size.value += length
    return size.value
