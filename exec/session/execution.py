"""The context of one statement."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, cast

from ... import system
from ...catalog.authority import Authority
from ...catalog.domains import listed_domain
from ...catalog.objects import Table
from ...catalog.routines import Invocation
from ...catalog.search import SnapshotReader
from ...planner.optimizer import Optimized, disabled_rules, optimize
from ...planner.parse import parse_type_name, quote_identifier
from ...planner.parse import syntax as s
from ...planner.plan.evaluate import evaluate
from ...planner.plan.expressions import Literal
from ...planner.plan.operators import Plan
from ...planner.validate import (
    Validated,
    read_in_domain,
    resolve_declared_type,
    validate,
    validate_value,
)
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.errors import Notice, SqlError, SqlState, unsupported
from ...values.functions.declare import CallSite
from ...values.generator import RandomNumbers
from ...values.settings import Settings
from ...values.types import REGCLASS, REGTYPE, Type
from .. import operators
from ..commands.results import Batches, Done, RowStream
from ..commands.writes.actions import react
from ..commands.writes.batch import Batch
from ..commands.writes.constraints import Reference
from ..commands.writes.family import before_insert
from ..commands.writes.triggers import Firing, Row
from ..transactions.snapshot import Snapshot
from .configuration import TRANSACTION_MODES
from .external_tables import ExternalTables
from .prepared import Prepared
from .running import run_plan, stages_of
from .setting_values import checked_value, joined_values, require_allowed, require_settable
from .state import SessionState

if TYPE_CHECKING:
    from ...planner.stages import Staged


class Programs(Protocol):
    """Runs a session's functions, procedures and DO blocks, whose statements are executions too."""

    def invoke(
        self, call: Invocation, site: CallSite, arguments: Sequence[Datum], caller: "Execution"
    ) -> Datum: ...

    def fire(self, firing: Firing, caller: "Execution") -> Row | None: ...

    def run(self, command: s.Do | s.CallProcedure, context: "Execution") -> Done | RowStream: ...


