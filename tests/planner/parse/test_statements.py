"""Scripts, definitions and utility statements."""

import pytest

from howdah.planner.parse import parse, parse_expression, parse_query
from howdah.planner.parse import syntax as s
from howdah.values.errors import SqlError


def command(sql):
    (statement,) = parse(sql)
    return statement.command


def test_each_statement_knows_its_text_and_its_parameters():
    statements = parse(";select $2, ';' ; -- note\n prepare p as select $3;;")
    assert [(each.position, each.text, each.parameter_count) for each in statements] == [
        (1, "select $2, ';'", 2),
        (27, "prepare p as select $3", 0),
    ]
    assert parse(" -- nothing") == []


def test_stored_pieces_read_back_from_their_text():
    script = """
        create table t (a int default 1 + /* c */ 2 not null check (a > 0),
                        b int generated always as (a * 2) stored);
        create index on t (lower(x), (a + 1) desc) where a is not null;
        create recursive view v (n) as select 1 union select n from v with check option;
        with w as (select 1) select * into temp u from w union select 2
    """
    sources = [it for each in parse(script) for it in s.walk(each) if isinstance(it, s.Spelled)]
    assert len(sources) == 8
    for each in sources:
        read = parse_query if isinstance(each.node, s.Query) else parse_expression
        assert read(each.text) == each.node


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("explain analyse verbose table t", "explain (analyze, verbose) table t"),
        ("set time zone 'UTC'", "set timezone = 'UTC'"),
        ("set local time zone local", "set local timezone to default"),
        ("set session schema 's'", "set search_path to s"),
        ("show transaction isolation level", "show transaction_isolation"),
        ("end work and no chain", "commit"),
        ("rollback transaction to savepoint savepoint", "rollback to savepoint"),
        ("fetch last in c", "fetch absolute -1 from c"),
        ("fetch next", "fetch forward 1 from next"),
        (
            "copy t to stdout with csv header quote as '|' force quote a, b",
            "copy t to stdout (format csv, header, quote '|', force_quote (a, b))",
        ),
        ("select 1 as a into temporary table t", "create temp table t as select 1 as a"),
        ("alter table t add c int, drop d", "alter table t * add column c int, drop column d"),
        ("create user u", "create role u with login"),
    ],
)
def test_two_spellings(written, meant):
    assert command(written) == command(meant)


def test_a_constraint_on_a_column_takes_its_table_form():
    (column,) = command("create table t (a int unique references u on delete cascade)").elements
    listed = "create table t (unique (a), foreign key (a) references u on delete cascade)"
    assert column.constraints == command(listed).elements


def test_like_applies_its_options_in_order():
    (like,) = command("create table t (like u including all excluding indexes)").elements
    assert like.including == {"comments", "constraints", "defaults", "generated", "identity"}


@pytest.mark.parametrize(
    ("sql", "feature"),
    [
        ("drop rule g on t", "DROP RULE"),
        ("create table t (a int check (a > 0) deferrable)", "DEFERRABLE on anything but a key"),
        ("delete from t where current of c", "WHERE CURRENT OF"),
        ("select xmlelement(name a)", "XMLELEMENT()"),
    ],
)
def test_what_is_not_built_is_named(sql, feature):
    with pytest.raises(SqlError) as caught:
        parse(sql)
    assert (caught.value.state, caught.value.message) == ("0A000", f"{feature} is not supported")


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("create table t (a int null not null)", "42601"),
        ("create table t (a int default 1 default 2)", "42601"),
        ("create sequence s start 1 start 2", "42601"),
        ("create sequence s maxvalue 9223372036854775808", "22003"),
        ("create table t (a float(54))", "22023"),
        ("create table t () tablespace fast", "42704"),
        ("declare c scroll no scroll cursor for select 1", "42P11"),
        ("insert into t values (1) on conflict do update set a = 1", "42601"),
        ("select f() over (rows between current row and 1 preceding)", "42P20"),
    ],
)
def test_clauses_that_cannot_be(sql, state):
    with pytest.raises(SqlError) as caught:
        parse(sql)
    assert caught.value.state == state
