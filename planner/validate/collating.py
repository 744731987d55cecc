"""Applies a collation to what it governs, by casting texts to types that have its order.

Nothing is cast where bytes would give the same answer. So under a deterministic collation, as
every database's own is, joins, groups and index lookups stay as they are.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...catalog.domains import domain_collation
from ...catalog.objects import Table, View
from ...catalog.reader import CatalogReader
from ...values.collations import (
    DEFAULT,
    INDETERMINATE,
    Collated,
    Collation,
    bare,
    type_collation,
    under,
)
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import Function
from ...values.functions.locale_forms import depends_on_locale, form_under
from ...values.locales import Locale
from ...values.types import JSONB, Field, Type, array_of
from ..plan.expressions import Call, Cast, Column, Comparison, Expr, Parameter, Ref
from ..plan.operators import Aggregate, Binding, Plan, Project
from .building import field_of, is_row_constructor
from .collation import declared, merged_collation
from .provenance import position_of

_EQUALITIES = (Comparison.EQ, Comparison.NE, Comparison.NOT_DISTINCT)
_ORDERING = frozenset(("min", "max", "array_sort", "width_bucket", "$greatest", "$least"))
_EQUATING = frozenset(
    ("@>", "<@", "&&", "array_position", "array_positions", "array_remove", "array_replace")
) | {"$nullif"}


def ordering_type(values: Sequence[Expr], catalog: CatalogReader) -> Type:
    """The type in which some values of one type are ordered."""
    return _compared_type(values, catalog, lambda locale: not locale.orders_bytes)


def equality_type(values: Sequence[Expr], catalog: CatalogReader) -> Type:
    """The type in which they are found equal or not."""
    return _compared_type(values, catalog, lambda locale: not locale.deterministic)


def held_as(value: Expr, type: Type) -> Expr:
    """`value` in a type that one of the two functions above gave."""
    return value if bare(type) is type or value.type == type else Cast(value, type)


def for_order(value: Expr, catalog: CatalogReader) -> Expr:
    return held_as(value, ordering_type([value], catalog))


def for_equality(value: Expr, catalog: CatalogReader) -> Expr:
    return held_as(value, equality_type([value], catalog))


def compared(operator: Comparison, values: Sequence[Expr], catalog: CatalogReader) -> list[Expr]:
    """The operands of a comparison. One that is an array of the first one's type stays so."""
    type = (equality_type if operator in _EQUALITIES else ordering_type)(values, catalog)
    return [held_as(each, array_of(type) if each.type.element else type) for each in values]


def grouped_as(node: Aggregate, types: Sequence[Type]) -> Plan:
    """`node` with each key compared in its `equality_type`, and with the same output."""
    pairs = zip(node.keys, types, strict=True)
    keys = tuple(_holding(key.column, key.expression, type) for key, type in pairs)
    return node if keys == node.keys else restored(replace(node, keys=keys), node.output)


def in_types(plan: Plan, types: Sequence[Type]) -> Plan:
    """With its columns as `held_as` has them."""
    pairs = zip(plan.output, types, strict=True)
    return Project(plan, tuple(_holding(it, Ref(it), type) for it, type in pairs))


def retyped(columns: Sequence[Column], types: Sequence[Type]) -> tuple[Column, ...]:
    return tuple(Column.new(it.name, type) for it, type in zip(columns, types, strict=True))


def _holding(column: Column, value: Expr, type: Type) -> Binding:
    held = held_as(value, type)
    return Binding(column if held is value else Column.new(column.name, type), held)


def restored(plan: Plan, columns: Sequence[Column]) -> Plan:
    """Casts the output of `plan` back into `columns`."""
    pairs = zip(plan.output, columns, strict=True)
    values = (Ref(held) if held.type == it.type else Cast(Ref(held), it.type) for held, it in pairs)
    return Project(plan, tuple(map(Binding, columns, values)))


