"""What both ways to aggregate share: the keys of a group, and grouping sets."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import partial

from ...native.memory import Pinned
from ...native.registers import Flag
from ...planner.plan import operators as plans
from ...planner.plan.expressions import Cast, Column, Expr
from ...values.compiled.forms import Value
from ...values.types import BPCHAR, INT4
from .compute import Inputs, fixed
from .pipeline import Columns, Emitter, Link, Pipeline, Step


class Grouping(Step):
    """As a step, it gives the key columns. With grouping sets it repeats the row for each."""

    def __init__(self, node: plans.Aggregate) -> None:
        self.inputs = inputs = Inputs.of(node.input)
        self._sets, self._number = node.grouping_sets, node.set_number or Column.new("", INT4)
        sources = [inputs.column(_as_its_column(each)) for each in node.keys]
        identities = [inputs.key(each) for each in sources]
        self.identities, self.sources = tuple(identities), tuple(sources)
        """The keys and their values, before any set has made some of them NULL."""
        numbered = [self._number] if self._sets else []
        own = [each.renewed() for each in identities]
        self.keys = (*numbered, *own)
        """Those that tell groups apart."""
        self.outputs = (*numbered, *(each.column for each in node.keys))
        self._made = [
            ((each.column, source), (key, identity))
            for each, source, key, identity in zip(node.keys, sources, own, identities, strict=True)
        ]

    def added_to(self, pipeline: Pipeline) -> Pipeline:
        link = Link(self)
        link.fan_out = link.most_out = len(self._sets or [()])
        return pipeline.then(link)

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        if not self._sets:
            yield {
                **row,
                **{column: row[source] for pairs in self._made for column, source in pairs},
            }
            return
        code, width = p.code, len(self._made)
        absent = Pinned(bytes(at not in each for each in self._sets for at in range(width)))
        with p.stages.rows(0, len(self._sets)) as number:
            code.poll()
            made = {self._number: fixed(Value.of(self._number.type, number))}
            for at, pairs in enumerate(self._made):
                is_absent = code.flag(False)
                if not all(at in each for each in self._sets):
                    is_absent = (code.pinned(absent) + number * width + at).load(1) != 0
                loaders = {row[it]: partial(_unless, is_absent, row[it]) for _, it in pairs}
                made.update({column: loaders[row[source]] for column, source in pairs})
            yield {**row, **made}


def _as_its_column(key: plans.Binding) -> Expr:
    """A char(n) is held without its padding, which a column of any length must show."""
    expression, type = key.expression, key.column.type
    return Cast(expression, type) if type.is_a(BPCHAR) and type != expression.type else expression


def _unless(is_absent: Flag, load: Callable[[], Value]) -> Value:
    return load().null_if(is_absent)
