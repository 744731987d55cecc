"""Casts of bit strings."""

from ...native.arenas import allocate
from ...native.code import Code
from ...native.digests import NOT_HEX, hex_value
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Text
from ..codecs.bits import digits_of
from ..compiled.site import Site, same_data
from ..errors import SqlError, SqlState
from ..types import BIT, INT4, INT8, VARBIT
from .declare import FITTERS, PRINTERS, READERS, CastContext, CastSite, cast, unchanged

_NIBBLES = "".join(digits_of(each, 4) for each in range(16)).encode()

cast(BIT, VARBIT, CastContext.IMPLICIT, can_fail=False, lossless=True)(unchanged)
cast(VARBIT, BIT, CastContext.IMPLICIT, can_fail=False, lossless=True)(unchanged)


@cast(INT4, BIT, CastContext.EXPLICIT, can_fail=False, contextual=True)
@cast(INT8, BIT, CastContext.EXPLICIT, can_fail=False, contextual=True)
def lowest_bits(site: CastSite, number: int) -> str:
    return digits_of(number, max(site.target.modifier, 1))


def _number(site: Site, bits: Text) -> Int:
    width, number = 8 * site.result.size, site.code.variable(0)
    site.fail_if(bits.length > width)
    with site.code.count(bits.address, bits.end) as at:
        number.value = number.value << 1 | at.load(1) & 1
    return number.value << 64 - width >> 64 - width


@cast(BIT, INT4, CastContext.EXPLICIT, contextual=True, compiled=_number)
@cast(BIT, INT8, CastContext.EXPLICIT, contextual=True, compiled=_number)
def number_of(site: CastSite, bits: str) -> int:
    width = 8 * site.target.size
    if len(bits) > width:
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, f"{site.target.sql_name} out of range")
    number = int(bits or "0", 2)
    return number - (number >> width - 1 << width)


def _read(site: Site, text: Text) -> Text:
    mark = (text.length > 0).pick(text.byte(0) | 0x20, 0)
    digits = text.slice(((mark == ord("x")) | (mark == ord("b"))).as_int())
    address, length, is_valid = _bits_of(digits.address, digits.length, mark == ord("x"))
    site.fail_if(~is_valid)
    return Text(address, length)


@routine
def _bits_of(code: Code, address: Int, length: Int, is_hex: Flag) -> tuple[Int, Int, Flag]:
    with code.when(~is_hex):
        wrong = Text(address, length).search(lambda lanes: ~(lanes - ord("0")).below(2))
        code.give(address, length, wrong == length)
    target, seen = allocate(code, 4 * length), code.variable(0)
    with code.count(0, length) as at:
        value = hex_value((address + at).load(1))
        (target + 4 * at).store((code.static(_NIBBLES) + 4 * (value & 15)).load(4), 4)
        seen.value |= value
    return target, 4 * length, seen.value < NOT_HEX


def _fit(site: Site, bits: Text) -> Text:
    code, length = site.code, site.result.modifier
    if not site.is_explicit:
        site.fail_if(bits.length != length if site.result.is_a(BIT) else bits.length > length)
    kept = bits.slice(0, bits.length.min(length))
    if not site.result.is_a(BIT):
        return kept
    target = allocate(code, length)
    code.fill(target, ord("0"), length)
    kept.copy_to(target)
    return Text(target, code.int(length))


for each in (BIT.oid, VARBIT.oid):
    PRINTERS[each], READERS[each], FITTERS[each] = same_data, _read, _fit
