"""Noting what each name means while SQL is validated, in order to store it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ....catalog.objects import (
    FIRST_USER_OID,
    Attribute,
    BoundName,
    Files,
    Key,
    NameKind,
    StoredSql,
    Table,
)
from ....catalog.reader import CatalogReader
from ....values.codecs import codec
from ....values.datum import Datum
from ....values.environment import Environment
from ....values.errors import unsupported
from ....values.types import REGCLASS, Category, Field, Type
from ...parse import syntax as s
from ..resolver import Found, Resolver, attributes_of

_CHANGING = (Category.DATETIME, Category.TIMESPAN, Category.ENUM)
"""The same text can mean another value later: in another time zone, or after a label's rename."""


class RecordingResolver(Resolver):
    def __init__(self, catalog: CatalogReader) -> None:
        super().__init__(catalog)
        self._relations: dict[s.Name, tuple[int, Sequence[Attribute]]] = {}
        self._types: dict[s.Name, int] = {}
        self._constants: dict[tuple[str, int], str] = {}
        self._files: dict[Files, tuple[Field, ...]] = {}
        self.used_columns: defaultdict[int, set[int]] = defaultdict(set)

    def relation(self, name: s.Name) -> Found | None:
        if found := super().relation(name):
            self.note_relation(name, found.relation.oid, attributes_of(found.relation))
        return found

    def note_relation(self, name: s.Name, oid: int, attributes: Sequence[Attribute]) -> None:
        self._relations[name] = (oid, attributes)

    def note_columns(self, oid: int, attribute_ids: Iterable[int]) -> None:
        self.used_columns[oid].update(attribute_ids)

    def file_table(self, files: Files, declared: Sequence[Field]) -> Table:
        table = super().file_table(files, declared)
        if not declared:
            self._files[files] = tuple(Field(each.name, each.type) for each in table.columns)
        return table

    def note_key(self, key: Key) -> None:
        self.note_relation(("", key.name), key.index_oid, ())

    def type(self, name: s.Name) -> Type | None:
        type = super().type(name)
        if type and type.oid >= FIRST_USER_OID:
            if type.element:
                raise unsupported(f"an array type's own name, {type.name}, in stored SQL")
            self._types[name] = type.oid
        return type

    def literal(self, text: str, type: Type, environment: Environment) -> Datum:
        value = super().literal(text, type, environment)
        if type.is_a(REGCLASS) and isinstance(value, int):
            self._relations.setdefault((text,), (value, ()))
        elif (type.element or type).category in _CHANGING:
            self._constants[text, type.oid] = codec(type).render(value)
            if (base := type.element or type).category is Category.ENUM:
                self._types["", base.name] = base.oid
        return value

    def stored(self, text: str) -> StoredSql:
        relations = (
            BoundName(
                NameKind.RELATION,
                name,
                oid,
                tuple((each.id, each.name) for each in attributes),
                tuple(sorted(self.used_columns[oid])),
            )
            for name, (oid, attributes) in self._relations.items()
        )
        types = (BoundName(NameKind.TYPE, name, oid) for name, oid in self._types.items())
        constants = tuple((*key, value) for key, value in self._constants.items())
        return StoredSql(text, (*relations, *types), constants, tuple(self._files.items()))
