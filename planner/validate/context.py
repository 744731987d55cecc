"""What one run of the validator works with, and what it notes on the way."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ...catalog.objects import Table
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import Notice
from ...values.types import Type
from ..parse import syntax as s
from .parameters import Parameters
from .resolver import Resolver, depends_on_moment
from .results import Access, Command
from .variables import Variables

if TYPE_CHECKING:
    from .transcript import Transcript


@dataclass(frozen=True, slots=True)
class Use:
    """An `Access` whose columns are still being found."""

    access: Access
    columns: set[int] = field(default_factory=set[int])
    only_if: set[int] | None = None
    """What is written to needs SELECT only if the statement reads some of its target's columns."""

    @property
    def counts(self) -> bool:
        return self.only_if is None or bool(self.only_if)


@dataclass(slots=True)
class Findings:
    uses: list[Use] = field(default_factory=list[Use])
    notices: list[Notice] = field(default_factory=list[Notice])
    cacheable: bool = True
    will_run: bool = True
    """Policies are left out of SQL that is only checked or printed."""

    def accesses(self) -> tuple[Access, ...]:
        found = (replace(it.access, columns=frozenset(it.columns)) for it in self.uses if it.counts)
        return tuple(dict.fromkeys(found))


@dataclass(frozen=True, slots=True)
class Context:
    """Stored SQL is read in a context of its own, which shares the statement's findings."""

    resolver: Resolver
    environment: Environment
    parameters: Parameters = field(default_factory=Parameters)
    findings: Findings = field(default_factory=Findings)
    role_oid: int | None = None
    """The owner of the view that is being expanded."""
    open_views: tuple[int, ...] = ()
    """Those being expanded, the tables whose policies are, and the table functions."""
    transcript: Transcript | None = None
    variables: Variables | None = None

    def note_access(self, oid: int, command: Command) -> set[int]:
        """Gives the set to which the caller adds the columns that it uses."""
        self.findings.uses.append(use := Use(Access(oid, command, self.role_oid)))
        return use.columns

    def transition_table(self, name: s.ObjectName) -> Table | None:
        tables = self.variables.tables if self.variables else ()
        return next((each for each in tables if name.parts == (each.name,)), None)

    def read_literal(self, text: str, type: Type) -> Datum:
        if depends_on_moment(text, type):
            self.findings.cacheable = False
        return self.resolver.literal(text, type, self.environment)
