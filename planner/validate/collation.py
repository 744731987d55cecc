"""Which collation an expression has, by PostgreSQL's rules of derivation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from ...values.collations import Collation, type_collation
from ...values.errors import SqlError, SqlState, unsupported
from ...values.functions.ascii_locale import ASCII_FORMS
from ...values.functions.declare import Function
from ...values.types import UNKNOWN, Type
from ..plan.expressions import Column, Expr, Ref, Subquery
from .context import Context

_EXPLICIT = object()


class _Strength(IntEnum):
    DEFAULT = 0
    IMPLICIT = 1
    CONFLICT = 2
    """Two implicit ones differ. That is an error only where a collation is needed."""
    EXPLICIT = 3


class _Derived(NamedTuple):
    strength: _Strength
    collation: Collation


def collated(value: Expr, collation: Collation) -> Expr:
    """`value COLLATE collation`. It is equal to `value`, because every collation orders alike."""
    marked = replace(value)
    marked.memo[_EXPLICIT] = collation
    return marked


def collated_like(original: Expr, value: Expr) -> Expr:
    """`value`, which takes the place of `original`, under that one's COLLATE."""
    written = original.memo.get(_EXPLICIT)
    return collated(value, written) if isinstance(written, Collation) else value


def collation_of(type: Type, *values: Expr) -> Collation | None:
    """That of a result of `type` that comes from `values`, unless it is the type's own."""
    own = type_collation(type)
    found = _merged(values) if own or type.is_a(UNKNOWN) else None
    if found is None or found.strength is _Strength.CONFLICT:
        return None
    return None if found.collation is (own or Collation.DEFAULT) else found.collation


def column_holding(name: str, value: Expr, qualifier: str | None = None) -> Column:
    return Column.new(name, value.type, qualifier, collation_of(value.type, value))


def under_collation(function: Function, arguments: Sequence[Expr], context: Context) -> Function:
    """The form of `function` that knows the same letters as its arguments' collation."""
    if function not in ASCII_FORMS:
        return function
    strength, collation = _merged(arguments) or (_Strength.DEFAULT, Collation.DEFAULT)
    if strength is _Strength.CONFLICT:
        raise SqlError(
            SqlState.INDETERMINATE_COLLATION,
            f"could not determine which collation to use for {function.name}",
            hint="Use the COLLATE clause to set the collation explicitly.",
        )
    if collation is Collation.DEFAULT:
        collation = context.resolver.catalog.database.collation
    if collation is Collation.PG_UNICODE_FAST:
        raise unsupported(f'{function.name} under COLLATE "{collation.sql_name}"')
    return ASCII_FORMS[function] if collation.is_ascii else function


def _derived(value: Expr) -> _Derived | None:
    if isinstance(written := value.memo.get(_EXPLICIT), Collation):
        return _Derived(_Strength.EXPLICIT, written)
    if (collation := type_collation(value.type)) is None:
        return None
    match value:
        case Ref(column):
            collation = column.collation or collation
        case Subquery(_, plan):
            collation = plan.output[0].collation or collation
        case _ if inner := _merged(value.parts(Expr)):
            return inner
        case _:
            pass
    return _Derived(_Strength(collation is not Collation.DEFAULT), collation)


def _merged(values: Iterable[Expr]) -> _Derived | None:
    strongest: _Derived | None = None
    for each in filter(None, map(_derived, values)):
        if strongest is None or each.strength > strongest.strength:
            strongest = each
        elif each.strength is strongest.strength and each.collation is not strongest.collation:
            if each.strength is _Strength.EXPLICIT:
                names = " and ".join(f'"{it.collation.sql_name}"' for it in (strongest, each))
                message = f"collation mismatch between explicit collations {names}"
                raise SqlError(SqlState.COLLATION_MISMATCH, message)
            strongest = strongest._replace(strength=_Strength.CONFLICT)
    return strongest
