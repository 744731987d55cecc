"""COLLATE. Every collation that exists here orders by code point, so it changes no order."""

from ....values.collations import Collation, collation_named, type_collation
from ....values.errors import SqlError, SqlState
from ....values.types import UNKNOWN, Type
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..collation import collated
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope


@expression(s.Collate)
def collate(node: s.Collate, scope: ClauseScope) -> Expr:
    value = validate_expression(node.operand, scope)
    return collated(value, check_collation(node.collation, value.type, node.position))


def check_collation(name: s.Name, type: Type, position: int | None) -> Collation:
    if type_collation(type) is None and not type.is_a(UNKNOWN):
        message = f"collations are not supported by type {type.sql_name}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, position)
    try:
        return collation_named(name)
    except SqlError as error:
        error.at(position)
        raise
