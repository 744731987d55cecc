"""Joins on integer keys, by looking up each morsel of the left input in an index of the right."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from ....planner.plan import operators as plans
from ....planner.plan.expressions import Compare, Comparison, Expr
from ....planner.plan.operators import Join, JoinKind
from ....planner.plan.properties import conjunction, is_volatile
from ....values.kernels import Numbers
from ....values.types import DATE, INTEGERS, NUMERIC, OID, TIMESTAMP, TIMESTAMPTZ
from ..engine import BATCH_ROWS
from ..morsels.blocks import Block, Field
from ..morsels.feed import Feed, Whole
from ..morsels.index import Index
from ..morsels.keysets import Probe
from .formulas import Formulas, Term, aligned
from .rows import MOST_ROWS, Rows, with_stored_constants
from .scope import Scope
from .sieve import compared, sift, sifted

_KEY_TYPES = (NUMERIC, DATE, TIMESTAMP, TIMESTAMPTZ, OID, *INTEGERS)
_MARKING = (JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI)


def is_probed(node: Join, equalities: Sequence[Compare]) -> bool:
    """Whether the join is of a kind that can be. The forms of its values may yet rule it out."""
    return (
        node.kind not in (JoinKind.RIGHT, JoinKind.FULL)
        and bool(equalities)
        and all(each.left.type.is_a(*_KEY_TYPES) for each in equalities)
        and not is_volatile(node.condition)
    )


def ready_to_probe(node: Join, left: Rows, right: Rows, scope: Scope) -> tuple[Rows, Rows]:
    """Compute those inputs that are DataFusion's, unless that would undo its streaming."""
    if not left.feed and (left.most <= BATCH_ROWS or _is_held_anyway(node.left)):
        left = left.held(scope.engine) or left
    if left.feed and node.kind is JoinKind.LEFT:
        right = with_stored_constants(right)
    return left, right.cached(scope.engine) if left.feed and not right.feed else right


def _is_held_anyway(plan: plans.Plan) -> bool:
    if isinstance(plan, plans.Project | plans.Filter):
        return _is_held_anyway(plan.input)
    return isinstance(plan, plans.Aggregate | plans.Window | plans.SetOperation | plans.CteScan)


def probe(
    kind: JoinKind,
    left: Rows,
    right: Rows,
    equalities: Sequence[Compare],
    rest: Sequence[Expr],
    scope: Scope,
) -> Rows | None:
    if not (left.feed and right.feed):
        return None
    sides = [Formulas(scope.scalars(it.values), it.feed) for it in (left, right) if it.feed]
    keys = {each: pair for each in equalities if (pair := _key_terms(each, *sides))}
    if any(each not in keys for each in equalities):
        return None
    padded = {c: replace(v, nullable=True) for c, v in right.values.items()}
    values = {**left.values, **(padded if kind is JoinKind.LEFT else right.values)}
    scalars = scope.scalars(values)
    if kind is not JoinKind.INNER:
        trial = left.feed.beside(right.feed.fields)
        if sift(trial, rest, Formulas(scalars, trial))[1]:
            return None

    lookup = _Lookup.of(left, right, list(keys.values()), pads=kind is JoinKind.LEFT)
    joined = left.feed.beside(lookup.fields)
    if kind in (JoinKind.SEMI, JoinKind.ANTI) and lookup.index.exact and not rest:
        return replace(left, source=lookup.members(left.feed, kind is JoinKind.SEMI))
    most = min(left.most * lookup.index.prepare(), MOST_ROWS)
    if kind is JoinKind.INNER:
        rows = Rows(lookup.matches(joined), values, most, left.parallel)
        return sifted(rows, conjunction(rest), scope)
    if kind is JoinKind.LEFT and lookup.index.exact and lookup.index.unique and not rest:
        return Rows(joined, values, most, left.parallel)

    matches = lookup.matches(joined if kind in _MARKING else replace(joined, steps=()))
    matches, _ = sift(matches, rest, Formulas(scalars, matches))
    if kind in _MARKING:
        feed = lookup.marked(matches, kind is JoinKind.RIGHT_SEMI)
        return Rows(feed, right.values, lookup.held.length, feed.parallel)
    feed = joined.then(partial(lookup.by_matches, kind, matches))
    return Rows(feed, values, most if kind is JoinKind.LEFT else left.most, left.parallel)


