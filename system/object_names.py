"""Values of `regclass` and its kin: from a name to an OID, and back."""

from collections.abc import Callable

from ..catalog.collations import collation_by_oid, collation_name
from ..catalog.objects import Relation, Schema
from ..planner.deparse.names import plain_type_name, relation_name, routine_name
from ..planner.parse import parse_name, parse_type_name, quote_identifier
from ..planner.parse.syntax import Name
from ..values.errors import SqlError, SqlState
from ..values.types import (
    REGCLASS,
    REGCOLLATION,
    REGNAMESPACE,
    REGOPER,
    REGOPERATOR,
    REGPROC,
    REGPROCEDURE,
    REGROLE,
    REGTYPE,
    Type,
)
from .context import SystemContext
from .inventory import inventory_of
from .routines import ListedRoutine, operators, routines, routines_by_name
from .type_facts import VALUELESS_TYPES


def object_oid(kind: Type, name: str, context: SystemContext) -> int:
    return _READERS[kind.oid](name, context)


def object_name(kind: Type, oid: int, context: SystemContext) -> str:
    """An OID that names nothing is shown as its number."""
    return _WRITERS[kind.oid](oid, context) or str(oid)


def require_schema(name: str, context: SystemContext) -> Schema:
    schema = context.catalog.schema(name)
    if schema is None:
        raise SqlError(SqlState.INVALID_SCHEMA_NAME, f'schema "{name}" does not exist')
    return schema


def require_role(name: str, context: SystemContext) -> int:
    for role in inventory_of(context).roles:
        if role.name == name:
            return role.oid
    raise SqlError(SqlState.UNDEFINED_OBJECT, f'role "{name}" does not exist')


def is_routine_visible(routine: ListedRoutine, context: SystemContext) -> bool:
    if routine.stored:
        return routine_name(routine.stored, context.catalog) == quote_identifier(routine.name)
    return any(schema.oid == routine.schema_oid for schema in context.catalog.path)


def _single_name(text: str) -> str:
    name, *more = parse_name(text)
    if more:
        raise SqlError(SqlState.INVALID_NAME, "invalid name syntax")
    return name


def _relation_oid(text: str, context: SystemContext) -> int:
    name = parse_name(text)
    if relation := context.catalog.relation(name):
        return relation.oid
    raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{".".join(name)}" does not exist')


def _type_oid(text: str, context: SystemContext) -> int:
    name = parse_type_name(text)
    valueless = VALUELESS_TYPES.get(name.name[-1])
    if valueless and name.name[:-1] in ((), ("pg_catalog",)) and not name.is_array:
        return valueless.oid
    if domain := context.catalog.domain(name.name):
        return domain.array_oid if name.is_array else domain.oid
    return inventory_of(context).declared_type(context.type_named(text)).oid


def _routines_named(name: Name, context: SystemContext) -> list[int]:
    schemas = context.catalog.path if len(name) == 1 else [context.catalog.schema(name[-2])]
    searched = {schema.oid for schema in schemas if schema}
    oids = routines_by_name(context.catalog.extensions).get(name[-1], ())
    listed = routines(context.catalog.extensions)
    own = {each.signature: each.oid for each in reversed(context.catalog.routines(name))}
    return [*(oid for oid in oids if listed[oid].schema_oid in searched), *own.values()]


def _only_routine(oids: list[int], text: str) -> int:
    if not oids:
        raise SqlError(SqlState.UNDEFINED_FUNCTION, f'function "{text}" does not exist')
    if len(oids) > 1:
        raise SqlError(SqlState.AMBIGUOUS_FUNCTION, f'more than one function named "{text}"')
    return oids[0]


def _split_signature(text: str) -> tuple[str, list[str]]:
    name, opened, rest = text.rstrip().partition("(")
    if not opened or not rest.endswith(")"):
        message = f"expected a {'right' if opened else 'left'} parenthesis"
        raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
    return name, _split_types(rest[:-1])


def _signature_oid(text: str, context: SystemContext) -> int:
    name, types = _split_signature(text)
    wanted = [_type_oid(each, context) for each in types]
    named = _routines_named(parse_name(name), context)
    db = inventory_of(context)
    fitting = [
        oid
        for oid in named
        if (found := db.routine(oid))
        and [db.declared_type(it).oid for it in found.parameters] == wanted
    ]
    return _only_routine(fitting[:1], text)


def _split_types(text: str) -> list[str]:
    """At the commas, but for those in a modifier."""
    types: list[str] = []
    for part in text.split(",") if text.strip() else ():
        if types and types[-1].count("(") > types[-1].count(")"):
            types[-1] += f",{part}"
        else:
            types.append(part)
    return types