def collated_call(call: Call, catalog: CatalogReader) -> Call:
    """The call as its arguments' collation has it. Its result may be of a `Collated` type."""
    function, arguments = call.function, call.arguments
    if depends_on_locale(function):
        function, first = form_for(function, arguments, catalog)
        return Call(function, (first, *arguments[1:]), call.type)
    if function.name not in _ORDERING and function.name not in _EQUATING:
        return call
    own = (arguments[0].type.element or arguments[0].type).oid
    alike = [each for each in arguments if (each.type.element or each.type).oid == own]
    found = (ordering_type if function.name in _ORDERING else equality_type)(alike, catalog)
    if bare(found) is found:
        return call

    def held(type: Type) -> Type:
        if (type.element or type).oid != own:
            return type
        return array_of(found) if type.element else found.element or found

    return Call(function, tuple(held_as(it, held(it.type)) for it in arguments), held(call.type))


def form_for(
    function: Function, arguments: Sequence[Expr], catalog: CatalogReader
) -> tuple[Function, Expr]:
    """The form of `function` for its arguments' collation, and its first argument for that."""
    first = arguments[0]
    if not depends_on_locale(function):
        return function, first
    collation = _governing(arguments, catalog, function.name)
    function, takes_locale = form_under(function, collation.locale)
    return function, Cast(first, under(first.type.plain, collation)) if takes_locale else first


def passed_to_routine(arguments: Sequence[Expr]) -> tuple[Expr, ...]:
    """A routine's variables have the collation of its call, which their types carry there."""
    collation = merged_collation(arguments)
    if collation in (DEFAULT, INDETERMINATE):
        return tuple(arguments)
    return tuple(
        Cast(it, under(it.type.plain, collation)) if type_collation(it.type) else it
        for it in arguments
    )


def of_its_domain(value: Expr, catalog: CatalogReader) -> Expr:
    """`value` with the collation of the domain that it is declared as, if that has one."""
    found = domain_collation(value.type, catalog)
    return declared(value, found) if found else value


def declared_field(row: Expr, index: int, catalog: CatalogReader) -> Expr:
    """A field of a row, with the collation that its table, composite type or variable gives it."""
    value, relation = field_of(row, index), catalog.object(row.type.relation_oid)
    match row:
        case Cast(Parameter(_, record)) if len(record.fields) == len(row.type.fields):
            held = record.fields[index].type
            if isinstance(scalar := held.element or held, Collated):
                return declared(value, scalar.collation)
        case _:
            pass
    if is_row_constructor(row):
        return value
    if not isinstance(relation, Table | View):
        return of_its_domain(value, catalog)
    name = row.type.fields[index].name
    found = next((each.collation for each in relation.columns if each.name == name), None)
    return declared(value, found) if found else value


def _compared_type(
    values: Sequence[Expr], catalog: CatalogReader, differs: Callable[[Locale], bool]
) -> Type:
    type = values[0].type
    is_jsonb = (type.element or type).is_a(JSONB)  # Its strings have the database's collation.
    if type_collation(type) or is_jsonb:
        collation = _governing(() if is_jsonb else values, catalog, "string comparison")
        return under(type.plain, collation) if differs(collation.locale) else type
    row = type.element or type
    if not row.fields:
        return type
    rows = [each for each in values if len(each.type.fields) == len(row.fields)]
    rows = rows or [Ref(Column.new("", row))]
    fields = (
        Field(field.name, _compared_type(parts, catalog, differs).plain)
        for at, field in enumerate(row.fields)
        for parts in [[declared_field(each, at, catalog) for each in rows]]
    )
    row = replace(row, fields=tuple(fields))
    return type if bare(row) is row else array_of(row) if type.element else row


def _governing(values: Sequence[Expr], catalog: CatalogReader, purpose: str) -> Collation:
    collation = merged_collation(values)
    if collation is INDETERMINATE:
        raise SqlError(
            SqlState.INDETERMINATE_COLLATION,
            f"could not determine which collation to use for {purpose}",
            hint="Use the COLLATE clause to set the collation explicitly.",
        )
    return replace(DEFAULT, locale=catalog.database.locale) if collation == DEFAULT else collation


def require_one_collation(*values: Expr) -> None:
    """Checks a key to sort or group by. A column with no collation fails only if compared."""
    is_column = len(values) == 1 and isinstance(values[0], Ref)
    if not is_column and merged_collation(values) is INDETERMINATE:
        raise SqlError(
            SqlState.COLLATION_MISMATCH,
            "collation mismatch between implicit collations",
            position_of(values[-1]),
            hint="You can choose the collation by applying the COLLATE clause to one or both "
            "expressions.",
        )
