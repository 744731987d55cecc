"""`pg_trigger`, and the standard's view of triggers."""

from ...catalog.objects import Event, Table, Timing, Trigger, View
from ..context import SystemContext
from ..definitions import Definitions, NodeTree
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, from_session, rows, vector

_BITS = {
    Timing.BEFORE: 2,
    Event.INSERT: 4,
    Event.DELETE: 8,
    Event.UPDATE: 16,
    Event.TRUNCATE: 32,
    Timing.INSTEAD_OF: 64,
    Timing.AFTER: 0,
}


@from_catalog("pg_trigger")
def triggers(db: Inventory) -> SystemRows:
    return rows(
        db.triggers,
        oid=lambda it: it[1].oid,
        tgrelid=lambda it: it[0].oid,
        tgparentid=lambda it: next(
            (
                of.oid
                for parent in db.parents(it[0])
                if parent.partitioning
                for of in parent.triggers
                if of.name == it[1].name and of.for_each_row
            ),
            0,
        ),
        tgname=lambda it: it[1].name,
        tgfoid=lambda it: it[1].function_oid,
        tgtype=lambda it: (
            it[1].for_each_row + sum(_BITS[of] for of in (it[1].timing, *it[1].events))
        ),
        tgenabled=lambda it: it[1].firing,
        tgdeferrable=lambda it: it[1].deferrable,
        tginitdeferred=lambda it: it[1].initially_deferred,
        tgnargs=lambda it: len(it[1].arguments),
        tgattr=lambda it: vector(it[1].columns),
        tgargs=lambda it: "".join(f"{each}\0" for each in it[1].arguments).encode(),
        tgqual=lambda it: it[1].when and NodeTree.WHEN.of(it[0].oid, it[1].oid),
        tgoldtable=lambda it: it[1].old_table,
        tgnewtable=lambda it: it[1].new_table,
    )


@from_session("triggers")
def standard_triggers(db: Inventory, context: SystemContext) -> SystemRows:
    definitions, authority = Definitions(context), context.authority
    return rows(
        (
            (table, trigger, event)
            for table, trigger in db.triggers
            if authority.owns(table) or authority.held_on_any_column(table) - {"r", "m"}
            for event in trigger.events
            if event is not Event.TRUNCATE
        ),
        trigger_catalog=db.database.name,
        trigger_schema=lambda it: db.schema_name(it[0]),
        trigger_name=lambda it: it[1].name,
        event_manipulation=lambda it: it[2].value,
        event_object_catalog=db.database.name,
        event_object_schema=lambda it: db.schema_name(it[0]),
        event_object_table=lambda it: it[0].name,
        action_order=lambda it: _order(*it),
        action_condition=lambda it: definitions.trigger_condition(it[0], it[1]),
        action_statement=lambda it: definitions.trigger_action(it[1]),
        action_orientation=lambda it: "ROW" if it[1].for_each_row else "STATEMENT",
        action_timing=lambda it: it[1].timing.value,
        action_reference_old_table=lambda it: it[1].old_table,
        action_reference_new_table=lambda it: it[1].new_table,
    )


@from_catalog("triggered_update_columns")
def watched_columns(db: Inventory) -> SystemRows:
    return rows(
        (
            (table, trigger, column)
            for table, trigger in db.triggers
            for column in table.columns
            if column.id in trigger.columns
        ),
        trigger_catalog=db.database.name,
        trigger_schema=lambda it: db.schema_name(it[0]),
        trigger_name=lambda it: it[1].name,
        event_object_catalog=db.database.name,
        event_object_schema=lambda it: db.schema_name(it[0]),
        event_object_table=lambda it: it[0].name,
        event_object_column=lambda it: it[2].name,
    )


def _order(table: Table | View, trigger: Trigger, event: Event) -> int:
    kind = (trigger.timing, trigger.for_each_row)
    peers = [
        it for it in table.triggers if (it.timing, it.for_each_row) == kind and event in it.events
    ]
    return peers.index(trigger) + 1