class Execution:
    """It serves each lower layer through the Protocol that the layer declares."""

    def __init__(
        self,
        state: SessionState,
        programs: Programs,
        prepared: Prepared,
        parameters: Sequence[Datum] = (),
    ) -> None:
        self.state = self.session = state
        self.programs = programs
        self.prepared = prepared
        self.snapshot: Snapshot | None = None
        """What its plan reads, once that runs."""
        self.scratch: Mapping[int, Sequence[Piece]] = {}
        """The transition tables of the trigger that it is a statement of."""
        self.results: dict[Hashable, Datum] = {}
        """Those of the functions that are not volatile, for as long as that is so."""
        self.transaction = state.block.ensure()
        self.parameters = parameters
        self.parameter_types = prepared.parameter_types
        self._settings = state.settings
        self._transaction_time = state.block.start_time
        self._statement_time = state.query_start
        self._reader: tuple[Snapshot, SnapshotReader] | None = None
        self._last_type: tuple[SnapshotReader, str, Type] | None = None

    def begin(self) -> None:
        """Tell the transaction of a new statement, which may get it a new snapshot."""
        timeout = self._settings.milliseconds("lock_timeout") / 1000
        self.transaction.start_statement(self.state.interrupts.check, timeout or None)

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def transaction_time(self) -> int:
        return self._transaction_time

    @property
    def statement_time(self) -> int:
        return self._statement_time

    @property
    def random(self) -> RandomNumbers:
        return self.state.random

    @property
    def catalog(self) -> SnapshotReader:
        snapshot = self.transaction.snapshot
        if self._reader is None or self._reader[0] is not snapshot:
            state = self.state
            authority = state.authority
            user = authority.role.name
            path = tuple([user if name == "$user" else name for name in self._settings.search_path])
            external = ExternalTables(self)
            reader = snapshot.reader(
                path,
                authority.may_use,
                external.statistics,
                external.file_table,
                lambda: state.authority,
            )
            self._reader = (snapshot, reader)
        return self._reader[1]

    @property
    def authority(self) -> Authority:
        return self.state.authority

    def uncommitted_labels(self, enum: Type) -> set[str]:
        return {label for oid, label in self.transaction.added_labels if oid == enum.oid}

    @property
    def in_transaction_block(self) -> bool:
        return self.state.block.is_block

    def notify(self, notice: Notice) -> None:
        self.state.notify(notice)

    def warn(self, state: SqlState, message: str) -> None:
        self.notify(Notice(message, state, "WARNING"))

    def check_cancelled(self) -> None:
        self.state.interrupts.check()

    def object_oid(self, kind: Type, name: str) -> int:
        return system.object_oid(kind, name, self)

    def object_name(self, kind: Type, oid: int) -> str:
        return system.object_name(kind, oid, self)

    def listed_oid(self, type: Type) -> int:
        if any(type.domains):
            return listed_domain(type, self.catalog)
        if not (oid := (type.element or type).relation_oid):
            return type.oid
        return self.object_oid(REGTYPE, self.object_name(REGCLASS, oid) + "[]" * bool(type.element))

    def check_domains(self, type: Type, value: Datum) -> None:
        if type.has_domain:
            evaluate(read_in_domain(Literal(value, type), type, self.catalog, self), self)

    def type_named(self, name: str) -> Type:
        """The last one is kept, as a function may ask for it in every row."""
        catalog = self.catalog
        if (last := self._last_type) and last[0] is catalog and last[1] == name:
            return last[2]
        try:
            type = resolve_declared_type(parse_type_name(name), catalog)
        except SqlError as error:
            # It points into `name`, and would be taken to point into the statement.
            error.position = None
            raise
        self._last_type = catalog, name, type
        return type

    def validate(self, statement: s.Query | s.Write) -> Validated:
        fixed = self.prepared.reading.fixed(self.catalog, self._settings)
        validated = validate(
            statement,
            self.catalog,
            self,
            self.parameter_types,
            infer_parameters=False,
            fixed=fixed,
            variables=self.prepared.variables,
        )
        for notice in validated.notices:
            self.notify(notice)
        return validated

    def optimize(self, plan: Plan, disabled: frozenset[str] | None = None) -> Optimized:
        if disabled is None:
            disabled = disabled_rules(self._settings["howdah.disabled_rules"])
        return optimize(plan, self.catalog, self, disabled)

    def run(self, plan: Plan, profile: operators.Profile | None = None) -> Batches:
        self.snapshot, self.results = self.transaction.snapshot, {}
        return run_plan(plan, self, self.state.engine, profile)

    def deferred(self, rows: RowStream) -> RowStream:
        """Its rows, computed under the settings that hold when the first is asked for."""

        def batches() -> Batches:
            if self._settings is not self.state.settings:
                self._settings, self._reader = self.state.settings, None
            yield from rows.batches

        return rows.with_batches(batches())

    def invoke(self, call: Invocation, site: CallSite, arguments: Sequence[Datum]) -> Datum:
        return self.programs.invoke(call, site, arguments, self)

    def fire(self, firing: Firing) -> Row | None:
        return self.programs.fire(firing, self)

    def before_insert(self, table: Table, row: Datum) -> Datum:
        return before_insert(table, cast(Row, row), self)

    def react(self, reference: Reference, old: Batch, new: Batch | None) -> None:
        react(reference, old, new, self)

    def checked_setting(self, name: str, values: Sequence[s.Literal] | None) -> str:
        if name in ("role", "session_authorization", *TRANSACTION_MODES):
            raise unsupported(f"SET {name} as a clause of a function")
        require_settable(name)
        require_allowed(name, self.authority)
        if values is None:
            return self.state.configuration.show(name)
        return checked_value(name, joined_values(name, values), self._settings)

    def stages(self, plan: Plan) -> "Staged | None":
        return stages_of(plan, self, self.state.engine)

    def bind(self, statement: s.Execute) -> tuple[s.Query | s.Write, "Execution"]:
        prepared = self.state.prepared.get(statement.name)
        command = prepared.statement and prepared.statement.command
        if not isinstance(command, s.Query | s.Write):
            raise unsupported("EXECUTE of anything but a query or a write")
        prepared.refresh_types(self.catalog)
        types = prepared.parameter_types
        if types and len(statement.arguments) != len(types):
            raise SqlError(
                SqlState.SYNTAX_ERROR,
                f'wrong number of parameters for prepared statement "{statement.name}"',
                detail=f"Expected {len(types)} parameters but got {len(statement.arguments)}.",
            )
        values = [
            evaluate(validate_value(argument, type, self.catalog, self), self)
            for argument, type in zip(statement.arguments, types, strict=False)
        ]
        return command, Execution(self.state, self.programs, prepared, values)

    def searching_first(self, schema: str) -> "Execution":
        names = (schema, *self._settings.search_path)
        return self.with_search_path(", ".join(map(quote_identifier, names)))

    def with_search_path(self, path: str) -> "Execution":
        inner = Execution(self.state, self.programs, self.prepared, self.parameters)
        inner._settings = self._settings.updated({"search_path": path})
        return inner

    def forbid_transaction_block(self, command: str) -> None:
        self.state.block.require_alone(command)

    def forbid_read_only(self, command: str) -> None:
        if self.transaction.read_only:
            message = f"cannot execute {command} in a read-only transaction"
            raise SqlError(SqlState.READ_ONLY_SQL_TRANSACTION, message)
