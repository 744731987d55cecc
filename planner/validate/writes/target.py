"""The table that a statement changes, be it through views."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ....catalog.domains import effective_default
from ....catalog.inheritance import with_shared_identity
from ....catalog.objects import (
    ROW_ID,
    Attribute,
    Event,
    PolicyCommand,
    Relation,
    StoredSql,
    Table,
    Timing,
    View,
    VirtualTable,
    fires_before,
)
from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin
from ....values.types import BOOL, INT8, OID, TEXT
from ...parse import syntax as s
from ...plan.expressions import Call, Column, Expr, Literal, Or, Ref
from ...plan.operators import Binding, Filter, Operation, Plan, Project, Triggering, Write
from ...plan.properties import conjunction
from ..building import extended
from ..context import Context, Use
from ..dispatch import validate_rows
from ..names.namespaces import ScopeField, SourceNamespace, TableNamespace
from ..names.scopes import CatalogScope
from ..queries.relations import fenced, find_relation, view_context
from ..results import Access, Command
from ..stored.names import stored_query
from ..stored.policies import RowSecurity
from ..stored.reading import default_of, define_virtual
from .views import SimpleView, check_option_of, simple_view

_FIRING_ORDER = (Event.INSERT, Event.UPDATE, Event.DELETE)


@dataclass(frozen=True, slots=True)
class _Layer:
    """A relation that the write goes through, and whose privileges count there."""

    oid: int
    context: Context
    read: set[int]

    @staticmethod
    def of(relation: Relation, context: Context, above: Sequence["_Layer"]) -> "_Layer":
        read, access = set[int](), Access(relation.oid, Command.SELECT, context.role_oid)
        context.findings.uses.append(Use(access, read, above[-1].read if above else read))
        return _Layer(relation.oid, context, read)

    def watching(self, fields: Sequence[ScopeField]) -> list[ScopeField]:
        """`fields` as the statement names them. What the write itself reads needs no privilege."""
        return [replace(each.renamed(each.name), ledger=self.read) for each in fields]


class TargetNamespace(SourceNamespace):
    """Its fields are the row as it was, in the columns of the relation that the statement names."""

    def __init__(
        self,
        node: s.TableRef,
        command: Command,
        context: Context,
        actions: Collection[Event] | None = None,
    ) -> None:
        """A MERGE lists its `actions`."""
        if context.transition_table(node.name):
            message = f'relation "{node.name}" cannot be the target of a modifying statement'
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        events = [Event(command)] if actions is None else actions
        self.alias = node.alias.name if node.alias else node.name.last
        self._views: list[SimpleView] = []
        named = relation = find_relation(node.name, context).relation
        self._layers: list[_Layer] = []
        """The table, and then each of the views."""
        while isinstance(relation, View) and not _is_triggered(relation, events, context):
            self._layers.insert(0, _Layer.of(relation, context, self._layers))
            self._views.insert(0, simple_view(relation, context))
            relation, context = self._views[0].base.relation, self._views[0].context
        self._layers.insert(0, _Layer.of(relation, context, self._layers))
        self.is_instead = isinstance(relation, View)
        """Whether `table` stands for a view whose triggers make the change."""
        self.table = table = _writable(relation)
        only = self._views[0].source.name.only if self._views else node.name.only
        only = only or (command is Command.INSERT and not table.partitioning)
        self.stored = (
            _ViewRows(relation, table, self.alias, context)
            if isinstance(relation, View)
            else TableNamespace(
                table, table.columns, s.Alias(self.alias), context.resolver, only=only
            )
        )
        define_virtual(self.stored, context)
        self._events: dict[Event, None] = {}
        self._assigned: set[int] = set()
        self._home: Ref | None = None
        self._late_checks: list[Expr] = []
        self._command = command
        self._security = RowSecurity.of(table, context)
        self._conditions: list[Expr] = []
        self.view_defaults: dict[int, StoredSql] = {}
        """By the id of the table's column. That of the outermost view wins, be it a domain's."""
        fields = self._layers[0].watching(self.stored.fields)
        self._shown = [fields]
        for view, layer in zip(self._views, self._layers[1:], strict=True):
            fields, condition = view.over(fields)
            self._shown.append(fields := layer.watching(fields))
            self._conditions += filter(None, [condition])
            for column, field in zip(view.view.columns, fields, strict=True):
                default = effective_default(column, context.resolver.catalog)
                if default and (attribute := self._behind(field)):
                    self.view_defaults[attribute.id] = default
        super().__init__(self.alias, fields, named)
        self._named = named
        if command in (Command.DELETE, Command.MERGE):
            self.note_write(command)

    def note_write(self, command: Command, attribute_ids: Collection[int] = ()) -> None:
        """Notes the privilege needed on these columns, and on their counterparts in each view."""
        if command in Event.__members__:
            self._events[Event(command)] = None
        if command is Command.UPDATE:
            self._assigned.update(attribute_ids)
        for layer, fields in zip(self._layers, self._shown, strict=True):
            behind = ((each, self._behind(each)) for each in fields if attribute_ids)
            layer.context.note_access(layer.oid, command).update(
                each.origin[1] for each, it in behind if it and it.id in attribute_ids
            )

    def note_read(self, attribute_ids: Collection[int]) -> None:
        for each in self.fields:
            if (attribute := self._behind(each)) and attribute.id in attribute_ids:
                each.read()

    def old_values(self) -> list[Expr]:
        """The row's value before the write, for each column of the table."""
        return [each.read() for each in self.stored.fields]

    def fields_for(self, values: Sequence[Expr]) -> Sequence[ScopeField]:
        """The fields of a row of the table that has these `values`."""
        fields = self._stored_as(values)
        for view in self._views:
            fields, _ = view.over(fields)
        return self._layers[-1].watching(fields)

    @property
    def is_provisional(self) -> bool:
        """Whether triggers may yet change the rows that the statement computes."""
        return fires_before(self.table, *self._events)

    def triggered(self, write: Write) -> Write:
        if not (self.table.triggers or self.table.is_family or self.is_instead):
            return write
        # A generated column counts as updated with those that it is made of.
        generated = (
            each.id
            for each in self.table.columns
            for name in (each.generated.names if each.generated else ())
            if not self._assigned.isdisjoint(name.used_columns) or self.is_provisional
        )
        has_old = self.is_instead and write.operation is not Operation.INSERT
        old = tuple(it for it in self.old_values() if isinstance(it, Ref)) if has_old else ()
        events = tuple(sorted(self._events, key=_FIRING_ORDER.index))
        assigned = frozenset([*self._assigned, *generated])
        if self._home:
            home = Binding(self._home.column, Literal(self.table.oid, OID))
            write = replace(write, input=extended(write.input, [home]))
        how = Triggering(events, assigned, self.is_instead, old, self._home)
        return replace(write, triggering=how)

    def home(self) -> Ref | None:
        """The `tableoid` of a row as it is written, if only the write can tell."""
        if self.table.is_family and not self._views:
            self._home = self._home or Ref(Column.new("tableoid", OID))
        return self._home

    def checked(self, write: Write, values: Sequence[Expr], deletes: Expr | None = None) -> Plan:
        """`write`, failing if it stores `values` that a view WITH CHECK OPTION would not show."""
        options = [check_option_of(each.view) for each in self._views]
        write, checks = self.triggered(write), list(self._late_checks)
        if not any(options) and not checks:
            return write
        fields = self._stored_as(values)
        for place, view in enumerate(self._views):
            fields, condition = view.over(fields)
            if condition and (options[place] or "cascaded" in options[place:]):
                holds = Or((deletes, condition)) if deletes else condition
                name = Literal(view.view.name, TEXT)
                checks.append(Call(builtin("$check_option"), (holds, name), BOOL))
        return Filter(write, conjunction(checks)) if checks else write

    def new_row_checks(
        self,
        command: PolicyCommand,
        values: Sequence[Expr],
        where: Expr | None = None,
        *,
        is_read: bool = True,
    ) -> list[Expr]:
        """What row security asks of a row that is written `where` that holds, or always."""
        if (security := self._security) is None:
            return []
        commands = self._with_select(command) if is_read else [command]
        checks = [it for each in commands for it in security.checks(values, each, where)]
        if not self.is_provisional:
            return checks
        self._late_checks += checks  # They are for the row that the triggers make.
        return []

    def old_row_checks(self, command: PolicyCommand, where: Expr, called: str) -> list[Expr]:
        """The policy checks on the stored row, for a statement that must not skip it silently."""
        if (security := self._security) is None:
            return []
        row, commands = self.old_values(), self._with_select(command)
        return [
            it for each in commands for it in security.checks(row, each, where, stored_as=called)
        ]

    def _with_select(self, *commands: PolicyCommand) -> list[PolicyCommand]:
        """A statement that reads its target is bound by the policies for SELECT too."""
        return [*commands, PolicyCommand.SELECT] if self._layers[-1].read else [*commands]

    def update_default(self, attribute: Attribute, context: Context) -> Expr:
        """What SET ... = DEFAULT stores. Through a view, it never looks at the table's default."""
        if self._views:
            attribute = replace(attribute, default=self.view_defaults.get(attribute.id))
        return default_of(attribute, self.table, context)

    def attribute(self, target: s.ColumnTarget) -> Attribute:
        """The column of the table that `target` writes to."""
        if target.name not in self.by_name:
            qualified = target.name == self.alias and target.path
            raise SqlError(
                SqlState.UNDEFINED_COLUMN,
                f'column "{target.name}" of relation "{self._named.name}" does not exist',
                target.position,
                hint="A target column cannot be qualified by its table." if qualified else None,
            )
        attribute = self._behind(self.by_name[target.name][0])
        if attribute is None:
            raise SqlError(
                SqlState.FEATURE_NOT_SUPPORTED,
                f'cannot change column "{target.name}" of view "{self._named.name}"',
                detail="Only columns of a view's base relation are updatable.",
            )
        return with_shared_identity(attribute, self.table, self._layers[0].context.resolver.catalog)

    def system_column(self, name: str) -> Expr | None:
        if name == "ctid" and not self._views:
            self._layers[0].read.add(ROW_ID)
        return None if self._views else self.stored.system_column(name)

    def column_name(self, column: Column) -> str | None:
        shown = (each.name for each in self.fields if each.expression == Ref(column))
        return next(shown, None) or super().column_name(column) or self.stored.column_name(column)

    def unfiltered(self) -> Plan:
        """The target with the rows that its views hide, as a new row can collide with those."""
        return self._with_added(self.stored.plan())

    def _stored_as(self, values: Sequence[Expr]) -> list[ScopeField]:
        pairs = zip(self.stored.fields, values, strict=True)
        return [ScopeField(each.name, value, each.origin) for each, value in pairs]

    def _rows(self) -> Plan:
        own = () if self._command is Command.MERGE else (PolicyCommand[self._command],)
        if self._security and (commands := self._with_select(*own)):
            self.stored.guard = self._security.shows(self.stored.current_row(), commands)
        plan = self.stored.plan()
        plan = Filter(plan, conjunction(self._conditions)) if self._conditions else plan
        return fenced(plan, (each.view for each in self._views))

    def _behind(self, field: ScopeField) -> Attribute | None:
        """The column of the table that `field` shows as it is."""
        pairs = zip(self.table.columns, self.stored.fields, strict=True)
        return next((each for each, own in pairs if own.expression == field.expression), None)


