"""The interpreter of PL/pgSQL."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, repeat
from math import prod
from typing import Any, NamedTuple, TypeAlias, cast

from ...catalog.objects import Routine
from ...planner.deparse.names import format_type
from ...planner.parse import parse
from ...planner.parse import syntax as s
from ...planner.parse.syntax import plpgsql as pl
from ...planner.plan.expressions import Call, Cast, Expr, Literal, Parameter
from ...planner.validate import Resolver, check_collation
from ...values.collations import bare, under, under_call
from ...values.datum import Array, Datum
from ...values.errors import Notice, SqlError, SqlState, as_sql_error, condition_named, unsupported
from ...values.functions import builtin
from ...values.types import (
    BOOL,
    INT4,
    INT8,
    OID,
    RECORD,
    REFCURSOR,
    TEXT,
    Field,
    Type,
    array_of,
    record_of,
)
from ..commands.results import Done, RowStream
from .frame import CallFrame, converted, row_type_of
from .host import Request, Row, finish, first_rows, rows_of

CallProcedure: TypeAlias = Callable[[Request], Iterable[tuple[Expr, Datum, Type]]]
"""Gives each output, after the argument that stood in its place."""

_NOT_AMONG_OTHERS = (SqlState.QUERY_CANCELED, SqlState.ASSERT_FAILURE)
_parsed = lru_cache(maxsize=256)(parse)


class _Jump(NamedTuple):
    """An EXIT, a CONTINUE or a RETURN on its way out."""

    step: pl.Exit | pl.Return


@dataclass(frozen=True, slots=True)
class Expected:
    """What the caller takes from a program."""

    type: Type
    outputs: tuple[int, ...] = ()
    """The slots of its OUT parameters."""
    is_row: bool = False
    """Its outputs make a row, as all but a function's only one do."""


