"""How a rule is declared, and what it may answer."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar, cast

from ..facts import Facts
from ..plan.expressions import Expr
from ..plan.operators import Plan

N = TypeVar("N", bound=Expr | Plan)


@dataclass(frozen=True, slots=True)
class Rewritten:
    """A replacement that EXPLAIN tells of. A rule that only tidies returns the bare node."""

    plan: Plan
    detail: str


@dataclass(frozen=True, slots=True)
class Miss:
    """The rule almost applied, and this is why it did not."""

    reason: str


Outcome: TypeAlias = Expr | Plan | Rewritten | Miss | None


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """Replaces a node by one with the same output columns, or an expression of the same type."""

    name: str
    description: str
    targets: tuple[type[Expr | Plan], ...]
    apply: Callable[[Expr | Plan, Facts], Outcome]
    essential: bool
    """Queries need it to finish, so it cannot be switched off."""


def rule(
    *targets: type[N], essential: bool = False, name: str | None = None
) -> Callable[[Callable[[N, Facts], Outcome]], Rule]:
    """Declare a rule for nodes of these classes. Its docstring's first line describes it."""

    def declare(apply: Callable[[N, Facts], Outcome]) -> Rule:
        description = (inspect.getdoc(apply) or "").partition("\n")[0]
        on_any_node = cast(Callable[[Expr | Plan, Facts], Outcome], apply)
        return Rule(name or apply.__name__, description, targets, on_any_node, essential)

    return declare
