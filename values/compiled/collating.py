"""Generated code for a collation's sort keys and its case. It calls ICU or the C library itself.

ICU takes longer to make a key than a sort takes to place it. So for most Latin, Greek and Cyrillic
texts the same bytes are put together here, from each character's weights, which are read off its
own key. A key has the primary weights, the secondary ones and the tertiary ones, with a byte 1
between them. In the first, a run of Greek or Cyrillic letters has their shared first byte only
once. In the last two, a run of the common weight is written as its length.
"""

import re
import struct
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from ...native.arenas import allocate
from ...native.code import Code, Variable
from ...native.registers import Bounds, Int
from ...native.routines import routine
from ...native.strings import Text
from ..codecs import codec
from ..collations import Collated
from ..collators import IcuCollator, address_of, case_map, collator, icu_function, libc_function
from ..kernels import compute, to_numpy
from ..locales import Locale, LocaleProvider
from ..types import BPCHAR, CITEXT, JSONB
from .forms import Coded, Dictionary, trimmed
from .site import Site

_HANDLE, _FUNCTION, _TO_UTF16, _LEVELS, _WEIGHTS = range(0, 40, 8)
"""The offsets in the table that describes a locale to the routines."""
_PLAIN_KEY = re.compile(
    rb"(?P<primary>[^\x01]{1,2})(?:\x01(?:\x05|\x45(?P<accent>[\x46-\xff]))"
    rb"(?:\x01(?:(?(accent)\x06|\x05)|(?P<case>[\xc6-\xff])(?(accent)\x05)))?)?",
    re.DOTALL,
)
"""That of a character with common weights, but for its case and for one accent after it."""
_POINTS = (*range(1, 0x80), *range(0xC0, 0x240), *range(0x388, 0x3CF), *range(0x400, 0x500))
_COUNT, _SHARES, _UNKNOWN, _CASE, _ACCENT = 16, 18, 23, 24, 32
"""The places in a character's word, which starts with up to two primary bytes."""
_BEFORE_LOWER, _BEFORE_HIGHER = 3, 0xFF
"""These end a run of primary weights that share their first byte."""
_MOST_RANKED = 1 << 16


class _Runs(NamedTuple):
    """How one level writes a run of its common weight."""

    middle: int
    high: int
    longest: int


_COMMON = 5
_SECONDARY, _TERTIARY = _Runs(0x25, 0x45, 0x21), _Runs(0x65, 0xC5, 0x61)


def has_compiled_key(type: Collated) -> bool:
    return not (type.locale.orders_bytes or type.base.is_a(CITEXT, JSONB))


def collation_key(site: Site, type: Collated, text: Text) -> Text:
    """The codec's `key_bytes`."""
    text = trimmed(text) if type.base.is_a(BPCHAR) else text
    make = _icu_key if type.locale.provider is LocaleProvider.ICU else _libc_key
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
    if locale.provider is LocaleProvider.LIBC:
        return struct.pack("qq", handle, address_of(libc_function("strxfrm_l")))
    functions = (address_of(icu_function(it)) for it in ("ucol_getSortKey", "u_strFromUTF8"))
    levels = collator(locale).key("a").count(1) + 1
    return np.array([handle, *functions, levels, *_weights(locale)], np.int64).tobytes()


def _weights(locale: Locale) -> list[int]:
    """By code point. Only a character that weighs the same wherever it stands has any."""
    weights, own = [1 << _UNKNOWN] * (_POINTS[-1] + 1), cast(IcuCollator, collator(locale))
    known = set(map(chr, _POINTS if own.has_usual_settings() else ()))
    for character in known - {each[0] for each in own.tailored() if known.issuperset(each)}:
        if found := _PLAIN_KEY.fullmatch(own.key(character)):
            primary, accent, case = (int.from_bytes(it or b"", "little") for it in found.groups())
            count = len(found["primary"])
            weights[ord(character)] = primary | count << _COUNT | case << _CASE | accent << _ACCENT
            if len(own.key(character * 2).partition(b"\1")[0]) < 2 * count:
                weights[ord(character)] |= 1 << _SHARES
    return weights


@contextmanager
def _each_weight(table: Int, text: Text) -> Generator[Int]:
    code = table.code
    at, point = code.variable(text.address), code.variable(0)
    with code.loop() as loop:
        loop.leave(at.value >= text.end)
        point.value = byte = at.value.load(1)
        at.value += 1
        with code.when(byte >= 0x80):
            decoded = (byte & 0x1F) << 6 | at.value.load(1) & 0x3F
            point.value = (byte.between(0xC0, 0xDF) & (decoded <= _POINTS[-1])).pick(decoded, 0)
            at.value += 1
        yield (table + _WEIGHTS + point.value * 8).load()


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
    code.poll(length >> 4)
    text, key = Text(address, length), allocate(code, 6 * length + 8 + tail)
    end, seen, levels = code.variable(key), code.variable(0), (table + _LEVELS).load()
    count, shared = code.variable(0), code.variable(0)
    with _each_weight(table, text) as own:
        lead = own & 0xFF
        with code.when((shared.value != 0) & (lead != shared.value)):
            _append(end, (lead < shared.value).pick(_BEFORE_LOWER, _BEFORE_HIGHER))
        skipped = ((shared.value != 0) & (lead == shared.value)).as_int()
        end.value.store((own & 0xFFFF) >> skipped * 8, 2)
        end.value += (own >> _COUNT & 3) - skipped
        shared.value = (own & 1 << _SHARES != 0).pick(lead, 0)
        seen.value |= own
        count.value += 1
    with code.when((seen.value & 1 << _UNKNOWN != 0) | (length == 0)):
        code.give(*_key_from_icu(table, address, length, tail))
    with code.when(levels > 1):
        _append(end, 1)
        run = code.variable(count.value)
        with code.when(seen.value >> _ACCENT != 0):
            run.value = 0
            with _each_weight(table, text) as own:
                run.value += 1
                with code.when(own >> _ACCENT != 0):
                    _write_run(end, run.value, _SECONDARY, is_last=False)
                    _append(end, own >> _ACCENT)
                    run.value = 0
                    count.value += 1  # An accent has a tertiary weight too.
        _write_run(end, run.value, _SECONDARY, is_last=True)
    with code.when(levels > 2):
        _append(end, 1)
        with code.when(seen.value >> _CASE & 0xFF != 0):
            count.value = 0
            with _each_weight(table, text) as own:
                with code.when(own >> _CASE & 0xFF != 0):
                    _write_run(end, count.value, _TERTIARY, is_last=False)
                    _append(end, own >> _CASE & 0xFF)
                    count.value = -1
                count.value += (own >> _ACCENT != 0).as_int() + 1
        _write_run(end, count.value, _TERTIARY, is_last=True)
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
