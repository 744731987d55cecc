"""Compiled json and jsonb functions give what the definitions give, errors included."""

import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howdah.values.codecs import codec
from howdah.values.errors import SqlError
from howdah.values.types import JSON, JSONB
from tests.exec.operators import forms

KEYS = st.sampled_from(["a", "b", "", "0", "-1", " +01", 'a": ', "é\\", "\n", "k" * 70])
STRINGS = st.one_of(KEYS, st.text('a"\\{}[],: \x01é€😀', max_size=40))
SCALARS = st.one_of(
    st.sampled_from([None, True, False, 0, 1, 1.0, 10, -2.5, 1e-7, 1e22, 2**31, 10**40]), STRINGS
)
TREES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)
DOCUMENTS = st.builds(
    json.dumps, TREES, ensure_ascii=st.booleans(), indent=st.sampled_from([None, 1])
)
DEEP = "[" * 210 + "]" * 210
EDGES = [
    ('{"b": {"a": 1}, "x": "\\"a\\": 2", "a": {"a": [1, 2.50, {"b": null}]}}', '{"a": {}}', "a"),
    (' {"a": {"a": 1}, "\\u0061": {"b": 2} } ', '{"a": {"b": 2.00}}', "a"),
    ('["a", [10, 1], 1.0, {"a": 1, "b": 2}]', '[[1], {"b": 2}, 1]', "a"),
    ('["a", 100]', "1", "-1"),
    ('["a", 100]', "100.0", "1"),
    ('"a"', '"a"', "a"),
    ("-12.5", "-12.50", "0"),
    ("true", "[]", "0"),
    ("null", "null", "0"),
    *((json.dumps({"": "x" * n + '\\"', "b": ["\\" * n]}), "{}", "b") for n in range(22, 28)),
    (DEEP, DEEP, "0"),
]

GETTERS = [
    *("a -> k", "a ->> k", "a -> 'a' ->> 'a'", "a -> 0", "a ->> -1", "a -> 2", "a ->> -3"),
    *("a #> '{}'", "a #>> '{a,a,-1}'", "a #> array[k, k]", "a #>> array[k]", "a #> '{a,NULL}'"),
    *("{0}_extract_path(a, k, 'a')", "{0}_extract_path_text(a, k)", "{0}_typeof(a)"),
]
TESTS = ["a @> b", "a <@ b", "a @> a", "a @> (a -> 0)", "a ? k", "a[k]", "a[0]"]
TESTS += ["a ?| array[k, null, 'b']", "a ?& array[k, null, 'a']", "a ?& '{}'"]
TESTS += ["a || b", "case when jsonb_typeof(a) in ('object', 'array') then a - k end"]
SETS = ["array_elements", "array_elements_text", "each", "each_text", "object_keys"]


def fill(session, type, rows):
    forms.fill(session, f"a {type}, b {type}, k text", rows)


def getters(type):
    return [each.replace("{0}", type) for each in GETTERS] + (TESTS if type == "jsonb" else [])


@pytest.mark.parametrize("type", ["json", "jsonb"])
@forms.examples
@given(data=st.data())
def test_reading(session, type, data):
    fill(session, type, EDGES + forms.drawn_rows(data, DOCUMENTS, DOCUMENTS, KEYS, count=30))
    forms.assert_same(session, ", ".join(getters(type)))
    for name in SETS:
        shape = "array" if "array" in name else "object"
        forms.assert_same_query(
            session,
            f"select id, s.* from (select * from t where {type}_typeof(a) = '{shape}') t, "
            f"{type}_{name}(a) with ordinality s",
        )


@pytest.mark.parametrize("type", ["json", "jsonb"])
def test_reading_is_compiled(session, type):
    fill(session, type, EDGES[:1])
    assert forms.interpreted(session, f"select {', '.join(getters(type))} from t") == []


@pytest.mark.parametrize("type", ["json", "jsonb"])
def test_wrong_shapes(session, type):
    fill(session, type, EDGES[:9])
    for name in ("array_length", "array_elements", "object_keys"):
        forms.assert_same(session, f"{type}_{name}(a)")
    forms.assert_same(session, "a::jsonb - k")


def test_escapes_that_are_no_text(session):
    escapes = ["\\u0000", "\\ud83d", "\\ude00", "\\ud83d\\ud83d", "\\\\u0000", "\\uD83D\\uDE00"]
    fill(session, "json", [(f'["{each}"]', None, "0") for each in escapes])
    for each in ("a ->> 0", "a #> array[k]", "a::jsonb", "json_array_elements_text(a)"):
        forms.assert_same(session, each)
    forms.assert_same(session, "a #> '{NULL}', json_array_length(a), json_array_elements(a)")


