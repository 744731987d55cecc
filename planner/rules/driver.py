"""Applies passes of rules to a plan, and keeps the record of what they did."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias, cast

from ...values.errors import SqlError, SqlState
from ..explain.report import NearMiss
from ..facts import Facts
from ..plan.check import check_plan, check_rewrite, checks_enabled
from ..plan.expressions import Expr, Literal, Ref
from ..plan.operators import Plan
from ..plan.properties import map_children, node_kinds
from .declare import Miss, Rewritten, Rule

Term: TypeAlias = Expr | Plan

MAX_ROUNDS = 1000
"""Rules that undo each other stop after so many rewrites of one node. Every step is sound."""
_LONGEST_DETAIL = 300
_LEAVES = (Ref, Literal)


@dataclass(frozen=True, slots=True, eq=False)
class Repeat:
    """Rewrites every node, children first, until none of `rules` applies anywhere."""

    rules: tuple[Rule, ...]
    parents_too: bool = False
    """A node is also offered before its children, for rules that would else rebuild them often."""


@dataclass(frozen=True, slots=True, eq=False)
class Once:
    """Offers every node to each of `rules` once, parents first."""

    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Whole:
    """Offers the root to each of `rules`, which do their own traversal."""

    rules: tuple[Rule, ...]


Pass: TypeAlias = Repeat | Once | Whole


@dataclass(frozen=True, slots=True)
class Rewrite:
    rule: str
    detail: str
    before: Plan | None = None
    after: Plan | None = None
    """With `before`, the part of the plan that was replaced. They are kept only on request."""


@dataclass(frozen=True, slots=True)
class Optimized:
    plan: Plan
    rewrites: tuple[Rewrite, ...] = ()
    misses: tuple[NearMiss, ...] = ()
    fired: frozenset[str] = frozenset()
    """Every rule that changed the plan, those that only tidy included."""


def run_passes(
    passes: Iterable[Pass], plan: Plan, facts: Facts, disabled: frozenset[str], trace: bool = False
) -> Optimized:
    return _Run(facts, disabled, trace).through(passes, plan)


@lru_cache(maxsize=256)
def _by_target(step: Pass, disabled: frozenset[str]) -> Mapping[type[object], Sequence[Rule]]:
    table: defaultdict[type[object], list[Rule]] = defaultdict(list)
    for each in step.rules:
        if each.essential or each.name not in disabled:
            for target in each.targets:
                table[target].append(each)
    return dict(table)


class _Run:
    def __init__(self, facts: Facts, disabled: frozenset[str], trace: bool) -> None:
        self._facts = facts
        self._disabled = disabled
        self._trace = trace
        self._checks = checks_enabled()
        self._rewrites: list[Rewrite] = []
        self._misses: dict[NearMiss, None] = {}
        self._fired: set[str] = set()
        # By `id`. Holding the node keeps its id from being reused.
        self._settled: defaultdict[Pass, dict[int, Term]] = defaultdict(dict)

    def through(self, passes: Iterable[Pass], plan: Plan) -> Optimized:
        if self._checks:
            check_plan(plan)
        for step in passes:
            self._facts.environment.check_cancelled()
            plan = cast(Plan, self._run(step, plan))
        if self._checks:
            check_plan(plan)
        return Optimized(plan, tuple(self._rewrites), tuple(self._misses), frozenset(self._fired))

    def _run(self, step: Pass, plan: Plan) -> Term:
        rules = _by_target(step, self._disabled)
        match step:
            case Repeat():
                return self._repeat(rules, step, plan)
            case Once():
                return self._once(rules, plan)
            case Whole():
                return self._in_turn(rules.get(Plan, ()), plan)

    def _repeat(
        self, rules: Mapping[type[object], Sequence[Rule]], step: Repeat, root: Term
    ) -> Term:
        targets, settled = frozenset(rules), self._settled[step]

        def rewritten(node: Term) -> Term:
            for each in rules.get(type(node), ()):
                if (replacement := self._apply(each, node)) is not node:
                    return replacement
            return node

        def settle(node: Term) -> Term:
            if isinstance(node, _LEAVES):
                return node
            for _ in range(MAX_ROUNDS):
                if id(node) in settled or targets.isdisjoint(node_kinds(node)):
                    return node
                if not step.parents_too or (replacement := rewritten(node)) is node:
                    node = map_children(node, settle)
                    if (replacement := rewritten(node)) is node:
                        settled[id(node)] = node
                node = replacement
            if self._checks:
                raise SqlError(SqlState.INTERNAL_ERROR, "the rules do not reach a fixed point")
            return node

        return settle(root)

    def _once(self, rules: Mapping[type[object], Sequence[Rule]], root: Term) -> Term:
        def visit(node: Term) -> Term:
            if isinstance(node, _LEAVES) or node_kinds(node).isdisjoint(rules):
                return node
            return map_children(self._in_turn(rules.get(type(node), ()), node), visit)

        return visit(root)

    def _in_turn(self, rules: Collection[Rule], node: Term) -> Term:
        for each in rules:
            if isinstance(node, each.targets):
                node = self._apply(each, node)
        return node

    def _apply(self, rule: Rule, node: Term) -> Term:
        outcome = rule.apply(node, self._facts)
        if outcome is None or outcome is node:
            return node
        if isinstance(outcome, Miss):
            self._misses[NearMiss(rule.name, outcome.reason)] = None
            return node
        if isinstance(outcome, Rewritten):
            plans = (cast(Plan, node), outcome.plan) if self._trace else ()
            self._rewrites.append(Rewrite(rule.name, _shortened(outcome.detail), *plans))
            outcome = outcome.plan
        self._fired.add(rule.name)
        if self._checks:
            _check(rule, node, outcome)
        return outcome


def _shortened(detail: str) -> str:
    return detail if len(detail) <= _LONGEST_DETAIL else f"{detail[:_LONGEST_DETAIL]}..."


def _check(rule: Rule, before: Term, after: Term) -> None:
    try:
        check_rewrite(before, after)
    except SqlError as error:
        error.message = f"after rule {rule.name}: {error.message}"
        raise
