"""The names in stored SQL: recording what each means, and reading the SQL against that later."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import cast

from ....catalog.columns import SYSTEM_COLUMNS
from ....catalog.objects import (
    Attribute,
    BoundName,
    CatalogObject,
    Domain,
    Files,
    Key,
    NamedType,
    NameKind,
    Relation,
    Routine,
    StoredSql,
    Table,
    UserCollation,
    View,
    is_users,
    type_home,
)
from ....catalog.reader import CatalogReader
from ....catalog.routines import routine_of
from ....values.codecs import codec
from ....values.collations import Collation, builtin_collation
from ....values.datum import Array, Datum
from ....values.environment import Environment
from ....values.errors import unsupported
from ....values.extensions import EXTENSION_TYPES
from ....values.functions import extension_overloads
from ....values.functions.declare import Function
from ....values.functions.ranges import constructors
from ....values.types import (
    OBJECT_NAMES,
    REGCLASS,
    REGNAMESPACE,
    REGTYPE,
    UNKNOWN,
    Category,
    Field,
    Type,
    array_of,
)
from ...parse import parse_expression, parse_query
from ...parse import syntax as s
from ..context import Context
from ..resolver import FoundRelation, Resolver, attributes_of, may_change


class RecordingResolver(Resolver):
    def __init__(self, catalog: CatalogReader) -> None:
        super().__init__(catalog)
        self._relations: dict[s.Name, tuple[int, Sequence[Attribute]]] = {}
        self._types: dict[s.Name, int] = {}
        self._routines: dict[BoundName, None] = {}
        self._constants: dict[tuple[str, int], str] = {}
        self._files: dict[Files, tuple[Field, ...]] = {}
        self.used_columns: defaultdict[int, set[int]] = defaultdict(set)

    def relation(self, name: s.Name) -> FoundRelation | None:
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

    def functions(self, name: s.Name) -> Sequence[Function]:
        if (type := self.catalog.type(name)) and type.family and not type.element:
            self._types[name] = type.oid
        return super().functions(name)

    def note_routine(self, name: s.Name, routine: Routine) -> None:
        self._routines[BoundName(NameKind.ROUTINE, name, routine.oid)] = None

    def note_extension(self, name: str) -> None:
        if installed := self.catalog.installed(name):
            self._routines[BoundName(NameKind.EXTENSION, (name,), installed.oid)] = None

    def shown_fields(self, row: Type) -> Sequence[tuple[str, int]]:
        self._note_fields(row, [each.name for each in row.fields])
        return super().shown_fields(row)

    def field_place(self, row: Type, name: str) -> int | None:
        self._note_fields(row, [name])
        return next((at for at, each in enumerate(row.fields) if each.name == name), None)

    def _note_fields(self, row: Type, names: Sequence[str]) -> None:
        if isinstance(relation := self.catalog.object(row.relation_oid), Table | View):
            if not any(oid == relation.oid and known for oid, known in self._relations.values()):
                self.note_relation(("", "", relation.name), relation.oid, relation.columns)
            self.note_columns(relation.oid, [it.id for it in relation.columns if it.name in names])

    def note_key(self, key: Key) -> None:
        self.note_relation(("", key.name), key.index_oid, ())

    def type(self, name: s.Name) -> Type | None:
        type = super().type(name)
        if type and not is_users(type.oid) and type.name in EXTENSION_TYPES:
            self.note_extension(EXTENSION_TYPES[type.name][1])
        elif type and is_users(type.oid):
            if type.element:
                raise unsupported(f"an array type's own name, {type.name}, in stored SQL")
            self._types[name] = type.oid
        return type

    def domain(self, name: s.Name) -> Domain | None:
        if domain := super().domain(name):
            self._types[name] = domain.oid
        return domain

    def collation(self, name: s.Name) -> Collation | None:
        found = super().collation(name)
        if found and is_users(found.oid):
            self._routines[BoundName(NameKind.COLLATION, name, found.oid)] = None
        return found

    def literal(self, text: str, type: Type, environment: Environment) -> Datum:
        value = super().literal(text, type, environment)
        if type.is_a(REGCLASS) and isinstance(value, int):
            self._relations.setdefault((text,), (value, ()))
        elif type.is_a(*OBJECT_NAMES) and isinstance(value, int):
            is_own_type = type.is_a(REGTYPE) and is_users(value) and not text.isdigit()
            oid = type_home(environment.type_named(text)) if is_own_type else value
            if is_users(oid) and (named := self.catalog.object(oid)):
                self._note_named(text, named)
                self._constants[text, type.oid] = str(value)
        elif type.element and type.element.is_a(REGCLASS, REGTYPE, REGNAMESPACE):
            self._constants[text, type.oid] = codec(type).render(value)
        elif (row := type.element or type).relation_oid:
            self.shown_fields(row)
        elif may_change(type):
            self._constants[text, type.oid] = codec(type).render(value)
            if (base := type.element or type).category is Category.ENUM:
                self._types["", base.name] = base.oid
        return value

    def _note_named(self, text: str, named: CatalogObject) -> None:
        if isinstance(named, Table | View):
            self._relations.setdefault((text,), (named.oid, ()))
        elif isinstance(named, Routine):
            self._routines[BoundName(NameKind.ROUTINE, ("", text), named.oid)] = None
        elif isinstance(named, UserCollation):
            self._routines[BoundName(NameKind.COLLATION, ("", text), named.oid)] = None
        elif isinstance(named, NamedType | Domain):
            self._routines[BoundName(NameKind.TYPE, ("", text), named.oid)] = None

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
        names = (*relations, *types, *self._routines)
        return StoredSql(text, names, constants, tuple(self._files.items()))


_parsed_query = lru_cache(maxsize=1024)(parse_query)
_parsed_expression = lru_cache(maxsize=4096)(parse_expression)


def stored_query(stored: StoredSql) -> s.Query:
    return _parsed_query(stored.text)


def stored_expression(stored: StoredSql) -> s.Expression:
    return _parsed_expression(stored.text)


def named_columns(stored: StoredSql, table: BoundName) -> Sequence[int]:
    """The columns without which a check or an index has no meaning.

    Format version 1 lists every column as used by an expression that takes the whole row.
    """
    if len(table.used_columns) != len(table.columns):
        return table.used_columns
    words = set[str]()
    for node in s.walk(stored_expression(stored)):
        match node:
            case s.Row(fields) if any(isinstance(each, s.Star) for each in fields):
                return table.used_columns
            case s.FieldSelect(name=None):
                return table.used_columns
            case s.ColumnRef((*_, word)) | s.Call((*_, word)) | s.FieldSelect(name=str(word)):
                words.add(word)
            case _:
                pass
    return [id for id, name in table.columns if id in table.used_columns and name in words]


def pinned_context(stored: StoredSql, outer: Context) -> Context:
    resolver = PinnedResolver(outer.resolver.catalog, stored)
    return Context(resolver, outer.environment, findings=outer.findings)


class PinnedResolver(Resolver):
    """Presents each relation under the name, and with the columns, that it had then."""

    def __init__(self, catalog: CatalogReader, stored: StoredSql) -> None:
        super().__init__(catalog)
        self._stored = stored
        self._names = {(each.kind, each.written): each for each in stored.names}
        self._constants = {(text, oid): value for text, oid, value in stored.constants}

    def relation(self, name: s.Name) -> FoundRelation | None:
        bound = self._names.get((NameKind.RELATION, name))
        relation = bound and self.catalog.object(bound.oid)
        if bound is None or not isinstance(relation, Relation):
            return None
        return FoundRelation(relation, _as_then(attributes_of(relation), bound))

    def own_attributes(self, attributes: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
        """The columns of the table that a check or the like belongs to."""
        bound = self._names.get((NameKind.RELATION, ()))
        return _as_then(attributes, bound) if bound else ()

    def own_name(self, table: Table) -> str:
        """What that table is called in the text. Only a policy, which notes it, can name others."""
        for each in self._stored.names:
            if each.oid == table.oid and each.written[:1] == ("",):
                return each.written[1]
        columns = {each.name for each in self.own_attributes(table.columns)} | SYSTEM_COLUMNS
        for node in s.walk(stored_expression(self._stored)):
            match node:
                case s.ColumnRef((*_, name, _)) | s.Star((*_, name)):
                    return name
                case s.ColumnRef((name,)) if name not in columns:
                    return name
                case _:
                    pass
        return table.name

    def type(self, name: s.Name) -> Type | None:
        bound = self._names.get((NameKind.TYPE, name))
        if bound is None and name[-1] in EXTENSION_TYPES:
            return EXTENSION_TYPES[name[-1]][0]
        if bound is None:
            is_standard = name[-2:-1] == ("information_schema",)
            return self.catalog.type(name if is_standard else ("pg_catalog", name[-1]))
        found = self.catalog.object(bound.oid)
        return found.type if isinstance(found, NamedType) else None

    def domain(self, name: s.Name) -> Domain | None:
        bound = self._names.get((NameKind.TYPE, name))
        domain = bound and self.catalog.object(bound.oid)
        return domain if isinstance(domain, Domain) else None

    def collation(self, name: s.Name) -> Collation | None:
        bound = self._names.get((NameKind.COLLATION, name))
        own = bound and self.catalog.object(bound.oid)
        return own.collation if isinstance(own, UserCollation) else builtin_collation(name[-1])

    def functions(self, name: s.Name) -> Sequence[Function]:
        """The routines that it called then, and the functions that are not users' at all."""
        named = (
            it for it in self._stored.names if (it.kind, it.written) == (NameKind.ROUTINE, name)
        )
        routines = (self.catalog.object(each.oid) for each in named)
        own = [self.catalog.function(each) for each in routines if isinstance(each, Routine)]
        if (NameKind.TYPE, name) in self._names and (type := self.type(name)) and type.family:
            return [*constructors(type, type.name), *own]
        own += (
            each
            for each in extension_overloads(name[-1])
            if (NameKind.EXTENSION, (each.extension,)) in self._names
        )
        if own and name[:-1] not in ((), ("pg_catalog",)):
            return own
        others = super().functions(name)
        return [*own, *(each for each in others if not (routine_of(each) or each.extension))]

    def shown_fields(self, row: Type) -> Sequence[tuple[str, int]]:
        """The fields that the row's relation had when the SQL was stored."""
        relation = self.catalog.object(row.relation_oid)
        for bound in self._stored.names:
            if isinstance(relation, Table | View) and bound.oid == relation.oid and bound.columns:
                places = {each.id: place for place, each in enumerate(relation.columns)}
                return [(name, places[id]) for id, name in bound.columns if id in places]
        return super().shown_fields(row)

    def file_table(self, files: Files, declared: Sequence[Field]) -> Table:
        """Whoever wrote this SQL was allowed to read files, so its readers need not be."""
        columns = declared or dict(self._stored.files)[files]
        return self.catalog.file_table(files, columns, is_vouched=True)

    def literal(self, text: str, type: Type, environment: Environment) -> Datum:
        if type.is_a(REGCLASS) and (bound := self._names.get((NameKind.RELATION, (text,)))):
            return bound.oid
        if (text, type.oid) in self._constants:
            return codec(type).parse(self._constants[text, type.oid])
        row = type.element or type
        if added := len(row.fields) - len(self.shown_fields(row)):
            then = replace(row, fields=row.fields[:-added])
            value = super().literal(text, array_of(then) if type.element else then, environment)
            return _widened(value, added)
        return super().literal(text, type, environment)


def _widened(value: Datum, added: int) -> Datum:
    """A row, or an array of rows, with NULL in so many more fields."""
    if isinstance(value, Array):
        return replace(value, elements=tuple(_widened(each, added) for each in value.elements))
    return value and (*cast(tuple[Datum, ...], value), *(None,) * added)


def _as_then(attributes: tuple[Attribute, ...], bound: BoundName) -> tuple[Attribute, ...]:
    """A column that was dropped since is never read, but keeps its place for lists of aliases."""
    now = {each.id: each for each in attributes}
    return tuple(
        replace(now[id], name=name) if id in now else Attribute(id, name, UNKNOWN)
        for id, name in bound.columns
    )
