"""Integer arithmetic on a feed, where the bounds prove that it cannot fail.

The native lowerings decide on each result's scale and bounds. Only the computing is done here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ....planner.plan.expressions import Call, Cast, Expr, Literal, Ref
from ....planner.plan.properties import free_columns, is_volatile
from ....values.kernels import Numbers
from ....values.types import DATE, INTEGERS, NUMERIC, TIMESTAMP
from ..engine import calls_python, new_name
from ..morsels.blocks import Block, Field
from ..morsels.feed import Feed
from ..morsels.strips import DTYPES, null_of
from ..scalar import exact
from ..scalar.lowering import Scalars
from ..scalar.native import lower_call, lower_cast
from ..scalar.value import Value
from .handover import is_numeric
from .rows import Rows
from .scope import Scope

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply}
_COUNTED = (NUMERIC, DATE, *INTEGERS)
_DAY = 86_400_000_000
_MOST_DEPTH = 32


@dataclass(frozen=True, slots=True)
class Term:
    """An integer: a field, or else a constant that is not NULL. Display scales are not computed."""

    value: Value
    field: Field | None

    def on(self, block: Block) -> Numbers | int:
        return self.value.bounds.low if self.field is None else block.numbers(self.field)


@dataclass(frozen=True, slots=True)
class Formulas:
    scalars: Scalars
    feed: Feed

    def is_constant(self, expression: Expr) -> bool:
        values = self.scalars.values
        return all(values[each].constant for each in free_columns(expression))

    def term(self, expression: Expr, depth: int = 0) -> Term | None:
        if depth > _MOST_DEPTH or is_volatile(expression):
            return None
        if self.is_constant(expression):
            value = self.scalars.lower(expression)
            return Term(value, None) if value.datum is not None and is_numeric(value) else None
        match expression:
            case Ref(column):
                value = self.scalars.values[column]
                field = self.feed.fields[value.names[0]]
                return Term(value, field) if field.numeric and value.dictionary is None else None
            case Cast(operand):
                term = self.term(operand, depth + 1)
                return term and self._cast(expression, term)
            case Call(function, (left, right)) if function.name in _OPERATORS:
                first = self.term(left, depth + 1)
                second = first and self.term(right, depth + 1)
                return first and second and self._operation(expression, first, second)
            case _:
                return None

    def _cast(self, node: Cast, term: Term) -> Term | None:
        source = term.value
        value = lower_cast(self.scalars.engine, node, source)
        if value is None or not _is_safe(value):
            return None
        if source.type.is_a(TIMESTAMP) and node.type.is_a(DATE):
            return _computed(value, [term], _days)
        if source.type.is_a(DATE) and node.type.is_a(TIMESTAMP):
            return _multiplied(term, _DAY, value)
        if value.scale is None or source.scale is None or value.scale < source.scale:
            return None
        return _multiplied(term, 10 ** (value.scale - source.scale), value)

    def _operation(self, call: Call, *terms: Term) -> Term | None:
        if not all(each.value.type.is_a(*_COUNTED) for each in terms):
            return None
        operator = _OPERATORS[call.function.name]
        value = lower_call(self.scalars.engine, call, [each.value for each in terms])
        operands = terms if operator is np.multiply else aligned(terms)
        if value is None or operands is None or not _is_safe(value):
            return None
        return _computed(value, operands, partial(operator, casting="unsafe"))


def aligned(terms: Sequence[Term]) -> list[Term] | None:
    """The same numbers at one scale."""
    values = exact.aligned([each.value for each in terms])
    if values is None or not all(map(is_numeric, values)):
        return None
    return [
        _multiplied(term, 10 ** ((value.scale or 0) - (term.value.scale or 0)), value)
        for term, value in zip(terms, values, strict=True)
    ]


def lowered_on(rows: Rows, expressions: Sequence[Expr], scope: Scope) -> tuple[Rows, list[Value]]:
    """The values of `expressions`. If they all can be, they are stored in the rows' feed."""
    scalars = scope.scalars(rows.values)
    if rows.feed:
        formulas = Formulas(scalars, rows.feed)
        fields: dict[str, Field] = {}
        values: list[Value] = []
        for each in expressions:
            if not (stored := _stored(each, formulas)):
                break
            values.append(stored[0])
            fields |= stored[1]
        else:
            return replace(rows, source=rows.feed.beside(fields)), values
    return rows, [scalars.lower_coded(each) for each in expressions]


def _stored(expression: Expr, formulas: Formulas) -> tuple[Value, dict[str, Field]] | None:
    if isinstance(expression, Ref | Literal):
        return formulas.scalars.lower_coded(expression), {}
    if (term := formulas.term(expression)) is None:
        value = formulas.scalars.lower_coded(expression)
        return (value, {}) if value.name or value.constant else None
    if term.field is None:
        return term.value, {}
    return None if term.value.tag is not None else (term.value, {term.value.names[0]: term.field})


def _is_safe(value: Value) -> bool:
    return is_numeric(value) and not calls_python(value.expr)


def _days(microseconds: Numbers, dtype: np.dtype[Any]) -> Numbers:
    return (microseconds // np.int64(_DAY)).astype(dtype)


def _multiplied(term: Term, factor: int, value: Value) -> Term:
    if term.field is None:
        return Term(value, None)
    if factor == 1 and value.arrow == term.field.arrow:
        return Term(value if value.name else value.stored_as(new_name()), term.field)
    return _computed(value, [term], partial(np.multiply, factor))


def _computed(value: Value, operands: Sequence[Term], compute: Callable[..., Any]) -> Term:
    """`compute` takes the operands and the result's `dtype`. It may make anything of a NULL."""
    dtype = DTYPES[value.arrow]
    nullable = [each.field for each in operands if each.field and each.field.nullable]

    def strip(block: Block) -> Numbers:
        result = compute(*(each.on(block) for each in operands), dtype=dtype)
        for numbers in map(block.numbers, nullable):
            np.copyto(result, null_of(dtype), where=numbers == null_of(numbers))
        return result

    value = replace(value.stored_as(new_name()), nullable=bool(nullable))
    return Term(value, Field(value.arrow, strip, True, value.nullable))
