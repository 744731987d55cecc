"""Expressions as text, in the manner of PostgreSQL's EXPLAIN."""

from collections.abc import Iterable

from ...values.codecs import codec
from ...values.collations import DEFAULT, Collated, bare
from ...values.functions.declare import Function, Kind
from ...values.functions.locale_forms import sql_name
from ...values.types import BOOL, INT4, NUMERIC, Type
from ..deparse.names import format_type
from ..parse import quote_identifier, quote_literal
from ..plan.expressions import (
    AggregateCall,
    And,
    Bound,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Exclusion,
    Expr,
    Frame,
    FrameBound,
    InList,
    IsNull,
    Let,
    Literal,
    Not,
    Or,
    Parameter,
    Quantified,
    Ref,
    SortKey,
    Subquery,
    SubqueryKind,
    WindowCall,
)

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})


def show(expression: Expr) -> str:
    """`expression` with plain column names, for a message."""
    return Printer().show(expression)


class Printer:
    """A subclass that knows the plan around an expression can name its parts better."""

    def column(self, column: Column) -> str:
        return quote_identifier(column.name)

    def subplan(self, subquery: Subquery) -> str:
        return "SubPlan"

    def show(self, expression: Expr) -> str:
        match expression:
            case Ref(column):
                return self.column(column)
            case Literal():
                return _literal(expression)
            case Parameter(number):
                return f"${number}"
            case Call(function, arguments):
                return self._call(function, arguments)
            case Cast(operand, target) if bare(operand.type).is_a(bare(target)) and (
                bare(target) is not target or bare(operand.type) is not operand.type
            ):
                return self._collated(operand, target.element or target)
            case Cast(operand, target):
                return f"({self.show(operand)})::{format_type(target)}"
            case Case(arms, otherwise):
                whens = (f"WHEN {self.show(a.condition)} THEN {self.show(a.result)}" for a in arms)
                return f"CASE {' '.join(whens)} ELSE {self.show(otherwise)} END"
            case Coalesce(operands):
                return f"COALESCE({self.listed(operands)})"
            case Let(value, body):
                return f"(LET VALUE = {self.show(value)} IN {self.show(body)})"
            case Bound():
                return "VALUE"
            case Subquery():
                return self._subquery(expression)
            case AggregateCall():
                return self._aggregate(expression)
            case WindowCall():
                return self.window_call(expression, "(?)")
            case _:
                return f"({self._predicate(expression)})"

    def _collated(self, operand: Expr, type: Type) -> str:
        if not isinstance(type, Collated) or type.collation.oid == DEFAULT.oid:
            return self.show(operand)
        return f"({self.show(operand)} COLLATE {quote_identifier(type.collation.name)})"

    def listed(self, expressions: Iterable[Expr]) -> str:
        return ", ".join(map(self.show, expressions))

    def sort_key(self, key: SortKey) -> str:
        text = self.show(key.expression) + (" DESC" if key.descending else "")
        if key.nulls_first == key.descending:
            return text
        return f"{text} NULLS {'FIRST' if key.nulls_first else 'LAST'}"

    def window_call(self, call: WindowCall, window: str) -> str:
        """`call` over the named `window`, with its frame if that is not the default."""
        star = "*" if call.function.kind is Kind.AGGREGATE else ""
        text = f"{call.function.name}({self.listed(call.arguments) or star})"
        over = window if call.frame == Frame() else f"({window} {self._frame(call.frame)})"
        return f"{text}{self._filter(call.filter)} OVER {over}"

    def _predicate(self, expression: Expr) -> str:
        match expression:
            case Compare(operator, left, right):
                return f"{self.show(left)} {operator} {self.show(right)}"
            case And(operands):
                return " AND ".join(map(self.show, operands))
            case Or(operands):
                return " OR ".join(map(self.show, operands))
            case Not(IsNull(operand)):
                return f"{self.show(operand)} IS NOT NULL"
            case Not(operand):
                return f"NOT {self.show(operand)}"
            case IsNull(operand):
                return f"{self.show(operand)} IS NULL"
            case InList(operand, items):
                return f"{self.show(operand)} IN ({self.listed(items)})"
            case Quantified(operator, every, operand, array):
                name = sql_name(operator) if isinstance(operator, Function) else operator
                quantifier = "ALL" if every else "ANY"
                return f"{self.show(operand)} {name} {quantifier} ({self.show(array)})"
            case _:
                raise AssertionError(f"no text form for {type(expression).__name__}")

    def _call(self, function: Function, arguments: tuple[Expr, ...]) -> str:
        shown = [self.show(each) for each in arguments]
        if function.kind is Kind.OPERATOR:
            return f"({' '.join([*shown[:-1], sql_name(function), shown[-1]])})"
        match sql_name(function):
            case "$array":
                return f"ARRAY[{', '.join(shown)}]"
            case "$subscript":
                return shown[0] + "".join(f"[{index}]" for index in shown[1:])
            case name if function.kind is Kind.SYNTAX:
                return f"{name.removeprefix('$').upper()}({', '.join(shown)})"
            case name:
                return f"{name}({', '.join(shown)})"

    def _aggregate(self, call: AggregateCall) -> str:
        name = call.function.name.removeprefix("$")
        order = f"ORDER BY {', '.join(map(self.sort_key, call.order))}" if call.order else ""
        if call.function.kind is Kind.ORDERED_SET:
            text = f"{name}({self.listed(call.arguments)}) WITHIN GROUP ({order})"
        else:
            words = ["DISTINCT" if call.distinct else "", self.listed(call.arguments) or "*", order]
            text = f"{name}({' '.join(filter(None, words))})"
        return text + self._filter(call.filter)

    def _filter(self, condition: Expr | None) -> str:
        return "" if condition is None else f" FILTER (WHERE {self.show(condition)})"

    def _frame(self, frame: Frame) -> str:
        text = f"{frame.unit} BETWEEN {self._bound(frame.start)} AND {self._bound(frame.end)}"
        excludes = frame.exclusion is not Exclusion.NO_OTHERS
        return f"{text} EXCLUDE {frame.exclusion}" if excludes else text

    def _bound(self, bound: FrameBound) -> str:
        return bound.edge if bound.offset is None else f"{self.show(bound.offset)} {bound.edge}"

    def _subquery(self, subquery: Subquery) -> str:
        name = self.subplan(subquery)
        if subquery.test is not None:
            return f"(ANY {self.show(subquery.test)} FROM {name})"
        if subquery.kind is SubqueryKind.SCALAR:
            return f"({name}).col1"
        return f"{subquery.kind.name}({name})"


def _literal(literal: Literal) -> str:
    if literal.value is None:
        return f"NULL::{format_type(literal.type.plain)}"
    if literal.type.is_a(BOOL):
        return "true" if literal.value else "false"
    text = codec(literal.type).render(literal.value)
    is_bare = literal.type.is_a(INT4) or (literal.type.is_a(NUMERIC) and "." in text)
    if is_bare and not text.startswith("-"):
        return text
    return f"{_on_one_line(text)}::{format_type(literal.type.plain)}"


def _on_one_line(text: str) -> str:
    """A string literal. Tools take each line of a plan for a step or for one of its keys."""
    if "\n" not in text and "\r" not in text:
        return quote_literal(text)
    return "E" + quote_literal(text.translate(_ESCAPES))
