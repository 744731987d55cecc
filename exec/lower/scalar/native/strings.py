"""Functions on text, and LIKE with a constant pattern."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from datafusion import Expr

from .....planner.plan.expressions import Call
from .....values.types import BPCHAR, INT4, NAME, TEXT, VARCHAR
from ...engine import Engine, cast, df, literal, pc
from ..choice import padded
from ..fallback import on_columns
from ..value import Bounds, Value
from .table import native

_LIKE_TOKEN = re.compile(r"%+|_|\\?.", re.DOTALL)
_NO_SEPARATOR = pa.scalar("")
_LENGTHS = Bounds(0, 2**30)


def _is_text(value: Value) -> bool:
    return value.type.is_a(TEXT, VARCHAR, NAME)


def _text(value: str) -> Expr:
    return literal(value, pa.string())


def _string(expr: Expr) -> Value:
    return Value(cast(expr, pa.string()), TEXT, pa.string())


@native("||")
def concatenate(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if not call.type.is_a(TEXT) or not all(map(_is_text, arguments)):
        return None
    if not any(each.nullable for each in arguments):
        return replace(_string(df.concat(*(each.expr for each in arguments))), nullable=False)
    # DataFusion's `concat` skips NULLs.
    join = pc.binary_join_element_wise
    return on_columns(engine, lambda chunks, _: join(*chunks, _NO_SEPARATOR), arguments, TEXT)


@native("length", "char_length", "character_length")
def length(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    value = arguments[0]
    if not (_is_text(value) or (value.type.is_a(BPCHAR) and value.type.modifier >= 0)):
        return None
    return Value(df.character_length(value.expr), call.type, pa.int32(), _LENGTHS, 0)


@native("substring", "substr")
def substring(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    value, *numbers = arguments
    if not _is_text(value) or not all(v.type.is_a(INT4) and v.bounds.low > 0 for v in numbers):
        return None
    if not all(each.constant for each in numbers):
        return None
    take = df.substring if len(numbers) == 2 else df.substr
    return _string(take(value.expr, *(literal(each.datum, pa.int64()) for each in numbers)))


@native("~~", "!~~")
def like(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    value, pattern = arguments[0], arguments[1].datum
    if not isinstance(pattern, str) or not (_is_text(value) or value.type.is_a(BPCHAR)):
        return None
    tokens = _LIKE_TOKEN.findall(pattern)
    if tokens[-1:] == ["\\"] or len(tokens) > 1000:
        return None
    # Padding can only meet the final `%` of a pattern that has no space and no `_`.
    if not pattern.endswith("%") or " " in pattern or "_" in pattern or tokens[-1] == "\\%":
        value = padded(value)
    matches = _matches(value.expr, tokens)
    return Value.boolean(~matches if call.function.name == "!~~" else matches)


def _matches(subject: Expr, tokens: list[str]) -> Expr:
    open_start = bool(tokens) and tokens[0][0] == "%"
    open_end = len(tokens) > open_start and tokens[-1][0] == "%"
    middle = tokens[open_start : len(tokens) - open_end]
    if not any(token[0] in "%_" for token in middle):
        fixed = _text("".join(token[-1] for token in middle))
        if open_start:
            return (df.contains if open_end else df.ends_with)(subject, fixed)
        return df.starts_with(subject, fixed) if open_end else ~(subject != fixed)
    wild = [at for at, token in enumerate(tokens) if token[0] in "%_"]
    if len(wild) == 1 and tokens[wild[0]] != "_":
        start, end = (
            "".join(t[-1] for t in part) for part in (tokens[: wild[0]], tokens[wild[0] + 1 :])
        )
        apart = df.octet_length(subject) >= literal(len((start + end).encode()), pa.int32())
        return df.starts_with(subject, _text(start)) & df.ends_with(subject, _text(end)) & apart
    body = "".join({"%": ".*", "_": "."}.get(t[0]) or f"\\x{{{ord(t[-1]):x}}}" for t in middle)
    regex = f"(?s){'' if open_start else '^'}{body}{'' if open_end else '$'}"
    return df.regexp_like(subject, _text(regex))
