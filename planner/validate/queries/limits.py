"""LIMIT, OFFSET and FETCH FIRST ... WITH TIES."""

from dataclasses import dataclass

from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin
from ....values.types import INT8
from ...parse import syntax as s
from ...plan.expressions import Call, Coalesce, Compare, Comparison, Expr, IsNull, Literal, Or
from ...plan.operators import Filter, Limit, Plan, Sort
from ...plan.properties import is_volatile
from ..building import can_repeat, only_if
from ..dispatch import validate_expression
from ..expressions.windows import check_no_columns
from ..names.clauses import Clause
from ..names.scopes import ClauseScope
from ..types.coercion import as_argument, folded
from .ordering import Ordering, computed, numbered

_ZERO = Literal(0, INT8)


@dataclass(frozen=True, slots=True)
class RowLimit:
    count: Expr | None
    offset: Expr | None
    with_ties: bool

    def apply(self, plan: Plan, values: list[Expr], ordering: Ordering) -> tuple[Plan, list[Expr]]:
        if self.offset and any(map(is_volatile, values)):
            # The rows that are skipped have their effects too, such as drawing from a sequence.
            plan, values = computed(plan, values, set())
        if not (self.with_ties and self.count):
            return Limit(plan, self.count, self.offset), values
        keys, last = ordering.sort_keys(values), self.count
        if self.offset:
            last = Call(
                builtin("+", INT8, INT8), (last, Coalesce((self.offset, _ZERO), INT8)), INT8
            )
        plan, rank = numbered(plan.input if isinstance(plan, Sort) else plan, "rank", (), keys)
        plan = Filter(plan, Or((IsNull(self.count), Compare(Comparison.LE, rank, last))))
        # The rank has done the counting, but for a count that allows no row or is an error.
        count = only_if(Compare(Comparison.LE, self.count, _ZERO), self.count)
        return Limit(Sort(plan, keys), count, self.offset), values


def limit_of(query: s.Query, scope: ClauseScope) -> RowLimit | None:
    offset = _row_count(query.offset, scope.within(Clause.OFFSET))
    count = _row_count(query.limit, scope.within(Clause.LIMIT))
    if query.with_ties:
        if query.limit == s.Literal(s.LiteralKind.NULL):
            message = "row count cannot be null in FETCH FIRST ... WITH TIES clause"
            raise SqlError(SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, message)
        if any(each.wait is s.LockWait.SKIP_LOCKED for each in query.locking):
            message = "SKIP LOCKED and WITH TIES options cannot be used together"
            raise SqlError(SqlState.SYNTAX_ERROR, message)
        if not all(can_repeat(each) for each in (count, offset) if each):
            raise unsupported("WITH TIES with a volatile count or one from a subquery")
    return RowLimit(count, offset, query.with_ties) if count or offset else None


def _row_count(node: s.Expression | None, scope: ClauseScope) -> Expr | None:
    if node is None:
        return None
    construct = scope.clause.value
    value = as_argument(validate_expression(node, scope), INT8, construct, scope.context)
    check_no_columns(value, construct, scope)
    return folded(value)
