"""The validator: from a syntax tree to a typed plan, or to the error that says what is wrong."""

from . import expressions, queries, writes
from .collating import equality_type
from .collation import collation_of
from .constants import Constants, carried_over
from .expressions.collations import check_collation
from .resolver import Resolver
from .results import Access, BoundExpression, BoundQuery, Command, Validated
from .statements import (
    bind_statements,
    for_clients,
    insert_from,
    partition_key_types,
    read_expression,
    read_in_domain,
    read_query,
    read_view,
    resolve_declared_type,
    resolve_type,
    scan_table,
    validate,
    validate_row_expression,
    validate_value,
)
from .stored.binding import (
    bind_check,
    bind_default,
    bind_generated,
    bind_index_expression,
    bind_policy,
    bind_query,
)
from .stored.names import named_columns
from .stored.policies import require_row_security_on
from .stored.triggers import bind_when, read_when, version_columns
from .types.overloads import instantiate, is_polymorphic
from .variables import Variables
from .writes.updatable import writable_columns
from .writes.views import check_option_of

__all__ = [
    "Access",
    "BoundExpression",
    "BoundQuery",
    "Command",
    "Constants",
    "Resolver",
    "Validated",
    "Variables",
    "bind_check",
    "bind_default",
    "bind_generated",
    "bind_index_expression",
    "bind_policy",
    "bind_query",
    "bind_statements",
    "bind_when",
    "carried_over",
    "check_collation",
    "check_option_of",
    "collation_of",
    "equality_type",
    "expressions",
    "for_clients",
    "insert_from",
    "instantiate",
    "is_polymorphic",
    "named_columns",
    "partition_key_types",
    "queries",
    "read_expression",
    "read_in_domain",
    "read_query",
    "read_view",
    "read_when",
    "require_row_security_on",
    "resolve_declared_type",
    "resolve_type",
    "scan_table",
    "validate",
    "validate_row_expression",
    "validate_value",
    "version_columns",
    "writable_columns",
    "writes",
]
