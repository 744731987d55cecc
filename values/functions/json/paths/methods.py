"""The methods that make a number, a boolean or a string of an item."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import partial
from typing import Any

from ....casts import converter
from ....codecs import codec
from ....errors import SqlError, SqlState
from ....json.tree import dump
from ....jsonpath.tree import Method
from ....numeric import checked_modifier, round_to
from ....types import BOOL, FLOAT8, INT4, INT8, NUMERIC, Type
from .items import Item, MomentItem, PathError


def _refusal(message: str) -> PathError:
    return PathError(SqlState.NON_NUMERIC_SQL_JSON_ITEM, message)


def _inapplicable(method: Method, kinds: str) -> PathError:
    return _refusal(f"jsonpath item method .{method.name}() can only be applied to a {kinds} value")


def _read(type: Type, method: Method, item: Item, text: str | None = None) -> Any:
    """The item, or `text` in its place, as a value of the type."""
    if not isinstance(item, str | Decimal):
        raise _inapplicable(method, "string or numeric")
    written = item if isinstance(item, str) else dump(item)
    try:
        return codec(type).parse(text or written)
    except SqlError:
        raise _invalid(method, written, BOOL if method.name == "boolean" else type) from None


def _invalid(method: Method, text: str, type: Type) -> PathError:
    message = f'argument "{text}" of jsonpath item method .{method.name}() is invalid'
    return _refusal(f"{message} for type {type.sql_name}")


def _finite(method: Method, number: Any) -> Decimal:
    if not number.is_finite():
        raise _refusal(f"NaN or Infinity is not allowed for jsonpath item method .{method.name}()")
    return number


def _arithmetic(compute: Callable[[Decimal], Decimal], method: Method, item: Item) -> Item:
    if not isinstance(item, Decimal):
        raise _inapplicable(method, "numeric")
    return compute(item)


def _double(method: Method, item: Item) -> Item:
    number = _finite(method, converter(FLOAT8, NUMERIC)(_read(FLOAT8, method, item)))
    return item if isinstance(item, Decimal) else number


def _integer(type: Type, method: Method, item: Item) -> Item:
    rounded = dump(round_to(item, 0)) if isinstance(item, Decimal) else None
    return Decimal(_read(type, method, item, rounded))


def _decimal(method: Method, item: Item) -> Item:
    number = _finite(method, _read(NUMERIC, method, item))
    if not method.arguments:
        return number
    precision, scale = (*map(int, method.arguments), 0)[:2]
    if not all(-(2**31) <= each < 2**31 for each in (precision, scale)):
        raise _refusal("an argument of jsonpath item method .decimal() is out of range")
    modifier = checked_modifier(precision, scale)
    return _read(NUMERIC.with_modifier(modifier), method, item)


def _boolean(method: Method, item: Item) -> Item:
    if isinstance(item, bool):
        return item
    if isinstance(item, Decimal):
        return _read(INT4, method, item) != 0
    if not isinstance(item, str):
        raise _inapplicable(method, "boolean, string, or numeric")
    if item != item.strip():  # Unlike a cast, the method takes no spaces.
        raise _invalid(method, item, BOOL)
    return _read(BOOL, method, item)


def _string(method: Method, item: Item) -> Item:
    if item is None or isinstance(item, list | dict):
        raise _inapplicable(method, "boolean, string, numeric, or datetime")
    return (
        item.text if isinstance(item, MomentItem) else item if isinstance(item, str) else dump(item)
    )


CONVERSIONS: dict[str, Callable[[Method, Item], Item]] = {
    "abs": partial(_arithmetic, Decimal.copy_abs),
    "floor": partial(_arithmetic, partial(round_to, scale=0, rounding=ROUND_FLOOR)),
    "ceiling": partial(_arithmetic, partial(round_to, scale=0, rounding=ROUND_CEILING)),
    "double": _double,
    "integer": partial(_integer, INT4),
    "bigint": partial(_integer, INT8),
    "number": _decimal,
    "decimal": _decimal,
    "boolean": _boolean,
    "string": _string,
}
