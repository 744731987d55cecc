"""How a SQL value is held in registers.

| type                                  | data                                          |
|---------------------------------------|-----------------------------------------------|
| bool                                  | `Flag`                                        |
| integers, oids, dates, times          | `Int`, the number that Python holds           |
| floats                                | `Real`; a real is rounded to 32 bits          |
| numeric                               | `Fixed` or `Varying`                          |
| uuid, interval                        | `Uuid`, `IntervalParts`                                |
| all others                            | `Text`, the bytes of its Arrow form           |
| a stored column of few distinct texts | `Coded`                                       |

A `Form` is what is known of a value before the code runs. Where a value is NULL its data is
arbitrary, and may lie outside its bounds.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property, reduce
from typing import Any, NamedTuple, TypeAlias, cast

import pyarrow as pa

from ...native.arenas import MOST_BYTES, allocate
from ...native.code import Code, Variable
from ...native.memory import Pinned, bytes_at
from ...native.registers import DOUBLE_WORD, WORD, Bounds, Flag, Int, Real, Register
from ...native.routines import routine
from ...native.strings import Text
from ..codecs import codec
from ..codecs.binary import BytesCodec
from ..columns import Chunk
from ..datum import Datum, Interval
from ..numeric import EXACT, render_numeric, scale_of
from ..types import (
    BOOL,
    BPCHAR,
    CITEXT,
    FLOATS,
    HSTORE,
    INTERVAL,
    JSON,
    JSONB,
    NUMERIC,
    TIME,
    UUID,
    Category,
    Type,
)
from .decimals import DIGIT_BOUNDS, DIGITS, SPELLED, Fixed, Varying, scaled

_LENGTHS = Bounds(0, MOST_BYTES)
_WORD_MASK = (1 << 64) - 1


@dataclass(frozen=True, slots=True, eq=False)
class Uuid:
    """Its first and its last eight bytes, each loaded as a word."""

    first: Int
    last: Int


@dataclass(frozen=True, slots=True, eq=False)
class IntervalParts:
    """An interval."""

    months: Int
    days: Int
    microseconds: Int


class Dictionary:
    """The distinct texts of a column in SQL's order, so that codes compare as they do."""

    def __init__(self, texts: Chunk) -> None:
        self.texts = texts
        buffers: list[Any] = texts.buffers()
        self.offsets, self.bytes = Pinned(buffers[1]), Pinned(buffers[2] or b"")


@dataclass(frozen=True, slots=True, eq=False)
class Coded:
    code: Int
    dictionary: Dictionary

    def text(self) -> Text:
        code, known = self.code.code, self.dictionary
        entry = code.pinned(known.offsets) + self.code * 4
        start = entry.load(4)
        length = ((entry + 4).load(4) - start).assume(*_LENGTHS)
        return Text(code.pinned(known.bytes) + start, length, is_lasting=True)


Payload: TypeAlias = Flag | Int | Real | Text | Uuid | IntervalParts | Fixed | Varying | Coded


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    type: Type
    data: Any
    """A `Payload`, of the class that the type has."""
    null: Flag

    @staticmethod
    def of(type: Type, data: Payload) -> Value:
        return Value(type, data, _parts(data)[0].code.flag(False))

    @property
    def code(self) -> Code:
        return self.null.code

    @property
    def parts(self) -> Sequence[Register]:
        return _parts(self.data)

    @property
    def form(self) -> Form:
        data = self.data
        bounds = tuple(it.bounds if isinstance(it, Int) else None for it in _parts(data))
        detail = _DETAILS.get(data.__class__)
        nullable = not self.null.is_never
        return Form(self.type, data.__class__, bounds, detail and getattr(data, detail), nullable)

    @property
    def is_true(self) -> Flag:
        return self.data & ~self.null

    def null_if(self, condition: Flag) -> Value:
        return Value(self.type, self.data, self.null | condition)

    def decoded(self) -> Value:
        if not isinstance(self.data, Coded):
            return self
        return self.map(self.type, Coded.text)

    def map(self, type: Type, compute: Callable[[Any], Payload]) -> Value:
        """NULL stays NULL, and `compute` does not run for it."""
        return provided(~self.null, lambda: Value.of(type, compute(self.data))).null_if(self.null)

    def relabelled(self, type: Type) -> Value:
        """As a value of a type that differs at most in its modifier."""
        if type == self.type:
            return self
        if not type.is_a(BPCHAR) or not self.type.is_a(BPCHAR):
            return Value(type, self.data, self.null)
        if type.modifier >= 0:
            return self.decoded().map(type, trimmed)
        width = self.code.int(self.type.modifier - 4)
        return self.decoded().map(type, lambda it: Text(*_padded(it.address, it.length, width)))

    @property
    def outside(self) -> Text | None:
        """The bytes that it refers to, if an operator that keeps it must copy them."""
        data = self.data
        text = data.spelling if isinstance(data, Varying) else data
        if not isinstance(text, Text) or text.is_lasting:
            return None
        return Text(text.address, self.null.pick(0, text.length))

    def moved(self, copy: Text) -> Value:
        """The same value, with a copy in place of what is `outside`."""
        if isinstance(data := self.data, Varying):
            digits = data.is_spelled.pick(Varying.spelled(copy).digits, data.digits)
            return Value(self.type, Varying(digits, data.scale), self.null)
        return Value(self.type, replace(copy, length=copy.length.assume(*_LENGTHS)), self.null)

    def lasting(self) -> Value:
        return self if (text := self.outside) is None else self.moved(text.lasting())

    def words(self) -> list[Int]:
        """What `Form.datum` reads."""
        words = [self.null.as_int()]
        for part, bounds in zip(self.parts, self.form.bounds, strict=True):
            if isinstance(part, Int):
                is_wide = bounds and not bounds.within(WORD)
                words += [part.narrow(), (part >> 64).narrow()] if is_wide else [part.narrow()]
            else:
                words.append(part.bits() if isinstance(part, Real) else cast(Flag, part).as_int())
        return words


