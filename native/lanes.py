"""Integers side by side in one register of generated code, for the processor's vector unit."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from .registers import Bounds, Int, Register

if TYPE_CHECKING:
    from .code import Code, NativeFunction


class Lanes(Register):
    """A comparison gives a mask, whose lowest bit is for the first lane."""

    __slots__ = ("bits", "count", "type")
    COUNT: ClassVar = 32
    """So many bytes, unless another shape is asked for."""

    def __init__(
        self, code: Code, name: str, home: NativeFunction | None, count: int, bits: int
    ) -> None:
        super().__init__(code, name, home)
        self.count = count
        self.bits = bits
        self.type = f"<{count} x i{bits}>"

    @staticmethod
    def at(address: Int, count: int = COUNT, size: int = 1) -> Lanes:
        text = f"load <{count} x i{8 * size}>, ptr {{}}, align 1"
        loaded = address.code.write(text, address.pointer(count * size))
        return Lanes(address.code, *loaded, count, 8 * size)

    def store_at(self, address: Int) -> None:
        pointer = address.pointer(self.count * self.bits // 8)
        self.code.do(f"store {self.type} {{}}, ptr {{}}, align 1", self, pointer)

    def like(self, name: str, home: NativeFunction | None) -> Self:
        return type(self)(self.code, name, home, self.count, self.bits)

    def _result(self, bits: int, text: str, *operands: Register) -> Lanes:
        return Lanes(self.code, *self.code.write(text, *operands), self.count, bits)

    def _spread(self, other: Lanes | Int | int) -> Lanes:
        code, bits, type = self.code, self.bits, self.type
        if isinstance(other, Lanes):
            return other
        if isinstance(other, int):
            return self.like(f"splat (i{bits} {other})", None)
        cast = "bitcast" if bits == 64 else "trunc"
        lane = Register(code, *code.write(f"{cast} i64 {{}} to i{bits}", other))
        one = self._result(bits, f"insertelement {type} poison, i{bits} {{}}, i32 0", lane)
        text = f"shufflevector {type} {{}}, {type} poison, <{self.count} x i32> zeroinitializer"
        return self._result(bits, text, one)

    def _binary(self, name: str, other: Lanes | Int | int) -> Lanes:
        return self._result(self.bits, f"{name} {self.type} {{}}, {{}}", self, self._spread(other))

    def _compared(self, how: str, other: Lanes | Int | int) -> Lanes:
        return self._result(1, f"icmp {how} {self.type} {{}}, {{}}", self, self._spread(other))

    def __or__(self, other: Lanes | Int | int) -> Lanes:
        return self._binary("or", other)

    def __and__(self, other: Lanes | Int | int) -> Lanes:
        return self._binary("and", other)

    def __sub__(self, other: Lanes | Int | int) -> Lanes:
        return self._binary("sub", other)

    def __xor__(self, other: Lanes | Int | int) -> Lanes:
        return self._binary("xor", other)

    def __lshift__(self, count: Lanes | int) -> Lanes:
        return self._binary("shl", count)

    def unsigned_shift(self, count: Lanes | int) -> Lanes:
        return self._binary("lshr", count)

    def resized(self, bits: int) -> Lanes:
        """Each lane cut off, or widened with its sign."""
        if bits == self.bits:
            return self
        cast = "sext" if bits > self.bits else "trunc"
        return self._result(bits, f"{cast} {self.type} {{}} to <{self.count} x i{bits}>", self)

    def looked_up(self, table: Int, table_size: Int) -> Lanes:
        """Each lane is the number of an entry, which is as wide as a lane."""
        code, count, type = self.code, self.count, self.type
        text = f"getelementptr i{self.bits}, ptr {{}}, {type} {{}}"
        pointers = Register(code, *code.write(text, table.pointer(table_size), self))
        gather = f"{type} @llvm.masked.gather.v{count}i{self.bits}.v{count}p0"
        code.declare(f"{gather}(<{count} x ptr>, i32, <{count} x i1>, {type})")
        others = f"i32 1, <{count} x i1> splat (i1 true), {type} poison"
        return self._result(self.bits, f"call {gather}(<{count} x ptr> {{}}, {others})", pointers)

    def lowest_bits(self) -> Int:
        """As a mask."""
        code, count, flags = self.code, self.count, self.resized(1)
        mask = Register(code, *code.write(f"bitcast {flags.type} {{}} to i{count}", flags))
        cast = "bitcast" if count == 64 else "zext"
        return code.int_of(64, Bounds(0, 2**count - 1), f"{cast} i{count} {{}} to i64", mask)

    def equal(self, other: Lanes | Int | int) -> Int:
        return self._compared("eq", other).lowest_bits()

    def below(self, other: Lanes | Int | int) -> Int:
        """Less than, with the lanes taken as unsigned."""
        return self._compared("ult", other).lowest_bits()

    def at_most(self, other: Lanes | Int | int) -> Int:
        return self._compared("ule", other).lowest_bits()

    def all_ones_below(self, other: Lanes | Int | int) -> Lanes:
        """All bits set in each lane that is `below` the other's, and none in the rest."""
        return self._compared("ult", other).resized(self.bits)
