"""Generated code for MD5 and SHA-256, and for bytes as hexadecimal digits."""

import math
from collections.abc import Callable

from .arenas import allocate
from .code import Code
from .registers import Flag, Int
from .routines import routine
from .strings import Text

_HEX_PAIRS = bytes(range(256)).hex().encode()
NOT_HEX = 0x100
_HEX_VALUES = [
    int(chr(it), 16) if it in b"0123456789abcdefABCDEF" else NOT_HEX for it in range(256)
]

_BLOCK = 64
_FIRST_STATE = bytes.fromhex("0123456789abcdeffedcba9876543210")
_ROTATIONS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
_PRIMES = [n for n in range(2, 312) if all(n % factor for factor in range(2, n))]


def hexadecimal(data: Text) -> Text:
    target = allocate(data.code, data.length * 2)
    write_hex(target, data.address, data.length)
    return Text(target, data.length * 2)


@routine
def write_hex(code: Code, target: Int, source: Int, length: Int) -> None:
    with code.count(0, length) as at:
        (target + at * 2).store((code.static(_HEX_PAIRS) + (source + at).load(1) * 2).load(2), 2)


def hex_value(digit: Int) -> Int:
    """`NOT_HEX` if the byte is no digit."""
    return digit.code.look_up(_HEX_VALUES, digit)


def read_hex(target: Int, source: Int, length: Int | int) -> Flag:
    """Make `length` bytes of twice as many digits, and say whether they were all digits."""
    code = target.code
    seen = code.variable(0)
    with code.count(0, length) as at:
        high, low = (hex_value((source + at * 2 + it).load(1)) for it in (0, 1))
        (target + at).store(high << 4 | low, 1)
        seen.value |= high | low
    return seen.value < NOT_HEX


def md5_text(data: Text) -> Text:
    return Text(_md5(data.address, data.length), data.code.int(32))


def sha256(data: Text) -> Text:
    return Text(_sha256(data.address, data.length), data.code.int(32))


def _absorb(
    compress: Callable[[Int, Int, Int], None], state: Int, data: Text, bit_count: Int
) -> None:
    """All of the data, and then the padding that both digests end it with."""
    code, rest = data.code, data.length & _BLOCK - 1
    tail, tail_size = code.local(2 * _BLOCK), (rest < _BLOCK - 8).pick(_BLOCK, 2 * _BLOCK)
    code.fill(tail, 0, 2 * _BLOCK)
    Text(data.end - rest, rest).copy_to(tail)
    (tail + rest).store(0x80, 1)
    (tail + tail_size - 8).store(bit_count)
    compress(state, data.address, data.length - rest)
    compress(state, tail, tail_size)


@routine
def _md5(code: Code, address: Int, length: Int) -> Int:
    """As RFC 1321 has it. This returns the address of the digits."""
    state = code.local(16)
    code.copy(state, code.static(_FIRST_STATE), 16)
    _absorb(_compress_md5, state, Text(address, length), length * 8)
    return hexadecimal(Text(state, code.int(16))).address


@routine
def _compress_md5(code: Code, state: Int, blocks: Int, size: Int) -> None:
    """Only the lower 32 bits of each word count."""
    with code.count(blocks, blocks + size, _BLOCK) as block:
        a, b, c, d = before = [(state + at).load(4) for at in (0, 4, 8, 12)]
        for step in range(64):
            match step // 16:
                case 0:
                    mixed, word = d ^ b & (c ^ d), step
                case 1:
                    mixed, word = (c & ~d) + (b & d), 5 * step + 1
                case 2:
                    mixed, word = c ^ d ^ b, 3 * step + 5
                case _:
                    mixed, word = c ^ (b | ~d), 7 * step
            total = a + (block + word % 16 * 4).load(4) + int(abs(math.sin(step + 1)) * 2**32)
            a, b, c, d = d, b + (total + mixed).rotated_half(_ROTATIONS[step // 16][step % 4]), b, c
        for at, old, new in zip((0, 4, 8, 12), before, (a, b, c, d), strict=True):
            (state + at).store(old + new, 4)


def _root_fraction(number: int, degree: int) -> int:
    """The first 32 bits after the point. A double has 15 to spare."""
    return int(number ** (1 / degree) % 1 * 2**32)


def _swapped_half(word: Int) -> Int:
    return word.byte_swapped().unsigned_shift(32)


@routine
def _sha256(code: Code, address: Int, length: Int) -> Int:
    """As FIPS 180-4 has it. This returns the address of the digest."""
    state = allocate(code, 32)
    for at, prime in enumerate(_PRIMES[:8]):
        (state + 4 * at).store(_root_fraction(prime, 2), 4)
    _absorb(_compress_sha256, state, Text(address, length), (length * 8).byte_swapped())
    for at in range(0, 32, 4):
        (state + at).store(_swapped_half((state + at).load(4)), 4)
    return state


@routine
def _compress_sha256(code: Code, state: Int, blocks: Int, size: Int) -> None:
    """Only the lower 32 bits of each word count."""

    def rotations(word: Int, first: int, second: int) -> Int:
        return word.rotated_half(32 - first) ^ word.rotated_half(32 - second)

    def spread(word: Int, first: int, second: int, shift: int) -> Int:
        return rotations(word, first, second) ^ (word & 0xFFFFFFFF) >> shift

    with code.count(blocks, blocks + size, _BLOCK) as block:
        words = [_swapped_half((block + at).load(4)) for at in range(0, _BLOCK, 4)]
        a, b, c, d, e, f, g, h = before = [(state + at).load(4) for at in range(0, 32, 4)]
        for step, prime in enumerate(_PRIMES):
            if step == len(words):
                mixed = spread(words[-15], 7, 18, 3) + spread(words[-2], 17, 19, 10)
                words.append(words[-16] + words[-7] + mixed)
            total = h + words[step] + _root_fraction(prime, 3) + (g ^ e & (f ^ g))
            total += rotations(e, 6, 11) ^ e.rotated_half(32 - 25)
            majority = (a & b | c & (a | b)) + (rotations(a, 2, 13) ^ a.rotated_half(32 - 22))
            a, b, c, d, e, f, g, h = total + majority, a, b, c, d + total, e, f, g
        for at, (old, new) in enumerate(zip(before, (a, b, c, d, e, f, g, h), strict=True)):
            (state + 4 * at).store(old + new, 4)
