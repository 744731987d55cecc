"""Which types compare with which, and the one type in which the plan compares them."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from ....values import types as t
from ....values.errors import SqlError, SqlState
from ....values.types import Type
from ...plan.expressions import Comparison, Expr
from ..collating import require_one_collation
from ..provenance import position_of
from .common import common_type
from .overloads import best_operators, instantiate_chosen, is_polymorphic


@dataclass(frozen=True, slots=True)
class ComparisonTypes:
    parameters: tuple[Type, ...]
    """Those of PostgreSQL's operator, which may differ: they are what an unknown is read as."""
    common: Type


_WIDENING = (t.INTEGERS, t.FLOATS, (t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ), (t.NAME, t.TEXT))
_ALONE = (
    *(t.BOOL, t.NUMERIC, t.BPCHAR, t.CHAR, t.BYTEA, t.UUID, t.JSONB, t.TIME, t.INTERVAL),
    *(t.OID, t.TID, t.XID8, t.PG_LSN, t.OIDVECTOR, t.ANYARRAY, t.ANYENUM, t.RECORD),
    *(t.TIMETZ, t.BIT, t.VARBIT, t.TSVECTOR, t.TSQUERY),
    *(t.CITEXT, t.MONEY, t.INET, t.MACADDR, t.ANYRANGE, t.ANYMULTIRANGE),
)
_ORDERED = (
    *(
        ComparisonTypes(pair, max(pair, key=family.index))
        for family in _WIDENING
        for pair in product(family, repeat=2)
    ),
    *(ComparisonTypes((each, each), each) for each in _ALONE),
)
_ONLY_EQUAL = (t.XID, t.ACLITEM, t.REGCONFIG)
_EQUATED = (*_ORDERED, *(ComparisonTypes((each, each), each) for each in (*_ONLY_EQUAL, t.HSTORE)))
_INCOMPARABLE = (t.JSON, t.JSONPATH, t.XML, t.VOID, t.REFCURSOR)


@lru_cache(maxsize=4096)
def comparison_types(operator: Comparison, left: Type, right: Type) -> ComparisonTypes:
    equality = operator in (Comparison.EQ, Comparison.NE, Comparison.NOT_DISTINCT)
    operands = (left.plain, right.plain)
    found = best_operators(_EQUATED if equality else _ORDERED, operands)
    if len(found) != 1:
        name = "=" if operator is Comparison.NOT_DISTINCT else operator.value
        raise no_operator(name, operands, ambiguous=bool(found))
    chosen = found[0]
    if not is_polymorphic(chosen.common) and not chosen.common.is_a(t.RECORD):
        return chosen
    common = _common_container(chosen, operands)
    if lacking := _lacking(common, ordering=not equality):
        kind = "an equality operator" if equality else "a comparison function"
        message = f"could not identify {kind} for type {lacking.sql_name}"
        raise SqlError(SqlState.UNDEFINED_FUNCTION, message)
    return ComparisonTypes((common, common), common)


def no_operator(name: str, operands: tuple[Type, ...], *, ambiguous: bool) -> SqlError:
    *left, right = (each.sql_name for each in operands)
    spelled = " ".join([*left, name, right])
    if ambiguous:
        hint = "Could not choose a best candidate operator. "
        state, message = SqlState.AMBIGUOUS_FUNCTION, f"operator is not unique: {spelled}"
    else:
        hint = "No operator matches the given name and argument types. "
        state, message = SqlState.UNDEFINED_FUNCTION, f"operator does not exist: {spelled}"
    return SqlError(state, message, hint=f"{hint}You might need to add explicit type casts.")


def check_groupable(value: Expr) -> None:
    require_one_collation(value)
    if _lacking(value.type, ordering=False):
        message = f"could not identify an equality operator for type {value.type.sql_name}"
        raise SqlError(SqlState.UNDEFINED_FUNCTION, message, position_of(value))


def check_sortable(value: Expr) -> None:
    if _lacking(value.type, ordering=True):
        raise SqlError(
            SqlState.UNDEFINED_FUNCTION,
            f"could not identify an ordering operator for type {value.type.sql_name}",
            position_of(value),
            hint="Use an explicit ordering operator or modify the query.",
        )


def _common_container(chosen: ComparisonTypes, operands: tuple[Type, Type]) -> Type:
    left, right = operands
    if not chosen.common.is_a(t.RECORD):
        found = instantiate_chosen(chosen.parameters, operands)
        return found.of(chosen.common, left if left.is_a(t.INT2VECTOR) else t.UNKNOWN)
    if left.fields and right.fields and len(left.fields) != len(right.fields):
        message = "cannot compare record types with different numbers of columns"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    common = common_type(operands)
    if common is None:
        message = "cannot compare rows whose columns have dissimilar types"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return common


def _lacking(type: Type, *, ordering: bool) -> Type | None:
    """The type, be it inside this one, that has no equality or no order."""
    if type.is_a(*_INCOMPARABLE) or (ordering and type.is_a(*_ONLY_EQUAL)):
        return type
    return next(filter(None, (_lacking(each, ordering=ordering) for each in type.members)), None)
