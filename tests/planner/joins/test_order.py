"""The join orders and build sides that statistics lead to."""

import pytest

from tests.planner.explain.plans import document, steps_of

STAR = """
create table day (id int primary key, year int);
insert into day select n, 2000 + n / 100 from generate_series(0, 999) n;
create table shop (id int primary key, city int);
insert into shop select n, n % 2 from generate_series(0, 49) n;
create table sale (day int, shop int, amount int);
insert into sale select n % 1000, n % 50, n from generate_series(1, 20000) n;
"""


@pytest.fixture
def star(session):
    session.sql(STAR)
    return session


def tree(node):
    """The joins under a step, with the streamed side first."""
    below = [tree(each) for each in node.get("Plans", [])]
    if "Join Type" in node:
        return (below[0], node["Join Type"], below[1])
    return below[-1] if below else node["Alias"]


def joins(session, query):
    return tree(document(session, query)["Plan"])


def test_the_most_selective_join_comes_first_and_small_sides_are_held(star):
    query = "select * from shop, day, sale where day = day.id and shop = shop.id and {}"
    by_day = joins(star, query.format("year = 2003 and city = 1"))
    assert by_day == (("sale", "Inner", "day"), "Inner", "shop")
    by_shop = joins(star, query.format("year > 2001 and city = 1"))
    assert by_shop == (("sale", "Inner", "shop"), "Inner", "day")


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("select * from shop left join sale on shop = id", "Right"),
        ("select * from sale right join shop on shop = id", "Right"),
        ("select * from shop full join sale on shop = id", "Full"),
        ("select * from shop where id in (select shop from sale)", "Right Semi"),
        ("select * from shop where not exists (select from sale where shop = id)", "Right Anti"),
        ("select * from sale where shop in (select id from shop)", "Semi"),
    ],
)
def test_the_smaller_side_is_held_whichever_is_preserved(star, query, kind):
    assert joins(star, query) == ("sale", kind, "shop")


def test_a_selective_semi_join_comes_early(star):
    query = """select * from sale join shop on shop = id
        where day in (select id from day where year = 2003)"""
    assert joins(star, query) == (("sale", "Semi", "day"), "Inner", "shop")


def test_a_left_join_waits_for_a_selective_join(star):
    query = """select * from sale left join shop on shop = shop.id
        join day on day = day.id where year = 2003"""
    assert joins(star, query) == (("sale", "Inner", "day"), "Left", "shop")


def test_equalities_link_tables_that_the_query_does_not(star):
    query = """select * from sale, day a, day b
        where a.id = day and day = b.id and a.year = 2003 and b.year < 2005"""
    assert joins(star, query) in [("sale", "Inner", (a, "Inner", b)) for a, b in ("ab", "ba")]


def test_many_tables_are_joined_without_a_cross_product(star):
    order = [n * 27 % 64 for n in range(64)]
    links = " and ".join(f"s{n}.city = s{n + 1}.id" for n in range(63))
    query = f"select s0.id from {', '.join(f'shop s{n}' for n in order)} where {links}"
    types = [each["Node Type"] for each in steps_of(star, query)]
    assert (types.count("Hash Join"), types.count("Nested Loop")) == (63, 0)


@pytest.mark.parametrize(
    "query",
    [
        "select * from sale where shop = 7",
        "select * from sale where amount between 5000 and 6000",
        "select * from sale where shop in (1, 2, 3) or amount > 19000",
        "select distinct shop from sale",
        "select * from sale join shop on shop = id where city = 1",
        "select * from shop left join sale on shop = id",
        "select * from sale where day in (select id from day where id < 100)",
        "select year, count(*) from day group by rollup (year)",
        "select * from generate_series(1, 500) union all select id from day",
    ],
)
def test_estimates_are_within_half_of_the_truth(star, query):
    root = document(star, query, "analyze")["Plan"]
    assert root["Plan Rows"] == pytest.approx(root["Actual Rows"], rel=0.5)


def test_the_columns_of_a_composite_key_are_not_taken_as_independent(star):
    star.sql("""create table stock (day int, shop int, primary key (day, shop));
        insert into stock select distinct day, shop from sale""")
    root = document(star, "select * from sale join stock using (day, shop)")["Plan"]
    assert root["Plan Rows"] == pytest.approx(20000, rel=0.1)
