"""The canonical form: one spelling for the expressions that always give the same value.

It is only a key to compare by. What runs is always an expression that the user wrote.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import cast

from ...catalog.objects import CatalogObject
from ...values.collations import Collated
from ...values.functions.declare import Function, Kind
from ...values.types import INTEGERS, NUMERIC, Type
from ..plan.expressions import (
    And,
    Call,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    Literal,
    Not,
    Or,
    Ref,
    Subquery,
)
from ..plan.operators import Plan
from ..plan.properties import free_columns, is_volatile
from ..plan.tree import Node, memoized

NEGATED = {
    Comparison.EQ: Comparison.NE,
    Comparison.NE: Comparison.EQ,
    Comparison.LT: Comparison.GE,
    Comparison.LE: Comparison.GT,
    Comparison.GT: Comparison.LE,
    Comparison.GE: Comparison.LT,
}
"""`NOT (a < b)` is `a >= b`, because every type's order is total."""

MIRRORED = {
    Comparison.LT: Comparison.GT,
    Comparison.LE: Comparison.GE,
    Comparison.GT: Comparison.LT,
    Comparison.GE: Comparison.LE,
}
"""The operator for swapped operands, where it is another."""

_DISPLAY_FIELDS = ("memo", "alias", "name")


@memoized
def canonical(expression: Expr) -> str:
    if isinstance(expression, Subquery):
        return canonical_query(expression)
    return _Speller(canonical, lambda column: f"#{column.id}").spell(expression)


def identity(expression: Expr) -> Hashable:
    """Equal for semantically equal expressions. A volatile one equals nothing, not even itself."""
    return object() if is_volatile(expression) else canonical(expression)


def distinct(expressions: Iterable[Expr]) -> list[Expr]:
    """The first of each set of semantically equal expressions."""
    first: dict[Hashable, Expr] = {}
    for each in expressions:
        first.setdefault(identity(each), each)
    return list(first.values())


@memoized
def canonical_query(query: Subquery | Plan) -> str:
    """Numbers the columns defined inside in order of appearance, so that two copies agree."""
    names = {column: f"#{column.id}" for column in free_columns(query)}
    speller = _Speller(
        lambda each: speller.spell(each),
        lambda column: names.setdefault(column, f"@{len(names)}"),
    )
    return speller.structure(query)


@dataclass(frozen=True, slots=True)
class _Speller:
    operand: Callable[[Expr], str]
    column: Callable[[Column], str]

    def spell(self, expression: Expr) -> str:
        match expression:
            case Ref(column):
                return self.column(column)
            case Literal(value, type):
                return f"{value!r}:{_type_form(type.plain)}"
            case Compare(operator, left, right):
                return self._comparison(operator, left, right)
            case Not(Compare(operator, left, right)) if operator in NEGATED:
                return self._comparison(NEGATED[operator], left, right)
            case And() | Or() if not is_volatile(expression):
                return self._unordered(expression.__class__.__name__, _flattened(expression))
            case InList(operand, items):
                return self._unordered(f"{self.operand(operand)} in", items)
            case Cast(operand, target, explicit):
                cuts = "!" if explicit and target.modifier >= 0 else ""
                return f"({self.operand(operand)})::{_type_form(target)}{cuts}"
            case Call(Function(kind=Kind.OPERATOR, name="+" | "*" as name), (_, _), type):
                return self._unordered(f"{name}{type.oid}", _terms(expression))
            case _:
                return self.structure(expression)

    def _comparison(self, operator: Comparison, left: Expr, right: Expr) -> str:
        if operator not in MIRRORED:
            return self._unordered(operator, (left, right))
        if operator in (Comparison.GT, Comparison.GE):
            operator, left, right = MIRRORED[operator], right, left
        return f"{operator}({self.operand(left)},{self.operand(right)})"

    def _unordered(self, head: str, operands: Iterable[Expr]) -> str:
        return f"{head}({','.join(sorted(map(self.operand, operands)))})"

    def structure(self, node: Node) -> str:
        spelled = [self._field(getattr(node, name)) for name in _significant_fields(type(node))]
        return f"{type(node).__name__}({','.join(spelled)})"

    def _field(self, value: object) -> str:
        match value:
            case Expr():
                return self.operand(value)
            case tuple():
                return f"[{','.join(map(self._field, cast('tuple[object, ...]', value)))}]"
            case Column():
                return self.column(value)
            case Node():
                return self.structure(value)
            case Type():
                return _type_form(value)
            case CatalogObject():
                return str(value.oid)
            case _:
                return repr(value)


@cache
def _significant_fields(kind: type[Node]) -> list[str]:
    return [each.name for each in fields(kind) if each.name not in _DISPLAY_FIELDS]


def _type_form(type: Type) -> str:
    row = type.element or type
    if isinstance(row, Collated):
        return f"{type.oid}/{row.base.oid}/{row.collation.oid}"
    named = [(each.name, _type_form(each.type)) for each in row.fields]
    return f"{type.oid}/{type.modifier}{named or ''}"


def _flattened(connective: And | Or) -> list[Expr]:
    flat: list[Expr] = []
    for each in connective.operands:
        nested = isinstance(each, And | Or) and type(each) is type(connective)
        flat.extend(_flattened(cast(And | Or, each)) if nested else [each])
    return flat


def _terms(call: Call) -> Iterable[Expr]:
    """The operands of a sum or product: those of a whole chain, where regrouping it is exact."""
    if call.function.name != "+" or not call.type.is_a(NUMERIC, *INTEGERS):
        return call.arguments
    terms = _addends(call, call.type)
    if call.type.is_a(NUMERIC) or sum(map(_magnitude, terms)) < _type_magnitude(call.type):
        return terms
    return call.arguments


def _addends(expression: Expr, type: Type) -> list[Expr]:
    match expression:
        case Call(Function(kind=Kind.OPERATOR, name="+"), (a, b)) if expression.type.is_a(type):
            return _addends(a, type) + _addends(b, type)
        case _:
            return [expression]


def _magnitude(term: Expr) -> int:
    """A bound on the absolute value of an integer expression."""
    match term:
        case Literal(int(value)):
            return abs(value)
        case Cast(operand) if operand.type.is_a(*INTEGERS):
            return min(_magnitude(operand), _type_magnitude(term.type))
        case _:
            return _type_magnitude(term.type)


def _type_magnitude(integer: Type) -> int:
    return 1 << (8 * integer.size - 1)
