"""Short ways to ask what a session makes of a file."""

import pytest

from howdah.values.errors import SqlError


def read(session, call):
    """The types of its columns, and its rows."""
    session.sql(f"drop table if exists read; create table read as select * from {call}")
    types = "select data_type from information_schema.columns where table_name = 'read'"
    found = session.query(f"{types} order by ordinal_position")
    return [each for (each,) in found], session.query("table read")


def rows(session, source):
    """Each with bars between its values. Earlier notices are forgotten."""
    notices(session)
    return ["|".join(map(str, row)) for row in session.query(f"select * from {source}")]


def refusal(session, sql):
    with pytest.raises(SqlError) as caught:
        session.sql(sql)
    return caught.value


def notices(session):
    return [each.message for each in iter(session.next_notice, None)]
