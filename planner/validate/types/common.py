"""The one type that the arms of CASE, UNION, VALUES and their kin all take."""

from collections.abc import Sequence

from ....values.errors import SqlError, SqlState
from ....values.types import RECORD, TEXT, UNKNOWN, Field, Type, array_of, record_of
from ...plan.expressions import Expr
from ..context import Context
from ..provenance import position_of
from .coercion import as_ancestor, can_coerce, coerce, with_open_fields


def common_type(types: Sequence[Type]) -> Type | None:
    """The type that all convert to implicitly, without a modifier; None if there is none."""
    chosen, clash = _choose(types)
    if clash is None and all(can_coerce(each, chosen) for each in set(types)):
        return chosen
    return None


def unify(values: Sequence[Expr], construct: str, context: Context) -> tuple[list[Expr], Type]:
    """`values` in their common type, and that type with the modifier that they all have."""
    types = [each.type for each in values]
    first = types[0]
    if not first.is_a(UNKNOWN) and all(each is first or each == first for each in types):
        return list(values), first if is_one_domain(types) else first.plain
    if any((each.element or each).fields for each in types):
        values = list(map(with_open_fields, values))
        for named in {(it.element or it).relation_oid: it for it in types}.values():
            values = [as_ancestor(named, each, context) for each in values]
        types = [each.type for each in values]
    chosen, clash = _choose(types)
    if clash is not None:
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f"{construct} types {chosen.sql_name} and {types[clash].sql_name} cannot be matched",
            position_of(values[clash]),
        )
    for each in values:
        if not can_coerce(each.type, chosen):
            raise SqlError(
                SqlState.DATATYPE_MISMATCH if chosen.is_a(RECORD) else SqlState.CANNOT_COERCE,
                f"{construct} could not convert type {each.type.sql_name} to {chosen.sql_name}",
                position_of(each),
            )
    return [coerce(each, chosen, context) for each in values], chosen


def is_one_domain(types: Sequence[Type]) -> bool:
    """Whether they are all declared as the same domain, or as none."""
    return len({each.domains for each in types}) == 1


def _choose(types: Sequence[Type]) -> tuple[Type, int | None]:
    """The best candidate, and the place of the first type from another category, if any."""
    chosen = UNKNOWN
    for index, each in enumerate(types):
        if each.is_a(UNKNOWN, chosen):
            continue
        if chosen.is_a(UNKNOWN):
            chosen = each
        elif each.category is not chosen.category:
            return chosen, index
        elif not chosen.preferred and can_coerce(chosen, each) and not can_coerce(each, chosen):
            chosen = each
    if chosen.is_a(RECORD):
        return _common_row([each for each in types if each.fields]), None
    if chosen.element and chosen.element.is_a(RECORD):
        rows = [each.element for each in types if each.element and each.element.fields]
        return array_of(_common_row(rows)), None
    return (TEXT if chosen.is_a(UNKNOWN) else chosen.plain), None


def _common_row(rows: Sequence[Type]) -> Type:
    """A column holds rows of one shape, so they are unified field by field."""
    if not rows:
        return RECORD
    first = rows[0]
    if all(each == first for each in rows) and not _has_open_field(first):
        return first
    named = (each for each in rows if each.relation_oid)
    if (row := next(named, None)) and all(
        can_coerce(each, row) and (each == row or _has_open_field(each)) for each in rows
    ):
        return row
    alike = [each.fields for each in rows if len(each.fields) == len(first.fields)]
    return record_of(
        tuple(
            Field(column[0].name, _choose([each.type for each in column])[0])
            for column in zip(*alike, strict=True)
        )
    )


def _has_open_field(type: Type) -> bool:
    return any(each.is_a(UNKNOWN) or _has_open_field(each) for each in type.members)
