"""Finding objects by name in one database, along a search path."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

from ..values.collations import Collation, builtin_collation
from ..values.errors import SqlError, SqlState, unsupported
from ..values.extensions import EXTENSION_TYPES
from ..values.functions import extension_overloads, overloads
from ..values.functions.declare import Function
from ..values.functions.ranges import constructors
from ..values.types import TYPES_BY_NAME, TYPES_BY_OID, Field, Type, array_of
from .authority import Authority
from .incremental import kept_view, views_over
from .objects import (
    PG_CATALOG_OID,
    CatalogObject,
    Database,
    Domain,
    Files,
    Index,
    InstalledExtension,
    NamedType,
    Policy,
    Relation,
    Routine,
    RoutineKind,
    Schema,
    Table,
    UserType,
)
from .reader import Extension, KeptView, TableStatistics
from .routines import function_of, with_current_types
from .state import Catalog

_INFORMATION_SCHEMA_PREFIX = "_pg_"
_STANDARD_DOMAINS = {
    "cardinal_number": "int4",
    "character_data": "varchar",
    "sql_identifier": "name",
    "time_stamp": "timestamptz",
    "yes_or_no": "varchar",
}
"""Those of `information_schema`, which here are other names for their base types."""
"""Marks the few functions that live in `information_schema`. All others are in `pg_catalog`."""


FileTables: TypeAlias = Callable[[Files, Sequence[Field], bool], Table]


class SnapshotReader:
    """The `CatalogReader` over users' objects and the built-in ones that every database has."""

    def __init__(
        self,
        catalog: Catalog,
        builtins: Catalog,
        database_oid: int,
        search_path: tuple[str, ...],
        temporary_name: str,
        statistics: Callable[[int], TableStatistics],
        may_use: Callable[[Schema], bool] = lambda _: True,
        file_tables: FileTables | None = None,
        authority: Callable[[], Authority] | None = None,
        view_obstacle: Callable[[KeptView], str | None] | None = None,
    ) -> None:
        self._view_obstacle = view_obstacle
        self._authority = authority
        self._file_tables = file_tables
        self._may_use = may_use
        self.catalog = catalog
        self._builtins = builtins
        self._database_oid = database_oid
        self._search_path = search_path
        self._temporary_name = temporary_name
        self._statistics = statistics

    @property
    def database(self) -> Database:
        return self.catalog.require(self._database_oid, Database)

    @property
    def extensions(self) -> tuple[Extension, ...]:
        return self.catalog.extensions

    @property
    def temporary_schema(self) -> Schema | None:
        """The session's own, once it has made a temporary object."""
        return self.catalog.schema(self._database_oid, self._temporary_name)

    @cached_property
    def explicit_path(self) -> tuple[Schema, ...]:
        """The schemas of the search path that exist, and that the role may use."""
        found = filter(self._is_open, filter(None, map(self.schema, self._search_path)))
        return tuple({each.oid: each for each in found}.values())

    @cached_property
    def path(self) -> tuple[Schema, ...]:
        """The schemas that are searched: the implicit ones come first, unless they are named."""
        implicit = filter(None, [self.temporary_schema, self.schema("pg_catalog")])
        return (*(it for it in implicit if it not in self.explicit_path), *self.explicit_path)

    def creation_schema(self) -> Schema | None:
        """Where an object with an unqualified name is made."""
        return next(iter(self.explicit_path), None)

    def schema(self, name: str) -> Schema | None:
        if name == "pg_temp":
            return self.temporary_schema
        return self._builtins.schema(0, name) or self.catalog.schema(self._database_oid, name)

    def relation(self, name: tuple[str, ...]) -> Relation | None:
        for schema in self.schemas_for(name):
            source = self.catalog if schema.parent_oid else self._builtins
            if found := source.relation(schema.oid, name[-1]):
                return found
        return None

    def type(self, name: tuple[str, ...]) -> Type | None:
        found = (self._type_in(schema, name[-1]) for schema in self.schemas_for(name))
        return next(filter(None, found), None)

    def domain(self, name: tuple[str, ...]) -> Domain | None:
        """Unless another kind of type comes first in the search path."""
        for schema in self.schemas_for(name):
            if (found := self.catalog.domain(schema.oid, name[-1])) or self._type_in(
                schema, name[-1]
            ):
                return found
        return None

    def collation(self, name: tuple[str, ...]) -> Collation | None:
        for schema in self.schemas_for(name):
            if own := self.catalog.collation(schema.oid, name[-1]):
                return own.collation
            if schema.name == "pg_catalog" and (builtin := builtin_collation(name[-1])):
                return builtin
        return None

    def type_by_oid(self, oid: int) -> Type | None:
        if oid in TYPES_BY_OID:
            return TYPES_BY_OID[oid]
        if isinstance(found := self.catalog.get(oid), NamedType):
            return found.type
        if isinstance(found, Domain):
            return found.base.plain
        types = (each for each in self.catalog.objects() if isinstance(each, UserType))
        element = next((self.type_by_oid(it.oid) for it in types if it.array_oid == oid), None)
        return element and array_of(element)

    def functions(self, name: tuple[str, ...]) -> Sequence[Function]:
        is_standard = name[-1].startswith(_INFORMATION_SCHEMA_PREFIX)
        home = "information_schema" if is_standard else "pg_catalog"
        is_reached = any(schema.name == home for schema in self.schemas_for(name))
        added = (each for each in self.extensions if isinstance(each, Function))
        found = overloads(name[-1]) or [each for each in added if each.name == name[-1]]
        own = [it for it in self.routines(name) if it.kind is not RoutineKind.PROCEDURE]
        if not found and (type := self.type(name)) and type.family:
            return [*constructors(type, type.name), *map(self.function, own)]
        if not own and not extension_overloads(name[-1]):
            return found if is_reached else ()
        by_schema = (
            found
            if schema.name == home
            else [self.function(it) for it in own if it.parent_oid == schema.oid]
            + self._extension_functions(schema, name[-1])
            for schema in self.schemas_for(name)
        )
        return [each for functions in by_schema for each in functions]

    def _extension_functions(self, schema: Schema, name: str) -> list[Function]:
        offered = extension_overloads(name)
        return [it for it in offered if self.catalog.installed(schema.oid, it.extension or "")]

    def installed(self, name: str) -> InstalledExtension | None:
        schemas = self.catalog.children(self._database_oid)
        return next(filter(None, (self.catalog.installed(it.oid, name) for it in schemas)), None)

    def routines(self, name: tuple[str, ...]) -> Sequence[Routine]:
        if not (named := self.catalog.routines(name[-1])):
            return ()
        # A temporary function is found only by its schema's name, so it can hide no other.
        schemas = (it for it in self.schemas_for(name) if len(name) > 1 or not it.temporary)
        return [each for schema in schemas for each in named if each.parent_oid == schema.oid]

    def function(self, routine: Routine) -> Function:
        schema = self.catalog.require(routine.parent_oid, Schema)
        return function_of(with_current_types(routine, self.object), schema.name)

    def object(self, oid: int) -> CatalogObject | None:
        return self.catalog.get(oid) or self._builtins.get(oid)

    def children(self, oid: int) -> Sequence[CatalogObject]:
        if oid == 0:
            return self.catalog.children(0)
        builtin = self._builtins.children(0 if oid == self._database_oid else oid)
        return [*builtin, *self.catalog.children(oid)]

    def dependents(self, oid: int) -> Sequence[CatalogObject]:
        return self.catalog.dependents(oid)

    def indexes(self, table_oid: int) -> Sequence[Index]:
        return self.catalog.indexes(table_oid)

    def policies(self, table: Table, role_oid: int | None) -> Sequence[Policy] | None:
        if self._authority is None:
            return None
        current = self._authority()
        return (current if role_oid is None else current.of(role_oid)).policies(table)

    def views_on(self, oids: Iterable[int]) -> Sequence[tuple[KeptView, str | None]]:
        if self._view_obstacle is None:
            return ()
        kept = (kept_view(each, self.catalog) for each in views_over(oids, self.catalog))
        return [(each, self._view_obstacle(each)) for each in kept]

    def statistics(self, oid: int) -> TableStatistics:
        """Estimates show in EXPLAIN, so they rest on no value that a policy may hide."""
        found, table = self._statistics(oid), self.catalog.get(oid)
        if not isinstance(table, Table) or self.policies(table, None) is None:
            return found
        counts = {id: replace(it, minimum=None, maximum=None) for id, it in found.columns.items()}
        return TableStatistics(found.row_count, counts)

    def file_table(self, files: Files, columns: Sequence[Field], *, is_vouched: bool) -> Table:
        if self._file_tables:
            return self._file_tables(files, columns, is_vouched)
        if not is_vouched:
            raise unsupported("reading files outside a session")
        return Table.over(files, columns, 0)

    def schemas_for(self, name: tuple[str, ...]) -> Sequence[Schema]:
        match name:
            case (_,):
                return self.path
            case (database, _, _) if database != self.database.name:
                message = f"cross-database references are not implemented: {'.'.join(name)}"
                raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
            case (schema_name, _) | (_, schema_name, _):
                schema = self.schema(schema_name)
                if schema and not self._is_open(schema):
                    message = f"permission denied for schema {schema.name}"
                    raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
                return [schema] if schema else []
            case _:
                message = f"improper qualified name (too many dotted names): {'.'.join(name)}"
                raise SqlError(SqlState.SYNTAX_ERROR, message)

    def _is_open(self, schema: Schema) -> bool:
        return schema.name == self._temporary_name or self._may_use(schema)

    def _type_in(self, schema: Schema, name: str) -> Type | None:
        if schema.oid == PG_CATALOG_OID:
            return TYPES_BY_NAME.get(name)
        if schema.name == "information_schema":
            return TYPES_BY_NAME.get(_STANDARD_DOMAINS.get(name, ""))
        if name in EXTENSION_TYPES and self.catalog.installed(schema.oid, EXTENSION_TYPES[name][1]):
            return EXTENSION_TYPES[name][0]
        if found := self.catalog.named_type(schema.oid, name):
            return found.type
        element = self.catalog.named_type(schema.oid, name[1:]) if name.startswith("_") else None
        return element and array_of(element.type)
