"""Reading a routine's body, for those who check it, run it or put it into a query."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import cast

from ..catalog.inheritance import inherited_places
from ..catalog.objects import Routine, RoutineKind
from ..catalog.reader import CatalogReader
from ..values.casts import CastContext, cast_context, converter
from ..values.collations import under_call
from ..values.datum import Datum
from ..values.environment import Environment
from ..values.errors import SqlError, SqlState
from ..values.functions import extension_overloads, overloads
from ..values.functions.declare import Function
from ..values.types import RECORD, TRIGGER, VOID, Category, Type
from ..values.volatility import Volatility
from .parse import parse
from .parse import syntax as s
from .parse.plpgsql import RoutineSignature, embedded, parse_program
from .parse.syntax import plpgsql as pl

TRIGGER_VARIABLES = (
    *("new", "old", "tg_name", "tg_when", "tg_level", "tg_op", "tg_relid", "tg_relname"),
    *("tg_table_name", "tg_table_schema", "tg_nargs", "tg_argv"),
)
_CHANGES = (s.Write, s.Locking)


def program_of(routine: Routine) -> pl.Program:
    """Parses a PL/pgSQL routine. Its first variables are its parameters, or a trigger's."""
    if routine.result.is_a(TRIGGER):
        signature = RoutineSignature(routine.name, TRIGGER_VARIABLES, returns_value=True)
    else:
        has_outputs = any(each.is_output for each in routine.parameters)
        signature = RoutineSignature(
            routine.name,
            tuple(each.name for each in routine.parameters),
            routine.returns_set,
            not (routine.returns_set or has_outputs or routine.result.is_a(VOID)),
            has_outputs,
            routine.kind is RoutineKind.PROCEDURE,
        )
    return parse_program(routine.body, signature)


def parameter_types(routine: Routine, arguments: Sequence[Type]) -> list[Type]:
    """The parameter types that the routine's body sees in a call."""
    pairs = zip(routine.arguments, arguments, strict=True)
    return [
        under_call(own.type, arguments)
        if own.type.has_domain
        else it.unmodified
        if own.type.category is Category.PSEUDO
        else it.plain
        for own, it in pairs
    ]


def only_computes(routine: Routine, catalog: CatalogReader) -> bool:
    """Whether it surely reads and writes no table."""
    return not routine.settings and not may_use_table(routine, lambda _: True, catalog)


def may_use_table(
    routine: Routine, is_meant: Callable[[s.Name], bool], catalog: CatalogReader
) -> bool:
    """Whether it, or a routine that it calls, may name a table whose name `is_meant`."""
    nodes = _syntax_reached(routine, catalog)
    return any(
        it is None or (isinstance(it, s.TableRef) and is_meant(it.name.parts)) for it in nodes
    )


def may_call(routine: Routine, names: Container[str], catalog: CatalogReader) -> bool:
    """Whether it, or a routine that it calls, names one of these functions."""
    nodes = _syntax_reached(routine, catalog)
    return any(isinstance(it, s.Call) and it.name[-1] in names for it in nodes)


def may_have_effects(routine: Routine, catalog: CatalogReader) -> bool:
    """Whether it, or a routine that it calls, may lock, write or signal."""
    return any(
        (each.volatility is Volatility.VOLATILE and (it is None or isinstance(it, _CHANGES)))
        or any(function.has_effects for function in _builtins_named(it))
        for each in reached_from(routine, catalog)
        for it in _syntax_of(each)
    )


def may_vary(routine: Routine, catalog: CatalogReader) -> bool:
    """Whether it reaches a write, a row lock, or a built-in function such as `random`.

    `set_config` does not count, as stable functions use it to keep a result for the next call.
    """
    nodes = list(_syntax_reached(routine, catalog))
    called = (each for node in nodes for each in _builtins_named(node))
    return any(isinstance(it, _CHANGES) for it in nodes) or any(
        it.volatility is Volatility.VOLATILE and it.name != "set_config" for it in called
    )


def _builtins_named(node: s.Node | None) -> Sequence[Function]:
    if not isinstance(node, s.Call):
        return ()
    return (*overloads(node.name[-1]), *extension_overloads(node.name[-1]))


def reached_from(routine: Routine, catalog: CatalogReader) -> Iterator[Routine]:
    """Itself, and each routine whose name stands in the body of one of these."""
    found = [routine]
    for each in found:
        yield each
        for node in _syntax_of(each):
            match node:
                case s.Call(name):
                    found += [it for it in catalog.routines(name) if it not in found]
                case s.ColumnRef(parts):  # `new.f` may mean `f(new)`.
                    found += [it for it in catalog.routines(parts[-1:]) if it not in found]
                case _:
                    pass