@dataclass(frozen=True)
class Form:
    type: Type
    kind: Any
    """The class of its data."""
    bounds: tuple[Bounds | None, ...]
    """Of each of its registers that is an integer."""
    detail: Hashable = None
    """A `Fixed`'s scale, a `Coded`'s dictionary, or whether a `Text` is lasting."""
    nullable: bool = True
    packed_size: int = 0
    """The bytes of each value in a column, if those are fewer than Arrow's type has."""

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.type.oid, self.kind, self.bounds, self.detail, self.nullable))

    def assemble(self, parts: Sequence[Register], null: Flag) -> Value:
        known: list[Any] = [
            part.assume(*bounds).fitted() if bounds and isinstance(part, Int) else part
            for part, bounds in zip(parts, self.bounds, strict=True)
        ]
        if self.kind is Fixed:
            data = Fixed(known[0], cast(int, self.detail), known[1])
        elif self.kind is Varying:
            data = Varying(known[0].wide(), known[1])
        elif self.kind in _DETAILS:
            data = self.kind(*known, self.detail)
        else:
            data = known[0] if self.kind in (Flag, Int, Real) else self.kind(*known)
        return Value(self.type, data, null if self.nullable else null.code.flag(False))

    def or_null(self) -> Form:
        return self if self.nullable else replace(self, nullable=True)

    def null(self, code: Code) -> Value:
        filler: Register = code.real(0.0) if self.kind is Real else code.flag(False)
        parts = [code.int(min(max(it.low, 0), it.high)) if it else filler for it in self.bounds]
        return self.or_null().assemble(parts, code.flag(True))

    def conform(self, value: Value) -> Value:
        """The value in this form, which must be one that `unified` made of its own."""
        if value.null.is_always:
            return self.null(value.code)
        value = value.relabelled(self.type)
        data = value.data
        if isinstance(data, Coded) and self.kind is Text:
            return value.decoded()
        if isinstance(data, Fixed) and self.kind is Varying:
            return value.map(self.type, Fixed.varying)
        if isinstance(data, Fixed):
            return Value(self.type, data.at_scale(cast(int, self.detail)), value.null)
        return value

    def exactly(self, value: Value) -> Value:
        """A value that conforms, of which no more is known than this form says."""
        parts = [
            it.widened(bounds) if bounds and isinstance(it, Int) else it
            for it, bounds in zip(value.parts, self.bounds, strict=True)
        ]
        return self.assemble(parts, value.null.unknown() if self.nullable else value.null)

    @cached_property
    def word_count(self) -> int:
        return 1 + sum(2 if it and not it.within(WORD) else 1 for it in self.bounds)

    def from_words(self, words: Iterator[Int]) -> Value:
        null, parts = next(words) != 0, list[Register]()
        for bounds in self.bounds:
            word = next(words)
            if bounds is None:
                parts.append(word.bits_as_real() if self.kind is Real else word != 0)
            elif bounds.within(WORD):
                parts.append(word)
            else:
                parts.append(word.unsigned_wide() | next(words).wide() << 64)
        return self.assemble(parts, null)

    def datum(self, words: Sequence[int]) -> Datum:
        """The Python value of `Value.words`."""
        if words[0]:
            return None
        kind, first = self.kind, words[1]
        if kind is Int or kind is Flag:
            return first if kind is Int else bool(first)
        if kind is Real:
            return struct.unpack("d", struct.pack("q", first))[0]
        if kind is Uuid or kind is IntervalParts:
            return struct.pack("qq", *words[1:]) if kind is Uuid else Interval(*words[1:])
        if kind is Coded:
            texts = cast(Dictionary, self.detail).texts
            return codec(self.type).from_column(texts.slice(first, 1))[0]
        if kind is Text:
            return _decode(self.type, bytes(bytes_at(first, words[2])))
        if kind is Varying and words[-1] == SPELLED:
            return Decimal(str(bytes_at(first, words[2]), "ascii"))
        digits = first if len(words) == 3 else first & _WORD_MASK | words[2] << 64
        if kind is Fixed:
            digits //= 10 ** (cast(int, self.detail) - words[-1])
        return Decimal(digits).scaleb(-words[-1], EXACT)

    def encode(self, datum: Any) -> Encoded:
        """The reverse of `datum`."""
        kind, pinned = self.kind, None
        if datum is None:
            return Encoded([1] + [0] * (self.word_count - 1), None)
        if kind is Int or kind is Flag:
            if datum > WORD.high:
                codec(self.type).to_column([datum])  # It refuses the last years of timestamps.
            words = [int(datum)]
        elif kind is Real:
            words = struct.unpack("q", struct.pack("d", datum))
        elif kind is Uuid or kind is IntervalParts:
            words = struct.unpack("qq", datum) if kind is Uuid else datum
        elif kind is Text:
            pinned = Pinned(_encode(self.type, datum))
            words = pinned.address, pinned.size
        elif (digits := _digits_of(datum)) is None:
            pinned = Pinned(render_numeric(datum).encode())
            words = pinned.address, pinned.size, SPELLED
        else:
            low = (digits + (1 << 63) & _WORD_MASK) - (1 << 63)
            words = *(low, digits >> 64)[: self.word_count - 2], scale_of(datum)
        return Encoded([0, *words], pinned)


