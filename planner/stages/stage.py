"""Stages, and the intakes through which they read tables and each other."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...catalog.objects import Files, Provided, Table
from ..plan.expressions import Expr, Subquery
from ..plan.operators import Plan, Scan, Write
from ..plan.properties import children, node_kinds

_FED = Provided("a stage's input")


@dataclass(frozen=True, slots=True, kw_only=True)
class Intake(Table):
    """What a stage scans. Being a table, it carries the keys that its rows are known to have."""

    source: Files | Provided | None = _FED
    origin: Table | int
    """A table, or the number of the stage whose output this is."""
    divided: bool
    """Each task reads rows that no other does: a share of a table, its partition of a stage with
    keys, or one task's output of a stage without. Otherwise each reads all."""


@dataclass(frozen=True, slots=True)
class Stage:
    number: int
    plan: Plan
    keys: tuple[int, ...]
    """The places in the output of the columns that it is hash-partitioned by, if it is."""
    on_server: bool
    """It is one task, which may need the session and scan any relation."""
    rows: float
    """An estimate, over all its tasks."""
    row_bytes: int

    @property
    def intakes(self) -> list[Intake]:
        return intakes_of(self.plan)


@dataclass(frozen=True, slots=True)
class Staged:
    """The stages that are not on the server all run as one number of tasks, which is also the
    number of partitions of every stage with keys. Any number gives the same answer.

    A stage's error is raised where its intake is read, because no row may need a subquery.
    """

    stages: tuple[Stage, ...]
    """By number. Each comes after those that it reads."""
    root: Plan
    """What the server runs last."""
    tasks: int
    """The number that it was cut for."""
    load: Write | None = None
    """The root's insert, if its input scans one stage and the workers store those rows."""


@dataclass(frozen=True, slots=True)
class StagingPolicy:
    """What steers the choices. None of it changes an answer."""

    tasks: int
    broadcast_bytes: int = 256 << 20
    """The most that every task is sent of one join's input, if it could be partitioned."""
    replicated_rows: int = 200_000
    """Every task reads so small an input of a join for itself."""
    gathered_groups: int = 20_000
    """The server finishes an aggregate that gives it no more rows than this."""
    shared_files: frozenset[int] = frozenset()
    """The OIDs of the tables of files that tasks can read, as they can all stored ones."""


def intakes_of(plan: Plan, *, subqueries: bool = True) -> list[Intake]:
    found = (scan.relation for scan in scans_in(plan, subqueries=subqueries))
    return list({each.oid: each for each in found if isinstance(each, Intake)}.values())


def scans_in(node: Plan | Expr, *, subqueries: bool = True) -> Iterator[Scan]:
    if isinstance(node, Scan):
        yield node
    elif Scan in node_kinds(node) and (subqueries or not isinstance(node, Subquery)):
        for child in children(node):
            yield from scans_in(child, subqueries=subqueries)
