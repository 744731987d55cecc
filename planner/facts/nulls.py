"""Where NULLs cannot be, and which conditions turn them away."""

from collections.abc import Iterable
from collections.abc import Set as AbstractSet

from ...catalog.objects import ROW_ID, Table
from ...values.environment import STANDARD
from ...values.errors import SqlError
from ...values.functions.declare import Function
from ...values.types import Category
from ...values.volatility import Volatility
from ..plan.evaluate import compile_expression
from ..plan.expressions import (
    AggregateCall,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    Parameter,
    Quantified,
    Ref,
    Subquery,
    WindowCall,
)
from ..plan.operators import (
    Aggregate,
    Binding,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    ProjectSet,
    Scan,
    Sort,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import conjuncts, free_columns, node_kinds, output_set, volatility
from ..plan.tree import memoized

_COUNTERS = ("count", "row_number", "rank", "dense_rank")


def is_null_given(expression: Expr, nulls: AbstractSet[Column]) -> bool:
    """Whether `expression` is sure to be NULL when all of `nulls` are."""
    match expression:
        case Ref(column):
            return column in nulls
        case Compare(operator, left, right) if operator is not Comparison.NOT_DISTINCT:
            return is_null_given(left, nulls) or is_null_given(right, nulls)
        case Call(Function(strict=True), arguments):
            return any(is_null_given(each, nulls) for each in arguments)
        case Cast(operand) | Not(operand) | InList(operand):
            return is_null_given(operand, nulls)
        case And(operands) | Or(operands) | Coalesce(operands):
            return all(is_null_given(each, nulls) for each in operands)
        case _:
            return False


def rejects_nulls(condition: Expr, nulls: AbstractSet[Column]) -> bool:
    """Whether `condition` is sure to be false or NULL when all of `nulls` are NULL."""
    match condition:
        case And(operands):
            return any(rejects_nulls(each, nulls) for each in operands)
        case Or(operands):
            return all(rejects_nulls(each, nulls) for each in operands)
        case Not(IsNull(operand)) | Quantified(Comparison(), every=False, operand=operand):
            return is_null_given(operand, nulls)
        case _:
            return is_null_given(condition, nulls) or _is_untrue_for_nulls(condition, nulls)


def _is_untrue_for_nulls(condition: Expr, nulls: AbstractSet[Column]) -> bool:
    """Tries a test that looks at NULLs, such as `coalesce(n, 0) > 0`, if it reads nothing else."""
    read = list(free_columns(condition))
    if not (
        read and nulls >= set(read) and node_kinds(condition).isdisjoint([Parameter, Subquery])
    ):
        return False
    if volatility(condition) is not Volatility.IMMUTABLE:
        return False
    try:
        return not compile_expression(condition, read, STANDARD)([None] * len(read))
    except SqlError:
        return False


def is_never_null(expression: Expr, present: AbstractSet[Column]) -> bool:
    """Whether `expression` has a value whenever all of `present` have one."""
    match expression:
        case Ref(column):
            return column in present
        case Literal(value):
            return value is not None
        case IsNull() | Compare(Comparison.NOT_DISTINCT):
            return True
        case Compare(_, left, right):
            return is_never_null(left, present) and is_never_null(right, present)
        case Coalesce(operands):
            return any(is_never_null(each, present) for each in operands)
        case Case(arms, otherwise):
            results = [*(arm.result for arm in arms), otherwise]
            return all(is_never_null(each, present) for each in results)
        case Cast(operand, target) if operand.type.category is target.category is Category.NUMERIC:
            return is_never_null(operand, present)
        case AggregateCall(function) | WindowCall(function):
            return function.name in _COUNTERS
        case _:
            return False


@memoized
def not_null(plan: Plan) -> frozenset[Column]:
    """The output columns that are NULL in no row."""
    match plan:
        case Scan(columns, Table() as table, ids):
            declared = {ROW_ID, *(each.id for each in table.columns if each.not_null)}
            return frozenset(each for each, id in zip(columns, ids, strict=True) if id in declared)
        case Filter(input, condition):
            return not_null(input) | (_required_by(condition) & output_set(input))
        case Project(input, bindings):
            return _bound(bindings, input)
        case Aggregate(input, keys, calls, grouping_sets):
            return _bound(calls if grouping_sets else keys + calls, input)
        case Window(input, calls=calls):
            return not_null(input) | _bound(calls, input)
        case Join():
            return _through_join(plan)
        case Union(columns, branches):
            each_branch = [[each in not_null(one) for each in one.output] for one in branches]
            return _where_all(columns, each_branch)
        case Values(columns, rows):
            none = frozenset[Column]()
            return _where_all(columns, [[is_never_null(v, none) for v in row] for row in rows])
        case Sort() | Limit() | ProjectSet() | With():
            return not_null(plan.input)
        case _:
            return frozenset()


@memoized
def _required_by(condition: Expr) -> frozenset[Column]:
    return frozenset(
        column
        for each in conjuncts(condition)
        for column in free_columns(each)
        if rejects_nulls(each, {column})
    )


def _bound(bindings: Iterable[Binding], input: Plan) -> frozenset[Column]:
    present = not_null(input)
    return frozenset(each.column for each in bindings if is_never_null(each.expression, present))


def _where_all(columns: Iterable[Column], rows: list[list[bool]]) -> frozenset[Column]:
    return frozenset(each for place, each in enumerate(columns) if all(row[place] for row in rows))


def _through_join(join: Join) -> frozenset[Column]:
    match join.kind:
        case JoinKind.INNER | JoinKind.SEMI | JoinKind.RIGHT_SEMI:
            present = not_null(join.left) | not_null(join.right) | _required_by(join.condition)
            return present & output_set(join)
        case JoinKind.LEFT | JoinKind.ANTI:
            return not_null(join.left)
        case JoinKind.RIGHT | JoinKind.RIGHT_ANTI:
            return not_null(join.right)
        case JoinKind.FULL:
            return frozenset()
