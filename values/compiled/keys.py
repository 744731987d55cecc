"""Compares, hashes and orders values in generated code.

A value's key is a few words or texts that are equal and ordered, in turn, as SQL has the values.
Types that `need_surrogate` are first turned into bytes by the function `$key`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

from ...native.registers import WORD, Bounds, Flag, Int, Real
from ...native.strings import Text, mix
from ..codecs import codec
from ..temporal.gregorian import DAY
from ..types import BPCHAR, BYTEA, HSTORE, NUMERIC, Category, Type
from .decimals import Fixed, Varying
from .forms import Coded, Form, IntervalParts, Uuid, Value, general_form, provided, trimmed

KeyPart: TypeAlias = Int | Text

_SIGN = -(1 << 63)
_NAN_KEY = 0x7FF8 << 48


def needs_surrogate(type: Type, *, ordered: bool) -> bool:
    if general_form(type).kind is not Text or codec(type).key_is_value or type.is_a(BPCHAR):
        return False
    return ordered or not (type.category is Category.ENUM or type.is_a(HSTORE))


def cheap_to_key(value: Value) -> Value:
    """The value itself, or its key as bytes if that takes work, for an operator to keep."""
    return value.map(BYTEA, Varying.key) if isinstance(value.data, Varying) else value


def key_of(value: Value) -> list[KeyPart]:
    """The value is not NULL."""
    match data := value.data:
        case Int():
            return [data]
        case Flag():
            return [data.unknown().as_int()]
        case Coded():
            return [data.code]
        case Real():
            bits = (data + 0.0).bits()
            return [data.is_nan().pick(_NAN_KEY, bits ^ (bits >> 63).unsigned_shift(1))]
        case Fixed():
            return _halves(data.digits)
        case Varying():
            return [data.key()]
        case Uuid():
            return [data.first.byte_swapped() ^ _SIGN, data.last.byte_swapped() ^ _SIGN]
        case IntervalParts():
            return _halves(length_of(data))
        case _:
            return [trimmed(data) if value.type.is_a(BPCHAR) and value.type.modifier < 0 else data]


def length_of(span: IntervalParts) -> Int:
    """In microseconds, with months of 30 days. Infinities have extreme fields, so they order."""
    days, _ = (span.months * 30 + span.days).exactly("*", DAY)
    return days.exactly("+", span.microseconds)[0]


def _halves(number: Int) -> list[KeyPart]:
    if number.bounds.within(WORD):
        return [number.narrow()]
    return [(number >> 64).narrow(), number.narrow() ^ _SIGN]


def equal(left: Value, right: Value) -> Flag:
    """Compares two values of one type. As for `less`, neither is NULL."""
    a, b = _alike(left, right)
    match a.data:
        case Varying():
            return a.data.compare(b.data) == 0
        case Uuid():
            return (a.data.first == b.data.first) & (a.data.last == b.data.last)
        case _:
            x, y = _comparable(a), _comparable(b)
            return x.equals(y) if isinstance(x, Text) else x == y


def less(left: Value, right: Value) -> Flag:
    a, b = _alike(left, right)
    if isinstance(a.data, Real):
        return ~(a.data >= b.data) & ~a.data.is_nan()
    x, y = _comparable(a), _comparable(b)
    return x.compare(y) < 0 if isinstance(x, Text | Varying) else x < y


def _alike(left: Value, right: Value) -> tuple[Value, Value]:
    a: Any = left.data
    b: Any = right.data
    if isinstance(a, Coded) and isinstance(b, Coded) and a.dictionary is b.dictionary:
        return left, right
    if isinstance(a, Fixed) and isinstance(b, Fixed):
        scale = max(a.scale, b.scale)
        if a.has_room(scale) and b.has_room(scale):
            return replace(left, data=a.at_scale(scale)), replace(right, data=b.at_scale(scale))
    if isinstance(a, Fixed | Varying):
        return replace(left, data=a.varying()), replace(right, data=right.data.varying())
    return present(left).decoded(), present(right).decoded()


def _comparable(value: Value) -> Any:
    match data := value.data:
        case Fixed():
            return data.digits
        case IntervalParts():
            return length_of(data)
        case Varying():
            return data
        case Uuid():
            return data.first.byte_swapped().wide() << 64 ^ (
                data.last.byte_swapped().unsigned_wide() ^ -(1 << 127)
            )
        case _:
            return key_of(value)[0]


def present(value: Value) -> Value:
    """The value, where it is known not to be NULL."""
    return Value.of(value.type, value.data)


def same(left: Value, right: Value) -> Flag:
    """IS NOT DISTINCT FROM."""
    both = ~(left.null | right.null)
    [matches] = left.code.provided(both, lambda: [equal(left, right)])
    return both & matches | left.null & right.null


def as_form(value: Value, form: Form) -> tuple[Value, Flag]:
    """A value that equals this one and has `form`'s key, and whether there can be any."""
    data, code = value.data, value.code
    possible = code.flag(True)
    if isinstance(data, Fixed | Varying) and form.kind is Fixed:
        scale = cast(int, form.detail)
        if isinstance(data, Fixed) and data.scale <= scale and data.has_room(scale):
            digits = data.at_scale(scale).digits
        else:
            results = code.provided(~value.null, lambda: data.varying().at_scale(scale))
            digits, possible = cast(tuple[Int, Flag], results)
        data = Fixed(digits, scale, code.int(scale))
    elif form.kind is Text:
        own = value.map(BYTEA, lambda it: it.varying().key()) if value.type.is_a(NUMERIC) else value
        own = own.decoded()
        data = own.map(own.type, trimmed).data if own.type.is_a(BPCHAR) else own.data
    parts = list(Value.of(form.type, data).parts)
    for at, bounds in enumerate(form.bounds[: 1 if form.kind is Fixed else None]):
        if bounds and isinstance(part := parts[at], Int):
            possible &= part.between(*bounds)
            parts[at] = part.widened(bounds)
    if not form.nullable:
        return form.assemble(parts, value.null), possible & ~value.null
    return form.assemble(parts, value.null.unknown()), possible | value.null


