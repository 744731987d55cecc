"""A restore that goes on after errors shows no row that the source hid."""

import pytest

from howdah.values.errors import SqlError


@pytest.mark.parametrize(
    "clauses",
    [
        "using (missing(n))",
        "using (xmlexists('a' passing n))",
        "to pg_monitor, nobody using (n > 1)",
    ],
)
def test_a_restrictive_policy_that_fails_hides_every_row(session, clauses):
    session.sql("create table t as select 1 n; grant select on t to public")
    session.sql("alter table t enable row level security; create policy open on t using (true)")
    statement = f"create policy narrow on t as restrictive {clauses}"
    with pytest.raises(SqlError):
        session.sql(statement)
    session.sql("set check_function_bodies = false")
    session.sql(statement)
    session.sql("set role pg_monitor")
    assert session.query("table t") == []
