"""What a column or a domain takes from the domains that it is declared over."""

from ..values.collations import Collation
from ..values.types import Type
from .objects import Attribute, Domain, StoredSql
from .reader import CatalogReader


def lineage(oid: int, catalog: CatalogReader) -> list[Domain]:
    """The domain with this OID, if there is one, and then those beneath it."""
    domain = catalog.object(oid) if oid else None
    return [domain, *lineage(domain.base.domain, catalog)] if isinstance(domain, Domain) else []


def domain_collation(type: Type, catalog: CatalogReader) -> Collation | None:
    """That of the domain that `type`, or its element, is declared as."""
    own, element = type.domains
    return next((each.collation for each in lineage(own or element, catalog)), None)


def effective_default(attribute: Attribute, catalog: CatalogReader) -> StoredSql | None:
    if attribute.default or not attribute.type.domain:
        return attribute.default
    return lineage(attribute.type.domain, catalog)[0].default


def listed_domain(type: Type, catalog: CatalogReader) -> int:
    """The OID of the domain, or of the array of a domain, that `type` is declared as. Or else 0."""
    if type.domain or type.element is None:
        return type.domain
    return next((each.array_oid for each in lineage(type.element.domain, catalog)), 0)
