"""Namespaces: which columns each thing in FROM has.

A namespace gives its plan last, when every expression has been read. So a scan holds only the
columns that are used, and the row id or the whole row only if something asked for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ....catalog import objects
from ....catalog.inheritance import holders_of, ids_in
from ....catalog.objects import ROW_ID, Attribute, Relation, Table, View, VirtualTable
from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin
from ....values.types import INT8, OID, TID, XID
from ...parse import syntax as s
from ...plan.copy import renew
from ...plan.expressions import TRUE, Call, Column, Expr, Literal, Ref
from ...plan.operators import Binding, Filter, Join, JoinKind, Plan, Project, Scan, Union
from ...plan.properties import free_columns, has_subquery
from ..building import barrier, extended, only_if, row_of
from ..resolver import Resolver

NO_ORIGIN = (0, 0)


@dataclass(slots=True, eq=False)
class ScopeField:
    name: str
    expression: Expr
    origin: tuple[int, int] = NO_ORIGIN
    """The relation's OID and the attribute's id, if it is a plain column."""
    sources: tuple[ScopeField, ...] = ()
    """The fields of other namespaces that it stands for."""
    hidden: bool = False
    """`*` leaves it out."""
    used: bool = False
    ledger: set[int] | None = None
    """Gets the attribute's id when it is read: the columns that need a privilege."""

    def read(self) -> Expr:
        self.used = True
        if self.ledger is not None:
            self.ledger.add(self.origin[1])
        for source in self.sources:
            source.read()
        # Each use gets a node of its own, to carry its own position.
        if isinstance(self.expression, Ref):
            return Ref(self.expression.column)
        return renew(self.expression) if has_subquery(self.expression) else self.expression

    def renamed(self, name: str) -> ScopeField:
        return ScopeField(name, self.expression, self.origin, (self,), self.hidden)


class Namespace:
    """Fields under a name. By itself it only names values that something else computes."""

    qualified_only = False
    """Its fields are hidden from unqualified names and from `*`."""

    def __init__(
        self, name: str | None, fields: Sequence[ScopeField], relation: Relation | None = None
    ) -> None:
        self.name = name
        self.relation = relation
        self.fields = fields
        self._ledger: set[int] = set()

    @cached_property
    def by_name(self) -> dict[str, list[ScopeField]]:
        found: dict[str, list[ScopeField]] = {}
        for each in self.fields:
            found.setdefault(each.name, []).append(each)
        return found

    def report_to(self, ledger: set[int]) -> Self:
        for each in self.fields:
            each.ledger = ledger
        self._ledger = ledger
        return self

    def named(self) -> Iterator[Namespace]:
        """The namespaces that a qualifier can reach through this one."""
        if self.name is not None:
            yield self

    def whole_row(self) -> Expr:
        fields = [(each.name, each.read()) for each in self.fields]
        return row_of(fields, self.relation.oid if self.relation else 0)

    def system_column(self, name: str) -> Expr | None:
        return None

    def column_name(self, column: Column) -> str | None:
        """The name here of `column`, if this namespace brings it into the query."""
        return None


class RowNamespace(Namespace):
    """One row of a table that is at hand: the one being checked, or OLD, NEW or EXCLUDED."""

    def __init__(
        self,
        name: str,
        fields: Sequence[ScopeField],
        relation: Relation,
        present: Expr | None = None,
        system: Callable[[str], Expr | None] | None = None,
        *,
        whole: Namespace | None = None,
    ) -> None:
        """Stored SQL knows the `fields` of its day, but its `whole` row is that of today."""
        super().__init__(name, fields, relation)
        self.whole = whole
        self._table_oid = relation.oid
        self._system = system
        self._present = present
        """When there is such a row, if not always."""

    def whole_row(self) -> Expr:
        return self._if_present(self.whole.whole_row() if self.whole else super().whole_row())

    def system_column(self, name: str) -> Expr | None:
        if self._system and (value := self._system(name)):
            return self._if_present(value)
        if name == "tableoid" and isinstance(self.relation, Table) and self.relation.is_family:
            raise unsupported("tableoid in an expression of a table with partitions or children")
        return self._if_present(Literal(self._table_oid, OID)) if name == "tableoid" else None

    def column_name(self, column: Column) -> str | None:
        return next((each.name for each in self.fields if each.expression == Ref(column)), None)

    def _if_present(self, value: Expr) -> Expr:
        return only_if(self._present, value) if self._present else value


