"""Calling a routine: its arguments in, its body run in its language, and its result out."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

from ...catalog.checks import require
from ...catalog.objects import AggregateDefinition, Routine, StoredSql
from ...catalog.privileges import Privilege
from ...catalog.routines import current_type, routine_of
from ...planner.bodies import (
    parameter_types,
    program_of,
    result_reader,
    sql_statements,
    statements_of,
)
from ...planner.parse import syntax as s
from ...planner.parse.plpgsql import RoutineSignature, parse_program
from ...planner.parse.syntax import plpgsql as pl
from ...planner.plan.evaluate import evaluate
from ...planner.plan.expressions import Call, Expr
from ...planner.plan.properties import has_subquery
from ...planner.validate import Validated, Variables, instantiate, is_polymorphic
from ...values.codecs import codec
from ...values.collations import under_call
from ...values.datum import Array, Datum
from ...values.errors import SqlError, SqlState, unsupported
from ...values.types import RECORD, TRIGGER, VOID, Type
from ..commands.results import Done, RowStream
from .frame import CallFrame, converted, statement_of
from .host import Host, Request, Row, finish, first_rows, rows_of
from .plpgsql import Expected, Interpreter


def invoke(
    routine: Routine,
    types: Sequence[Type],
    arguments: Sequence[Datum],
    result: Type,
    caller: Host,
    *,
    may_commit: bool = False,
) -> Datum:
    """`types` and `result` are those of this call. A set comes as a list."""
    require(routine, caller.context, Privilege.EXECUTE)
    if routine.result.is_a(TRIGGER):
        raise unsupported("calling a trigger function other than as a trigger")
    if result.is_a(RECORD) and not result.fields:
        raise unsupported("a function that returns record, without a list of its columns in FROM,")
    with caller.entering(routine, may_commit=may_commit) as host:
        if routine.aggregation:
            rows = cast(Array | None, arguments[0]) or Array()
            return _aggregate(routine, routine.aggregation, types[0], rows, result, host)
        run = _run_plpgsql if routine.language == "plpgsql" else _run_sql
        value = run(routine, parameter_types(routine, types), arguments, result, host)
        if result.has_domain:
            for each in cast(list[Datum], value) if routine.returns_set else [value]:
                host.context.check_domains(result, each)
        return value


def run_block(command: s.Do, caller: Host) -> None:
    if command.language != "plpgsql":
        raise unsupported(f"DO in the language {command.language}")
    program = parse_program(command.body, RoutineSignature())
    with caller.entering(None, may_commit=True) as host:
        interpreter_for(CallFrame(program, host), 0, Expected(VOID), None).run(program)


def call_procedure(
    validated: Validated, parameters: Sequence[Datum], caller: Host
) -> list[tuple[Expr, Datum, Type]]:
    """Each output, after the argument that stood in its place."""
    (call,) = validated.plan.expressions
    assert isinstance(call, Call)
    routine = routine_of(call.function)
    assert routine is not None
    if has_subquery(call):
        raise unsupported("a subquery in an argument of CALL")
    pairs = list(zip(routine.parameters, call.arguments, strict=True))
    values = [
        evaluate(it, caller.context, parameters) if own.is_input else None for own, it in pairs
    ]
    types = [each.type for each in call.arguments]
    row = invoke(routine, types, values, call.type, caller, may_commit=True)
    outputs = [each for own, each in pairs if own.is_output]
    if not outputs:
        return []
    if row is None:
        raise SqlError(SqlState.INTERNAL_ERROR, "procedure returned null record")
    found = zip(outputs, cast(Row, row), call.type.fields, strict=False)
    return [(each, value, field.type) for each, value, field in found]


def interpreter_for(
    frame: CallFrame, found: int, expected: Expected, routine: Routine | None
) -> Interpreter:
    def call(request: Request) -> list[tuple[Expr, Datum, Type]]:
        return call_procedure(frame.host.validate(request), request.values, frame.host)

    return Interpreter(frame, found, expected, routine, call)


def _run_plpgsql(
    routine: Routine, types: Sequence[Type], arguments: Sequence[Datum], result: Type, host: Host
) -> Datum:
    program, parameters = program_of(routine), routine.parameters
    frame, given = CallFrame(program, host), zip(types, arguments, strict=True)
    outputs = iter([each.type for each in result.fields] if routine.returns_row else [result])
    for slot, parameter in enumerate(parameters):
        type, value = next(given) if parameter in routine.arguments else (parameter.type, None)
        frame.define(slot, under_call(next(outputs), types) if parameter.is_output else type, value)
    if is_polymorphic(routine.result):
        frame.define(len(parameters) + 1, result)
    slots = tuple(slot for slot, each in enumerate(parameters) if each.is_output)
    expected = Expected(result, slots, routine.returns_row)
    interpreter = interpreter_for(frame, len(parameters), expected, routine)
    interpreter.run(program)
    if routine.returns_set:
        return interpreter.results
    if slots or result.is_a(VOID):
        return interpreter.outputs() if slots else ""
    return interpreter.as_result(*returned(interpreter))


def returned(interpreter: Interpreter) -> tuple[Datum, Type]:
    if interpreter.returned is None:
        message = "control reached end of function without RETURN"
        raise SqlError(SqlState.FUNCTION_EXECUTED_NO_RETURN_STATEMENT, message)
    return interpreter.returned


def _request(
    sql: pl.Sql, types: Sequence[Type], values: Sequence[Datum], bound: StoredSql | None
) -> Request:
    return Request(
        statement_of(sql),
        tuple([types[each] for each in sql.slots]),
        [values[each] for each in sql.slots],
        Variables(sql.names, bound=bound),
    )


def _run_sql(
    routine: Routine, types: Sequence[Type], arguments: Sequence[Datum], result: Type, host: Host
) -> Datum:
    places = [at for at, each in enumerate(routine.arguments) if each.is_input]
    types, arguments = [types[at] for at in places], [arguments[at] for at in places]
    last, number = Done(""), 0

    def place() -> str:
        return f'SQL function "{routine.name}" statement {number}'

    host.places.append(place)
    try:
        statements = statements_of(routine)
        for number, sql in enumerate(statements, 1):
            finish(last)
            request = _request(sql, types, arguments, routine.bound)
            is_value = number == len(statements) and not (routine.returns_set or result.is_a(VOID))
            if is_value and (simple := host.evaluate(request)):
                context = host.context
                read = result_reader([simple[1]], result, routine, context.catalog, context)
                return read(simple[:1])
            last = host.run(request)
        return _sql_result(last, result, routine, host)
    except SqlError as error:
        error.position = None
        error.context = "\n".join(filter(None, [error.context, place()]))
        raise
    finally:
        host.places.pop()


def _sql_result(last: Done | RowStream, result: Type, routine: Routine, host: Host) -> Datum:
    if result.is_a(VOID):
        if isinstance(last, RowStream) and [each.type for each in last.columns] == [VOID]:
            values = [row[0] for row in rows_of(last)]
        else:
            finish(last)
            values = []
        return values if routine.returns_set else next(iter(values), None)
    columns = [each.type for each in last.columns] if isinstance(last, RowStream) else None
    read = result_reader(columns, result, routine, host.context.catalog, host.context)
    assert isinstance(last, RowStream)
    if routine.returns_set:
        return list(map(read, rows_of(last)))
    return next(map(read, first_rows(last, 1)), None)


def _aggregate(
    routine: Routine,
    how: AggregateDefinition,
    gathered: Type,
    rows: Array,
    result: Type,
    host: Host,
) -> Datum:
    """`rows` has a row of the arguments for each row of the group."""
    assert gathered.element
    count, context = len(routine.parameters), host.context
    types = [each.type.plain for each in gathered.element.fields][:count]
    actual = instantiate([each.type for each in routine.parameters], types)
    assert actual
    state_type = actual.of(current_type(how.state_type, context.catalog.object))
    state = None if how.initial is None else codec(state_type, context).parse(how.initial)
    request = partial(_step_request, [state_type, *types])
    is_strict = _is_strict(host.validate(request(how.step, [None] * (count + 1))))
    awaits_first = is_strict and state is None
    for row in cast(Iterator[Row], rows.elements):
        context.check_cancelled()
        if is_strict and None in row:
            continue
        if awaits_first:
            state, awaits_first = row[0], False
        else:
            state = _step(request(how.step, [state, *row]), state_type, host)
    return _step(request(how.final, [state, *[None] * count]), result, host) if how.final else state


def _step_request(types: Sequence[Type], stored: StoredSql, values: Sequence[Datum]) -> Request:
    (sql,) = sql_statements(stored.text, "", ("",) * len(types))
    return _request(sql, types, values, stored)


def _is_strict(validated: Validated) -> bool:
    (call,) = validated.plan.expressions
    return isinstance(call, Call) and call.function.strict


def _step(request: Request, type: Type, host: Host) -> Datum:
    value = host.evaluate(request)
    assert value is not None
    return converted(*value, type, host.context)
