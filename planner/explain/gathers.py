"""EXPLAIN of a plan in stages: each stands below a Gather, which is where its output is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...catalog.objects import Table
from ...catalog.reader import CatalogReader
from ..joins.estimates import Estimator
from ..joins.spread import Estimate
from ..physical import physical
from ..plan.expressions import Ref
from ..plan.operators import Binding, Plan, Project, Scan
from ..stages import Intake, Stage, Staged
from ..stages.stage import intakes_of
from .describe import Describer, Measure
from .options import ExplainOptions
from .steps import ExplainNode, Value


@dataclass(frozen=True, slots=True)
class Exchanged:
    """What the tasks of one stage gave."""

    workers: int
    nodes: int
    rows: int
    bytes: int


def describe_stages(
    staged: Staged,
    catalog: CatalogReader,
    options: ExplainOptions,
    measure: Measure,
    exchanged: Mapping[int, Exchanged],
) -> ExplainNode:
    return _StageDescriber(staged, catalog, options, measure, exchanged).step(physical(staged.root))


class _StageDescriber(Describer):
    def __init__(
        self,
        staged: Staged,
        catalog: CatalogReader,
        options: ExplainOptions,
        measure: Measure,
        exchanged: Mapping[int, Exchanged],
    ) -> None:
        super().__init__(
            [staged.root, *(it.plan for it in staged.stages)], catalog, options, measure
        )
        self._estimator = _StageEstimator(staged, catalog)
        self._staged = staged
        self._exchanged = exchanged
        self._shown: set[int] = set()
        self._is_on_server = True

    def _scan(self, scan: Scan) -> ExplainNode:
        intake = scan.relation
        if not isinstance(intake, Intake):
            return super()._scan(scan)
        if isinstance(intake.origin, Table):
            step = super()._scan(replace(scan, relation=intake.origin))
            step = replace(step, measurement=self._measure(scan))
            if not intake.divided:
                return step
            identity = {"Parallel Aware": True, **step.identity}
            return replace(step, title=f"Parallel {step.title}", identity=identity)
        stage = self._staged.stages[intake.origin]
        below = self._stage(stage)
        self._printer.bind(_bindings(scan, stage))
        step = self._new("Gather", scan, below)
        return replace(step, details=self._details(stage, intake, is_first=bool(below)))

    def _stage(self, stage: Stage) -> list[ExplainNode]:
        """Only where it is first read."""
        if stage.number in self._shown:
            return []
        self._shown.add(stage.number)
        reader, self._is_on_server = self._is_on_server, stage.on_server
        step = self.step(physical(stage.plan))
        self._is_on_server = reader
        return [step]

    def _details(self, stage: Stage, intake: Intake, *, is_first: bool) -> dict[str, Value]:
        if self._is_on_server:
            is_stored = (load := self._staged.load) and intakes_of(load) == [intake]
            exchange = "to storage" if is_stored else "to the server"
        elif not intake.divided:
            exchange = "broadcast"
        elif stage.keys:
            keys = (self._printer.column(stage.plan.output[at]) for at in stage.keys)
            exchange = f"hash ({', '.join(keys)})"
        else:
            exchange = "in place"
        details: dict[str, Value] = {
            "Workers Planned": 0 if stage.on_server else self._staged.tasks,
            "Stage": stage.number,
            "Exchange": exchange,
        }
        if is_first and (actual := self._exchanged.get(stage.number)):
            details["Workers Launched"] = actual.workers
            details["Nodes"] = actual.nodes
            details["Rows Exchanged"] = actual.rows
            details["Bytes Exchanged"] = actual.bytes
        return details


class _StageEstimator(Estimator):
    """Its estimates are for all tasks together."""

    def __init__(self, staged: Staged, catalog: CatalogReader) -> None:
        super().__init__(staged.root, catalog)
        self._stages = staged.stages
        for each in staged.stages:
            self._find_ctes(each.plan)

    def _derive(self, plan: Plan) -> Estimate:
        match plan:
            case Scan(relation=Intake(origin=int(number))):
                stage = self._stages[number]
                return self.of(Project(stage.plan, _bindings(plan, stage))).resized(stage.rows)
            case Scan(relation=Intake(origin=Table() as table)):
                return self._table(plan, table)
            case _:
                return super()._derive(plan)


def _bindings(scan: Scan, stage: Stage) -> tuple[Binding, ...]:
    read = (Ref(stage.plan.output[each - 1]) for each in scan.attribute_ids)
    return tuple(map(Binding, scan.columns, read))
