"""Equal is not identical: `2.5 = 2.50` and `0.0 = -0.0`, yet each prints in its own way."""

from ...values.casts import converter
from ...values.codecs import STANDARD, codec
from ...values.errors import SqlError
from ...values.types import (
    BOOL,
    BPCHAR,
    BYTEA,
    CHAR,
    DATE,
    FLOAT4,
    FLOAT8,
    FLOATS,
    INT2,
    INT4,
    INT8,
    INTEGERS,
    NAME,
    NUMERIC,
    OID,
    TEXT,
    TID,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    UUID,
    VARCHAR,
    Category,
    Type,
)
from ...values.volatility import Volatility
from ..plan.expressions import Bound, Cast, Compare, Expr, InList, IsNull, Literal, Ref
from ..plan.properties import children, free_columns, has_subquery, node_kinds, volatility
from ..plan.tree import Node, memoized

_ONE_FORM = frozenset(
    each.oid
    for each in (
        *(BOOL, *INTEGERS, OID, TID, UUID, BYTEA),
        *(TEXT, VARCHAR, NAME, CHAR),
        *(DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ),
    )
)

_WIDENINGS = frozenset(
    (source.oid, target.oid)
    for source, targets in {
        INT2: (INT4, INT8, NUMERIC, FLOAT4, FLOAT8),
        INT4: (INT8, NUMERIC, FLOAT8),
        INT8: (NUMERIC,),
        FLOAT4: (FLOAT8,),
        DATE: (TIMESTAMP,),
        VARCHAR: (TEXT,),
    }.items()
    for target in targets
)


def has_one_form(type: Type) -> bool:
    """Whether equal values of this type are identical, whatever its modifier."""
    return type.oid in _ONE_FORM or type.category is Category.ENUM


@memoized
def ignores_form(node: Node) -> bool:
    """Whether an expression gives the same result for columns that are equal but not identical."""
    match node:
        case Ref(column):
            return has_one_form(column.type)
        case Compare() | InList() | IsNull():
            return all(isinstance(each, Ref) or ignores_form(each) for each in children(node))
        case _:
            return all(map(ignores_form, children(node)))


def is_widening(cast: Cast) -> bool:
    """Whether the cast keeps different values different, and in their order."""
    source, target = cast.operand.type, cast.type
    same = source.oid == target.oid and not source.fields and source.element is None
    return target.modifier < 0 and (same or (source.oid, target.oid) in _WIDENINGS)


def is_constant(expression: Expr) -> bool:
    """Whether it has one value throughout a statement, as a literal or a parameter has."""
    return isinstance(expression, Literal) or not (
        free_columns(expression)
        or has_subquery(expression)
        or Bound in node_kinds(expression)
        or volatility(expression) is Volatility.VOLATILE
    )


def converted(literal: Literal, target: Type) -> Literal | None:
    """The literal under an immutable cast, or None if that fails."""
    try:
        return Literal(converter(literal.type, target, False, STANDARD)(literal.value), target)
    except SqlError:
        return None


def order(left: Literal, right: Literal) -> int:
    """-1, 0 or 1, as SQL orders two values of one type. Neither is NULL."""
    key = codec(left.type.plain).key
    a, b = key(left.value), key(right.value)
    return -1 if a < b else int(b < a)


def only_value(type: Type, equal: Expr) -> Expr | None:
    """The one value of `type` that equals the constant `equal`, if there is exactly one.

    `equal` is of that type, or of one that it widens to.
    """
    fixed_by_modifier = type.is_a(NUMERIC, BPCHAR) and type.modifier >= 0
    if not isinstance(equal, Literal):
        if has_one_form(type):
            return equal if equal.type.is_a(type) else Cast(equal, type.plain)
        # It cannot fail or round where it matters: a row of this type was equal to it.
        return Cast(equal, type) if fixed_by_modifier else None
    if equal.value is None:
        return None
    if not (has_one_form(type) or fixed_by_modifier or (type.is_a(*FLOATS) and equal.value != 0)):
        return None
    value = equal if equal.type == type else converted(equal, type)
    back = value and converted(value, equal.type.plain)
    return value if back and order(back, equal) == 0 else None
