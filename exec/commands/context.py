"""What a command may ask of its session, beyond the transaction.

A function takes the smallest that serves it: `TransactionContext` to read and change objects and
rows, `SessionContext` to ask about the session too, and `QueryContext` to plan and run queries.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from ...catalog.objects import Database, Role, Subscription
from ...planner.plan.operators import Plan
from ...planner.validate import Validated
from ...values.environment import Environment
from ...values.types import Type
from ..transactions.context import TransactionContext
from .results import Batches

if TYPE_CHECKING:
    from ...formats.external import External
    from ...planner.optimizer import Optimized
    from ...planner.parse.syntax import Execute, Literal, Query, Write
    from ...planner.stages import Staged
    from ...system.monitoring import Tracker
    from ..operators import Profile


class Followers(Protocol):
    """Whoever follows the subscriptions. It sees by itself which ones the catalog has."""

    def prepare(
        self, subscription: Subscription, environment: Environment, *, creates_slot: bool
    ) -> None:
        """Check the source, and make there what a new subscription needs."""

    def verify(self, subscription: Subscription, environment: Environment) -> str:
        """Say that the copy equals the source, or raise an error that names what differs."""
        ...

    def retire(self, subscription: Subscription, environment: Environment) -> None:
        """Stop following, and remove from the source what `prepare` made."""


class CommandSession(Protocol):
    @property
    def database(self) -> Database: ...

    @property
    def role(self) -> Role: ...

    @property
    def session_role(self) -> Role: ...

    @property
    def tracker(self) -> Tracker: ...

    @property
    def external(self) -> External: ...

    @property
    def followers(self) -> Followers: ...

    def acting_as(self, role_oid: int, **settings: str) -> AbstractContextManager[None]: ...

    def await_departures(self, database_oid: int, *, force: bool) -> int:
        """Give the other sessions in a database a moment to end, and say how many have not.

        With `force` they are told to.
        """
        ...


class SessionContext(TransactionContext, Protocol):
    @property
    def session(self) -> CommandSession: ...

    def forbid_transaction_block(self, command: str) -> None:
        """Raise 25001 unless the statement is the only one of its transaction."""

    def forbid_read_only(self, command: str) -> None:
        """Raise 25006 if the transaction is read-only."""


class QueryContext(SessionContext, Protocol):
    @property
    def parameter_types(self) -> Sequence[Type]: ...

    def validate(self, statement: Query | Write) -> Validated:
        """Validate a query or a write against `catalog`, and send its notices."""
        ...

    def optimize(self, plan: Plan, disabled: frozenset[str] | None = None) -> Optimized:
        """Rewrite `plan` without the `disabled` rules: by default, `howdah.disabled_rules`."""
        ...

    def run(self, plan: Plan, profile: Profile | None = None) -> Batches:
        """Run an optimized plan with the statement's parameters, on the data as it is now.

        The work is done as the batches are read.
        """
        ...

    def stages(self, plan: Plan) -> Staged | None:
        """What `run` would make of `plan`, if it would send that to a cluster."""
        ...

    def bind(self, statement: Execute) -> tuple[Query | Write, QueryContext]:
        """The prepared statement that an EXECUTE names, and a context with its arguments."""
        ...

    def searching_first(self, schema: str) -> QueryContext:
        """The same statement, with `schema` at the front of its search path."""
        ...

    def with_search_path(self, path: str) -> QueryContext: ...

    def checked_setting(self, name: str, values: Sequence[Literal] | None) -> str:
        """The value that SET would give it, or else the one that it has."""
        ...
