"""Runs the statements of functions, procedures and DO inside the statement that calls them."""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count

from ...catalog.objects import Routine, Timing, type_home
from ...catalog.routines import Invocation
from ...planner.parse import syntax as s
from ...planner.validate import Command, Validated, Variables
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState, unsupported
from ...values.functions.declare import CallSite
from ...values.settings import ROLE_OID
from ...values.types import Type
from ...values.volatility import Volatility
from .. import programs
from ..commands.results import Done, RowStream, stream
from ..commands.writes.triggers import Firing, Row
from ..programs import Request
from ..transactions.snapshot import Snapshot
from .commands.transactions import end_transaction
from .describe import output_columns
from .dispatch import dispatch
from .execution import Execution
from .planning import plan_prepared
from .prepared import Prepared
from .setting_values import require_allowed
from .state import SessionState
from .workspace import Workspace

MAX_DEPTH = 400
_KEPT_STATEMENTS = 1024
_KEPT_RESULTS = 10_000
_KEPT_WORKSPACES = 256
_TRANSACTION_COMMANDS = (s.Begin, s.Commit, s.Rollback, s.Savepoint, s.Release, s.RollbackTo)
_READING_COMMANDS = (s.Query, s.DeclareCursor, s.Fetch, s.CloseCursor)


class _Identical:
    """Stands for a statement in a key, without comparing its tree."""

    __slots__ = ("statement",)

    def __init__(self, statement: s.Statement) -> None:
        self.statement = statement

    def __hash__(self) -> int:
        return id(self.statement)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identical) and other.statement is self.statement


class SessionPrograms:
    """What one session's statements call, and what it keeps of that between calls."""

    def __init__(self) -> None:
        self.prepared = lru_cache(_KEPT_STATEMENTS)(_prepared)
        self.cursor_numbers = count(1)
        self.places: list[Callable[[], str]] = []
        self._workspaces: dict[int, Workspace] = {}

    def workspace(self, routine: Routine | None, caller: Execution) -> Workspace:
        """The calls of a routine share one. A DO has its own."""
        if routine and routine.oid in self._workspaces:
            return self._workspaces[routine.oid]
        workspace = Workspace(Execution(caller.state, self, caller.prepared))
        if routine and len(self._workspaces) < _KEPT_WORKSPACES:
            self._workspaces[routine.oid] = workspace
        return workspace

    def forget_workspaces(self) -> None:
        """They hold a statement's time and snapshot, and must not outlast it."""
        self._workspaces.clear()

    def invoke(
        self, call: Invocation, site: CallSite, arguments: Sequence[Datum], caller: Execution
    ) -> Datum:
        """A function that is not volatile gives the same result throughout a running plan."""
        routine, key = call.routine, None
        if call.volatility is not Volatility.VOLATILE and caller.snapshot:
            types = (*site.argument_types, site.result_type)
            key = (routine.oid, types, *map(type_home, types), repr(arguments))
            if key in caller.results:
                return caller.results[key]
        host = Activation(self, Workspace(caller), caller.snapshot)
        result = programs.invoke(routine, site.argument_types, arguments, site.result_type, host)
        if key and len(caller.results) < _KEPT_RESULTS and not routine.returns_set:
            caller.results[key] = result
        return result

    def fire(self, firing: Firing, caller: Execution) -> Row | None:
        state = caller.state
        role = dict[str, str]() if firing.role_oid is None else {ROLE_OID: str(firing.role_oid)}
        state.trigger_depth += 1
        try:
            with _with_settings(role, state):
                # Only a trigger after the statement's changes sees them if it is not volatile.
                seen = None if firing.trigger.timing is Timing.AFTER else caller.snapshot
                return programs.fire(firing, Activation(self, Workspace(caller), seen))
        finally:
            state.trigger_depth -= 1

    def run(self, command: s.Do | s.CallProcedure, context: Execution) -> Done | RowStream:
        block = context.state.block
        host = Activation(self, Workspace(context), None, may_commit=not block.is_block)
        if isinstance(command, s.Do):
            programs.run_block(command, host)
            return Done("DO")
        validated = plan_prepared(command.query, context).validated
        if not (outputs := programs.call_procedure(validated, context.parameters, host)):
            return Done("CALL")
        _, values, types = zip(*outputs, strict=True)
        batches = Data.of_rows(types, [values]).batches()
        columns = output_columns(validated, context) or ()
        return RowStream(columns, stream(batches), "CALL", counted=False)


def _prepared(
    key: _Identical,
    types: tuple[Type, ...],
    variables: Variables | None,
    routine: Hashable,
    *_homes: int,
) -> Prepared:
    """`routine` keeps its own reading of the literals, though others may share the statement.

    `_homes` tell apart types that are equal, as the rows of two tables may be.
    """
    statement, keeps = key.statement, routine is not None
    return Prepared(statement, statement.text, types, variables=variables, keeps_literals=keeps)