class Interpreter:
    def __init__(
        self,
        frame: CallFrame,
        found_slot: int,
        expected: Expected,
        routine: Routine | None,
        call_procedure: CallProcedure,
    ) -> None:
        self.frame = frame
        self.host = frame.host
        self.returned: tuple[Datum, Type] | None = None
        self.results: list[Datum] = []
        """Those of RETURN NEXT and RETURN QUERY."""
        self._found_slot = found_slot
        self._expected = expected
        self._routine = routine
        self._call_procedure = call_procedure
        self._row_count = 0
        self._step: pl.Step | None = None
        self._handling: list[SqlError] = []
        self._described: SqlError | None = None
        frame.define(found_slot, BOOL, False)

    def run(self, program: pl.Program) -> None:
        self.host.places.append(self._as_caller)
        try:
            self._steps([program.block])
        except SqlError as error:
            self._describe(error)
            raise
        finally:
            self.host.places.pop()

    def outputs(self) -> Datum:
        values = tuple(self.frame.values[each] for each in self._expected.outputs)
        return values if self._expected.is_row else values[0]

    def as_result(self, value: Datum, type: Type) -> Datum:
        expected = self._expected.type
        if value is not None and expected.is_a(RECORD):
            if not type.is_a(RECORD):
                message = "cannot return non-composite value from function returning composite type"
                raise SqlError(SqlState.DATATYPE_MISMATCH, message)
            _require_same_row(type, expected, "returned record type does not match expected type")
        return converted(value, type, expected, self.host.context)

    def _place(self) -> str:
        name = "inline_code_block"
        if self._routine:
            types = ",".join(each.type.sql_name for each in self._routine.inputs)
            name = f"{self._routine.name}({types})"
        line = f" line {self._step.line} at {_step_name(self._step)}" if self._step else ""
        return f"PL/pgSQL function {name}{line}"

    def _as_caller(self) -> str:
        match self._step:
            case pl.Run(pl.Sql(s.Statement(text=text))) | pl.CallProcedure(
                pl.Sql(s.Statement(text=text))
            ):
                return f'SQL statement "{text}"\n{self._place()}'
            case _:
                return self._place()

    def _describe(self, error: SqlError) -> None:
        if error is not self._described:
            self._described = error
            error.position = None
            error.context = "\n".join(filter(None, [error.context, self._place()]))

    def _found(self, found: bool) -> None:
        self.frame.values[self._found_slot] = found

    def _steps(self, steps: Iterable[pl.Step]) -> _Jump | None:
        for step in steps:
            self._step = step
            if jump := _STEPS[type(step)](self, step):
                return jump
        return None

    # Blocks.

    def block(self, step: pl.Block) -> _Jump | None:
        for variable in step.variables:
            self._declare(variable)
        jump = self._protected(step) if step.handlers else self._steps(step.body)
        if (
            jump
            and isinstance(exit := jump.step, pl.Exit)
            and exit.label
            and exit.label == step.label
        ):
            return None
        return jump

    def _declare(self, variable: pl.Variable) -> None:
        frame, written = self.frame, variable.type
        assert written is not None
        if variable.like is None:
            type = self.host.declared_type(written)
        else:
            type = frame.types[variable.like]
            type = array_of(type) if written.is_array else type
        frame.define(variable.slot, self._collated(type, variable))
        if variable.default:
            frame.assign(pl.Target(variable), *frame.evaluate(variable.default))
        elif type.domain:
            frame.assign(pl.Target(variable), None, type)

    def _collated(self, type: Type, variable: pl.Variable) -> Type:
        """A text has the collation that it is declared with, or else that of the call."""
        written, resolver = variable.type, Resolver(self.host.context.catalog)
        if variable.collation:
            return under(type, check_collation(variable.collation, bare(type), None, resolver))
        if isinstance(written, s.TypeOf) and not written.is_row and variable.like is None:
            table, name = resolver.relation(written.name[:-1]), written.name[-1]
            for each in table.attributes if table else ():
                if each.name == name and each.collation:
                    return under(type, each.collation)
        return under_call(type, self.frame.types[: self._found_slot])

    def _protected(self, block: pl.Block) -> _Jump | None:
        try:
            with self.host.subtransaction():
                return self._steps(block.body)
        except (SqlError, RecursionError) as fault:
            error = as_sql_error(fault)
            self._describe(error)
            handler = next((it for it in block.handlers if _catches(it, error.state)), None)
            if handler is None:
                raise error from None
        # A statement that was cancelled stays so, whatever a handler says.
        self.host.context.check_cancelled()
        for slot, value in zip(block.error_slots, (error.state.value, error.message), strict=True):
            self.frame.define(slot, TEXT, value)
        self._handling.append(error)
        try:
            return self._steps(handler.body)
        finally:
            self._handling.pop()

    # Control.

    def assign(self, step: pl.Assign) -> None:
        self.frame.assign(step.target, *self.frame.evaluate(step.value))

    def if_(self, step: pl.If) -> _Jump | None:
        if step.subject:
            self.assign(step.subject)
        for condition, body in step.arms:
            if self.frame.holds(condition):
                return self._steps(body)
        if step.otherwise is None:
            hint = "CASE statement is missing ELSE part."
            raise SqlError(SqlState.CASE_NOT_FOUND, "case not found", hint=hint)
        return self._steps(step.otherwise)

    def loop(self, step: pl.Loop) -> _Jump | None:
        jump, has_run, check_cancelled = None, False, self.host.context.check_cancelled
        with closing(self._rounds(step.over)) as rounds:
            for _ in rounds:
                check_cancelled()
                jump, has_run = self._steps(step.body), True
                self._step = step
                if (
                    jump
                    and isinstance(exit := jump.step, pl.Exit)
                    and exit.label in (None, step.label)
                ):
                    jump = None
                    if not exit.continues:
                        break
                if jump:
                    break
        if step.over and not isinstance(step.over, pl.Sql):
            self._found(has_run)
        return jump

    def _rounds(self, over: object) -> Generator[None]:
        """Sets the loop's variables before each round."""
        frame = self.frame
        match over:
            case pl.Sql():
                while frame.holds(over):
                    yield
            case pl.Range(variable):
                for number in self._numbers(over):
                    frame.define(variable.slot, INT4, number)
                    yield
            case pl.Rows(targets, query):
                yield from self._each_row(targets, self._query(query))
            case pl.Elements(targets):
                for value, type in self._elements(over):
                    if len(targets) == 1:
                        frame.assign(targets[0], value, type)
                    elif type.is_a(RECORD):
                        frame.assign_row(targets, cast(Row | None, value), type)
                    else:
                        message = "cannot assign non-composite value to a row variable"
                        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
                    yield
            case pl.CursorRows(variable, opening):
                named = frame.values[opening.cursor.slot]
                self.open(opening)
                name = self._cursor_name(opening.cursor)
                rows = self._rows(self._command(s.Fetch(name, count=None)))
                try:
                    yield from self._each_row([pl.Target(variable)], rows)
                finally:
                    self.host.close_cursor(name)
                    frame.values[opening.cursor.slot] = named
            case _:
                yield from repeat(None)

    def _numbers(self, over: pl.Range) -> range:
        def bound(sql: pl.Sql, name: str) -> int:
            if (value := self.frame.integer(sql)) is None:
                raise _null(f"{name} of FOR loop cannot be null")
            return value

        first, last = bound(over.first, "lower bound"), bound(over.last, "upper bound")
        step = bound(over.step, "BY value") if over.step else 1
        if step <= 0:
            message = "BY value of FOR loop must be greater than zero"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        return range(first, last - 1, -step) if over.reverse else range(first, last + 1, step)

    def _each_row(self, targets: Sequence[pl.Target], result: RowStream) -> Generator[None]:
        type, is_empty = row_type_of(result.columns), True
        with closing(rows_of(result)) as rows:
            # A query cannot go on once its transaction has ended.
            for row in list(rows) if self.host.may_commit else rows:
                self.frame.assign_row(targets, row, type)
                is_empty = False
                yield
        if is_empty:
            self.frame.assign_row(targets, None, type)

    def _elements(self, over: pl.Elements) -> Iterator[tuple[Datum, Type]]:
        array, type = self.frame.evaluate(over.array)
        if array is None:
            raise _null("FOREACH expression must not be null")
        if not isinstance(array, Array) or type.element is None:
            message = f"FOREACH expression must yield an array, not type {type.sql_name}"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        if over.slice > len(array.lengths):
            message = f"slice dimension ({over.slice}) is out of the valid range"
            raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, f"{message} 0..{len(array.lengths)}")
        target = over.targets[0]
        if not target.fields and bool(self.frame.types[target.variable.slot].element) != bool(
            over.slice
        ):
            message = (
                f"FOREACH loop variable must {'' if over.slice else 'not '}be of an array type"
            )
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        if not over.slice:
            return ((each, type.element) for each in array.elements)
        lengths, bounds = array.lengths[-over.slice :], array.lower_bounds[-over.slice :]
        size, elements = prod(lengths), array.elements
        starts = range(0, len(elements), size)
        return ((Array(elements[at : at + size], lengths, bounds), type) for at in starts)

    def exit(self, step: pl.Exit) -> _Jump | None:
        return _Jump(step) if step.condition is None or self.frame.holds(step.condition) else None

    def return_(self, step: pl.Return) -> _Jump:
        self.returned = step.value and self.frame.evaluate(step.value)
        return _Jump(step)

    def return_next(self, step: pl.ReturnNext) -> None:
        if step.value is None:
            self.results.append(self.outputs())
            return
        value = self.as_result(*self.frame.evaluate(step.value))
        width = len(self._expected.type.fields)
        self.results.append((None,) * width if value is None and width else value)

    def return_query(self, step: pl.ReturnQuery) -> None:
        result, expected = self._query(step.query), self._expected.type
        type, is_row = bare(row_type_of(result.columns)), expected.is_a(RECORD)
        with closing(rows_of(result)) as rows:
            wanted = expected if is_row else record_of((Field("", expected),))
            _require_same_row(
                type, wanted, "structure of query does not match function result type"
            )
            found = [row if is_row else row[0] for row in rows]
        self.results += found
        self._row_count = len(found)
        self._found(bool(found))

    # Errors and messages.

    def raise_(self, step: pl.Raise) -> None:
        if step.condition is None and step.format is None and not step.options:
            raise self._handled("RAISE without parameters")
        given: dict[str, str] = {"errcode": step.condition} if step.condition else {}
        if step.format is not None:
            texts = (self.frame.text(each) for each in step.arguments)
            given["message"] = _formatted(step.format, texts)
        for name, sql in step.options:
            if name in given:
                message = f"RAISE option already specified: {name.upper()}"
                raise SqlError(SqlState.SYNTAX_ERROR, message)
            if (text := self.frame.text(sql)) is None:
                raise _null("RAISE statement option cannot be null")
            given[name] = text
        state = _DEFAULT_STATES.get(step.level, SqlState.SUCCESSFUL_COMPLETION)
        state = condition_named(given["errcode"]) if "errcode" in given else state
        message = given.get("message", given.get("errcode", state.value))
        detail, hint = given.get("detail"), given.get("hint")
        if step.level != "exception":
            self.host.context.notify(Notice(message, state, step.level.upper(), detail, hint))
            return
        names = (
            given.get(each) for each in ("schema", "table", "column", "constraint", "datatype")
        )
        raise SqlError(state, message, None, detail, hint, None, *names)

    def _handled(self, what: str) -> SqlError:
        if not self._handling:
            state = SqlState.STACKED_DIAGNOSTICS_ACCESSED_WITHOUT_ACTIVE_HANDLER
            raise SqlError(state, f"{what} cannot be used outside an exception handler")
        self._described = self._handling[-1]
        return self._described

    def assert_(self, step: pl.Assert) -> None:
        is_on = self.host.context.settings.get("plpgsql.check_asserts") not in ("off", "false")
        if is_on and not self.frame.holds(step.condition):
            message = step.message and self.frame.text(step.message)
            raise SqlError(SqlState.ASSERT_FAILURE, message or "assertion failed")

    def get_diagnostics(self, step: pl.GetDiagnostics) -> None:
        callers = (place() for place in reversed(self.host.places[:-1]))
        items: dict[str, tuple[Datum, Type]] = {
            "row_count": (self._row_count, INT8),
            "pg_context": ("\n".join([self._place(), *callers]), TEXT),
            "pg_routine_oid": (self._routine.oid if self._routine else 0, OID),
        }
        if step.is_stacked:
            error = self._handled("GET STACKED DIAGNOSTICS")
            items |= {name: (read(error) or "", TEXT) for name, read in _STACKED.items()}
        for target, item in step.items:
            self.frame.assign(target, *items[item])

    # SQL.

    def _requests(self, query: pl.Sql | pl.Dynamic) -> list[Request]:
        if isinstance(query, pl.Sql):
            return [self.frame.request(query)]
        if (text := self.frame.text(query.text)) is None:
            raise _null("query string argument of EXECUTE is null")
        arguments = [self.frame.evaluate(each) for each in query.arguments]
        return [self.frame.dynamic_request(each, arguments) for each in _parsed(text)]

    def _only_request(self, query: pl.Sql | pl.Dynamic) -> Request:
        if len(requests := self._requests(query)) != 1:
            raise SqlError(SqlState.INVALID_CURSOR_DEFINITION, "a cursor takes exactly one query")
        return requests[0]

    def _query(self, query: pl.Sql | pl.Dynamic) -> RowStream:
        return self._rows(self.host.run(self._only_request(query)))

    def _rows(self, result: Done | RowStream) -> RowStream:
        if isinstance(result, Done):
            message = f"cannot open {result.tag.split()[0]} query as cursor"
            raise SqlError(SqlState.INVALID_CURSOR_DEFINITION, message)
        return result

    def _command(self, command: s.Command) -> Done | RowStream:
        return self.host.run(Request(s.Statement(command, "")))

    def run_sql(self, step: pl.Run) -> None:
        is_static, result = isinstance(step.statement, pl.Sql), Done("")
        command = None
        for request in self._requests(step.statement):
            finish(result)
            command, result = request.statement.command, self.host.run(request)
        if step.into:
            is_write = is_static and isinstance(command, s.Write)
            self._into(step.into, result, is_single=step.into.strict or is_write)
        elif is_static and isinstance(result, RowStream) and not step.discards:
            result.batches.close()
            hint = "If you want to discard the results of a SELECT, use PERFORM instead."
            message = "query has no destination for result data"
            raise SqlError(SqlState.SYNTAX_ERROR, message, hint=hint)
        else:
            self._row_count = finish(result)
        if is_static and isinstance(command, s.Query | s.Write):
            self._found(self._row_count > 0)

    def _into(self, into: pl.Into, result: Done | RowStream, *, is_single: bool) -> None:
        if isinstance(result, Done):
            raise SqlError(
                SqlState.SYNTAX_ERROR, "INTO used with a command that cannot return data"
            )
        rows = first_rows(result, 2 if is_single else 1)
        if not rows and into.strict:
            raise SqlError(SqlState.NO_DATA_FOUND, "query returned no rows")
        if len(rows) > 1:
            hint = "Make sure the query returns a single row, or use LIMIT 1."
            raise SqlError(SqlState.TOO_MANY_ROWS, "query returned more than one row", hint=hint)
        self._row_count = len(rows)
        self.frame.assign_row(into.targets, rows[0] if rows else None, row_type_of(result.columns))

    def call(self, step: pl.CallProcedure) -> None:
        for argument, value, type in self._call_procedure(self.frame.request(step.call)):
            target = _target_of(argument, step.variables)
            if target.variable.constant:
                message = f'variable "{target.variable.name}" is declared CONSTANT'
                raise SqlError(SqlState.ERROR_IN_ASSIGNMENT, message)
            self.frame.assign(target, value, type)

    def end_transaction(self, step: pl.EndTransaction) -> None:
        self.host.end_transaction(commits=step.commits, chain=step.chain)

    # Cursors.

    def open(self, step: pl.Open) -> None:
        frame, cursor = self.frame, step.cursor
        arguments = [(variable, frame.evaluate(sql)) for variable, sql in step.arguments]
        for variable, argument in arguments:
            self._declare(variable)
            frame.assign(pl.Target(variable), *argument)
        request = self._only_request(step.query)
        query, is_new = request.statement.command, frame.values[cursor.slot] is None
        if not isinstance(query, s.Query):
            raise unsupported("a cursor over anything but a query")
        if is_new and cursor.constant:
            message = f'variable "{cursor.name}" is declared CONSTANT'
            raise SqlError(SqlState.ERROR_IN_ASSIGNMENT, message)
        name = self.host.new_cursor_name() if is_new else self._cursor_name(cursor)
        statement = replace(request.statement, command=s.DeclareCursor(name, query, step.scroll))
        self.host.run(request._replace(statement=statement))
        frame.assign(pl.Target(cursor), name, REFCURSOR)

    def _cursor_name(self, cursor: pl.Variable) -> str:
        if not self.frame.types[cursor.slot].is_a(REFCURSOR):
            message = f'variable "{cursor.name}" must be of type cursor or refcursor'
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        if (name := self.frame.values[cursor.slot]) is None:
            raise _null(f'cursor variable "{cursor.name}" is null')
        return str(name)

    def fetch(self, step: pl.Fetch) -> None:
        name, count = self._cursor_name(step.cursor), step.count
        if isinstance(count, pl.Sql) and (count := self.frame.integer(count)) is None:
            raise _null("relative or absolute cursor position is null")
        result = self._command(s.Fetch(name, step.direction, count, move=step.into is None))
        if step.into:
            self._into(step.into, result, is_single=True)
        else:
            self._row_count = finish(result)
        self._found(self._row_count > 0)

    def close(self, step: pl.Close) -> None:
        self._command(s.CloseCursor(self._cursor_name(step.cursor)))


