"""What JSON_EXISTS, JSON_VALUE, JSON_QUERY and JSON_TABLE are made of.

A function here gives NULL where its path finds nothing or fails, unless it is told to raise the
error. The planner spells out the other behaviours, for which `$json_items` tells the two apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import partial
from itertools import pairwise
from typing import Any, cast

from .....native.registers import Flag
from .....native.strings import Text, is_among
from ....casts.lookup import compiled_cast
from ....codecs import codec
from ....compiled.forms import Value, general_form
from ....compiled.site import Site, SiteFacts, only_if
from ....datum import Datum
from ....errors import SqlError, SqlState
from ....json import compiled
from ....json.parts import JsonType, shape_of, unquoted
from ....json.syntax import quote
from ....json.tree import dump, load, normalize
from ....jsonpath.reader import read_path
from ....types import (
    ANY,
    ANYELEMENT,
    BOOL,
    FLOATS,
    INT4,
    INTEGERS,
    JSON,
    JSONB,
    JSONPATH,
    NUMERIC,
    RECORD,
    TEXT,
    TYPES_BY_OID,
    UUID,
    VARCHAR,
    Category,
    Type,
)
from ....volatility import Volatility
from ...declare import CallSite, syntax
from ..records import container_from
from .compiled import all_items, found_in, has_plain_path
from .evaluation import PathEvaluation
from .items import Item, MomentItem, PathError, as_array, as_jsonb
from .moments import Calendar

_QUERY = (JSONB, JSONPATH, JSONB)
"""The document, the path and the variables."""


class ResultWrapping(StrEnum):
    """What is made of the items."""

    SINGLE = "single"
    UNQUOTED = "unquoted"
    """For JSON_VALUE, a scalar is spelled as in JSON: `true`, and not `t`."""
    WRAPPED = "wrapped"
    WRAPPED_IF_MANY = "wrapped if many"


@syntax("$json_variables", [ANY], JSONB, variadic=True, strict=False, contextual=True)
def packed_variables(site: CallSite, *names_and_values: Any) -> str:
    """Each is held as `[value]`, or if it is a date or a time, as `[type, value, offset]`."""
    members: dict[str, str] = {}
    names, values, types = names_and_values[::2], names_and_values[1::2], site.argument_types[1::2]
    for name, value, type in zip(names, values, types, strict=True):
        if value is not None and not type.is_a(JSONB):
            value = "{}, {}, {}".format(type.oid, *MomentItem.of(type, value)[1:])
        members.setdefault(name, f"[{value or 'null'}]")
    return normalize("{" + ", ".join(f"{quote(name)}: {it}" for name, it in members.items()) + "}")


@syntax("$stable", [ANYELEMENT], ANYELEMENT, volatility=Volatility.STABLE, strict=False)
def stable(value: Datum) -> Datum:
    """Keeps what is made of the value from being computed while the query is planned."""
    return value


def _evaluation(
    site: CallSite, jsonb: str, path: str, variables: str, raises: bool
) -> PathEvaluation:
    named = {
        name: it[0]
        if len(it) == 1
        else MomentItem(TYPES_BY_OID[int(it[0])], int(it[1]), int(it[2]))
        for name, it in cast(dict[str, list[Any]], load(variables)).items()
    }
    calendar = Calendar(site.environment, may_use_zone=True)
    return PathEvaluation(read_path(path), load(jsonb), named, calendar, is_silent=not raises)


def _attempt(compute: Callable[[], Datum], raises: bool) -> Datum:
    try:
        return compute()
    except PathError:
        if raises:
            raise
        return None


def _converted(convert: Callable[[], Datum]) -> Datum:
    """A value that does not fit the result's type counts as an error of the path."""
    try:
        return convert()
    except SqlError as error:
        if error.state in (SqlState.FEATURE_NOT_SUPPORTED, SqlState.QUERY_CANCELED):
            raise
        raise PathError(error.state, error.message, None, error.detail, error.hint) from None


def _typed(site: CallSite, jsonb: str) -> Datum:
    type = site.result_type
    if type.element or type.is_a(RECORD):
        return _converted(partial(container_from, jsonb, type, site.environment))
    return jsonb if type.is_a(JSONB) else _parsed(site, jsonb)


def _parsed(site: CallSite, text: str) -> Datum:
    return _converted(partial(codec(site.result_type, site.environment).parse, text))


@syntax("$json_behavior", [JSONB, TEXT], ANY, contextual=True)
def behavior_value(site: CallSite, jsonb: str, clause: str) -> Datum:
    try:
        return _typed(site, jsonb)
    except PathError as error:
        message = f"could not coerce {clause} expression to the RETURNING type"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, detail=error.message) from None


@only_if(has_plain_path)
def _find_items(site: Site, jsonb: Text, *_: object) -> Text:
    return all_items(site, jsonb)


@syntax("$json_items", [*_QUERY, BOOL], JSONB, contextual=True, compiled=_find_items)
def items_of(site: CallSite, jsonb: str, path: str, variables: str, raises: bool) -> Datum:
    evaluation = _evaluation(site, jsonb, path, variables, raises)
    return _attempt(lambda: as_array(list(evaluation.items())), raises)


@only_if(lambda facts: facts.result.is_a(BOOL) and has_plain_path(facts))
def _finds(site: Site, jsonb: Text, *_: object) -> Flag:
    return found_in(site, jsonb).total != 0


