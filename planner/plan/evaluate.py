"""Evaluates expressions one row at a time, by the Python definitions of their functions."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, cast

from ...values.casts import converter
from ...values.codecs import codec
from ...values.datum import Array, Datum
from ...values.environment import Environment
from ...values.errors import unsupported
from ...values.functions.declare import CallSite, Function
from ...values.types import BOOL, Type
from .expressions import (
    And,
    Bound,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Let,
    Literal,
    Not,
    Or,
    Parameter,
    Quantified,
    Ref,
    Subquery,
)

Row: TypeAlias = Sequence[Datum]
Compiled: TypeAlias = Callable[[Row], Datum]
SubqueryRunner: TypeAlias = Callable[[Subquery], Callable[[], Datum]]
"""What it returns gives the subquery's value, or raises."""

_TESTS: dict[Comparison, Callable[[Any, Any], bool]] = {
    Comparison.EQ: operator.eq,
    Comparison.NE: operator.ne,
    Comparison.LT: operator.lt,
    Comparison.LE: operator.le,
    Comparison.GT: operator.gt,
    Comparison.GE: operator.ge,
    Comparison.NOT_DISTINCT: operator.eq,
}


def evaluate(expression: Expr, environment: Environment, parameters: Row = ()) -> Datum:
    """The value of an expression that reads no column."""
    if isinstance(expression, Literal):
        return expression.value
    return compile_expression(expression, (), environment, parameters)(())


def compile_expression(
    expression: Expr,
    columns: Sequence[Column],
    environment: Environment,
    parameters: Row = (),
    run_subquery: SubqueryRunner | None = None,
    outer: Mapping[Column, Datum] | None = None,
) -> Compiled:
    """A function from a row, laid out as `columns`, to the expression's value.

    Any other column that it reads has its value in `outer`.
    """
    positions = {column: position for position, column in enumerate(columns)}
    compiler = _Compiler(positions, environment, parameters, run_subquery, outer or {})
    return compiler.compile(expression)


def bind(
    function: Function, argument_types: Iterable[Type], result: Type, environment: Environment
) -> Callable[..., Datum]:
    """The function's definition, given its call site if it takes one."""
    if not function.contextual:
        return function.definition
    return partial(function.definition, CallSite(environment, tuple(argument_types), result))


@dataclass(frozen=True, slots=True)
class _Compiler:
    positions: Mapping[Column, int]
    environment: Environment
    parameters: Row
    run_subquery: SubqueryRunner | None
    outer: Mapping[Column, Datum]

    def compile(self, expression: Expr) -> Compiled:
        match expression:
            case Ref(column) if column not in self.positions:
                fixed = self.outer[column]
                return lambda _: fixed
            case Ref(column):
                return operator.itemgetter(self.positions[column])
            case Literal(value):
                return lambda _: value
            case Parameter(number):
                return lambda _: self.parameters[number - 1]
            case Bound():
                return operator.itemgetter(-1)
            case Let(value, body):
                bound, inner = self.compile(value), self.compile(body)
                return lambda row: inner((*row, bound(row)))
            case Call(function, arguments, result):
                types = (each.type for each in arguments)
                definition = bind(function, types, result, self.environment)
                return _apply(definition, self._each(arguments), function.strict)
            case Cast(operand, target, explicit):
                convert = converter(operand.type, target, explicit, self.environment)
                return _apply(convert, [self.compile(operand)], strict=True)
            case Compare(comparison, left, right):
                test = self._comparison(comparison, left.type)
                return _apply(test, self._each((left, right)), strict=False)
            case And(operands) | Or(operands):
                decisive, parts = isinstance(expression, Or), self._each(operands)
                return lambda row: _decide(decisive, (part(row) for part in parts))
            case Not(operand):
                return _apply(operator.not_, [self.compile(operand)], strict=True)
            case IsNull(operand):
                inner = self.compile(operand)
                return lambda row: inner(row) is None
            case InList():
                return self._in_list(expression)
            case Quantified():
                return self._quantified(expression)
            case Case():
                return self._case(expression)
            case Coalesce(operands):
                parts = self._each(operands)
                return lambda row: next((v for part in parts if (v := part(row)) is not None), None)
            case Subquery() if self.run_subquery:
                outcome = self.run_subquery(expression)
                return lambda _: outcome()
            case _:
                raise unsupported(f"a {type(expression).__name__} in this place")

    def _each(self, expressions: Iterable[Expr]) -> list[Compiled]:
        return [self.compile(each) for each in expressions]

    def _comparison(self, comparison: Comparison, type: Type) -> Callable[[Datum, Datum], Datum]:
        key, test = codec(type, self.environment).key, _TESTS[comparison]

        def compare(left: Datum, right: Datum) -> Datum:
            if left is not None and right is not None:
                return test(key(left), key(right))
            return left is right if comparison is Comparison.NOT_DISTINCT else None

        return compare

    def _operator(self, function: Function, types: Iterable[Type]) -> Callable[..., Datum]:
        definition = bind(function, types, BOOL, self.environment)

        def test(left: Datum, right: Datum) -> Datum:
            if function.strict and (left is None or right is None):
                return None
            return definition(left, right)

        return test

    def _in_list(self, expression: InList) -> Compiled:
        equal = self._comparison(Comparison.EQ, expression.operand.type)
        operand, items = self.compile(expression.operand), self._each(expression.items)

        def contains(row: Row) -> Datum:
            value = operand(row)
            return _decide(True, (equal(value, item(row)) for item in items))

        return contains

    def _quantified(self, expression: Quantified) -> Compiled:
        left, element = expression.operand.type, expression.array.type.element
        assert element is not None
        if isinstance(expression.operator, Comparison):
            test = self._comparison(expression.operator, left)
        else:
            test = self._operator(expression.operator, (left, element))
        operand, array = self.compile(expression.operand), self.compile(expression.array)

        def quantify(row: Row) -> Datum:
            value, items = operand(row), cast(Array | None, array(row))
            if items is None:
                return None
            return _decide(not expression.every, (test(value, each) for each in items.elements))

        return quantify

    def _case(self, expression: Case) -> Compiled:
        arms = [(self.compile(arm.condition), self.compile(arm.result)) for arm in expression.arms]
        otherwise = self.compile(expression.otherwise)
        return lambda row: next((result for holds, result in arms if holds(row)), otherwise)(row)


def _apply(definition: Callable[..., Datum], arguments: list[Compiled], strict: bool) -> Compiled:
    def call(row: Row) -> Datum:
        values = [argument(row) for argument in arguments]
        if strict:
            for value in values:
                if value is None:
                    return None
        return definition(*values)

    return call


def _decide(decisive: bool, outcomes: Iterable[Datum]) -> bool | None:
    """OR if `decisive` is true, else AND. It reads no further than it must."""
    result: bool | None = not decisive
    for outcome in outcomes:
        if outcome is None:
            result = None
        elif outcome == decisive:
            return decisive
    return result
