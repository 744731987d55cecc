"""Statements that differ only in constants share code, and each still gets its own answer."""

from howdah.exec.operators import pipeline


def test_new_constants_write_no_code(session, monkeypatch):
    session.sql("create table t as select g n, 'w' || g % 50 w from generate_series(1, 1000) g")
    query = "select count(*), sum(n + {}) from t where n > {} and w <> '{}'"
    written, write = [], pipeline.Emitter.write
    monkeypatch.setattr(pipeline.Emitter, "write", lambda *a: written.append(a) or write(*a))

    def check(more, least, word):
        kept = [n for n in range(least + 1, 1001) if f"w{n % 50}" != word]
        expected = (str(len(kept)), str(sum(kept) + more * len(kept)))
        assert session.query(query.format(more, least, word)) == [expected]

    check(1, 10, "w1")
    written.clear()
    check(2, 20, "w2")
    assert not written
    check(30, 30, "w3")
    check(70_000, 5, "w4")


def test_tables_and_operators_are_part_of_the_shape(session):
    for name, top in (("a", 300), ("b", 400)):
        session.sql(f"create table {name} as select g n from generate_series(1, {top}) g")
    counts = [
        session.query(f"select count(*) from {name} where n % 1000 {operator} 100")[0][0]
        for name in "ab"
        for operator in "<>"
    ]
    assert counts == ["99", "200", "99", "300"]


def test_a_new_pattern_writes_only_its_own_pipeline_anew(session, monkeypatch):
    session.sql("create table t as select g n, 'w' || g w from generate_series(1, 1000) g")
    query = """select b.n % 300, count(*) from t a join t b on a.n = b.n + 1
        where a.w like '{}' group by 1 order by 2 desc, 1 limit 1"""
    assert session.query(query.format("%5")) == [("4", "4")]
    written, write = [], pipeline.Emitter.write
    monkeypatch.setattr(pipeline.Emitter, "write", lambda *a: written.append(a) or write(*a))
    assert session.query(query.format("%7")) == [("6", "4")]
    assert len(written) == 1
