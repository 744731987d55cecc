"""Turns a call of a user's function into the expression or the query that its body amounts to."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import TypeAlias

from ..catalog.objects import Routine
from ..catalog.privileges import PUBLIC, Privilege
from ..catalog.routines import routine_of
from ..values.casts import CastContext, cast_context
from ..values.collations import bare
from ..values.errors import SqlError
from ..values.types import BOOL, RECORD, TRIGGER, VOID, Type
from .bodies import only_query, parameter_types, program_of, statements_of
from .facts import Facts
from .parse import syntax as s
from .parse.syntax import plpgsql as pl
from .plan.build import filtered
from .plan.expressions import (
    And,
    Bound,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Expr,
    InList,
    IsNull,
    Let,
    Literal,
    Not,
    Or,
    Parameter,
    Ref,
    When,
)
from .plan.operators import ONE_ROW, LockRows, Plan, Project, Write
from .plan.properties import (
    can_fail,
    disjunction,
    has_subquery,
    is_volatile,
    map_children,
    node_kinds,
    substitute,
)
from .plan.tree import Node, descendants
from .validate import Validated, Variables, read_in_domain, resolve_declared_type, validate

_MAX_STEPS = 100
_MAX_NODES = 1000

_Values: TypeAlias = Mapping[int, Expr]
"""What stands for each variable, by its slot."""
_Work: TypeAlias = tuple[pl.Step | pl.Variable, ...]


class NotInlined(Exception):
    """Its message completes "the function ..."."""


def inlined(call: Call, facts: Facts, callers: tuple[int, ...] = ()) -> Expr:
    """What gives the same value as `call`, and fails for the same rows."""
    routine = routine_of(call.function)
    assert routine is not None
    _require_plain(routine, call, callers)
    if routine.returns_set or call.type.is_a(RECORD, VOID, TRIGGER):
        raise NotInlined("returns no single value")
    if any(each.is_output for each in routine.parameters):
        raise NotInlined("has OUT parameters")
    body = _Body(routine, call.type, facts, (*callers, routine.oid))
    types = parameter_types(routine, [each.type for each in call.arguments])
    inputs = [Column.new(f"${number}", each) for number, each in enumerate(types, 1)]
    try:
        result = body.expression(dict(enumerate(map(Ref, inputs))))
    except SqlError as error:
        raise NotInlined(f"has a fault: {error.message}") from None
    if routine.strict and inputs:
        has_null = disjunction(IsNull(Ref(each)) for each in inputs)
        result = Case((When(has_null, Literal(None, call.type)),), result, call.type)
    for column, argument in zip(inputs, call.arguments, strict=True):
        result = _with_value(column, _converted(argument, column.type), result)
    return result


def inlined_rows(call: Call, facts: Facts) -> tuple[Plan, list[Expr]]:
    """The rows of a table function, and the value of each of its fields, or its only value."""
    routine = routine_of(call.function)
    assert routine is not None
    plan, sql = _body_query(routine, call, facts, ())
    wanted = [each.type for each in call.type.fields] or [call.type]
    if call.type.is_a(VOID) or len(wanted) != len(plan.output):
        raise NotInlined("does not select each of its columns")
    values = [
        read_in_domain(_converted(Ref(column), type), type, facts.catalog, facts.environment)
        for column, type in zip(plan.output, wanted, strict=True)
    ]

    def with_arguments(node: Expr | Plan) -> Expr | Plan:
        if isinstance(node, Parameter):
            return _converted(call.arguments[sql.slots[node.number - 1]], node.type)
        return map_children(node, with_arguments)

    plan = map_children(plan, with_arguments)
    given = (Not(IsNull(each)) for each in call.arguments if routine.strict)
    return filtered(plan, list(given)), values


def _body_query(
    routine: Routine, call: Call, facts: Facts, callers: tuple[int, ...]
) -> tuple[Plan, pl.Sql]:
    _require_plain(routine, call, callers)
    types = parameter_types(routine, [each.type for each in call.arguments])
    try:
        if (found := only_query(routine)) is None:
            raise NotInlined("is VOLATILE, or is not one query in SQL")
        query, sql = found
        validated = _validated(query, sql, [types[each] for each in sql.slots], routine, facts)
    except SqlError as error:
        raise NotInlined(f"has a fault: {error.message}") from None
    plan = validated.plan
    if (
        is_volatile(plan)
        or not validated.cacheable
        or not node_kinds(plan).isdisjoint([Write, LockRows])
    ):
        raise NotInlined("computes a volatile value")
    if call.type.fields and call.type.domain:
        raise NotInlined("returns a domain over a row")
    # Those that it calls are inlined in their turn, which must come to an end.
    for inner in (each for each in descendants(plan, Node) if isinstance(each, Call)):
        if (called := routine_of(inner.function)) and called.returns_set and only_query(called):
            _body_query(called, inner, facts, (*callers, routine.oid))
    return plan, sql


def _validated(
    query: s.Query, sql: pl.Sql, types: Sequence[Type], routine: Routine, facts: Facts
) -> Validated:
    variables = Variables(sql.names, bound=routine.bound)
    return validate(
        query, facts.catalog, facts.environment, types, infer_parameters=False, variables=variables
    )


def _require_plain(routine: Routine, call: Call, callers: tuple[int, ...]) -> None:
    is_public = routine.acl is None or any(
        each.grantee_oid == PUBLIC and Privilege.EXECUTE in each.privileges for each in routine.acl
    )
    obstacles = {
        "calls itself": routine.oid in callers,
        "is an aggregate": routine.aggregation is not None,
        "is SECURITY DEFINER or has SET": routine.security_definer or bool(routine.settings),
        "has a collation of its own": "collate" in routine.body.lower()
        or any(bare(each.type) is not each.type for each in call.arguments),
        "is not granted to PUBLIC": not is_public,
        "has an argument that is volatile or holds a subquery": any(
            is_volatile(each) or has_subquery(each) or Bound in node_kinds(each)
            for each in call.arguments
        ),
    }
    if reason := next((reason for reason, holds in obstacles.items() if holds), None):
        raise NotInlined(reason)


class _Body:
    def __init__(
        self, routine: Routine, result: Type, facts: Facts, callers: tuple[int, ...]
    ) -> None:
        self._routine = routine
        self._result = result
        self._facts = facts
        self._callers = callers
        self._steps = count()

    def expression(self, values: _Values) -> Expr:
        if self._routine.language == "plpgsql":
            return self._run((program_of(self._routine).block,), values)
        statements = statements_of(self._routine)
        if len(statements) != 1:
            raise NotInlined("is not a single statement")
        return self._entering(self._value(statements[0], values), self._result)

    def _run(self, work: _Work, values: _Values) -> Expr:
        """Each arm of an IF goes on with a copy of what follows it."""
        if not work:
            raise NotInlined("may end without RETURN")
        if next(self._steps) > _MAX_STEPS:
            raise NotInlined("is too long")
        rest = work[1:]
        match work[0]:
            case pl.Return(pl.Sql() as sql):
                return self._entering(self._value(sql, values), self._result)
            case pl.Block(_, variables, body, ()):
                return self._run((*variables, *body, *rest), values)
            case pl.Variable(slot, type=name, default=default, like=None, not_null=False) if name:
                type = resolve_declared_type(name, self._facts.catalog)
                value = self._value(default, values) if default else Literal(None, type)
                return self._assigning(slot, self._entering(value, type), rest, values)
            case pl.Assign(pl.Target(variable, (), ()), sql) if variable.slot in values:
                value = self._entering(self._value(sql, values), values[variable.slot].type)
                return self._assigning(variable.slot, value, rest, values)
            case pl.If(arms, tuple() as otherwise, None):
                whens = (
                    When(_converted(self._value(it, values), BOOL), self._run(then + rest, values))
                    for it, then in arms
                )
                return Case(tuple(whens), self._run(otherwise + rest, values), self._result)
            case _:
                raise NotInlined("does more than assign, IF and RETURN")

    def _entering(self, value: Expr, type: Type) -> Expr:
        facts = self._facts
        return read_in_domain(_converted(value, type), type, facts.catalog, facts.environment)

    def _assigning(self, slot: int, value: Expr, rest: _Work, values: _Values) -> Expr:
        if value.type.is_a(RECORD):
            raise NotInlined("assigns a row")
        column = Column.new("variable", value.type)
        return _with_value(column, value, self._run(rest, {**values, slot: Ref(column)}))

    def _value(self, sql: pl.Sql, values: _Values) -> Expr:
        if isinstance(sql.statement, SqlError):
            raise NotInlined(f"has a fault: {sql.statement.message}")
        query, facts = sql.statement.command, self._facts
        if not isinstance(query, s.Query) or not values.keys() >= set(sql.slots):
            raise NotInlined("does more than compute a value")
        given = [values[each] for each in sql.slots]
        validated = _validated(query, sql, [each.type for each in given], self._routine, facts)
        match validated.plan:
            case Project(input, (only,)) if input == ONE_ROW and not has_subquery(only.expression):
                value = self._expanded(only.expression, given)
            case _:
                raise NotInlined("runs a query")
        if is_volatile(value) or not validated.cacheable or Let in node_kinds(value):
            raise NotInlined("computes a volatile value")
        return value

    def _expanded(self, node: Expr, given: Sequence[Expr]) -> Expr:
        if isinstance(node, Parameter):
            return _converted(given[node.number - 1], node.type)
        node = node.map_parts(Expr, lambda each: self._expanded(each, given))
        if not isinstance(node, Call) or (routine := routine_of(node.function)) is None:
            return node
        try:
            return inlined(node, self._facts, self._callers)
        except NotInlined as why:
            if routine.oid == self._routine.oid:
                raise
            raise NotInlined(f"calls {routine.name}(), which {why}") from None


def _converted(value: Expr, target: Type) -> Expr:
    if value.type == target:
        return value
    if isinstance(value, Literal) and value.value is None:
        return Literal(None, target)
    needed = cast_context(value.type, target)
    if needed is None or needed > CastContext.ASSIGNMENT or target.is_a(RECORD):
        raise NotInlined(f"converts {value.type.sql_name} to {target.sql_name} through its text")
    return Cast(value, target)


def _with_value(column: Column, value: Expr, body: Expr) -> Expr:
    if can_fail(value) and not _always_reads(body, column):
        raise NotInlined("computes a value that may fail, and does not always use it")
    result = substitute(body, {column: value})
    if any(at > _MAX_NODES for at, _ in enumerate(descendants(result, Expr))):
        raise NotInlined("is too long")
    return result


def _always_reads(node: Expr, column: Column) -> bool:
    match node:
        case Ref():
            return node.column == column
        case Case(arms, otherwise):
            reads = _always_reads(otherwise, column)
            for arm in reversed(arms):
                reads = reads and _always_reads(arm.result, column)
                reads = reads or _always_reads(arm.condition, column)
            return reads
        case And((first, *_)) | Or((first, *_)) | Coalesce((first, *_)) | InList(first):
            return _always_reads(first, column)
        case _:
            return any(_always_reads(each, column) for each in node.parts(Expr))
