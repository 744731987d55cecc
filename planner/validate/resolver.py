"""What the names and literals in a piece of SQL mean today."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...catalog.objects import Attribute, Domain, Files, Index, Key, Relation, Routine, Table
from ...catalog.reader import CatalogReader
from ...values.codecs import codec
from ...values.collations import Collation
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.functions.declare import Function
from ...values.types import Category, Field, Type
from ..parse import syntax as s

_MOMENT = re.compile("now|today|tomorrow|yesterday", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class FoundRelation:
    """A relation, and its columns under the names that this SQL knows them by."""

    relation: Relation
    attributes: tuple[Attribute, ...]


class Resolver:
    """Looks names up in the catalog. Those for stored SQL record or replay the answers."""

    def __init__(self, catalog: CatalogReader) -> None:
        self.catalog = catalog

    def relation(self, name: s.Name) -> FoundRelation | None:
        relation = self.catalog.relation(name)
        return relation and FoundRelation(relation, attributes_of(relation))

    def type(self, name: s.Name) -> Type | None:
        return self.catalog.type(name)

    def domain(self, name: s.Name) -> Domain | None:
        return self.catalog.domain(name)

    def collation(self, name: s.Name) -> Collation | None:
        return self.catalog.collation(name)

    def functions(self, name: s.Name) -> Sequence[Function]:
        return self.catalog.functions(name)

    def note_routine(self, name: s.Name, routine: Routine) -> None:
        """Hears which of the `functions` is called, if it is a user's."""

    def note_extension(self, name: str) -> None:
        """Hears that one of its functions, operators or types is used."""

    def shown_fields(self, row: Type) -> Sequence[tuple[str, int]]:
        """The name and the place of each field of `row` that this SQL knows."""
        return [(each.name, place) for place, each in enumerate(row.fields)]

    def field_place(self, row: Type, name: str) -> int | None:
        return next((place for known, place in self.shown_fields(row) if known == name), None)

    def file_table(self, files: Files, declared: Sequence[Field]) -> Table:
        """A table over files, with the `declared` columns or else all that the files have."""
        return self.catalog.file_table(files, declared, is_vouched=False)

    def literal(self, text: str, type: Type, environment: Environment) -> Datum:
        return codec(type, environment).parse(text)

    def note_columns(self, oid: int, attribute_ids: Iterable[int]) -> None:
        """Hears which columns of a relation are read."""

    def note_key(self, key: Key) -> None:
        """Hears that a GROUP BY is valid only as long as this primary key exists."""


def attributes_of(relation: Relation) -> tuple[Attribute, ...]:
    return () if isinstance(relation, Index) else relation.columns


def depends_on_moment(text: str, type: Type) -> bool:
    temporal = (type.element or type).category in (Category.DATETIME, Category.RANGE)
    return temporal and _MOMENT.search(text) is not None


def may_change(type: Type) -> bool:
    """Whether a text can mean another value later: in another time zone, or after a rename."""
    changing = (Category.DATETIME, Category.TIMESPAN, Category.ENUM, Category.RANGE)
    return (type.element or type).category in changing
