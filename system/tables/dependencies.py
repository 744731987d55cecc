"""`pg_depend`: which object needs which, and which goes when another is dropped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from ...catalog.identities import identity_column
from ...catalog.objects import (
    FIRST_USER_OID,
    Attribute,
    Check,
    Domain,
    ForeignKey,
    Index,
    InstalledExtension,
    NameKind,
    RangeType,
    Routine,
    Sequence,
    StoredSql,
    Table,
    UserCollation,
    View,
)
from ...catalog.references import collations_of, routine_sql, routine_types
from ...values.ranges import family_of
from ..builtins import catalog_table
from ..inventory import Inventory
from ..members import (
    CatalogAddress,
    RelationColumn,
    TableConstraint,
    index_expressions,
    own_columns,
)
from ..rows import SystemRows, from_catalog, rows
from .operator_classes import listed_classes


class _Kind(StrEnum):
    NORMAL = "n"
    AUTOMATIC = "a"
    INTERNAL = "i"
    EXTENSION = "e"
    PARTITION = "P"


@dataclass(frozen=True, slots=True)
class _Dependency:
    dependent: CatalogAddress
    needed: CatalogAddress
    kind: _Kind = _Kind.NORMAL


@from_catalog("pg_depend")
def dependencies(db: Inventory) -> SystemRows:
    return rows(
        dict.fromkeys(_all(db)),
        classid=lambda it: catalog_table(it.dependent.catalog).oid,
        objid=lambda it: it.dependent.oid,
        objsubid=lambda it: it.dependent.column,
        refclassid=lambda it: catalog_table(it.needed.catalog).oid,
        refobjid=lambda it: it.needed.oid,
        refobjsubid=lambda it: it.needed.column,
        deptype=lambda it: it.kind,
    )


def _all(db: Inventory) -> Iterator[_Dependency]:
    for enum in db.user_types:
        address = CatalogAddress("pg_type", enum.oid)
        yield _Dependency(address, CatalogAddress("pg_namespace", enum.parent_oid))
        yield _Dependency(CatalogAddress("pg_type", enum.array_oid), address, _Kind.INTERNAL)
    for domain in db.all_of(Domain):
        address = CatalogAddress("pg_type", domain.oid)
        base = db.declared_type(domain.base).oid
        if base >= FIRST_USER_OID:
            yield _Dependency(address, CatalogAddress("pg_type", base))
        yield from _on_names(address, domain.default)
        yield from _on_collations(address, domain.as_table.columns)
    for each in db.domain_constraints:
        address = CatalogAddress("pg_constraint", each.oid)
        yield _Dependency(address, CatalogAddress("pg_type", each.table.oid), _Kind.AUTOMATIC)
        if isinstance(check := each.definition, Check):
            named = _on_names(address, check.condition)
            yield from (it for it in named if it.needed.oid != each.table.oid)
    for each in db.all_of(RangeType):
        address, subtype = CatalogAddress("pg_type", each.oid), family_of(each.created)[0]
        if each.oid != each.range_oid:
            yield _Dependency(address, CatalogAddress("pg_type", each.range_oid), _Kind.INTERNAL)
        elif (oid := db.declared_type(subtype).oid) >= FIRST_USER_OID:
            yield _Dependency(address, CatalogAddress("pg_type", oid))
        yield from _on_collations(address, [each])
    for collation in db.all_of(UserCollation):
        address = CatalogAddress("pg_collation", collation.oid)
        yield _Dependency(address, CatalogAddress("pg_namespace", collation.parent_oid))
    for extension in db.all_of(InstalledExtension):
        address = CatalogAddress("pg_extension", extension.oid)
        yield _Dependency(address, CatalogAddress("pg_namespace", extension.parent_oid))
    for type, extension in db.extension_types.items():
        address = CatalogAddress("pg_extension", extension.oid)
        yield _Dependency(CatalogAddress("pg_type", type.oid), address, _Kind.EXTENSION)
    for each in listed_classes(db):
        if each.extension:
            address = CatalogAddress("pg_extension", each.extension.oid)
            for catalog, oid in (("pg_opclass", each.oid), ("pg_opfamily", each.family_oid)):
                yield _Dependency(CatalogAddress(catalog, oid), address, _Kind.EXTENSION)
    for oid, type in db.row_types.items():
        address = CatalogAddress("pg_type", type.oid)
        yield _Dependency(address, CatalogAddress("pg_class", oid), _Kind.INTERNAL)
        yield _Dependency(CatalogAddress("pg_type", type.array_oid), address, _Kind.INTERNAL)
    for relation in db.relations:
        address = CatalogAddress("pg_class", relation.oid)
        if isinstance(relation, Index):
            yield from _of_index(relation, db)
        elif relation.oid >= FIRST_USER_OID:
            yield _Dependency(address, CatalogAddress("pg_namespace", relation.parent_oid))
        for parent in db.parents(relation):
            kind = _Kind.AUTOMATIC if parent.partitioning else _Kind.NORMAL
            yield _Dependency(address, CatalogAddress("pg_class", parent.oid), kind)
        if isinstance(relation, Sequence) and (owner := relation.owned_by):
            kind = _Kind.INTERNAL if identity_column(relation, db.reader) else _Kind.AUTOMATIC
            yield _Dependency(address, CatalogAddress("pg_class", *owner), kind)
    for view in db.with_queries:
        rule = CatalogAddress("pg_rewrite", db.member_oids.rule(view))
        yield _Dependency(rule, CatalogAddress("pg_class", view.oid), _Kind.INTERNAL)
        yield from _on_names(rule, view.query)
    for table, trigger in db.triggers:
        address = CatalogAddress("pg_trigger", trigger.oid)
        yield _Dependency(address, CatalogAddress("pg_class", table.oid), _Kind.AUTOMATIC)
        yield _Dependency(address, CatalogAddress("pg_proc", trigger.function_oid))
        yield from _on_names(address, trigger.when)
        for parent in db.parents(table) if trigger.inherited else ():
            origin = next(each for each in parent.triggers if each.name == trigger.name)
            yield _Dependency(address, CatalogAddress("pg_trigger", origin.oid), _Kind.PARTITION)
    for table, policy in db.policies:
        address = CatalogAddress("pg_policy", policy.oid)
        yield _Dependency(address, CatalogAddress("pg_class", table.oid), _Kind.AUTOMATIC)
        for stored in (policy.using, policy.check):
            yield from _on_names(address, stored)
    for routine in db.all_of(Routine):
        address = CatalogAddress("pg_proc", routine.oid)
        yield _Dependency(address, CatalogAddress("pg_namespace", routine.parent_oid))
        for oid in routine_types(routine):
            yield _Dependency(
                address,
                CatalogAddress("pg_type", db.row_types[oid].oid if oid in db.row_types else oid),
            )
        for stored in routine_sql(routine):
            yield from _on_names(address, stored)
    for column in db.columns:
        yield from _of_column(column, db)
    for constraint in db.constraints:
        yield from _of_constraint(constraint, db)


def _on_columns(
    dependent: CatalogAddress, table_oid: int, columns: Iterable[int], kind: _Kind = _Kind.NORMAL
) -> Iterator[_Dependency]:
    """On the whole table, if no column is used."""
    for id in tuple(columns) or (0,):
        yield _Dependency(dependent, CatalogAddress("pg_class", table_oid, id), kind)


def _on_collations(
    dependent: CatalogAddress, columns: Iterable[Attribute | RangeType]
) -> Iterator[_Dependency]:
    for oid in collations_of(columns):
        yield _Dependency(dependent, CatalogAddress("pg_collation", oid))


def _on_names(dependent: CatalogAddress, stored: StoredSql | None) -> Iterator[_Dependency]:
    for name in stored.names if stored else ():
        if name.oid < FIRST_USER_OID:
            continue
        if name.kind is NameKind.TYPE:
            yield _Dependency(dependent, CatalogAddress("pg_type", name.oid))
        elif name.kind is NameKind.COLLATION:
            yield _Dependency(dependent, CatalogAddress("pg_collation", name.oid))
        elif name.kind is NameKind.EXTENSION:
            yield _Dependency(dependent, CatalogAddress("pg_extension", name.oid))
        elif name.kind is NameKind.ROUTINE:
            yield _Dependency(dependent, CatalogAddress("pg_proc", name.oid))
        elif name.written or name.used_columns:
            yield from _on_columns(dependent, name.oid, name.used_columns)


def _of_index(index: Index, db: Inventory) -> Iterator[_Dependency]:
    address = CatalogAddress("pg_class", index.oid)
    if key := db.keys_by_index.get(index.oid):
        yield _Dependency(address, CatalogAddress("pg_constraint", key.oid), _Kind.INTERNAL)
        return
    columns = [each.column for each in index.columns if isinstance(each.column, int)]
    columns += index.include
    for stored in filter(None, (*index_expressions(index), index.predicate)):
        columns += own_columns(stored)
        called = (each for each in stored.names if each.kind is NameKind.ROUTINE)
        yield from (_Dependency(address, CatalogAddress("pg_proc", each.oid)) for each in called)
    yield from _on_columns(address, index.table_oid, columns, _Kind.AUTOMATIC)


def _of_column(column: RelationColumn, db: Inventory) -> Iterator[_Dependency]:
    relation, attribute = column.relation, column.attribute
    yield from _on_collations(CatalogAddress("pg_class", relation.oid, attribute.id), [attribute])
    if (type := db.declared_type(attribute.type)).oid >= FIRST_USER_OID and not isinstance(
        relation, Index
    ):
        address = CatalogAddress("pg_class", relation.oid, attribute.id)
        yield _Dependency(address, CatalogAddress("pg_type", type.oid))
    if column.expression and isinstance(relation, Table | View):
        default = CatalogAddress("pg_attrdef", db.member_oids.default(relation, attribute))
        kind = _Kind.INTERNAL if attribute.generated else _Kind.AUTOMATIC
        yield from _on_columns(default, relation.oid, [attribute.id], kind)
        yield from _on_names(default, column.expression)


def _of_constraint(constraint: TableConstraint, db: Inventory) -> Iterator[_Dependency]:
    address = CatalogAddress("pg_constraint", constraint.oid)
    yield from _on_columns(address, constraint.table.oid, constraint.columns, _Kind.AUTOMATIC)
    match constraint.definition:
        case Check(condition=condition):
            yield from _on_names(address, condition)
        case ForeignKey() as key:
            yield from _on_columns(address, key.target_oid, key.target_columns)
            yield _Dependency(address, CatalogAddress("pg_class", db.referenced_index(key)))
        case _:
            pass
