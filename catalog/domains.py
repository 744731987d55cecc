"""What a column or a domain takes from the domains that it is declared over."""

from .objects import Attribute, Domain, StoredSql
from .reader import CatalogReader


def lineage(oid: int, catalog: CatalogReader) -> list[Domain]:
    """The domain with this OID, if there is one, and then those beneath it."""
    domain = catalog.object(oid) if oid else None
    return [domain, *lineage(domain.base_domain, catalog)] if isinstance(domain, Domain) else []


def effective_default(attribute: Attribute, catalog: CatalogReader) -> StoredSql | None:
    if attribute.default or not attribute.domain:
        return attribute.default
    return lineage(attribute.domain, catalog)[0].default
