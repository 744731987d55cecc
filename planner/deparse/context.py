"""Where a piece of SQL is being printed: its indent, and the names that are in use there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ...catalog.reader import CatalogReader
from ...values.types import UNKNOWN, Type
from ..parse import syntax as s
from ..validate.context import Context
from ..validate.names.namespaces import Namespace, ScopeField
from ..validate.transcript import Transcript

STEP = 8
"""How much deeper a subquery is indented."""


class Precedence(Enum):
    """What decides whether an expression needs parentheses inside another."""

    ATOM = auto()
    PRODUCT = auto()
    SUM = auto()
    TEST = auto()
    """Any other operator, IS, or a subquery."""
    NOT = auto()
    AND = auto()
    OR = auto()
    LOOSE = auto()


@dataclass(frozen=True, slots=True)
class Shown:
    text: str
    shape: Precedence = Precedence.ATOM


@dataclass(frozen=True, slots=True)
class ColumnName:
    qualifier: str | None
    name: str


@dataclass(frozen=True, slots=True)
class PrintContext:
    context: Context
    transcript: Transcript
    pretty: bool
    """Whether parentheses that are not needed are left out."""
    indent: int = 0
    aliases: Mapping[Namespace, str] = field(default_factory=dict[Namespace, str])
    columns: Mapping[ScopeField, ColumnName] = field(default_factory=dict[ScopeField, ColumnName])
    added_columns: Mapping[Namespace, list[str]] = field(default_factory=dict[Namespace, list[str]])
    """The names for those that a table has gained since, which no join may take for another's."""
    common_tables: frozenset[str] = frozenset()
    nested: bool = False
    qualify: bool = False
    routine: str | None = None
    """The name that qualifies a routine's parameters, as it does beside a table's columns."""
    keep_column_names: bool = False
    """Renamed columns get their old names through aliases, because a join goes by name."""

    @property
    def catalog(self) -> CatalogReader:
        return self.context.resolver.catalog

    def deeper(self, step: int = STEP) -> PrintContext:
        return replace(self, indent=self.indent + step)

    def line(self, extra: int = 0) -> str:
        return "\n" + " " * max(self.indent + extra, 0)

    def type_of(self, node: s.Expression) -> Type:
        reading = self.transcript.reading(node)
        return reading.value.type if reading else UNKNOWN

    def compound(self, text: str, shape: Precedence) -> Shown:
        return Shown(text if self.pretty else f"({text})", shape)

    def inside(self, shown: Shown, bare: Sequence[Precedence] = ()) -> str:
        """As an operand of something in which atoms and the `bare` shapes need no parentheses."""
        needs_them = self.pretty and shown.shape is not Precedence.ATOM and shown.shape not in bare
        return f"({shown.text})" if needs_them else shown.text