@pytest.mark.parametrize("target", ["bool", "int", "numeric", "numeric(4,1)", "float8"])
def test_casts_of_scalars(session, target):
    scalars = ["null", "true", "false", "2.5", "-7", "1e12", "1e50", '"1"', "[1]", "{}"]
    fill(session, "jsonb", [(each, None, None) for each in scalars])
    forms.assert_same(session, f"a::{target}")


NUMBERS = [
    "-0",
    "-0.00",
    "-0.10",
    "0e5",
    "0.0e-2",
    "1.50e1",
    "1.5E+3",
    "12e-4",
    "0.001e2",
    "1e2000",
]
INVALID = ["", " ", "01", "1.", ".5", "-", "1e", "+1", "tru", "truex", "[1,]", "[1 2]", "[1}", "["]
INVALID += ['{"a"}', '{"a":1,}', "{1:2}", '"a', '"\\x"', '"\\u12g4"', '"\t"', '"\\', "1 1", "NaN"]


@forms.examples
@given(data=st.data())
def test_text_is_read(session, data):
    members = ", ".join(f'"{n * 7 % 23}": {n}' for n in range(40))
    texts = [*NUMBERS, f"{{{members}}}", '"\\/\\u00e9\\u001F"', *(each[0] for each in EDGES)]
    forms.fill(session, "a text", [[it] for it in texts] + forms.drawn_rows(data, DOCUMENTS))
    forms.assert_same(session, "a::jsonb, a::json, a::json::jsonb::text")


@pytest.mark.parametrize("type", [JSON, JSONB])
@forms.examples
@given(documents=st.lists(DOCUMENTS, max_size=20))
def test_columns_are_read(type, documents):
    texts, subject = ["[1]"] * 300 + [*NUMBERS, None, DEEP, *documents, "1e900"], codec(type)
    column = subject.parse_column(pa.array(["sliced off", *texts])[1:])
    assert column.to_pylist() == [each and subject.parse(each) for each in texts]
    for each in INVALID:
        with pytest.raises(SqlError, match="invalid input syntax"):
            subject.parse_column(pa.array([*texts[:300], each, "1"]))


def test_invalid_text_is_refused(session):
    forms.fill(session, "a text", [[each] for each in INVALID])
    forms.assert_same(session, "a::jsonb")
    forms.assert_same(session, "a::json")


COLUMNS = {
    "i bigint": ["0", "-9223372036854775808", "7"],
    "n numeric": ["1.50", "NaN", "-1e50"],
    "f float8": ["1e-7", "-0", "-Infinity"],
    "b bool": ["t", "f", "t"],
    "s text": ['a"\\\n\x01é', "", "null"],
    "c char(3)": ["a", "", "abc"],
    "d date": ["2024-02-29", "0044-03-15 BC", "infinity"],
    "z timestamptz": ["2024-06-01 12:00:00.5+00", "0044-03-15 01:02:03+00 BC", "-infinity"],
    "m timestamp": ["2024-06-01 12:00", "0044-03-15 01:02:03 BC", "infinity"],
    "j json": [' {"b":1e2, "a":[ ], "b":-0} ', '"\\u00e9"', "1e2000"],
    "k jsonb": ['{"a": [1, null]}', "null", "[]"],
    "a text[]": ['{a,NULL,"b c"}', "{}", "[0:1][1:1]={{x},{y}}"],
    "v timestamptz[]": ['{"2024-01-01 00:00+00"}', "{NULL}", "{}"],
}
NAMES = [each.split()[0] for each in COLUMNS]


def fill_with_all_types(session):
    rows = [*zip(*COLUMNS.values(), strict=True), [None] * len(COLUMNS)]
    forms.fill(session, ", ".join(COLUMNS), rows)


@pytest.mark.parametrize(("type", "zone"), [("json", "Asia/Kolkata"), ("jsonb", "Europe/Paris")])
def test_building(session, type, zone):
    fill_with_all_types(session)
    session.sql(f"set timezone = '{zone}'; set datestyle = 'German'")
    forms.assert_same(
        session, f"{type}_build_array({', '.join(NAMES)}), to_{type}(t), to_{type}(c)"
    )
    forms.assert_same(session, f"{type}_build_object('zz', i, 'é', s, 'b\"', k, 'zz', b)")
    forms.assert_same(session, f"{type}_build_object(s, i, n, k, b, j, d, c)")
    collected = [f"{type}_agg({each} order by id)" for each in ("s", "a", "row(i, c)", "j")]
    collected += [
        f"{type}_agg_strict(n order by id)",
        f"{type}_object_agg(id % 3, k order by id)",
        f"{type}_object_agg_strict(id, s order by id)",
    ]
    for rest in ("", "where id < 0", "group by id = 3 order by id = 3"):
        forms.assert_same_query(session, f"select {', '.join(collected)} from t {rest}")
    forms.assert_same_query(session, f"select {type}_object_agg_strict(s, i) from t")
    forms.assert_same(session, f"{type}_agg(s) over (order by id)")


