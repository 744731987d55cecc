"""What is known about a plan's rows without reading any. Every rule learns it from here."""

from dataclasses import dataclass

from ...catalog.reader import CatalogReader
from ...values.environment import Environment
from . import dependencies, keys, nulls, predicates


@dataclass(frozen=True, slots=True)
class Facts:
    """What a rule may consult. Each derivation is remembered on the node that it is about."""

    catalog: CatalogReader
    environment: Environment

    known_predicates = staticmethod(predicates.known_predicates)
    constants = staticmethod(predicates.constants)
    constant_value = staticmethod(predicates.constant_value)
    why_not_constant = staticmethod(predicates.why_not_constant)
    not_null = staticmethod(nulls.not_null)
    is_unique = staticmethod(keys.is_unique)
    is_determined = staticmethod(dependencies.is_determined)
    matches_once = staticmethod(keys.matches_once)
    row_bound = staticmethod(keys.row_bound)
