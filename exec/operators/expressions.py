"""Writes the code of expressions.

A part that SQL evaluates only for some rows, such as a CASE's arm, runs under a guard. Mostly that
is a branch. But a function without a compiled form cuts the pipeline, which cannot happen inside a
branch. Then the guard is passed down as a flag, and Python computes the rows that have it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, cast

from ...native.registers import Flag, Int, Real
from ...native.strings import Text
from ...planner.physical import keyed
from ...planner.plan.expressions import (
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
    Quantified,
    Ref,
    Subquery,
)
from ...planner.plan.properties import (
    can_fail,
    free_columns,
    is_sequence_call,
    is_volatile,
    node_kinds,
)
from ...planner.plan.tree import memoized
from ...values.casts import members
from ...values.casts.lookup import compiled_cast, goes_through_text, keeps_its_data
from ...values.casts.modifiers import before_fitting
from ...values.codecs import codec
from ...values.compiled import arrow, keys, memo, nested
from ...values.compiled.decimals import Fixed
from ...values.compiled.forms import Coded, Form, Value, chosen, general_form, provided
from ...values.compiled.site import form_for
from ...values.datum import Array, Datum
from ...values.errors import SqlError
from ...values.functions import builtin
from ...values.functions.declare import Function
from ...values.functions.numeric import ROUNDINGS
from ...values.types import BOOL, BPCHAR, INT4, INTERVAL, NUMERIC
from ...values.volatility import Volatility
from .calls import CallFacts, CodeSite, PythonCall, interpret
from .evaluation import Evaluation
from .pipeline import Columns, Emitter, Worker

_SHORT_LIST = 8
_FEW_PATTERNS = 32
_FEW_CODES = 1024
_MOST_REMEMBERED = 1 << 16
_PLAIN_KINDS = (Flag, Int, Real, Fixed)


@dataclass(slots=True)
class Expressions:
    p: Emitter
    row: Columns
    may_cut: bool = True
    """If not, Python is called for each row."""
    _bound: tuple[Value, ...] = ()
    _memoizes: bool = True
    _forms: dict[Column, Form] = field(default_factory=dict[Column, Form])

    def value(self, expression: Expr) -> Value:
        return self._value(expression, self.p.code.flag(True))

    def holds(self, condition: Expr) -> Flag:
        return self.value(condition).is_true

    def is_constant(self, expression: Expr) -> bool:
        if isinstance(expression, Subquery):
            return True
        if not free_columns(expression).isdisjoint(self.row):
            return False
        return not is_volatile(expression) and Bound not in node_kinds(expression)

    def is_cheap(self, expression: Expr) -> bool:
        """It takes a few instructions and cannot fail, so a branch around it would not pay."""
        if self.is_constant(expression):
            return not can_fail(expression) and general_form(expression.type).kind is not Text
        match expression:
            case Ref(column):
                return self._form(column).kind in _PLAIN_KINDS
            case IsNull(Ref()):
                return True
            case Compare() | And() | Or() | Not() | InList() | Cast() if not can_fail(expression):
                operands = expression.parts(Expr)
                is_plain = len(operands) <= _SHORT_LIST + 1 and all(map(self.is_cheap, operands))
                if is_plain and (not isinstance(expression, Cast) or _only_relabels(expression)):
                    return True
            case _:
                pass
        is_safe_test = expression.type.is_a(BOOL) and not can_fail(expression)
        return is_safe_test and self._coded_input(expression) is not None

    def facts(self, node: Expr, operands: Sequence[Expr]) -> CallFacts:
        constants = [each if self.is_constant(each) else None for each in operands]
        explicit = isinstance(node, Cast) and node.explicit
        types = [each.type for each in operands]
        return CallFacts(self.p, types, node.type, constants, explicit, is_volatile(node))

    def _form(self, column: Column) -> Form:
        if column not in self._forms:
            self._forms[column] = self.row[column]().form
        return self._forms[column]

    def _value(self, node: Expr, guard: Flag) -> Value:
        code = self.p.code
        if self.is_constant(node):
            return self._constant(node, guard)
        if isinstance(node, Ref):
            return self.row[node.column]()
        if not guard.is_always and not (self.may_cut and self._calls_python(node)):
            if self.is_cheap(node):
                return self.value(node)
            return provided(guard, lambda: self.value(node))
        if (column := self._coded_input(node)) is not None:
            return provided(guard, lambda: self._remembered(node, column))
        match node := _simplified(node):
            case Bound():
                return self._bound[-1]
            case Let(value, body):
                inner = replace(self, _bound=(*self._bound, self._value(value, guard)))
                return inner._value(body, guard)
            case IsNull(operand):
                return Value.of(BOOL, self._value(operand, guard).null)
            case Not(operand):
                value = self._value(operand, guard)
                return Value(BOOL, ~value.data, value.null)
            case And(operands) | Or(operands):
                decisive = isinstance(node, Or)
                decided, unknown = code.flag(False), code.flag(False)
                for each in operands:
                    value = self._value(each, guard if self.is_cheap(each) else guard & ~decided)
                    decided |= (value.data if decisive else ~value.data) & ~value.null
                    unknown |= value.null
                return Value(BOOL, decided if decisive else ~decided, unknown & ~decided)
            case Case(arms, otherwise):
                choices: list[tuple[Flag, Value]] = []
                for arm in arms:
                    holds = self._value(arm.condition, guard).is_true
                    choices.append((holds, self._value(arm.result, guard & holds)))
                    guard &= ~holds
                return chosen(node.type, choices, self._value(otherwise, guard))
            case Coalesce((*firsts, last)):
                choices = []
                for each in firsts:
                    value = self._value(each, guard)
                    choices.append((~value.null, keys.present(value)))
                    guard &= value.null
                return chosen(node.type, choices, self._value(last, guard))
            case Compare(operator, left, right):
                return _compare(
                    operator, self._value(left, guard), self._value(right, guard), guard
                )
            case InList(operand, items) if not self._is_set(node):
                value, found, unknown = (
                    self._value(operand, guard),
                    code.flag(False),
                    code.flag(False),
                )
                for each in items:
                    own = (
                        guard if self.is_cheap(each) and self.is_cheap(operand) else guard & ~found
                    )
                    equal = _compare(Comparison.EQ, value, self._value(each, own), own)
                    found, unknown = found | equal.is_true, unknown | equal.null
                return Value(BOOL, found, unknown & ~found)
            case InList() | Quantified() if self._is_set(node):
                return self._member(node, guard)
            case Quantified() if self._is_loop(node):
                return self._quantified(node, guard)
            case Cast(operand, target) if _only_relabels(node):
                value = self._value(operand, guard)
                if target.is_a(BPCHAR):
                    return value.relabelled(target)
                return Value(target, value.data, value.null)
            case _:
                return self._call(node, guard)

    def _constant(self, node: Expr, guard: Flag) -> Value:
        if (value := self.p.constant(node)) is not None:
            return value

        def fail(_: object, worker: Worker) -> None:
            worker.execution.value_of(node)

        with self.p.code.when(guard):
            self.p.request(fail)
        return general_form(node.type).null(self.p.code)

    # Calls.

    def _form_for(self, node: Expr) -> Callable[..., Any] | None:
        facts = self.facts(node, node.parts(Expr))
        if isinstance(node, Call):
            return form_for(node.function.compiled, facts)
        return compiled_cast(facts) if isinstance(node, Cast) else None

    def _calls_python(self, node: Expr) -> bool:
        if self.is_constant(node):
            return False
        node = _simplified(node)
        if isinstance(node, Call | Cast | Quantified):
            is_plain = _only_relabels(node) if isinstance(node, Cast) else self._is_set(node)
            if isinstance(node, Quantified):
                is_plain = is_plain or self._is_loop(node)
            if not is_plain and self._form_for(node) is None:
                return True
        return any(map(self._calls_python, node.parts(Expr)))

    def _call(self, node: Expr, guard: Flag) -> Value:
        p, operands = self.p, node.parts(Expr)
        python, form = PythonCall(node, operands), self._form_for(node)
        if form is None:
            p.written.interpreted.add(_name_of(node))
            p.written.is_serial |= _follows_row_order(node)
        if is_sequence_call(node) and p.interleaves_sequences:
            values = [self._value(each, guard) for each in operands]
            p.note_sequence_call(None)
            return provided(guard, lambda: interpret(p, python.definition, node.type, values))
        if is_sequence_call(node):
            p.note_sequence_call(self.facts(node, operands).known(0))
        if form is None and self.may_cut:
            # A volatile kernel learns from its columns how many values to make.
            values = [
                None if self.is_constant(it) and not python.is_volatile else self._value(it, guard)
                for it in operands
            ]
            for each, value in zip(operands, values, strict=True):
                if value is None and not isinstance(each, Literal):
                    p.assume(partial(_is_failure, each))  # So only the statement's thread runs it.
            return python.emit_batched(p, values, guard)
        values = [self._value(each, guard) for each in operands]
        if form is None:
            return provided(guard, lambda: interpret(p, python.definition, node.type, values))
        is_strict = not isinstance(node, Call) or node.function.strict
        null = any_null(values) if is_strict and values else p.code.flag(False)

        def call() -> Value:
            given = [keys.present(each) if is_strict else each for each in values]
            if not (isinstance(node, Call) and node.function.name == "$key"):
                given = [*map(as_argument, given)]
            site = CodeSite(self.facts(node, operands), python.definition, given)
            return site.finish(form(site, *(each.data if is_strict else each for each in given)))

        return provided(guard & ~null, call).null_if(null)

    # What depends on a coded column alone is computed once for each code.

    def _coded_input(self, node: Expr) -> Column | None:
        if not self._memoizes or not _is_worth_remembering(node):
            return None
        columns = [each for each in free_columns(node) if each in self.row]
        if len(columns) != 1 or is_volatile(node) or Bound in node_kinds(node):
            return None
        form = self._form(columns[0])
        if form.kind is not Coded:
            return None
        count = _code_count(form)
        if count > _MOST_REMEMBERED and not node.type.is_a(BOOL):
            return None
        return None if count > _FEW_CODES and self._calls_python(node) else columns[0]

    def _remembered(self, node: Expr, column: Column) -> Value:
        value = self.row[column]()
        count = _code_count(value.form)
        compute = partial(replace(self, may_cut=False, _memoizes=False).value, node)
        slot = value.null.pick(count, value.data.code)
        return memo.for_slot(self.p.memory, node.type, slot, count + 1, compute)

    # Any other ANY or ALL is a loop over the array's text, unless its test would call Python.

    def _is_loop(self, node: Quantified) -> bool:
        left, right, test = _test_of(node)
        row = dict.fromkeys((left, right), lambda: general_form(BOOL).null(self.p.code))
        return not Expressions(self.p, row)._calls_python(test)

    def _quantified(self, node: Quantified, guard: Flag) -> Value:
        p, code, (left, right, test) = self.p, self.p.code, _test_of(node)
        value, array = self._value(node.operand, guard), self._value(node.array, guard)
        site = CodeSite(self.facts(node, node.parts(Expr)))
        decided, unknown = code.variable(code.flag(False)), code.variable(array.null)
        with code.when(guard & ~array.null), code.block() as done:
            text = members.in_braces(site, array.type, keys.present(array).decoded().data)
            code.poll(text.length >> 3)
            with nested.elements(text) as item:
                element = members.read_element(site, right.type, item)
                row = {left: lambda: value, right: lambda: element}
                result = Expressions(p, row, may_cut=False).value(test)
                decided.value = (result.data ^ code.flag(node.every)) & ~result.null
                unknown.value |= result.null
                done.leave(decided.value)
        return Value(BOOL, decided.value ^ code.flag(node.every), unknown.value & ~decided.value)

    # A long list of constants is sorted, and searched by halves.

    def _is_set(self, node: Expr) -> bool:
        match node:
            case InList(operand, items):
                is_set = len(items) > _SHORT_LIST and all(map(self.is_constant, items))
                is_set = is_set and not any(map(can_fail, items))
            case Quantified(operator, every, operand, array):
                wanted = Comparison.NE if every else Comparison.EQ
                is_set = operator is wanted and self.is_constant(array)
            case _:
                return False
        return is_set and not keys.needs_surrogate(operand.type, ordered=True)

    def _member(self, node: InList | Quantified, guard: Flag) -> Value:
        p, code, value = self.p, self.p.code, self._value(node.operand, guard)
        listed = _Members(node)
        form = p.assume(lambda execution: listed.of(execution).form)
        if isinstance(node, Quantified):
            self._constant(node.array, guard)
        buffers = [p.argument(listed.word(at)) for at in range(arrow.BUFFERS + 2)]
        count, has_null = buffers[-2], buffers[-1] != 0

        def search() -> list[Flag]:
            own = keys.present(value).decoded()
            low, size = code.variable(0), code.variable(count)
            with code.loop() as loop:
                loop.leave(size.value <= 1)
                half = size.value >> 1
                is_before = keys.less(own, arrow.read(form, buffers.__getitem__, low.value + half))
                low.value += is_before.pick(0, half)
                size.value -= half
            return [keys.equal(own, arrow.read(form, buffers.__getitem__, low.value))]

        is_searched = guard & ~value.null & (count > 0)
        found = code.provided(is_searched, search)[0] & is_searched
        null = ~found & (has_null | value.null & (count > 0))
        return Value(BOOL, ~found if isinstance(node, Quantified) and node.every else found, null)


@dataclass(frozen=True, slots=True)
class _Sorted:
    form: Form
    buffers: arrow.Buffers
    count: int
    has_null: bool


@dataclass(frozen=True, slots=True)
class _Members:
    node: InList | Quantified

    def of(self, execution: Evaluation) -> _Sorted:
        return execution.prepared(self, self._sort)

    def word(self, at: int) -> Callable[[object, Worker], int]:
        def supply(_: object, worker: Worker) -> int:
            found = self.of(worker.execution)
            return (*found.buffers.addresses, found.count, found.has_null)[at]

        return supply

    def _sort(self, execution: Evaluation) -> _Sorted:
        node, type = self.node, self.node.operand.type.plain
        items: Sequence[Datum]
        if isinstance(node, InList):
            items = [execution.value_of(each) for each in node.items]
        else:
            array = execution.outcome(node.array)
            items = array.elements if isinstance(array, Array) else [None]
        present = sorted((each for each in items if each is not None), key=codec(type).key)
        column = codec(type).to_column(present)
        form = replace(arrow.survey(type, column), nullable=False)
        return _Sorted(form, arrow.pin(form, column), len(present), len(present) < len(items))


def _is_failure(constant: Expr, execution: Evaluation) -> bool:
    return isinstance(execution.outcome(constant), SqlError)


def any_null(values: Sequence[Value]) -> Flag:
    return reduce(Flag.__or__, (each.null for each in values))


def as_argument(value: Value) -> Value:
    """As a compiled form takes it."""
    value = value.decoded()
    return value.relabelled(value.type.plain) if value.type.is_a(BPCHAR) else value


@memoized
def _is_worth_remembering(node: Expr) -> bool:
    if node.type.is_a(BOOL):
        return not isinstance(node, IsNull)
    is_work = isinstance(node, Call) or (isinstance(node, Cast) and not _only_relabels(node))
    return is_work or any(map(_is_worth_remembering, node.parts(Expr)))


def _code_count(form: Form) -> int:
    return cast(Any, form.bounds[0]).high + 1


def _compare(operator: Comparison, left: Value, right: Value, guard: Flag) -> Value:
    code, null = left.code, left.null | right.null

    def test() -> list[Flag]:
        a, b = (right, left) if operator in (Comparison.GT, Comparison.LE) else (left, right)
        if operator in (Comparison.EQ, Comparison.NE, Comparison.NOT_DISTINCT):
            holds = keys.equal(a, b)
        else:
            holds = keys.less(a, b)
        return [~holds if operator in (Comparison.NE, Comparison.LE, Comparison.GE) else holds]

    is_plain = all(isinstance(each.data, _PLAIN_KINDS[:3]) for each in (left, right))
    [holds] = code.provided(code.flag(True) if is_plain else guard & ~null, test)
    if operator is Comparison.NOT_DISTINCT:
        return Value.of(BOOL, holds & ~null | left.null & right.null)
    return Value(BOOL, holds, null)


@memoized
def _simplified(node: Expr) -> Expr:
    """The same value from nodes that have code of their own."""
    match node:
        case Compare(operator, left, right):
            ordered = operator not in (Comparison.EQ, Comparison.NE, Comparison.NOT_DISTINCT)
            if keys.needs_surrogate(left.type, ordered=ordered):
                return Compare(
                    operator, keyed(left, ordered=ordered), keyed(right, ordered=ordered)
                )
        case InList(operand, items) if keys.needs_surrogate(operand.type, ordered=False):
            return InList(keyed(operand), tuple(map(keyed, items)))
        case Quantified(Function() as test, every, operand, Literal(Array(items), type)) if (
            1 < len(items) <= _FEW_PATTERNS
        ):
            # Each call then has a constant pattern.
            value = operand if isinstance(operand, Ref) else Bound(operand.type)
            patterns = (Literal(each, members.element_type(type)) for each in items)
            tests = (And if every else Or)(tuple(Call(test, (value, it), BOOL) for it in patterns))
            return tests if value is operand else Let(operand, tests)
        case Call(outer, (Call(inner, operands), *scale)) if _rounds_quotient(outer, inner):
            fused = builtin(f"${outer.name}_quotient")
            return Call(fused, (*operands, *(scale or [Literal(0, INT4)])), node.type)
        case Cast(operand, target, explicit) if target.modifier >= 0 and not target.element:
            # An interval's modifier says how its text is read.
            is_read = goes_through_text(operand.type, target)
            is_one_step = target.is_a(INTERVAL) if is_read else before_fitting(target) == target
            if not operand.type.is_a(target) and not is_one_step:
                return Cast(Cast(operand, target.plain, explicit), target, explicit)
        case _:
            pass
    return node


def _rounds_quotient(outer: Function, inner: Function) -> bool:
    """A user's function may have the same name, but has no compiled form."""
    is_rounding = outer.name in ROUNDINGS and outer.compiled is not None
    return is_rounding and inner is builtin("/", NUMERIC, NUMERIC)


@memoized
def _test_of(node: Quantified) -> tuple[Column, Column, Expr]:
    """Columns that stand for the operand and for one element, and the test between them."""
    left = Column.new("", node.operand.type)
    right = Column.new("", members.element_type(node.array.type))
    if isinstance(node.operator, Comparison):
        return left, right, Compare(node.operator, Ref(left), Ref(right))
    return left, right, Call(node.operator, (Ref(left), Ref(right)), BOOL)


@memoized
def _only_relabels(node: Cast) -> bool:
    source, target = node.operand.type, node.type
    return source == target or (target.modifier < 0 and keeps_its_data(source, target))


def _follows_row_order(node: Expr) -> bool:
    """A volatile function may keep state from row to row, unless it is made for whole columns."""
    if not (isinstance(node, Call) and node.function.volatility is Volatility.VOLATILE):
        return False
    return node.function.kernel is None or is_sequence_call(node)


def _name_of(node: Expr) -> str:
    if isinstance(node, Call):
        return node.function.name.removeprefix("$")
    return f"cast to {node.type.sql_name}" if isinstance(node, Cast) else "ANY or ALL"
