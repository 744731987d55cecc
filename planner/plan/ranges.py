"""Finds the conditions of a join that a search of its sorted right input can serve."""

from dataclasses import dataclass

from ...values.codecs import codec
from ...values.datum import Datum
from ...values.functions import builtin
from ...values.integers import integer_range
from ...values.ranges import bound_type
from ...values.types import ANYELEMENT, ANYRANGE, CIDR, INET, INT4, INTEGERS, NUMERIC
from .expressions import Call, Cast, Coalesce, Compare, Comparison, Expr, Literal, Or, SortKey
from .operators import Join
from .properties import (
    can_fail,
    conjuncts,
    free_columns,
    is_volatile,
    output_set,
    split_join_condition,
)

_ABOVE = (Comparison.GT, Comparison.GE)
_BELOW = (Comparison.LT, Comparison.LE)
_OR_EQUAL = {Comparison.GT: Comparison.GE, Comparison.LT: Comparison.LE}
_POINTS = {
    builtin("&&", ANYRANGE, ANYRANGE): (),
    builtin("<@", ANYELEMENT, ANYRANGE): (0,),
    builtin("@>", ANYRANGE, ANYELEMENT): (1,),
}
"""The operators that hold only if their operands meet, and which operands are not ranges."""
_NETWORKS = {
    builtin(name, INET, INET): place
    for name, place in {">>": 0, ">>=": 0, "<<": 1, "<<=": 1}.items()
}
"""Which operand is the network that holds the other."""


@dataclass(frozen=True, slots=True)
class RangeSearch:
    """Each comparison has the right input's expression on its left."""

    order: tuple[SortKey, ...]
    start: Compare | None
    """No row matches before the first that meets this."""
    stop: Compare | None
    """It is on the first key, so no row matches after the first that fails it."""


def range_search(join: Join) -> RangeSearch | None:
    bounds = _bounds(join)
    if not bounds:
        return None
    if join.nearest:
        first = join.nearest[0]
        own = [each for each in bounds if each.left == first.expression]
        ahead, behind = (_BELOW, _ABOVE) if first.descending else (_ABOVE, _BELOW)
        start, stop = (
            next((it for it in own if it.operator in kind), None) for kind in (ahead, behind)
        )
        return RangeSearch(join.nearest, start, stop) if own else None
    stop = next((each for each in bounds if each.operator in _BELOW), None)
    starts = [each for each in bounds if each.operator in _ABOVE]
    start = next(
        (it for it in starts if stop and it.left == stop.left), starts[0] if starts else None
    )
    return RangeSearch((SortKey((stop or bounds[0]).left),), start, stop)


def _bounds(join: Join) -> list[Compare]:
    left, right = output_set(join.left), output_set(join.right)

    def is_of_right(expression: Expr) -> bool:
        return not free_columns(expression).isdisjoint(right) and free_columns(
            expression
        ).isdisjoint(left)

    found: list[Compare] = []
    has_guard = False
    for each in split_join_condition(join)[1]:
        # What can fail must stay behind whatever may guard it.
        is_guarded, count = has_guard and can_fail(each), len(found)
        for it in () if is_guarded or is_volatile(each) else _inequalities(each):
            if is_of_right(it.left) and free_columns(it.right).isdisjoint(right):
                found.append(it)
            elif is_of_right(it.right) and free_columns(it.left).isdisjoint(right):
                found.append(Compare(it.operator.mirrored, it.right, it.left))
        has_guard |= len(found) == count
    return found


def _inequalities(condition: Expr) -> list[Compare]:
    """Some that follow from it. Ranges and points that have a point in common imply two."""
    match condition:
        case Compare(operator) if operator in (*_ABOVE, *_BELOW):
            return [condition]
        case Or((Compare(operator, left, right), *others)) if operator in _OR_EQUAL:
            # As in `(t, id) > (u.t, u.id)`, the other arms only decide between ties.
            ties = {Compare(Comparison.EQ, left, right), Compare(Comparison.EQ, right, left)}
            are_ties = all(not ties.isdisjoint(conjuncts(each)) for each in others)
            return [Compare(_OR_EQUAL[operator], left, right)] if are_ties else []
        case Call(function, (left, right)) if (places := _POINTS.get(function)) is not None:
            ranged = right if places == (0,) else left
            if ranged.type.family:
                return []
            (a, b), (c, d) = (
                (it, it) if at in places else _ends(it) for at, it in enumerate((left, right))
            )
            return [Compare(Comparison.LE, a, d), Compare(Comparison.GE, b, c)]
        case Call(function, operands) if (place := _NETWORKS.get(function)) is not None:
            address, (first, last) = operands[1 - place], _addresses(operands[place])
            return [Compare(Comparison.LE, first, address), Compare(Comparison.GE, last, address)]
        case _:
            return []


def _ends(range: Expr) -> tuple[Expr, Expr]:
    """A missing bound is the least or the greatest value of its type."""
    type = bound_type(range.type)
    if type.is_a(*INTEGERS):
        least, greatest = integer_range(type)[0], integer_range(type)[-1]
    else:
        least, greatest = map(
            codec(type).parse, ("-infinity", "NaN" if type.is_a(NUMERIC) else "infinity")
        )

    def end(name: str, extreme: Datum) -> Expr:
        return Coalesce(
            (Call(builtin(name, ANYRANGE), (range,), type), Literal(extreme, type)), type
        )

    return end("lower", least), end("upper", greatest)


def _addresses(network: Expr) -> tuple[Expr, Expr]:
    """The least and the greatest value that it holds."""
    first = Cast(Call(builtin("network", INET), (network,), CIDR), INET)
    last = Call(builtin("broadcast", INET), (network,), INET)
    return first, Call(builtin("set_masklen", INET, INT4), (last, Literal(-1, INT4)), INET)
