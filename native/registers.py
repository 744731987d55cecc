"""Typed values of generated code. An operation on one writes an instruction and gives another.

An integer knows bounds on its value. They prove most overflow checks needless, and they size
records and keys. An address is an integer.
"""

# `==` on registers writes a comparison, as it does on numpy's arrays.
# pyright: reportIncompatibleMethodOverride=false

from __future__ import annotations

import operator
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, NoReturn, Self, TypeVar

if TYPE_CHECKING:
    from .code import Code, NativeFunction

R = TypeVar("R", bound="Register")


class Bounds(NamedTuple):
    low: int
    high: int

    @staticmethod
    def signed(bits: int) -> Bounds:
        return Bounds(-(1 << bits - 1), (1 << bits - 1) - 1)

    def within(self, other: Bounds) -> bool:
        return other.low <= self.low and self.high <= other.high

    def hull(self, other: Bounds) -> Bounds:
        return Bounds(min(self.low, other.low), max(self.high, other.high))

    def rounded(self) -> Bounds:
        """Widened to powers of two, so that slightly different data gives the same code."""
        low = 0 if self.low >= 0 else -(1 << (-self.low - 1).bit_length())
        return Bounds(low, (1 << max(self.high, 1).bit_length()) - 1)

    @property
    def size(self) -> int:
        """The bytes of the narrowest machine integer that holds these values."""
        bits = max(self.high.bit_length(), (-self.low - 1).bit_length() if self.low < 0 else 0)
        bits += self.low < 0 or bits >= 64
        return next((size for size in (1, 2, 4, 8) if bits <= 8 * size), 16)

    @property
    def signed_size(self) -> int:
        return self.hull(Bounds(-1, 0)).size


WORD = Bounds.signed(64)
DOUBLE_WORD = Bounds.signed(128)


class Register:
    __slots__ = ("code", "home", "name")
    type: str

    def __init__(self, code: Code, name: str, home: NativeFunction | None = None) -> None:
        self.code = code
        self.name = name
        self.home = home
        """The function that computes it. A constant has none."""

    def __bool__(self) -> NoReturn:
        raise TypeError("a register has no value until the code runs: use `with code.when(...)`")

    def __hash__(self) -> int:
        return id(self)

    def like(self, name: str, home: NativeFunction | None) -> Self:
        """Another register, of which as much is known."""
        return type(self)(self.code, name, home)

    @property
    def filler(self) -> str:
        """A harmless constant, for paths on which there is no value."""
        return "zeroinitializer"


class Flag(Register):
    __slots__ = ()
    type = "i1"

    @property
    def is_never(self) -> bool:
        return self.name == "false"

    @property
    def is_always(self) -> bool:
        return self.name == "true"

    def __and__(self, other: Flag) -> Flag:
        if self.is_never or other.is_always:
            return self
        if other.is_never or self.is_always:
            return other
        return self.code.flag_of("and i1 {}, {}", self, other)

    def __or__(self, other: Flag) -> Flag:
        if self.is_always or other.is_never:
            return self
        if other.is_always or self.is_never:
            return other
        return self.code.flag_of("or i1 {}, {}", self, other)

    def __xor__(self, other: Flag) -> Flag:
        return self if other.is_never else self.code.flag_of("xor i1 {}, {}", self, other)

    def __invert__(self) -> Flag:
        if self.is_never or self.is_always:
            return self.code.flag(self.is_never)
        return self.code.flag_of("xor i1 {}, true", self)

    def unknown(self) -> Flag:
        """The same value, but not as a constant."""
        return self.code.flag_of("or i1 {}, false", self) if self.home is None else self

    def as_int(self) -> Int:
        if self.is_never or self.is_always:
            return self.code.int(int(self.is_always))
        return self.code.int_of(64, Bounds(0, 1), "zext i1 {} to i64", self)

    def pick(self, then: Int | int, otherwise: Int | int) -> Int:
        """One of two integers, without a branch."""
        return self.select(self.code.int(then), self.code.int(otherwise))

    def select(self, then: R, otherwise: R) -> R:
        if self.is_always or self.is_never:
            return then if self.is_always else otherwise
        a, b = then, otherwise
        if isinstance(a, Int) and isinstance(b, Int):
            a, b = _same_width(a, b)
            model = Int(self.code, "", None, a.bits, a.bounds.hull(b.bounds))
        else:
            model = a
        text = f"select i1 {{}}, {a.type} {{}}, {a.type} {{}}"
        return model.like(*self.code.write(text, self, a, b))  # pyright: ignore[reportReturnType]


