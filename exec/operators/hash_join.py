"""Joins that hold their right input. A nested loop is one without keys: all is one chain.

If the right input has spilled, the left is first put in the same partitions, and probes them in
turn. Before the left input starts, its scans are offered the table as a filter.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce

from ...native import pages
from ...native.arenas import Mark
from ...native.join_tables import (
    DIGEST,
    HEADER,
    NEXT,
    HashDirectory,
    Probe,
    build_bitmap,
    build_directory,
)
from ...native.registers import Flag, Int
from ...native.strings import mix
from ...planner.physical import keyed
from ...planner.plan import operators as plans
from ...planner.plan.alternatives import alternative_keys, membership
from ...planner.plan.expressions import TRUE, Column, Comparison, Expr, Literal, Ref
from ...planner.plan.lookup import unwidened
from ...planner.plan.operators import Binding, JoinKind
from ...planner.plan.properties import (
    conjunction,
    free_columns,
    has_effects,
    is_volatile,
    node_kinds,
    output_set,
    split_join_condition,
)
from ...planner.plan.ranges import range_search
from ...planner.plan.tree import memoized
from ...values.compiled import keys
from ...values.compiled.forms import Coded, Value, provided
from . import interpreter
from .compute import Compute, Inputs, Keep, fixed
from .execution import WHOLE, Demand, Offer, PlanExecution, Rows, Stream
from .expressions import Expressions
from .or_join import Alternative, Lookup, OrIndex, candidates
from .pipeline import Columns, Emitter, Link, Pipeline, Run, Step
from .range_join import Ranges
from .records import RECORD, Collect, Records, RecordScan, RecordShape, partitions_for
from .scan import ScanSource
from .streams import alike, as_pipelines, from_rows, is_few, peek, prepared, rows_of

_MATCHED = HEADER
_CACHED_BYTES = 1 << 20
"""A table that is larger is worth prefetching from."""
_FILTER_BYTES = 4 << 20
_ROWS_PER_MARK = 8
_SHORT_CHAIN = 12
_NARROW_KEY = 1 << 28

_KEEPS_LEFT = (JoinKind.LEFT, JoinKind.FULL, JoinKind.ANTI)
_KEEPS_RIGHT = (JoinKind.RIGHT, JoinKind.FULL, JoinKind.RIGHT_ANTI)
_MARKS = (*_KEEPS_RIGHT, JoinKind.RIGHT_SEMI)
_LEFT_ONLY = (JoinKind.SEMI, JoinKind.ANTI)
_RIGHT_ONLY = (JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI)

_Test = Callable[[Int], Flag]
"""Of a record."""


class _Joining:
    """What is worked out once for a join."""

    def __init__(self, node: plans.Join) -> None:
        self.kind = node.kind
        equalities, rest = split_join_condition(node)
        self.equalities = equalities
        self.inputs = Inputs.of(node.right)
        self.keys = [self.inputs.key(self.inputs.column(each.right)) for each in equalities]
        self.probes = [keyed(each.left) for each in equalities]
        self.matches_null = [each.operator is Comparison.NOT_DISTINCT for each in equalities]
        tested = free_columns(conjunction(rest))
        read = tested if self.kind in _LEFT_ONLY else output_set(node.right)
        self.held = [self.inputs.column(Ref(each)) for each in node.right.output if each in read]
        search = range_search(node) if node.searches else None
        self.ranges = search and Ranges(search, self.inputs)
        self.held += self.ranges.columns if self.ranges else ()
        alternatives = alternative_keys(node) if node.has_alternatives else []
        self.alternatives = [Alternative(each, output_set(node.right)) for each in alternatives]
        self.needs_index = not equalities and any([membership(it)] == alternatives for it in rest)
        """Its one array is tested only by the index, for to test a pair would search it all."""
        rest = [it for it in rest if not (self.needs_index and [membership(it)] == alternatives)]
        self.residual = conjunction(rest)
        self.stops_at_first = bool(node.nearest)
        self.keep = None
        if self.kind is JoinKind.INNER and rest and not node.nearest:
            self.residual, self.keep = TRUE, Keep(self.residual)
        self.null_left = Compute([_null(each) for each in node.left.output], keeps_input=True)
        self.null_right = Compute([_null(each) for each in node.right.output], keeps_input=True)
        self.build = _Build(self)


def _null(column: Column) -> Binding:
    return Binding(column, Literal(None, column.type))


_joining = memoized(_Joining)


@dataclass(frozen=True, slots=True)
class _Built:
    shape: RecordShape
    is_exact: bool
    is_narrow: bool


@dataclass(frozen=True, slots=True, eq=False)
class _Build(Step):
    join: _Joining

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        join, code, writer = self.join, p.code, p.argument(Records.writer)
        values = [row[each]().decoded() for each in join.keys]
        strict = [
            not matches_null and join.kind not in _KEEPS_RIGHT for matches_null in join.matches_null
        ]
        nulls = [each.null for each, is_strict in zip(values, strict, strict=True) if is_strict]
        with code.when(~reduce(Flag.__or__, nulls, code.flag(False))):
            values = [
                keys.present(it) if drops else it for it, drops in zip(values, strict, strict=True)
            ]
            own = dict(row)
            for column, value in zip(join.keys, values, strict=True):
                # A held column that is the key is stored once, unless it has a shorter form.
                shared = [
                    it
                    for it in join.held
                    if row[it] is row[column] and row[it]().form.kind is not Coded
                ]
                own.update(dict.fromkeys([column, *shared], fixed(value)))
            digest = keys.Digest.of(values) if values else keys.Digest(code.int(0), True)
            shape, stored = RecordShape.of(
                own, [*join.keys, *join.held], HEADER + (join.kind in _MARKS)
            )
            record = shape.append(writer, pages.partition_of(writer, mix(digest.word)), stored)
            (record + DIGEST).store(digest.word)
            if join.kind in _MARKS:
                (record + _MATCHED).store(0, 1)
        low, high = digest.word.bounds
        p.publish(_Built(shape, digest.is_exact, digest.is_exact and high - low < _NARROW_KEY))
        yield row


class BuildSide(Records):
    def __init__(
        self, join: _Joining, pipelines: Sequence[Pipeline], execution: PlanExecution
    ) -> None:
        super().__init__(join.build, execution)
        self.join = join
        self._work = sum(each.work for each in pipelines)
        self._room = execution.account.limits.statement // 2
        self.built: _Built
        self.directory: HashDirectory
        self.sorted = 0
        """The address of the array to search, if chains are long enough for that to pay."""
        self.indexes: list[OrIndex] | None = None
        """The same for a join on an OR: one for each equality that some record has a value for."""
        self.fill(pipelines)
        if self.runs.count:
            check = execution.environment.check_cancelled
            self.directory = build_directory(
                self.runs, self.lease, check, is_exact=self.built.is_exact
            )
            is_long = self.runs.count > _SHORT_CHAIN * self.directory.chains
            if is_long and join.ranges:
                self.sorted = join.ranges.sort(self, execution)
            elif join.needs_index or (is_long and join.alternatives):
                indexes = (OrIndex(each, self, execution) for each in join.alternatives)
                self.indexes = [each for each in indexes if each.runs.count]
                if join.keys and sum(map(_chain_length, self.indexes)) > _chain_length(self):
                    self.indexes = None

    def begin(self, published: _Built, run: Run) -> None:
        if not hasattr(self, "built"):
            self.built = published
            # Narrow keys stay in their order, in which the left input often has them too.
            may_spill = self._work * published.shape.layout.size > self._room
            if self.join.keys and (may_spill or not published.is_narrow):
                self.partitions = partitions_for(self._work)
        super().begin(published.shape, run)

    @property
    def is_unique(self) -> bool:
        return self.directory.is_dense and self.directory.chains == self.runs.count

    def probe(self) -> Link:
        is_large = self.directory.nbytes + self.runs.count * self.runs.record_size > _CACHED_BYTES
        step = _Probe(
            self.join,
            self.built,
            self.directory.is_dense,
            self.is_unique,
            is_large,
            bool(self.sorted),
            None if self.indexes is None else tuple(each.lookup for each in self.indexes),
        )
        link = _Reading(step, self)
        link.keeps_rows_apart = self.join.kind not in _MARKS
        if not self.is_unique:
            link.fan_out = sum(map(_chain_length, self.indexes or [self]))
            link.most_out = 1 if self.join.kind in _LEFT_ONLY else self.runs.count
        return link

    def without_last_filter(self, pipeline: Pipeline) -> Pipeline:
        """If no other join comes between its filter and its probe, the probe does as much."""
        readers = [each for each in pipeline.links if isinstance(each, _Reading)]
        if not readers or readers[-1].table is not self:
            return pipeline
        return replace(pipeline, links=tuple(it for it in pipeline.links if it is not readers[-1]))

    def filter_for(self, key: int, scan: ScanSource, column: Column) -> Link | None:
        """Have a scan drop rows that cannot match, by itself or by a step, where that may pay."""
        directory, shape = self.directory, self.built.shape
        field = shape.layout.integer_field(shape.positions[self.join.keys[key]])
        if len(self.join.keys) > 1:
            if field and scan.count > _ROWS_PER_MARK * self.runs.count and not self.lease.spilled:
                check = self._execution.environment.check_cancelled
                if bitmap := build_bitmap(self.runs, self.lease, check, field):
                    scan.join(column, bitmap, self)
            return None
        if field and directory.is_dense:
            scan.join(column, directory, self)
            return None
        if not directory.is_dense and directory.nbytes > _FILTER_BYTES:
            return None
        if 2 * directory.chains > scan.distinct_count(column):
            return None
        return _Reading(_Filter(self.built, self.join.keys[0], column, directory.is_dense), self)


def _chain_length(table: BuildSide | OrIndex) -> float:
    return table.runs.count / table.directory.chains


class _Reading(Link):
    def __init__(self, step: Step, table: BuildSide) -> None:
        super().__init__(step)
        self.table = table


def _directory(p: Emitter) -> list[Int]:
    return [p.argument(lambda link, _, at=at: link.table.directory.words[at]) for at in range(5)]


def _digest(
    p: Emitter,
    built: _Built,
    columns: Sequence[Column],
    values: Sequence[Value],
    matches_null: Sequence[bool],
) -> tuple[list[Value], Int, Flag]:
    """The values as the table has its keys, their digest, and whether they can match at all."""
    possible, own = p.code.flag(True), list[Value]()
    for column, value, may_be_null in zip(columns, values, matches_null, strict=True):
        converted, fits = keys.as_form(
            value, built.shape.layout.forms[built.shape.positions[column]]
        )
        possible &= fits if may_be_null else fits & ~value.null
        own.append(converted)
    if not own:
        return own, p.code.int(0), possible
    is_plain = all(isinstance(each.data, Int) for each in own)
    guard = p.code.flag(True) if is_plain else possible
    return own, p.code.provided(guard, lambda: [keys.Digest.of(own).word])[0], possible


@dataclass(frozen=True, slots=True)
class _Filter(Step):
    built: _Built
    key: Column
    column: Column
    is_dense: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        _, digest, possible = _digest(p, self.built, [self.key], [row[self.column]()], [False])
        p.stages.cut(possible & Probe(_directory(p), digest, is_dense=self.is_dense).may_exist())
        yield row


@dataclass(frozen=True, slots=True, eq=False)
class _Chain:
    """The records to try for one row. They end at 0, or at the first that is not within."""

    head: Int
    after: Callable[[Int], Int] = lambda record: (record + NEXT).load()
    is_within: _Test = lambda record: record.code.flag(True)


@dataclass(frozen=True, slots=True)
class _Probe(Step):
    join: _Joining
    built: _Built
    is_dense: bool
    is_unique: bool
    is_large: bool
    is_sorted: bool
    lookups: tuple[Lookup, ...] | None

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        join, code, kind, shape = self.join, p.code, self.join.kind, self.built.shape
        values = list(map(Expressions(p, row).value, join.probes))
        values, digest, possible = _digest(p, self.built, join.keys, values, join.matches_null)
        lookup = Probe(_directory(p), digest, is_dense=self.is_dense)
        if self.is_large and not self.is_dense:
            lookup.place.prefetch()
            p.stages.cut(None if kind in _KEEPS_LEFT else possible)
        exists = possible & lookup.may_exist() if join.keys else code.flag(True)
        has_own_chain = self.is_dense and self.lookups is None
        is_decided = has_own_chain and join.residual == TRUE and not self.is_sorted
        if kind in _LEFT_ONLY and is_decided:
            p.stages.cut(exists if kind is JoinKind.SEMI else ~exists)
            yield row
            return
        if self.is_sorted and (ranges := join.ranges):
            array = p.argument(lambda link, _: link.table.sorted)
            [head] = code.provided(exists, lambda: [ranges.first(p, row, shape, array, digest)])
            chain = _Chain(head, is_within=ranges.is_within(p, row, shape, head != 0))
        elif self.lookups is not None:
            following = candidates(p, row, shape, self.lookups)
            chain = _Chain(head := following(), after=lambda _: following())
        else:
            chain = _Chain(head := self._head(p, lookup, exists))

        def matches(record: Int) -> Flag:
            holds = code.flag(True) if has_own_chain else (record + DIGEST).load() == digest
            holds &= code.flag(True) if self.lookups is None else possible
            tests: list[Callable[[], Flag]] = []
            if not self.built.is_exact:
                pairs = zip(values, join.keys, strict=True)
                tests += (lambda a=a, b=b: keys.same(a, shape.load(record, b)) for a, b in pairs)
            if join.residual != TRUE:
                both = {**row, **shape.columns(record)}
                tests.append(lambda: Expressions(p, both, may_cut=False).holds(join.residual))
            for test in tests:
                holds &= code.provided(holds, lambda test=test: [test()])[0]
            return holds

        if kind in _LEFT_ONLY or kind in _RIGHT_ONLY:
            found = self._search(p, chain, matches)
            with code.when(
                code.flag(False)
                if kind in _RIGHT_ONLY
                else found
                if kind is JoinKind.SEMI
                else ~found
            ):
                yield {**row, **shape.columns(head)} if kind in _RIGHT_ONLY else row
        elif is_decided and self.is_unique:
            self._mark(head, head != 0)
            yield {**row, **self._right(head)}
        else:
            with self._each_match(p, chain, matches) as record:
                yield {**row, **self._right(record)}

    def _head(self, p: Emitter, lookup: Probe, exists: Flag) -> Int:
        """The first record of the chain, or 0. Rows that are sure to be dropped are dropped."""
        code = p.code
        if self.join.kind in _KEEPS_LEFT:
            head = exists.pick(
                code.provided(exists, lambda: [Probe.head(lookup.head_place())])[0], 0
            )
        elif self.is_dense:
            if not exists.is_always:
                p.stages.cut(exists)
            head = Probe.head(lookup.head_place())
        else:
            head = Probe.head(lookup.place)
        if not self.is_dense and self.join.kind not in _KEEPS_LEFT:
            head.prefetch()
            p.stages.cut(exists)
        elif self.is_large and self.join.keys:
            head.prefetch()
            p.stages.cut()
        return head

    def _mark(self, record: Int, is_present: Flag) -> None:
        """Other threads may mark it too, so it is written only if that changes it."""
        if self.join.kind in _MARKS:
            with record.code.when(is_present), record.code.when((record + _MATCHED).load(1) == 0):
                (record + _MATCHED).store(1, 1)

    def _search(self, p: Emitter, chain: _Chain, matches: _Test) -> Flag:
        """Whether any record matches. For a join that gives the right's rows, it marks all."""
        code, mark = p.code, Mark.here(p.code)
        cursor, found = code.variable(chain.head), code.variable(code.flag(False))
        with code.loop() as loop:
            record = cursor.value
            loop.leave(record == 0)
            loop.leave(~chain.is_within(record))
            cursor.value = chain.after(record)
            code.poll()
            holds = matches(record)
            mark.recycle(p.stages.drain)
            if self.join.kind in _RIGHT_ONLY:
                self._mark(record, holds)
            else:
                found.value = holds
                loop.leave(holds)
        return found.value

    @contextmanager
    def _each_match(self, p: Emitter, chain: _Chain, matches: _Test) -> Generator[Int]:
        """A left row that is kept without any match has one turn with the record 0."""
        code, mark, pads = p.code, Mark.here(p.code), self.join.kind in _KEEPS_LEFT
        cursor, is_given = code.variable(chain.head), code.variable(code.flag(not pads))
        with code.loop() as loop:
            record = cursor.value
            loop.leave((record == 0) & is_given.value if pads else record == 0)
            with code.block() as turn:
                with code.when(record != 0 if pads else code.flag(True)):
                    cursor.value = chain.after(record)
                    if not self.is_unique:
                        code.poll()
                    if self.is_sorted:
                        is_past = ~chain.is_within(record)
                        cursor.value = is_past.pick(0, cursor.value)
                        turn.leave(is_past)
                    turn.leave(~matches(record))
                    if self.is_sorted and self.join.stops_at_first:
                        cursor.value = 0
                    self._mark(record, code.flag(True))
                is_given.value = code.flag(True)
                yield record
            mark.recycle(p.stages.drain)

    def _right(self, record: Int) -> Columns:
        columns = self.built.shape.columns(record)
        if self.join.kind not in _KEEPS_LEFT:
            return columns
        return {
            column: lambda load=load: provided(record != 0, load).null_if(record == 0)
            for column, load in columns.items()
        }