def _key_terms(equality: Compare, left: Formulas, right: Formulas) -> list[Term] | None:
    terms = [it for it in (left.term(equality.left), right.term(equality.right)) if it and it.field]
    if len(terms) < 2:
        return None
    nulls_match = equality.operator is not Comparison.EQ and all(it.value.nullable for it in terms)
    return None if nulls_match else aligned(terms)


@dataclass(frozen=True, slots=True, eq=False)
class _Lookup:
    held: Whole
    index: Index
    keys: Sequence[Field]
    """Of the left input."""
    slot: Field
    """The held row that a row is joined to."""
    fields: dict[str, Field]
    """The held columns, as read through `slot`."""
    unproven: Sequence[Sequence[Term]]
    """The pairs of keys that the index does not vouch for."""

    @staticmethod
    def of(left: Rows, right: Rows, pairs: Sequence[Sequence[Term]], *, pads: bool) -> "_Lookup":
        ours, theirs = ([it.field for it in side if it.field] for side in zip(*pairs, strict=True))
        assert right.feed is not None
        names = {field: name for name, field in right.feed.fields.items()}
        names = {it: names.get(it, f"key {at}") for at, it in enumerate(theirs)}
        held = right.feed.beside({name: field for field, name in names.items()}).whole()
        assert held is not None
        held = held.after_null() if pads or not held.length else held
        probes = [Probe(each.value.bounds, each.value.nullable) for each, _ in pairs]
        index = Index([np.asarray(held.strips[names[it]]) for it in theirs], probes, left.most)

        def slots(block: Block) -> Numbers:
            known = block.marks.get(index)
            return index.slots([block.numbers(each) for each in ours]) if known is None else known

        slot = Field(pa.int64(), slots, numeric=True, nullable=False)
        fields = held.picked_by(slot)
        unproven = [
            (pair[0], Term(pair[1].value, fields[names[theirs[at]]]))
            for at, pair in enumerate(pairs)
            if at != index.direct
        ]
        return _Lookup(held, index, ours, slot, fields, unproven)

    def members(self, feed: Feed, found: bool) -> Feed:
        """The rows whose key an exact index has, or those whose key it has not."""
        [key] = self.keys
        if found:
            return self._narrowed(feed)
        return feed.where(lambda block: ~self.index.contains(block.numbers(key)))

    def matches(self, feed: Feed) -> Feed:
        """A row for each pair whose keys are equal."""
        if self.index.is_empty:
            return replace(feed, morsels=()).then(lambda _: ())
        feed = self._narrowed(feed)
        if not self.index.unique:
            feed = feed.then(self._pairs)
        for pair in self.unproven:
            feed = feed.where(compared(np.equal, *pair))
        return feed

    def marked(self, matches: Feed, found: bool) -> Feed:
        """The held rows that are in one of `matches`, or those that are in none."""
        marks = np.zeros(self.held.length, np.bool_)

        def mark(blocks: Iterator[Block]) -> None:
            for block in blocks:
                marks[block.settled().numbers(self.slot)] = True

        matches.fold(mark)
        rows = (marks == found).nonzero()[0]
        return self.held.taken(rows[rows >= self.held.is_padded]).feed(matches.engine)

    def by_matches(self, kind: JoinKind, matches: Feed, block: Block) -> Iterable[Block]:
        """What a left, semi or anti join makes of `block`. `matches` has the steps to its pairs."""
        block = block.settled()
        numbered = block.marked({self: np.arange(block.length)})
        matched = np.zeros(block.length, np.bool_)
        for pairs in matches.blocks(lambda: [numbered]):
            pairs = pairs.settled()
            matched[pairs.marks[self]] = True
            if kind is JoinKind.LEFT:
                yield pairs
        if kind is JoinKind.LEFT:
            alone = block.picked((~matched).nonzero()[0])
            yield alone.marked({self.index: np.zeros(alone.length, np.intp)})
        else:
            yield block.where(matched if kind is JoinKind.SEMI else ~matched)

    def _narrowed(self, feed: Feed) -> Feed:
        for at, contains in self.index.sieves():
            feed = feed.where(lambda block, key=self.keys[at], it=contains: it(block.numbers(key)))
        return feed

    def _pairs(self, block: Block) -> Iterator[Block]:
        block = block.settled()
        for rows, slots in self.index.pairs([block.numbers(each) for each in self.keys]):
            yield block.picked(rows).marked({self.index: slots})
