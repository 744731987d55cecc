"""DataFusion, set up to run our plans as they are, and its calls back into Python."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute
from datafusion import (
    DataFrame,
    Expr,
    RuntimeEnvBuilder,
    ScalarUDF,
    SessionConfig,
    SessionContext,
    functions,
)

from ...native.threads import CORES
from ...storage.memory import Budget
from ...values.codecs import AnyCodec, codec
from ...values.columns import Chunk
from ...values.environment import Environment
from ...values.errors import SqlError, SqlState
from ...values.types import Type

# Neither library's annotations for these are complete enough to check against.
df: Any = functions
pc: Any = pyarrow.compute

BATCH_ROWS = 65_536

Partition: TypeAlias = Callable[[pa.Schema], Iterator[pa.RecordBatch]]
"""Makes batches with the columns that are asked for."""

# These would redo or undo our rewrites, or run what a CASE guards. The mechanical rules stay:
# optimize_unions, extract_equijoin_predicate, push_down_limit (without it an offset between two
# sorts goes wrong), single_distinct_aggregation_to_group_by and optimize_projections.
_REMOVED_RULES = (
    "common_sub_expression_eliminate",
    "decorrelate_lateral_join",
    "decorrelate_predicate_subquery",
    "eliminate_cross_join",
    "eliminate_duplicated_expr",
    "eliminate_filter",
    "eliminate_group_by_constant",
    "eliminate_join",
    "eliminate_limit",
    "eliminate_outer_join",
    "extract_leaf_expressions",
    "filter_null_join_keys",
    "propagate_empty_relation",
    "push_down_filter",
    "push_down_leaf_projections",
    "replace_distinct_aggregate",
    "rewrite_set_comparison",
    "scalar_subquery_to_join",
    "simplify_expressions",
    "unions_to_filter",
)

_OPTIONS = {
    "execution.batch_size": str(BATCH_ROWS),
    "execution.perfect_hash_join_small_build_threshold": "8000000",
    # Its two layers disagree on whether a CASE can be NULL, which nothing here relies on.
    "execution.skip_physical_aggregate_schema_check": "true",
    "optimizer.join_reordering": "false",
    # One shared hash table spares the large side from being partitioned.
    "optimizer.repartition_joins": "false",
    # The scans decide how parallel a query is, so rows of one partition keep their order.
    "optimizer.enable_round_robin_repartition": "false",
    "optimizer.repartition_file_scans": "false",
    # These three give wrong answers with NULL groups, NaN or `lag` under a limit.
    "optimizer.enable_topk_aggregation": "false",
    "optimizer.enable_dynamic_filter_pushdown": "false",
    "optimizer.enable_window_limits": "false",
}

_CALLBACK = "python_"
_names = itertools.count()


def new_name() -> str:
    """A name for a column or function. No name of the user's reaches DataFusion."""
    return f"c{next(_names)}"


@cache
def _context(parallel: bool) -> SessionContext:
    return _new_context(parallel)


def _new_context(parallel: bool, most_bytes: int | None = None) -> SessionContext:
    runtime = RuntimeEnvBuilder().with_disk_manager_disabled()
    runtime = runtime if most_bytes is None else runtime.with_greedy_memory_pool(most_bytes)
    options = _OPTIONS | {"execution.target_partitions": str(CORES if parallel else 1)}
    config = SessionConfig({f"datafusion.{name}": value for name, value in options.items()})
    context = SessionContext(config, runtime)
    for rule in _REMOVED_RULES:
        context.remove_optimizer_rule(rule)
    return context


def literal(value: object, arrow: pa.DataType) -> Expr:
    return Expr.literal(pa.scalar(value, arrow))


def flag(value: bool | None) -> Expr:
    return literal(value, pa.bool_())


def cast(expr: Expr, arrow: pa.DataType) -> Expr:
    return expr.cast(arrow)  # pyright: ignore[reportUnknownMemberType]


def case(arms: Sequence[tuple[Expr, Expr]], otherwise: Expr | None = None) -> Expr:
    """DataFusion's one lazy construct: an arm sees only the rows that reach it."""
    builder = df.when(*arms[0])
    for arm in arms[1:]:
        builder = builder.when(*arm)
    return builder.end() if otherwise is None else builder.otherwise(otherwise)


def calls_python(expr: Expr) -> bool:
    """Only such an expression is slow, has effects, or can raise an error."""
    return _CALLBACK in expr.canonical_name()


def unknowable() -> Expr:
    """True, though DataFusion cannot tell. It takes any function of constants for a constant, even
    a volatile one, and does not sort or group by what it takes for constant."""
    return df.random().is_not_null()