@dataclass(frozen=True, slots=True)
class _Marked(Step):
    """Keeps the records that have had a match, or those that have not."""

    wanted: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        p.stages.cut((row[RECORD]().data + _MATCHED).load(1) == int(self.wanted))
        yield row


@dataclass(frozen=True, slots=True, kw_only=True)
class _Repartition(Collect):
    join: _Joining
    built: _Built

    def partition(self, p: Emitter, row: Columns, writer: Int) -> Int:
        join = self.join
        values = list(map(Expressions(p, row).value, join.probes))
        _, digest, _ = _digest(p, self.built, join.keys, values, join.matches_null)
        return pages.partition_of(writer, mix(digest))


def hash_join(node: plans.Join, execution: PlanExecution, demand: Demand) -> Stream:
    join, kind = _joining(node), node.kind
    offers = _offers(node, demand)
    table = execution.invariants.get(id(node)) if execution.invariants is not None else None
    lefts: Stream | None = None
    if table is None:
        rights = list(execution.open(node.right, Demand(filters=offers[1])))
        if is_few(*rights):
            held = list(rows_of(rights, node.right.output, execution))
            if not held and kind not in _KEEPS_LEFT:
                return
            rights = [Rows(held, len(held))]
            must_wait = demand.is_row_by_row or has_effects(node.left)
            if not (must_wait or execution.reads_much(node.left)):
                lefts, is_whole = peek(
                    execution.open(node.left, replace(demand, filters=offers[0]))
                )
                if is_whole:
                    rows = interpreter.join(
                        node, rows_of(lefts, node.left.output, execution), held, execution
                    )
                    yield from from_rows(rows, node.output, execution, demand)
                    return
        table = BuildSide(
            join, prepared(rights, node.right.output, join.inputs, execution), execution
        )
        table.report(node)
        if execution.invariants is not None and _is_invariant(node) and not offers[1]:
            execution.invariants[id(node)] = table
    if not table.runs.count and kind not in _KEEPS_LEFT:
        return
    if lefts is None:
        own = _filtered(node) if table.runs.count else ()
        filters = [*offers[0], *((column, partial(table.filter_for, at)) for at, column in own)]
        is_streamed = kind not in _RIGHT_ONLY and not table.lease.spilled
        lefts = execution.open(
            node.left, replace(demand if is_streamed else WHOLE, filters=filters)
        )
    if table.runs.count:
        yield from _probed(node, table, lefts, execution, demand)
    elif kind is JoinKind.ANTI:
        yield from lefts
    else:
        for part in lefts:
            yield from (
                it.then(join.null_right) for it in as_pipelines([part], node.left.output, execution)
            )


