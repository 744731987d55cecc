"""Applies an aggregate's declaration: its definition to a group or frame, its kernel to many."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import TypeVar, cast

import numpy as np

from ....planner.plan.evaluate import Row
from ....planner.plan.expressions import AggregateCall, WindowCall
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.environment import Environment
from ....values.functions.declare import CallSite, Kind
from ....values.kernels import compute, from_numpy
from ....values.runs import Runs
from ..engine import Engine

_Result = TypeVar("_Result")


def _site(call: AggregateCall | WindowCall, environment: Environment) -> CallSite:
    types = tuple(each.type for each in call.arguments)
    if isinstance(call, WindowCall) or call.function.kind is not Kind.ORDERED_SET:
        return CallSite(environment, types, call.type)
    return CallSite(
        environment,
        (*types, *(key.expression.type for key in call.order)),
        call.type,
        tuple(key.descending for key in call.order),
        tuple(key.nulls_first for key in call.order),
    )


def _at_site(
    body: Callable[..., _Result], call: AggregateCall | WindowCall, environment: Environment
) -> Callable[..., _Result]:
    return partial(body, _site(call, environment)) if call.function.contextual else body


def aggregator(call: WindowCall, environment: Environment) -> Callable[[Sequence[Row]], Datum]:
    """A function of a frame's rows, which start with the aggregated values."""
    width = len(call.arguments)
    definition = _at_site(call.function.definition, call, environment)

    def aggregate(rows: Sequence[Row]) -> Datum:
        if call.function.strict:
            for position in range(width):
                rows = [row for row in rows if row[position] is not None]
        columns = [[row[position] for row in rows] for position in range(width)]
        return definition(*columns or [rows])

    return aggregate


def by_kernel(
    engine: Engine, call: AggregateCall, direct: Row, runs: Runs, columns: Sequence[Chunk]
) -> Chunk | None:
    """Each run's result, or None if that takes the definition. An empty run's is NULL."""
    filled = runs.lengths > 0
    if call.function.kernel is None or not filled.any():
        return None
    kernel = _at_site(call.function.kernel, call, engine.environment)
    results = cast(Chunk | None, kernel(Runs(runs.lengths[filled]), *direct, *columns))
    if results is None or filled.all():
        return results
    places = compute("if_else", from_numpy(filled), from_numpy(np.cumsum(filled) - 1), None)
    return compute("take", results, places)


def by_definition(
    engine: Engine,
    call: AggregateCall,
    directs: Sequence[Row],
    runs: Runs,
    columns: Sequence[Sequence[Datum]],
) -> Chunk:
    """Each run's result, given its own direct arguments."""
    definition = _at_site(call.function.definition, call, engine.environment)
    results: list[Datum] = []
    for (start, end), direct in zip(pairwise(runs.offsets.tolist()), directs, strict=True):
        engine.check_running()
        results.append(definition(*direct, *(each[start:end] for each in columns)))
    return engine.codec(call.type).to_column(results, general=True)
