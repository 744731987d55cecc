"""Add a rewrite rule, and see it in EXPLAIN. The plan's classes are provisional."""

import psycopg

from howdah.planner.facts import Facts
from howdah.planner.plan.expressions import Call, Expr
from howdah.planner.rules.declare import rule
from howdah.server import start


@rule(Call)
def drop_double_reverse(call: Call, facts: Facts) -> Expr | None:
    """reverse(reverse(x)) is x."""
    match call.arguments:
        case (Call() as inner,) if call.function.name == inner.function.name == "reverse":
            return inner.arguments[0]
    return None


with start() as server, psycopg.connect(server.dsn) as connection:
    server.register_rule(drop_double_reverse)
    connection.execute("create table words as select 'howdah' as word")
    for (line,) in connection.execute("explain select reverse(reverse(word)) from words"):
        print(line)
