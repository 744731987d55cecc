"""SELECT: reads each clause in its scope, then stacks the operators in SQL's order."""

from collections.abc import Sequence

from ...parse import syntax as s
from ...plan.expressions import Expr
from ...plan.operators import Filter, Plan
from ..expressions.predicates import condition
from ..expressions.windows import named_definitions, window_parts
from ..names.clauses import Clause
from ..names.namespaces import SourceNamespace
from ..names.scopes import ClauseScope, SelectScope
from ..rows import OpenQuery
from .aggregation import AggregatedQuery, group_by
from .locking import row_locks, with_locks
from .ordering import limit_of, ordering_of
from .select_list import GroupByScope, SelectList
from .set_returning import with_set_calls
from .sources import cross_product
from .windowing import with_windows


def select_rows(
    query: s.Query, node: s.Select, sources: Sequence[SourceNamespace], select: SelectScope
) -> OpenQuery:
    scope = select.clause(Clause.SELECT, sources)
    named_windows = named_definitions(node.windows)
    items = SelectList(node.targets, scope)
    if transcript := scope.context.transcript:
        transcript.note_select(query, items)
    where = optional_condition(node.where, scope.within(Clause.WHERE))
    having = optional_condition(node.having, scope.within(Clause.HAVING))
    ordering = ordering_of(query, node, items)
    grouping = group_by(node, GroupByScope(items))
    limit = limit_of(query, scope)
    for each in named_windows:
        window_parts(each, scope)
    locks = row_locks(node, sources, items)

    plan, values, windows = filtered(cross_product(sources), where), items.values, select.windows
    if node.group_by or having or select.aggregates or select.groupings:
        aggregation = AggregatedQuery(grouping, select)
        values = aggregation.items_above(values)
        windows = [aggregation.window_above(each) for each in windows]
        having = having and aggregation.above(having)
        plan = filtered(aggregation.plan(plan), having)
    plan, values = with_windows(plan, windows, values)
    plan, values = ordering.apply(plan, values)
    plan = with_locks(plan, locks, values)
    if select.has_set_calls:
        plan, values = with_set_calls(plan, values)
    if limit:
        plan, values = limit.apply(plan, values, ordering)
    return OpenQuery(plan, tuple(items.targets)).with_values(values[: len(items.targets)])


def optional_condition(node: s.Expression | None, scope: ClauseScope) -> Expr | None:
    construct = "WHEN" if scope.clause is Clause.MERGE_WHEN else scope.clause.value
    return node and condition(node, scope, construct)


def filtered(plan: Plan, condition: Expr | None) -> Plan:
    return plan if condition is None else Filter(plan, condition)
