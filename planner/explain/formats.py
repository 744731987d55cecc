"""A document as JSON, XML or YAML, laid out as PostgreSQL does, since some tools rely on that."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from xml.sax.saxutils import escape

from .document import document
from .options import ExplainFormat
from .report import ExplainReport
from .steps import Value
from .text import text_lines

_XML_ITEMS = {
    "Plans": "Plan",
    "Rewrites": "Rewrite",
    "Near Misses": "Near Miss",
    "Grouping Sets": "Grouping Set",
    "Hash Keys": "Hash Key",
    "Group Keys": "Group Key",
}
"""The element for each entry of a list of groups or lists. Any other entry is an `Item`."""


def render(report: ExplainReport) -> list[str]:
    """The rows of EXPLAIN's result."""
    match report.options.format:
        case ExplainFormat.TEXT:
            return list(text_lines(report))
        case ExplainFormat.JSON:
            lines = _json([document(report)])
        case ExplainFormat.XML:
            query = _indented(_xml("Query", document(report)))
            lines = [
                '<explain xmlns="http://www.postgresql.org/2009/explain">',
                *query,
                "</explain>",
            ]
        case ExplainFormat.YAML:
            lines = _yaml([document(report)])
    return ["\n".join(lines)]


def _json(value: Value) -> list[str]:
    if isinstance(value, Mapping):
        return _enclosed("{", (_prefixed(f'"{k}": ', _json(v)) for k, v in value.items()), "}")
    if isinstance(value, str) or not isinstance(value, Sequence) or _is_list_of_text(value):
        return [_inline(value)]
    return _enclosed("[", map(_json, value), "]")


def _enclosed(opening: str, entries: Iterable[list[str]], closing: str) -> list[str]:
    lines: list[str] = []
    for entry in entries:
        if lines:
            lines[-1] += ","
        lines += entry
    return [opening, *_indented(lines), closing]


def _yaml(value: Value) -> list[str]:
    if isinstance(value, Mapping) and value:
        return [line for key, each in value.items() for line in _yaml_entry(key, each)]
    if isinstance(value, str | Mapping) or not isinstance(value, Sequence):
        return [_inline(value)]
    entries = (_yaml(each) if isinstance(each, Mapping) else [_inline(each)] for each in value)
    return [line for first, *rest in entries for line in (f"- {first}", *_indented(rest))]


def _yaml_entry(key: str, value: Value) -> list[str]:
    if isinstance(value, str) or not isinstance(value, Mapping | Sequence) or not value:
        return [f"{key}: {_inline(value)}"]
    return [f"{key}: ", *_indented(_yaml(value))]


def _xml(key: str, value: Value) -> Iterator[str]:
    tag = re.sub(r"[^\w.-]", "-", key)
    if isinstance(value, str) or not isinstance(value, Mapping | Sequence):
        text = escape(value) if isinstance(value, str) else _inline(value)
        yield f"<{tag}>{_without_control_characters(text)}</{tag}>"
        return
    if isinstance(value, Mapping):
        entries = value.items()
    else:
        entries = (("Item" if isinstance(v, str) else _XML_ITEMS[key], v) for v in value)
    yield f"<{tag}>"
    for name, each in entries:
        yield from _indented(_xml(name, each))
    yield f"</{tag}>"


def _without_control_characters(text: str) -> str:
    """XML 1.0 has no way to write them, not even as references."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "\N{REPLACEMENT CHARACTER}", text)


def _inline(value: Value) -> str:
    """In the syntax that JSON and YAML share."""
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def _is_list_of_text(values: Sequence[Value]) -> bool:
    return all(isinstance(each, str) for each in values)


def _prefixed(prefix: str, lines: list[str]) -> list[str]:
    return [prefix + lines[0], *lines[1:]]


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
