"""Segments hold Parquet's own types and jsonb's common paths, and give back what went in."""

import json
import uuid

import pyarrow.parquet as pq
import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.storage import files, parquet
from howdah.storage.backup import backup
from howdah.values.errors import SqlError
from tests.exec.operators.forms import fill


@pytest.fixture
def session(store, monkeypatch):
    monkeypatch.setattr(files, "_PATH_COLUMN_ROWS", 100)
    monkeypatch.setattr(store.maintenance, "consider", lambda *_, **__: None)
    with Engine(store).connect() as session:
        yield session


def settled(store, session):
    """The one file of the one table, which is no longer in the cache."""
    session.sql("vacuum t")
    store.folder.cache.clear()
    [file] = store.journal.files()
    return pq.read_table(store.path / "segments" / file)


@pytest.mark.parametrize(
    ("type", "texts", "first"),
    [
        ("uuid", [str(uuid.UUID(int=7))], uuid.UUID(int=7)),
        (
            "interval",
            ["1 mon -2 days 3 seconds", "infinity", "-infinity"],
            {"months": 1, "days": -2, "microseconds": 3_000_000},
        ),
        ("int[]", ["{1,NULL,-3}", "{}"], [1, None, -3]),
        (
            "text[]",
            [r'{"a,b","\"\\","NULL",NULL,"","é {"}', "{}"],
            ["a,b", '"\\', "NULL", None, "", "é {"],
        ),
        ("float8[]", ["{0.1,1e300,-0,Infinity}", "{NaN}"], [0.1, 1e300, 0, float("inf")]),
        ("uuid[]", [f"{{{uuid.UUID(int=1)}}}"], [uuid.UUID(int=1)]),
        ("bytea[]", [r'{"\\x00ff"}'], [b"\0\xff"]),
        ("numeric[]", ["{1.5,2.50}", "{NaN}"], ["1.5", "2.50"]),
        ("numeric(3,1)[]", ["{1.5,2}"], [1.5, 2]),
        ("timestamptz[]", ["{}", '{"2024-01-01 10:00+02",infinity,"0044-03-15 BC"}'], []),
        ("pair", [r'(1,"{x,""y \\""z""}")', "(,)"], {"n": 1, "tags": ["x", 'y "z']}),
        ("pair[]", ['{"(2,{})",NULL}'], [{"n": 2, "tags": []}, None]),
        ("int[]", ["{1}", "{{1,2},{3,4}}"], "{1}"),
        ("int[]", ["{1}", "[0:1]={1,2}"], "{1}"),
        ("timestamp[]", ["{}", "{294276-01-01}"], "{}"),
    ],
)
def test_other_tools_read_values_as_what_they_are(store, session, type, texts, first):
    session.sql("create type pair as (n int, tags text[])")
    fill(session, f"value {type}", [(each,) for each in (*texts, None)])
    before = session.query("select value from t order by id")
    assert settled(store, session)["c2"][0].as_py() == first
    assert session.query("select value from t order by id") == before


def document(n):
    if n % 50 == 49:
        return [None, "[1]", '"kind"', '{"size": 5, "kind": null}', "{}"][n // 50 % 5]
    fields = {"kind": ["a", 'é"\n', "1"][n % 3], "size": {"width": n}, "ok": n % 2 == 0}
    fields |= {"mixed": "7" if n == 200 else 7, **({"rare": n} if n == 5 else {})}
    return json.dumps(fields)[:-1] + f', "price": {["1.50", "-2", "0.000000001"][n % 3]}}}'


@pytest.fixture
def documents(store, session):
    fill(session, "doc jsonb", [(document(n),) for n in range(300)])
    return settled(store, session)


def test_common_paths_of_one_shape_are_typed_columns(documents):
    names = json.loads(documents.schema.metadata[b"howdah.columns"])
    assert {name: str(documents[field].type)[:6] for field, name in names.items()} == {
        "id": "int32",
        "doc": "extens",
        "doc.kind": "string",
        "doc.ok": "bool",
        "doc.price": "struct",
        "doc.size.width": "int64",
    }


@pytest.mark.parametrize(
    "query",
    [
        "select doc ->> 'kind', doc ->> 'ok', doc ->> 'price', doc #>> '{size,width}' from t",
        "select doc ->> 'mixed', doc ->> 'rare', doc ->> 'size', doc -> 'kind' ->> 'x', doc from t",
        """select id from t where doc @> '{"kind": "1", "price": 0.0000000010}'""",
        """select id from t where doc @> '{"kind": 1}' union all
           select id from t where doc @> '{"mixed": "7", "ok": true}' union all
           select id from t where doc -> 'size' @> '{"width": 8.0}'""",
        "select id from t where (doc -> 'size' ->> 'width')::int > 290 and doc ->> 'price' < '1'",
        """select part ->> 'width', count(part ->> 'height'), count(part) from
           (select doc -> 'size' part from t union all select doc from t) u group by 1""",
        "select b.doc ->> 'kind', count(*) from t a left join t b on b.id = a.id * 2 group by 1",
    ],
)
def test_paths_give_what_the_documents_give(session, documents, query):
    session.sql("delete from t where id % 7 = 3")
    session.sql("""insert into t values (1000, '{"kind": "new", "size": {"width": 295}}')""")
    with_paths = sorted(session.query(query), key=repr)
    session.sql("set howdah.disabled_rules = read_json_paths")
    assert with_paths == sorted(session.query(query), key=repr) != []


@pytest.mark.parametrize(
    ("condition", "count", "columns_read"),
    [
        ("doc ->> 'kind' = 'a'", 98, 1),
        ("""doc @> '{"kind": "a", "ok": true}'""", 50, 2),
        ("doc ->> 'kind' = '0'", 0, 0),
        ("(doc #>> '{size,width}')::bigint > 298", 0, 0),
        ("(doc ->> 'price')::numeric < -2", 0, 0),
        ("""doc @> '{"size": {"width": 300}}'""", 0, 0),
    ],
)
def test_a_filter_reads_only_its_paths_and_skips_by_their_bounds(
    session, documents, monkeypatch, condition, count, columns_read
):
    read, ids = parquet.SegmentReader.read, []
    monkeypatch.setattr(parquet.SegmentReader, "read", lambda *it: ids.append(it[1]) or read(*it))
    assert session.query(f"select count(*) from t where {condition}") == [(str(count),)]
    assert (len(ids), max(ids, default=-1) < 0) == (columns_read, True)


def test_skipping_hides_no_failure_of_a_cast(session, documents):
    with pytest.raises(SqlError, match="invalid input syntax for type integer"):
        session.query("select count(*) from t where (doc ->> 'price')::int > 5")


def test_paths_and_types_outlast_a_restart(store, session, documents, tmp_path):
    session.sql("alter table t add tags int[] default '{1,NULL}'; delete from t where id = 0")
    settled(store, session)
    backup(store.path, tmp_path / "copy")
    query = (
        "select doc ->> 'price', doc, tags from t where (doc ->> 'price')::numeric > 1 order by id"
    )
    with Store.open(tmp_path / "copy") as copy, Engine(copy).connect() as later:
        [version] = copy.state.tables.values()
        assert len(version.view.data.settled[0].segment.manifest.paths) == 4
        assert later.query(query) == session.query(query) != []
