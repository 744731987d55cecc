"""What reports apply to whole columns gives PostgreSQL's value, or its error, for every row."""

import os
from itertools import product

import psycopg
import pytest

from tests.sql.script import answer, empty_database
from tests.values.functions.samples import create_table

TABLES = {"everyday": 0, "edges": 0.5}
FAILING_KEYS = """
create function failing(query text, keys int[]) returns setof int language plpgsql as $$
declare key int;
begin
  foreach key in array keys loop
    begin execute format(query, key); exception when others then return next key; end;
  end loop;
end $$
"""


def each(template, *choices):
    """`template` with every combination of the words of `choices`."""
    return [template.format(*words) for words in product(*map(str.split, choices))]


SCALARS = {
    "casts": [
        *each("{}::{}", "b f n digits", "int4 float8 numeric numeric(6,1) text"),
        *each("{}::{}", "i r m", "int2 float4 numeric text"),
        *each("{}::{}", "d ts tz written", "date timestamp timestamptz text"),
        *(
            "(m / 7)::float8",
            "(f / 7)::numeric",
            "f::float4",
            "t::varchar(3)",
            "t::char(3)",
            "c::text",
            "flag::int",
            "span::text",
            "span::text::interval",
            "(s || ' minutes')::interval",
            "(s || ' days ' || digits || ':30')::interval",
            "row(span, tz, ip)::text",
            "j::text",
        ),
    ],
    "arithmetic": [
        *each("{1} {0} {2}", "+ - * /", "i n f", "b m"),
        *each("{} % {}", "i b m n", "s"),
        *each("{}({})", "- abs sign", "i n f"),
        *(
            "r * r",
            "m / 7 * 100 - n",
            "m / 7 + 0.5",
            "m * 0.07",
            "m / 3",
            "i / 7",
            "sqrt(f)",
            "ln(f)",
            "f ^ 2",
        ),
        *each("{} {} interval '1 mon 1 day 1 hour'", "d ts tz", "+ -"),
        *("d + i", "d - date '2000-01-01'", "ts - tz", "ts + span"),
    ],
    "rounding": [
        *each("{}({})", "round trunc floor ceil", "f m n"),
        *each("{}({}, {})", "round trunc", "m n", "1 5 -2 s"),
        *each("width_bucket({}, array[{}])", "i f n", "-100,0,0,0.5,500 5,1,3"),
    ],
    "date_trunc": [
        *each("date_trunc('{}', {})", "second hour day week month quarter year century", "ts tz"),
        *("date_trunc('month', d)", "date_trunc('day', tz, 'Asia/Kathmandu')"),
        "date_bin('15 min', ts, '2001-01-01')",
        *each("date_trunc('{}', span)", "ms minute day quarter century"),
        *each("{} at time zone 'Europe/London'", "ts tz"),
    ],
    "extract": [
        *each("extract({} from {})", "year quarter month week day dow doy isoyear epoch", "d tz"),
        *each("{}('{}', ts)", "pg_catalog.extract date_part", "hour second epoch isodow decade"),
        *each("date_part('{}', {})", "second ms epoch", "tz ts::time tz::timetz span/7 ts-tz+span"),
        *("extract(epoch from span)", "date_part('julian', ts)"),
    ],
    "to_char": [
        *each(
            "to_char({}, '{}')", "d ts tz", "YYYY-MM FMMonth_DD,YY Dy_IYYY-IW-Q HH12:MI:SS.MS_AM_TZ"
        ),
        *each("to_char({}, '{}')", "i m n f", "FM999,990.00 9999 S0999.9 FM99.99 €999.99PR"),
        *each("to_char({}, '{}')", "r m::float8 m::float8/1e5", "9990.0 FM9990.999 9.999999"),
        *each("to_char({}, '{}')", "span abs(i)*span ts-tz", "DD_HH24:MI:SS.MS FMHH24_HH_SSSS"),
    ],
    "reading times": [
        *each("{}(dated, '{}')", "to_date to_timestamp", "MM/DD/YYYY DD/MM/YY MM.YY YYYY"),
        *each(
            "{0}(to_char(ts, '{1}'), '{1}')",
            "to_date to_timestamp",
            '''YYYYMM YYYYMMDDHH24MISSMS DDMonYY FMMonth_DD,_YYYY YYYY-MM-DD"T"HH24:MI:SS.US"Z"''',
        ),
        *each("to_timestamp(ts::text, 'YYYY-MM-DD {}')", "HH24:MI HH24:MI:SS.FF3 HH12:MI HH24AM"),
        "to_timestamp(to_char(ts, 'FMMONTH FMDD, YYYY FMHH:MI am'), 'Month DD, YYYY HH:MI PM')",
        *each("age({0}) - age(current_date, {0})", "d ts tz"),
    ],
    "addresses": [
        *each("ip {} {}", "<< <<= >> >>= &&", "'10.0.0.0/8' '::/0' network(ip) set_masklen(ip,9)"),
        *each("{}(ip)", "network broadcast host abbrev family masklen text concat"),
        *each("set_masklen({}, s * 7 - 1)", "ip ip::cidr"),
        *each("host::{}", "inet cidr"),
        "concat(ip::cidr)",
    ],
    "digits and hashes": [
        *each("{}({})", "to_hex to_oct to_bin", "i b"),
        "hashtext(repeat(t, s))",
        "hashtextextended(repeat(t, s), b)",
        *each("('x' || md5(t))::bit({})::{}", "28 32 64", "int4 int8"),
        *each("({} || digits)::{}", "'' 'B' 'x'", "varbit varbit(3) bit(5)"),
        *each("encode(convert_to(repeat(t, s + 9), 'utf8'), '{}')", "hex base64"),
        *each("decode({}, 'hex')", "md5(t) digits"),
        *each("({})::bytea", r"t '\x'||md5(t) '\x'||digits"),
        "get_byte(convert_to(t, 'utf8'), s)",
    ],
    "text search": [
        *each("words @@ $${}$$", "a a:* ab&!b !(a|zoë) 'a''b' 'a:' a\\\\ abc:A ab<->abc 'x'"),
        "'ab:* | b'::tsquery @@ words",
    ],
    "patterns": [
        *each("{} {} '{}'", "t c", "like ilike", r"a% %C %a_% a%c %\%% _ %Ë%"),
        *each("t {} '{}'", "~ ~*", r"^a.*c$ \d+% [[:upper:]] \mab\M a.b \w{3} ß|Ë"),
        *("t not like c", "t similar to '(a|ab)%'", "substring(t from 'a(b*)')"),
        *each("regexp_replace(t, '{}', '<\\&>', 'g')", r"a|ab \s* [^a-z]+"),
        *each("regexp_substr(t, '{}', 1, {}, '', {})", r"\w+ (a)(b)? ,*", "1 2", "0 1 2"),
        *each("regexp_instr(t, '{}', {})", "[aë](b)?", "1 2 1,2,1 1,1,0,'i',1 1,0"),
        *("regexp_match(t, '(a+)(b)?')", "regexp_count(t, 'a')", "regexp_split_to_array(t, ',')"),
    ],
    "strings": [
        *each("{} || {}", "t c", "t c i n d flag"),
        *each("substring({} from {} for {})", "t c", "2 -1 s", "3 0 s"),
        *each("split_part(t, {}, {})", "',' '' 'ab' c", "1 2 -1 s"),
        *each("{}({})", "upper lower length trim initcap md5", "t c"),
        "initcap(replace(t, ',', 'É'))",
        *each("{}(t, {})", "left right lpad", "2 -2 s"),
        *("replace(t, 'a', 'aa')", "strpos(t, 'ë')", "concat(t, i, c)", "concat_ws('-', t, n, c)"),
    ],
    "json": [
        *each("{} {} {}", "j j::text::json", "-> ->>", "'k' 0 -1 t"),
        *("j -> 'a' ->> 'k'", "j #>> '{k,1,k}'", "j ? 'k'", """j @> '{"k": 1.5}'"""),
        *each("jsonb_set(j, '{{{}}}', '7', flag)", "k,1,k k,-1,x 0,k 0,1,k k,5,k k,x,k 0 a,k"),
        *each("j #- '{{{}}}'", "k,1,k 0,k -1,-1,k k,0"),
        *each("jsonb_strip_nulls({}, flag)", "j jsonb_build_array(null,j,null,null) j->'k'"),
        "jsonb_strip_nulls(jsonb_build_object('a', t, 'b', j -> 'k', ': null', null, 'null', s))",
    ],
}
# Of equal values that print differently, which one is picked is not defined: `trim_scale`, `+ 0`.
AGGREGATES = {
    "percentiles": [
        *each(
            "percentile_cont({}) within group (order by {})",
            "0 0.5 0.9",
            "f+0 m justify_interval(span)",
        ),
        *each("percentile_disc({}) within group (order by {} desc)", "0 0.3 1", "i m t d"),
        *each("percentile_{}(array[0.25, 1]) within group (order by {})", "cont disc", "i m"),
        *each("percentile_disc({}) within group (order by c)", "'{0.5,null}'::float8[] g/99.0 2"),
        *each("mode() within group (order by {})", "s trim_scale(n) c flag"),
        "percentile_cont(0.5) within group (order by i) filter (where flag)",
        "rank(0, 'b') within group (order by s desc, t)",
    ],
    "statistics": [
        *each("{}({})", "var_pop stddev", "s i b m n"),
        *each("{}({} order by id)", "variance stddev_pop", "r f"),
        *each("{}(f, i order by id)", "covar_samp regr_slope regr_count"),
        *("stddev(distinct s)", "var_samp(m) filter (where flag)", "sum(span)", "avg(n)"),
    ],
    "lists": [
        *each("string_agg(t, {} order by {}, id)", "',' c null", "s n"),
        *each("array_agg({} order by f desc nulls last, id)", "i f m n t c d tz span j flag"),
        *each("array_agg(distinct {})", "s t c array[s]"),
        "string_agg(distinct c, '|' order by c desc) filter (where i > 0)",
        "string_agg(convert_to(t, 'utf8'), '\\x00' order by id)",
        "array_agg(row(s, t) order by t nulls first, id)",
        "jsonb_agg(n order by id desc)",
    ],
}


