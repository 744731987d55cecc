"""Generated code for a collation's sort keys and its case. It calls ICU or the C library itself.

ICU takes longer to make a key than a sort takes to place it. So for most texts of ASCII the same
bytes are put together here, from each character's weights, which are read off its own key. A key
has the primary weights, the secondary ones and the tertiary ones, with a byte 1 between them. In
the last two, a run of the common weight is written as its length.
"""

import re
import struct
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...native.arenas import allocate
from ...native.code import Code, Variable
from ...native.registers import Bounds, Int
from ...native.routines import routine
from ...native.strings import Text
from ..codecs import codec
from ..collations import Collated
from ..collators import address_of, case_map, collator, icu_function, libc_function
from ..kernels import compute, to_numpy
from ..libraries import icu
from ..locales import Locale, Provider
from ..types import BPCHAR, CITEXT
from .forms import Coded, Dictionary, trimmed
from .site import Site

_HANDLE, _FUNCTION, _TO_UTF16, _LEVELS, _WEIGHTS = range(0, 40, 8)
"""The offsets in the table that describes a locale to the routines."""
_PLAIN_KEY = re.compile(rb"([^\x01]{1,2})(?:\x01\x05(?:\x01([\x05\xc6-\xff]))?)?", re.DOTALL)
_UNKNOWN = 1 << 23
"""In a character's weights, after two primary bytes and their count. Then comes the tertiary."""
_MOST_RANKED = 1 << 16


class _Runs(NamedTuple):
    """How one level writes a run of its common weight."""

    middle: int
    high: int
    longest: int


_COMMON = 5
_SECONDARY, _TERTIARY = _Runs(0x25, 0x45, 0x21), _Runs(0x65, 0xC5, 0x61)


def has_compiled_key(type: Collated) -> bool:
    return not (type.locale.orders_bytes or type.base.is_a(CITEXT))


def collation_key(site: Site, type: Collated, text: Text) -> Text:
    """The codec's `key_bytes`."""
    text = trimmed(text) if type.base.is_a(BPCHAR) else text
    make = _icu_key if type.locale.provider is Provider.ICU else _libc_key
    tail = text.length + 1 if type.locale.deterministic else site.code.int(0)
    address, length = make(site.constant(_table(type.locale)), text.address, text.length, tail)
    if type.locale.deterministic:
        text.copy_to(address + length)
        (address + length + text.length).store(0, 1)
    return Text(address, length + tail)


_ranks: WeakKeyDictionary[Dictionary, dict[Collated, tuple[Dictionary, bytes]]]
_ranks = WeakKeyDictionary()


def is_worth_ranking(coded: Coded) -> bool:
    return len(coded.dictionary.texts) <= _MOST_RANKED


def ranked(site: Site, type: Collated, coded: Coded) -> Coded:
    """The key of a coded text, itself as a code. Each distinct text's is made only once."""
    known = _ranks.setdefault(coded.dictionary, {})
    if type not in known:
        keys = codec(type).key_column(coded.dictionary.texts)
        distinct: Any = compute("unique", keys)
        distinct = compute("take", distinct, compute("sort_indices", distinct))
        places = to_numpy(compute("index_in", keys, value_set=distinct))
        known[type] = Dictionary(distinct), places.astype(np.int32).tobytes()
    dictionary, places = known[type]
    bounds = Bounds(0, len(dictionary.texts) - 1).rounded()
    return Coded((site.constant(places) + coded.code * 4).load(4).assume(*bounds), dictionary)


def recased_by_icu(site: Site, text: Text, function: str, name: str, options: int) -> Text:
    """By one of the functions `ucasemap_utf8...`."""
    table = struct.pack("qq", case_map(name, options), address_of(icu_function(function)))
    return Text(*_recased(site.constant(table), text.address, text.length))


@cache
def _table(locale: Locale) -> bytes:
    handle = collator(locale).handle
    if locale.provider is Provider.LIBC:
        return struct.pack("qq", handle, address_of(libc_function("strxfrm_l")))
    functions = (address_of(icu_function(it)) for it in ("ucol_getSortKey", "u_strFromUTF8"))
    levels = collator(locale).key("a").count(1) + 1
    return struct.pack("4q256I", handle, *functions, levels, *_weights(locale))


