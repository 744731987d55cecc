"""The keys of an ORDER BY, wherever it stands."""

from ...parse import syntax as s
from ...plan.expressions import Expr, SortKey
from ..collating import for_order, require_one_collation
from ..context import Context
from ..types.coercion import resolved
from ..types.comparisons import check_sortable


def sort_key(node: s.SortKey, value: Expr, context: Context) -> SortKey:
    value = resolved(value, context)
    check_sortable(value)
    require_one_collation(value)
    nulls_first = node.descending if node.nulls_first is None else node.nulls_first
    ordered = value if node.by_bytes else for_order(value, context.resolver.catalog)
    return SortKey(ordered, node.descending, nulls_first)
