"""Which of a table's triggers fire for a change, and when."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, TypeAlias, cast

from ....catalog.objects import Event, Table, Timing, Trigger, View
from ....catalog.routines import BUILT_IN_TRIGGERS, trigger_function
from ....planner.bodies import only_computes
from ....planner.plan.evaluate import compile_expression
from ....planner.plan.properties import calls_routine
from ....planner.validate import read_when, version_columns
from ....storage.data import Data
from ....values.datum import Datum
from ...transactions.context import TransactionContext
from ...transactions.statement import Transition
from .batch import Batch

Row: TypeAlias = tuple[Datum, ...]


@dataclass(frozen=True, slots=True)
class Firing:
    """One call of a trigger's function."""

    trigger: Trigger
    table: Table | View
    event: Event
    old: Row | None = None
    new: Row | None = None
    tables: Mapping[str, Data] = field(default_factory=dict[str, Data])
    """Its transition tables, by name."""
    role_oid: int | None = None
    """The role that made the change, if it was deferred or made by a foreign key."""


class TriggerContext(TransactionContext, Protocol):
    def fire(self, firing: Firing) -> Row | None: ...


def unchanged(old: Row | None, new: Row | None) -> Row | None:
    """The row that a trigger returns to let a change go ahead."""
    return old if new is None else new


def is_replica(context: TransactionContext) -> bool:
    return context.settings["session_replication_role"] == "replica"