class Int(Register):
    """64 or 128 bits, signed. `+`, `-`, `*` and `<<` wrap around; `//` and `%` round down."""

    __slots__ = ("bits", "bounds", "type")

    def __init__(
        self,
        code: Code,
        name: str,
        home: NativeFunction | None,
        bits: int = 64,
        bounds: Bounds = WORD,
    ) -> None:
        self.code, self.name, self.home = code, name, home
        self.bits = bits
        self.bounds = bounds
        self.type = "i64" if bits == 64 else "i128"

    def __hash__(self) -> int:
        return id(self)

    def like(self, name: str, home: NativeFunction | None) -> Self:
        return type(self)(self.code, name, home, self.bits, self.bounds)

    @property
    def filler(self) -> str:
        return str(min(max(self.bounds.low, 0), self.bounds.high))

    @property
    def known(self) -> int | None:
        return self.bounds.low if self.bounds.low == self.bounds.high else None

    def assume(self, low: int, high: int) -> Int:
        """The same value, which the caller knows to lie within these bounds."""
        own = self.bounds
        bounds = Bounds(max(low, own.low), min(high, own.high))
        if bounds.low > bounds.high:  # No value gets here.
            bounds = Bounds(low, high)
        return Int(self.code, self.name, self.home, self.bits, bounds)

    def widened(self, bounds: Bounds) -> Int:
        """The same value, of which only these bounds are known."""
        own = self.narrow() if bounds.within(WORD) else self.wide()
        return Int(self.code, own.name, own.home, own.bits, bounds)

    def wide(self) -> Int:
        if self.bits == 128:
            return self
        return self.code.int_of(128, self.bounds, "sext i64 {} to i128", self)

    def unsigned_wide(self) -> Int:
        if self.known is not None:
            return self.code.int(self.known % 2**64).wide()
        return self.code.int_of(128, Bounds(0, 2**64 - 1), "zext i64 {} to i128", self)

    def narrow(self) -> Int:
        """The lower 64 bits."""
        if self.bits == 64:
            return self
        return self.code.int_of(64, self.bounds, "trunc i128 {} to i64", self)

    def fitted(self) -> Int:
        """In the fewest bits that its bounds allow."""
        return self.narrow() if self.bounds.within(WORD) else self

    def _binary(self, name: str, other: Int | int, bound: _Bound | None = None) -> Int:
        a, b = _same_width(self, self.code.int(other))
        bounds = bound(a.bounds, b.bounds) if bound else DOUBLE_WORD
        return self.code.int_of(a.bits, bounds, f"{name} {a.type} {{}}, {{}}", a, b)

    def __add__(self, other: Int | int) -> Int:
        return self if _is(other, 0) else self._binary("add", other, _sum)

    def __sub__(self, other: Int | int) -> Int:
        return self if _is(other, 0) else self._binary("sub", other, _difference)

    def __mul__(self, other: Int | int) -> Int:
        return self if _is(other, 1) else self._binary("mul", other, _product)

    def __and__(self, other: Int | int) -> Int:
        return self._binary("and", other, _masked)

    def __or__(self, other: Int | int) -> Int:
        return self if _is(other, 0) else self._binary("or", other, _combined)

    def __xor__(self, other: Int | int) -> Int:
        return self._binary("xor", other, _combined)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def __rsub__(self, other: int) -> Int:
        return self.code.int(other) - self

    def __neg__(self) -> Int:
        return 0 - self

    def __invert__(self) -> Int:
        return -1 - self

    def __lshift__(self, count: Int | int) -> Int:
        """The count must be below the width, here and in the other shifts."""
        return self * (1 << count) if type(count) is int and count < 63 else self._shift(count)

    def _shift(self, count: Int | int) -> Int:
        return self._binary("shl", count)

    def __rshift__(self, count: Int | int) -> Int:
        return self if _is(count, 0) else self._binary("ashr", count, _shifted)

    def unsigned_shift(self, count: Int | int) -> Int:
        """To the right, filling with zeros."""
        if self.bounds.low >= 0 or _is(count, 0):
            return self >> count
        least = max(self.code.int(count).bounds.low, 0)
        return self._binary("lshr", count, lambda _a, _b: Bounds(0, (1 << self.bits - least) - 1))

    def quotient(self, divisor: Int | int) -> Int:
        """Rounded towards zero, of 64 bits. The divisor is not 0, nor -1 for the least integer."""
        unsigned = self.bounds.low >= 0 and self.code.int(divisor).bounds.low >= 0
        return self._binary("udiv" if unsigned else "sdiv", divisor, _quotient)

    def remainder(self, divisor: Int | int) -> Int:
        """With the sign of the dividend."""
        unsigned = self.bounds.low >= 0 and self.code.int(divisor).bounds.low >= 0
        return self._binary("urem" if unsigned else "srem", divisor, _remainder)

    def unsigned_quotient(self, divisor: Int | int) -> Int:
        return self._binary("udiv", divisor)

    def __floordiv__(self, divisor: Int | int) -> Int:
        """The divisor is positive, here and for `%`."""
        if self.bounds.low >= 0:
            return self.quotient(divisor)
        return self.quotient(divisor) - (self.remainder(divisor) < 0).as_int()

    def __mod__(self, divisor: Int | int) -> Int:
        rest = self.remainder(divisor)
        most = self.code.int(divisor).bounds.high - 1
        return (rest + (rest < 0).pick(divisor, 0)).assume(0, most)

    def checked(self, sign: str, other: Int | int) -> tuple[Int, Flag]:
        """The result of `+`, `-` or `*`, and whether that has overflowed the operands' width."""
        name, bound = _ARITHMETIC[sign]
        a, b = _same_width(self, self.code.int(other))
        bounds = bound(a.bounds, b.bounds)
        if bounds.within(Bounds.signed(a.bits)):
            return a._binary(name, b, bound), self.code.flag(False)
        kind, code = a.type, self.code
        pair, function = f"{{{{{kind}, i1}}}}", f"@llvm.s{name}.with.overflow.{kind}"
        code.declare(f"{{{kind}, i1}} {function}({kind}, {kind})")
        both = Register(
            code, *code.write(f"call {pair} {function}({kind} {{}}, {kind} {{}})", a, b)
        )
        result = code.int_of(a.bits, bounds, f"extractvalue {pair} {{}}, 0", both)
        return result.assume(*bounds), code.flag_of(f"extractvalue {pair} {{}}, 1", both)

    def exactly(self, sign: str, other: Int | int) -> tuple[Int, Flag]:
        """Like `checked`, in 128 bits unless the bounds show that 64 will do."""
        a, b = self.fitted(), self.code.int(other).fitted()
        is_small = _ARITHMETIC[sign][1](a.bounds, b.bounds).within(WORD)
        return (a if is_small else a.wide()).checked(sign, b)

    def _compare(self, name: str, other: Int | int) -> Flag:
        b = self.code.int(other)
        if (decided := _decided(name, self.bounds, b.bounds)) is not None:
            return self.code.flag(decided)
        a, b = _same_width(self, b)
        return self.code.flag_of(f"icmp {name} {a.type} {{}}, {{}}", a, b)

    def __eq__(self, other: Int | int) -> Flag:
        return self._compare("eq", other)

    def __ne__(self, other: Int | int) -> Flag:
        return self._compare("ne", other)

    def __lt__(self, other: Int | int) -> Flag:
        return self._compare("slt", other)

    def __le__(self, other: Int | int) -> Flag:
        return self._compare("sle", other)

    def __gt__(self, other: Int | int) -> Flag:
        return self.code.int(other) < self

    def __ge__(self, other: Int | int) -> Flag:
        return self.code.int(other) <= self

    def below(self, other: Int | int) -> Flag:
        """Less than, with both taken as unsigned."""
        return self._compare("ult", other)

    def between(self, low: Int | int, high: Int | int) -> Flag:
        return (self >= low) & (self <= high)

    def min(self, other: Int | int) -> Int:
        b = self.code.int(other)
        return (self < b).pick(self, b).assume(*map(min, self.bounds, b.bounds))

    def max(self, other: Int | int) -> Int:
        b = self.code.int(other)
        return (self > b).pick(self, b).assume(*map(max, self.bounds, b.bounds))

    def __abs__(self) -> Int:
        """That of the least integer is itself."""
        most = max(-self.bounds.low, self.bounds.high)
        result = (self < 0).pick(-self, self)
        return result.assume(0, most) if most < 1 << self.bits - 1 else result

    def _intrinsic(self, name: str, bounds: Bounds, more: str = "") -> Int:
        kind = self.type
        self.code.declare(f"{kind} @llvm.{name}.{kind}({kind}{more and ', i1'})")
        text = f"call {kind} @llvm.{name}.{kind}({kind} {{}}{more})"
        return self.code.int_of(self.bits, bounds, text, self)

    def count_ones(self) -> Int:
        return self._intrinsic("ctpop", Bounds(0, self.bits)).narrow()

    def leading_zeros(self) -> Int:
        return self._intrinsic("ctlz", Bounds(0, self.bits), ", i1 false").narrow()

    def trailing_zeros(self) -> Int:
        return self._intrinsic("cttz", Bounds(0, self.bits), ", i1 false").narrow()

    def byte_swapped(self) -> Int:
        return self._intrinsic("bswap", Bounds.signed(self.bits))

    def rotated_half(self, count: int) -> Int:
        """The lower 32 bits, rotated to the left."""
        code = self.code
        code.declare("i32 @llvm.fshl.i32(i32, i32, i32)")
        half = Register(code, *code.write("trunc i64 {} to i32", self))
        text = f"call i32 @llvm.fshl.i32(i32 {{}}, i32 {{}}, i32 {count})"
        rotated = Register(code, *code.write(text, half, half))
        return code.int_of(64, Bounds(0, 2**32 - 1), "zext i32 {} to i64", rotated)

    def as_real(self) -> Real:
        """The nearest double, of 64 bits."""
        return self.code.real_of("sitofp i64 {} to double", self)

    def bits_as_real(self) -> Real:
        return self.code.real_of("bitcast i64 {} to double", self)

    # An integer as an address.

    def pointer(self, size: Int | int) -> Register:
        """For an access to so many bytes."""
        self.code.check_access(self, size)
        return Register(self.code, *self.code.write("inttoptr i64 {} to ptr", self))

    def load(self, size: int = 8, *, signed: bool = False) -> Int:
        """The integer of `size` bytes here. One of 8 or 16 bytes is always signed."""
        code, bits = self.code, 8 * size
        text = f"load i{bits}, ptr {{}}, align 1"
        if size >= 8:
            return code.int_of(bits, DOUBLE_WORD, text, self.pointer(size))
        loaded = Register(code, *code.write(text, self.pointer(size)))
        bounds = Bounds.signed(bits) if signed else Bounds(0, (1 << bits) - 1)
        return code.int_of(64, bounds, f"{'s' if signed else 'z'}ext i{bits} {{}} to i64", loaded)

    def store(self, value: Int | int, size: int = 8) -> None:
        code, bits = self.code, 8 * size
        whole = code.int(value).wide() if size == 16 else code.int(value).narrow()
        part = (
            whole if size >= 8 else Register(code, *code.write(f"trunc i64 {{}} to i{bits}", whole))
        )
        code.do(f"store i{bits} {{}}, ptr {{}}, align 1", part, self.pointer(size))

    def load_real(self, size: int = 8) -> Real:
        if size == 8:
            return self.code.real_of("load double, ptr {}, align 1", self.pointer(8))
        single = Register(self.code, *self.code.write("load float, ptr {}", self.pointer(4)))
        return self.code.real_of("fpext float {} to double", single)

    def store_real(self, value: Real) -> None:
        self.code.do("store double {}, ptr {}, align 1", value, self.pointer(8))

    def prefetch(self) -> None:
        """Start to bring this address into the cache. It need not be a valid one."""
        pointer = Register(self.code, *self.code.write("inttoptr i64 {} to ptr", self))
        self.code.declare("void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self.code.do("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 3, i32 1)", pointer)


