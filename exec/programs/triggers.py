"""Calling a trigger's function."""

from functools import lru_cache
from typing import cast

from ...catalog.objects import Attribute, Routine, Table, Timing
from ...catalog.routines import row_type
from ...planner.bodies import program_of
from ...planner.plan.operators import new_scratch_oid
from ...values.datum import Array, Datum
from ...values.types import INT4, NAME, OID, TEXT, Type, array_of
from ..commands.writes.triggers import Firing
from .calls import interpreter_for, returned
from .frame import Frame
from .host import Host, Row
from .plpgsql import Expected


def fire(firing: Firing, caller: Host) -> Row | None:
    """The row that a trigger before or instead of a row's change gives back."""
    trigger, table, catalog = firing.trigger, firing.table, caller.context.catalog
    routine, type = catalog.catalog.require(trigger.function_oid, Routine), row_type(table)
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
        frame = Frame(program, host, tuple(tables))
        for slot, value in enumerate(values):
            frame.define(slot, *value)
        interpreter = interpreter_for(frame, len(values), Expected(type), routine)
        interpreter.run(program)
        result = returned(interpreter)
        if trigger.timing is Timing.AFTER or not trigger.for_each_row:
            return None
        return cast(Row | None, interpreter.as_result(*result))


@lru_cache(maxsize=256)
def _transition_table(name: str, columns: tuple[Attribute, ...]) -> Table:
    """The same one each time, so that the plans that read it can be kept."""
    own = tuple(
        Attribute(id, each.name, each.type, collation=each.collation)
        for id, each in enumerate(columns, 1)
    )
    return Table(oid=new_scratch_oid(), name=name, columns=own, last_column_id=len(own))