def _balanced(combine: Callable[[Expr, Expr], Expr], operands: Sequence[Expr]) -> Expr:
    """Combine `operands` as a shallow tree: a deep one is slow to plan and overflows the stack."""
    if len(operands) == 1:
        return operands[0]
    half = len(operands) // 2
    return combine(_balanced(combine, operands[:half]), _balanced(combine, operands[half:]))


def all_of(operands: Sequence[Expr]) -> Expr:
    return _balanced(Expr.__and__, operands)


def any_of(operands: Sequence[Expr]) -> Expr:
    return _balanced(Expr.__or__, operands)


def frame_of(batches: list[pa.RecordBatch]) -> DataFrame:
    context, name = _context(False), new_name()
    frame = context.create_dataframe([batches], name)
    context.deregister_table(name)
    return frame


def planned(frame: DataFrame, parallel: bool, most_bytes: int | None = None) -> DataFrame:
    """`frame` under the options that it will run with."""
    if not parallel and most_bytes is None:
        return frame
    context = _context(True) if most_bytes is None else _new_context(parallel, most_bytes)
    return context.create_dataframe_from_logical_plan(frame.logical_plan())


class Overflow(MemoryError):
    """An operator needs more than its budget, so it must go on in parts."""


class Engine:
    """DataFusion, for one execution of one plan."""

    def __init__(self, environment: Environment, budget: Budget) -> None:
        self.budget = budget
        self.environment = environment
        self._failure: BaseException | None = None
        self._stopped = False

    def codec(self, type: Type) -> AnyCodec:
        return codec(type, self.environment)

    def callback(
        self,
        function: Callable[..., Chunk],
        arguments: Sequence[tuple[Expr, pa.DataType]],
        result: pa.DataType,
    ) -> Expr:
        """A call of `function` on each batch, which DataFusion will neither move nor look into."""

        def call(*chunks: Chunk) -> Chunk:
            with self._called_back():
                self.check_running()
                return function(*chunks) if len(chunks[0]) else pa.array([], result)

        # Without an argument, the function would not learn how long the batch is.
        arguments = arguments or [(flag(True), pa.bool_())]
        fields = [pa.field("", arrow) for _, arrow in arguments]
        udf = ScalarUDF(_CALLBACK + new_name(), call, fields, pa.field("", result), "volatile")
        return udf(*(expr for expr, _ in arguments))

    def pulling(self, schema: pa.Schema, partitions: Sequence[Partition]) -> DataFrame:
        """A frame of what `partitions` make. They must run no query."""

        from .dataset import LazyDataset  # Arrow's datasets take long to load.

        def guarded(partition: Partition, wanted: pa.Schema) -> Iterator[pa.RecordBatch]:
            batches = partition(wanted)
            while True:
                with self._called_back():
                    batch = next(batches, None)
                if batch is None:
                    return
                yield batch

        dataset = LazyDataset(schema, [partial(guarded, each) for each in partitions])
        return _context(False).read_table(dataset)  # pyright: ignore[reportUnknownMemberType]

    @contextmanager
    def _called_back(self) -> Generator[None]:
        try:
            yield
        except BaseException as error:
            # DataFusion passes on only the error's text.
            self._failure = self._failure or error
            raise

    def checkpoint(
        self, observe: Callable[[int], None] | None = None, *, reading: Sequence[Expr] = ()
    ) -> Expr:
        """A true condition at which a cancelled query stops. `observe` gets each batch's length."""

        def pass_on(trues: Chunk, *_: Chunk) -> Chunk:
            if observe:
                observe(len(trues))
            return trues

        flags = [flag(True), *(each.is_null() for each in reading)]
        return self.callback(pass_on, [(each, pa.bool_()) for each in flags], pa.bool_())

    def check_running(self) -> None:
        if self._stopped:
            raise SqlError(SqlState.QUERY_CANCELED, "the statement has ended")
        self.environment.check_cancelled()

    def stop(self) -> None:
        """End whatever is still running: dropping a stream does not."""
        self._stopped = True

    def stream(
        self, frame: DataFrame, parallel: bool, most_bytes: int | None = None
    ) -> Generator[list[Chunk]]:
        """The columns of each batch that has rows. Its operators may hold `most_bytes`."""
        try:
            for batch in planned(frame, parallel, most_bytes).execute_stream():
                self.environment.check_cancelled()
                rows: Any = batch.to_pyarrow()
                if rows.num_rows:
                    yield rows.columns
        except Exception as error:
            failure, self._failure = self._failure, None
            if failure is None and "Resources exhausted" in str(error):
                raise Overflow from None
            if failure is None:
                raise
            raise failure from None
        except BaseException as error:
            # A panic in Rust is no `Exception`, so it would pass every handler of faults.
            if type(error).__name__ != "PanicException":
                raise
            raise RuntimeError(f"DataFusion panicked: {error}") from error