class Activation:
    """The `Host` of one call."""

    def __init__(
        self,
        owner: SessionPrograms,
        workspace: Workspace,
        snapshot: Snapshot | None,
        *,
        may_commit: bool = False,
        is_read_only: bool = False,
        routine: Routine | None = None,
    ) -> None:
        self._is_procedural = routine is None or routine.language == "plpgsql"
        routine = routine if self._is_procedural else None
        self._routine = routine and (routine.oid, routine.settings)
        self.may_commit = may_commit
        self._owner = owner
        self._state = workspace.state
        self._workspace = workspace
        self._snapshot = snapshot
        """What the statement around reads, and so must a function that is not volatile."""
        self._is_read_only = is_read_only
        self._scratch: Mapping[int, Sequence[Piece]] = {}

    @property
    def context(self) -> Execution:
        return self._workspace.context

    def _execution(self, request: Request) -> Execution:
        statement, types, values, variables, is_dynamic = request
        routine = None if is_dynamic else self._routine
        prepared = self._owner.prepared(
            _Identical(statement), types, variables, routine, *map(type_home, types)
        )
        execution = Execution(self._state, self._owner, prepared, values)
        execution.scratch = self._scratch
        return execution

    def provide(self, tables: Mapping[int, Data]) -> None:
        self._scratch = {oid: [DataPiece(it)] if it.length else [] for oid, it in tables.items()}

    def validate(self, request: Request) -> Validated:
        command = request.statement.command
        query = command.query if isinstance(command, s.CallProcedure) else command
        assert isinstance(query, s.Query | s.Write)
        return plan_prepared(query, self._execution(request)).validated

    def evaluate(self, request: Request) -> tuple[Datum, Type] | None:
        if not isinstance(request.statement.command, s.Query):
            return None
        return self._workspace.evaluate(request, self.validate)

    def declared_type(self, written: s.TypeName | s.TypeOf) -> Type:
        return self._workspace.declared_type(written)

    def run(self, request: Request) -> Done | RowStream:
        command, context = request.statement.command, self._execution(request)
        if isinstance(command, _TRANSACTION_COMMANDS):
            raise unsupported("a transaction command as SQL inside a function")
        try:
            context.begin()
            self._check(command, context)
            if isinstance(command, s.Do) and self._is_procedural and not request.is_dynamic:
                programs.run_block(command, self)  # So it may end the transaction if this may.
                return Done("DO")
            result = dispatch(command, context)
        except SqlError as error:
            place = request.statement.text and f'SQL statement "{request.statement.text}"'
            error.position, error.context = None, "\n".join(filter(None, [error.context, place]))
            raise
        if not isinstance(result, Done | RowStream):
            raise unsupported("COPY to or from the client inside a function")
        return result

    def _check(self, command: s.Command, context: Execution) -> None:
        if not self._is_read_only:
            return
        query = command.query if isinstance(command, s.DeclareCursor) else command
        is_planned = isinstance(query, s.Query | s.Write)
        accesses = plan_prepared(query, context).validated.accesses if is_planned else ()
        if not isinstance(command, _READING_COMMANDS) or any(
            each.command is not Command.SELECT for each in accesses
        ):
            message = "only a plain query is allowed in a non-volatile function"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)

    @contextmanager
    def entering(self, routine: Routine | None, *, may_commit: bool) -> Generator["Activation"]:
        state, transaction = self._state, self._state.block.ensure()
        if len(transaction.outer_statements) >= MAX_DEPTH:
            raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
        state.interrupts.check()
        is_read_only = routine is not None and routine.volatility is not Volatility.VOLATILE
        snapshot = (self._snapshot or transaction.snapshot) if is_read_only else None
        own = _own_settings(routine, state) if routine else dict[str, str]()
        may_commit = may_commit and self.may_commit and not own
        workspace = self._owner.workspace(routine, self.context)
        outer = transaction.outer_statements
        try:
            with transaction.nested(snapshot), _with_settings(own, state):
                yield Activation(
                    self._owner,
                    workspace,
                    snapshot,
                    may_commit=may_commit,
                    is_read_only=is_read_only,
                    routine=routine,
                )
        finally:
            # A procedure may have ended the transaction, and gone on in another.
            state.block.ensure().outer_statements = outer

    @contextmanager
    def subtransaction(self) -> Generator[None]:
        may_commit, self.may_commit = self.may_commit, False
        try:
            with self._state.block.subtransaction():
                yield
        finally:
            self.may_commit = may_commit

    def end_transaction(self, *, commits: bool, chain: bool) -> None:
        if not self.may_commit:
            state = SqlState.INVALID_TRANSACTION_TERMINATION
            raise SqlError(state, "invalid transaction termination")
        block = self._state.block
        outer = block.ensure().outer_statements
        end_transaction(block.commit if commits else block.rollback, chain, self._state)
        block.ensure().outer_statements = outer

    @property
    def places(self) -> list[Callable[[], str]]:
        return self._owner.places

    def new_cursor_name(self) -> str:
        names = (f"<unnamed portal {each}>" for each in self._owner.cursor_numbers)
        return next(each for each in names if self._state.portals.find(each) is None)

    def close_cursor(self, name: str) -> None:
        self._state.portals.close(name)


def _own_settings(routine: Routine, state: SessionState) -> Mapping[str, str]:
    authority = (
        state.authority.of(routine.owner_oid) if routine.security_definer else state.authority
    )
    for name, _ in routine.settings:
        require_allowed(name, authority)
    owner = {ROLE_OID: str(routine.owner_oid)} if routine.security_definer else {}
    return {**dict(routine.settings), **owner}


@contextmanager
def _with_settings(values: Mapping[str, str], state: SessionState) -> Generator[None]:
    """Afterwards they are as they were, unless the function has used SET without LOCAL."""
    if not values:
        yield
        return
    configuration, before = state.configuration, state.configuration.layers
    was_restricted = state.is_restricted
    configuration.change(values, local=True)
    state.is_restricted |= ROLE_OID in values
    during = configuration.layers
    try:
        yield
    finally:
        state.is_restricted, lasting = was_restricted, configuration.layers.lasting
        if configuration.layers is during:
            configuration.layers = before
        else:
            was_set = {name: lasting.get(name) != before.lasting.get(name) for name in values}
            old = {it: (lasting if was_set[it] else before.current).get(it) or "" for it in values}
            configuration.change(old, local=True)
