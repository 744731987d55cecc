"""Every object of every database at one moment, as an immutable value."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from .objects import (
    CatalogObject,
    Database,
    Domain,
    EnumType,
    Index,
    InstalledExtension,
    NamedType,
    RangeType,
    Relation,
    Role,
    Routine,
    Schema,
    Subscription,
    Table,
    UserCollation,
)
from .reader import Extension
from .references import references

_versions = itertools.count(1)

Found = TypeVar("Found", bound=CatalogObject)


class NameClass(Enum):
    ROLES = auto()
    DATABASES = auto()
    SCHEMAS = auto()
    RELATIONS = auto()
    TYPES = auto()
    ROUTINES = auto()
    EXTENSIONS = auto()
    COLLATIONS = auto()
    SUBSCRIPTIONS = auto()


_NAMESPACES: Mapping[type[CatalogObject], NameClass] = {
    Role: NameClass.ROLES,
    Database: NameClass.DATABASES,
    Schema: NameClass.SCHEMAS,
    Subscription: NameClass.SUBSCRIPTIONS,
    EnumType: NameClass.TYPES,
    RangeType: NameClass.TYPES,
    Domain: NameClass.TYPES,
    UserCollation: NameClass.COLLATIONS,
    InstalledExtension: NameClass.EXTENSIONS,
}


class FullName(NamedTuple):
    """No two objects have the same."""

    namespace: NameClass
    parent_oid: int
    name: str
    signature: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def of(object: CatalogObject) -> FullName:
        if isinstance(object, Routine):
            return FullName(NameClass.ROUTINES, object.parent_oid, object.name, object.signature)
        namespace = _NAMESPACES.get(type(object), NameClass.RELATIONS)
        return FullName(namespace, object.parent_oid, object.name)


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Catalog:
    _objects: Mapping[int, CatalogObject]
    _names: Mapping[FullName, CatalogObject]
    _dependents: Mapping[int, frozenset[int]]
    _overloads: Mapping[str, frozenset[int]]
    """The OIDs of the routines of each name."""
    extensions: tuple[Extension, ...] = ()
    """The functions and rules of the program that the server runs in. They are never stored."""
    inferring: frozenset[int] = frozenset()
    """The OIDs of the tables whose columns are inferred from files."""
    version: int = field(default_factory=lambda: next(_versions))
    """No other catalog in this process has it, committed or not."""

    @staticmethod
    def of(objects: Iterable[CatalogObject]) -> Catalog:
        return Catalog({}, {}, {}, {}).changed({each.oid: each for each in objects})

    def changed(self, changes: Mapping[int, CatalogObject | None]) -> Catalog:
        """This catalog with these objects in place, and without those given as None."""
        if not changes:
            return self
        objects, names = dict(self._objects), dict(self._names)
        dependents, overloads = dict(self._dependents), dict(self._overloads)
        edited = frozenset(changes)
        for old in filter(None, (objects.pop(oid, None) for oid in changes)):
            names.pop(FullName.of(old), None)
            if isinstance(old, Routine):
                overloads[old.name] -= edited
            for oid in references(old):
                dependents[oid] -= edited
        gained: defaultdict[int, set[int]] = defaultdict(set)
        for new in filter(None, changes.values()):
            objects[new.oid] = names[FullName.of(new)] = new
            if isinstance(new, Routine):
                overloads[new.name] = overloads.get(new.name, frozenset()) | {new.oid}
            for oid in references(new):
                gained[oid].add(new.oid)
        for oid, more in gained.items():
            dependents[oid] = dependents.get(oid, frozenset()) | more
        inferring = self.inferring - edited | {
            each.oid for each in changes.values() if isinstance(each, Table) and each.inferred
        }
        return Catalog(objects, names, dependents, overloads, self.extensions, inferring)

    def with_extensions(self, extensions: tuple[Extension, ...]) -> Catalog:
        return replace(self, extensions=extensions, version=next(_versions))

    def objects(self) -> Collection[CatalogObject]:
        return self._objects.values()

    def get(self, oid: int) -> CatalogObject | None:
        return self._objects.get(oid)

    def require(self, oid: int, kind: type[Found]) -> Found:
        """An object that is known to exist, because another one refers to it."""
        found = self._objects[oid]
        assert isinstance(found, kind)
        return found

    def named(self, name: FullName) -> CatalogObject | None:
        return self._names.get(name)

    def role(self, name: str) -> Role | None:
        found = self.named(FullName(NameClass.ROLES, 0, name))
        return found if isinstance(found, Role) else None

    def database(self, name: str) -> Database | None:
        found = self.named(FullName(NameClass.DATABASES, 0, name))
        return found if isinstance(found, Database) else None

    def schema(self, database_oid: int, name: str) -> Schema | None:
        found = self.named(FullName(NameClass.SCHEMAS, database_oid, name))
        return found if isinstance(found, Schema) else None

    def subscription(self, database_oid: int, name: str) -> Subscription | None:
        found = self.named(FullName(NameClass.SUBSCRIPTIONS, database_oid, name))
        return found if isinstance(found, Subscription) else None

    def relation(self, schema_oid: int, name: str) -> Relation | None:
        found = self.named(FullName(NameClass.RELATIONS, schema_oid, name))
        return found if isinstance(found, Relation) else None

    def named_type(self, schema_oid: int, name: str) -> NamedType | None:
        found = self.named(FullName(NameClass.TYPES, schema_oid, name))
        return found if isinstance(found, NamedType) else None

    def domain(self, schema_oid: int, name: str) -> Domain | None:
        found = self.named(FullName(NameClass.TYPES, schema_oid, name))
        return found if isinstance(found, Domain) else None

    def installed(self, schema_oid: int, name: str) -> InstalledExtension | None:
        found = self.named(FullName(NameClass.EXTENSIONS, schema_oid, name))
        return found if isinstance(found, InstalledExtension) else None

    def collation(self, schema_oid: int, name: str) -> UserCollation | None:
        found = self.named(FullName(NameClass.COLLATIONS, schema_oid, name))
        return found if isinstance(found, UserCollation) else None

    def routines(self, name: str) -> list[Routine]:
        """In every schema of every database, oldest first."""
        return [self.require(oid, Routine) for oid in sorted(self._overloads.get(name, ()))]

    def dependents(self, oid: int) -> list[CatalogObject]:
        """The objects whose `references` include `oid`, oldest first."""
        return [self._objects[each] for each in sorted(self._dependents.get(oid, ()))]

    def children(self, oid: int) -> list[CatalogObject]:
        return [each for each in self.dependents(oid) if each.parent_oid == oid]

    def indexes(self, table_oid: int) -> list[Index]:
        dependents = self.dependents(table_oid)
        return [it for it in dependents if isinstance(it, Index) and it.table_oid == table_oid]

    def is_temporary(self, object: CatalogObject) -> bool:
        """A routine that uses a temporary object ends with that, in whichever schema it is."""
        used = map(self.get, references(object)) if isinstance(object, Routine) else ()
        return any(self._is_in_temporary_schema(each) for each in (object, *used) if each)

    def _is_in_temporary_schema(self, object: CatalogObject) -> bool:
        schema = object if isinstance(object, Schema) else self.get(object.parent_oid)
        return isinstance(schema, Schema) and schema.temporary
