"""Domains. A plan knows only the base type, and tests a value where it enters the domain."""

from collections.abc import Iterator

from ....catalog.domains import lineage
from ....catalog.objects import Attribute, Domain
from ....values.errors import SqlState
from ....values.functions import builtin
from ....values.types import BOOL, TEXT
from ...plan.expressions import Call, Case, Expr, IsNull, Literal, Not, When
from ..building import sharing
from ..context import Context
from .reading import expression_over


def stored_in(attribute: Attribute, value: Expr, context: Context) -> Expr:
    """`value`, which has the column's type, failing unless the column's domain has it."""
    domain = context.resolver.catalog.object(attribute.domain) if attribute.domain else None
    return within(domain, value, context) if isinstance(domain, Domain) else value


def within(domain: Domain, value: Expr, context: Context) -> Expr:
    """The same for a cast."""
    domains = lineage(domain.oid, context.resolver.catalog)
    if not any(each.not_null or each.checks for each in domains):
        return value

    def refusal(once: Expr, state: SqlState, message: str, constraint: str | None) -> Expr:
        texts = (Literal(each, TEXT) for each in (state.value, message, domain.name, constraint))
        return Call(builtin("$refuse_value"), (once, *texts), value.type)

    def arms(once: Expr) -> Iterator[When]:
        if any(each.not_null for each in domains):
            message = f"domain {domain.name} does not allow null values"
            yield When(IsNull(once), refusal(once, SqlState.NOT_NULL_VIOLATION, message, None))
        for each in reversed(domains):
            for check in sorted(each.checks, key=lambda it: it.name):
                holds = expression_over(check.condition, each.as_table, [once], BOOL, context)
                message = f'value for domain {domain.name} violates check constraint "{check.name}"'
                yield When(Not(holds), refusal(once, SqlState.CHECK_VIOLATION, message, check.name))

    return sharing(value, lambda once: Case(tuple(arms(once)), once, value.type))
