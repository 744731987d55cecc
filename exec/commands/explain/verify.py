"""EXPLAIN (VERIFY): runs a query with the rules on and off, on one snapshot, and compares."""

from ....planner.explain.report import Verdict, Verification
from ....planner.optimizer import Optimized, disabled_rules
from ....planner.plan.operators import Plan
from ....planner.plan.properties import is_volatile
from ....values.errors import SqlError, SqlState
from ..context import QueryContext
from .answers import ComparedRows
from .subject import ExplainedStatement
from .ties import may_round_or_choose, top_sort, without_ties

_CAUSED_BY_DATA = ("21", "22")
"""The classes of the errors that a rule can bring about or avoid."""


def verify(
    subject: ExplainedStatement, optimized: Optimized, disabled: frozenset[str]
) -> Verification:
    plan = subject.validated.plan
    if subject.validated.writes or subject.definition:
        message = "EXPLAIN option VERIFY requires a read-only query"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    if is_volatile(plan):
        # Running it would also repeat the effects of a function such as nextval.
        return Verification(Verdict.UNDECIDED, "a volatile function differs from run to run")
    trial = _Trial(plan, subject.context)
    answer = trial.run(optimized.plan)
    if isinstance(trial.reference, SqlError):
        if isinstance(answer, SqlError):
            raise answer
        return Verification(Verdict.ALLOWED, f"the rules avoid an error: {trial.reference}")
    if trial.is_identical(answer):
        return Verification(Verdict.SAME, f"{_size(answer)} with the rules on and off")
    if trial.agrees(answer):
        return Verification(
            Verdict.ALLOWED, "floats are rounded, or equal values written, otherwise"
        )

    rule = trial.culprit(optimized.fired, disabled)
    if excuse := _blamed_on_ties(plan, rule, disabled, subject.context):
        return excuse
    detail = f"{_size(answer)} with the rules on, {_size(trial.reference)} with them off"
    return Verification(Verdict.DIFFERENT, detail, rule)


def _blamed_on_ties(
    plan: Plan, rule: str | None, disabled: frozenset[str], context: QueryContext
) -> Verification | None:
    """If the difference goes once all ties are broken, and the rule still fires, it is theirs."""
    settled = without_ties(plan)
    if settled is plan:
        return None
    trial, optimized = _Trial(settled, context), context.optimize(settled, disabled)
    if not trial.agrees(trial.run(optimized.plan)):
        return None
    if rule is None or rule in optimized.fired:
        return Verification(Verdict.ALLOWED, "rows that tie in an order are taken otherwise")
    detail = "the rows differ, but not once ties are broken, which also holds the rule back"
    return Verification(Verdict.UNDECIDED, detail, rule)


class _Trial:
    """Compares runs of one query to that with every rule off."""

    def __init__(self, plan: Plan, context: QueryContext) -> None:
        self._plan = plan
        self._context = context
        self._every_rule = disabled_rules("all")
        self.reference = self._without(self._every_rule)

    def run(self, optimized: Plan) -> ComparedRows | SqlError:
        try:
            return ComparedRows.of(optimized, self._context)
        except SqlError as error:
            if not error.state.startswith(_CAUSED_BY_DATA):
                raise
            return error

    def is_identical(self, answer: ComparedRows | SqlError) -> bool:
        if isinstance(answer, SqlError) or isinstance(self.reference, SqlError):
            return False
        return answer.is_identical(self.reference, in_order=top_sort(self._plan) is not None)

    def agrees(self, answer: ComparedRows | SqlError) -> bool:
        if isinstance(answer, SqlError) or isinstance(self.reference, SqlError):
            return False
        if answer.is_identical(self.reference, in_order=False):
            return self.is_identical(answer)
        return may_round_or_choose(self._plan) and answer.is_close(self.reference)

    def culprit(self, fired: frozenset[str], disabled: frozenset[str]) -> str | None:
        """A rule that makes a difference on its own, or else one without which there is none."""
        for rule in sorted(fired):
            if not self.agrees(self._without(self._every_rule - {rule})):
                return rule
        needed = (rule for rule in sorted(fired) if self.agrees(self._without(disabled | {rule})))
        return next(needed, None)

    def _without(self, rules: frozenset[str]) -> ComparedRows | SqlError:
        return self.run(self._context.optimize(self._plan, rules).plan)


def _size(answer: ComparedRows | SqlError) -> str:
    if isinstance(answer, SqlError):
        return f'the error "{answer}"'
    return "1 row" if answer.row_count == 1 else f"{answer.row_count} rows"
