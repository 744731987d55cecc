"""Where a plan's rows are, and the exchanges that move them by ending a stage."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ...catalog.objects import Attribute, Key, Table
from ...values.types import INTEGERS
from ..facts.equality import is_widening
from ..facts.keys import unique_keys
from ..plan.expressions import Cast, Column, Expr, Ref
from ..plan.operators import Binding, Plan, Project, Scan
from .stage import Intake, Stage, StagingPolicy

_VARYING_BYTES = 16


@dataclass(frozen=True, slots=True)
class Placed:
    """The part of a stage that has been cut so far."""

    plan: Plan
    rows: float
    divided: bool = False
    """Tasks compute a part of the rows each. Otherwise the server computes all."""
    hashed_by: tuple[frozenset[Column], ...] = ()
    """The keys that say which task has a row. The columns of one set are equal in every row."""

    @property
    def bytes(self) -> float:
        return self.rows * row_bytes(self.plan.output)

    def keeps_together(self, keys: Iterable[Expr]) -> bool:
        """Whether rows that are equal in `keys` are with one task."""
        columns = set(map(key_column, keys))
        return bool(self.hashed_by) and all(each & columns for each in self.hashed_by)

    def under(self, plan: Plan, bindings: Iterable[Binding] = ()) -> "Placed":
        """`plan`, an operator on top of this one that leaves each row with its task."""
        copies = [(key_column(each.expression), each.column) for each in bindings]
        visible = set(plan.output)
        hashed_by = tuple(
            equal.union(new for old, new in copies if old in equal) & visible
            for equal in self.hashed_by
        )
        return replace(self, plan=plan, hashed_by=hashed_by if all(hashed_by) else ())


def key_column(key: Expr) -> Column | None:
    """The column that hashes as `key` does."""
    if isinstance(key, Cast) and is_widening(key) and key.type.is_a(*INTEGERS):
        key = key.operand
    return key.column if isinstance(key, Ref) else None


def row_bytes(columns: Iterable[Column]) -> int:
    return max(1, sum(c.type.size if c.type.size > 0 else _VARYING_BYTES for c in columns))


class Exchanges:
    """Collects the stages of one plan."""

    def __init__(self, policy: StagingPolicy) -> None:
        self.policy = policy
        self.stages: list[Stage] = []
        self._oids = count(-(2**40), -1)

    def gather(self, placed: Placed) -> Placed:
        """All the rows, on the server."""
        if not placed.divided:
            return placed
        if _only_reads(placed.plan):
            return Placed(_with_scans(placed.plan, _undivided), placed.rows)
        return Placed(self.scan(self.seal(placed), divided=False), placed.rows)

    def broadcast(self, placed: Placed) -> Plan:
        """A plan that gives all the rows to whichever task runs it."""
        if placed.divided and _only_reads(placed.plan):
            return self.replicate(placed.plan)
        return self.scan(self.seal(placed), divided=False)

    def replicate(self, plan: Plan) -> Plan:
        """`plan` over the whole of everything that it scans."""
        return _with_scans(plan, lambda scan: self._fed(_undivided(scan), divided=False))

    def scatter(self, placed: Placed) -> Placed:
        """The rows with the tasks, in no particular way."""
        if placed.divided:
            return placed
        return Placed(self.scan(self.seal(placed), divided=True), placed.rows, divided=True)

    def shuffle(self, placed: Placed, keys: Sequence[Expr]) -> Placed:
        """Send each row to the task that the hash of its `keys` picks."""
        output = placed.plan.output
        columns = [key_column(key) or Column.new("key", key.type) for key in keys]
        computed = [
            Binding(c, key) for c, key in zip(columns, keys, strict=True) if c not in output
        ]
        if computed:
            bindings = (*map(Binding.passing, output), *computed)
            placed = replace(placed, plan=Project(placed.plan, bindings))
        stage = self.seal(placed, tuple(map(placed.plan.output.index, columns)))
        scan = self.scan(stage, divided=True, columns=output)
        hashed_by = () if computed else tuple(frozenset([each]) for each in columns)
        return Placed(scan, placed.rows, True, hashed_by)

    def seal(self, placed: Placed, keys: tuple[int, ...] = ()) -> Stage:
        plan = placed.plan
        if placed.divided:
            plan = _with_scans(plan, lambda scan: self._fed(scan, divided=True))
        width = row_bytes(plan.output)
        self.stages.append(
            Stage(len(self.stages), plan, keys, not placed.divided, placed.rows, width)
        )
        return self.stages[-1]

    def scan(
        self,
        stage: Stage,
        *,
        divided: bool,
        columns: Sequence[Column] | None = None,
        positions: Sequence[int] | None = None,
    ) -> Scan:
        """Read the output of `stage`, or that at `positions`, as `columns`."""
        output = stage.plan.output
        ids = {column: at for at, column in enumerate(output, 1)}
        keys = (
            Key(0, "", tuple(map(ids.__getitem__, key.columns)), 0, not key.nulls_repeat)
            for key in unique_keys(stage.plan)
            if key.columns and key.columns <= ids.keys()
        )
        intake = Intake(
            oid=next(self._oids),
            name=f"stage {stage.number}",
            columns=tuple(Attribute(at, column.name, column.type) for column, at in ids.items()),
            last_column_id=len(output),
            keys=tuple(keys),
            origin=stage.number,
            divided=divided,
        )
        columns = output if columns is None else columns
        positions = range(len(columns)) if positions is None else positions
        return Scan(tuple(columns), intake, tuple(at + 1 for at in positions), intake.name)

    def _fed(self, scan: Scan, *, divided: bool) -> Scan:
        table = scan.relation
        if isinstance(table, Intake) or not isinstance(table, Table):
            return scan
        intake = Intake(
            oid=next(self._oids),
            name=table.name,
            parent_oid=table.parent_oid,
            columns=table.columns,
            last_column_id=table.last_column_id,
            keys=table.keys,
            origin=table,
            divided=divided,
        )
        return replace(scan, relation=intake)


def _only_reads(plan: Plan) -> bool:
    """Whether a stage would do no more than pass on rows that its readers can get themselves."""
    while isinstance(plan, Project) and all(isinstance(each, Ref) for each in plan.expressions):
        plan = plan.input
    return isinstance(plan, Scan)


def _undivided(scan: Scan) -> Scan:
    intake = scan.relation
    return (
        replace(scan, relation=replace(intake, divided=False))
        if isinstance(intake, Intake)
        else scan
    )


def _with_scans(plan: Plan, change: Callable[[Scan], Scan]) -> Plan:
    """Subqueries are left alone: theirs read whole stages."""
    if isinstance(plan, Scan):
        return change(plan)
    return plan.map_parts(Plan, lambda each: _with_scans(each, change))
