"""Calls, with their special syntax, aggregate clauses and windows."""

from collections.abc import Callable, Iterable

from ...catalog.routines import routine_of
from ...values.types import TEXT, UNKNOWN, VARCHAR
from ..parse import quote_identifier, quote_literal
from ..parse import syntax as s
from . import expressions
from .context import PrintContext, Shown
from .names import member_name, routine_name, type_name

_BARE = frozenset(
    (
        *("current_date", "current_timestamp", "localtime", "localtimestamp", "current_catalog"),
        *("current_schema", "current_user", "current_role", "session_user", "system_user", "user"),
        "current_time",
    )
)
_TEMPLATES = {
    ("substring", 2): "SUBSTRING({} FROM {})",
    ("substring", 3): "SUBSTRING({} FROM {} FOR {})",
    ("position", 2): "POSITION(({1}) IN ({0}))",
    ("overlay", 3): "OVERLAY({} PLACING {} FROM {})",
    ("overlay", 4): "OVERLAY({} PLACING {} FROM {} FOR {})",
    ("overlaps", 4): "(({}, {}) OVERLAPS ({}, {}))",
    ("btrim", 1): "TRIM(BOTH FROM {})",
    ("btrim", 2): "TRIM(BOTH {1} FROM {0})",
    ("ltrim", 1): "TRIM(LEADING FROM {})",
    ("ltrim", 2): "TRIM(LEADING {1} FROM {0})",
    ("rtrim", 1): "TRIM(TRAILING FROM {})",
    ("rtrim", 2): "TRIM(TRAILING {1} FROM {0})",
    **{(name, 0): name.upper() for name in _BARE},
}


def call(node: s.Call | s.SpecialForm, at: PrintContext) -> Shown:
    if isinstance(node, s.SpecialForm):
        return Shown(f"{node.form.upper()}({expressions.arguments(node.arguments, at)})")
    if node.name[0] == "pg_catalog" and (special := _special(node, at)):
        return Shown(special)
    name = expressions.dotted(node.name if node.name[0] == "information_schema" else node.name[-1:])
    reading, function = at.transcript.reading(node), at.transcript.function(node)
    if function and (own := routine_of(function)):
        name = routine_name(own, at.catalog)
    elif function and function.extension:
        visible = function in at.catalog.functions((name,))
        name = member_name(name, function.extension, at.catalog, is_visible=visible)
    elif reading and (type := at.context.resolver.type(node.name)) and type.family:
        name = type_name(type, at.catalog)
    order = sort_keys(node.order_by, lambda key: _aggregated_key(key, node, at))
    inside = "*" if node.star else "DISTINCT " * node.distinct + _arguments(node, at)
    if node.within_group:
        text = f"{name}({inside}) WITHIN GROUP (ORDER BY {order})"
    else:
        text = f"{name}({inside}{order and f' ORDER BY {order}'})"
    if node.filter:
        text += f" FILTER (WHERE {expressions.text(node.filter, at)})"
    return Shown(f"{text} OVER {window(node.over, at)}" if node.over else text)


def _special(node: s.Call, at: PrintContext) -> str | None:
    if node.argument_names:
        return None
    match node.name[-1], node.arguments:
        case "extract", (s.Literal(_, field), value):
            word = field if field.isascii() and field.isalpha() else quote_literal(field)
            return f"EXTRACT({word} FROM {expressions.text(value, at)})"
        case "xmlparse" | "xmlserialize" as name, (s.Literal(_, kind), value):
            rest = "STRIP WHITESPACE" if name == "xmlparse" else "AS text NO INDENT"
            return f"{name.upper()}({kind.upper()} {expressions.text(value, at)} {rest})"
        case "timezone", (zone, value):
            moment, place = (at.inside(expressions.show(each, at)) for each in (value, zone))
            return f"({moment} AT TIME ZONE {place})"
        case name, values if template := _TEMPLATES.get((name, len(values))):
            return template.format(*(expressions.text(each, at) for each in values))
        case _:
            return None


def _arguments(node: s.Call, at: PrintContext) -> str:
    texts = [expressions.argument(each, at).text for each in node.arguments]
    for place, name in enumerate(node.argument_names, -len(node.argument_names)):
        texts[place] = f"{quote_identifier(name)} => {texts[place]}"
    if node.variadic:
        texts[-1] = f"VARIADIC {texts[-1]}"
    return ", ".join(texts)


def sort_keys(keys: Iterable[s.SortKey], show: Callable[[s.Expression], str]) -> str:
    return ", ".join(show(each.expression) + _direction(each) for each in keys)


def _direction(key: s.SortKey) -> str:
    direction = ((" USING ~<~", " USING ~>~") if key.by_bytes else ("", " DESC"))[key.descending]
    if key.nulls_first in (None, key.descending):
        return direction
    return f"{direction} NULLS {'FIRST' if key.nulls_first else 'LAST'}"


def sort_value(node: s.Expression, at: PrintContext) -> str:
    """An item of ORDER BY, GROUP BY or PARTITION BY, in which a number would mean a column."""
    text = expressions.text(node, at)
    if _shows_as_constant(node, at):
        return text if "::" in text else f"{text}::{at.type_of(node).sql_name}"
    is_column = isinstance(node, s.ColumnRef)
    return text if is_column or not (at.pretty or isinstance(node, s.Call)) else f"({text})"


def _shows_as_constant(node: s.Expression, at: PrintContext) -> bool:
    if not isinstance(node, s.Cast):
        return isinstance(node, s.Literal)
    source, target = at.type_of(node.operand), at.type_of(node)
    is_unseen = (source.is_a(UNKNOWN) or source == target) and not target.domain
    return is_unseen and _shows_as_constant(node.operand, at)


def _aggregated_key(key: s.Expression, call: s.Call, at: PrintContext) -> str:
    """One that is also an argument is cast as that is, or DISTINCT would not match the two."""
    written = expressions.text(key, at)
    arguments = () if call.within_group else call.arguments
    node = next((each for each in arguments if expressions.text(each, at) == written), key)
    if (text := expressions.argument(node, at).text) == written:
        return sort_value(node, at)
    is_relabelled = at.type_of(node).is_a(TEXT, VARCHAR)
    return text if is_relabelled and not at.pretty else f"({text})"


def window(node: s.WindowSpec | s.WindowName, at: PrintContext) -> str:
    if isinstance(node, s.WindowName):
        return quote_identifier(node.name)
    parts = [quote_identifier(node.base)] if node.base else []
    if node.partition_by:
        parts.append(f"PARTITION BY {', '.join(sort_value(it, at) for it in node.partition_by)}")
    if node.order_by:
        parts.append(f"ORDER BY {sort_keys(node.order_by, lambda key: sort_value(key, at))}")
    if frame := node.frame:
        start, end = _bound(frame.start, at), _bound(frame.end, at)
        parts += [frame.unit, f"BETWEEN {start} AND {end}" if frame.between else start]
        if frame.exclusion is not s.Exclusion.NO_OTHERS:
            parts.append(f"EXCLUDE {frame.exclusion}")
    return f"({' '.join(parts)})"


def _bound(bound: s.FrameBound, at: PrintContext) -> str:
    return f"{expressions.text(bound.offset, at)} {bound.kind}" if bound.offset else bound.kind