def _catches(handler: pl.Handler, state: SqlState) -> bool:
    """A code that ends in 000 stands for its class."""
    return any(
        state not in _NOT_AMONG_OTHERS if each == "others" else each in (state, f"{state[:2]}000")
        for each in handler.conditions
    )


def _formatted(format: str, texts: Iterator[str | None]) -> str:
    def filled(part: str) -> str:
        first, *rest = part.split("%")
        shown = ("<NULL>" if text is None else text for text in islice(texts, len(rest)))
        return first + "".join(map(str.__add__, shown, rest))

    return "%".join(map(filled, format.split("%%")))


def _require_same_row(given: Type, expected: Type, message: str) -> None:
    ours, theirs = ([each.type for each in row.fields] for row in (given, expected))
    if not theirs:
        raise unsupported("a record without a list of its columns, as a function's result,")
    if len(ours) != len(theirs):
        detail = f"{len(ours)} columns are returned, and {len(theirs)} are expected."
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, detail=detail)
    for place, (a, b) in enumerate(zip(ours, theirs, strict=True), 1):
        if not a.is_a(b) or b.modifier not in (-1, a.modifier):
            detail = f"Column {place} has type {format_type(a)}, and {format_type(b)} is expected."
            raise SqlError(SqlState.DATATYPE_MISMATCH, message, detail=detail)


