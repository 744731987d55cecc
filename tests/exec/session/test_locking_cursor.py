import psycopg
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


@pytest.mark.parametrize("size", [6, 3000])
def test_a_row_is_locked_when_it_is_fetched(dsn, size):
    with psycopg.connect(dsn) as one, psycopg.connect(dsn, autocommit=True) as other:
        other.execute(f"create table t as select g n, 0 v from generate_series(1, {size}) g")
        one.execute("declare c cursor for select n, v + 1 from t where v < 9 order by n for update")
        assert one.execute("fetch 2 c").fetchall() == [(1, 1), (2, 1)]
        free = "select min(n), count(*) from (select n from t for update skip locked) s"
        assert other.execute(free).fetchall() == [(3, size - 2)]
        other.execute("delete from t where n = 3; update t set v = n + 4 where n in (4, 5)")
        assert one.execute("fetch 2 c").fetchall() == [(4, 9), (6, 1)]
        assert len(one.execute("fetch all c").fetchall()) == size - 6
