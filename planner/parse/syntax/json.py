"""SQL/JSON: its constructors, its predicate, and what takes a path."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .base import Node

if TYPE_CHECKING:
    from .expressions import Call, Expression, TypeName
    from .queries import Alias, Query


@dataclass(frozen=True, slots=True)
class JsonFormatted(Node):
    """`operand FORMAT JSON`: an argument whose text is JSON already."""

    operand: Expression
    has_encoding: bool = False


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


@dataclass(frozen=True, slots=True)
class JsonVariable(Node):
    """`value AS name`, after PASSING."""

    value: Expression
    name: str


@dataclass(frozen=True, slots=True)
class JsonBehavior(Node):
    """What is done ON EMPTY or ON ERROR."""

    kind: str
    """In lower case: "error", "null", "true", "empty array", "default" and so on."""
    value: Expression | None = None


@dataclass(frozen=True, slots=True)
class JsonOutput(Node):
    """What is made of the items that a path finds."""

    function: str
    """One of "json_exists", "json_value" and "json_query"."""
    type: TypeName | None = None
    is_formatted: bool = False
    wrapper: str | None = None
    """If given, "without", "conditional" or "unconditional"."""
    quotes: str | None = None
    """If given, "keep" or "omit"."""
    on_empty: JsonBehavior | None = None
    on_error: JsonBehavior | None = None


@dataclass(frozen=True, slots=True)
class JsonQuery(Node):
    """JSON_EXISTS, JSON_VALUE or JSON_QUERY."""

    document: Expression
    path: Expression
    variables: tuple[JsonVariable, ...]
    output: JsonOutput


@dataclass(frozen=True, slots=True)
class JsonColumn(Node):
    name: str
    output: JsonOutput | None = None
    """None for FOR ORDINALITY."""
    path: str | None = None


@dataclass(frozen=True, slots=True)
class JsonRows(Node):
    """A path of JSON_TABLE, each of whose items gives a row."""

    path: str
    name: str | None
    columns: tuple[JsonColumn | JsonRows, ...]


@dataclass(frozen=True, slots=True)
class JsonTable(Node):
    document: Expression
    variables: tuple[JsonVariable, ...]
    rows: JsonRows
    raises: bool
    """It has ERROR ON ERROR."""
    alias: Alias | None = None
