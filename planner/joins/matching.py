"""How many pairs of rows agree on the keys of a join."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TypeAlias

from ..plan.operators import Join, JoinKind
from ..plan.properties import conjunction, split_join_condition
from .selectivity import selectivity
from .spread import Estimate, Origin, Spread

KeyPair: TypeAlias = tuple[Spread, Spread]

_NEARLY_UNIQUE = 0.9
_LEAST_UNMATCHED = 0.1
"""An anti join is written because some rows have no match, whatever the statistics suggest."""


@dataclass(frozen=True, slots=True)
class JoinMatches:
    """The pairs that meet a join's condition, and the share of each side that is in one."""

    pairs: float
    left_share: float
    right_share: float

    def rows(self, kind: JoinKind, left: float, right: float) -> float:
        left_alone, right_alone = left * (1 - self.left_share), right * (1 - self.right_share)
        return {
            JoinKind.INNER: self.pairs,
            JoinKind.LEFT: self.pairs + left_alone,
            JoinKind.RIGHT: self.pairs + right_alone,
            JoinKind.FULL: self.pairs + left_alone + right_alone,
            JoinKind.SEMI: left - left_alone,
            JoinKind.ANTI: max(left_alone, left * _LEAST_UNMATCHED),
            JoinKind.RIGHT_SEMI: right - right_alone,
            JoinKind.RIGHT_ANTI: max(right_alone, right * _LEAST_UNMATCHED),
        }[kind]


def matches(join: Join, left: Estimate, right: Estimate) -> JoinMatches:
    equalities, rest = split_join_condition(join)
    keys = [(left.spread(each.left), right.spread(each.right)) for each in equalities]
    both = Estimate(left.rows * right.rows, {**left.columns, **right.columns})
    on_keys = key_selectivity(keys)
    pairs = both.rows * on_keys * selectivity(conjunction(rest), both)
    left_values = min(left.rows, prod(key.distinct for key, _ in keys))
    right_values = min(right.rows, prod(key.distinct for _, key in keys))
    return JoinMatches(
        pairs,
        left_share=min(1, right_values * on_keys, pairs / left.rows),
        right_share=min(1, left_values * on_keys, pairs / right.rows),
    )


def key_selectivity(keys: Sequence[KeyPair]) -> float:
    """The chance that two rows agree on all of `keys`."""
    if not keys:
        return 1.0
    values = [_values_to_meet(left, right) for left, right in keys]
    combinations = prod(values)
    if len(keys) > 1:
        combinations = max(*values, min(combinations, _combinations_that_exist(keys)))
    present = min((1 - left.null_fraction) * (1 - right.null_fraction) for left, right in keys)
    return present / combinations


def common_values(left: Spread, right: Spread) -> Spread:
    """A key after the join. It is traced to the larger table, which has the other foreign keys."""
    larger = max(left, right, key=lambda each: each.origin.rows if each.origin else 0)
    distinct = min(left.distinct, right.distinct)
    return replace(larger, distinct=distinct, domain=distinct, null_fraction=0.0, distribution=None)


def padded(estimate: Estimate, matched_share: float) -> Estimate:
    """The side of an outer join that is NULL where there is no match."""
    present = min(matched_share, 1 - _LEAST_UNMATCHED)
    columns = {
        column: replace(spread, null_fraction=1 - (1 - spread.null_fraction) * present)
        for column, spread in estimate.columns.items()
    }
    return Estimate(estimate.rows, columns)


def _values_to_meet(left: Spread, right: Spread) -> float:
    """One over the chance that two rows agree on a key.

    The narrower domain is taken to lie within the wider. A filter on the wider side may have kept
    values from the narrower one, as a calendar's filter on the year does, or values at random, as
    one on the month does. The guess leans to the first, which errs towards too many rows.
    """
    narrow, wide = (left, right) if left.domain <= right.domain else (right, left)
    return max(1, narrow.domain, wide.domain ** (1 / 3) * wide.distinct ** (2 / 3))


def _combinations_that_exist(keys: Sequence[KeyPair]) -> float:
    """The columns of a composite key are not independent: their table holds every combination."""
    declared: list[float] = []
    likely: list[float] = []
    for side in zip(*keys, strict=True):
        origin = _single_origin(side)
        if origin is None:
            continue
        originals = {each.original for each in side}
        if any(len(key) > 1 and key <= originals for key in origin.keys):
            declared.append(origin.rows)
        elif all(each.domain < origin.rows * _NEARLY_UNIQUE for each in side):
            likely.append(origin.rows)
    return max(declared) if declared else min(likely, default=float("inf"))


def _single_origin(side: Sequence[Spread]) -> Origin | None:
    return side[0].origin if all(each.origin is side[0].origin for each in side) else None
