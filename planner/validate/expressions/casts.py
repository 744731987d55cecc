"""CAST."""

from ....values.casts.modifiers import before_fitting
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..collation import declared
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..provenance import cast_to_domain
from ..stored.domains import entering
from ..types.coercion import cannot_cast, cast_explicitly
from ..types.names import named_domain, type_or_row
from ..types.overloads import instantiate, is_polymorphic
from .arrays import array_constructor


@expression(s.Cast)
def cast(node: s.Cast, scope: ClauseScope) -> Expr:
    resolver, notify = scope.context.resolver, scope.context.findings.notices.append
    target = type_or_row(node.type, resolver, notify)
    if isinstance(node.operand, s.Array) and target.element:
        value = array_constructor(node.operand, scope, before_fitting(target.element))
    else:
        value = validate_expression(node.operand, scope)
    if is_polymorphic(target):
        if instantiate([target], [value.type]) is None:
            raise cannot_cast(value.type, target)
        return value
    is_new_domain = any(target.domains) and target.domains != value.type.domains
    value = entering(target, value, cast_explicitly(value, target, scope.context), scope.context)
    value = cast_to_domain(value) if is_new_domain else value
    if (domain := named_domain(node.type, resolver)) is None:
        return value
    return declared(value, domain.collation) if domain.collation else value
