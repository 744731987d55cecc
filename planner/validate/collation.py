"""Which collation an expression has, by PostgreSQL's rules of derivation."""

from collections.abc import Iterable
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from ...values.collations import DEFAULT, INDETERMINATE, Collated, Collation, bare, type_collation
from ...values.errors import SqlError, SqlState
from ...values.types import UNKNOWN, Type
from ..plan.expressions import Cast, Column, Expr, Parameter, Ref, Subquery

_MARK = object()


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
    """`value COLLATE collation`. Only what is built on it differs from `value`: see `collating`."""
    return _marked(value, _Derived(_Strength.EXPLICIT, collation))


def declared(value: Expr, collation: Collation | None) -> Expr:
    """`value` as a column or a domain with this collation has it, wherever it came from."""
    own = collation or type_collation(value.type)
    return _marked(value, _implicit(own)) if own else value


def collated_like(original: Expr, value: Expr) -> Expr:
    """`value`, which takes the place of `original`, with that one's collation."""
    found = _derived(original)
    return (
        _marked(value, found) if found and found.strength and type_collation(value.type) else value
    )


def uncollated(value: Expr) -> Expr:
    """A value of a `Collated` type as one of SQL's type, which still has the collation."""
    plain = bare(value.type)
    return value if plain is value.type else Cast(value, plain)


def written_collation(value: Expr) -> Collation | None:
    """The collation of a COLLATE clause directly on `value`."""
    match value.memo.get(_MARK):
        case _Derived(_Strength.EXPLICIT, collation):
            return collation
        case _:
            return None


def merged_collation(values: Iterable[Expr]) -> Collation:
    """The collation of an operation on `values`, which may be `INDETERMINATE`."""
    found = _merged(values)
    return found.collation if found else DEFAULT


def collation_of(type: Type, *values: Expr) -> Collation | None:
    """The collation of a result of `type` made from `values`, or None if it is the type's."""
    own = type_collation(type)
    found = _merged(values) if own or type.is_a(UNKNOWN) else None
    return None if found is None or found.collation == (own or DEFAULT) else found.collation


def column_holding(name: str, value: Expr, qualifier: str | None = None) -> Column:
    return Column.new(name, value.type, qualifier, collation_of(value.type, value))


def _marked(value: Expr, derived: _Derived) -> Expr:
    marked = replace(value)
    marked.memo[_MARK] = derived
    return marked


def _implicit(collation: Collation) -> _Derived:
    if collation is INDETERMINATE:
        return _Derived(_Strength.CONFLICT, collation)
    return _Derived(_Strength(collation != DEFAULT), collation)


def _derived(value: Expr) -> _Derived | None:
    if isinstance(marked := value.memo.get(_MARK), _Derived):
        return marked
    if (collation := type_collation(value.type)) is None:
        return None
    match value:
        case Ref(column):
            collation = column.collation or collation
        case Subquery(_, plan):
            collation = plan.output[0].collation or collation
        case Parameter(_, type) if isinstance(scalar := type.element or type, Collated):
            collation = scalar.collation  # A routine's variable has its call's.
        case _ if inner := _merged(value.parts(Expr)):
            return inner
        case _:
            pass
    return _implicit(collation)


def _merged(values: Iterable[Expr]) -> _Derived | None:
    strongest: _Derived | None = None
    for each in filter(None, map(_derived, values)):
        if strongest is None or each.strength > strongest.strength:
            strongest = each
        elif each.strength is strongest.strength and each.collation != strongest.collation:
            if each.strength is _Strength.EXPLICIT:
                names = " and ".join(f'"{it.collation.name}"' for it in (strongest, each))
                message = f"collation mismatch between explicit collations {names}"
                raise SqlError(SqlState.COLLATION_MISMATCH, message)
            strongest = _implicit(INDETERMINATE)
    return strongest
