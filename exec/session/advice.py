"""`howdah_advice()`: the views that would answer the queries in the statement statistics."""

from collections.abc import Iterator
from typing import cast

from ...planner.facts import Facts
from ...planner.parse import parse
from ...planner.parse import syntax as s
from ...planner.plan.operators import Plan
from ...planner.validate import validate
from ...planner.views.advice import candidates
from ...system.monitoring.statements import Usage
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import CallSite, set_returning
from ...values.types import FLOAT8, INT8, RECORD, TEXT, Field
from ...values.volatility import Volatility
from ..commands.authorization import authorize
from ..transactions.context import context_of
from .execution import Execution

_COSTLIEST = 100
_COLUMNS = (
    Field("definition", TEXT),
    Field("table_rows", INT8),
    Field("query", TEXT),
    Field("calls", INT8),
    Field("total_exec_time", FLOAT8),
)


@set_returning(
    "howdah_advice", [], RECORD, columns=_COLUMNS, volatility=Volatility.VOLATILE, contextual=True
)
def advice(site: CallSite) -> list[tuple[str, int, str, int, float]]:
    """A row for each view and each statement that it would answer."""
    context = cast(Execution, context_of(site.environment))
    planned = list(_planned(context))
    facts = Facts(context.catalog, context)
    return [
        (each.query, each.table_rows, usage.shape.text, usage.calls, usage.calls * usage.mean)
        for each in candidates([plan for _, plan in planned], facts)
        for usage in (planned[at][0] for at in each.answers)
    ]


def _planned(context: Execution) -> Iterator[tuple[Usage, Plan]]:
    """The costliest queries that the role may watch, and could run now."""
    usages = [
        each
        for each in context.state.monitor.statements.usages()
        if each.database_oid == context.state.database.oid
        and each.example
        and context.authority.may_watch(each.role_oid)
    ]
    for usage in sorted(usages, key=lambda it: -it.calls * it.mean)[:_COSTLIEST]:
        try:
            command = cast(s.Query, parse(usage.example)[0].command)
            validated = validate(command, context.catalog, context)
            authorize(validated.accesses, context)
        except SqlError as error:
            if error.state is SqlState.QUERY_CANCELED:
                raise
        else:
            yield usage, validated.plan
