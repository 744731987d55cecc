"""What one run of the validator works with, and what it notes on the way."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import Notice
from ...values.types import Type
from .names.resolver import Resolver, depends_on_moment
from .parameters import Parameters
from .results import Access, Command

if TYPE_CHECKING:
    from .transcript import Transcript


@dataclass(slots=True)
class Findings:
    accesses: list[Access] = field(default_factory=list[Access])
    notices: list[Notice] = field(default_factory=list[Notice])
    cacheable: bool = True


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
    transcript: Transcript | None = None

    def note_access(self, oid: int, command: Command) -> None:
        self.findings.accesses.append(Access(oid, command, self.role_oid))

    def read_literal(self, text: str, type: Type) -> Datum:
        if depends_on_moment(text, type):
            self.findings.cacheable = False
        return self.resolver.literal(text, type, self.environment)