class SourceNamespace(Namespace):
    """A namespace that has rows: an item of FROM."""

    def __init__(
        self, name: str | None, fields: Sequence[ScopeField], relation: Relation | None = None
    ) -> None:
        super().__init__(name, fields, relation)
        self._added: dict[str, Binding] = {}

    def added(self, name: str, value: Expr) -> Ref:
        """`value` as a hidden column. It is computed below any outer join, which makes it NULL."""
        if name not in self._added:
            self._added[name] = Binding(Column.new(name, value.type, self.name), value)
        return Ref(self._added[name].column)

    def whole_row(self) -> Expr:
        return self.added("*", super().whole_row())

    def is_whole_row(self, expression: Expr) -> bool:
        return isinstance(expression, Ref) and self.column_name(expression.column) == "*"

    def column_name(self, column: Column) -> str | None:
        if any(each.column == column for each in self._added.values()):
            return column.name
        return self._names.get(column)

    @cached_property
    def _names(self) -> dict[Column, str]:
        return {
            each.expression.column: each.name
            for each in self.fields
            if isinstance(each.expression, Ref) and not each.sources
        }

    def plan(self) -> Plan:
        return self._with_added(self._rows())

    def _with_added(self, plan: Plan) -> Plan:
        return extended(plan, self._added.values())

    def _rows(self) -> Plan:
        raise NotImplementedError


class TableNamespace(SourceNamespace):
    def __init__(
        self,
        relation: Table | VirtualTable | objects.Sequence,
        attributes: Sequence[Attribute],
        alias: s.Alias,
        resolver: Resolver,
        *,
        only: bool = False,
    ) -> None:
        self._scanned = relation
        self._members: Sequence[Table] = ()
        """The tables that have its rows, unless that is itself alone."""
        if isinstance(relation, Table) and relation.inherited and not only:
            self._members = holders_of(relation, resolver.catalog)
        self._table_oid: Column | None = None
        self.sample: Expr | None = None
        """The condition that TABLESAMPLE puts on each row."""
        self.guard: Expr | None = None
        """The condition that row security puts on each row."""
        self.virtual: dict[int, Expr] = {}
        """By id, its own expressions for the virtual columns that a member defines otherwise."""
        self._alias = alias.name
        self._resolver = resolver
        self._row_id: Column | None = None
        names = aliased([each.name for each in attributes], alias)
        self._row = {
            each.id: Column.new(name, each.type, alias.name, each.collation)
            for name, each in zip(names, attributes, strict=True)
        }
        fields = [
            ScopeField(each.name, Ref(each), (relation.oid, id)) for id, each in self._row.items()
        ]
        super().__init__(alias.name, fields, relation)

    def system_column(self, name: str) -> Expr | None:
        if name == "xmin" and isinstance(self._scanned, VirtualTable):
            # These rows are computed as they are read, so each counts as just changed.
            return Call(builtin("$current_xid"), (), XID)
        if name == "ctid" and isinstance(self._scanned, Table):
            self._ledger.add(ROW_ID)
            return self.added(name, Call(builtin("$ctid"), (self.row_id(),), TID))
        if name == "tableoid" and self._members:
            self._table_oid = self._table_oid or Column.new(name, OID, self.name)
            return self.added(name, Ref(self._table_oid))
        return self.added(name, Literal(self._scanned.oid, OID)) if name == "tableoid" else None

    def whole_row(self) -> Expr:
        self.current_row()
        self._ledger.update(self._row)
        return self.added("*", _row_of_today(self._scanned, self._row))

    def current_row(self) -> list[Expr]:
        """The columns of today, even in stored SQL that knew others. They need no privilege."""
        for each in self._scanned.columns:
            self._row.setdefault(
                each.id, Column.new(each.name, each.type, self.name, each.collation)
            )
        return [Ref(self._row[each.id]) for each in self._scanned.columns]

    def redefined(self) -> list[Attribute]:
        """The virtual columns for which a member stores the result of another expression."""
        virtual = {it.name: it for it in self._scanned.columns if it.virtual and it.generated}
        texts = {(it.name, it.generated.text) for it in virtual.values() if it.generated}
        own = (it for each in self._members if virtual for it in each.columns if it.name in virtual)
        names = {
            it.name for it in own if not it.generated or (it.name, it.generated.text) not in texts
        }
        return [each for name, each in virtual.items() if name in names]

    def row_id(self) -> Ref:
        if isinstance(self._scanned, Table):
            objects.require_stored(self._scanned)
        self._row_id = self._row_id or Column.new("row_id", INT8, self.name)
        return Ref(self._row_id)

    def _rows(self) -> Plan:
        ids = [each.origin[1] for each in self.fields if each.used]
        self._resolver.note_columns(self._scanned.oid, ids)
        if "*" in self._added or self.virtual:
            ids = [each.id for each in self._scanned.columns]
        elif self.guard:
            guarding = free_columns(self.guard)
            ids = [id for id, column in self._row.items() if id in ids or column in guarding]
        columns = [self._row[id].renewed() if id in self.virtual else self._row[id] for id in ids]
        if self._row_id:
            columns, ids = [*columns, self._row_id], [*ids, ROW_ID]
        scan = Scan(tuple(columns), self._scanned, tuple(ids), self._alias)
        if self._members:
            output = (*columns, *filter(None, [self._table_oid]))
            scan = Union(output, tuple(self._branch(each, columns, ids) for each in self._members))
        plan = extended(scan, (Binding(self._row[id], it) for id, it in self.virtual.items()))
        plan = plan if self.sample is None else Filter(plan, self.sample)
        return plan if self.guard is None else barrier(Filter(plan, self.guard))

    def _branch(self, member: Table, columns: Sequence[Column], ids: Sequence[int]) -> Plan:
        assert isinstance(self._scanned, Table)
        own = ids_in(member, self._scanned) | {ROW_ID: ROW_ID}
        scanned = tuple(each.renewed() for each in columns)
        scan = Scan(scanned, member, tuple(own[id] for id in ids), member.name)
        if self._table_oid is None:
            return scan
        return extended(scan, [Binding(self._table_oid.renewed(), Literal(member.oid, OID))])


