"""SELECT, INSERT, UPDATE, DELETE and MERGE."""

from ....catalog.objects import Table
from ....planner.parse import syntax as s
from ....planner.validate import Command, Validated
from ...commands.authorization import authorize
from ...commands.results import Done, RowStream, stream
from ..execution import Execution
from ..plan_cache import Planned
from ..planning import optimized_plan, plan_prepared


def run_query(command: s.Query | s.Write, context: Execution) -> Done | RowStream:
    prepared = context.prepared
    planned = plan_prepared(command, context)
    # A statement of the simple protocol has no columns yet, as nobody has asked for them.
    if prepared.columns is not None:
        prepared.require_columns(planned.validated.columns)
    return run_planned(planned, context)


def run_planned(
    planned: Planned, context: Execution, *, locks_as_read: bool = False
) -> Done | RowStream:
    validated = planned.validated
    for notice in validated.notices:
        context.notify(notice)
    if writes := validated.writes:
        _check_writable(validated, context)
    authorize(validated.accesses, context)
    batches = context.run(optimized_plan(planned, context))
    verb = "INSERT 0" if validated.command is Command.INSERT else validated.command.value
    if validated.columns is None:
        return Done(f"{verb} {sum(batch.num_rows for batch in batches)}")
    # A write may have to start again, so none of its rows can be sent until it is over.
    is_eager = writes and not locks_as_read
    return RowStream(validated.columns, stream(list(batches)) if is_eager else batches, verb)


def _check_writable(validated: Validated, context: Execution) -> None:
    """Even a read-only transaction may change temporary tables."""
    if context.transaction.read_only:
        for access in validated.accesses:
            target = context.catalog.object(access.oid)
            temporary = isinstance(target, Table) and target.temporary
            if access.command is not Command.SELECT and not temporary:
                context.forbid_read_only(access.command.value)
