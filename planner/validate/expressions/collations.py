"""COLLATE, and COLLATION FOR."""

from ....catalog.collations import collation_name
from ....values.collations import INDETERMINATE, Collation, type_collation
from ....values.errors import SqlError, SqlState
from ....values.types import TEXT, UNKNOWN, Type
from ...parse import syntax as s
from ...plan.expressions import Expr, Literal
from ..collation import collated, merged_collation, written_collation
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..resolver import Resolver


@expression(s.Collate)
def collate(node: s.Collate, scope: ClauseScope) -> Expr:
    value, resolver = validate_expression(node.operand, scope), scope.context.resolver
    return collated(value, check_collation(node.collation, value.type, node.position, resolver))


def check_collation(
    name: s.Name, type: Type, position: int | None, resolver: Resolver
) -> Collation:
    _require_collatable(type, position)
    if found := resolver.collation(name):
        return found
    message = f'collation "{".".join(name)}" for encoding "UTF8" does not exist'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message, position)


def collation_for(value: Expr, scope: ClauseScope) -> Expr:
    _require_collatable(value.type, None)
    found = merged_collation([value])
    if found is INDETERMINATE or (value.type.is_a(UNKNOWN) and not written_collation(value)):
        return Literal(None, TEXT)
    return Literal(collation_name(found, scope.context.resolver.catalog), TEXT)


def _require_collatable(type: Type, position: int | None) -> None:
    if type_collation(type) is None and not type.is_a(UNKNOWN):
        message = f"collations are not supported by type {type.sql_name}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, position)