class Encoded(NamedTuple):
    words: Sequence[int]
    pinned: Pinned | None
    """What the words refer to."""


@cache
def general_form(type: Type) -> Form:
    """The one that holds every value of the type."""
    if type.is_a(BOOL, *FLOATS):
        return Form(type, Flag if type.is_a(BOOL) else Real, (None,))
    if type.is_a(NUMERIC):
        return Form(type, Varying, (DOUBLE_WORD, Bounds(SPELLED, 2**15 - 1)))
    if type.is_a(UUID):
        return Form(type, Uuid, (WORD, WORD))
    if type.is_a(INTERVAL):
        return Form(type, IntervalParts, (Bounds.signed(32), Bounds.signed(32), WORD))
    arrow = codec(type).arrow_type
    if arrow in (pa.string(), pa.binary()):
        return Form(type, Text, (WORD, _LENGTHS), False)
    bounds = Bounds(0, 86_400_000_000) if type.is_a(TIME) else Bounds.signed(arrow.bit_width)
    return Form(type, Int, (bounds,))


def form_of_constant(type: Type, datum: Any) -> Form:
    """It says little enough that most other constants in its place would share its code."""
    form = replace(general_form(type), nullable=datum is None)
    if form.kind is Text:
        return replace(form, detail=True)
    if form.kind is Int and datum is not None:
        return replace(form, bounds=(_coarse(datum, cast(Bounds, form.bounds[0])),))
    if form.kind is Varying and datum is not None and (digits := _digits_of(datum)) is not None:
        scale = scale_of(datum)
        if scale <= DIGITS:
            bounds = _coarse(digits, DIGIT_BOUNDS), Bounds(scale, scale)
            return Form(type, Fixed, bounds, scale, nullable=False)
    return form


def unified(type: Type, forms: Sequence[Form]) -> Form:
    """A form of `type` that each of these can `conform` to."""
    general = general_form(type)
    nullable = not forms or any(each.nullable for each in forms)
    if not forms or (type.is_a(BPCHAR) and any(each.type != type for each in forms)):
        return replace(general, nullable=nullable)
    if all(each.kind is Fixed for each in forms):
        scale = max(cast(int, each.detail) for each in forms)
        digits = [scaled(cast(Bounds, it.bounds[0]), scale - cast(int, it.detail)) for it in forms]
        if (hull := reduce(Bounds.hull, digits)).within(DIGIT_BOUNDS):
            return Form(type, Fixed, (hull, _hulls(forms)[1]), scale, nullable)
    elif len({(each.kind, each.detail) for each in forms}) == 1 and forms[0].kind is not Varying:
        return Form(type, forms[0].kind, _hulls(forms), forms[0].detail, nullable)
    elif general.kind is Text:
        return replace(general, detail=all(each.detail for each in forms), nullable=nullable)
    return replace(general, nullable=nullable)


