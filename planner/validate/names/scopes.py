"""Scopes: which names are visible where. Each chains to the one around it.

    CatalogScope > WithScope > SelectScope > ClauseScope > (a subquery's scopes) ...

A `SelectScope` shows no columns itself, because each of its clauses sees other ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from ...parse import syntax as s
from ...plan.expressions import AggregateCall, Column, Expr, SortKey, WindowCall
from ...plan.properties import free_columns
from ..context import Context
from .clauses import Clause
from .namespaces import Namespace, QueryNamespace

N = TypeVar("N", bound=Namespace)


class CommonTable(Protocol):
    """A query that WITH has named."""

    def reference(self, node: s.TableRef) -> QueryNamespace: ...


class Scope:
    def __init__(self, context: Context, parent: Scope | None) -> None:
        self.context = context
        self.parent = parent

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def clauses(self) -> Iterator[ClauseScope]:
        """For this query and each one around it, the clause that leads here."""
        return (each for each in self.chain() if isinstance(each, ClauseScope))

    def common_table(self, name: str) -> CommonTable | None:
        for scope in self.chain():
            if isinstance(scope, WithScope) and name in scope.tables:
                return scope.tables[name]
        return None


class CatalogScope(Scope):
    """The outermost scope of a statement, or of a view's query: only the catalog's names."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, None)


class WithScope(Scope):
    def __init__(self, parent: Scope) -> None:
        super().__init__(parent.context, parent)
        self.tables: dict[str, CommonTable] = {}
        self.open_tables: list[str] = []
        """Those being validated, the innermost last."""


@dataclass(frozen=True, slots=True)
class WindowUse:
    column: Column
    call: WindowCall
    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]


class SelectScope(Scope):
    """One query level. It collects the calls that its operators will compute.

    An expression holds only a reference to the result of such a call, so an aggregate that a
    subquery makes for an outer query is a correlation like any other.
    """

    def __init__(self, parent: Scope) -> None:
        super().__init__(parent.context, parent)
        self.namespaces: list[Namespace] = []
        """Every one of this level, visible or not."""
        self.named_windows: Sequence[s.NamedWindow] = ()
        self.locking: Sequence[s.Locking] = ()
        self.aggregates: dict[Column, AggregateCall] = {}
        self.aggregate_columns: dict[Expr, Column] = {}
        """The same by their written forms, for those that a second call may share."""
        self.groupings: dict[Column, tuple[Expr, ...]] = {}
        """The arguments of each call of GROUPING()."""
        self.windows: list[WindowUse] = []
        self.has_set_calls = False
        self.subquery_labels: dict[int, str] = {}
        """The name of each scalar subquery's column, by its position in the text."""
        self.merge_action: Expr | None = None

    def clause(self, clause: Clause, visible: Sequence[Namespace] = ()) -> ClauseScope:
        return ClauseScope(self, clause, visible)

    def add(self, namespace: N) -> N:
        self.namespaces.append(namespace)
        return namespace

    def owner(self, column: Column) -> Namespace | None:
        return next((each for each in self.namespaces if each.column_name(column)), None)

    def has_aggregate(self, expression: Expr) -> bool:
        return any(c in self.aggregates or c in self.groupings for c in free_columns(expression))

    def has_window(self, expression: Expr) -> bool:
        read = free_columns(expression)
        return any(each.column in read for each in self.windows)

    def has_column(self, expression: Expr) -> bool:
        return any(map(self.owner, free_columns(expression)))


class ClauseScope(Scope):
    """WHERE, HAVING, a join's condition or any other clause, with the namespaces that it sees."""

    def __init__(self, select: SelectScope, clause: Clause, visible: Sequence[Namespace]) -> None:
        super().__init__(select.context, select)
        self.select = select
        self.clause = clause
        self.visible = visible

    def within(self, clause: Clause) -> ClauseScope:
        """The same names under another clause's rules."""
        return ClauseScope(self.select, clause, self.visible)

    def forbids(self, namespace: Namespace) -> bool:
        return False


class LateralScope(ClauseScope):
    """What stands to the left of an item of FROM.

    The left side of a RIGHT or FULL join, and the table that a statement changes, are `barred`:
    their names are found, and it is an error to use them.
    """

    def __init__(
        self,
        select: SelectScope,
        visible: Sequence[Namespace] = (),
        barred: Sequence[Namespace] = (),
        clause: Clause = Clause.FROM_SUBQUERY,
    ) -> None:
        super().__init__(select, clause, visible)
        self._barred = barred

    def after(self, left: Namespace, *, barred: bool = False) -> LateralScope:
        all_barred = [*self._barred, left] if barred else self._barred
        return LateralScope(self.select, [*self.visible, left], all_barred)

    def within(self, clause: Clause) -> ClauseScope:
        return LateralScope(self.select, self.visible, self._barred, clause)

    def forbids(self, namespace: Namespace) -> bool:
        return any(namespace is each or namespace in each.named() for each in self._barred)
