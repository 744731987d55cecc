"""Readies a user's rewrite rule for the optimizer, which trusts its own rules more."""

from dataclasses import replace

from ...planner.facts import Facts
from ...planner.optimizer import REGISTERED
from ...planner.plan import operators
from ...planner.plan.check import check_rewrite
from ...planner.plan.expressions import Expr
from ...planner.plan.operators import Plan
from ...planner.plan.tree import bottom_up
from ...planner.rules.declare import Miss, Outcome, Rewritten, Rule
from ...values.errors import SqlError, SqlState
from .faults import raised_by

_OPERATORS = tuple(
    each for each in vars(operators).values() if isinstance(each, type) and issubclass(each, Plan)
)


def guarded_rule(rule: Rule) -> Rule:
    """The same rule, but every rewrite is checked, and is told of by EXPLAIN.

    EXPLAIN tells of rewritten operators, so a rule for expressions becomes one for the operators
    that hold them.
    """
    name = f"{REGISTERED}.{rule.name.lower()}"

    def attempt(node: Expr | Plan, facts: Facts) -> Outcome:
        if not isinstance(node, rule.targets):
            return None
        try:
            outcome = rule.apply(node, facts)
        except (Exception, SystemExit) as fault:
            raise raised_by(f"rule {name}", fault) from None
        replacement = outcome.plan if isinstance(outcome, Rewritten) else outcome
        if replacement is None or isinstance(replacement, Miss):
            return replacement
        if replacement == node:
            return None
        _check(name, node, replacement)
        return outcome

    def apply(node: Expr | Plan, facts: Facts) -> Outcome:
        notes: list[str] = []
        misses: list[Miss] = []

        def rewritten(part: Expr) -> Expr:
            match attempt(part, facts):
                case Rewritten(new, detail):
                    notes.append(detail)
                case Miss() as miss:
                    misses.append(miss)
                    new = part
                case new:
                    pass
            return new if isinstance(new, Expr) else part

        outcome = attempt(node, facts)
        if outcome is None:
            outcome = node.map_parts(Expr, lambda each: bottom_up(each, Expr, rewritten))
        if outcome is node:
            return next(iter(misses), None)
        if isinstance(outcome, Plan):
            return Rewritten(outcome, "; ".join(notes) or rule.description or "applied")
        return outcome

    return replace(rule, name=name, targets=_OPERATORS, apply=apply, essential=False)


def _check(rule: str, before: Expr | Plan, after: object) -> None:
    if not isinstance(after, Expr | Plan):
        message = f"rule {rule} returned a {type(after).__name__}, which is no part of a plan"
        raise SqlError(SqlState.EXTERNAL_ROUTINE_EXCEPTION, message)
    try:
        check_rewrite(before, after)
    except Exception as fault:
        message = f"rule {rule} made a bad plan: {fault}"
        raise SqlError(SqlState.EXTERNAL_ROUTINE_EXCEPTION, message) from None
