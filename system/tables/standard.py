"""The views of `information_schema` on schemas, tables, columns, views and sequences."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from ...catalog.collations import full_name
from ...catalog.identities import identity_column
from ...catalog.objects import (
    FIRST_USER_OID,
    Attribute,
    Domain,
    Event,
    NameKind,
    Relation,
    Sequence,
    StoredSql,
    Table,
    Timing,
    View,
)
from ...planner.validate import check_option_of
from ...values.collations import Collation
from ...values.types import Type
from .. import type_facts
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import Inventory
from ..members import RelationColumn, RelationKind, own_columns, relation_kind
from ..rows import Cell, SystemRows, from_catalog, from_session, rows

_LISTED_KINDS = (RelationKind.TABLE, RelationKind.PARTITIONED, RelationKind.VIEW)
_SIZES: Mapping[str, Callable[[Type], str | int | None]] = {
    "character_maximum_length": type_facts.character_length,
    "character_octet_length": type_facts.octet_length,
    "numeric_precision": type_facts.numeric_precision,
    "numeric_precision_radix": type_facts.numeric_radix,
    "numeric_scale": type_facts.numeric_scale,
    "datetime_precision": type_facts.datetime_precision,
    "interval_type": type_facts.interval_type,
}

T = TypeVar("T")


def yes_or_no(truth: bool) -> str:
    return "YES" if truth else "NO"


def standard_type_name(type: Type) -> str:
    if type.element:
        return "ARRAY"
    return "USER-DEFINED" if type.oid >= FIRST_USER_OID else type.sql_name


def type_cells(role: str, db: Inventory, type: Callable[[T], Type]) -> dict[str, Cell[T]]:
    """The columns that name a type, which is as `pg_type` lists it."""
    return {
        "data_type": lambda it: standard_type_name(type(it)),
        f"{role}_catalog": db.database.name,
        f"{role}_schema": lambda it: db.name(db.type_schema(type(it))),
        f"{role}_name": lambda it: type(it).name,
    }


def size_cells(type: Callable[[T], Type]) -> dict[str, Cell[T]]:
    return {name: lambda it, fact=fact: fact(type(it)) for name, fact in _SIZES.items()}


def collation_cells(db: Inventory, of: Callable[[T], Collation | None]) -> dict[str, Cell[T]]:
    return {
        "collation_catalog": lambda it: of(it) and db.database.name,
        "collation_schema": lambda it: (own := of(it)) and full_name(own, db.reader)[0],
        "collation_name": lambda it: (own := of(it)) and full_name(own, db.reader)[1],
    }


def takes_null(attribute: Attribute, db: Inventory) -> str:
    domain = db.get(attribute.type.domain, Domain)
    return yes_or_no(not (attribute.refuses_null or (domain and domain.not_null)))


def listed_tables(db: Inventory) -> list[Relation]:
    return [each for each in db.relations if relation_kind(each) in _LISTED_KINDS]


def listed_columns(db: Inventory) -> list[RelationColumn]:
    listed = {each.oid for each in listed_tables(db)}
    return [each for each in db.columns if each.relation.oid in listed and not each.dropped]


@from_catalog("information_schema_catalog_name")
def catalog_name(db: Inventory) -> SystemRows:
    return rows([db.database.name], catalog_name=str)


@from_catalog("schemata")
def schemata(db: Inventory) -> SystemRows:
    return rows(
        db.schemas,
        catalog_name=db.database.name,
        schema_name=lambda it: it.name,
        schema_owner=lambda it: db.name(it.owner_oid),
    )


@from_catalog("tables")
def tables(db: Inventory) -> SystemRows:
    def table_type(relation: Relation) -> str:
        if db.catalog.is_temporary(relation):
            return "LOCAL TEMPORARY"
        return "VIEW" if relation_kind(relation) is RelationKind.VIEW else "BASE TABLE"

    return rows(
        listed_tables(db),
        table_type=table_type,
        is_insertable_into=lambda it: yes_or_no(bool(db.writable_columns(it))),
        is_typed="NO",
    ).naming("table", db, lambda it: it)


@from_catalog("columns")
def columns(db: Inventory) -> SystemRows:
    def type(column: RelationColumn) -> Type:
        return db.beneath_domain(column.attribute.type)

    def collation(column: RelationColumn) -> Collation | None:
        return column.attribute.collation

    def of_domain(fact: Callable[[Domain], str | None]) -> Cell[RelationColumn]:
        return lambda it: (domain := db.get(it.attribute.type.domain, Domain)) and fact(domain)

    def of_identity(
        fact: Callable[[Sequence], str | int], otherwise: str | None = None
    ) -> Cell[RelationColumn]:
        def cell(column: RelationColumn) -> str | None:
            sequence = db.identity_sequences.get((column.relation.oid, column.attribute.id))
            return str(fact(sequence)) if sequence else otherwise

        return cell

    return rows(
        listed_columns(db),
        column_name=lambda it: it.attribute.name,
        ordinal_position=lambda it: it.attribute.id,
        is_nullable=lambda it: takes_null(it.attribute, db),
        **type_cells("udt", db, type),
        **size_cells(type),
        **collation_cells(db, collation),
        domain_catalog=of_domain(lambda _: db.database.name),
        domain_schema=of_domain(lambda it: db.name(it.parent_oid)),
        domain_name=of_domain(lambda it: it.name),
        dtd_identifier=lambda it: str(it.attribute.id),
        is_self_referencing="NO",
        is_identity=lambda it: yes_or_no(it.attribute.identity is not None),
        identity_generation=lambda it: (
            (kind := it.attribute.identity) and kind.name.replace("_", " ")
        ),
        identity_start=of_identity(lambda it: it.start),
        identity_increment=of_identity(lambda it: it.increment),
        identity_maximum=of_identity(lambda it: it.maximum),
        identity_minimum=of_identity(lambda it: it.minimum),
        identity_cycle=of_identity(lambda it: yes_or_no(it.cycle), "NO"),
        is_generated=lambda it: "ALWAYS" if it.attribute.generated else "NEVER",
        is_updatable=lambda it: yes_or_no(
            isinstance(it.relation, Table)
            or it.attribute.id in (db.writable_columns(it.relation) or ())
        ),
    ).naming("table", db, lambda it: it.relation)


@from_session("columns")
def column_expressions(db: Inventory, context: SystemContext) -> SystemRows:
    definitions = Definitions(context)

    def shown(column: RelationColumn) -> str | None:
        if column.expression and isinstance(column.relation, Table | View):
            return definitions.column_expression(column.relation, column.attribute)
        return None

    return rows(
        listed_columns(db),
        column_default=lambda it: None if it.attribute.generated else shown(it),
        generation_expression=lambda it: it.attribute.generated and shown(it),
    )


@from_catalog("column_udt_usage")
def column_types(db: Inventory) -> SystemRows:
    return rows(
        listed_columns(db),
        udt_catalog=db.database.name,
        udt_schema=lambda it: db.name(db.type_schema(db.beneath_domain(it.attribute.type))),
        udt_name=lambda it: db.beneath_domain(it.attribute.type).name,
        column_name=lambda it: it.attribute.name,
    ).naming("table", db, lambda it: it.relation)


@from_catalog("column_column_usage")
def generated_from(db: Inventory) -> SystemRows:
    return rows(
        (
            (table, column, id)
            for table in db.all_of(Table)
            for column in table.columns
            if column.generated
            for id in own_columns(column.generated)
        ),
        column_name=lambda it: it[0].column(it[2]).name,
        dependent_column=lambda it: it[1].name,
    ).naming("table", db, lambda it: it[0])


def _check_option(view: Relation) -> str:
    option = check_option_of(view) if isinstance(view, View) else None
    return (option or "none").upper()


def _has_stand_in(view: Relation, event: Event) -> str:
    triggers = view.triggers if isinstance(view, View) else ()
    return yes_or_no(any(it.timing is Timing.INSTEAD_OF and event in it.events for it in triggers))


@from_session("views")
def views(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        (each for each in db.relations if relation_kind(each) is RelationKind.VIEW),
        view_definition=lambda it: Definitions(context).query(it.oid),
        check_option=_check_option,
        is_updatable=lambda it: yes_or_no(bool(db.writable_columns(it))),
        is_insertable_into=lambda it: yes_or_no(bool(db.writable_columns(it))),
        is_trigger_updatable=lambda it: _has_stand_in(it, Event.UPDATE),
        is_trigger_deletable=lambda it: _has_stand_in(it, Event.DELETE),
        is_trigger_insertable_into=lambda it: _has_stand_in(it, Event.INSERT),
    ).naming("table", db, lambda it: it)


def relations_used(
    db: Inventory, users: Iterable[tuple[T, StoredSql]]
) -> Iterator[tuple[T, Relation, list[RelationColumn]]]:
    """Each table or view that a user's SQL names, with the columns that it reads."""
    for user, stored in users:
        used: dict[int, set[int]] = {}
        for name in stored.names:
            if name.kind is NameKind.RELATION and name.oid >= FIRST_USER_OID:
                used.setdefault(name.oid, set()).update(name.used_columns)
        for oid, ids in used.items():
            if (source := db.relation(oid)) and relation_kind(source) in _LISTED_KINDS:
                yield user, source, [it for it in db.columns_of(source) if it.attribute.id in ids]


