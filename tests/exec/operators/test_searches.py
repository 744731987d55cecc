"""Joins on ranges, the nearest row or an OR, and top-N for groups, equal a test of every row."""

import pytest

from tests.exec.operators import modes

SETUP = """
create table quote as select g id, g % 3 as s, nullif(g * 37 % 101, 5) as t, g * 7 % 13 as span,
    (g * 11 % 17)::numeric / 4 as p, 'k' || g * 5 % 23 as w from generate_series(1, 120) g;
create table trade as select g id, nullif(g % 5, 4) as s, nullif(g * 13 % 111 - 5, 8) as t,
    'k' || g % 29 as w from generate_series(1, 40) g
"""
NEAREST = """select a.id, b.id from trade a left join lateral (select id from quote q
    where q.s = a.s and {} order by {}, id limit 1) b on true"""
QUERIES = [
    "select a.id, q.id from trade a join quote q on q.t between a.t - 2 and a.t",
    "select a.id, q.id from trade a full join quote q on q.s = a.s and q.t > a.t + 80",
    "select a.id, q.id from trade a left join quote q on q.t <= a.t and a.t < q.t + q.span",
    "select a.id, q.id from trade a join quote q on q.s = a.s and q.w < a.w and q.p > a.t / 20.0",
    "select id from trade a where not exists (select from quote where s = a.s and t > a.t + 50)",
    "select a.id, q.id from trade a join quote q on q.id in (a.id, a.t, a.s)",
    "select a.id, q.id from trade a full join quote q on q.t = a.t or q.w = a.w and q.s = a.s",
    "select a.id, q.id from quote q left join trade a on (q.p = a.t or q.w = a.w) and q.s <> a.s",
    "select a.id, q.id from trade a left join quote q on nullif(q.t, q.t) = a.t or q.span = a.id",
    "select id from quote q where not exists (select from trade where t = q.t or id = q.id)",
    "select id from trade a where exists (select from quote where t = a.t or upper(w) = a.w)",
    "select a.id, q.id from trade a left join quote q on int4range(q.t, q.t + q.span) @> a.t",
    "select a.id, q.id from trade a join quote q on q.p <@ numrange(a.s, a.s + 1, '(]')",
    """select a.id, q.id from trade a full join quote q on a.s = q.s
        and int8range(q.t, q.t + q.span, '[]') && int8range(null, a.t)""",
    """select a.id, q.id from trade a join quote q
        on daterange(date '2024-01-01' + q.t, null) @> date '2023-11-01' + a.t""",
    """select id from quote a where not exists
        (select from quote q where q.s = a.s and (q.span, q.t, q.id) > (a.span, a.t, a.id))""",
    "select a.id, q.id from trade a left join quote q on (a.t, a.w) <= (q.span, q.w)",
    "select a.id, q.id from trade a join quote q on q.t < a.t or q.t = a.t or q.id = a.id",
    """select a.id, q.id from trade a full join quote q
        on case when a.s = 1 then q.t = a.t when q.s = a.s then false else q.w = a.w end""",
    "select a.id, q.id from trade a join quote q on case a.s when 1 then q.t = a.t end",
    NEAREST.format("q.t <= a.t", "t desc"),
    NEAREST.format("q.t > a.t and q.span > 3", "t"),
    NEAREST.format("q.t < a.t and q.t > a.t - 4", "t"),
    "select id, (select max(t) from quote q where q.s = a.s and q.t < a.t) from trade a",
    "select distinct on (s) s, id from quote order by s, t desc, id",
    "select id from (select id, rank() over (partition by w order by p) r from quote) s where r<3",
    "select id from (select id, row_number() over (order by w, id) r from quote) s where r < 6",
]


@pytest.mark.parametrize("mode", [modes.IN_MANY_MORSELS, modes.SPILLING], ids=["memory", "spill"])
def test_same_rows_as_without_the_rules(session, mode):
    session.sql(SETUP)
    for sql in QUERIES:
        with pytest.MonkeyPatch.context() as patch:
            modes.enter(modes.INTERPRETED, patch)
            session.sql("set howdah.disabled_rules = 'all'")
            expected = sorted(session.query(sql), key=repr)
        with pytest.MonkeyPatch.context() as patch:
            modes.enter(mode, patch)
            session.sql("reset howdah.disabled_rules")
            assert sorted(session.query(sql), key=repr) == expected, sql
        assert expected, sql


@pytest.mark.parametrize("few", [0, 3])
def test_recursion_finds_each_row_once(session, monkeypatch, few):
    """With 3, the first rounds are interpreted and the later ones compiled."""
    monkeypatch.setattr("howdah.exec.operators.execution.FEW_ROWS", few)
    rows = session.query("""with recursive r (n, name, half) as (values (1, 'n1', 0.5) union
        select m, 'n' || m, m / 2.0 from r, lateral (values (n * 2 % 9973), (n * 3 % 9973)) v (m))
        select count(*), count(distinct name), sum(n) from r""")
    reached, latest = {1}, {1}
    while latest := {n * factor % 9973 for n in latest for factor in (2, 3)} - reached:
        reached |= latest
    assert rows == [(str(len(reached)), str(len(reached)), str(sum(reached)))]


@pytest.mark.parametrize(
    ("condition", "shown"),
    [
        ("(q.t, q.id) > (a.t, a.id)", "Range Cond"),
        ("case when a.s = 1 then q.t = a.t else q.w = a.w end", "Hash Cond"),
    ],
)
def test_conditions_that_imply_a_bound_or_a_key(session, condition, shown):
    session.sql(SETUP)
    assert shown in str(session.query(f"explain select from trade a join quote q on {condition}"))
