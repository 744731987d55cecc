"""Compiled arrays, rows and their keys give what the definitions give, errors included."""

import pytest

from tests.exec.operators import forms

LONG = "x" * 31
VALUES = {
    "int": ["1", "-2", "2147483647"],
    "text": ["a", "", "NULL", "null", 'b "\\,{}()', "é\t", f'{LONG}"{LONG}\\'],
    "char(3)": ["a", "", "a b"],
    "numeric": ["1.0", "1.00", "-0.05", "0", "NaN", "-Infinity", "1e50"],
    "float8": ["0", "-0", "-1.5", "NaN", "1e-300"],
    "bool": ["t", "f"],
    "date": ["2024-02-29", "0044-03-15 BC", "-infinity"],
    "timestamptz": ["2024-06-01 12:00:00.5+00", "1900-01-01 00:00+00", "infinity"],
    "interval": ["1 month", "30 days", "-1 second"],
    "uuid": ["00000000-0000-0000-0000-0000000000ff", "ff000000-0000-0000-0000-000000000000"],
    "bytea": ["\\x", "\\x0001"],
    "mood": ["sad", "so so", "happy"],
    "jsonb": [
        '{"a": [1.0, "\\n"]}',
        '{"a": [1, "\\n"]}',
        "[]",
        "[[]]",
        "null",
        "true",
        "-3",
        '"b"',
    ],
}
ANY_TYPE = [
    *("a[1]", "a[2]", "array[x, null, x]", "row(x, a, null::int, row(x))", "a || x"),
    *("array_to_string(a, '-')", "x = any(a)", "x < all(a)", "a < b", "a = b"),
    *("array[row(a, x), null]::text", "quote_literal(x)", "quote_nullable(a)", "format('%L', x)"),
    *("(select s = u and s is not distinct from u from (select x, a) s, (select b[1], b) u)",),
]
SHAPES = [
    *("a[0]", "a[id]", "a[2:]", "a[:1]", "a[3:2]", "cardinality(a)", "array_ndims(a)"),
    *("array_length(a, 1)", "array_length(a, 2)", "array_lower(a, 1)", "array_upper(a, 1)"),
    *("a @> b", "a <@ b", "a && b", "a @> array[x]", "array_to_string(a, '', x::text)"),
    *("x <> all(a)", "x >= any(a)", "a::text", "greatest(a, b)", "least(x, a[1])", "nullif(a, b)"),
]
LISTS_ONLY = ["x || a", "a || b", "array_position(a, x)", "array_remove(a, x)"]
LISTS_ONLY += ["array_positions(a, x)", "array_replace(a, x, b[1])", "array_reverse(a)"]


def fill(session, type, *, odd_shapes=True):
    def item(text):
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    values = VALUES[type]
    first, second, *_ = items = list(map(item, values))
    arrays = ["{}", None, "{NULL}", f"{{{','.join(items)}}}", f"{{{second},NULL,{first}}}"]
    arrays += [f"{{{each}}}" for each in items]
    if odd_shapes:
        arrays += [f"{{{{{first}}},{{{second}}}}}", f"[0:1]={{{first},{second}}}"]
    cycle = [*values, None] * len(arrays)
    rows = [(a, arrays[n - step], cycle[n + step]) for step in (0, 1) for n, a in enumerate(arrays)]
    session.sql("create type mood as enum ('sad', 'so so', 'happy')")
    forms.fill(session, f"a {type}[], b {type}[], x {type}", rows)


@pytest.mark.parametrize("type", VALUES)
def test_elements_of_each_type(session, type):
    fill(session, type, odd_shapes=False)
    session.sql("set timezone = 'Asia/Kolkata'; set datestyle = 'German'")
    session.sql("set intervalstyle = 'iso_8601'; set bytea_output = 'escape'")
    forms.assert_same(session, ", ".join(ANY_TYPE))
    forms.assert_same_query(session, "select id, u.* from t, unnest(a) with ordinality u")
    forms.assert_same_query(session, "select array_agg(x order by id), min(a) < max(b) from t")
    both = "select id, u.* from t, unnest(a, b) with ordinality u"
    forms.assert_same_query(session, f"{both} order by 1, ordinality")
    forms.assert_same_query(session, "select array_agg(array[x, a[1]] order by id) from t")
    counts = "count(distinct (x, b[1])), count(distinct row(x)) filter (where id > 3), count(x)"
    forms.assert_same_query(session, f"select id % 2, {counts} from t group by 1 order by 1")
    # A constant's key comes from the codec, so it must have the same bytes.
    constants = ["'{}'".format(each.replace("'", "''")) + f"::{type}" for each in VALUES[type]]
    listed = ", ".join(f"array[{each}]" for each in constants)
    forms.assert_same(session, f"a in ({listed}), a > array[{constants[0]}], x >= {constants[1]}")