def _view_sources(db: Inventory) -> Iterator[tuple[View, Relation, list[RelationColumn]]]:
    return relations_used(db, ((each, each.query) for each in db.all_of(View)))


@from_catalog("view_table_usage")
def view_table_usage(db: Inventory) -> SystemRows:
    used = rows(_view_sources(db)).naming("view", db, lambda it: it[0])
    return used.naming("table", db, lambda it: it[1])


@from_catalog("view_column_usage")
def view_column_usage(db: Inventory) -> SystemRows:
    return (
        rows(
            ((view, each) for view, _, columns in _view_sources(db) for each in columns),
            column_name=lambda it: it[1].attribute.name,
        )
        .naming("view", db, lambda it: it[0])
        .naming("table", db, lambda it: it[1].relation)
    )


@from_catalog("sequences")
def sequences(db: Inventory) -> SystemRows:
    return rows(
        (each for each in db.all_of(Sequence) if not identity_column(each, db.reader)),
        data_type=lambda it: it.type.sql_name,
        numeric_precision=lambda it: type_facts.numeric_precision(it.type),
        numeric_precision_radix=2,
        numeric_scale=0,
        start_value=lambda it: str(it.start),
        minimum_value=lambda it: str(it.minimum),
        maximum_value=lambda it: str(it.maximum),
        increment=lambda it: str(it.increment),
        cycle_option=lambda it: yes_or_no(it.cycle),
    ).naming("sequence", db, lambda it: it)


@from_catalog("character_sets")
def character_sets(db: Inventory) -> SystemRows:
    return rows(
        ["UTF8"],
        character_set_name=str,
        character_repertoire="UCS",
        form_of_use=str,
        default_collate_catalog=db.database.name,
    )
