"""The names of relations and types, as short as the search path allows."""

from dataclasses import replace

from ...catalog.objects import FIRST_USER_OID, CatalogObject, Domain, Routine, Schema, is_users
from ...catalog.reader import CatalogReader
from ...values.extensions import EXTENSION_TYPES
from ...values.functions import overloads
from ...values.numeric import precision_and_scale
from ...values.temporal.modifiers import interval_modifier_text
from ...values.types import BIT, BPCHAR, INTERVAL, NUMERIC, VARCHAR, Type
from ..parse import quote_identifier

LENGTH_HEADER = 4
"""What the modifier of a string type adds to its length."""


def qualified_name(object: CatalogObject, catalog: CatalogReader) -> str:
    schema = catalog.object(object.parent_oid)
    assert isinstance(schema, Schema)
    is_own_temporary = schema.temporary and catalog.schema("pg_temp") is schema
    prefix = "pg_temp" if is_own_temporary else quote_identifier(schema.name)
    return f"{prefix}.{quote_identifier(object.name)}"


def is_visible(relation: CatalogObject, catalog: CatalogReader) -> bool:
    found = catalog.relation((relation.name,))
    return found is not None and found.oid == relation.oid


def relation_name(relation: CatalogObject, catalog: CatalogReader) -> str:
    visible = is_visible(relation, catalog)
    return quote_identifier(relation.name) if visible else qualified_name(relation, catalog)


def routine_name(routine: Routine, catalog: CatalogReader) -> str:
    """Bare, unless the search path does not reach it or another takes its place."""
    namesakes = (
        it for it in catalog.routines((routine.name,)) if it.signature == routine.signature
    )
    inputs = tuple(each.type for each in routine.inputs)
    is_hidden = any(each.parameters == inputs for each in overloads(routine.name))
    if not is_hidden and next((each.oid for each in namesakes), None) == routine.oid:
        return quote_identifier(routine.name)
    return qualified_name(routine, catalog)


def domain_name(domain: Domain, catalog: CatalogReader) -> str:
    visible = catalog.domain((domain.name,)) == domain
    return quote_identifier(domain.name) if visible else qualified_name(domain, catalog)


def member_name(name: str, extension: str, catalog: CatalogReader, *, is_visible: bool) -> str:
    """The name of an extension's function or type."""
    if is_visible or (installed := catalog.installed(extension)) is None:
        return name
    return qualified_name(replace(installed, name=name), catalog)


def is_true_array(type: Type) -> bool:
    """`int2vector` has elements too, but is not the array type of anything."""
    return type.element is not None and type.element.array_oid == type.oid


def type_name(type: Type, catalog: CatalogReader) -> str:
    """The name that reads back as `type` with its modifier."""
    if type.domain and isinstance(domain := catalog.object(type.domain), Domain):
        return domain_name(domain, catalog)
    if type.element and is_true_array(type):
        return f"{type_name(type.element, catalog)}[]"
    if type.relation_oid and (relation := catalog.object(type.relation_oid)):
        return relation_name(relation, catalog)
    if not is_users(type.oid) and type.name in EXTENSION_TYPES:
        visible = catalog.type((type.name,)) == type
        return member_name(type.name, EXTENSION_TYPES[type.name][1], catalog, is_visible=visible)
    if type.oid >= FIRST_USER_OID and (enum := catalog.object(type.oid)):
        if isinstance(enum, Domain):
            return domain_name(enum, catalog)
        found = catalog.type((enum.name,))
        visible = found is not None and found.is_a(type)
        return quote_identifier(enum.name) if visible else qualified_name(enum, catalog)
    return format_type(type)


def format_type(type: Type) -> str:
    """The name with its modifier, and never with a schema: for a message."""
    if type.element and is_true_array(type):
        return f"{format_type(type.element)}[]"
    if type.modifier < 0:
        # A bare `character` would mean `character(1)`, and so would a bare `bit`.
        return quote_identifier(type.name) if type.is_a(BPCHAR, BIT) else type.sql_name
    return _with_modifier(type)


def plain_type_name(type: Type, catalog: CatalogReader) -> str:
    """The name of the type whatever its modifier, as `regtype` shows it."""
    if (type.element or type).is_a(BPCHAR, BIT) and not any(type.domains):
        return type.sql_name
    return type_name(type.unmodified, catalog)


def _with_modifier(type: Type) -> str:
    if type.is_a(BPCHAR, VARCHAR):
        length = type.modifier - LENGTH_HEADER
        return f"{type.sql_name}({length})" if length > 0 else type.sql_name
    if type.is_a(NUMERIC):
        return "numeric({},{})".format(*precision_and_scale(type.modifier))
    if type.is_a(INTERVAL):
        return f"interval{interval_modifier_text(type.modifier)}"
    first, with_, zone = type.sql_name.partition(" with")
    return f"{first}({type.modifier}){with_}{zone}"
