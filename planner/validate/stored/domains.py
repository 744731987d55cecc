"""Domains. A plan knows only the base type, and tests a value where it enters the domain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from ....catalog.domains import domain_collation, lineage
from ....values.datum import Array
from ....values.errors import SqlState
from ....values.functions import builtin
from ....values.functions.declare import CallSite, Function, Kind
from ....values.ranges import is_multirange
from ....values.types import ANYARRAY, ANYMULTIRANGE, ANYRANGE, BOOL, TEXT, Type
from ...plan.evaluate import compile_expression
from ...plan.expressions import (
    And,
    Call,
    Case,
    Column,
    Expr,
    IsNull,
    Literal,
    Not,
    Ref,
    When,
    new_id,
)
from ...plan.properties import disjunction, volatility
from ..building import field_of, is_not_null, sharing
from ..collating import of_its_domain
from ..context import Context
from ..types.coercion import declared_as
from .reading import expression_over

_ELEMENT_ID = new_id()


class _Breach(NamedTuple):
    condition: Expr
    state: SqlState = SqlState.CHECK_VIOLATION
    message: str = ""
    domain: str = ""
    constraint: str | None = None


def within(type: Type, value: Expr, context: Context) -> Expr:
    """`value`, which has `type`, failing unless each domain that is or is in that type has it."""

    def tested(once: Expr) -> Expr:
        arms = tuple(
            When(
                condition,
                Call(
                    builtin("$refuse_value"),
                    (once, *(Literal(it, TEXT) for it in (state.value, *texts))),
                    type,
                ),
            )
            for condition, state, *texts in _breaches(type, once, context)
        )
        return Case(arms, once, type) if arms else once

    entered = declared_as(sharing(value, tested) if type.has_domain else value, type)
    return of_its_domain(entered, context.resolver.catalog)


def entering(type: Type, given: Expr, coerced: Expr, context: Context) -> Expr:
    """The same for a cast or an argument, where a value that is declared alike is not tested."""
    is_alike = any(type.domains) and type.domains == given.type.domains
    return coerced if is_alike else within(type, coerced, context)


def outside(type: Type, value: Expr, context: Context) -> Expr:
    """True where `within` would fail. The value must be one that can be repeated."""
    return disjunction(each.condition for each in _breaches(type, value, context))


def _breaches(type: Type, value: Expr, context: Context) -> Iterator[_Breach]:
    for member_type, member in _members(type, value):
        for each in _breaches(member_type, member, context):
            exists = is_not_null(member if type.family else value)
            yield each._replace(condition=And((exists, each.condition)))
    if type.element and type.element.has_domain:
        column = Column(_ELEMENT_ID, "value", type.element)
        if not isinstance(test := within(type.element, Ref(column), context), Ref):
            yield _Breach(Call(_testing_elements(test, column), (value,), BOOL))
    domains = lineage(type.domain, context.resolver.catalog)
    if any(each.not_null for each in domains):
        message = f"domain {domains[0].name} does not allow null values"
        yield _Breach(IsNull(value), SqlState.NOT_NULL_VIOLATION, message, domains[0].name)
    bare = declared_as(value, replace(type, domain=0))
    for each in reversed(domains):
        # As in PostgreSQL, VALUE has the collation of the base type, and not the domain's own.
        collation = domain_collation(each.base, context.resolver.catalog)
        table = replace(each, collation=collation).as_table
        for check in sorted(each.checks, key=lambda it: it.name):
            holds = expression_over(check.condition, table, [bare], BOOL, context)
            name = domains[0].name
            message = f'value for domain {name} violates check constraint "{check.name}"'
            yield _Breach(Not(holds), SqlState.CHECK_VIOLATION, message, name, check.name)


def _members(type: Type, value: Expr) -> Iterator[tuple[Type, Expr]]:
    """The fields and the outer bounds that have a domain."""
    for place, each in enumerate(type.fields):
        if each.type.has_domain:
            yield each.type, field_of(value, place)
    if type.family and (subtype := type.family[0]).has_domain:
        kind = ANYMULTIRANGE if is_multirange(type) else ANYRANGE
        for name in ("lower", "upper"):
            yield subtype, Call(builtin(name, kind), (value,), subtype)


@dataclass(frozen=True, slots=True)
class _ElementTest:
    """It raises for the first element that `test` refuses, and so never finds a breach itself."""

    test: Expr
    element: Column

    def __call__(self, site: CallSite, array: Array) -> bool:
        test = compile_expression(self.test, [self.element], site.environment)
        for each in array.elements:
            test((each,))
        return False


@lru_cache(maxsize=256)
def _testing_elements(test: Expr, element: Column) -> Function:
    definition = _ElementTest(test, element)
    return Function(
        Kind.SYNTAX,
        "$test_elements",
        (ANYARRAY,),
        BOOL,
        definition,
        volatility(test),
        contextual=True,
    )
