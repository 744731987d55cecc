"""The grammar of PL/pgSQL. It resolves the names of variables, on which the grammar depends."""

import re
from bisect import bisect
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ...values.errors import SqlError, SqlState, condition_named, unsupported
from . import syntax as s
from .dialect import parse, read_with
from .grammar import routines, types
from .parser import Parser, syntax_error
from .syntax import plpgsql as pl

_RESERVED = frozenset(
    {"all", "begin", "by", "case", "declare", "else", "end", "execute", "for", "foreach", "from"}
    | {"if", "in", "into", "loop", "not", "null", "or", "strict", "then", "to", "using", "when"}
    | {"while"}
)
_LEVELS = ("debug", "log", "info", "notice", "warning", "exception")
_RAISE_OPTIONS = (
    *("errcode", "message", "detail", "hint"),
    *("column", "constraint", "datatype", "table", "schema"),
)
_CURRENT_ITEMS = ("row_count", "pg_context", "pg_routine_oid")
_STACKED_ITEMS = (
    *("returned_sqlstate", "message_text", "pg_exception_detail", "pg_exception_hint"),
    *("pg_exception_context", "column_name", "constraint_name", "pg_datatype_name"),
    *("table_name", "schema_name", "pg_context"),
)
_FIXED_DIRECTIONS: Mapping[str, tuple[s.FetchDirection, int | None]] = {
    "next": (s.FetchDirection.FORWARD, 1),
    "prior": (s.FetchDirection.BACKWARD, 1),
    "first": (s.FetchDirection.ABSOLUTE, 1),
    "last": (s.FetchDirection.ABSOLUTE, -1),
}
_ASSIGNS = (":=", "=")
_OPENERS, _CLOSERS = ("(", "["), (")", "]")


@dataclass(frozen=True, slots=True)
class RoutineSignature:
    """What the grammar must know of the routine around a body."""

    name: str = ""
    variables: tuple[str, ...] = ()
    """Its parameters, or those of a trigger. One with no name is empty."""
    returns_set: bool = False
    returns_value: bool = False
    """RETURN takes an expression."""
    has_outputs: bool = False
    is_procedure: bool = False


@lru_cache(maxsize=1024)
def parse_program(body: str, signature: RoutineSignature) -> pl.Program:
    return read_with(body, lambda p: _Reader(p, signature).program())


def embedded(statement: s.Statement, find: Callable[[s.Name], int | None]) -> pl.Sql:
    """`statement`, with the variables whose slots `find` gives for the names in it."""
    slots: list[int] = []
    names: dict[s.Name, int] = {}
    for node in s.walk(statement.command):
        match node:
            case s.ColumnRef(parts) | s.Star(parts):
                prefixes = [parts[:1], parts[:2]]
            case s.Parameter(number):
                prefixes = [(f"${number}",)]
            case _:
                continue
        for name in prefixes:
            if name and (slot := find(name)) is not None:
                slots += [] if slot in slots else [slot]
                names[name] = slots.index(slot) + 1
    return pl.Sql(statement, tuple(slots), tuple(names.items()))


@dataclass(slots=True)
class _Scope:
    label: str | None
    is_loop: bool = False
    variables: dict[str, pl.Variable] = field(default_factory=dict[str, pl.Variable])


