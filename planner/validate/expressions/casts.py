"""CAST and COLLATE."""

from ...parse import syntax as s
from ...plan.expressions import Expr
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..types.coercion import cast_explicitly
from ..types.names import type_or_row
from ..types.overloads import instantiate, is_polymorphic
from .arrays import array_constructor


@expression(s.Cast)
def cast(node: s.Cast, scope: ClauseScope) -> Expr:
    target = type_or_row(node.type, scope.context.resolver, scope.context.findings.notices.append)
    if isinstance(node.operand, s.Array) and target.element:
        value = array_constructor(node.operand, scope, target.element.plain)
    else:
        value = validate_expression(node.operand, scope)
    if is_polymorphic(target) and instantiate([target], [value.type]):
        return value
    return cast_explicitly(value, target, scope.context)
