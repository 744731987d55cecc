"""`howdah advise` prints views that do answer the statements which it names."""

import psycopg

SETUP = """
create table shop (id int primary key, town text);
create table sale (id int, shop int, at timestamptz, price numeric, tags jsonb);
insert into shop values (0, 'a'), (1, 'b');
insert into sale select i, i % 2, timestamptz '2024-01-30' + i * interval '20 min', i,
    jsonb_build_object('via', i % 2) from generate_series(1, 180) i
"""
ANSWERED = [
    "select date_trunc('month', at), avg(price) from sale where tags ->> 'via' = '1' group by 1",
    "select town, count(*) from sale s join shop h on h.id = s.shop"
    " where at >= '2024-01-31' group by 1",
]


def test_its_views_answer_the_queries_and_are_not_advised_again(howdah, dsn):
    with psycopg.connect(dsn, autocommit=True) as client:
        client.execute(SETUP)
        for query in [*ANSWERED, "select id, max(price) from sale group by id"]:
            client.execute(query)
        status, printed = howdah("advise", "--server", dsn)
        assert status == 0
        assert printed.count("CREATE INCREMENTAL") == 2
        assert "rows in place of 180" in printed
        assert "max(price)" not in printed

        client.execute(printed)
        for query in ANSWERED:
            assert "answer_from_views" in str(client.execute(f"explain {query}").fetchall())
        assert howdah("advise", "--server", dsn)[1].startswith("-- No view")
