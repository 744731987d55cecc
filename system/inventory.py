"""Everything in one database at one catalog version, listed as the system tables need it."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TypeVar

from ..catalog import objects
from ..catalog.identities import identity_column
from ..catalog.inheritance import children_of, parents_of
from ..catalog.objects import (
    FIRST_USER_OID,
    PG_CATALOG_OID,
    Attribute,
    CatalogObject,
    Database,
    Domain,
    EnumType,
    ForeignKey,
    Index,
    IndexColumn,
    InstalledExtension,
    Key,
    Policy,
    RangeType,
    Relation,
    Role,
    Schema,
    Sequence,
    Table,
    Trigger,
    UserType,
    View,
)
from ..catalog.reader import TableStatistics
from ..catalog.search import SnapshotReader
from ..catalog.state import Catalog
from ..planner.parse import parse_expression
from ..planner.parse import syntax as s
from ..planner.validate import collation_of, read_expression, scan_table, writable_columns
from ..storage.piece import Piece
from ..values.environment import STANDARD
from ..values.extensions import AVAILABLE
from ..values.types import TEXT, Category, Type, array_of
from .builtins import builtin_catalog
from .context import SystemContext
from .member_oids import MemberOids
from .members import CatalogAddress, RelationColumn, TableConstraint, stored_query
from .routines import PURPOSES, ListedRoutine, routines
from .type_facts import LISTED_TYPES

Found = TypeVar("Found", bound=CatalogObject)

KEPT_INVENTORIES = 8


class Inventory:
    """One database's objects at one catalog version. All sessions share it."""

    def __init__(self, catalog: Catalog, database_oid: int) -> None:
        self.catalog = catalog
        self.reader = SnapshotReader(
            catalog, builtin_catalog(), database_oid, (), "", lambda _: TableStatistics(0, {})
        )
        self.database = self.reader.database
        self.pieces: dict[int, list[Piece]] = {}
        """The system tables that have been read, if they too follow from the catalog alone."""
        self.defaults: dict[Hashable, str] = {}
        """Those that have been printed."""
        self._writable: dict[int, frozenset[int] | None] = {}

    def get(self, oid: int, kind: type[Found]) -> Found | None:
        found = self.reader.object(oid)
        return found if isinstance(found, kind) and self.holds(found) else None

    def require(self, oid: int, kind: type[Found]) -> Found:
        found = self.reader.object(oid)
        assert isinstance(found, kind)
        return found

    def relation(self, oid: int) -> Relation | None:
        found = self.get(oid, CatalogObject)
        return found if isinstance(found, Relation) else None

    def holds(self, object: CatalogObject) -> bool:
        """Whether `object` is in this database, or is shared by all."""
        home = self.reader.object(object.parent_oid)
        return (
            home is None
            or self.database.oid == home.oid
            or (isinstance(home, Schema) and self.holds(home))
        )

    def name(self, oid: int) -> str:
        return self.require(oid, CatalogObject).name

    def schema_name(self, object: CatalogObject) -> str:
        return self.name(object.parent_oid)

    @cached_property
    def roles(self) -> list[Role]:
        return [each for each in self.reader.children(0) if isinstance(each, Role)]

    @cached_property
    def databases(self) -> list[Database]:
        return [each for each in self.reader.children(0) if isinstance(each, Database)]

    @cached_property
    def schemas(self) -> list[Schema]:
        return [it for it in self.reader.children(self.database.oid) if isinstance(it, Schema)]

    @cached_property
    def _in_schemas(self) -> list[CatalogObject]:
        found = (each for schema in self.schemas for each in self.reader.children(schema.oid))
        return sorted(found, key=lambda each: each.oid)

    def all_of(self, kind: type[Found]) -> list[Found]:
        return [each for each in self._by_kind.get(kind, ()) if isinstance(each, kind)]

    @cached_property
    def _by_kind(self) -> dict[type[CatalogObject], list[CatalogObject]]:
        kinds: dict[type[CatalogObject], list[CatalogObject]] = {}
        for each in self._in_schemas:
            kinds.setdefault(type(each), []).append(each)
        return kinds

    @cached_property
    def relations(self) -> list[Relation]:
        return [each for each in self._in_schemas if isinstance(each, Relation)]

    @cached_property
    def with_queries(self) -> list[Table | View]:
        return [it for it in self.relations if isinstance(it, Table | View) and stored_query(it)]

    @cached_property
    def routines(self) -> Mapping[int, ListedRoutine]:
        own = {
            it.oid: ListedRoutine.of(self.reader.function(it))
            for it in self.all_of(objects.Routine)
        }
        return {**routines(self.catalog.extensions), **own}

    def routine(self, oid: int) -> ListedRoutine | None:
        """One of `routines`, without the cost of listing them all after each change."""
        if own := self.get(oid, objects.Routine):
            return ListedRoutine.of(self.reader.function(own))
        return routines(self.catalog.extensions).get(oid)

    @cached_property
    def user_types(self) -> list[UserType]:
        return [*self.all_of(EnumType), *self.all_of(RangeType), *self.all_of(Domain)]

    @cached_property
    def composite_types(self) -> list[Table]:
        return [each for each in self.all_of(Table) if each.is_type]

    def parents(self, relation: Relation) -> list[Table]:
        return parents_of(relation, self.reader) if isinstance(relation, Table) else []

    def is_complete(self, index: Index) -> bool:
        """One made ON ONLY a partitioned table is not, until each partition's is attached."""
        table = self.require(index.table_oid, Table)
        if not table.partitioning:
            return True
        parts = self.index_parts.get(index.oid, ())
        return sum(map(self.is_complete, parts)) == len(children_of(table, self.reader))

    @cached_property
    def index_parts(self) -> dict[int, list[Index]]:
        """By the OID of a partitioned table's index, those that are attached to it."""
        found: dict[int, list[Index]] = {}
        for each in self.all_of(Index):
            found.setdefault(each.parent_index, []).append(each)
        return found

    def declared_type(self, type: Type) -> Type:
        """As `pg_type` has it, where a domain too is a type of its own."""
        if domain := self.get(type.domain or (type.element or type).domain, Domain):
            return domain.type if type.domain else array_of(domain.type)
        return self.listed_type(type)

    def beneath_domain(self, type: Type) -> Type:
        """The same, but for a domain what it is declared over, which may be a domain again."""
        domain = self.get(type.domain, Domain)
        return self.declared_type(domain.base if domain else type)

    def listed_type(self, type: Type) -> Type:
        """As `pg_type` has it, where a table's row has a type of its own."""
        oid = (type.element or type).relation_oid
        if (row := self.row_types.get(oid) if oid else None) is None:
            return type
        return array_of(row) if type.element else row

    @cached_property
    def types(self) -> dict[int, Type]:
        own = [*(each.type for each in self.user_types), *self.row_types.values()]
        listed = (*LISTED_TYPES, *self.extension_types, *own, *map(array_of, own))
        return {each.oid: each for each in listed}

    @cached_property
    def extension_types(self) -> dict[Type, InstalledExtension]:
        installed = self.all_of(InstalledExtension)
        return {type: each for each in installed for type in AVAILABLE[each.name].types}

    @cached_property
    def row_types(self) -> dict[int, Type]:
        """The row types, by the OID of their table or view."""
        return {each.oid: self._row_type(each) for each in self._with_row_types.values()}

    @cached_property
    def _with_row_types(self) -> dict[int, Table | View]:
        found = (each for each in self.relations if isinstance(each, Table | View))
        return {self.member_oids.row_type(each): each for each in found}

    def _row_type(self, relation: Table | View) -> Type:
        oid, name = self.member_oids.row_type(relation), relation.name
        array_oid = self.member_oids.row_array_type(relation)
        return Type(oid, name, name, Category.COMPOSITE, array_oid=array_oid)

    def type_home(self, type: Type) -> CatalogObject | None:
        """The enum, the relation or the extension behind a user's type or its array."""
        oid = (type.element or type).oid
        return (
            self._with_row_types.get(oid) or self.catalog.get(oid) or self.extension_types.get(type)
            if oid >= FIRST_USER_OID
            else None
        )

    def type_schema(self, type: Type) -> int:
        home = self.type_home(type)
        return home.parent_oid if home else PG_CATALOG_OID

    @cached_property
    def columns(self) -> list[RelationColumn]:
        return [column for each in self.relations for column in self.columns_of(each)]

    def columns_of(self, relation: Relation) -> list[RelationColumn]:
        """A relation's columns in the order of their ids, with a dropped column in each gap."""
        if isinstance(relation, Index):
            table = self.require(relation.table_oid, Table)
            keys = enumerate((*relation.columns, *map(IndexColumn, relation.include)), 1)
            return [RelationColumn(relation, self.key_column(id, key, table)) for id, key in keys]
        columns = [RelationColumn(relation, each) for each in relation.columns]
        if len(columns) == (last := self.column_count(relation)):
            return columns
        live = {each.attribute.id: each for each in columns}
        return [live.get(id) or _dropped(relation, id) for id in range(1, last + 1)]

    def writable_columns(self, relation: Relation | None) -> frozenset[int] | None:
        """The ids of those that a statement may set, or None if the relation takes no writes."""
        if isinstance(relation, Table) and not (relation.query or relation.is_type):
            return frozenset(each.id for each in relation.columns)
        if not isinstance(relation, View):
            return None
        if relation.oid not in self._writable:
            self._writable[relation.oid] = writable_columns(relation, self.reader)
        return self._writable[relation.oid]

    def column_count(self, relation: Relation) -> int:
        if isinstance(relation, Table):
            return relation.last_column_id
        return len(relation.columns) + (len(relation.include) if isinstance(relation, Index) else 0)

    def key_column(self, id: int, key: IndexColumn, table: Table) -> Attribute:
        if isinstance(key.column, int):
            column = table.column(key.column)
            return Attribute(
                id, column.name, column.type, collation=key.collation or column.collation
            )
        columns = scan_table(table).output[: len(table.columns)]
        value = read_expression(key.column, table, columns, None, self.reader, STANDARD)
        node = parse_expression(key.column.text)
        name = node.name[-1] if isinstance(node, s.Call) else "expr"
        return Attribute(
            id, name, value.type, collation=key.collation or collation_of(value.type, value)
        )

    @cached_property
    def constraints(self) -> list[TableConstraint]:
        return [each for table in self.all_of(Table) for each in self.constraints_of(table)]

    @cached_property
    def domain_constraints(self) -> list[TableConstraint]:
        return [it for each in self.all_of(Domain) for it in self.constraints_of(each.as_table)]

    def constraint(self, oid: int) -> TableConstraint | None:
        whole = self.catalog.get(self.member_oids.whole_of(oid))
        whole = whole.as_table if isinstance(whole, Domain) else whole
        table = self._constrained.get(oid) or (whole if isinstance(whole, Table) else None)
        return table and next((it for it in self.constraints_of(table) if it.oid == oid), None)

    @cached_property
    def _constrained(self) -> dict[int, Table]:
        """By the OID of each constraint that is stored with one."""
        tables = (*self.all_of(Table), *(each.as_table for each in self.all_of(Domain)))
        return {it.oid: of for of in tables for it in (*of.keys, *of.checks, *of.foreign_keys)}

    def constraints_of(self, table: Table) -> Iterator[TableConstraint]:
        for column in table.columns:
            if column.not_null_name:
                oid = self.member_oids.not_null(table, column)
                yield TableConstraint(oid, column.not_null_name, table, column)
        for each in (*table.keys, *table.checks, *table.foreign_keys):
            yield TableConstraint(each.oid, each.name, table, each)

    @cached_property
    def triggers(self) -> list[tuple[Table | View, Trigger]]:
        relations = (each for each in self.relations if isinstance(each, Table | View))
        return [(relation, each) for relation in relations for each in relation.triggers]

    @cached_property
    def policies(self) -> list[tuple[Table, Policy]]:
        return [(table, each) for table in self.all_of(Table) for each in table.policies]

    @cached_property
    def keys_by_index(self) -> dict[int, Key]:
        return {key.index_oid: key for table in self.all_of(Table) for key in table.keys}

    @cached_property
    def indexed(self) -> frozenset[int]:
        return frozenset(index.table_oid for index in self.all_of(Index))

    @cached_property
    def in_foreign_keys(self) -> frozenset[int]:
        """The tables at either end of one."""
        pairs = ((it.oid, key.target_oid) for it in self.all_of(Table) for key in it.foreign_keys)
        return frozenset(oid for pair in pairs for oid in pair)

    def referenced_index(self, foreign_key: ForeignKey) -> int:
        """The OID of the unique index that a foreign key relies on."""
        wanted = set(foreign_key.target_columns)
        for index in self.catalog.indexes(foreign_key.target_oid):
            if (
                index.unique
                and not index.predicate
                and {it.column for it in index.columns} == wanted
            ):
                return index.oid
        return 0

    @cached_property
    def identity_sequences(self) -> dict[tuple[int, int], Sequence]:
        """The sequences of identity columns, by table OID and column id."""
        return {
            each.owned_by: each
            for each in self.all_of(Sequence)
            if each.owned_by and identity_column(each, self.reader)
        }

    @cached_property
    def comments(self) -> dict[CatalogAddress, str]:
        return {address: text for address, text in self._commented() if text}

    def _commented(self) -> Iterator[tuple[CatalogAddress, str | None]]:
        by_catalog = {
            "pg_database": self.databases,
            "pg_authid": self.roles,
            "pg_namespace": self.schemas,
            "pg_class": [it for it in self.relations if not (isinstance(it, Table) and it.is_type)],
            "pg_type": self.user_types,
            "pg_collation": self.all_of(objects.UserCollation),
            "pg_extension": self.all_of(InstalledExtension),
            "pg_proc": self.all_of(objects.Routine),
        }
        for catalog, listed in by_catalog.items():
            yield from (
                (CatalogAddress(catalog, it.oid), it.comment) for it in listed if it.comment
            )
        for each in self.composite_types:
            yield CatalogAddress("pg_type", self.row_types[each.oid].oid), each.comment
        for oid, routine in routines().items():
            if routine.name in PURPOSES:
                yield CatalogAddress("pg_proc", oid), PURPOSES[routine.name]
        for relation in (each for each in self.relations if isinstance(each, Table | View)):
            for column in relation.columns:
                if column.comment:
                    yield CatalogAddress("pg_class", relation.oid, column.id), column.comment
                if column.not_null_comment:
                    oid = self.member_oids.not_null(relation, column)
                    yield CatalogAddress("pg_constraint", oid), column.not_null_comment
        for table in (*self.all_of(Table), *(each.as_table for each in self.all_of(Domain))):
            for each in (*table.keys, *table.checks, *table.foreign_keys):
                yield CatalogAddress("pg_constraint", each.oid), each.comment
        yield from ((CatalogAddress("pg_trigger", it.oid), it.comment) for _, it in self.triggers)
        yield from ((CatalogAddress("pg_policy", it.oid), it.comment) for _, it in self.policies)

    @cached_property
    def member_oids(self) -> MemberOids:
        return MemberOids(self._in_schemas)


def _dropped(relation: Relation, id: int) -> RelationColumn:
    return RelationColumn(
        relation, Attribute(id, f"........pg.dropped.{id}........", TEXT), dropped=True
    )


_shared = lru_cache(maxsize=KEPT_INVENTORIES)(Inventory)


def inventory_of(context: SystemContext) -> Inventory:
    reader = context.catalog
    return _shared(reader.catalog, reader.database.oid)
