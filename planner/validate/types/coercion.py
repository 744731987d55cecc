"""Giving an expression another type: by a cast, or by reading a literal that has none yet."""

from dataclasses import replace
from operator import is_not

from ....catalog.inheritance import inherited_places
from ....catalog.objects import type_home
from ....values.casts import CastContext, cast_context, converter, find_cast
from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin
from ....values.types import BOOL, INTERVAL, RECORD, TEXT, UNKNOWN, VOID, Category, Type
from ....values.volatility import Volatility
from ...plan.expressions import Call, Cast, Expr, Let, Literal, Parameter, Predicate, Ref
from ..building import (
    anonymous_row,
    field_of,
    is_not_null,
    is_row_constructor,
    null,
    only_if,
    sharing,
)
from ..collation import collated_like
from ..context import Context
from ..provenance import located, position_of

_WRITTEN = object()


def can_coerce(source: Type, target: Type, how: CastContext = CastContext.IMPLICIT) -> bool:
    if source.is_a(UNKNOWN):
        return True
    needed = cast_context(source, target)
    return needed is not None and needed <= how


def coerce(value: Expr, target: Type, context: Context, *, explicit: bool = False) -> Expr:
    """`value` as a `target`, which the caller has found to be allowed.

    Unless it is `explicit`, a target without a modifier lets the value keep its own.
    """
    if context.transcript:
        context.transcript.note_coercion(value, target)
    if value.type.is_a(UNKNOWN):
        value = collated_like(value, _typed(value, target, context))
    source = value.type
    if source == target or _satisfies(source, target, explicit):
        return value
    if is_row_constructor(value) and target.fields:
        pairs = zip(value.arguments, target.fields, strict=True)
        fields = (coerce(each, field.type, context, explicit=explicit) for each, field in pairs)
        return Call(value.function, tuple(fields), target)
    # Without a modifier the two kinds of cast do the same, and so must match in GROUP BY.
    return Cast(value, target, explicit and (target.modifier >= 0 or bool(target.fields)))


def as_field(value: Expr, context: Context) -> Expr:
    """A bare literal in ROW() is text, unless the row is then given a type: `with_open_fields`."""
    typed = resolved(value, context)
    if isinstance(value, Literal) and typed is not value:
        typed.memo[_WRITTEN] = value
    return typed


def with_open_fields(value: Expr) -> Expr:
    if not is_row_constructor(value) or value.type.relation_oid:
        return value
    written = (each.memo.get(_WRITTEN) for each in value.arguments)
    pairs = zip(written, value.arguments, strict=True)
    fields = [bare if isinstance(bare, Literal) else with_open_fields(it) for bare, it in pairs]
    is_open = any(map(is_not, fields, value.arguments))
    return located(anonymous_row(fields), position_of(value)) if is_open else value


def shaped_for(target: Type, value: Expr, context: Context) -> Expr:
    """A row as `can_coerce` must see it, which pairs the fields by their places."""
    row = with_open_fields(value) if target.fields else value
    if not (is_row_constructor(row) and target.relation_oid) or row.type.relation_oid:
        return as_ancestor(target, row, context)
    if context.transcript:
        context.transcript.note_coercion(value, target)
    # In stored SQL, the columns that the relation has gained since are NULL.
    added = [null(it.type) for it in target.fields[len(context.resolver.shown_fields(target)) :]]
    return anonymous_row([*row.arguments, *added]) if added else row


def as_ancestor(target: Type, value: Expr, context: Context) -> Expr:
    """The row of a partition or a child as that of a table above it: by the columns' names."""
    own, wanted = (each.element or each for each in (value.type, target))
    places = inherited_places(own, wanted, context.resolver.catalog)
    if places is None or bool(value.type.element) != bool(target.element):
        return value
    if places == [*range(len(own.fields))]:
        return Cast(value, target.plain)
    if target.element:
        raise cannot_cast(value.type, target)

    def rebuilt(row: Expr) -> Expr:
        fields = tuple(field_of(row, each) for each in places)
        return only_if(is_not_null(row), Call(builtin("$row"), fields, target.plain))

    return sharing(value, rebuilt)


