"""Generated code for MD5, and for bytes as hexadecimal digits."""

import math

from .arenas import allocate
from .code import Code
from .registers import Flag, Int
from .routines import routine
from .strings import Text

_HEX_PAIRS = bytes(range(256)).hex().encode()
_NOT_HEX = 0x100
_HEX_VALUES = [
    int(chr(it), 16) if it in b"0123456789abcdefABCDEF" else _NOT_HEX for it in range(256)
]

_BLOCK = 64
_FIRST_STATE = bytes.fromhex("0123456789abcdeffedcba9876543210")
_ROTATIONS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))


def hexadecimal(data: Text) -> Text:
    target = allocate(data.code, data.length * 2)
    write_hex(target, data.address, data.length)
    return Text(target, data.length * 2)


@routine
def write_hex(code: Code, target: Int, source: Int, length: Int) -> None:
    with code.count(0, length) as at:
        (target + at * 2).store((code.static(_HEX_PAIRS) + (source + at).load(1) * 2).load(2), 2)


def read_hex(target: Int, source: Int, length: int) -> Flag:
    """Make `length` bytes of twice as many digits, and say whether they were all digits."""
    code = target.code
    seen = code.variable(0)
    with code.count(0, length) as at:
        high, low = (code.look_up(_HEX_VALUES, (source + at * 2 + it).load(1)) for it in (0, 1))
        (target + at).store(high << 4 | low, 1)
        seen.value |= high | low
    return seen.value < _NOT_HEX


def md5_text(data: Text) -> Text:
    return Text(_md5(data.address, data.length), data.code.int(32))


@routine
def _md5(code: Code, address: Int, length: Int) -> Int:
    """As RFC 1321 has it. This returns the address of the digits."""
    state, tail, rest = code.local(16), code.local(2 * _BLOCK), length & _BLOCK - 1
    code.copy(state, code.static(_FIRST_STATE), 16)
    code.fill(tail, 0, 2 * _BLOCK)
    Text(address + length - rest, rest).copy_to(tail)
    (tail + rest).store(0x80, 1)
    tail_size = (rest < _BLOCK - 8).pick(_BLOCK, 2 * _BLOCK)
    (tail + tail_size - 8).store(length * 8)
    _absorb(state, address, length - rest)
    _absorb(state, tail, tail_size)
    return hexadecimal(Text(state, code.int(16))).address


@routine
def _absorb(code: Code, state: Int, blocks: Int, size: Int) -> None:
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
