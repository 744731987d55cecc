"""Aggregates that DataFusion cannot compute: it gathers each group's rows, and we reduce them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ....planner.plan.expressions import AggregateCall
from ....storage.data import Data, table_of
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.kernels import Numbers, compute, from_numpy, taken, to_numpy
from ....values.runs import Runs, changes
from ..engine import Engine, df, flag
from ..scalar.fallback import as_general
from ..scalar.forms import general_form, to_chunk, to_chunks
from ..scalar.value import Value
from .definitions import by_definition, by_kernel
from .groups import Groups
from .rows import Order


@dataclass(frozen=True, slots=True)
class Inputs:
    """What a call reads: `direct` of each group, and the rest of each row."""

    arguments: Sequence[Value]
    order: Sequence[Order]
    filter: Value | None
    direct: Sequence[Value]


def reduce_gathered(groups: Groups, call: AggregateCall, inputs: Inputs) -> Value:
    engine = groups.engine
    arguments = inputs.arguments or [Value.boolean(flag(True))]
    gathered = list(dict.fromkeys([*arguments, *(each.value for each in inputs.order)]))
    parts = [part for value in gathered for part in value.parts]
    condition = inputs.filter and inputs.filter.expr
    lists = groups.add(df.array_agg(df.struct(*(expr for expr, _ in parts)), filter=condition))
    arrow = pa.list_(pa.struct([(f"c{at}", arrow) for at, (_, arrow) in enumerate(parts)]))

    def of_groups(lists: Any, *direct_parts: Chunk) -> Chunk:
        members = _Members(gathered, lists)
        if call.function.strict:
            members.drop_nulls(arguments)
        members.sort([*inputs.order, *(Order(v, False, False) for v in arguments if call.distinct)])
        if call.distinct:
            members.drop_repeats(arguments)
        direct = Data(
            [each.type for each in inputs.direct],
            to_chunks(inputs.direct, direct_parts),
            len(lists),
        )
        is_fixed = all(each.constant for each in inputs.direct)
        return as_general(_reduced(engine, call, members, arguments, direct, is_fixed), call.type)

    form = general_form(call.type)
    read = [(lists, arrow), *(part for each in inputs.direct for part in each.parts)]
    return form.computed(engine.callback(of_groups, read, form.arrow))


class _Members:
    """The rows of a batch of groups, on their way to what the aggregate is to see."""

    def __init__(self, values: Sequence[Value], lists: Any) -> None:
        fields = iter(lists.flatten().flatten())
        self._parts: dict[Value, list[Chunk]] = {
            value: list(islice(fields, len(value.parts))) for value in values
        }
        self.runs = Runs(to_numpy(lists.value_lengths()).astype(np.int64))

    def column(self, value: Value) -> Chunk:
        return to_chunk(value, self._parts[value])

    def drop_nulls(self, values: Sequence[Value]) -> None:
        for value in values:
            if self._parts[value][0].null_count:
                self._keep(to_numpy(compute("is_valid", self._parts[value][0])))

    def sort(self, order: Sequence[Order]) -> None:
        """Sort within each run, and leave ties as they are."""
        keys: list[tuple[Chunk, bool]] = []
        for value, descending, nulls_first in order:
            if value.constant is None:
                key = self._key(value)
                if key.null_count:
                    keys.append((compute("is_null", key), nulls_first))
                keys.append((key, descending))
        if not keys:
            return
        if len(self.runs) > 1:
            keys.insert(0, (from_numpy(self.runs.numbers), False))
        table = table_of({str(at): key for at, (key, _) in enumerate(keys)})
        directions = [
            (str(at), "descending" if descending else "ascending")
            for at, (_, descending) in enumerate(keys)
        ]
        self._take(to_numpy(compute("sort_indices", table, sort_keys=directions)))

    def drop_repeats(self, values: Sequence[Value]) -> None:
        """Keep the first of neighbours that are equal in `values`."""
        fresh = self.runs.firsts()
        for value in values:
            fresh |= changes(self._key(value))
        self._keep(fresh)

    def _key(self, value: Value) -> Chunk:
        if value.is_integer:
            return self._parts[value][0]
        return codec(value.type).key_column(self.column(value))

    def _keep(self, rows: Numbers) -> None:
        self.runs = self.runs.kept(rows)
        self._take(np.flatnonzero(rows))

    def _take(self, rows: Numbers) -> None:
        for parts in self._parts.values():
            parts[:] = [taken(each, rows) for each in parts]


def _reduced(
    engine: Engine,
    call: AggregateCall,
    members: _Members,
    arguments: Sequence[Value],
    direct: Data,
    is_fixed: bool,
) -> Chunk:
    columns = [members.column(each) for each in arguments]
    if is_fixed:
        results = by_kernel(engine, call, direct.slice(0, 1).rows()[0], members.runs, columns)
        if results is not None:
            return results
    values = [codec(v.type).from_column(c) for v, c in zip(arguments, columns, strict=True)]
    return by_definition(engine, call, direct.rows(), members.runs, values)
