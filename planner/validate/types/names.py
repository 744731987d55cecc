"""From a type's name, as SQL writes it, to the type with its modifier."""

from collections.abc import Callable
from dataclasses import replace

from ....catalog.objects import Domain, Index, Sequence
from ....catalog.routines import row_type
from ....values.errors import Notice, SqlError, SqlState, unsupported
from ....values.numeric import checked_modifier
from ....values.temporal.modifiers import interval_modifier
from ....values.types import (
    BIT,
    BPCHAR,
    INTERVAL,
    NUMERIC,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    VARBIT,
    VARCHAR,
    Field,
    Type,
    array_of,
    record_of,
)
from ...parse import syntax as s
from ..resolver import Resolver

_MAX_LENGTH = 10_485_760
_LENGTH_HEADER = 4
_MAX_SECOND_DIGITS = 6

_OUT_OF_SCOPE = frozenset(
    {"macaddr8"}
    | {"point", "line", "lseg", "box", "path", "polygon", "circle"}
    | {"regdictionary", "event_trigger", "cstring", "internal"}
    | {"cid", "pg_snapshot", "txid_snapshot"}
)

Notify = Callable[[Notice], None]


def named_type(node: s.TypeName, resolver: Resolver, notify: Notify | None = None) -> Type:
    try:
        type = resolver.type(node.name)
        if type is None:
            raise _missing(node.name, resolver)
        if node.modifiers:
            type = type.with_modifier(_modifier(type.element or type, node.modifiers, notify))
        return array_type(type) if node.is_array else type
    except SqlError as error:
        raise error.at(node.position) from None


def named_domain(node: s.TypeName, resolver: Resolver) -> Domain | None:
    domain = resolver.domain(node.name)
    if domain and node.modifiers:
        message = f'type modifier is not allowed for type "{domain.name}"'
        raise SqlError(SqlState.SYNTAX_ERROR, message, node.position)
    return domain


def type_or_row(node: s.TypeName, resolver: Resolver, notify: Notify | None = None) -> Type:
    """A relation's name stands for the type of its rows. The caller sees to a domain's checks."""
    node = _without_array_prefix(node, resolver)
    if domain := named_domain(node, resolver):
        return array_type(domain.held) if node.is_array else domain.held
    found = None if resolver.type(node.name) else resolver.relation(node.name)
    if found and not isinstance(found.relation, Sequence | Index):
        row = row_type(found.relation)
        return array_of(row) if node.is_array else row
    return named_type(node, resolver, notify)


def _without_array_prefix(node: s.TypeName, resolver: Resolver) -> s.TypeName:
    """`_t` is `t[]`, as `pg_type` calls it. The catalog knows that of its types itself."""
    *schema, name = node.name
    finders = (resolver.type, resolver.domain, resolver.relation)
    if not name.startswith("_") or any(find(node.name) for find in finders):
        return node
    element = (*schema, name[1:])
    is_found = resolver.domain(element) or resolver.relation(element)
    return replace(node, name=element, is_array=True) if is_found else node


def declared_type(node: s.TypeName | s.TypeOf, resolver: Resolver) -> Type:
    """The type of a routine's parameter or variable."""
    if isinstance(node, s.TypeName):
        return type_or_row(node, resolver)
    if not node.is_row and len(node.name) == 1:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'variable "{node.name[0]}" does not exist')
    name = node.name if node.is_row else node.name[:-1]
    if (found := resolver.relation(name)) is None:
        raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{".".join(name)}" does not exist')
    fields = tuple(Field(each.name, each.type) for each in found.attributes)
    named = (each.type for each in fields if each.name == node.name[-1])
    type = record_of(fields, found.relation.oid) if node.is_row else next(named, None)
    if type is None:
        message = f'column "{node.name[-1]}" of relation "{name[-1]}" does not exist'
        raise SqlError(SqlState.UNDEFINED_COLUMN, message)
    return array_type(type) if node.is_array else type


def array_type(element: Type) -> Type:
    if element.domain and element.element:
        raise unsupported("an array of a domain over an array")
    if not element.array_oid and element.element is None:
        message = f"could not find array type for data type {element.sql_name}"
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    return array_of(element)


def check_schema(name: s.Name, resolver: Resolver) -> None:
    if len(name) > 1 and resolver.catalog.schema(name[-2]) is None:
        raise SqlError(SqlState.INVALID_SCHEMA_NAME, f'schema "{name[-2]}" does not exist')


def _missing(name: s.Name, resolver: Resolver) -> SqlError:
    check_schema(name, resolver)
    if resolver.domain(name):
        return unsupported("a domain in this place")
    if name[-1] in _OUT_OF_SCOPE:
        return unsupported(f"the type {name[-1]}")
    if not isinstance(resolver.catalog.relation(name), Sequence | Index | None):
        return unsupported("a table's row type, or here a composite type,")
    return SqlError(SqlState.UNDEFINED_OBJECT, f'type "{".".join(name)}" does not exist')


def _modifier(type: Type, numbers: tuple[int, ...], notify: Notify | None) -> int:
    if type.is_a(NUMERIC):
        return _numeric_modifier(numbers)
    if type.is_a(INTERVAL) and len(numbers) in (1, 2):
        fields, *precision = numbers
        digits = _second_digits(type, precision[0], notify) if precision else None
        return interval_modifier(fields, digits)
    if not type.is_a(VARCHAR, BPCHAR, BIT, VARBIT, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ, INTERVAL):
        message = f'type modifier is not allowed for type "{type.name}"'
        raise SqlError(SqlState.SYNTAX_ERROR, message)
    if len(numbers) != 1:
        raise _invalid("invalid type modifier")
    if not type.is_a(VARCHAR, BPCHAR, BIT, VARBIT):
        return _second_digits(type, numbers[0], notify)
    most, header = (8 * _MAX_LENGTH, 0) if type.is_a(BIT, VARBIT) else (_MAX_LENGTH, _LENGTH_HEADER)
    if not 1 <= numbers[0] <= most:
        bound = "must be at least 1" if numbers[0] < 1 else f"cannot exceed {most}"
        raise _invalid(f"length for type {'char' if type.is_a(BPCHAR) else type.name} {bound}")
    return numbers[0] + header


def _numeric_modifier(numbers: tuple[int, ...]) -> int:
    if len(numbers) > 2:
        raise _invalid("invalid NUMERIC type modifier")
    return checked_modifier(*(*numbers, 0)[:2])


def _second_digits(type: Type, digits: int, notify: Notify | None) -> int:
    spelled = f"{type.name.upper()}({digits})"
    if digits < 0:
        raise _invalid(f"{spelled} precision must not be negative")
    if digits > _MAX_SECOND_DIGITS and notify:
        message = f"{spelled} precision reduced to maximum allowed, {_MAX_SECOND_DIGITS}"
        notify(Notice(message, SqlState.INVALID_PARAMETER_VALUE, "WARNING"))
    return min(digits, _MAX_SECOND_DIGITS)


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