def parts_of(value: Value, *, descending: bool = False, nulls_first: bool = False) -> list[KeyPart]:
    """The key of a value that may be NULL. The caller reverses the order of a descending one.

    Its bounds follow from the value's form alone, so that all values of a form are packed alike.
    """
    if value.null.is_never:
        return key_of(value)
    null, is_low = value.null.unknown(), nulls_first != descending
    if isinstance(value.data, Text | Varying):
        text = provided(~null, lambda: Value.of(BYTEA, key_of(value)[0])).data
        parts: list[KeyPart] = [Text(text.address, null.pick(0, text.length))]
    else:
        numbers = cast(list[Int], key_of(value))
        low, high = numbers[0].bounds
        if len(numbers) == 1 and low > WORD.low and high < WORD.high:
            return [null.pick(low - 1 if is_low else high + 1, numbers[0])]
        parts = [null.pick(each.bounds.low, each) for each in numbers]
    return [(~null if is_low else null).as_int(), *parts]


def packed(parts: Sequence[KeyPart]) -> list[KeyPart]:
    """The same order and equality in fewer words: neighbours with narrow bounds share one."""
    words: list[KeyPart] = []
    for part in parts:
        last = words[-1] if words else None
        if isinstance(part, Int) and isinstance(last, Int):
            count = _count(part.bounds)
            if _count(last.bounds) * count <= WORD.high:
                words[-1] = (last - last.bounds.low) * count + (part - part.bounds.low)
                continue
        words.append(part)
    return words


def _count(bounds: Bounds) -> int:
    return bounds.high - bounds.low + 1


@dataclass(frozen=True, slots=True, eq=False)
class Digest:
    """One word for some keys. Keys of the same forms that are equal have the same digest."""

    word: Int
    is_exact: bool
    """Different keys have different digests."""

    @staticmethod
    def of(values: Sequence[Value]) -> Digest:
        parts: list[KeyPart] = []
        for value in values:
            if isinstance(data := value.data, Uuid):
                parts += (value.null.pick(0, data.first), value.null.pick(0, data.last))
            else:
                parts += parts_of(value)
        words = packed(parts)
        if len(words) == 1 and isinstance(words[0], Int):
            is_exact = not any(isinstance(each.data, Uuid) for each in values)
            return Digest(words[0], is_exact)
        first, *rest = (it.hash() if isinstance(it, Text) else it for it in words)
        for each in rest:
            first = mix(first) ^ each
        return Digest(first.assume(*WORD), is_exact=False)
