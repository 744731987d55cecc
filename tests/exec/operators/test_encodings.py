"""The second forms in which scans read stored columns."""

import pytest

from tests.exec.operators import modes


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    modes.enter(modes.COMPILED, monkeypatch)


@pytest.mark.parametrize(("type", "unit"), [("bigint", "1"), ("numeric(18, 2)", "0.01")])
def test_a_packed_column_widens_as_its_values_grow(session, type, unit):
    session.sql(f"create table t (n {type})")
    session.sql(f"insert into t select nullif(g % 100, 7) * {unit} from generate_series(1, 3000) g")
    session.sql("vacuum analyze t")
    values = [g % 100 for g in range(1, 3001) if g % 100 != 7]
    for edge in 127, -128, 128, -32769, 2**31 - 1, 2**31:
        session.sql(f"insert into t values ({edge} * {unit})")
        values.append(edge)
        for bound in -(2**40), -129, 50, 127, 128, 2**31, 2**40:
            [answer] = session.query(f"""
                select (select count(*) from t where n >= {bound} * {unit}),
                       (select count(*) from t where n <> {bound} * {unit}),
                       (select sum(n) / {unit} from t)::bigint""")
            due = sum(it >= bound for it in values), sum(it != bound for it in values), sum(values)
            assert tuple(map(int, answer)) == due
