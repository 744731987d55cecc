"""What the query of an incremental view may use: only what its tables and settings determine."""

from collections.abc import Iterator

from ...catalog.objects import ROW_ID, Table
from ...catalog.routines import routine_of
from ...values.casts import find_cast
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import Function
from ...values.types import (
    DATE,
    FLOAT8,
    INT4,
    INTERVAL,
    NUMERIC,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    Type,
)
from ...values.volatility import Volatility
from ..plan.expressions import AggregateCall, Call, Cast, Expr, Literal, Quantified, WindowCall
from ..plan.operators import LockRows, Plan, Scan
from ..plan.properties import children

FIXED_SETTINGS = ("timezone", "datestyle", "intervalstyle", "extra_float_digits", "bytea_output")

_STABLE_BY_SETTINGS = frozenset(
    """+ - || array_to_json array_to_string concat concat_ws convert convert_from convert_to
    date_add date_part date_subtract date_trunc extract format generate_series in_range length
    make_timestamptz overlaps quote_literal quote_nullable row_to_json timestamptz timezone
    to_char to_date to_json to_jsonb to_number to_timestamp""".split()  # noqa: SIM905
)
"""With the JSON functions, the stable ones that read nothing but `FIXED_SETTINGS`."""
_NOT_PRINTED = (DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL, NUMERIC, FLOAT8, INT4)


def terms(node: Expr | Plan) -> Iterator[Expr | Plan]:
    """`node` and all that is inside it."""
    yield node
    for each in children(node):
        yield from terms(each)


def refusal(what: str, why: str | None = None) -> SqlError:
    message = f"an incremental materialized view cannot use {what}"
    return SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, detail=why)


def require_eligible(plan: Plan) -> None:
    for node in terms(plan):
        if function := _function(node):
            _require_function(function)
        match node:
            case Scan(relation=Table(source=None), attribute_ids=ids):
                if ROW_ID in ids:
                    raise refusal("system columns or TABLESAMPLE")
            case Scan(relation=relation):
                why = "Its rows change without a transaction."
                raise refusal(f'"{relation.name}"' if relation.name else "files", why)
            case LockRows():
                raise refusal("FOR UPDATE or FOR SHARE")
            case Cast(operand, target) if _names_objects(target) or _names_objects(operand.type):
                raise refusal("the names of objects", "They depend on the catalog and the reader.")
            case _:
                pass


def settings_read(plan: Plan) -> tuple[str, ...]:
    """The `FIXED_SETTINGS` on which the plan's rows may depend."""
    stable = [each for each in terms(plan) if isinstance(each, Expr) and _is_stable(each)]
    for each in stable:
        inside = (it for it in children(each) if isinstance(it, Expr))
        values = [each, *(it for it in inside if not isinstance(it, Literal))]
        if not all(it.type.is_a(*_NOT_PRINTED) for it in values):
            return FIXED_SETTINGS
    return ("timezone",) if stable else ()


def _function(node: Expr | Plan) -> Function | None:
    match node:
        case Call() | AggregateCall() | WindowCall():
            return node.function
        case Quantified(operator=Function() as function):
            return function
        case _:
            return None


def _is_stable(node: Expr) -> bool:
    source = find_cast(node.operand.type, node.type) if isinstance(node, Cast) else _function(node)
    return source is not None and source.volatility is not Volatility.IMMUTABLE


def _require_function(function: Function) -> None:
    name = function.name.lstrip("$")
    if function.volatility is Volatility.VOLATILE:
        raise refusal(f"{name}()", "It is volatile.")
    if routine_of(function):
        raise refusal(f"{name}()", "Only built-in functions are supported.")
    by_settings = name in _STABLE_BY_SETTINGS or name.startswith(("json_", "jsonb_"))
    by_settings |= name == "age" and len(function.parameters) == 2
    if function.volatility is Volatility.STABLE and not by_settings:
        raise refusal(f"{name}()", "It depends on the moment or on the reader.")


def _names_objects(type: Type) -> bool:
    scalar = type.element or type
    return scalar.name.startswith("reg") and not scalar.labels
