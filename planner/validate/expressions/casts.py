"""CAST and COLLATE."""

from ....values.types import Field, Type, array_of, record_of
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..types.coercion import cast_explicitly
from ..types.names import named_type
from ..types.overloads import instantiate, is_polymorphic
from .arrays import array_constructor


@expression(s.Cast)
def cast(node: s.Cast, scope: ClauseScope) -> Expr:
    target = _target_type(node.type, scope.context)
    if isinstance(node.operand, s.Array) and target.element:
        value = array_constructor(node.operand, scope, target.element.plain)
    else:
        value = validate_expression(node.operand, scope)
    if is_polymorphic(target) and instantiate([target], [value.type]):
        return value
    return cast_explicitly(value, target, scope.context)


def _target_type(node: s.TypeName, context: Context) -> Type:
    """A relation's name stands for the type of its rows."""
    resolver = context.resolver
    if resolver.type(node.name) is None and (found := resolver.relation(node.name)):
        resolver.note_columns(found.relation.oid, [each.id for each in found.attributes])
        fields = tuple(Field(each.name, each.type) for each in found.attributes)
        row = record_of(fields, found.relation.oid)
        return array_of(row) if node.is_array else row
    return named_type(node, resolver, context.findings.notices.append)