def declared_as(value: Expr, type: Type) -> Expr:
    """`value` under the domain and the name of a `type` that it has. Nothing is tested."""
    if (value.type.domains, type_home(value.type)) == (type.domains, type_home(type)):
        return value
    if value.type != type:  # It keeps a modifier of its own, which must still be applied.
        return Cast(value, type) if type.has_domain else value
    match value:
        case Ref(column):
            declared = Ref(replace(column, type=type))
        case Let(shared, body):
            declared = Let(shared, declared_as(body, type))
        case Predicate():
            return Cast(value, type)
        case _:
            declared = replace(value, type=type)
    declared.memo.update(value.memo)
    return declared


def cast_explicitly(value: Expr, target: Type, context: Context) -> Expr:
    value = shaped_for(target, value, context)
    if not can_coerce(value.type, target, CastContext.EXPLICIT):
        raise cannot_cast(value.type, target)
    # Only input reads the elements of a literal into their domain, and it cuts no long string.
    is_input = value.type.is_a(UNKNOWN) and target.element and target.element.domain
    return coerce(value, target, context, explicit=not is_input)


def cannot_cast(source: Type, target: Type) -> SqlError:
    message = f"cannot cast type {source.sql_name} to {target.sql_name}"
    return SqlError(SqlState.CANNOT_COERCE, message)


def assign(
    value: Expr, target: Type, column: str, context: Context, what: str = "expression"
) -> Expr:
    """`value` as it is stored in a column."""
    value = shaped_for(target, value, context)
    if not can_coerce(value.type, target, CastContext.ASSIGNMENT):
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f'column "{column}" is of type {target.sql_name} '
            f"but {what} is of type {value.type.sql_name}",
            position_of(value),
            hint="You will need to rewrite or cast the expression.",
        )
    return coerce(value, target, context)


def as_argument(value: Expr, target: Type, construct: str, context: Context) -> Expr:
    """`value` where a construct such as LIMIT takes one type only."""
    if value.type == target:
        return value
    if not can_coerce(value.type, target, CastContext.ASSIGNMENT):
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f"argument of {construct} must be type {target.sql_name}, "
            f"not type {value.type.sql_name}",
            position_of(value),
        )
    return coerce(value, target, context)


def as_boolean(value: Expr, construct: str, context: Context) -> Expr:
    return as_argument(value, BOOL, construct, context)


def resolved(value: Expr, context: Context) -> Expr:
    """`value`, as text if nothing has given it a type."""
    return coerce(value, TEXT, context) if value.type.is_a(UNKNOWN) else value


def folded(value: Expr) -> Expr:
    """A cast of a literal as a literal, so that long lists of values stay plain data."""
    match value:
        case Cast(Literal(constant, source), target, explicit) if (
            find_cast(source, target).volatility is Volatility.IMMUTABLE
        ):
            try:
                return Literal(converter(source, target, explicit)(constant), target)
            except SqlError:
                return value  # The error is due only if a row gets there.
        case _:
            return value


def _satisfies(source: Type, target: Type, explicit: bool) -> bool:
    if not source.is_a(target) or target.modifier >= 0:
        return False
    if (target.element or target).is_a(RECORD):
        return not (target.element or target).fields
    return not explicit


def _typed(value: Expr, target: Type, context: Context) -> Expr:
    if target.is_a(UNKNOWN):
        return value
    if isinstance(value, Parameter):
        return context.parameters.settle(value, target.plain)
    assert isinstance(value, Literal)
    if value.value is None:
        return Literal(None, target)
    # An interval's modifier says how its text is read. Any other is applied as a cast, because
    # an explicit one cuts a string that input would refuse.
    type = target if target.is_a(INTERVAL) else target.plain
    try:
        if type.category is Category.PSEUDO and not type.fields and not type.is_a(VOID):
            raise unsupported(f"input of a value of the pseudo-type {type.sql_name}")
        return Literal(context.read_literal(str(value.value), type), type)
    except SqlError as error:
        error.position = position_of(value)
        raise
