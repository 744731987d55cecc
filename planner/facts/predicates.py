"""The predicates known to hold on each row of a plan, and the constants that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ...values.volatility import Volatility
from ..plan.expressions import (
    FALSE,
    TRUE,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    Predicate,
    Ref,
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
    SetOperation,
    Sort,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import (
    conjuncts,
    free_columns,
    has_subquery,
    is_volatile,
    output_set,
    substitute,
    volatility,
)
from ..plan.tree import memoized
from .canonical import canonical
from .equality import converted, ignores_form, is_constant, is_widening, only_value

Classes: TypeAlias = Mapping[Column, Sequence[Column]]


@dataclass(frozen=True, slots=True)
class Identical(Predicate):
    """A column holds this very constant, not just an equal one. It never stands in a plan."""

    operand: Ref
    value: Expr


@memoized
def known_predicates(plan: Plan) -> Sequence[Expr]:
    """Each tests one output column, or says that two are equal, and is true for every row.

    Nothing is known of what an outer join pads, of grouping sets, or of a recursive union.
    """
    match plan:
        case Filter(input, condition):
            return [*known_predicates(input), *simple_conjuncts(condition, output_set(input))]
        case Project(input, bindings) | Aggregate(input, bindings, grouping_sets=None):
            return _through_bindings(input, bindings)
        case Join():
            return _through_join(plan)
        case Union(columns):
            shared = common_constants(plan)
            return [Identical(Ref(columns[place]), value) for place, value in shared.items()]
        case SetOperation(columns, left=left):
            renamed = _renamed(left, zip(left.output, columns, strict=True))
            return [each for each in renamed if ignores_form(each)]
        case Values(columns, (row,)):
            pairs = zip(columns, row, strict=True)
            return [Identical(Ref(column), each) for column, each in pairs if is_constant(each)]
        case Sort() | Limit() | Window() | ProjectSet() | With():
            return known_predicates(plan.input)
        case _:
            return ()


def simple_conjuncts(condition: Expr, columns: frozenset[Column]) -> list[Expr]:
    """The conjuncts that are worth knowing, among those that read only `columns`."""
    return [
        each
        for each in conjuncts(condition)
        if (len(free_columns(each)) == 1 or equated_columns(each))
        and free_columns(each) <= columns
        and not (is_volatile(each) or has_subquery(each))
    ]


def equated_columns(predicate: Expr) -> tuple[Column, Column] | None:
    match predicate:
        case Compare(Comparison.EQ, Ref(left), Ref(right)) if left != right:
            return left, right
        case _:
            return None


def equivalence_classes(predicates: Iterable[Expr]) -> Classes:
    """For each column that equals another, all the columns that are equal to it, itself too."""
    classes: dict[Column, list[Column]] = {}
    for left, right in filter(None, map(equated_columns, predicates)):
        kept, absorbed = classes.setdefault(left, [left]), classes.setdefault(right, [right])
        if kept is not absorbed:
            kept.extend(absorbed)
            classes.update(dict.fromkeys(absorbed, kept))
    return classes


@memoized
def equivalents(plan: Plan) -> Classes:
    return equivalence_classes(known_predicates(plan))


@memoized
def equal_constants(plan: Plan) -> Mapping[Column, Expr]:
    """The columns that equal a constant in every row. They need not be identical to it."""
    found: dict[Column, Expr] = {}
    for column, value in filter(None, map(equated_constant, known_predicates(plan))):
        for member in equivalents(plan).get(column, [column]):
            found.setdefault(member, value)
    return found


def equated_constant(predicate: Expr) -> tuple[Column, Expr] | None:
    """The column and the constant of `column = constant`, which may widen the column."""
    match predicate:
        case Identical(Ref(column), value):
            return column, value
        case Compare(Comparison.EQ | Comparison.NOT_DISTINCT, left, right):
            for tested, value in (left, right), (right, left):
                if isinstance(tested, Cast) and is_widening(tested):
                    tested = tested.operand
                if isinstance(tested, Ref) and is_constant(value):
                    return tested.column, value
            return None
        case Ref(column):
            return column, TRUE
        case Not(Ref(column)):
            return column, FALSE
        case _:
            return None


@memoized
def constants(plan: Plan) -> Mapping[Column, Expr]:
    """The columns that hold one and the same value in every row, each with that value."""
    found: dict[Column, Expr] = {}
    for each in known_predicates(plan):
        match each:
            case Identical(Ref(column), value):
                found[column] = value
            case IsNull(Ref(column)):
                found[column] = Literal(None, column.type)
            case _:
                pass
    for column, equal in equal_constants(plan).items():
        if column not in found and (value := only_value(column.type, equal)):
            found[column] = value
    return found


def constant_value(expression: Expr, input: Plan) -> Expr | None:
    """The value that `expression` has for every row of `input`, if it has just one."""
    known = constants(input)
    if isinstance(expression, Ref):
        return known.get(expression.column)
    if not free_columns(expression) <= known.keys():
        return None
    match substitute(expression, known):
        case Cast(Literal() as literal, target, explicit=False) as cast if (
            volatility(cast) is Volatility.IMMUTABLE
        ):
            return converted(literal, target)
        case value:
            return value if is_constant(value) else None


def why_not_constant(expression: Expr, input: Plan) -> str | None:
    """The reason, if `expression` equals a constant and still cannot be replaced by it."""
    if isinstance(expression, Ref) and expression.column in equal_constants(input):
        name, type = expression.column.name, expression.type.sql_name
        return f"{name} equals a constant, but that does not fix one identical {type} value"
    return None


def common_constants(union: Union) -> dict[int, Expr]:
    """By position, the constants that are identical in every branch."""
    shared: dict[int, Expr] | None = None
    for branch in union.branches:
        known = constants(branch)
        own = {place: known[each] for place, each in enumerate(branch.output) if each in known}
        shared = {
            place: value
            for place, value in (shared or own).items()
            if place in own and canonical(own[place]) == canonical(value)
        }
        if not shared:
            break
    return shared or {}


def _through_join(join: Join) -> Sequence[Expr]:
    match join.kind:
        case JoinKind.INNER:
            inherited = [*known_predicates(join.left), *known_predicates(join.right)]
        case JoinKind.SEMI:
            inherited = known_predicates(join.left)
        case JoinKind.RIGHT_SEMI:
            inherited = known_predicates(join.right)
        case JoinKind.LEFT | JoinKind.ANTI:
            return known_predicates(join.left)
        case JoinKind.RIGHT | JoinKind.RIGHT_ANTI:
            return known_predicates(join.right)
        case JoinKind.FULL:
            return ()
    return [*inherited, *simple_conjuncts(join.condition, output_set(join))]


def _through_bindings(input: Plan, bindings: Sequence[Binding]) -> list[Expr]:
    pairs: list[tuple[Column, Column]] = []
    computed: list[Expr] = []
    for each in bindings:
        if isinstance(each.expression, Ref):
            pairs.append((each.expression.column, each.column))
        elif value := constant_value(each.expression, input):
            computed.append(Identical(Ref(each.column), value))
    return _renamed(input, pairs) + computed


def _renamed(input: Plan, pairs: Iterable[tuple[Column, Column]]) -> list[Expr]:
    """What is known of `input`, said of the second column of each pair, which copies the first.

    What is known of a column that is left behind passes to the columns that equal it.
    """
    if not known_predicates(input):
        return []
    copies: defaultdict[Column, list[Column]] = defaultdict(list)
    for source, target in pairs:
        copies[source].append(target)
    classes = equivalents(input)
    carried: list[Expr] = []
    for each in known_predicates(input):
        if equated_columns(each):
            continue
        (column,) = free_columns(each)
        targets = copies[column]
        if not targets and ignores_form(each):
            targets = [copy for member in classes.get(column, ()) for copy in copies[member]]
        carried += [each if to == column else substitute(each, {column: Ref(to)}) for to in targets]
    for column, members in classes.items():
        if column == members[0]:
            equal = [Ref(copy) for member in members for copy in copies[member]]
            carried += [Compare(Comparison.EQ, equal[0], other) for other in equal[1:]]
    return carried
