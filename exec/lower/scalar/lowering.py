"""Lowers an expression natively where that is exact, and to its Python definition elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from datafusion import Expr as Native

from ....planner.plan.evaluate import Compiled, Row, SubqueryRunner, compile_expression
from ....planner.plan.expressions import (
    And,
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
    Quantified,
    Ref,
)
from ....planner.plan.properties import conjuncts, free_columns, is_volatile
from ....planner.plan.tree import memoized
from ....values.datum import Array
from ....values.errors import SqlError
from ..engine import Engine, all_of, any_of, calls_python, case, df, flag
from .choice import choose
from .dictionary import decoded, on_dictionary
from .fallback import call_in_python, failing, on_rows
from .forms import constant
from .keys import comparable, compare
from .native import lower_call, lower_cast
from .value import Value

_MOST_DEPTH = 128
"""DataFusion's time to plan an expression grows with the cube of its depth."""
_ALWAYS_SMALL = 12
_MOST_TEXT_PER_NODE = 1000


@dataclass(frozen=True, slots=True)
class Scalars:
    """Lowers expressions over the columns in `values`."""

    engine: Engine
    parameters: Row
    run_subquery: SubqueryRunner
    values: Mapping[Column, Value]

    def compile(self, expression: Expr, columns: Sequence[Column] = ()) -> Compiled:
        environment = self.engine.environment
        return compile_expression(
            expression, columns, environment, self.parameters, self.run_subquery
        )

    def lower(self, expression: Expr) -> Value:
        return decoded(self.engine, self.lower_coded(expression))

    def lower_coded(self, expression: Expr) -> Value:
        """For a caller that only carries, groups or sorts the value, and so can work on codes."""
        if isinstance(expression, Ref):
            return self.values[expression.column]
        if isinstance(expression, Literal):
            return constant(expression.value, expression.type)
        if is_volatile(expression):
            return self._volatile(expression)
        read = list(free_columns(expression))
        if all(self.values[column].constant is not None for column in read):
            return self._fold(expression, read)
        if len(read) == 1 and self.values[read[0]].dictionary is not None:
            compiled = self.compile(expression, read)
            if result := on_dictionary(
                self.engine, compiled, self.values[read[0]], expression.type
            ):
                return result
        if _depth(expression) > _MOST_DEPTH:
            return self._in_python(expression)
        value = self._node(expression)
        return self._in_python(expression) if _is_bloated(value, expression) else value

    def condition(self, expression: Expr) -> Native:
        """True where `expression` is; what it is elsewhere does not matter to a filter."""
        result: list[Native] = []
        for each in conjuncts(expression):
            expr = self.lower(each).expr
            if result and calls_python(expr):
                result = [case([(all_of(result), expr)], flag(False))]
            else:
                result.append(expr)
        return all_of(result or [flag(True)])

    def _fold(self, expression: Expr, read: Sequence[Column]) -> Value:
        try:
            datum = self.compile(expression, read)([self.values[each].datum for each in read])
            return constant(datum, expression.type)
        except SqlError as error:
            return failing(self.engine, error, expression.type)

    def _volatile(self, expression: Expr) -> Value:
        """Native lowerings may compute an operand twice, so only Python is safe here."""
        if isinstance(expression, Call) and not any(map(is_volatile, expression.arguments)):
            operands = [self.lower(each) for each in expression.arguments]
            return call_in_python(self.engine, expression, operands)
        return self._in_python(expression)

    def _in_python(self, expression: Expr) -> Value:
        read = list(free_columns(expression))
        inputs = [self.values[column] for column in read]
        compiled, volatile = self.compile(expression, read), is_volatile(expression)
        return on_rows(self.engine, compiled, inputs, expression.type, volatile=volatile)

    def _node(self, expression: Expr) -> Value:
        match expression:
            case Call(_, arguments):
                values = [self.lower(each) for each in arguments]
                native = lower_call(self.engine, expression, values)
                return native or call_in_python(self.engine, expression, values)
            case Cast(operand):
                value = self.lower(operand)
                native = lower_cast(self.engine, expression, value)
                return native or call_in_python(self.engine, expression, [value])
            case Compare(comparison, left, right):
                pair = self.lower(left), self.lower(right)
                return Value.boolean(compare(self.engine, comparison, *pair))
            case And(operands):
                return self._connect(operands, decisive=False)
            case Or(operands):
                return self._connect(operands, decisive=True)
            case Not(operand):
                return Value.boolean(~self.lower(operand).expr)
            case IsNull(operand):
                return Value.boolean(self.lower(operand).expr.is_null())
            case InList(operand, items):
                return self._in_list(self.lower(operand), [self.lower(each) for each in items])
            case Quantified():
                return self._quantified(expression)
            case Case(arms, otherwise, type):
                conditions = [self.condition(arm.condition) for arm in arms]
                results = [self.lower(each) for each in (*(a.result for a in arms), otherwise)]
                return choose(self.engine, conditions, results, type) if arms else results[0]
            case Coalesce(operands, type):
                results = [self.lower(each) for each in operands]
                conditions = [each.expr.is_not_null() for each in results[:-1]]
                return choose(self.engine, conditions, results, type) if conditions else results[0]
            case _:
                assert isinstance(expression, Let), expression
                return self._in_python(expression)

    def _connect(self, operands: Sequence[Expr], decisive: bool) -> Value:
        """OR if `decisive` is true, else AND."""
        combine = any_of if decisive else all_of
        exprs = [self.lower(each).expr for each in operands]
        whole = combine(exprs)
        # Each operand that can fail is computed only where those before it have not decided.
        starts = [at for at, expr in enumerate(exprs) if at and calls_python(expr)]
        runs = [combine(exprs[a:b]) for a, b in zip([0, *starts], starts, strict=False)]
        arms = [(run if decisive else ~run, flag(decisive)) for run in runs]
        return Value.boolean(case(arms, whole) if arms else whole)

    def _in_list(self, operand: Value, items: Sequence[Value]) -> Value:
        key, *keys = (each.expr for each in comparable(self.engine, [operand, *items]))
        if len(keys) > 1 and all(each.constant is not None for each in items):
            return Value.boolean(df.in_list(key, keys))
        return Value.boolean(any_of([~(key != each) for each in keys]))

    def _quantified(self, expression: Quantified) -> Value:
        operand, array = self.lower(expression.operand), self.lower(expression.array)
        membership = Comparison.NE if expression.every else Comparison.EQ
        element, items = array.type.element, array.datum
        if expression.operator is membership and isinstance(items, Array) and items.elements:
            assert element is not None
            found = self._in_list(operand, [constant(each, element) for each in items.elements])
            return Value.boolean(~found.expr) if expression.every else found
        return call_in_python(self.engine, expression, [operand, array])


def _is_bloated(value: Value, expression: Expr) -> bool:
    """Whether `value` is far larger than its source. A lowering that reads an operand twice, as
    that of COALESCE does, doubles in size with each level of nesting."""
    nodes = _size(expression)
    if nodes < _ALWAYS_SMALL:
        return False
    return sum(len(expr.canonical_name()) for expr, _ in value.parts) > nodes * _MOST_TEXT_PER_NODE


@memoized
def _size(expression: Expr) -> int:
    return 1 + sum(map(_size, expression.parts(Expr)))


@memoized
def _depth(expression: Expr) -> int:
    return 1 + max(map(_depth, expression.parts(Expr)), default=0)