def _syntax_reached(routine: Routine, catalog: CatalogReader) -> Iterator[s.Node | None]:
    return (node for each in reached_from(routine, catalog) for node in _syntax_of(each))


def _syntax_of(routine: Routine) -> Iterator[s.Node | None]:
    """Every node of its queries and writes, and None for whatever else it runs."""
    try:
        match routine.language:
            case "plpgsql":
                return _syntax_in(program_of(routine))
            case "sql":
                return _syntax_in(tuple(statements_of(routine)))
            case _:
                return iter([None] if routine.aggregation else [])
    except SqlError:  # The body was not checked. A call will report that.
        return iter([None])


def _syntax_in(part: object) -> Iterator[s.Node | None]:
    match part:
        case pl.Sql(s.Statement(command=command)) if isinstance(command, s.Query | s.Write):
            yield from s.walk(command)
        case pl.Sql() | pl.Dynamic() | pl.Fetch() | pl.CursorRows():
            yield None
        case tuple():
            for each in cast(tuple[object, ...], part):
                yield from _syntax_in(each)
        case _:
            for each in fields(part) if is_dataclass(part) else ():
                yield from _syntax_in(getattr(part, each.name))


def statements_of(routine: Routine) -> Sequence[pl.Sql]:
    """Parses a SQL routine. A statement's slots are the positions of the routine's inputs."""
    text = routine.bound.text if routine.bound else routine.body
    return sql_statements(text, routine.name, tuple(each.name for each in routine.inputs))


@lru_cache(maxsize=1024)
def sql_statements(text: str, qualifier: str, inputs: tuple[str, ...]) -> Sequence[pl.Sql]:
    slots: dict[s.Name, int] = {}
    for slot, name in enumerate(inputs):
        slots |= {(f"${slot + 1}",): slot, (name,): slot, (qualifier, name): slot}
    return [embedded(each, slots.get) for each in parse(text)]


def only_query(routine: Routine) -> tuple[s.Query, pl.Sql] | None:
    """The body of a function that returns a set, if it can stand in a query as a view's would."""
    is_plain = routine.volatility is not Volatility.VOLATILE and not routine.settings
    if routine.language != "sql" or routine.security_definer or not is_plain:
        return None
    match statements_of(routine):
        case [pl.Sql(s.Statement(command=s.Query() as query)) as sql]:
            return query, sql
        case _:
            return None


def result_reader(
    columns: Sequence[Type] | None,
    result: Type,
    routine: Routine,
    catalog: CatalogReader,
    environment: Environment,
) -> Callable[[Sequence[Datum]], Datum]:
    """What makes a `result` of a row of the last statement of a routine in SQL."""

    def mismatch(detail: str) -> SqlError:
        message = f"return type mismatch in function declared to return {result.sql_name}"
        return SqlError(SqlState.INVALID_FUNCTION_DEFINITION, message, detail=detail)

    if columns is None:
        raise mismatch("The final statement must be a query, or have RETURNING.")
    if len(columns) == 1 and (places := inherited_places(columns[0], result, catalog)):
        return lambda row: _picked(cast(Sequence[Datum] | None, row[0]), places)
    may_be_whole = not result.is_a(RECORD) or routine.kind is not RoutineKind.PROCEDURE
    if len(columns) == 1 and may_be_whole and _assigns(columns[0], result):
        convert = converter(columns[0], result, False, environment)
        return lambda row: convert(row[0])
    if not result.is_a(RECORD):
        raise mismatch(f"The final statement returns {_listed(columns)}.")
    wanted = [each.type for each in result.fields] or columns
    if len(wanted) != len(columns) or not all(map(_assigns, columns, wanted)):
        raise mismatch(f"The final statement returns {_listed(columns)} for {_listed(wanted)}.")
    converters = [
        converter(*pair, False, environment) for pair in zip(columns, wanted, strict=True)
    ]
    return lambda row: tuple(each(value) for each, value in zip(converters, row, strict=True))


def _picked(row: Sequence[Datum] | None, places: Sequence[int]) -> Datum:
    return None if row is None else tuple(row[each] for each in places)


def _assigns(source: Type, target: Type) -> bool:
    needed = cast_context(source, target)
    return needed is not None and needed <= CastContext.ASSIGNMENT


def _listed(types: Sequence[Type]) -> str:
    return f"({', '.join(each.sql_name for each in types)})"