def _probed(
    node: plans.Join, table: BuildSide, lefts: Stream, execution: PlanExecution, demand: Demand
) -> Stream:
    join, columns = table.join, node.left.output
    pipelines = (each for part in lefts for each in as_pipelines([part], columns, execution))
    if table.lease.spilled and table.partitions > 1 and not any(map(is_volatile, join.probes)):
        records = Records(
            _Repartition(columns, join=join, built=table.built), execution, table.partitions
        )
        records.fill(alike(list(pipelines), columns, execution))
        pipelines = [Pipeline(RecordScan(records))] if records.runs.count else []
    for pipeline in pipelines:
        probed = table.without_last_filter(pipeline).then(table.probe(), *filter(None, [join.keep]))
        if node.kind in _RIGHT_ONLY:
            Run(probed, execution).to_end()
        else:
            yield probed
    if node.kind in _MARKS:
        rest = Pipeline(RecordScan(table)).then(_Marked(node.kind is JoinKind.RIGHT_SEMI))
        yield rest if node.kind in _RIGHT_ONLY else rest.then(join.null_left)


@memoized
def _is_invariant(node: plans.Join) -> bool:
    right = node.right
    return (
        node.kind not in _MARKS
        and plans.CteScan not in node_kinds(right)
        and not is_volatile(right)
    )