N = TypeVar("N", int, Int)
"""For arithmetic that both computes in Python and writes instructions."""


class Real(Register):
    """A double. Its comparisons are IEEE's: only `!=` holds for a NaN."""

    __slots__ = ()
    type = "double"

    def __hash__(self) -> int:
        return id(self)

    @staticmethod
    def spelled(value: float) -> str:
        return f"0x{struct.pack('>d', value).hex()}"

    def _binary(self, name: str, other: Real | float) -> Real:
        return self.code.real_of(f"{name} double {{}}, {{}}", self, self.code.real(other))

    def __add__(self, other: Real | float) -> Real:
        return self._binary("fadd", other)

    def __sub__(self, other: Real | float) -> Real:
        return self._binary("fsub", other)

    def __mul__(self, other: Real | float) -> Real:
        return self._binary("fmul", other)

    def __truediv__(self, other: Real | float) -> Real:
        return self._binary("fdiv", other)

    def __neg__(self) -> Real:
        return self.code.real_of("fneg double {}", self)

    def __abs__(self) -> Real:
        return self.apply("llvm.fabs.f64")

    def _compare(self, name: str, other: Real | float) -> Flag:
        return self.code.flag_of(f"fcmp {name} double {{}}, {{}}", self, self.code.real(other))

    def __eq__(self, other: Real | float) -> Flag:
        return self._compare("oeq", other)

    def __ne__(self, other: Real | float) -> Flag:
        return self._compare("une", other)

    def __lt__(self, other: Real | float) -> Flag:
        return self._compare("olt", other)

    def __le__(self, other: Real | float) -> Flag:
        return self._compare("ole", other)

    def __gt__(self, other: Real | float) -> Flag:
        return self._compare("ogt", other)

    def __ge__(self, other: Real | float) -> Flag:
        return self._compare("oge", other)

    def is_nan(self) -> Flag:
        return self._compare("uno", 0.0)

    def is_finite(self) -> Flag:
        return abs(self) < float("inf")

    def apply(self, function: str, *others: Real) -> Real:
        """A function of the C library, such as `log`, or one of LLVM's: `llvm.sqrt.f64`."""
        count = 1 + len(others)
        self.code.declare(f"double @{function}({', '.join(['double'] * count)})")
        text = f"call double @{function}({', '.join(['double {}'] * count)})"
        return self.code.real_of(text, self, *others)

    def single(self) -> Real:
        """Rounded to 32 bits."""
        short = Register(self.code, *self.code.write("fptrunc double {} to float", self))
        return self.code.real_of("fpext float {} to double", short)

    def truncated(self) -> Int:
        """Rounded towards zero. The result must fit 64 bits."""
        return self.code.int_of(64, WORD, "fptosi double {} to i64", self)

    def bits(self) -> Int:
        return self.code.int_of(64, WORD, "bitcast double {} to i64", self)