class _ViewRows(TableNamespace):
    """The rows of a view, as those of the table that stands for it."""

    def __init__(self, view: View, table: Table, alias: str, context: Context) -> None:
        super().__init__(table, table.columns, s.Alias(alias), context.resolver)
        self._view, self._context = view, view_context(view, context)

    def system_column(self, name: str) -> Expr | None:
        return None

    def row_id(self) -> Ref:
        return self.added("row_id", Literal(0, INT8))

    def _rows(self) -> Plan:
        query = validate_rows(stored_query(self._view.query), CatalogScope(self._context))
        plan = fenced(query.plan(self._context), [self._view])
        return Project(plan, tuple(map(Binding, self._row.values(), map(Ref, plan.output))))


def _is_triggered(view: View, events: Collection[Event], context: Context) -> bool:
    instead = [each for each in view.triggers if each.timing is Timing.INSTEAD_OF]
    covered = [any(event in each.events for each in instead) for event in events]
    if any(covered) and not all(covered):
        simple_view(view, context)
        raise unsupported("MERGE into a view with INSTEAD OF triggers for only some of its actions")
    return all(covered)


def _writable(relation: Relation) -> Table:
    match relation:
        case View():
            return relation.as_table
        case Table(query=None):
            return relation
        case VirtualTable():
            message = f"permission denied for table {relation.name}"
            raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
        case Table():
            kind = "materialized view"
        case _:
            kind = type(relation).__name__.lower()
    raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'cannot change {kind} "{relation.name}"')
