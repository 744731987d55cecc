"""How SQL names a collation today."""

from ..values.collations import Collation, builtin_collations
from ..values.quoting import quote_identifier
from .objects import Schema, UserCollation
from .reader import CatalogReader


def collation_by_oid(oid: int, catalog: CatalogReader) -> Collation | None:
    if isinstance(own := catalog.object(oid), UserCollation):
        return own.collation
    return next((each for each in builtin_collations().values() if each.oid == oid), None)


def full_name(collation: Collation, catalog: CatalogReader) -> tuple[str, str]:
    """Its schema's name and its own."""
    own = catalog.object(collation.oid)
    schema = catalog.object(own.parent_oid) if isinstance(own, UserCollation) else None
    if own and isinstance(schema, Schema):
        return schema.name, own.name
    return "pg_catalog", collation.name


def collation_name(collation: Collation, catalog: CatalogReader) -> str:
    """Quoted, and with its schema unless the search path finds it."""
    name = full_name(collation, catalog)
    is_visible = catalog.collation(name[1:]) == collation
    return ".".join(map(quote_identifier, name[1:] if is_visible else name))