def _relation_name(oid: int, context: SystemContext) -> str | None:
    relation = inventory_of(context).relation(oid)
    return relation and relation_name(relation, context.catalog)


def _type_name(oid: int, context: SystemContext) -> str | None:
    db = inventory_of(context)
    type = db.types.get(oid)
    if type and isinstance(home := db.type_home(type), Relation):
        return relation_name(home, context.catalog) + "[]" * bool(type.element)
    return type and plain_type_name(type, context.catalog)


def _schema_name(oid: int, context: SystemContext) -> str | None:
    schema = inventory_of(context).get(oid, Schema)
    return schema and quote_identifier(schema.name)


def _role_name(oid: int, context: SystemContext) -> str | None:
    roles = inventory_of(context).roles
    return next((quote_identifier(role.name) for role in roles if role.oid == oid), None)


def _spelled(routine: ListedRoutine, context: SystemContext, *, qualified: bool) -> str:
    schema = quote_identifier(inventory_of(context).name(routine.schema_oid))
    return (f"{schema}." if qualified else "") + quote_identifier(routine.name)


def _routine_name(oid: int, context: SystemContext) -> str | None:
    routine = inventory_of(context).routine(oid)
    return routine and _spelled(
        routine, context, qualified=_routines_named((routine.name,), context) != [oid]
    )


def _signature(oid: int, context: SystemContext) -> str | None:
    routine = inventory_of(context).routine(oid)
    if routine is None:
        return None
    types = ",".join(plain_type_name(each, context.catalog) for each in routine.parameters)
    return (
        f"{_spelled(routine, context, qualified=not is_routine_visible(routine, context))}({types})"
    )


def _operators_named(text: str) -> list[int]:
    name = text.strip().removeprefix("pg_catalog.")
    return [oid for oid, each in operators().items() if each.name == name]


def _only_operator(oids: list[int], text: str) -> int:
    if not oids:
        raise SqlError(SqlState.UNDEFINED_FUNCTION, f"operator does not exist: {text}")
    if len(oids) > 1:
        raise SqlError(SqlState.AMBIGUOUS_FUNCTION, f"more than one operator named {text}")
    return oids[0]


def _operands_oid(text: str, context: SystemContext) -> int:
    name, types = _split_signature(text)
    if len(types) < 2:
        hint = "Use NONE to denote the missing argument of a unary operator."
        raise SqlError(SqlState.UNDEFINED_PARAMETER, "missing argument", hint=hint)
    wanted = [_type_oid(each, context) for each in types if each.strip().lower() != "none"]
    named = _operators_named(name)
    fitting = [oid for oid in named if [it.oid for it in operators()[oid].parameters] == wanted]
    return _only_operator(fitting, text)


def _operator_name(oid: int, _: SystemContext) -> str | None:
    found = operators().get(oid)
    return found and "pg_catalog." * (_operators_named(found.name) != [oid]) + found.name


def _operands(oid: int, context: SystemContext) -> str | None:
    if (found := operators().get(oid)) is None:
        return None
    types = ["NONE", *(plain_type_name(each, context.catalog) for each in found.parameters)]
    return f"{found.name}({','.join(types[-2:])})"


def _collation_oid(text: str, context: SystemContext) -> int:
    if found := context.catalog.collation(tuple(parse_name(text))):
        return found.oid
    message = f'collation "{text}" for encoding "UTF8" does not exist'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def _collation_name(oid: int, context: SystemContext) -> str | None:
    found = collation_by_oid(oid, context.catalog)
    return found and collation_name(found, context.catalog)


_READERS: dict[int, Callable[[str, SystemContext], int]] = {
    REGCLASS.oid: _relation_oid,
    REGTYPE.oid: _type_oid,
    REGNAMESPACE.oid: lambda text, context: require_schema(_single_name(text), context).oid,
    REGROLE.oid: lambda text, context: require_role(_single_name(text), context),
    REGPROC.oid: lambda text, context: _only_routine(
        _routines_named(parse_name(text), context), text
    ),
    REGPROCEDURE.oid: _signature_oid,
    REGOPER.oid: lambda text, _: _only_operator(_operators_named(text), text),
    REGOPERATOR.oid: _operands_oid,
    REGCOLLATION.oid: _collation_oid,
}
_WRITERS: dict[int, Callable[[int, SystemContext], str | None]] = {
    REGCLASS.oid: _relation_name,
    REGTYPE.oid: _type_name,
    REGNAMESPACE.oid: _schema_name,
    REGROLE.oid: _role_name,
    REGPROC.oid: _routine_name,
    REGPROCEDURE.oid: _signature,
    REGOPER.oid: _operator_name,
    REGOPERATOR.oid: _operands,
    REGCOLLATION.oid: _collation_name,
}
