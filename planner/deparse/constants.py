"""Constants, with the type that they were read as."""

import re

from ...catalog.reader import CatalogReader
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.types import BOOL, INT4, INTERVAL, NUMERIC, UNKNOWN, Type
from ..parse import quote_literal
from ..parse import syntax as s
from ..plan.expressions import Literal
from .context import PrintContext
from .names import type_name

_READS_AS_NUMERIC = re.compile(r"[0-9]+\.[0-9]+")


def constant(node: s.Literal, at: PrintContext, *, written_type: Type | None = None) -> str:
    reading = at.transcript.reading(node)
    if reading is None or not isinstance(literal := reading.value, Literal):
        return (
            quote_literal(node.text) if node.kind is s.LiteralKind.STRING else node.text or "NULL"
        )
    type, value = literal.type, literal.value
    if type.is_a(UNKNOWN):
        type = written_type or reading.wanted or UNKNOWN
        read_as = type if type.is_a(INTERVAL) else type.plain
        type = written_type or (type if type.element and type.element.domain else read_as)
        value = None if value is None else at.context.read_literal(node.text, read_as)
    return typed_constant(value, type, at.catalog, at.context.environment)


def typed_constant(
    value: Datum, type: Type, catalog: CatalogReader, environment: Environment
) -> str:
    if value is not None and type.is_a(BOOL):
        return "true" if value else "false"
    if value is None:
        text = "NULL"
    else:
        text = codec(type.plain, environment).render(value)
        if _is_bare(text, type):
            return text if type.modifier < 0 else f"{text}::{type_name(type, catalog)}"
        text = quote_literal(text)
    return text if type.is_a(UNKNOWN) else f"{text}::{type_name(type, catalog)}"


def _is_bare(text: str, type: Type) -> bool:
    if type.is_a(INT4):
        return not text.startswith("-")
    return type.is_a(NUMERIC) and _READS_AS_NUMERIC.fullmatch(text) is not None