def provided(condition: Flag, compute: Callable[[], Value]) -> Value:
    """A value that is computed only where the condition holds, and is harmless elsewhere."""
    if condition.is_always:
        return compute()
    forms: list[Form] = []

    def parts() -> list[Register]:
        value = compute()
        forms.append(value.form)
        return [value.null, *value.parts]

    null, *rest = condition.code.provided(condition, parts)
    return forms[0].assemble(rest, cast(Flag, null))


def chosen(type: Type, choices: Sequence[tuple[Flag, Value]], otherwise: Value) -> Value:
    """The first value whose condition holds."""
    values = [*(value for _, value in choices), otherwise]
    form = unified(type, [each.form for each in values if not each.null.is_always])
    form = replace(form, nullable=any(not each.null.is_never for each in values))
    result = form.conform(otherwise)
    for condition, each in reversed(choices):
        value = form.conform(each)
        parts = [condition.select(a, b) for a, b in zip(value.parts, result.parts, strict=True)]
        result = form.assemble(parts, condition.select(value.null, result.null))
    return result


class Holder:
    """A variable for values of one form."""

    def __init__(self, code: Code, form: Form) -> None:
        self.form = form
        model = form.null(code)
        self._null = Variable(model.null)
        self._parts = [
            Variable(
                Int(code, "", None, 64 if bounds.within(WORD) else 128, bounds) if bounds else it
            )
            for it, bounds in zip(model.parts, form.bounds, strict=True)
        ]

    @property
    def value(self) -> Value:
        return self.form.assemble([each.value for each in self._parts], self._null.value)

    @value.setter
    def value(self, value: Value) -> None:
        value = self.form.conform(value)
        self._null.value = value.null
        for variable, part in zip(self._parts, value.parts, strict=True):
            variable.value = part


def trimmed(text: Text) -> Text:
    """Without trailing spaces."""
    return text.slice(0, _trimmed_length(text.address, text.length))


_DETAILS: dict[object, str] = {Text: "is_lasting", Fixed: "scale", Coded: "dictionary"}


def _parts(data: Payload) -> Sequence[Register]:
    match data:
        case Register():
            return (data,)
        case Text():
            return data.address, data.length.assume(*_LENGTHS)
        case Fixed():
            return data.digits, data.shown
        case Varying():
            return data.digits, data.scale
        case Coded():
            return (data.code,)
        case Uuid():
            return data.first, data.last
        case IntervalParts():
            return data.months, data.days, data.microseconds


def _hulls(forms: Sequence[Form]) -> tuple[Bounds | None, ...]:
    alike = zip(*(each.bounds for each in forms), strict=True)
    return tuple(bounds[0] and reduce(Bounds.hull, cast(Any, bounds)) for bounds in alike)


def _coarse(number: int, whole: Bounds) -> Bounds:
    bits = next((it for it in (7, 15, 23, 31, 47, 55, 63) if abs(number) < 1 << it), 127)
    return Bounds(
        max(0 if number >= 0 else -(1 << bits), whole.low), min((1 << bits) - 1, whole.high)
    )


def _digits_of(number: Decimal) -> int | None:
    if not number.is_finite() or number.adjusted() + scale_of(number) >= DIGITS:
        return None
    return int(number.scaleb(scale_of(number), EXACT))


def _is_plain(type: Type) -> bool:
    """Whether its Python value is just the text that is held."""
    is_string = type.category in (Category.STRING, Category.ENUM, Category.RANGE)
    return (is_string and not type.is_a(BPCHAR, CITEXT)) or type.is_a(JSON, JSONB, HSTORE)


def _decode(type: Type, data: bytes) -> Datum:
    if _is_plain(type):
        return data.decode()
    coder = codec(type)
    if isinstance(coder, BytesCodec):
        return data
    return coder.from_column(pa.array([data], pa.binary()).view(coder.arrow_type))[0]


def _encode(type: Type, datum: Any) -> bytes:
    if _is_plain(type):
        return datum.encode()
    coder = codec(type)
    if isinstance(coder, BytesCodec):
        return datum
    stored: Any = coder.to_column([datum])[0]
    return stored.as_buffer().to_pybytes()


@routine
def _trimmed_length(code: Code, address: Int, length: Int) -> Int:
    end = code.variable(length)
    with code.loop() as loop:
        loop.leave(end.value == 0)
        loop.leave((address + end.value - 1).load(1) != ord(" "))
        end.value -= 1
    return end.value


@routine
def _padded(code: Code, address: Int, length: Int, width: Int) -> tuple[Int, Int]:
    missing = code.variable(width)
    with code.count(address, address + length) as at:
        missing.value -= (at.load(1) & 0xC0 != 0x80).as_int()
    spaces = missing.value.max(0)
    target = allocate(code, length + spaces)
    Text(address, length).copy_to(target)
    code.fill(target + length, ord(" "), spaces)
    return target, length + spaces
