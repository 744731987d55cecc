import pytest

from howdah.values.errors import SqlError, SqlState


@pytest.mark.parametrize(
    ("query", "change"),
    [
        ("select n from t order by n limit 2", "delete from t where n = 2"),
        ("select n from t order by n offset 1", "delete from t where n = 1"),
        ("select n from (select n from t order by n limit 2) s where n > 1", "delete from t"),
        ("select n from t", "truncate t"),
    ],
)
def test_a_row_that_cannot_be_skipped_exactly_is_refused(session, query, change):
    session.sql("create table t as select generate_series(1, 4) n")
    session.sql(f"begin; declare c cursor for {query} for update; {change}")
    with pytest.raises(SqlError) as raised:
        session.sql("fetch all c")
    assert raised.value.state is SqlState.FEATURE_NOT_SUPPORTED
