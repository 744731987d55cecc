"""Calling a trigger's function."""

from functools import lru_cache
from typing import cast

from ...catalog.objects import Attribute, Table, Timing
from ...catalog.routines import (
    REDUNDANT_UPDATES_TRIGGER,
    VECTOR_TRIGGER,
    row_type,
    trigger_function,
)
from ...planner.bodies import program_of
from ...planner.plan.operators import new_scratch_oid
from ...values.datum import Array, Datum
from ...values.errors import SqlError, SqlState
from ...values.functions.text_search import to_vector
from ...values.text_search.words import configuration_named
from ...values.types import BPCHAR, INT4, NAME, OID, TEXT, TSVECTOR, VARCHAR, Type, array_of
from ..commands.writes.triggers import Firing
from .calls import interpreter_for, returned
from .frame import CallFrame
from .host import Host, Row
from .plpgsql import Expected


def fire(firing: Firing, caller: Host) -> Row | None:
    """The row that a trigger before or instead of a row's change gives back."""
    trigger, table, catalog = firing.trigger, firing.table, caller.context.catalog
    routine, type = trigger_function(trigger, catalog.object), row_type(table)
    if routine is VECTOR_TRIGGER:
        return _with_vector(firing)
    if routine is REDUNDANT_UPDATES_TRIGGER:
        return None if repr(firing.new) == repr(firing.old) else firing.new
    schema, count = catalog.object(table.parent_oid), len(trigger.arguments)
    values: list[tuple[Type, Datum]] = [
        (type, firing.new),
        (type, firing.old),
        (NAME, trigger.name),
        (TEXT, trigger.timing.value),
        (TEXT, "ROW" if trigger.for_each_row else "STATEMENT"),
        (TEXT, firing.event.value),
        (OID, table.oid),
        (NAME, table.name),
        (NAME, table.name),
        (NAME, schema and schema.name),
        (INT4, count),
        (array_of(TEXT), Array(trigger.arguments, (count,), (0,)) if count else None),
    ]
    tables = {_transition_table(name, table.columns): rows for name, rows in firing.tables.items()}
    with caller.entering(routine, may_commit=False) as host:
        host.provide({each.oid: rows for each, rows in tables.items()})
        program = program_of(routine)
        frame = CallFrame(program, host, tuple(tables))
        for slot, value in enumerate(values):
            frame.define(slot, *value)
        interpreter = interpreter_for(frame, len(values), Expected(type), routine)
        interpreter.run(program)
        result = returned(interpreter)
        if trigger.timing is Timing.AFTER or not trigger.for_each_row:
            return None
        return cast(Row | None, interpreter.as_result(*result))


def _with_vector(firing: Firing) -> Row:
    """What `tsvector_update_trigger` makes of the new row."""
    target, configuration, *sources = firing.trigger.arguments
    columns, new = firing.table.columns, list(firing.new or ())

    def place(name: str, *types: Type) -> int:
        for at, each in enumerate(columns):
            if each.name == name and each.type.is_a(*types):
                return at
        message = f'column "{name}" of type {types[0].sql_name} does not exist'
        raise SqlError(SqlState.UNDEFINED_COLUMN, message)

    at, read = place(target, TSVECTOR), [place(each, TEXT, VARCHAR, BPCHAR) for each in sources]
    if firing.old is None or any(firing.old[each] != new[each] for each in read):
        text = " ".join(str(new[each] or "") for each in read)
        new[at] = to_vector(configuration_named(configuration), text)
    return tuple(new)


@lru_cache(maxsize=256)
def _transition_table(name: str, columns: tuple[Attribute, ...]) -> Table:
    """The same object for every firing, so that plans which read it stay cached."""
    own = tuple(
        Attribute(id, each.name, each.type, collation=each.collation)
        for id, each in enumerate(columns, 1)
    )
    return Table(oid=new_scratch_oid(), name=name, columns=own, last_column_id=len(own))
