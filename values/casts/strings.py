"""The casts to and from strings that do more, or apply sooner, than printing and reading."""

from itertools import pairwise
from operator import methodcaller

from ...native.arenas import allocate
from ...native.characters import character_offset, continues_character
from ...native.code import Code
from ...native.digests import hexadecimal, read_hex, write_hex
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Text, concatenated
from ..codecs import codec
from ..codecs.binary import uuid_of
from ..codecs.strings import MAX_NAME_BYTES, char_of_byte, clip_name
from ..collations import COLLATED
from ..compiled.forms import Uuid, trimmed
from ..compiled.site import Site, only_if, same_data
from ..integers import checked, wrapped
from ..types import (
    BOOL,
    BPCHAR,
    BYTEA,
    CHAR,
    CITEXT,
    INT4,
    NAME,
    PG_NODE_TREE,
    REGCLASS,
    TEXT,
    UNKNOWN,
    UUID,
    VARCHAR,
)
from ..volatility import Volatility
from .declare import FITTERS, PRINTERS, READERS, CastContext, CastSite, cast, unchanged

IMPLICIT, ASSIGNMENT, EXPLICIT = CastContext

for source, target in ((TEXT, VARCHAR), (VARCHAR, TEXT), (NAME, TEXT), (PG_NODE_TREE, TEXT)):
    cast(source, target, IMPLICIT, can_fail=False, lossless=True)(unchanged)
cast(NAME, VARCHAR, ASSIGNMENT, can_fail=False, lossless=True)(unchanged)
cast(NAME, BPCHAR, ASSIGNMENT, can_fail=False)(unchanged)


def _fit(site: Site, value: Text) -> Text:
    width = site.code.int(site.result.modifier - 4)
    is_long = value.length > width
    [end] = site.code.provided(is_long, lambda: [character_offset(value, width)])
    kept = value.slice(0, is_long.pick(end, value.length))
    if not site.is_explicit:
        with site.code.when(is_long):
            site.fail_if(trimmed(value).length > end)
    return trimmed(kept) if site.result.is_a(BPCHAR) else kept


def _print(site: Site, value: Text) -> Text:
    return value


FITTERS[VARCHAR.oid] = FITTERS[BPCHAR.oid] = _fit
PRINTERS.update(dict.fromkeys((TEXT.oid, VARCHAR.oid, BPCHAR.oid, NAME.oid, UNKNOWN.oid), _print))


def _without_padding(site: Site, value: Text) -> Text:
    return trimmed(value)


@cast(BPCHAR, TEXT, IMPLICIT, can_fail=False, lossless=True, compiled=_without_padding)
@cast(BPCHAR, VARCHAR, IMPLICIT, can_fail=False, lossless=True, compiled=_without_padding)
def without_padding(value: str) -> str:
    return value.rstrip(" ")


@cast(BPCHAR, NAME, IMPLICIT, can_fail=False)
def padded_to_name(value: str) -> str:
    return clip_name(value).rstrip(" ")


def _clip_name(site: Site, value: Text) -> Text:
    end = site.code.variable(value.length.min(MAX_NAME_BYTES))
    with site.code.loop() as loop:
        loop.leave((end.value == value.length) | ~continues_character(value.byte(end.value)))
        end.value -= 1
    return value.slice(0, end.value)


def _look_up_relation(site: CastSite, value: str) -> int:
    return site.environment.object_oid(REGCLASS, value)


for source in (TEXT, VARCHAR):
    cast(source, BPCHAR, IMPLICIT, can_fail=False)(unchanged)
    cast(source, NAME, IMPLICIT, can_fail=False, compiled=_clip_name)(clip_name)
    cast(source, REGCLASS, IMPLICIT, volatility=Volatility.STABLE, contextual=True)(
        _look_up_relation
    )


def _boolean_to_string(value: bool) -> str:
    return "true" if value else "false"


def _spell_boolean(site: Site, value: Flag) -> Text:
    return Text.static(site.code, b"truefalse").slice(value.pick(0, 4), value.pick(4, 9))


def _byte_to_string(value: str) -> str:
    return codec(CHAR).render(value)


def _string_to_byte(value: str) -> str:
    return codec(CHAR).parse(value)


for string in (TEXT, VARCHAR, BPCHAR):
    cast(BOOL, string, ASSIGNMENT, can_fail=False, lossless=True, compiled=_spell_boolean)(
        _boolean_to_string
    )
    cast(CHAR, string, IMPLICIT if string is TEXT else ASSIGNMENT, can_fail=False)(_byte_to_string)
    cast(string, CHAR, ASSIGNMENT, can_fail=False)(_string_to_byte)


@cast(CHAR, INT4, EXPLICIT, can_fail=False)
def byte_to_integer(value: str) -> int:
    return wrapped(ord(value or "\0"), CHAR)


@cast(INT4, CHAR, EXPLICIT)
def integer_to_byte(value: int) -> str:
    return char_of_byte(checked(value, CHAR) % 256)


def _print_uuid(site: Site, value: Uuid) -> Text:
    return Text(_uuid_text(value.first, value.last), site.code.int(36))


@routine
def _uuid_text(code: Code, first: Int, last: Int) -> Int:
    data, digits, target = code.local(16), code.local(32), allocate(code, 36)
    data.store(first)
    (data + 8).store(last)
    write_hex(digits, data, code.int(16))
    code.fill(target, ord("-"), 36)
    for hyphens, (start, stop) in enumerate(pairwise((0, 8, 12, 16, 20, 32))):
        code.copy(target + start + hyphens, digits + start, stop - start)
    return target


def _read_uuid(site: Site, text: Text) -> Uuid:
    first, last, is_valid = uuid_of(text.address, text.length)
    site.fail_if(~is_valid)
    return Uuid(first, last)


@only_if(lambda facts: facts.setting("bytea_output") == "hex")
def _print_bytes(site: Site, data: Text) -> Text:
    return concatenated(Text.static(site.code, b"\\x"), hexadecimal(data))


def _read_bytes(site: Site, text: Text) -> Text:
    is_hex = text.starts_with(Text.static(site.code, b"\\x"))
    site.decline_if(~is_hex & (text.search(lambda lanes: lanes.equal(ord("\\"))) < text.length))
    data = from_hex_form(site, text.slice(is_hex.pick(2, text.length)))
    return Text(is_hex.pick(data.address, text.address), is_hex.pick(data.length, text.length))


def from_hex_form(site: Site, digits: Text) -> Text:
    size = digits.length >> 1
    target = allocate(site.code, size)
    site.decline_if(~read_hex(target, digits.address, size) | (digits.length & 1 != 0))
    return Text(target, size)


PRINTERS[UUID.oid], READERS[UUID.oid] = _print_uuid, _read_uuid
PRINTERS[BYTEA.oid], READERS[BYTEA.oid] = _print_bytes, _read_bytes


for each in (TEXT, VARCHAR):
    cast(CITEXT, each, CastContext.IMPLICIT, can_fail=False)(unchanged)
    cast(each, CITEXT, CastContext.ASSIGNMENT, can_fail=False)(unchanged)
cast(BPCHAR, CITEXT, CastContext.ASSIGNMENT, can_fail=False)(methodcaller("rstrip", " "))
cast(BOOL, CITEXT, ASSIGNMENT, can_fail=False, compiled=_spell_boolean)(_boolean_to_string)

PRINTERS[COLLATED.oid] = READERS[COLLATED.oid] = same_data
