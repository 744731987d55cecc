"""Drops, before a window sorts them, most rows that cannot be among their partition's first few.

Each thread keeps for each partition the leading words of the best rows that it has seen. A row
passes unless so many rows are surely better.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass

from ...native.group_tables import HEADER
from ...planner.plan.expressions import Column
from .compute import SortColumn
from .execution import PlanExecution
from .hash_aggregate import Groups, GroupsTable
from .pipeline import Columns, Emitter, Pipeline, Step
from .records import RECORD
from .scan import ScanSource
from .sort import leading_word

MOST_KEPT = 16


@dataclass(frozen=True, slots=True, eq=False)
class TopGroups(Step):
    groups: Groups
    key: SortColumn
    count: int

    @staticmethod
    def of(partition: tuple[Column, ...], key: SortColumn, count: int) -> TopGroups:
        return TopGroups(Groups(partition, (), room=8 * count), key, count)

    def added_to(self, pipelines: list[Pipeline], execution: PlanExecution) -> list[Pipeline]:
        for each in pipelines:
            # Rows that lie in the order of a time would each be better than all before.
            if isinstance(each.source, ScanSource) and self.key.descending:
                each.source.reverse_if_large()
        table = GroupsTable(self.groups, (), sum(each.work for each in pipelines), execution)
        return [each.then(table, self) for each in pipelines]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        """Words are kept inverted, worst first, so that a new group's zeros let any row pass."""
        best = row[RECORD]().data + HEADER
        word, worst = ~leading_word(row[self.key.column](), self.key), best.load()
        passes = ~word.below(worst)
        carried = passes.pick(word, worst)
        for at in range(1, self.count):
            next = (best + 8 * at).load()
            is_better = next.below(carried)
            (best + 8 * (at - 1)).store(is_better.pick(next, carried))
            carried = is_better.pick(carried, next)
        (best + 8 * (self.count - 1)).store(carried)
        p.stages.cut(passes)
        yield row
