"""A query: its WITH, its body, and the ORDER BY and LIMIT that any body can have."""

from ....values.errors import unsupported
from ...parse import syntax as s
from ..dispatch import statement
from ..names.scopes import Scope, SelectScope
from ..rows import OpenQuery
from .common_tables import with_common_tables
from .relations import query_namespace
from .select import select_rows
from .set_operations import set_operation
from .sources import from_clause
from .values import values_rows

_SELECT_ALL = s.Select((s.Target(s.Star()),))


@statement(s.Query)
def query(node: s.Query, scope: Scope) -> OpenQuery:
    return with_common_tables(node.with_, scope, lambda inner: _body(node, inner))


def _body(node: s.Query, scope: Scope) -> OpenQuery:
    select = SelectScope(scope)
    match node.body:
        case s.Select() as body:
            select.named_windows, select.locking = body.windows, node.locking
            return select_rows(node, body, from_clause(body.from_, select), select)
        case s.Values() as body:
            rows, alias = values_rows(body, scope), s.Alias("*VALUES*")
        case s.SetOperation() as body:
            if node.locking:
                raise unsupported(f"{node.locking[0].strength} with UNION/INTERSECT/EXCEPT")
            rows, alias = set_operation(body, scope), None
    if not (node.order_by or node.limit or node.offset):
        return rows
    source = select.add(query_namespace(rows, alias, scope.context))
    return select_rows(node, _SELECT_ALL, [source], select)