F = TypeVar("F", float, Real)
"""As `N`, for floats."""


_Bound = Callable[[Bounds, Bounds], Bounds]


def _is(value: Int | int, number: int) -> bool:
    return value == number if isinstance(value, int) else value.known == number and value.bits == 64


def _same_width(a: Int, b: Int) -> tuple[Int, Int]:
    return (a, b) if a.bits == b.bits else (a.wide(), b.wide())


def _corners(combine: Callable[[int, int], int], a: Bounds, b: Bounds) -> Bounds:
    corners = [combine(x, y) for x in a for y in b]
    return Bounds(min(corners), max(corners))


def _sum(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(a.low + b.low, a.high + b.high)


def _difference(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(a.low - b.high, a.high - b.low)


def _product(a: Bounds, b: Bounds) -> Bounds:
    return _corners(operator.mul, a, b)


def _masked(a: Bounds, b: Bounds) -> Bounds:
    highs = [each.high for each in (a, b) if each.low >= 0]
    return Bounds(0, min(highs)) if highs else DOUBLE_WORD


def _combined(a: Bounds, b: Bounds) -> Bounds:
    return a.hull(b).rounded() if a.low >= 0 and b.low >= 0 else DOUBLE_WORD


def _shifted(a: Bounds, b: Bounds) -> Bounds:
    return _corners(int.__rshift__, a, Bounds(min(max(b.low, 0), 127), min(max(b.high, 0), 127)))


def _quotient(a: Bounds, b: Bounds) -> Bounds:
    if b.low >= 0:
        least = max(b.low, 1)
        return Bounds(-(max(-a.low, 0) // least), max(a.high, 0) // least)
    most = max(-a.low, a.high)
    return Bounds(-most, most)


def _remainder(a: Bounds, b: Bounds) -> Bounds:
    most = max(-b.low, b.high, 1) - 1
    return Bounds(max(min(a.low, 0), -most), min(max(a.high, 0), most))


def _decided(comparison: str, a: Bounds, b: Bounds) -> bool | None:
    match comparison:
        case "slt" if a.high < b.low or a.low >= b.high:
            return a.high < b.low
        case "sle" if a.high <= b.low or a.low > b.high:
            return a.high <= b.low
        case "eq" | "ne" if a.high < b.low or a.low > b.high:
            return comparison == "ne"
        case "eq" | "ne" if a.low == a.high == b.low == b.high:
            return comparison == "eq"
        case _:
            return None


_ARITHMETIC: dict[str, tuple[str, _Bound]] = {
    "+": ("add", _sum),
    "-": ("sub", _difference),
    "*": ("mul", _product),
}