@dataclass(frozen=True, slots=True)
class Triggers:
    """The triggers of one table for one kind of change."""

    table: Table
    event: Event
    assigned: Collection[int]
    """The columns that an UPDATE sets."""
    context: TransactionContext

    @property
    def _role_oid(self) -> int | None:
        return self.context.transaction.statement.acting_role_oid

    def matching(self, timing: Timing, *, for_each_row: bool) -> list[Trigger]:
        if self.context.transaction.backend.subscription_oid:
            return []  # They have fired on the source.
        active = "AR" if is_replica(self.context) else "AO"
        return [
            each
            for each in self.table.triggers
            if (each.timing, each.for_each_row) == (timing, for_each_row)
            if self.event in each.events and each.firing in active and self._concerns(each)
        ]

    def _concerns(self, trigger: Trigger) -> bool:
        return (
            self.event is not Event.UPDATE
            or not trigger.columns
            or any(each in self.assigned for each in trigger.columns)
        )

    def _condition(self, trigger: Trigger) -> Callable[[Row | None, Row | None], bool]:
        if trigger.when is None:
            return lambda _old, _new: True
        columns, context = version_columns(self.table), self.context
        when = read_when(trigger, self.table, columns, context.catalog, context)
        holds, nulls = compile_expression(when, columns, context), (None,) * len(self.table.columns)
        return lambda old, new: holds((*(old or nulls), *(new or nulls))) is True

    def _fire(self, firing: Firing) -> Row | None:
        return cast(TriggerContext, self.context).fire(firing)

    def begin(self) -> None:
        """Fire those before the statement, and arrange for those after it. Each happens once."""
        statement, key = self.context.transaction.statement, (self.table.oid, self.event)
        if key not in statement.transitions:
            end = partial(self._for_statement, Timing.AFTER, self._role_oid)
            statement.transitions[key] = Transition(end)
            self._for_statement(Timing.BEFORE, self._role_oid)

    def _for_statement(self, timing: Timing, role_oid: int | None) -> None:
        for trigger in self.matching(timing, for_each_row=False):
            if self._condition(trigger)(None, None):
                firing = Firing(trigger, self.table, self.event, role_oid=role_oid)
                self._fire(replace(firing, tables=self._tables(trigger)))

    def _for_row(self, trigger: Trigger, old: Row | None, new: Row | None) -> Firing:
        old, new = self._without_virtual(old), self._without_virtual(new)
        return Firing(trigger, self.table, self.event, old, new, role_oid=self._role_oid)

    def _without_virtual(self, row: Row | None) -> Row | None:
        """PostgreSQL does not store a virtual column, so a trigger finds NULL there."""
        pairs = zip(self.table.columns, row or (), strict=False)
        return row and tuple(None if each.virtual else value for each, value in pairs)

    def _tables(self, trigger: Trigger) -> dict[str, Data]:
        columns, named = self.table.columns, (trigger.old_table, trigger.new_table)
        if not any(named):
            return {}
        transition = self.context.transaction.statement.transitions[self.table.oid, self.event]
        types = [each.type for each in columns]
        return {
            name: Data.concat(types, parts)
            for name, parts in zip(named, (transition.old, transition.new), strict=True)
            if name
        }

    def chain(self, timing: Timing) -> Callable[[Row | None, Row | None], Row | None] | None:
        """What the row triggers make of a row in turn, or None if they skip it."""
        conditions = [(it, self._condition(it)) for it in self.matching(timing, for_each_row=True)]

        def run(old: Row | None, new: Row | None) -> Row | None:
            for trigger, holds in conditions:
                if holds(old, new):
                    if (row := self._fire(self._for_row(trigger, old, new))) is None:
                        return None
                    new = None if new is None else row
            return unchanged(old, new)

        return run if conditions else None

    def may_read_tables(self) -> bool:
        """Whether a trigger before a row could tell that the earlier rows are not yet written."""
        catalog, columns = self.context.catalog, version_columns(self.table)
        return any(
            not (
                it.function_oid in BUILT_IN_TRIGGERS
                or only_computes(trigger_function(it, catalog.object), catalog)
            )
            or (
                it.when and calls_routine(read_when(it, self.table, columns, catalog, self.context))
            )
            for it in self.matching(Timing.BEFORE, for_each_row=True)
        )

    def record(self, old: Batch | None, new: Batch | None) -> None:
        """Add to the transition tables, which a table has only if the statement names it."""
        transitions, key = (
            self.context.transaction.statement.transitions,
            (self.table.oid, self.event),
        )
        if known := transitions.get(key):
            transitions[key] = replace(
                known, old=(*known.old, *self._data(old)), new=(*known.new, *self._data(new))
            )

    def after(self, old: Batch | None, new: Batch | None) -> None:
        """Queue the triggers of rows that have been changed, for the statement's end."""
        statement = self.context.transaction.statement
        triggers = self.matching(Timing.AFTER, for_each_row=True)
        if due := list(self._due(triggers, old, new)) if triggers else ():
            statement.deferred.append(partial(self._after_rows, due))

    def _data(self, batch: Batch | None) -> Iterator[Data]:
        if batch:
            columns = self.table.columns
            shown = batch.with_nulls(each for each in columns if each.virtual).columns
            yield Data([it.type for it in columns], [shown[it.id] for it in columns], len(batch))

    def _due(
        self, triggers: Sequence[Trigger], old: Batch | None, new: Batch | None
    ) -> Iterator[Firing]:
        conditions, count = list(map(self._condition, triggers)), len(old or new or ())
        olds, news = (it.rows(self.table.columns) if it else [None] * count for it in (old, new))
        for pair in zip(olds, news, strict=True):
            for trigger, holds in zip(triggers, conditions, strict=True):
                if holds(*pair):
                    yield self._for_row(trigger, *pair)

    def _after_rows(self, due: Sequence[Firing]) -> None:
        transaction, tables = self.context.transaction, dict[int, dict[str, Data]]()
        for firing in due:
            trigger = firing.trigger
            if transaction.changes.deferral.defers(trigger):
                role_oid = firing.role_oid or self.context.authority.role_oid
                later = partial(self._deferred, replace(firing, role_oid=role_oid))
                deferral = transaction.changes.deferral.adding(trigger, self.table.oid, later)
                transaction.changes = transaction.changes.with_deferral(deferral)
                continue
            if trigger.oid not in tables:
                tables[trigger.oid] = self._tables(trigger)
            self._fire(replace(firing, tables=tables[trigger.oid]))

    def _deferred(self, firing: Firing) -> None:
        table = self.context.catalog.object(self.table.oid)
        if isinstance(table, Table) and any(it.oid == firing.trigger.oid for it in table.triggers):
            self._fire(firing)
