"""Making UUIDs, and reading their version and time."""

import secrets
import threading
import time
from functools import partial

import numpy as np

from ...native.memory import bytes_at
from ...native.registers import Int
from ..compiled.forms import Uuid
from ..compiled.site import Site
from ..datum import Interval
from ..errors import SqlError, SqlState
from ..types import INT2, INTERVAL, TIMESTAMPTZ, UUID
from ..volatility import Volatility
from . import builtin
from .declare import CallSite, function

_GREGORIAN_REFORM = -12219292800_000000
"""Where version 1 counts from, as a timestamptz."""
_POOL_BYTES = 4096
_TICKS_PER_MILLISECOND = 4096
"""Version 7 spends twelve bits on the fraction of a millisecond."""


def _stamped(bits: int, version: int) -> bytes:
    return (bits & ~(0xF << 76 | 0b11 << 62) | version << 76 | 0b10 << 62).to_bytes(16)


def _refill(_: object, pool: int) -> None:
    bytes_at(pool, _POOL_BYTES)[:] = secrets.token_bytes(_POOL_BYTES)


def _refill_in_order(_: object, pool: int) -> None:
    _refill(_, pool)
    count = _POOL_BYTES // 16
    ticks = _CLOCK.tick(count) + np.arange(count)
    milliseconds, fractions = np.divmod(ticks, _TICKS_PER_MILLISECOND)
    np.frombuffer(bytes_at(pool, _POOL_BYTES), ">i8")[-2::-2] = milliseconds << 16 | fractions


def _draw_uuid(version: int, site: Site) -> Uuid:
    """Its bits come from the system, as the definition's do, but for many UUIDs at a time."""
    code, pool, left = site.code, site.memory(_POOL_BYTES), site.memory(8)
    if version == 7:
        site.keep_row_order()
    with code.when(left.load() == 0, rarely=True):
        code.request(_refill_in_order if version == 7 else _refill, pool)
        left.store(_POOL_BYTES)
    left.store(left.load() - 16)
    bits = pool + left.load()
    (bits + 6).store((bits + 6).load(1) & 0x0F | version << 4, 1)
    (bits + 8).store((bits + 8).load(1) & 0x3F | 0x80, 1)
    return Uuid(bits.load(), (bits + 8).load())


_volatile = partial(function, can_fail=False, volatility=Volatility.VOLATILE)
draw_random_uuid = partial(_draw_uuid, 4)
_random = partial(_volatile, compiled=draw_random_uuid)


@_random("gen_random_uuid", [], UUID)
@_random("uuidv4", [], UUID)
def random_uuid() -> bytes:
    return _stamped(secrets.randbits(128), 4)


class _AscendingClock:
    """The present in ticks, and never the same tick twice."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = 0

    def tick(self, count: int = 1) -> int:
        """The first of so many."""
        with self._lock:
            first = max(time.time_ns() * _TICKS_PER_MILLISECOND // 10**6, self._last + 1)
            self._last = first + count - 1
            return first


_CLOCK = _AscendingClock()


def _at_tick(tick: int) -> bytes:
    milliseconds, fraction = divmod(tick, _TICKS_PER_MILLISECOND)
    if not 0 <= milliseconds < 2**48:
        raise SqlError(
            SqlState.DATETIME_FIELD_OVERFLOW, "timestamp out of range for UUID version 7"
        )
    return _stamped(milliseconds << 80 | fraction << 64 | secrets.randbits(64), 7)


@_volatile("uuidv7", [], UUID, compiled=partial(_draw_uuid, 7))
def ordered_uuid() -> bytes:
    return _at_tick(_CLOCK.tick())


@function(
    "uuidv7", [INTERVAL], UUID, volatility=Volatility.VOLATILE, contextual=True, names=("shift",)
)
def shifted_uuid(site: CallSite, shift: Interval) -> bytes:
    tick = _CLOCK.tick()
    now = tick * 1000 // _TICKS_PER_MILLISECOND
    plus = builtin("+", TIMESTAMPTZ, INTERVAL)
    then = plus.definition(CallSite(site.environment, plus.parameters, TIMESTAMPTZ), now, shift)
    assert isinstance(then, int)
    return _at_tick(tick + (then - now) * _TICKS_PER_MILLISECOND // 1000)


def _version(site: Site, uuid: Uuid) -> Int:
    site.null_if(uuid.last & 0xC0 != 0x80)
    return uuid.first >> 52 & 0xF


@function("uuid_extract_version", [UUID], INT2, can_fail=False, compiled=_version)
def version_of(uuid: bytes) -> int | None:
    return uuid[6] >> 4 if uuid[8] >> 6 == 0b10 else None


def _time(site: Site, uuid: Uuid) -> Int:
    version, bits = _version(site, uuid), uuid.first.byte_swapped()
    site.null_if((version != 1) & (version != 7))
    ticks = (bits & 0xFFF) << 48 | (bits >> 16 & 0xFFFF) << 32 | bits.unsigned_shift(32)
    return (version == 1).pick(ticks // 10 + _GREGORIAN_REFORM, bits.unsigned_shift(16) * 1000)


@function("uuid_extract_timestamp", [UUID], TIMESTAMPTZ, can_fail=False, compiled=_time)
def time_of(uuid: bytes) -> int | None:
    match version_of(uuid):
        case 1:
            return (
                int.from_bytes(uuid[6:8] + uuid[4:6] + uuid[:4]) % 2**60 // 10 + _GREGORIAN_REFORM
            )
        case 7:
            return int.from_bytes(uuid[:6]) * 1000
        case _:
            return None
