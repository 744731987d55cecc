"""Computes semantically equal expressions once."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ..facts import Facts
from ..facts.canonical import distinct, identity
from ..plan.expressions import Column, Expr, Ref, SortKey
from ..plan.operators import Aggregate, Binding, Filter, Join, Plan, Project, Sort, Window
from ..plan.properties import conjunction, conjuncts, substitute
from .build import listed, restored
from .declare import Miss, Rewritten, rule
from .subexpressions import share_subexpressions


@rule(Aggregate, Window, Project, Sort, Filter, Join)
def share_equal_expressions(node: Plan, facts: Facts) -> Rewritten | Miss | None:
    """Compute equal aggregates, window calls, keys, conjuncts and costly subexpressions once.

    Expressions with one canonical form give identical values, unless they are volatile. The first
    one written is the one that runs. Keys of grouping sets stay apart, as each has its own NULLs.
    """
    match node:
        case Aggregate():
            return _aggregate(node) or share_subexpressions(node)
        case Window():
            return _window(node)
        case Project():
            return share_subexpressions(node)
        case Sort(input, keys):
            kept = _distinct_keys(keys)
            dropped = _dropped([key.expression for key in keys], [key.expression for key in kept])
            return _shared(node, Sort(input, kept), dropped)
        case Filter(condition=condition) | Join(condition=condition):
            written = conjuncts(condition)
            if len(written) < 2 or len(once := distinct(written)) == len(written):
                return None
            shortened = replace(node, condition=conjunction(once))
            return _shared(node, shortened, _dropped(written, once))
        case _:
            return None


def _aggregate(node: Aggregate) -> Rewritten | None:
    keys, same_keys = _distinct_bindings(node.keys) if not node.grouping_sets else (node.keys, {})
    calls, same_calls = _distinct_bindings([substitute(each, same_keys) for each in node.calls])
    copies = same_keys | same_calls
    if not copies:
        return None
    dropped = [each.expression for each in node.keys + node.calls if each.column in copies]
    narrowed = replace(node, keys=keys, calls=calls)
    return _shared(node, restored(narrowed, node.output, copies), dropped)


def _window(node: Window) -> Rewritten | None:
    calls, copies = _distinct_bindings(node.calls)
    partition, order = tuple(distinct(node.partition)), _distinct_keys(node.order)
    dropped = [
        *(each.expression for each in node.calls if each.column in copies),
        *_dropped(node.partition, partition),
        *_dropped([key.expression for key in node.order], [key.expression for key in order]),
    ]
    if not dropped:
        return None
    narrowed = replace(node, partition=partition, order=order, calls=calls)
    return _shared(node, restored(narrowed, node.output, copies), dropped)


def _distinct_bindings(
    bindings: Iterable[Binding],
) -> tuple[tuple[Binding, ...], dict[Column, Expr]]:
    """The first of each set of equal bindings, and for each of the others its stand-in."""
    first: dict[Hashable, Binding] = {}
    copies: dict[Column, Expr] = {}
    for each in bindings:
        original = first.setdefault(identity(each.expression), each)
        if original is not each:
            copies[each.column] = Ref(original.column)
    return tuple(first.values()), copies


def _distinct_keys(keys: Iterable[SortKey]) -> tuple[SortKey, ...]:
    """A later key on the same value breaks no tie, whatever its direction."""
    first: dict[Hashable, SortKey] = {}
    for each in keys:
        first.setdefault(identity(each.expression), each)
    return tuple(first.values())


def _dropped(written: Sequence[Expr], kept: Sequence[Expr]) -> list[Expr]:
    """`written` without `kept`, which is a subsequence of it."""
    pending = list(reversed(kept))
    dropped: list[Expr] = []
    for each in written:
        if pending and pending[-1] is each:
            pending.pop()
        else:
            dropped.append(each)
    return dropped


def _shared(node: Plan, replacement: Plan, dropped: Sequence[Expr]) -> Rewritten | None:
    if not dropped:
        return None
    spelled = [_spelled_out(each, node.inputs[0]) for each in dropped]
    return Rewritten(replacement, f"computes {listed(spelled)} once")


def _spelled_out(expression: Expr, input: Plan) -> Expr:
    """With what `input` computes in place of its columns, which may have no name of their own."""
    match input:
        case Project(_, bindings) | Aggregate(_, bindings):
            return substitute(expression, {each.column: each.expression for each in bindings})
        case _:
            return expression
