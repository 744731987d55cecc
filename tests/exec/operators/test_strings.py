"""The compiled forms of the functions on strings give what their definitions give."""

import itertools
import random

import pytest

from .forms import assert_same, assert_same_query, fill, interpreted, outcome

TEXTS = [
    *("", " ", "a", " a b ", "a,b,,c", ",", "aa", "aaab", "Éßİ,Σx", "😀a", "ȺǅKıſ", "é", None),  # noqa: RUF001
    *("Ab," * 11, "x" * 32, "Zz@[`{" * 11 + "é", "я," * 40),
]
NUMBERS = ["0", "1", "2", "3", "-1", "-2", "-5", "31", "32", "33", "70", "-2147483648"]


def assert_compiled(session, expressions, where="true"):
    sql = f"select id, {', '.join(expressions)} from t where {where}"
    assert interpreted(session, sql) == []
    assert_same_query(session, sql)


@pytest.fixture
def texts(session):
    numbers = itertools.cycle([*NUMBERS, None])
    rows = [(a, b, next(numbers)) for a in TEXTS for b in TEXTS for _ in range(2)]
    fill(session, "a text, b text, n int", rows)
    return session


@pytest.mark.parametrize(
    "expressions",
    [
        "length(a); octet_length(a); bit_length(a); length(a::char(5)); a || b; reverse(a)",
        "overlay(a placing b from 2); overlay(a placing b from 3 for n)",
        "(a < b)::text; split_part(a, ',', -2); a::varchar(40)::char(33)",
        "substr(a, n); substr(a, n, 3); substr(a, 2, length(b)); left(a, n); right(a, n)",
        "strpos(a, b); starts_with(a, b); split_part(a, b, case when n <> 0 then n end)",
        "ltrim(a, b); rtrim(a, b); btrim(a, b); replace(a, b, 'é'); translate(a, b, 'яz')",
        "lpad(a, n); lpad(a, n, b); rpad(a, n, b); repeat(a, n); ascii(a); chr(ascii(a || 'z'))",
        'btrim(a); upper(a); lower(a); casefold(a); upper(a collate "C"); lower(a collate "C")',
        "a::varchar(3); a::char(3); a::char(40)::text; a::char(4)::char(2); a::name",
    ],
)
def test_text(texts, expressions):
    assert_compiled(texts, expressions.split("; "))


def test_bytea(session):
    values = ["", r"\x00", r"\x80c3", r"\xc3a980ff80", "abc"]
    fill(session, "a bytea, b bytea", list(itertools.product(values, values)))
    calls = "length(a); a || b; substr(a, 2, 2); position(b in a); btrim(a, b); reverse(a)"
    assert_compiled(session, [*calls.split("; "), r"a like '_\200%'", "a not like b"])


def test_case_of_every_letter(session):
    letters = [it for it in map(chr, range(1, 0x20100)) if it.upper() != it or it.lower() != it]
    fill(session, "a text", [("".join(letters) + "\U0010ffff中",)])
    assert_compiled(session, ["upper(a)", "lower(a)", "casefold(a)"])


@pytest.mark.parametrize(
    "expression",
    [
        "overlay(a, a, n, n)",
        "substr(a, 1, n)",
        "split_part(a, ',', n)",
        "chr(n)",
        "repeat(a, n)",
        "lpad(a, n)",
    ],
)
def test_errors(session, expression):
    fill(session, "a text, n int", [("a,b", n) for n in ("0", "-1", "55296", "2000000000")])
    assert_same(session, expression)


def test_assignment_cuts_only_spaces(session):
    fill(session, "a text", [("éé   ",), ("ééé",)])
    session.sql("create table narrow (v varchar(2), c char(2))")
    for number in (0, 1):
        sql = f"insert into narrow select a, a from t where id = {number} returning *"
        assert_same_query(session, sql)


def test_like_with_varying_patterns(session):
    chance = random.Random(1)

    def drawn(letters):
        return "".join(chance.choices(letters, k=chance.randint(0, 6)))

    rows = [(drawn("aaAéÉ%"), drawn([*"aaé%%%_", r"\%", r"\a"])) for _ in range(600)]
    fill(session, "a text, b text", rows)
    assert_compiled(session, ["a like b", "a not ilike b", 'a collate "C" ilike b'])


def test_like_with_constant_patterns(texts):
    patterns = ["%", "a%", "%a", "a%a", "%a%b%", "%é", "_a%", "a", "", r"%\,%", "%AB,%ab,", "%σ%"]  # noqa: RUF001
    for test in ("like", "not ilike"):
        assert_compiled(texts, [f"a {test} '{it}'" for it in patterns])
    assert_compiled(texts, ["a::char(3) like 'a %'", "a collate \"C\" ilike 'é%'"])


