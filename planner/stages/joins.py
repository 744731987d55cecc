"""Divides a join among tasks: by sending one input to all, or by partitioning both."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from ..plan.expressions import Column, Compare, Ref
from ..plan.operators import Join, JoinKind
from ..plan.properties import conjunction, split_join_condition, substitute
from .exchanges import Exchanges, Placed, key_column
from .portability import is_separable

# A side can be sent to all tasks unless the join gives rows of it that depend on all of the other
# side, as its unmatched rows do: every task would give those.
MAY_REPEAT_RIGHT = (JoinKind.INNER, JoinKind.LEFT, JoinKind.SEMI, JoinKind.ANTI)
MAY_REPEAT_LEFT = (JoinKind.INNER, JoinKind.RIGHT, JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI)
_KEEP_ONLY_RIGHT = (JoinKind.RIGHT, JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI)

_SHUFFLE_COST = 2
"""Of hashing, copying and sending a byte."""
_REPEAT_COST = 1.5
"""Of sending a byte to one more task, which then works on it too."""
_WORTH_REDUCING = 4


def divide_join(
    join: Join, left: Placed, right: Placed, matched: float, exchanges: Exchanges
) -> Placed | None:
    """The cheapest way, or None if the server has to do it.

    `matched` is an estimate of the left rows that have an equal key on the right.
    """
    if not (left.divided or right.divided):
        return None
    if not all(side.divided or is_separable(side.plan) for side in (left, right)):
        return None
    keys, _ = split_join_condition(join)
    is_lopsided = left.divided and matched * _WORTH_REDUCING <= left.rows
    is_small = right.bytes <= min(exchanges.policy.broadcast_bytes, left.bytes / _WORTH_REDUCING)
    if keys and join.kind in _KEEP_ONLY_RIGHT and is_lopsided and is_small:
        left, right = _reduced(left, right, keys, matched, exchanges)
    left_keys, right_keys = _served(left, keys), _served(right, _mirrored(keys))
    by = left_keys if left_keys and (left.bytes >= right.bytes or not right_keys) else right_keys
    chosen = [keys[at] for at in by] or keys
    left_stays, right_stays = _is_hashed(left, chosen), _is_hashed(right, _mirrored(chosen))

    moved = (0 if left_stays else left.bytes) + (0 if right_stays else right.bytes)
    partitioning = _SHUFFLE_COST * moved if keys else inf

    def sending(sent: Placed, staying: Placed, kinds: Sequence[JoinKind]) -> float:
        fits = not keys or sent.bytes <= exchanges.policy.broadcast_bytes
        is_possible = join.kind in kinds and staying.divided
        return _REPEAT_COST * sent.bytes * exchanges.policy.tasks if fits and is_possible else inf

    sending_right = sending(right, left, MAY_REPEAT_RIGHT)
    sending_left = sending(left, right, MAY_REPEAT_LEFT)
    cheapest = min(partitioning, sending_right, sending_left)
    if cheapest == inf:
        return None
    if cheapest == sending_right:
        return left.under(replace(join, left=left.plan, right=exchanges.broadcast(right)))
    if cheapest == sending_left:
        return right.under(replace(join, left=exchanges.broadcast(left), right=right.plan))
    left = left if left_stays else exchanges.shuffle(left, [each.left for each in chosen])
    right = right if right_stays else exchanges.shuffle(right, [each.right for each in chosen])
    joined = replace(join, left=left.plan, right=right.plan)
    return replace(left, hashed_by=_hashed_by(join.kind, left, right)).under(joined)


def _reduced(
    left: Placed, right: Placed, keys: Sequence[Compare], matched: float, exchanges: Exchanges
) -> tuple[Placed, Placed]:
    """Both inputs, but before the left one moves, each task drops its rows that cannot match."""
    stage = exchanges.seal(right)
    copies = {each: each.renewed() for each in right.plan.output}
    everywhere = exchanges.scan(stage, divided=False, columns=[*copies.values()])
    condition = substitute(conjunction(keys), {old: Ref(new) for old, new in copies.items()})
    fewer = left.under(Join(JoinKind.SEMI, left.plan, everywhere, condition))
    kept = exchanges.scan(stage, divided=right.divided)
    return replace(fewer, rows=matched), replace(right, plan=kept)


def _mirrored(keys: Sequence[Compare]) -> list[Compare]:
    return [Compare(each.operator, each.right, each.left) for each in keys]


def _served(side: Placed, keys: Sequence[Compare]) -> list[int]:
    """Which of the equalities `side` is partitioned by already, in the order of its hash."""
    columns = [key_column(each.left) for each in keys]
    found = [[at for at, c in enumerate(columns) if c in equal] for equal in side.hashed_by]
    return [each[0] for each in found] if all(found) else []


def _is_hashed(side: Placed, keys: Sequence[Compare]) -> bool:
    return 0 < len(keys) == len(side.hashed_by) and all(
        key_column(key.left) in equal for key, equal in zip(keys, side.hashed_by, strict=True)
    )


def _hashed_by(kind: JoinKind, left: Placed, right: Placed) -> tuple[frozenset[Column], ...]:
    """A side that is padded with NULLs has those with every task."""
    match kind:
        case JoinKind.INNER if left.hashed_by and right.hashed_by:
            return tuple(a | b for a, b in zip(left.hashed_by, right.hashed_by, strict=True))
        case JoinKind.INNER:
            return left.hashed_by or right.hashed_by
        case JoinKind.FULL:
            return ()
        case _:
            return left.hashed_by if kind in MAY_REPEAT_RIGHT else right.hashed_by