@pytest.fixture(scope="module")
def servers(shared_server):
    """A connection to Howdah and one to PostgreSQL, with the same tables."""
    if "HOWDAH_ORACLE" not in os.environ:
        pytest.skip("set HOWDAH_ORACLE to the DSN of a PostgreSQL 18 server")
    with (
        empty_database(shared_server) as our_dsn,
        empty_database(os.environ["HOWDAH_ORACLE"]) as their_dsn,
        psycopg.connect(our_dsn, autocommit=True) as ours,
        psycopg.connect(their_dsn, autocommit=True) as theirs,
    ):
        theirs.execute(FAILING_KEYS)
        for connection in (ours, theirs):
            connection.execute("set timezone = 'America/New_York'")
            for table, share_of_edges in TABLES.items():
                connection.execute(create_table(table, share_of_edges))
        yield ours, theirs


def queries(theirs, expression, table, key):
    """The query on all rows. If that fails: on the rows that do not, and on those and one more."""
    grouping = " group by g" if key == "g" else ""

    def query(condition):
        return f"select {key}, {expression} from {table} where {condition}{grouping} order by 1"

    if not answer(theirs, query("true")).startswith("ERROR"):
        return [query("true")]
    template = query(f"{key} = <key>").replace("%", "%%").replace("<key>", "%s")
    asked = f"select failing(%s, array(select distinct {key} from {table} order by 1))"
    failing = [each for (each,) in theirs.execute(asked, [template])]
    return [query(f"{key} <> all ('{{{str(keys)[1:-1]}}}')") for keys in (failing, failing[1:])]


def differences(servers, expressions, table, key):
    ours, theirs = servers
    report = []
    for expression in expressions:
        for sql in queries(theirs, expression, table, key):
            got, wanted = (answer(each, sql).split("\n") for each in (ours, theirs))
            assert not wanted[0].startswith("ERROR 42"), sql
            if got != wanted:
                lines = [pair for pair in zip(got, wanted, strict=False) if pair[0] != pair[1]]
                report.append(f"{expression}: ours and theirs are {lines[:2]}")
    return "\n".join(report)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("family", SCALARS)
def test_each_row(servers, family, table):
    if report := differences(servers, SCALARS[family], table, "id"):
        pytest.fail(report, pytrace=False)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("family", AGGREGATES)
def test_each_group(servers, family, table):
    if report := differences(servers, AGGREGATES[family], table, "g"):
        pytest.fail(report, pytrace=False)
