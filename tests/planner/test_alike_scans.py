"""Partitions, and other branches that differ only in their tables, are scanned as one."""

import pytest

from tests.exec.operators import modes

PARTITIONS = "".join(
    f"create table p{n} partition of p for values from ({100 * n}) to ({100 * n + 100});"
    for n in range(6)
)
SETUP = f"""
create table p (id int primary key, word text, doc jsonb, price numeric) partition by range (id);
{PARTITIONS}
create table odd (price numeric, doc jsonb, word text, id int not null);
alter table p attach partition odd for values from (600) to (700);
insert into p select n, 'w' || n % 7 * (n / 100), json_object('k': n % 3), round(n / 7.0, n / 200)
from generate_series(0, 699) n;
vacuum;
delete from p where id % 11 = 0;
create table plain as table p
"""
QUERIES = [
    "select word, count(*), sum(price) from {} group by 1 order by 1",
    "select id, price from {} where word > 'w3' and id > 150 order by id desc limit 130",
    "select doc ->> 'k', max(id) from {} where doc ->> 'k' <> '1' group by 1 order by 1",
    "select count(*), sum(b.price) from plain a join {} b on b.id = a.id * 2",
]


def plan_of(session, sql):
    return "\n".join(line for (line,) in session.query(f"explain (costs off) {sql}"))


@pytest.mark.parametrize("mode", [modes.INTERPRETED, modes.IN_MANY_MORSELS], ids=["few", "many"])
def test_partitions_answer_as_one_table_does(session, monkeypatch, mode):
    for statement in SETUP.split(";"):
        session.sql(statement)
    modes.enter(mode, monkeypatch)
    for sql in QUERIES:
        assert session.query(sql.format("p")) == session.query(sql.format("plain"))
        assert "p3, p4, p5" in plan_of(session, sql.format("p"))
    assert len(session.query("select distinct tableoid from p")) == 7


def test_branches_that_differ_stay_apart(session):
    session.sql("create table t as select 1 as n")
    branches = [f"select n * {each} from t" for each in ("1.0", "1.0", "1.00", "1.0", "1.0")]
    rows = session.query(" union all ".join(branches))
    assert rows == [("1.0",), ("1.0",), ("1.00",), ("1.0",), ("1.0",)]
    assert session.query(" union all ".join(["table t"] * 5)) == [("1",)] * 5
