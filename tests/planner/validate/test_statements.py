"""What the validator reports besides rows: parameter types, origins, positions and hints."""

import pytest

from howdah.catalog.objects import Attribute, Table, View
from howdah.planner.parse import parse, parse_query
from howdah.planner.parse import syntax as s
from howdah.planner.plan.expressions import Literal
from howdah.planner.plan.operators import Plan, Scan, Union, Values, Window
from howdah.planner.plan.tree import descendants
from howdah.planner.validate import Access, Command, bind_query, validate
from howdah.values.environment import STANDARD
from howdah.values.errors import SqlError
from howdah.values.types import DATE, INT4, INT8, NUMERIC, VARCHAR
from tests.planner.catalog import FakeCatalog

TRIP = Table(
    oid=20000,
    name="trip",
    columns=(
        Attribute(1, "id", INT4),
        Attribute(3, "city", VARCHAR.with_modifier(14)),
        Attribute(4, "fare", NUMERIC),
        Attribute(5, "day", DATE),
    ),
    last_column_id=5,
)


def validated(sql, types=(), catalog=None, **options):
    return validate(parse(sql)[0].command, catalog or FakeCatalog(TRIP), STANDARD, types, **options)


def failure(sql, **options):
    with pytest.raises(SqlError) as caught:
        validated(sql, **options)
    return caught.value


def operators(sql, kind):
    return [each for each in descendants(validated(sql).plan, Plan) if isinstance(each, kind)]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select $1", "text"),
        ("select $1 + 1, $2::date", "int4 date"),
        ("select from trip where city = $1 and day between $2 and $3", "text date date"),
        ("select from trip where $1 between id and fare", "int4"),
        ("select from trip where id = any ($1) and fare in ($2, $3)", "_int4 numeric numeric"),
        ("select from trip where id = $1 or $1 is null", "int4"),
        ("select from trip where $1 limit $2 offset $3", "bool int8 int8"),
        ("select coalesce($1, fare), substr($2, $3) from trip", "numeric text int4"),
        ("select $1 union select 1.5", "numeric"),
        ("select exists (select $1)", "text"),
        ("insert into trip values ($1, $2), ($3, default)", "int4 varchar int4"),
        ("insert into trip (day) select $1", "date"),
        ("update trip set fare = $2 where id = $1", "int4 numeric"),
    ],
)
def test_infers_parameter_types(sql, expected):
    assert " ".join(each.name for each in validated(sql).parameter_types) == expected


def test_a_given_parameter_type_wins():
    result = validated("select $1 + $2", [INT8, None])
    assert result.parameter_types == (INT8, INT8)


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("select $2", "42P18"),
        ("select $1 is null", "42P18"),
        ("select $1 is null or $1 = 1", "42P08"),
        ("select $1 + $2", "42725"),
        ("select $0", "42P02"),
    ],
)
def test_refuses_parameters_without_one_type(sql, state):
    assert failure(sql).state == state


def test_parameters_can_be_limited_to_those_given():
    assert failure("select $1", infer_parameters=False).state == "42P02"


def test_plain_columns_report_their_origin_and_modifier():
    sql = "select t.city, s.x, t.id + 1 from trip t join (select day as x from trip) s on true"
    columns = validated(sql).columns
    assert [(c.table_oid, c.attribute_id) for c in columns] == [(20000, 3), (20000, 5), (0, 0)]
    assert columns[0].type.modifier == 14


@pytest.mark.parametrize(
    ("sql", "culprit"),
    [
        ("select id, ciyt from trip", "ciyt"),
        ("select 1 from trip where id = 'seven'", "'seven'"),
        ("select id + day + city from trip", "+ city"),
        ("select id, fare * 2 from trip group by id", "fare"),
        ("select 1 from trip where id + 1", "id + 1"),
        ("select 1 from trip join nowhere on true", "nowhere"),
        ("insert into trip values (1, 'a', true)", "true"),
        ("select 1 union select day from trip", "day"),
    ],
)
def test_errors_point_at_their_cause(sql, culprit):
    assert failure(sql).position == sql.index(culprit)


def test_hints_name_what_was_probably_meant():
    assert '"t.city"' in failure("select ciyt from trip t").hint
    assert 'alias "t"' in failure("select trip.id from trip t").hint


def test_a_literal_read_from_the_moment_is_not_cacheable():
    assert not validated("select from trip where day = 'today'").cacheable
    assert validated("select 'today', current_date from trip where day = '2020-01-01'").cacheable


def test_a_write_inside_with_counts_as_a_write():
    result = validated("with gone as (delete from trip) select 1")
    assert result.writes and result.command is Command.SELECT
    assert validated("delete from trip").columns is None


def test_a_view_is_bound_by_id_and_read_as_its_owner():
    text = "select city from trip where id > 0"
    bound = bind_query(s.Spelled(parse_query(text), text), FakeCatalog(TRIP), STANDARD)
    assert [(each.oid, each.used_columns) for each in bound.stored.names] == [(20000, (1, 3))]
    columns = (Attribute(1, "city", bound.columns[0].type),)
    view = View(oid=20001, name="cities", owner_oid=77, columns=columns, query=bound.stored)
    accesses = validated("table cities", catalog=FakeCatalog(TRIP, view)).accesses
    assert accesses == (
        Access(20001, Command.SELECT, None, frozenset({1})),
        Access(20000, Command.SELECT, 77, frozenset({1, 3})),
    )


def test_a_scan_holds_only_the_columns_that_are_read():
    (scan,) = operators("select day from trip where id = 1", Scan)
    assert scan.attribute_ids == (1, 5)


def test_inserted_literals_stay_literals():
    (values,) = operators("insert into trip values (1.0, 'a', 2), ('2', null, 2.5)", Values)
    assert all(isinstance(each, Literal) for row in values.rows for each in row)


def test_a_chain_of_unions_is_one_operator():
    (union,) = operators(" union all ".join(f"select {n}" for n in range(300)), Union)
    assert len(union.branches) == 300


def test_each_window_call_is_left_for_the_rules_to_merge():
    assert len(operators("select rank() over (), count(*) over () from trip", Window)) == 2
