"""The table of statements: who carries out each one, and what it needs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from importlib import import_module
from typing import Any, get_args

from ...planner.parse import syntax as s
from ..commands.results import CopyIn, Done, Result
from ..commands.writes import finish_statement
from ..transactions.conflicts import StaleSnapshot
from .commands import channels, cursors, preparing, queries, settings, transactions
from .execution import Execution


class Needs(Enum):
    NOTHING = auto()
    """It can end a transaction that has failed."""
    TRANSACTION = auto()
    """It takes no snapshot, so SET TRANSACTION can still follow."""
    SNAPSHOT = auto()


@dataclass(frozen=True, slots=True)
class Handler:
    run: Callable[[Any, Execution], Result]
    needs: Needs = Needs.SNAPSHOT


def needs(statement: s.Statement | None) -> Needs:
    return Needs.NOTHING if statement is None else _HANDLERS[type(statement.command)].needs


def dispatch(command: s.Command, context: Execution) -> Result:
    """Under READ COMMITTED, a statement that had to wait for a table or a name starts again."""
    handler = _HANDLERS[type(command)]
    if handler.needs is not Needs.SNAPSHOT:
        return handler.run(command, context)
    while True:
        try:
            result = handler.run(command, context)
            if not isinstance(result, CopyIn):  # Its rows are yet to come.
                finish_statement(context)
        except StaleSnapshot:
            context.check_cancelled()
            context.transaction.restart_statement()
        else:
            return result


def _later(module: str, name: str) -> Callable[[Any, Execution], Any]:
    """A handler that is imported when it is first needed, so that the server starts sooner."""
    return lambda command, on: getattr(import_module(module, __package__), name)(command, on)


def _define(command: s.Definition, context: Execution) -> Done:
    if not isinstance(command, s.Vacuum):
        context.forbid_read_only(re.sub(r"\B([A-Z])", r" \1", type(command).__name__).upper())
    return Done(_later("..commands.ddl", "run_ddl")(command, context))


_HANDLERS: Mapping[type[s.Command], Handler] = {
    **dict.fromkeys(get_args(s.Query | s.Write), Handler(queries.run_query)),
    **dict.fromkeys(get_args(s.Definition), Handler(_define)),
    s.Explain: Handler(_later("..commands.explain", "explain")),
    s.CopyFrom: Handler(_later("..commands.copy", "run_copy")),
    s.CopyTo: Handler(_later("..commands.copy", "run_copy")),
    **dict.fromkeys((s.Do, s.CallProcedure), Handler(lambda it, on: on.programs.run(it, on))),
    s.Prepare: Handler(preparing.prepare),
    s.Execute: Handler(preparing.execute),
    s.Deallocate: Handler(preparing.deallocate),
    s.Discard: Handler(preparing.discard),
    s.DeclareCursor: Handler(cursors.declare),
    s.Fetch: Handler(cursors.fetch, Needs.TRANSACTION),
    s.CloseCursor: Handler(cursors.close),
    s.Set: Handler(settings.set_value, Needs.TRANSACTION),
    s.Reset: Handler(settings.reset, Needs.TRANSACTION),
    s.AlterPresets: Handler(_later(".commands.presets", "alter_presets")),
    s.Show: Handler(settings.show, Needs.TRANSACTION),
    s.Listen: Handler(channels.listen, Needs.TRANSACTION),
    s.Unlisten: Handler(channels.unlisten, Needs.TRANSACTION),
    s.Notify: Handler(channels.notify, Needs.TRANSACTION),
    s.Begin: Handler(transactions.begin, Needs.TRANSACTION),
    s.Commit: Handler(transactions.commit, Needs.NOTHING),
    s.Rollback: Handler(transactions.rollback, Needs.NOTHING),
    s.Savepoint: Handler(transactions.savepoint, Needs.TRANSACTION),
    s.Release: Handler(transactions.release, Needs.TRANSACTION),
    s.RollbackTo: Handler(transactions.rollback_to, Needs.NOTHING),
    s.SetTransaction: Handler(transactions.set_transaction, Needs.TRANSACTION),
    s.SetSnapshot: Handler(transactions.set_snapshot, Needs.TRANSACTION),
    s.SetConstraints: Handler(transactions.set_constraints, Needs.TRANSACTION),
    s.Lock: Handler(transactions.lock),
    s.Checkpoint: Handler(transactions.checkpoint, Needs.TRANSACTION),
}
