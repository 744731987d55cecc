"""Which queries `answer_from_views` answers, and what it says of the others."""

import pytest

from tests.exec.commands.views import generated

SETUP = """
set timezone = 'UTC';
create table shop (id int primary key, town text);
create table sale (shop int, at timestamptz, price numeric, buyer int);
insert into shop values (0, 'a'), (1, 'a'), (2, 'b');
insert into sale select i % 3, timestamptz '2024-01-30' + i * interval '1 hour', i, i % 7
from generate_series(1, 90) i;
create incremental materialized view daily as
select date_trunc('day', at), shop, avg(price), count(distinct buyer) from sale where price > 0
group by 1, 2
"""
ROWS = "from sale where price > 0"
CASES = [
    (f"select date_trunc('month', at), sum(price) {ROWS} group by 1", "reads the view daily"),
    (f"select count(*) {ROWS} and at >= '2024-02-01'", "reads the view daily"),
    (f"select town, avg(price) from shop, {ROWS[5:]} and id = shop group by 1", "reads the view"),
    (f"select count(*) {ROWS} and at > '2024-02-01'", "its keys do not determine"),
    (f"select count(distinct buyer) {ROWS}", "cannot be put together"),
    (f"select max(price) {ROWS}", "it does not have max"),
    ("select count(*) from sale", "it holds only the rows with"),
]


def explained(session, query):
    return "\n".join(line for [line] in session.query(f"explain (rewrites, verify) {query}"))


def test_it_says_which_view_answers_or_why_none_does(session):
    session.sql(SETUP)
    for query, said in CASES:
        text = explained(session, query)
        assert said in text
        assert ("on daily" in text) == said.startswith("reads")
        assert generated.outcome(session, query) == generated.without_rule(session, query)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("set timezone = 'Asia/Tokyo'", "created with timezone = UTC"),
        ("begin; delete from sale where price = 1", "this transaction has changed"),
    ],
)
def test_it_holds_back(session, change, said):
    session.sql(SETUP)
    session.sql(change)
    assert said in explained(session, CASES[0][0])


def test_it_answers_over_partitions_and_left_joins(session):
    joined = "from sale left join shop on shop = id and town <> 'b'"
    session.sql(f"""
        create table shop (id int, town text); insert into shop values (0, 'a'), (1, 'b');
        create table sale (shop int, price int) partition by list (shop);
        create table one partition of sale for values in (1);
        create table rest (price int, shop int); alter table sale attach partition rest default;
        insert into sale select i % 3, i from generate_series(1, 30) i;
        create incremental materialized view v as
        select town, shop, sum(price) {joined} where price > 2 group by 1, 2""")
    for query, said in [
        (f"select town, sum(price) {joined} where price > 2 and shop < 2 group by 1", "on v"),
        (f"select sum(price) {joined} and id > 0 where price > 2", "has another condition"),
        (f"select sum(price) {joined.replace('left', '')} where price > 2", "in the same way"),
    ]:
        assert said in explained(session, query)
        assert generated.outcome(session, query) == generated.without_rule(session, query)


def test_random_queries_answer_the_same(session):
    assert generated.check_answers(session, seed=1, count=40) > 2