def test_like_fails_at_a_dangling_escape(session):
    fill(session, "a text", [("a",), ("ab",), ("b",)])
    assert_same(session, "a like 'a\\'")


def test_templates_and_quotes(session):
    fill(session, "a text", [(each,) for each in (*TEXTS, "'", "\\", "it's" * 20 + "\\'")])
    calls = "format('%2$-4s|%1$5L%%%s %L|%03s', a, id, a, a); quote_literal(a); quote_nullable(a)"
    assert_compiled(session, calls.split("; "))
    for template in ("%s%s", "%0$s", "%", "%I", "%*s", "%1000s"):
        assert_same(session, f"format('{template}', a)")


@pytest.mark.parametrize("odd", ["\\xc3a9", "\\x6100", "\\xc3", "\\xeda080"])
def test_bytes_as_text(session, odd):
    fill(session, "a bytea", [("a",), ("",), (None,), (odd,)])
    assert_same_query(session, "select convert_from(a, 'utf8') from t")


def test_joining(texts):
    calls = "concat(a, null, b::char(3), 'x'); concat_ws(a, b, a, b); format('%s, é%s', a, b)"
    assert_compiled(texts, [*calls.split("; "), "a || (a < b)", "initcap(a || '1z' || b)"])
    for delimiter in ("b", "'>'"):
        sql = (
            f"select a, string_agg(b, {delimiter} order by id), string_agg(a, b) from t group by a"
        )
        assert interpreted(texts, sql) == []
        assert_same_query(texts, f"{sql} order by a")
    assert_same_query(texts, "select string_agg(a, b) over (order by id) from t where id < 70")


def test_md5_and_uuids(session):
    fill(session, "a text", [("é" + "x" * size,) for size in range(130)] + [("",)])
    assert_compiled(session, ["md5(a)", "md5(a)::uuid", "upper(md5(a)::uuid::text)::uuid"])


def test_spellings_of_a_uuid(session):
    usual, groups = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0ee-" * 8
    spellings = [f"{{{usual}}}", f"{{{usual}", f"{usual}}}", usual[:-1], f"{usual}0", "", "{"]
    spellings += [groups, groups[:-1], f"-{usual}", usual.replace("-", "--"), usual[:-1] + "g"]
    fill(session, "a text", [(each,) for each in spellings])
    assert_same(session, "a::uuid")


@pytest.mark.parametrize(
    "call",
    ["a like '%' || repeat('a_', 20000) || 'b%'", "regexp_replace(a, 'a|a.*b', '', 'g')"],
)
def test_a_slow_match_can_be_cancelled(session, call):
    session.sql("create table t as select repeat('a', 3000000) a; set statement_timeout = 200")
    assert outcome(session, f"select {call} from t", compiled=True)[0] == "57014"


def test_sha256_at_every_length_of_padding(session):
    fill(session, "a text", [("é" + "x" * length,) for length in range(130)] + [("",), ("\\x00",)])
    calls = "encode(sha256(a::bytea), 'hex'), sha256(convert_to(a, 'UTF8'))::text"
    assert interpreted(session, f"select {calls} from t") == []
    assert_same(session, calls)


def test_splitting_into_rows(session):
    texts, gaps = ["a,é,,b,", "", None, "é"], [",", "", None, "é,"]
    fill(session, "a text, b text", [(text, gap) for text in texts for gap in gaps])
    for call in ("string_to_table(a, b)", "string_to_table(a, b, 'é')", "string_to_array(a, b)"):
        assert_same(session, call)


def test_random_uuids_differ_and_have_their_version(session):
    sql = """select count(distinct u), min(uuid_extract_version(u)), max(uuid_extract_version(u))
             from (select gen_random_uuid() as u from generate_series(1, 1000)) x"""
    assert session.query(sql) == [("1000", "4", "4")]


def test_a_group_key_of_any_length_keeps_its_padding(session):
    fill(session, "a char(3)", [("a",)])
    sql = "select a from t union (select case id when 1 then a end from t limit 0)"
    assert outcome(session, sql, compiled=True) == [("a  ",)]


def test_what_depends_on_a_coded_column_is_computed_once_for_each_code(session):
    session.sql("""create table t as select id,
        (array['1.5', 'x', null, repeat('7', 300)])[id % 4 + 1] as a
        from generate_series(1, 3000) id""")
    session.sql("vacuum t")
    for expression in (
        "upper(a) || a",
        "coalesce(length(a), 0)",
        "case when id % 4 <> 1 then a::numeric * 2 end",
        "case when id % 4 = 0 then a::float8 end",
        "case when length(a) < 9 then a end",
        "encode(sha512(a::bytea), 'base64')",
        "md5(a)::uuid",
        "a::int",
    ):
        assert_same_query(session, f"select id, {expression} from t order by id")
