"""Indexes a join's table once for each equality of an OR, so that a probe tries only their rows.

Where an equality is with any element of an array, each element is looked up, or has an entry.
An entry has a digest and the address of a record. So a join that marks its records has one
mark for each, by whichever index it is found.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ...native import pages
from ...native.arenas import Mark
from ...native.code import Block
from ...native.join_tables import DIGEST, HEADER, NEXT, Probe, build_directory
from ...native.registers import Int
from ...native.strings import Text, mix
from ...planner.physical import keyed
from ...planner.plan.expressions import Call, Column, Compare, Comparison, Expr, Quantified, Ref
from ...planner.plan.properties import free_columns
from ...values.casts import members
from ...values.compiled import keys, nested
from ...values.compiled.forms import Form, Value
from ...values.functions import builtin
from ...values.types import TEXT, array_of
from .compute import Inputs, fixed
from .execution import PlanExecution
from .expressions import Expressions
from .pipeline import Columns, Emitter, Pipeline, Run, Step
from .records import RECORD, Records, RecordScan, RecordShape, partitions_for


class _Elements(Step):
    """The distinct elements of an array. As a step, it gives a row for each."""

    def __init__(self, array: Expr) -> None:
        type = members.element_type(array.type)
        self._list = Call(builtin("$distinct"), (array,), array_of(type))
        self.item = Column.new("", TEXT)
        """One of them, as it stands in the array's text."""
        self.element = Call(builtin("$element"), (Ref(self.item),), type)

    def listed(self, p: Emitter, row: Columns) -> Text:
        """It is empty for NULL."""
        value = Expressions(p, row, may_cut=False).value(self._list).decoded()
        return Text(value.data.address, value.null.pick(0, value.data.length))

    def columns(self, item: Text) -> Columns:
        return {self.item: fixed(Value.of(TEXT, item))}

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        array = self.listed(p, row)
        with p.code.when(array.length > 0), nested.elements(array) as item, p.code.scope():
            yield {**row, **self.columns(item)}


class Alternative(Step):
    """One of `alternative_keys`. As a step, it writes a record's entry in the index."""

    def __init__(self, condition: Compare | Quantified, right: frozenset[Column]) -> None:
        self.condition = condition
        self.left_elements: _Elements | None = None
        self.right_elements: _Elements | None = None
        if isinstance(condition, Quantified):
            elements = _Elements(condition.array)
            sides = condition.operand, elements.element
            if free_columns(condition.array).isdisjoint(right):
                sides, self.left_elements = sides[::-1], elements
            else:
                self.right_elements = elements
            condition = Compare(Comparison.EQ, *sides)
        self.equality = condition
        self.inputs = Inputs(free_columns(condition.right))
        self._key = self.inputs.key(self.inputs.column(condition.right))
        self._held = [RECORD, self.right_elements.item] if self.right_elements else [RECORD]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        writer, value = p.argument(Records.writer), row[self._key]().decoded()
        with p.code.when(~value.null):
            digest = keys.Digest.of([key := keys.present(value)])
            shape, stored = RecordShape.of(row, self._held, HEADER)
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
        steps = alternative.right_elements, alternative.inputs.compute, alternative.inputs
        self.fill([Pipeline(RecordScan(table)).then(*filter(None, steps))])
        if self.runs.count:
            check = execution.environment.check_cancelled
            self.directory = build_directory(self.runs, self.lease, check, is_exact=self._is_exact)
            self.lookup = Lookup(alternative, self.shape, self._key, self.directory.is_dense)

    def begin(self, published: tuple[RecordShape, Form, bool], run: Run) -> None:
        shape, self._key, self._is_exact = published
        super().begin(shape, run)


class _Cursor:
    """Goes through the entries that one index has for a row."""

    def __init__(self, p: Emitter, row: Columns, lookup: Lookup, number: int) -> None:
        self._p = p
        self._head: Callable[[Columns], Int] = lambda own: lookup.head(p, {**row, **own}, number)
        self._elements = lookup.alternative.left_elements
        self._entry = p.code.variable(0 if self._elements else self._head({}))
        if self._elements:
            self._array = self._elements.listed(p, row)
            self._start, self._length = p.code.variable(self._array.address), p.code.variable(0)

    def next(self, loop: Block) -> tuple[Int, Columns]:
        """An entry, and the element that has led to it. If none is left, so is the loop."""
        code, entry = self._p.code, self._entry.value
        columns: Columns = {}
        code.poll()
        if self._elements:
            with code.when(entry == 0):
                item = nested.next_element(self._array, self._start.value + self._length.value)
                loop.leave(item.length == 0)
                self._start.value, self._length.value = item.address, item.length
                self._entry.value = self._head(self._elements.columns(item))
                loop.again()
            columns = self._elements.columns(Text(self._start.value, self._length.value))
        else:
            loop.leave(entry == 0)
        self._entry.value = (entry + NEXT).load()
        return entry, columns


def candidates(
    p: Emitter, row: Columns, shape: RecordShape, lookups: Sequence[Lookup]
) -> Callable[[], Int]:
    """What gives the next record that meets any of the equalities, and 0 after the last."""
    code = p.code
    cursors = [_Cursor(p, row, each, number) for number, each in enumerate(lookups)]

    def following() -> Int:
        found = code.variable(0)
        with code.block() as done:
            for number, (lookup, cursor) in enumerate(zip(lookups, cursors, strict=True)):
                mark = Mark.here(code)
                with code.loop() as loop:
                    entry, element = cursor.next(loop)
                    record = lookup.shape.load(entry, RECORD).data
                    held = {**lookup.shape.columns(entry), **shape.columns(record)}
                    pair = Expressions(p, {**row, **element, **held}, may_cut=False)
                    is_new = pair.holds(lookup.alternative.equality)
                    for earlier in lookups[:number]:
                        is_new &= ~pair.holds(earlier.alternative.condition)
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
