"""SQL/JSON: its constructors and its predicate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .base import Node

if TYPE_CHECKING:
    from .expressions import Call, Expression, TypeName
    from .queries import Query


@dataclass(frozen=True, slots=True)
class JsonFormatted(Node):
    """`operand FORMAT JSON`: an argument whose text is JSON already."""

    operand: Expression


@dataclass(frozen=True, slots=True)
class JsonConstructor(Node):
    """JSON, JSON_SCALAR, JSON_SERIALIZE, JSON_OBJECT, JSON_ARRAY or their aggregates."""

    call: Call
    """Its name is the keyword. An object's keys and values alternate among its arguments."""
    absent_on_null: bool = False
    unique_keys: bool = False
    returning: TypeName | None = None
    query: Query | None = None
    """That of `JSON_ARRAY(SELECT ...)`."""


@dataclass(frozen=True, slots=True)
class IsJson(Node):
    operand: Expression
    shape: str = "value"
    """Or "scalar", "array" or "object"."""
    unique_keys: bool = False