class QueryNamespace(SourceNamespace):
    """A subquery, VALUES, a set operation or a CTE."""

    def __init__(self, name: str | None, fields: Sequence[ScopeField], rows: Plan) -> None:
        super().__init__(name, fields)
        self._plan = rows

    def _rows(self) -> Plan:
        return self._plan


class TransitionNamespace(QueryNamespace):
    """A trigger's changed rows. They have no system columns, and their type has no name."""


class ViewNamespace(QueryNamespace):
    def __init__(
        self,
        view: View,
        attributes: Sequence[Attribute],
        alias: s.Alias,
        rows: Plan,
        resolver: Resolver,
    ) -> None:
        self._row = dict(zip((each.id for each in view.columns), rows.output, strict=True))
        names = aliased([each.name for each in attributes], alias)
        fields = [
            ScopeField(name, Ref(self._row[each.id]), (view.oid, each.id))
            for name, each in zip(names, attributes, strict=True)
        ]
        super().__init__(alias.name, fields, rows)
        self.relation = self._view = view
        self._resolver = resolver

    def whole_row(self) -> Expr:
        self._ledger.update(self._row)
        return self.added("*", _row_of_today(self._view, self._row))

    def _rows(self) -> Plan:
        used = [each.origin[1] for each in self.fields if each.used]
        self._resolver.note_columns(self._view.oid, used)
        return super()._rows()


class FunctionNamespace(QueryNamespace):
    def __init__(
        self, name: str, fields: Sequence[ScopeField], rows: Plan, whole: Expr | None = None
    ) -> None:
        """`whole` is a lone function's scalar or typed row. It reads the input of `rows`."""
        super().__init__(name, fields, rows)
        self._whole = whole

    def whole_row(self) -> Expr:
        if self._whole is None:
            return super().whole_row()
        return self.added("*", self._whole) if self._whole.type.fields else self.fields[0].read()

    def _with_added(self, plan: Plan) -> Plan:
        if self._whole and isinstance(plan, Project):
            return replace(plan, bindings=(*plan.bindings, *self._added.values()))
        return super()._with_added(plan)


class JoinNamespace(SourceNamespace):
    def __init__(
        self,
        kind: JoinKind,
        left: SourceNamespace,
        right: SourceNamespace,
        fields: Sequence[ScopeField],
        condition: Expr = TRUE,
        name: str | None = None,
        using: Namespace | None = None,
    ) -> None:
        super().__init__(name, fields)
        self.kind = kind
        self.left = left
        self.right = right
        self._condition = condition
        self._inner = [*left.named(), *right.named(), *filter(None, [using])]

    def named(self) -> Iterator[Namespace]:
        """An alias hides the names inside the join."""
        return iter(self._inner if self.name is None else [self])

    def _rows(self) -> Plan:
        return Join(self.kind, self.left.plan(), self.right.plan(), self._condition)


def full_scan(table: Table, name: str, alias: s.Alias | None) -> tuple[list[ScopeField], Scan]:
    """The fields and the rows of a table that is in no catalog."""
    names = aliased([each.name for each in table.columns], alias)
    columns = tuple(
        Column.new(shown, each.type, name, each.collation)
        for shown, each in zip(names, table.columns, strict=True)
    )
    scan = Scan(columns, table, tuple(each.id for each in table.columns), name)
    return [ScopeField(each.name, Ref(each)) for each in columns], scan


def whole_of(relation: Table | View, values: Iterable[Expr]) -> Namespace:
    """The `whole` of a `RowNamespace`, from a value for each column."""
    fields = [
        ScopeField(it.name, value) for it, value in zip(relation.columns, values, strict=False)
    ]
    return Namespace(None, fields, relation)


def _row_of_today(
    relation: Table | VirtualTable | View | objects.Sequence, columns: Mapping[int, Column]
) -> Expr:
    return row_of([(each.name, Ref(columns[each.id])) for each in relation.columns], relation.oid)


def aliased(names: Sequence[str], alias: s.Alias | None) -> list[str]:
    """`names`, with the first ones replaced by the alias's list of columns."""
    if alias is None:
        return list(names)
    if len(alias.columns) > len(names):
        raise SqlError(
            SqlState.INVALID_COLUMN_REFERENCE,
            f'table "{alias.name}" has {len(names)} columns available '
            f"but {len(alias.columns)} columns specified",
        )
    return [*alias.columns, *names[len(alias.columns) :]]