class _Reader:
    def __init__(self, p: Parser, signature: RoutineSignature) -> None:
        self.p = p
        self.signature = signature
        self.variables: list[pl.Variable] = []
        self.scopes = [_Scope(signature.name)]
        self.line_ends = [each.start() for each in re.finditer("\n", p.sql)]
        for number, name in enumerate(signature.variables, 1):
            self.scopes[0].variables[f"${number}"] = self.declare(name)
        self.declare("found")
        self.declare("$0")

    def program(self) -> pl.Program:
        p, conflict = self.p, "error"
        while p.accept("#"):
            if p.accept("variable_conflict"):
                conflict = p.expect_any("error", "use_variable", "use_column")
            else:
                p.expect_any("print_strict_params on", "print_strict_params off", "option dump")
        block = self.block(self.label())
        if not p.at_end:
            p.expect(";")
        return pl.Program(block, len(self.variables), conflict)

    # Names.

    @contextmanager
    def scope(self, label: str | None, *, is_loop: bool = False) -> Generator[None]:
        self.scopes.append(_Scope(label, is_loop))
        yield
        self.scopes.pop()

    def declare(self, name: str, like: pl.Variable | None = None) -> pl.Variable:
        slot = len(self.variables)
        variable = replace(like, slot=slot) if like else pl.Variable(slot, name)
        self.variables.append(variable)
        self.scopes[-1].variables[name] = variable
        return variable

    def find(self, name: s.Name) -> pl.Variable | None:
        """The variable `name`, or `label.name`."""
        for scope in reversed(self.scopes):
            if name[-1] in scope.variables and name[:-1] in ((), (scope.label,)):
                return scope.variables[name[-1]]
        return None

    def identifier(self) -> str:
        return f"${self.p.take()}" if self.p.at_parameter() else self.p.name(_RESERVED)

    def dotted(self) -> s.Name:
        parts = [self.identifier()]
        while self.p.accept("."):
            parts.append(self.p.label())
        return tuple(parts)

    def target(self, *, subscripted: bool = False) -> pl.Target:
        position, name = self.p.position, self.dotted()
        length = 2 if len(name) > 1 and self.find(name[:2]) else 1
        if (variable := self.find(name[:length])) is None:
            raise syntax_error(f'"{".".join(name)}" is not a known variable', position)
        if variable.constant:
            message = f'variable "{variable.name}" is declared CONSTANT'
            raise SqlError(SqlState.ERROR_IN_ASSIGNMENT, message, position)
        subscripts: list[tuple[pl.Sql | None, pl.Sql | None, bool]] = []
        while subscripted and self.p.accept("["):
            first = None if self.p.key == ":" else self.expression(":", "]")
            if self.p.accept(":"):
                subscripts.append(
                    (first, None if self.p.key == "]" else self.expression("]"), True)
                )
            else:
                subscripts.append((None, first, False))
            self.p.expect("]")
        if subscripts and self.p.key == ".":
            raise unsupported("assigning to a field of an array's element", self.p.position)
        return pl.Target(variable, name[length:], tuple(subscripts))

    def targets(self) -> tuple[pl.Target, ...]:
        return self.p.list_of(lambda _: self.target())

    def into(self) -> pl.Into:
        strict = self.p.accept("strict")
        return pl.Into(self.targets(), strict)

    def cursor(self) -> pl.Variable:
        position, name = self.p.position, self.dotted()
        if (variable := self.find(name)) is None:
            raise syntax_error(f'"{".".join(name)}" is not a known variable', position)
        return variable

    # Embedded SQL.

    def skip(self, ends: Collection[str]) -> str:
        """The text up to the first of `ends` that is in no parentheses and in no CASE."""
        p, start, depth, cases = self.p, self.p.position, 0, 0
        while p.key != ";" and (depth or cases or p.key not in ends):
            depth += (p.key in _OPENERS) - (p.key in _CLOSERS)
            cases += (p.key == "case") - (p.key == "end" and cases > 0)
            if depth < 0:
                raise p.error("mismatched parentheses")
            # A keyword after a dot is a name.
            p.advance(2 if p.key == "." and p.peek() != ";" else 1)
        if p.position == start:
            raise p.error("missing expression")
        return p.sql[start : p.end]

    def sql(self, text: str) -> pl.Sql:
        try:
            statements = parse(text)
        except SqlError as error:
            error.position = None
            if error.state is not SqlState.FEATURE_NOT_SUPPORTED:
                raise
            return pl.Sql(error)
        if len(statements) != 1:
            raise self.p.error()
        return embedded(statements[0], lambda name: (found := self.find(name)) and found.slot)

    def expression(self, *ends: str) -> pl.Sql:
        return self.sql(f"SELECT {self.skip(ends)}")

    def expressions(self, *ends: str) -> tuple[pl.Sql, ...]:
        return self.p.list_of(lambda _: self.expression(",", *ends))

    def query(self, *ends: str) -> pl.Sql | pl.Dynamic:
        if not self.p.accept("execute"):
            return self.sql(self.skip(ends))
        text = self.expression("using", *ends)
        return pl.Dynamic(text, self.expressions(*ends) if self.p.accept("using") else ())

    # Blocks and declarations.

    def label(self) -> str | None:
        if not self.p.accept("<<"):
            return None
        label = self.p.name(_RESERVED)
        self.p.expect(">>")
        return label

    def end_label(self, label: str | None) -> None:
        position = self.p.position
        if self.p.key != ";" and (found := self.p.name(_RESERVED)) != label:
            problem = f'differs from block\'s label "{label}"' if label else "has no label to end"
            raise syntax_error(f'end label "{found}" {problem}', position)

    def block(self, label: str | None) -> pl.Block:
        p = self.p
        variables: list[pl.Variable] = []
        handlers: list[pl.Handler] = []
        slots: tuple[int, ...] = ()
        with self.scope(label):
            while p.accept("declare"):
                while p.key not in ("begin", "declare"):
                    variables += self.declaration()
            line = self.line()
            p.expect("begin")
            body = self.steps("exception", "end")
            if p.accept("exception"):
                constants = (
                    pl.Variable(0, each, constant=True) for each in ("sqlstate", "sqlerrm")
                )
                slots = tuple(self.declare(each.name, each).slot for each in constants)
                while not handlers or p.key == "when":
                    handlers.append(self.handler())
        p.expect("end")
        self.end_label(label)
        return pl.Block(label, tuple(variables), body, tuple(handlers), slots, line=line)

    def handler(self) -> pl.Handler:
        self.p.expect("when")
        conditions: list[str] = []
        while not conditions or self.p.accept("or"):
            is_others = self.p.accept("others")
            conditions.append("others" if is_others else condition_named(self.condition()).value)
        self.p.expect("then")
        return pl.Handler(tuple(conditions), self.steps("when", "end"))

    def condition(self) -> str:
        p = self.p
        if not p.accept("sqlstate"):
            condition_named(name := p.label().lower())
            return name
        position, code = p.position, p.string()
        if not re.fullmatch("[0-9A-Z]{5}", code):
            raise syntax_error("invalid SQLSTATE code", position)
        return code

    def declaration(self) -> list[pl.Variable]:
        p = self.p
        position, name = p.position, p.name(_RESERVED)
        if name in self.scopes[-1].variables:
            raise syntax_error(f'duplicate declaration at or near "{name}"', position)
        if p.accept("alias for"):
            position, other = p.position, self.dotted()
            if (variable := self.find(other)) is None:
                message = f'variable "{".".join(other)}" does not exist'
                raise SqlError(SqlState.UNDEFINED_OBJECT, message, position)
            self.scopes[-1].variables[name] = variable
            declared = []
        elif p.key in ("cursor", "scroll") or p.at("no scroll"):
            type = types.builtin_type("refcursor", position)
            declared = [self.declare(name, pl.Variable(0, name, type, cursor=self.cursor_query()))]
        else:
            declared = [self.declare(name, self.variable(name))]
        self.end()
        return declared

    def typed(self, name: str) -> pl.Variable:
        p = self.p
        if p.at_parameter():
            position = p.position
            type = s.TypeOf((self.identifier(),), position=position)
            p.expect("% type")
        else:
            type = routines.declared_type(p)
        like = None
        if isinstance(type, s.TypeOf) and not type.is_row:
            like = self.find(type.name)
        return pl.Variable(0, name, type, like and like.slot)

    def variable(self, name: str) -> pl.Variable:
        p = self.p
        constant, variable = p.accept("constant"), self.typed(name)
        if p.accept("collate"):
            variable = replace(variable, collation=p.dotted_name())
        not_null = p.accept("not null")
        default = self.expression() if p.accept_any("default", *_ASSIGNS) else None
        if not_null and default is None:
            message = f'variable "{name}" must have a default value, since it\'s declared NOT NULL'
            raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message, p.position)
        return replace(variable, default=default, constant=constant, not_null=not_null)

    def scroll(self) -> bool | None:
        said = self.p.accept_any("no scroll", "scroll")
        return None if said is None else said == "scroll"

    def cursor_query(self) -> pl.CursorQuery:
        p, scroll = self.p, self.scroll()
        p.expect("cursor")

        def parameter(p: Parser) -> pl.Variable:
            name = p.name(_RESERVED)
            return self.declare(name, self.typed(name))

        with self.scope(None):
            parameters = p.enclosed_list(parameter) if p.key == "(" else ()
            p.expect_any("for", "is")
            return pl.CursorQuery(parameters, self.sql(self.skip(())), scroll)

    # Statements.

    def line(self) -> int:
        return bisect(self.line_ends, self.p.position) + 1

    def end(self) -> None:
        if self.p.at_end:
            raise self.p.error()
        self.p.expect(";")

    def steps(self, *ends: str) -> pl.Steps:
        steps: list[pl.Step] = []
        while self.p.key not in ends or self.at_assignment():
            line = self.line()
            if not self.p.accept("null"):
                steps.append(replace(self.step(), line=line))
            self.end()
        return tuple(steps)

    def at_assignment(self) -> bool:
        p = self.p
        return (p.at_name(_RESERVED) or p.at_parameter()) and p.peek() in (*_ASSIGNS, "[", ".")

    def step(self) -> pl.Step:
        p = self.p
        if self.at_assignment():
            target = self.target(subscripted=True)
            p.expect_any(*_ASSIGNS)
            return pl.Assign(target, self.expression())
        label = self.label()
        if p.key in ("declare", "begin"):
            return self.block(label)
        if p.key in ("loop", "while", "for", "foreach"):
            return self.loop(label)
        if label or p.key in ("end", "else", "when", ";"):
            raise p.error()
        return _STEPS.get(p.key, _Reader.run)(self)

    def if_(self) -> pl.If:
        p = self.p
        arms: list[tuple[pl.Sql, pl.Steps]] = []
        while p.accept_any(*(("elsif", "elseif") if arms else ("if",))):
            condition = self.expression("then")
            p.expect("then")
            arms.append((condition, self.steps("elsif", "elseif", "else", "end")))
        otherwise = self.steps("end") if p.accept("else") else ()
        p.expect("end if")
        return pl.If(tuple(arms), otherwise)

    def case(self) -> pl.If:
        p, subject = self.p, None
        p.advance()
        if p.key != "when":
            value = self.expression("when")
            subject = pl.Assign(pl.Target(self.declare(f"case {len(self.variables)}")), value)
        arms: list[tuple[pl.Sql, pl.Steps]] = []
        while not arms or p.key == "when":
            p.expect("when")
            test = self.skip(["then"])
            test = f'"{subject.target.variable.name}" IN ({test})' if subject else test
            p.expect("then")
            arms.append((self.sql(f"SELECT {test}"), self.steps("when", "else", "end")))
        otherwise = self.steps("end") if p.accept("else") else None
        p.expect("end case")
        return pl.If(tuple(arms), otherwise, subject)

    def loop(self, label: str | None) -> pl.Loop:
        p, over = self.p, None
        with self.scope(label, is_loop=True):
            if p.accept("while"):
                over = self.expression("loop")
            elif p.accept("foreach"):
                targets, slice = self.targets(), p.integer() if p.accept("slice") else 0
                p.expect("in array")
                over = pl.Elements(targets, self.expression("loop"), slice)
            elif p.accept("for"):
                over = self.for_()
            p.expect("loop")
            body = self.steps("end")
        p.expect("end loop")
        self.end_label(label)
        return pl.Loop(label, body, over)

    def for_(self) -> pl.Range | pl.Rows | pl.CursorRows:
        """What follows IN decides whether the loop declares its variable, so that is read first."""
        p, start = self.p, self.p.index
        names = p.list_of(lambda _: self.dotted())
        p.expect("in")
        source = p.index
        named = self.find((p.key,)) if p.at_name() else None
        if named and named.cursor:
            opening = self.open_bound(self.cursor())
            return pl.CursorRows(self.declare(_single(names, "cursor")), opening)
        if p.key != "execute":
            reverse = p.accept("reverse")
            text = self.skip(["..", "loop"])
            if p.accept(".."):
                first, last = self.sql(f"SELECT {text}"), self.expression("loop", "by")
                step = self.expression("loop") if p.accept("by") else None
                return pl.Range(self.declare(_single(names, "integer")), first, last, step, reverse)
        p.advance(start - p.index)
        targets = self.targets()
        p.advance(source - p.index)
        return pl.Rows(targets, self.query("loop"))

    def exit(self) -> pl.Exit:
        p = self.p
        position, word = p.position, p.take().upper()
        label = None if p.key in (";", "when") else p.name(_RESERVED)
        fitting = (it for it in self.scopes if (it.label == label if label else it.is_loop))
        if not (found := list(fitting)):
            problem = (
                f'there is no label "{label}" on any block or loop around this statement'
                if label
                else f"{word} cannot be used outside a loop"
            )
            raise syntax_error(problem, position)
        if word == "CONTINUE" and not found[-1].is_loop:
            raise syntax_error(f'block label "{label}" cannot be used in CONTINUE', position)
        return pl.Exit(word == "CONTINUE", label, self.expression() if p.accept("when") else None)

    def return_(self) -> pl.Step:
        p, signature = self.p, self.signature
        position = p.position
        p.advance()
        if kind := p.accept_any("next", "query"):
            if not signature.returns_set:
                raise _mismatch(
                    f"cannot use RETURN {kind.upper()} in a non-SETOF function", position
                )
            if kind == "query":
                return pl.ReturnQuery(self.query())
            if signature.has_outputs and p.key != ";":
                message = "RETURN NEXT cannot have a parameter in function with OUT parameters"
                raise _mismatch(message, position)
            return pl.ReturnNext(None if signature.has_outputs else self.expression())
        if signature.returns_value:
            return pl.Return(self.expression())
        if p.key == ";":
            return pl.Return(None)
        if signature.is_procedure:
            raise syntax_error("RETURN cannot have a parameter in a procedure", position)
        kind = "with OUT parameters" if signature.has_outputs else "returning void"
        kind = "returning set" if signature.returns_set else kind
        raise _mismatch(f"RETURN cannot have a parameter in function {kind}", position)

    def raise_(self) -> pl.Raise:
        p = self.p
        p.advance()
        if p.key == ";":
            return pl.Raise("exception")
        level = p.accept_any(*_LEVELS) or "exception"
        condition, format, arguments = None, None, ()
        if p.at_string():
            position, format = p.position, p.string()
            arguments = self.expressions("using") if p.accept(",") else ()
            if (wanted := format.replace("%%", "").count("%")) != len(arguments):
                amount = "few" if wanted > len(arguments) else "many"
                raise syntax_error(f"too {amount} parameters specified for RAISE", position)
        elif p.key != "using":
            condition = self.condition()

        def option(p: Parser) -> tuple[str, pl.Sql]:
            name = p.expect_any(*_RAISE_OPTIONS)
            p.expect_any(*_ASSIGNS)
            return name, self.expression(",")

        options = p.list_of(option) if p.accept("using") else ()
        return pl.Raise(level, condition, format, arguments, options)

    def assert_(self) -> pl.Assert:
        self.p.advance()
        return pl.Assert(self.expression(","), self.expression() if self.p.accept(",") else None)

    def perform(self) -> pl.Run:
        self.p.advance()
        return pl.Run(self.expression(), discards=True)

    def execute(self) -> pl.Run:
        p = self.p
        p.advance()
        text, into, arguments = self.expression("into", "using"), None, ()
        while p.key != ";":
            if into is None and p.accept("into"):
                into = self.into()
            elif not arguments and p.accept("using"):
                arguments = self.expressions("into")
            else:
                raise p.error()
        return pl.Run(pl.Dynamic(text, arguments), into)

    def run(self) -> pl.Run:
        """Any other statement is SQL. Its INTO, wherever it stands, is ours."""
        p, start, into, previous = self.p, self.p.position, None, ""
        parts: list[str] = []
        is_atomic, depth = False, 0
        while (p.key != ";" or depth) and not p.at_end:
            is_atomic |= p.at("begin atomic")
            depth += is_atomic * ((p.key in ("begin", "case")) - (p.key == "end"))
            if p.key == "into" and previous not in ("insert", "merge", "."):
                if into:
                    raise p.error("INTO specified more than once")
                parts.append(p.sql[start : p.position])
                p.advance()
                into, start = self.into(), p.position
            else:
                previous = p.key
                p.advance()
        return pl.Run(self.sql(" ".join([*parts, p.sql[start : p.position]])), into)

    def call(self) -> pl.CallProcedure:
        call = self.sql(self.skip(()))
        return pl.CallProcedure(call, tuple(self.variables[each] for each in call.slots))

    def get(self) -> pl.GetDiagnostics:
        p = self.p
        p.advance()
        is_stacked = p.accept_any("current", "stacked") == "stacked"
        p.expect("diagnostics")

        def item(p: Parser) -> tuple[pl.Target, str]:
            target = self.target()
            p.expect_any(*_ASSIGNS)
            return target, p.expect_any(*(_STACKED_ITEMS if is_stacked else _CURRENT_ITEMS))

        return pl.GetDiagnostics(is_stacked, p.list_of(item))

    def open(self) -> pl.Open:
        self.p.advance()
        cursor = self.cursor()
        if cursor.cursor:
            return self.open_bound(cursor)
        scroll = self.scroll()
        self.p.expect("for")
        return pl.Open(cursor, self.query(), scroll)

    def open_bound(self, cursor: pl.Variable) -> pl.Open:
        assert cursor.cursor
        p, position, parameters = self.p, self.p.position, cursor.cursor.parameters
        by_name = {each.name: each for each in parameters}
        given: dict[pl.Variable, pl.Sql] = {}

        def argument(p: Parser) -> None:
            parameter = parameters[len(given)] if len(given) < len(parameters) else None
            if p.peek() in (":=", "=>"):
                parameter = by_name.get(p.label())
                p.advance()
            if parameter is None or parameter in given:
                raise p.error(f'unexpected argument for cursor "{cursor.name}"')
            given[parameter] = self.expression(",", ")")

        if p.key == "(":
            p.enclosed_list(argument)
        if len(given) < len(parameters):
            raise syntax_error(f'not enough arguments for cursor "{cursor.name}"', position)
        return pl.Open(cursor, cursor.cursor.query, cursor.cursor.scroll, tuple(given.items()))

    def fetch(self) -> pl.Fetch:
        p = self.p
        position, moves = p.position, p.take() == "move"
        direction, count = s.FetchDirection.FORWARD, 1
        if word := p.accept_any(*_FIXED_DIRECTIONS):
            direction, count = _FIXED_DIRECTIONS[word]
        else:
            if word := p.accept_any(*(each.lower() for each in s.FetchDirection)):
                direction = s.FetchDirection(word.upper())
            if p.accept("all"):
                count = None
            elif p.key not in ("from", "in") and (word or p.peek() not in ("into", ";", ".")):
                count = self.expression("from", "in")
        p.accept_any("from", "in")
        cursor = self.cursor()
        if moves:
            return pl.Fetch(cursor, direction, count, None)
        if count != 1 and direction in (s.FetchDirection.FORWARD, s.FetchDirection.BACKWARD):
            raise unsupported("a FETCH of several rows in PL/pgSQL", position)
        p.expect("into")
        return pl.Fetch(cursor, direction, count, pl.Into(self.targets()))

    def close(self) -> pl.Close:
        self.p.advance()
        return pl.Close(self.cursor())

    def end_transaction(self) -> pl.EndTransaction:
        commits = self.p.take() == "commit"
        return pl.EndTransaction(
            commits, self.p.accept_any("and chain", "and no chain") == "and chain"
        )


def _single(names: Sequence[s.Name], kind: str) -> str:
    if len(names) > 1 or len(names[0]) > 1:
        raise syntax_error(f"{kind} FOR loop must have only one target variable", None)
    return "".join(names[0])


def _mismatch(message: str, position: int) -> SqlError:
    return SqlError(SqlState.DATATYPE_MISMATCH, message, position)


_STEPS: Mapping[str, Callable[[_Reader], pl.Step]] = {
    "if": _Reader.if_,
    "case": _Reader.case,
    **dict.fromkeys(("exit", "continue"), _Reader.exit),
    "return": _Reader.return_,
    "raise": _Reader.raise_,
    "assert": _Reader.assert_,
    "perform": _Reader.perform,
    "execute": _Reader.execute,
    "call": _Reader.call,
    "get": _Reader.get,
    "open": _Reader.open,
    **dict.fromkeys(("fetch", "move"), _Reader.fetch),
    "close": _Reader.close,
    **dict.fromkeys(("commit", "rollback"), _Reader.end_transaction),
}