@syntax("$json_exists", [*_QUERY, BOOL], ANY, contextual=True, compiled=_finds)
def exists(site: CallSite, jsonb: str, path: str, variables: str, raises: bool) -> Datum:
    def outcome() -> Datum:
        found = _evaluation(site, jsonb, path, variables, raises).exists()
        return int(found) if site.result_type.is_a(INT4) else _typed(site, dump(found))

    return _attempt(outcome, raises)


def _query(
    result: Callable[..., Datum],
    site: CallSite,
    jsonb: str,
    path: str,
    variables: str,
    raises_on_empty: bool,
    raises: bool,
    form: str,
) -> Datum:
    evaluation = _evaluation(site, jsonb, path, variables, raises)

    def outcome() -> Datum:
        if items := list(evaluation.items()):
            return result(site, items, form)
        if raises_on_empty:
            raise SqlError(SqlState.NO_SQL_JSON_ITEM, "no SQL/JSON item found for specified path")
        return None

    return _attempt(outcome, raises)


def _scalar(site: CallSite, items: list[Item], form: str) -> Datum:
    if len(items) > 1 or isinstance(item := items[0], list | dict):
        many, not_scalar = SqlState.MORE_THAN_ONE_SQL_JSON_ITEM, SqlState.SQL_JSON_SCALAR_REQUIRED
        message = "JSON path expression in JSON_VALUE must return single scalar item"
        raise PathError(many if len(items) > 1 else not_scalar, message)
    if item is None:
        return None
    if site.result_type.is_a(JSON, JSONB) or isinstance(item, Decimal):
        return _parsed(site, as_jsonb(item))
    if form == ResultWrapping.UNQUOTED:
        return _document(site, items, form)
    if isinstance(item, MomentItem):
        return _parsed(site, codec(item.type, site.environment).render(item.datum))
    return _parsed(site, item if isinstance(item, str) else codec(BOOL).render(item))


def _document(site: CallSite, items: list[Item], form: str) -> Datum:
    if form == ResultWrapping.WRAPPED or (
        form == ResultWrapping.WRAPPED_IF_MANY and len(items) > 1
    ):
        return _typed(site, as_array(items))
    if len(items) > 1:
        raise PathError(
            SqlState.MORE_THAN_ONE_SQL_JSON_ITEM,
            "JSON path expression in JSON_QUERY must return single item without a wrapper",
            hint="Use the WITH WRAPPER clause to wrap SQL/JSON items into an array.",
        )
    jsonb = as_jsonb(items[0])
    if form == ResultWrapping.UNQUOTED:
        return _parsed(site, unquoted(jsonb) if shape_of(jsonb) is JsonType.STRING else jsonb)
    return _typed(site, jsonb)


@dataclass(frozen=True, slots=True)
class _SoftCast:
    """The site of a cast inside a call, which leaves to that call what the cast cannot do."""

    outer: Any
    types: Sequence[Type]
    result: Type

    def __getattr__(self, name: str) -> Any:
        return getattr(self.outer, name)

    def known(self, position: int) -> Datum:
        return None

    def fail_if(self, condition: Flag) -> None:
        self.outer.decline_if(condition)

    def by_definition(self) -> Value:
        self.outer.decline_if(self.outer.code.flag(True))
        return general_form(self.result).null(self.outer.code)


def _casts(facts: SiteFacts) -> list[Site]:
    """From text to the call's result: to its type, and then to its modifier."""
    types = list(dict.fromkeys((TEXT, facts.result.plain, facts.result)))
    return [cast(Site, _SoftCast(facts, [source], target)) for source, target in pairwise(types)]


def _is_single(facts: SiteFacts) -> bool:
    return facts.known(5) == ResultWrapping.SINGLE and has_plain_path(facts)


def _reads_scalars(facts: SiteFacts) -> bool:
    type = facts.result
    is_simple = type.is_a(TEXT, VARCHAR, BOOL, NUMERIC, *INTEGERS, *FLOATS, UUID)
    if not (is_simple or type.category is Category.DATETIME) or not _is_single(facts):
        return False
    return all(each.result == VARCHAR or compiled_cast(each) for each in _casts(facts))


def _found_part(site: Site, jsonb: Text, *others: Any) -> Text:
    (part, total), (_, _, raises_on_empty, raises, _) = found_in(site, jsonb), others
    site.fail_if(((total == 0) & raises_on_empty) | ((total > 1) & raises))
    site.null_if(total != 1)
    return part


@only_if(_reads_scalars)
def _find_scalar(site: Site, jsonb: Text, *others: Any) -> Value:
    part, (*_, raises, _) = _found_part(site, jsonb, *others), others
    is_container = is_among(part.byte(0), b"[{")
    site.fail_if(is_container & raises)
    site.null_if(is_container | (part.byte(0) == ord("n")))
    # A boolean is spelled `t` or `f`.
    part = part.part(part.address, is_among(part.byte(0), b"tf").pick(1, part.length))
    value = Value.of(TEXT, compiled.unquoted(part))
    for each in _casts(site):
        form = compiled_cast(each)
        made = form(each, value.data) if form else value.data
        value = made if isinstance(made, Value) else Value.of(each.result, made)
    return value


_find_document = only_if(lambda it: it.result.is_a(JSONB, JSON, TEXT) and _is_single(it))(
    _found_part
)

for name, result, form in (("value", _scalar, _find_scalar), ("query", _document, _find_document)):
    syntax(f"$json_{name}", [*_QUERY, BOOL, BOOL, TEXT], ANY, contextual=True, compiled=form)(
        partial(_query, result)
    )