def _null(message: str) -> SqlError:
    return SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)


def _step_name(step: pl.Step) -> str:
    match step:
        case pl.Run(discards=True):
            return "PERFORM"
        case pl.Run(pl.Dynamic()):
            return "EXECUTE"
        case _:
            return _STEP_NAMES.get(type(step)) or type(step).__name__.upper()


_DEFAULT_STATES = {"exception": SqlState.RAISE_EXCEPTION, "warning": SqlState.WARNING}
_STACKED: Mapping[str, Callable[[SqlError], str | None]] = {
    "returned_sqlstate": lambda error: error.state.value,
    "message_text": lambda error: error.message,
    "pg_exception_detail": lambda error: error.detail,
    "pg_exception_hint": lambda error: error.hint,
    "pg_exception_context": lambda error: error.context,
    "column_name": lambda error: error.column,
    "constraint_name": lambda error: error.constraint,
    "pg_datatype_name": lambda error: error.datatype,
    "table_name": lambda error: error.table,
    "schema_name": lambda error: error.schema,
}
_STEP_NAMES: Mapping[type[pl.Step], str] = {
    pl.Block: "statement block",
    pl.Assign: "assignment",
    pl.Run: "SQL statement",
    pl.ReturnNext: "RETURN NEXT",
    pl.ReturnQuery: "RETURN QUERY",
    pl.CallProcedure: "CALL",
    pl.GetDiagnostics: "GET DIAGNOSTICS",
    pl.EndTransaction: "the end of a transaction",
}
_STEPS: Mapping[type[pl.Step], Callable[[Interpreter, Any], _Jump | None]] = {
    pl.Block: Interpreter.block,
    pl.Assign: Interpreter.assign,
    pl.If: Interpreter.if_,
    pl.Loop: Interpreter.loop,
    pl.Exit: Interpreter.exit,
    pl.Return: Interpreter.return_,
    pl.ReturnNext: Interpreter.return_next,
    pl.ReturnQuery: Interpreter.return_query,
    pl.Raise: Interpreter.raise_,
    pl.Assert: Interpreter.assert_,
    pl.GetDiagnostics: Interpreter.get_diagnostics,
    pl.Run: Interpreter.run_sql,
    pl.CallProcedure: Interpreter.call,
    pl.EndTransaction: Interpreter.end_transaction,
    pl.Open: Interpreter.open,
    pl.Fetch: Interpreter.fetch,
    pl.Close: Interpreter.close,
}


def _target_of(argument: Expr, variables: Sequence[pl.Variable]) -> pl.Target:
    """Where CALL puts the output for which `argument` stands."""
    match argument:
        case Cast(operand):
            return _target_of(operand, variables)
        case Parameter(number):
            return pl.Target(variables[number - 1])
        case Call(function, (row, Literal(int(place)))) if function is builtin("$field"):
            whole = _target_of(row, variables)
            return replace(whole, fields=(*whole.fields, row.type.fields[place].name))
        case _:
            message = "an argument for an output parameter is not a variable"
            raise SqlError(SqlState.SYNTAX_ERROR, message)
