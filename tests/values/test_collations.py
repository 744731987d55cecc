"""Sort keys in generated code, locales of databases, and what is kept under a collation."""

import random
import string

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.values.collators import collator, libc_locales
from howdah.values.errors import SqlError
from howdah.values.locales import Locale, LocaleProvider
from tests.exec.operators.forms import assert_same_query, fill, interpreted, outcome

_ICU = (
    "und",
    "cs",
    "da",
    "tr",
    "th",
    "fr-CA",
    "uk",
    "el",
    "und-u-ks-level1",
    "en-u-ks-level2",
    "en-u-kn",
)
_OTHERS = "".join(map(chr, (*range(0x388, 0x3CF), *range(0x400, 0x460))))
_LATIN = "".join(map(chr, range(0xA0, 0x250)))


def _texts(count):
    draw = random.Random(0)
    alphabets = (string.printable, "aAbBcChH ", "aAÉ", "ab", "aé", "aäeÉiIß1\u0301中", _LATIN)
    alphabets += (_OTHERS, _OTHERS[9:14] + _OTHERS[120:130] + " a1Z")
    lengths = (0, 1, 2, 2, 3, 3, 5, 9, 33, 34, 67, 98, 99, 200)
    return [
        "".join(draw.choices(draw.choice(alphabets), k=draw.choice(lengths))) for _ in range(count)
    ]


def test_compiled_keys_are_the_librarys_own(session):
    """A constant's key always comes from the library, so each text must equal just itself."""
    texts = _texts(150)
    fill(session, "a text", [(each,) for each in texts])
    listed = ", ".join("'{}'".format(each.replace("'", "''")) for each in texts)
    for locale in _ICU:
        session.sql(
            f"create collation c (provider = icu, locale = '{locale}', deterministic = off)"
        )
        sql = f"select count(*) from t where a collate c = any (array[{listed}])"
        assert outcome(session, sql, compiled=True) == [("150",)], locale
        assert_same_query(session, "select id from t order by a collate c, id")
        session.sql("drop collation c")


def test_sorts_and_case_call_no_python(session):
    fill(session, 'a text collate "en-x-icu"', [("é",), ("B",)])
    sql = "select upper(a), max(a) over () from t where a ilike 'É%' or a < 'c' order by a"
    assert interpreted(session, sql) == []


def test_a_coded_column_is_ordered_by_its_ranks(session):
    session.sql("""
        create table t as select (array['b', 'A', 'a', 'É', null])[n % 5 + 1] collate "en-x-icu"
        as a from generate_series(1, 20000) n""")
    session.sql("vacuum t")
    ranks = "select distinct a, dense_rank() over (order by a) from t where a < 'f' order by 2"
    assert [a for a, _ in session.query(ranks)] == ["a", "A", "b", "É"]


@pytest.mark.skipif("en_US" not in libc_locales(), reason="the machine has no en_US.UTF-8")
def test_libc_orders_in_generated_code(session):
    fill(session, 'a text collate "en_US"', [(each,) for each in ("B", "a", "é", "Z", *_texts(60))])
    assert_same_query(session, "select id from t order by a, id")
    sql = "select a from t where id < 4 order by a"
    assert outcome(session, sql, compiled=True) == [("a",), ("B",), ("é",), ("Z",)]


def test_only_an_empty_database_changes_its_locale(session):
    [(name,)] = session.query("select current_database()")
    assert session.query("select 'a' < 'B'") == [("f",)]
    session.sql(f"alter database {name} locale_provider icu icu_locale 'en_US'")
    assert session.query("select 'a' < 'B'") == [("t",)]
    assert session.query(
        "select datlocprovider, datlocale,"
        " datcollversion = pg_database_collation_actual_version(oid)"
        " from pg_database where datname = current_database()"
    ) == [("i", "en-US", "t")]
    session.sql("""create table t as select unnest('{"\\"B\\"", 1, "\\"a\\""}'::jsonb[]) j""")
    ordered = outcome(
        session, "select j from t where j < '[]'::jsonb || j order by j", compiled=True
    )
    assert ordered == [('"a"',), ('"B"',), ("1",)]
    with pytest.raises(SqlError, match="not empty"):
        session.sql(f"alter database {name} locale 'C'")


def test_an_incremental_view_keeps_collated_extremes_and_groups(session):
    session.sql("""
        create collation ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create table t (k text collate ci, a text collate "en-x-icu");
        insert into t values ('x', 'B'), ('X', 'c');
        create incremental materialized view v as
        select upper(k) k, min(a), count(*) from t group by t.k
    """)
    session.sql("insert into t values ('x', 'a')")
    assert session.query("table v") == [("X", "a", "3")]
    assert session.query("select min(a) from t") == [("a",)]
    session.sql("delete from t where a = 'a'")
    assert session.query("table v") == [("X", "B", "2")]
    assert session.query("select count(*) > 0 from pg_attribute") == [("t",)]


def test_an_incremental_view_is_computed_anew_under_a_new_version(tmp_path, monkeypatch):
    def rows(*statements):
        with Store.open(tmp_path) as store, Engine(store).connect() as session:
            for each in statements:
                session.sql(each)
            return session.query("table v")

    assert rows(
        """create table t as select unnest('{a,B}'::text[]) collate "fi-x-icu" as a""",
        "create incremental materialized view v as select min(a) from t",
    ) == [("a",)]
    upgraded = collator(Locale(LocaleProvider.ICU, "fi"))
    monkeypatch.setattr(upgraded, "key", str.encode)
    assert rows() == [("a",)]
    monkeypatch.setattr(upgraded, "version", "new")
    assert rows() == [("B",)]