def _column_of(expression: Expr) -> Column | None:
    plain = unwidened(expression)
    return plain.column if isinstance(plain, Ref) else None


@memoized
def _filtered(node: plans.Join) -> Sequence[tuple[int, Column]]:
    """The columns of the left input that the table can filter, each after the place of its key."""
    join = _joining(node)
    columns = map(_column_of, join.probes if node.kind not in _KEEPS_LEFT else ())
    return [(at, it) for at, it in enumerate(columns) if it and not join.matches_null[at]]


def _offers(node: plans.Join, demand: Demand) -> tuple[list[Offer], list[Offer]]:
    """The filters from above that hold for the left input, and those for the right."""
    if not demand.filters:
        return [], []
    left, right, kind = output_set(node.left), output_set(node.right), node.kind
    offers = list(demand.filters)
    if kind in (JoinKind.INNER, JoinKind.SEMI, JoinKind.RIGHT_SEMI):
        for each in _joining(node).equalities:
            one, other = _column_of(each.left), _column_of(each.right)
            if each.operator is Comparison.EQ and one and other:
                equal = {one: other, other: one}
                offers += [(equal[column], it) for column, it in demand.filters if column in equal]
    return (
        [each for each in offers if each[0] in left and kind not in _KEEPS_RIGHT],
        [each for each in offers if each[0] in right and kind not in _KEEPS_LEFT],
    )
