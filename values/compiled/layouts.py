"""Where the values of a record lie. Each register takes as few bytes as its bounds allow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...native.join_tables import KeyField
from ...native.registers import Bounds, Flag, Int, Real, Register
from ...native.strings import Text
from .forms import Form, Value


@dataclass(frozen=True)
class Layout:
    forms: tuple[Form, ...]
    start: int = 0
    """The bytes before the first value, which an operator has for itself."""

    @staticmethod
    def keeping(forms: Sequence[Form], start: int = 0) -> Layout:
        """For records that hold a copy of each text that would not last."""
        return Layout(
            tuple(replace(it, detail=True) if it.kind is Text else it for it in forms), start
        )

    @cached_property
    def _offsets(self) -> list[int]:
        offsets = [self.start]
        for form in self.forms:
            offsets.append(offsets[-1] + form.nullable + sum(_sizes(form)))
        return offsets

    @property
    def size(self) -> int:
        return max(-(-self._offsets[-1] // 8) * 8, 8)

    def integer_field(self, position: int) -> KeyField | None:
        """Where the value lies, if it is one integer that is stored."""
        form = self.forms[position]
        if form.kind is not Int or not (bounds := form.bounds[0]) or not _size(bounds):
            return None
        return KeyField(self._offsets[position], _size(bounds), bounds.low < 0)

    def load(self, record: Int, position: int) -> Value:
        code, form, at = record.code, self.forms[position], self._offsets[position]
        parts: list[Register] = []
        for bounds, size in zip(form.bounds, _sizes(form), strict=True):
            if bounds is None:
                parts.append((record + at).load_real() if size == 8 else (record + at).load(1) != 0)
            elif size:
                parts.append((record + at).load(size, signed=bounds.low < 0))
            else:
                parts.append(code.int(bounds.low))
            at += size
        null = (record + at).load(1) != 0 if form.nullable else code.flag(False)
        return form.assemble(parts, null)

    def store(self, record: Int, position: int, value: Value) -> None:
        form, at = self.forms[position], self._offsets[position]
        for part, size in zip(value.parts, _sizes(form), strict=True):
            if isinstance(part, Real):
                (record + at).store_real(part)
            elif size and isinstance(part, Flag | Int):
                (record + at).store(part.as_int() if isinstance(part, Flag) else part, size)
            at += size
        if form.nullable:
            (record + at).store(value.null.as_int(), 1)


def _sizes(form: Form) -> list[int]:
    return [_size(each) if each else 8 if form.kind is Real else 1 for each in form.bounds]


def _size(bounds: Bounds) -> int:
    return 0 if bounds.low == bounds.high else bounds.size
