"""Indexes a join's table once for each equality of an OR, so that a probe tries only their rows.

An index has a digest and the address of each record. So a join that marks its records has one
mark for each, by whichever index it is found.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ...native import pages
from ...native.arenas import Mark
from ...native.join_tables import DIGEST, HEADER, NEXT, Probe, build_directory
from ...native.registers import Int
from ...native.strings import mix
from ...planner.physical import keyed
from ...planner.plan.expressions import Compare
from ...planner.plan.properties import free_columns
from ...values.compiled import keys
from ...values.compiled.forms import Form
from .compute import Inputs
from .execution import PlanExecution
from .expressions import Expressions
from .pipeline import Columns, Emitter, Pipeline, Run, Step
from .records import RECORD, Records, RecordScan, RecordShape, partitions_for


class Alternative(Step):
    """One `left = right`. As a step, it writes a record's entry in the index."""

    def __init__(self, equality: Compare) -> None:
        self.equality = equality
        self.inputs = Inputs(free_columns(equality.right))
        self._key = self.inputs.key(self.inputs.column(equality.right))

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        writer, value = p.argument(Records.writer), row[self._key]().decoded()
        with p.code.when(~value.null):
            digest = keys.Digest.of([key := keys.present(value)])
            shape, stored = RecordShape.of(row, [RECORD], HEADER)
            entry = shape.append(writer, pages.partition_of(writer, mix(digest.word)), stored)
            (entry + DIGEST).store(digest.word)
        p.publish((shape, key.form, digest.is_exact))
        yield row


@dataclass(frozen=True, slots=True)
class Lookup:
    """What the code that probes an index depends on."""

    alternative: Alternative
    shape: RecordShape
    key: Form
    is_dense: bool

    def head(self, p: Emitter, row: Columns, number: int) -> Int:
        """The first entry of the row's chain in the table's index of this number, or 0."""
        code, words = p.code, _directory(p, number)
        value = Expressions(p, row, may_cut=False).value(keyed(self.alternative.equality.left))
        key, fits = keys.as_form(value, self.key)
        [digest] = code.provided(fits, lambda: [keys.Digest.of([key]).word])
        probe = Probe(words, digest, is_dense=self.is_dense)
        exists = fits & probe.may_exist()
        return exists.pick(code.provided(exists, lambda: [Probe.head(probe.head_place())])[0], 0)


class OrIndex(Records):
    def __init__(self, alternative: Alternative, table: Records, execution: PlanExecution) -> None:
        super().__init__(alternative, execution, partitions_for(table.runs.count))
        self._key: Form
        self._is_exact: bool
        inputs = alternative.inputs
        self.fill([Pipeline(RecordScan(table)).then(inputs.compute, inputs)])
        if self.runs.count:
            check = execution.environment.check_cancelled
            self.directory = build_directory(self.runs, self.lease, check, is_exact=self._is_exact)
            self.lookup = Lookup(alternative, self.shape, self._key, self.directory.is_dense)

    def begin(self, published: tuple[RecordShape, Form, bool], run: Run) -> None:
        shape, self._key, self._is_exact = published
        super().begin(shape, run)


def candidates(
    p: Emitter, row: Columns, shape: RecordShape, lookups: Sequence[Lookup]
) -> Callable[[], Int]:
    """What gives the next record that meets any of the equalities, and 0 after the last."""
    code = p.code
    cursors = [code.variable(each.head(p, row, number)) for number, each in enumerate(lookups)]

    def following() -> Int:
        found = code.variable(0)
        with code.block() as done:
            for number, (lookup, cursor) in enumerate(zip(lookups, cursors, strict=True)):
                mark = Mark.here(code)
                with code.loop() as loop:
                    entry = cursor.value
                    loop.leave(entry == 0)
                    cursor.value = (entry + NEXT).load()
                    code.poll()
                    record = lookup.shape.load(entry, RECORD).data
                    pair = Expressions(p, {**row, **shape.columns(record)}, may_cut=False)
                    is_new = pair.holds(lookup.alternative.equality)
                    for earlier in lookups[:number]:
                        is_new &= ~pair.holds(earlier.alternative.equality)
                    found.value = is_new.pick(record, 0)
                    done.leave(is_new)
                    mark.recycle(lambda: None)
        return found.value

    return following


def _directory(p: Emitter, number: int) -> list[Int]:
    return [
        p.argument(lambda link, _, at=at: link.table.indexes[number].directory.words[at])
        for at in range(5)
    ]
