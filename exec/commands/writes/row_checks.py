"""NOT NULL and CHECK: the constraints that a row meets or breaks by itself."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....catalog.objects import Table
from ....storage.arrays import null_mask
from ....values.columns import Chunk
from ....values.errors import SqlError
from ....values.kernels import to_numpy
from .batch import Batch
from .violations import Violations


class Failure(NamedTuple):
    row: int
    error: SqlError


def first_failure(
    table: Table, batch: Batch, checks: Mapping[str, Chunk], violations: Violations
) -> Failure | None:
    """`checks` has the result of each CHECK, by name. NULL passes."""

    def failures() -> Iterator[Failure]:
        for column in table.columns:
            if column.refuses_null and batch.columns[column.id].null_count:
                row = int(null_mask(batch.columns[column.id]).argmax())
                yield Failure(row, violations.null(table, column, batch, row))
        for name, results in sorted(checks.items()):
            if results.null_count < len(results) and not (holds := to_numpy(results, True)).all():
                row = int(holds.argmin())
                yield Failure(row, violations.check(table, name, batch, row))

    return min(failures(), key=lambda each: each.row, default=None)