def test_building_is_compiled(session):
    fill_with_all_types(session)
    sql = (
        "select jsonb_agg(jsonb_build_object('a', a, 'j', j)), json_object_agg('k', row(s)) from t"
    )
    assert forms.interpreted(session, sql) == []


@pytest.mark.parametrize("call", ["jsonb_to_recordset(a)", "jsonb_to_record(a -> 0)"])
def test_records(session, call):
    documents = [
        '[{"n": 1.255, "s": "a\\"b", "j": {"k": [1]}, "d": "2024-02-29"}, {"s": 12, "j": "x"}]',
        *('[{"n": null, "s": ""}]', "[]", "[1]", "{}", '[{"n": "x"}]', '[{"s": "long"}]', None),
    ]
    forms.fill(session, "a jsonb", [(each,) for each in documents])
    sql = f"select r.* from t, {call} as r (n numeric(5, 2), s varchar(3), j jsonb, d date)"
    assert forms.interpreted(session, f"{sql} where id = 0") == []
    for number in range(len(documents)):
        forms.assert_same_query(session, f"{sql} where id = {number}")


@pytest.mark.parametrize(
    "call", ["jsonb_populate_recordset({}, a)", "jsonb_populate_record({}, a -> 0)"]
)
def test_records_over_a_base(session, call):
    session.sql("create type r as (n numeric(5, 2), s text, j jsonb)")
    documents = [
        '[{"n": 1.255, "j": [1]}, {"s": "a b"}]',
        '[{"s": null}]',
        "[{}]",
        "[]",
        "[1]",
        None,
    ]
    rows = [(it, base) for it in documents for base in ('(2,"x ""y",)', None)]
    forms.fill(session, "a jsonb, b r", rows)
    assert forms.interpreted(session, f"select {call.format('b')} from t where id < 2") == []
    forms.assert_same(session, call.format("b"))
    for base in ("b", "null::r"):
        forms.assert_same_query(session, f"select r.* from t, {call.format(base)} r where id < 8")


def test_standard_constructors(session):
    forms.fill(session, "k text, v numeric", [("a", "1.50"), ('"', None), (None, "2")])
    for end in ("", " returning jsonb"):
        calls = ["json_array(v, k{})", "json_array(v, k null on null{})", "json_array(v{})"]
        listed = ", ".join(
            it.format(end)
            for it in [*calls, "json_object('k': k, 'b': v{})", "json_object(k: v, 'a': 1{})"]
        )
        assert forms.interpreted(session, f"select {listed} from t where id < 2") == []
        forms.assert_same(session, listed)


def test_paths_with_variables(session):
    documents = ['{"a": [1, 2.5, "x", null, true]}', '{"a": 2}', "[]", None]
    forms.fill(session, "a jsonb", [(each,) for each in documents])
    call = "jsonb_path_query_array(a, '$.a ? (@ >= $v)', '{}')"
    plain = [call.format(f'{{"v": {each}}}') for each in ("2", '"a"', "null", "false")]
    assert forms.interpreted(session, f"select {', '.join(plain)} from t") == []
    passing = "json_exists(a, '$.a ? (@ == $v)' passing 2 as v)"
    for each in [", ".join(plain), passing, *map(call.format, ('{"v": [2]}', "1"))]:
        forms.assert_same(session, each)
    for each in ('"x"', "2", "null", "true"):
        path = "$.a[$i] ? ((@ starts with $v) is unknown)"
        forms.assert_same(session, f"""jsonb_path_exists(a, '{path}', '{{"i": 1, "v": {each}}}')""")
    with pytest.raises(SqlError, match='could not find jsonpath variable "v"'):
        forms.interpreted(session, f"select {call.format('{}')} from t")


def test_editing(session):
    documents = ['{"a": {"b": 1, "é\\"": [1]}, "bb": null}', '{"a": 5}', "{}", '["a", {"b": 1}]']
    paths = ["{a}", "{a,b}", '{a,"é\\"",0}', "{a,x,y}", "{c,NULL}", "{}", '{"é\\""}', "{a,NULL}"]
    forms.fill(session, "a jsonb, p text[]", [(it, path) for it in documents for path in paths])
    calls = ["a - p", "a #- p", "jsonb_set(a, p, '[2]')", "jsonb_set(a, p, '{}', false)"]
    assert forms.interpreted(session, f"select {', '.join(calls)} from t where id = 0") == []
    forms.assert_same(session, ", ".join(calls))