def _weights(locale: Locale) -> list[int]:
    """For each byte. Only a character that weighs the same wherever it stands has any."""
    weights, name = [_UNKNOWN] * 256, locale.name or ""
    if locale.rules or not re.fullmatch(r"((?!-u-).)*(-u(-co-\w+|-ks-level[123])*)?", name):
        return weights
    library = icu()
    own = library.Collator.createInstance(library.Locale.forLanguageTag(name))
    settings, off = library.UCollAttribute, library.UCollAttributeValue.OFF
    if own.getAttribute(settings.ALTERNATE_HANDLING) == library.UCollAttributeValue.SHIFTED or any(
        own.getAttribute(it) != off for it in (settings.CASE_FIRST, settings.FRENCH_COLLATION)
    ):
        return weights
    tailored = {it[0] for it in map(str, own.getTailoredSet()) if it.isascii()}
    for byte in range(1, 128):
        found = _PLAIN_KEY.fullmatch(collator(locale).key(chr(byte)))
        if found and chr(byte) not in tailored:
            tertiary = found[2][0] if found[2] and found[2][0] != _COMMON else 0
            weights[byte] = (
                int.from_bytes(found[1], "little") | len(found[1]) << 16 | tertiary << 24
            )
    return weights


def _append(end: Variable[Int], byte: Int | int) -> None:
    end.value.store(byte, 1)
    end.value += 1


def _write_run(end: Variable[Int], count: Int, level: _Runs, *, is_last: bool) -> None:
    code = count.code
    with code.when(count > 0):
        rest = code.variable(count - 1)
        with code.loop() as loop:
            loop.leave(rest.value < level.longest)
            _append(end, level.middle)
            rest.value -= level.longest
        _append(end, rest.value + _COMMON if is_last else level.high - rest.value)


@routine
def _icu_key(code: Code, table: Int, address: Int, length: Int, tail: Int) -> tuple[Int, Int]:
    """With its closing zero, and room for `tail` more bytes."""

    def weights(at: Int) -> Int:
        return (table + _WEIGHTS + at.load(1) * 4).load(4)

    code.poll(length >> 4)
    key = allocate(code, 3 * length + (length >> 4) + 8 + tail)
    end, seen, levels = code.variable(key), code.variable(0), (table + _LEVELS).load()
    with code.count(address, address + length) as at:
        own = weights(at)
        end.value.store(own & 0xFFFF, 2)
        end.value += own >> 16 & 3
        seen.value |= own
    with code.when((seen.value & _UNKNOWN != 0) | (length == 0)):
        code.give(*_key_from_icu(table, address, length, tail))
    with code.when(levels > 1):
        _append(end, 1)
        _write_run(end, length, _SECONDARY, is_last=True)
    with code.when(levels > 2):
        _append(end, 1)
        run = code.variable(address)
        with code.when(seen.value >> 24 != 0), code.count(address, address + length) as at:
            tertiary = weights(at) >> 24
            with code.when(tertiary != 0):
                _write_run(end, at - run.value, _TERTIARY, is_last=False)
                _append(end, tertiary)
                run.value = at + 1
        _write_run(end, address + length - run.value, _TERTIARY, is_last=True)
    _append(end, 0)
    return key, end.value - key


def _int32(word: Int) -> Int:
    return word & 0xFFFFFFFF


@routine
def _key_from_icu(code: Code, table: Int, address: Int, length: Int, tail: Int) -> tuple[Int, Int]:
    units, results = allocate(code, 2 * length + 4) + 1 & ~1, code.local(8)
    results.store(0)
    code.call_c(
        (table + _TO_UTF16).load(), units, length + 1, results, address, length, results + 4
    )
    room = code.variable(4 * length + 16)
    with code.loop():
        key = allocate(code, room.value + tail)
        arguments = (table + _HANDLE).load(), units, results.load(4), key, room.value
        size = _int32(code.call_c((table + _FUNCTION).load(), *arguments))
        with code.when(size <= room.value):
            code.give(key, size)
        room.value = size
    return address, length


@routine
def _libc_key(code: Code, table: Int, address: Int, length: Int, tail: Int) -> tuple[Int, Int]:
    code.poll(length)
    ended, room = allocate(code, length + 1), code.variable(8 * length + 16)
    Text(address, length).copy_to(ended)
    (ended + length).store(0, 1)
    with code.loop():
        key = allocate(code, room.value + tail)
        arguments = key, ended, room.value, (table + _HANDLE).load()
        size = code.call_c((table + _FUNCTION).load(), *arguments) + 1
        with code.when(size <= room.value):
            code.give(key, size)
        room.value = size
    return address, length


@routine
def _recased(code: Code, table: Int, address: Int, length: Int) -> tuple[Int, Int]:
    """No character's other case takes more than three times its bytes."""
    code.poll(length >> 2)
    target, status = allocate(code, 3 * length + 1), code.local(8)
    status.store(0)
    arguments = (table + _HANDLE).load(), target, 3 * length + 1, address, length, status
    return target, _int32(code.call_c((table + _FUNCTION).load(), *arguments))
