"""Types, the labels of enums, casts, and the configurations of text search."""

from collections.abc import Callable
from dataclasses import replace

from ...catalog.objects import (
    BOOTSTRAP_ROLE_OID,
    PG_CATALOG_OID,
    Domain,
    EnumType,
    RangeType,
)
from ...planner.deparse.names import is_true_array
from ...values.casts.lookup import declared_casts
from ...values.datum import Datum
from ...values.ranges import FAMILIES, family_of, is_multirange
from ...values.text_search.words import CONFIGURATIONS
from ...values.types import RECORD, UNKNOWN, Category, Type
from .. import type_facts
from ..acls import acl_column
from ..definitions import NodeTree
from ..inventory import Inventory
from ..routines import io_oid, numbered, routines_by_name
from ..rows import SystemRows, from_catalog, rows
from .operator_classes import class_oid

_KINDS = {Category.ENUM: "e", Category.COMPOSITE: "c"}


@from_catalog("pg_type")
def types(db: Inventory) -> SystemRows:
    def of_domain(fact: Callable[[Domain], Datum], otherwise: Datum) -> Callable[[Type], Datum]:
        return lambda it: fact(domain) if (domain := db.get(it.oid, Domain)) else otherwise

    def held(type: Type) -> Type:
        """What its values are stored as."""
        if domain := db.get(type.oid, Domain):
            return held(db.declared_type(domain.base))
        return replace(type, element=held(type.element)) if type.element else type

    def collation(type: Type) -> int:
        if domain := db.get((type.element or type).oid, Domain):
            return type_facts.collation(domain.base, domain.collation)
        return type_facts.collation(type)

    def codec(job: str) -> Callable[[Type], int]:
        """A domain is written as its base type is."""

        def oid(type: Type) -> int:
            if (domain := db.get(type.oid, Domain)) is None:
                return io_oid(type, job)
            if job in ("in", "recv"):
                return _built_in(f"domain_{job}")
            return oid(db.declared_type(domain.base))

        return oid

    return rows(
        db.types.values(),
        oid=lambda it: it.oid,
        typname=lambda it: it.name,
        typnamespace=db.type_schema,
        typowner=lambda it: home.owner_oid if (home := db.type_home(it)) else BOOTSTRAP_ROLE_OID,
        typlen=lambda it: it.size,
        typbyval=type_facts.by_value,
        typtype=lambda it: "d" if db.get(it.oid, Domain) else _kind(it),
        typcategory=lambda it: Category.PSEUDO if _is_record_array(it) else held(it).category,
        typispreferred=lambda it: it.preferred,
        typisdefined=True,
        typdelim=",",
        typrelid=lambda it: home.oid if _kind(it) == "c" and (home := db.type_home(it)) else 0,
        typsubscript=lambda it: _built_in("array_subscript_handler") if it.element else 0,
        typelem=lambda it: it.element.oid if it.element else 0,
        typarray=lambda it: it.array_oid,
        typinput=codec("in"),
        typoutput=codec("out"),
        typreceive=codec("recv"),
        typsend=codec("send"),
        typalign=lambda it: type_facts.alignment(held(it)),
        typstorage=lambda it: type_facts.storage(held(it)),
        typnotnull=of_domain(lambda it: it.not_null is not None, False),
        typbasetype=of_domain(lambda it: db.declared_type(it.base).oid, 0),
        typtypmod=of_domain(lambda it: -1 if it.base.domain else it.base.modifier, -1),
        typndims=of_domain(lambda it: int(bool(db.declared_type(it.base).element)), 0),
        typdefaultbin=of_domain(lambda it: it.default and NodeTree.DEFAULT.of(it.oid, 1), None),
        typdefault=of_domain(lambda it: it.default and it.default.text, None),
        typcollation=collation,
        typacl=lambda it: acl_column(
            db.get(it.oid, EnumType) or db.get(it.oid, RangeType) or db.get(it.oid, Domain), db
        ),
    )


def _built_in(name: str) -> int:
    return routines_by_name()[name][0]


def _is_record_array(type: Type) -> bool:
    return is_true_array(type) and type.oid == RECORD.array_oid


def _kind(type: Type) -> str:
    if type.category is Category.PSEUDO or type.is_a(UNKNOWN) or _is_record_array(type):
        return "p"
    if type.category is Category.RANGE:
        return "m" if is_multirange(type) else "r"
    return _KINDS.get(type.category, "b")


@from_catalog("pg_enum")
def labels(db: Inventory) -> SystemRows:
    return rows(
        ((enum, place) for enum in db.all_of(EnumType) for place in range(len(enum.labels))),
        oid=lambda it: db.member_oids.label(*it),
        enumtypid=lambda it: it[0].oid,
        enumsortorder=lambda it: it[1] + 1.0,
        enumlabel=lambda it: it[0].labels[it[1]],
    )


@from_catalog("pg_range")
def ranges(db: Inventory) -> SystemRows:
    made = (family_of(each.created) for each in db.all_of(RangeType) if each.oid == each.range_oid)
    return rows(
        (*FAMILIES, *made),
        rngsubtype=lambda it: db.declared_type(it[0]).oid,
        rngsubopc=lambda it: class_oid("btree", None, it[0]),
        rngcollation=lambda it: type_facts.collation(
            it[0], (own := db.get(it[1].oid, RangeType)) and own.collation
        ),
        rngtypid=lambda it: it[1].oid,
        rngmultitypid=lambda it: it[2].oid,
    )


@from_catalog("pg_ts_config")
def search_configurations(db: Inventory) -> SystemRows:
    return rows(
        CONFIGURATIONS,
        oid=int,
        cfgname=CONFIGURATIONS.get,
        cfgnamespace=PG_CATALOG_OID,
        cfgowner=BOOTSTRAP_ROLE_OID,
    )


@from_catalog("pg_cast")
def casts(db: Inventory) -> SystemRows:
    listed = (pair for pair in declared_casts() if all(each in db.types for each in pair))
    pairs = numbered((str(pair), pair) for pair in listed)
    return rows(
        pairs,
        oid=int,
        castsource=lambda it: pairs[it][0],
        casttarget=lambda it: pairs[it][1],
        castcontext=lambda it: declared_casts()[pairs[it]].context.name[0].lower(),
        castmethod="f",
    )