@pytest.mark.parametrize("type", ["int", "text", "mood"])
def test_arrays_of_each_shape(session, type):
    fill(session, type)
    forms.assert_same(session, ", ".join(SHAPES))
    for each in LISTS_ONLY:
        forms.assert_same(session, each)
    forms.assert_same_query(session, "select id, unnest(a) from t")
    forms.assert_same_query(session, "select id, generate_subscripts(a, id % 3) from t")
    forms.assert_same_query(session, "select id from t order by a desc, row(x, b), id")
    forms.assert_same_query(
        session, "select a, min(x), max(x), max(b) from t group by a order by a"
    )


@pytest.mark.parametrize("type", ["text", "mood"])
def test_all_is_compiled(session, type):
    fill(session, type, odd_shapes=False)
    listed = ", ".join(ANY_TYPE + SHAPES + LISTS_ONLY)
    assert forms.interpreted(session, f"select {listed} from t") == []
    assert forms.interpreted(session, "select array_agg(x), min(x), max(a) from t group by b") == []


def test_sets_side_by_side(session):
    fill(session, "text")
    calls = "unnest(a), generate_subscripts(b, 1), string_to_table(x, 'x')"
    sql = f"select id, {calls}, regexp_matches(x, '.', 'g'), jsonb_object_keys(to_jsonb(t)) from t"
    forms.assert_same_query(session, sql)
    members = "rows from (jsonb_each_text(jsonb_build_object('k', x)), unnest(a))"
    forms.assert_same_query(session, f"select id, r.* from t, {members} r order by 1, 2, 3, 4")
    forms.assert_same(session, "unnest(a), jsonb_array_elements(coalesce(to_jsonb(x), '[1]'))")
    vast = "select unnest(a), generate_series(id, 9e18::int8) from t limit 1"
    assert forms.outcome(session, vast, compiled=True) == [(None, "0")]


def test_arrays_are_stacked(session):
    fill(session, "text")
    for where in (
        "false",
        "id in (5, 6)",
        "id in (4, 5)",
        "id = 0",
        "id in (1, 5)",
        "array_ndims(a) = 2",
        "array_lower(a, 1) = 0",
    ):
        forms.assert_same_query(session, f"select array_agg(a) from t where {where}")
    sql = "select array_agg(a) over (order by id rows 1 preceding) from t where cardinality(a) = 1"
    assert forms.interpreted(session, sql) == []
    forms.assert_same_query(session, sql)


def test_fields(session):
    fill(session, "text")
    forms.assert_same_query(
        session, "select id, (r).x, (r).a from (select id, t r from t offset 0) s"
    )
    forms.assert_same_query(session, "select max(row(x, a, id)) from t")


def test_texts_are_split_and_matched(session):
    fill(session, "text")
    splits = ["x, ''", "x, 'x'", "x, 'xx', ''", "x, a[1]", "x || ',a', ',', a[1]"]
    forms.assert_same(session, ", ".join(f"string_to_array({each})" for each in splits))
    forms.assert_same(session, "x like any(array['a%', '_']), x not like all(array['a', null])")
    patterns = "x || 'b' ~ any('{^a,é}'), x !~ all('{^a,b}')"
    forms.assert_same(session, f"{patterns}, x like any(b), x ~ any('{{a,NULL}}')")
    assert forms.interpreted(session, f"select {patterns} from t") == []


def test_vectors(session):
    forms.fill(session, "a text", [["1 2"], [""], ["3"]])
    vector = "a::int2vector"
    uses = ["cardinality({})", "({})[0]", "2 = any({})", "array_to_string({}, ',')", "to_json({})"]
    forms.assert_same(session, ", ".join(each.format(vector) for each in uses))
    forms.assert_same(session, f"unnest({vector})")


def test_casts_between_arrays(session):
    rows = [["{0.1,NULL}", "{1,70000}", "{a,NULL}", "{1.5}"], ["{{1},{2}}", "{}", '{""}', "{null}"]]
    forms.fill(session, "r real[], i int[], c char(3)[], j jsonb[]", rows)
    casts = ["r::float8[]", "i::bigint[]", "i::numeric[]", "i::text[]", "c::text[]", "c::bpchar[]"]
    forms.assert_same(session, ", ".join([*casts, "c::varchar[]::text[]", "j::int[]"]))
    forms.assert_same(session, "i::smallint[]")
    forms.assert_same(session, "i::numeric(7,2)[]")
