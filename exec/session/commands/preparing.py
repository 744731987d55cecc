"""PREPARE, EXECUTE, DEALLOCATE and DISCARD."""

from collections.abc import Callable, Mapping

from ....planner.parse import syntax as s
from ....planner.validate import resolve_declared_type
from ....values.types import UNKNOWN
from ...commands.results import Done, RowStream
from ..assignments import assign
from ..describe import described
from ..execution import Execution
from ..prepared import Prepared
from .queries import run_query


def prepare(command: s.Prepare, context: Execution) -> Done:
    source = command.statement
    numbers = [each.number for each in s.walk(source.node) if isinstance(each, s.Parameter)]
    declared = [resolve_declared_type(name, context.catalog).unmodified for name in command.types]
    statement = s.Statement(source.node, source.text, max(numbers, default=0))
    prepared = described(
        Prepared(statement, context.state.query, from_sql=True),
        [None if each == UNKNOWN else each for each in declared],
        context,
    )
    context.state.prepared.add(command.name, prepared)
    return Done("PREPARE")


def execute(command: s.Execute, context: Execution) -> Done | RowStream:
    return run_query(*context.bind(command))


def deallocate(command: s.Deallocate, context: Execution) -> Done:
    statements = context.state.prepared
    if command.name is None:
        statements.discard_named()
        return Done("DEALLOCATE ALL")
    statements.get(command.name)
    statements.discard(command.name)
    return Done("DEALLOCATE")


def discard(command: s.Discard, context: Execution) -> Done:
    _DISCARDS[command.target](context)
    return Done(f"DISCARD {command.target}")


def _discard_temporary(context: Execution) -> None:
    if schema := context.catalog.temporary_schema:
        for each in context.catalog.children(schema.oid):
            # Dropping a table has dropped its indexes.
            if context.catalog.object(each.oid):
                context.transaction.drop(each.oid)


def _discard_all(context: Execution) -> None:
    context.forbid_transaction_block("DISCARD ALL")
    state = context.state
    state.portals.close_all()
    assign(state, "session_authorization", None, local=False)
    state.configuration.reset_all()
    state.prepared.discard_named()
    state.mailbox.unlisten(None)
    state.backend.release_advisory_locks()
    state.backend.discard_sequences()
    _discard_temporary(context)


_DISCARDS: Mapping[s.DiscardTarget, Callable[[Execution], None]] = {
    s.DiscardTarget.ALL: _discard_all,
    s.DiscardTarget.PLANS: lambda context: context.state.engine.plans.clear(),
    s.DiscardTarget.SEQUENCES: lambda context: context.state.backend.discard_sequences(),
    s.DiscardTarget.TEMP: _discard_temporary,
}
