"""SET, RESET and SHOW."""

from typing import Any, cast

import pyarrow as pa

from ....planner.parse import syntax as s
from ....values.errors import SqlState
from ....values.settings import DEFINITIONS
from ...commands.results import Done, RowStream, stream
from ..assignments import assign
from ..describe import show_columns
from ..execution import Execution
from ..setting_values import joined_values


def set_value(command: s.Set, context: Execution) -> Done:
    if command.local and not context.in_transaction_block:
        message = "SET LOCAL can only be used in transaction blocks"
        context.warn(SqlState.NO_ACTIVE_SQL_TRANSACTION, message)
    text = joined_values(command.name.lower(), command.values) if command.values else None
    assign(context.state, command.name, text, local=command.local)
    return Done("SET")


def reset(command: s.Reset, context: Execution) -> Done:
    if command.name is None:
        context.state.configuration.reset_all()
    else:
        assign(context.state, command.name, None, local=False)
    return Done("RESET")


def show(command: s.Show, context: Execution) -> RowStream:
    if command.name is None:
        rows = [
            (each.name, context.settings[key], each.description)
            for key, each in sorted(DEFINITIONS.items())
            if each.listed
        ]
    else:
        rows = [(context.state.configuration.show(command.name),)]
    columns = show_columns(command)
    arrays = [pa.array(values, pa.string()) for values in zip(*rows, strict=True)]
    batch = cast(Any, pa).record_batch(arrays, [each.name for each in columns])
    return RowStream(columns, stream([batch]), "SHOW", counted=False)
