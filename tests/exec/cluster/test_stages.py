"""Plans in stages give the answers of one machine."""

import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from howdah.exec.cluster.messages import Lost, Unreachable
from howdah.exec.cluster.pieces import spans
from howdah.exec.session import Engine, running
from howdah.planner.stages import StagingPolicy
from howdah.server import ServerOptions
from howdah.server import running as serving
from howdah.storage.memory import Budget
from howdah.values.errors import SqlError
from tests.exec.cluster.in_process import InProcessCluster
from tests.fuzz.campaign import Campaign
from tests.fuzz.databases import generate
from tests.fuzz.engines import Howdah
from tests.fuzz.modes import CLUSTER_MODES
from tests.sql.script import empty_database
from tests.sql.test_recorded import FILES, WITH_SPILLS, differences


@pytest.fixture
def cluster():
    return InProcessCluster()


@pytest.fixture
def session(session, shared_store, cluster, tmp_path):
    [(database,)] = session.query("select current_database()")
    joined = Engine(shared_store, cluster=cluster, allow_files=[str(tmp_path)]).connect(
        database=database, user="postgres"
    )
    joined.sql("""
        create table fact as
        select n, n % 1000 as key, (n % 7) / 4.0 as amount from generate_series(1, 300000) n;
        set howdah.distribute = always
    """)
    yield joined
    joined.close()


@pytest.fixture
def shuffling(monkeypatch):
    """What only large tables would get."""
    policy = {"broadcast_bytes": 0, "replicated_rows": 0, "gathered_groups": 0}
    monkeypatch.setattr(
        "howdah.exec.cluster.choice.StagingPolicy", lambda it: StagingPolicy(it, **policy)
    )


def gathers(session, query, options="format json"):
    def below(node):
        yield from [node] * (node["Node Type"] == "Gather")
        for child in node.get("Plans", ()):
            yield from below(child)

    [(text,)] = session.query(f"explain ({options}) {query}")
    return list(below(json.loads(text)[0]["Plan"]))


def on_both(session, query):
    distributed = session.query(query)
    session.sql("set howdah.distribute = never")
    assert session.query(query) == distributed
    session.sql("set howdah.distribute = always")
    return distributed


@pytest.mark.parametrize(
    "path", [it for it in FILES if it.stem.startswith(WITH_SPILLS)], ids=lambda path: path.stem
)
def test_the_recorded_answers(shared_store, cluster, shuffling, path):
    engine = Engine(shared_store, {"howdah.distribute": "always"}, cluster=cluster)
    with (
        serving(engine, ServerOptions(port=0, trust=True)) as port,
        empty_database(f"postgresql://postgres@127.0.0.1:{port}/postgres") as dsn,
    ):
        if report := differences(dsn, path):
            pytest.fail(report, pytrace=False)
    assert cluster.tasks


def test_generated_queries(session, shared_store, cluster, shuffling):
    campaign = Campaign(Howdah(session, shared_store), modes=CLUSTER_MODES)
    assert not "\n\n".join(map(str, campaign.run(*generate(1, 50))))
    assert cluster.tasks > 100


@pytest.mark.parametrize(
    ("query", "exchanges"),
    [
        ("select avg(amount), count(*) from fact", ["to the server"]),
        ("select n from fact order by amount desc, n limit 3", ["to the server"]),
        ("select count(distinct key) from fact", ["to the server", "hash (key)"]),
        (
            "select max(r) from (select rank() over (partition by key order by n) r from fact) s",
            ["to the server", "hash (key)"],
        ),
        (
            "select sum(a.amount) from fact a join (select key from fact group by 1) b using (key)",
            ["to the server", "broadcast", "to the server"],
        ),
        (
            """select count(*) from fact a
               where n < 9 and exists (select from fact where n = a.n + 1 and key <> a.key)""",
            ["to the server", "hash (fact.n)", "broadcast", "hash ((a.n + 1))", "in place"],
        ),
    ],
)
def test_each_kind_of_stage(session, query, exchanges):
    assert [each["Exchange"] for each in gathers(session, query)] == exchanges
    assert on_both(session, query)


@pytest.mark.parametrize("counts", [[], [1], [5, 0, 2], [100] * 61, [1000, 1, 1, 1]])
@pytest.mark.parametrize("tasks", [1, 2, 7])
def test_the_shares_hold_every_row_once_and_in_order(counts, tasks):
    shares = [each for task in range(tasks) for each in spans(counts, task, tasks)]
    assert [(it.position, row) for it in shares for row in range(it.start, it.stop)] == [
        (at, row) for at, count in enumerate(counts) for row in range(count)
    ]


@pytest.mark.parametrize("item", ["looped(2)", "unnest(current_schemas(true))"])
def test_a_call_that_needs_the_session_and_reads_no_column(session, item):
    session.sql("""
        create function looped(n int) returns int stable language plpgsql
        as 'begin for k in 1..n loop n := n * k; end loop; return n; end'
    """)
    assert on_both(session, f"select {item}, count(*) from fact group by key < 3 order by 1, 2")


def test_analyze_counts_what_is_exchanged(session):
    query = "select key, count(*) from fact group by key"
    [gather] = gathers(session, query, "analyze, format json")
    assert (gather["Workers Launched"], gather["Nodes"], gather["Rows Exchanged"]) == (3, 3, 3000)
    assert 3000 * 12 < gather["Bytes Exchanged"] < 3000 * 20
    assert gather["Plans"][0]["Plans"][0]["Actual Rows"] == 100_000


def test_an_exchange_is_narrow_and_loses_nothing(session, shuffling):
    query = """
        select count(*), sum(small), sum(price), max(day), min(name), sum(wide), count(none) from (
            select *, row_number() over (partition by key order by n) from (
                select n, key, (key - 500)::bigint as small, (key / 8.0)::numeric(9, 3) as price,
                    date '2000-01-01' + nullif(key, 7) as day, 'a long name ' || key % 9 as name,
                    n * 10000000000 as wide, nullif(n, n) as none
                from fact) computed) numbered
        where row_number > 1
    """
    answer = session.query(query)
    session.sql("set howdah.distribute = never")
    assert answer == session.query(query)
    session.sql("set howdah.distribute = always")
    sizes = [each["Bytes Exchanged"] for each in gathers(session, query, "analyze, format json")]
    assert 0 < max(sizes) < 300_000 * 32


def test_workers_read_the_snapshot_of_the_statement(session):
    total = "select count(*), sum(n) from fact where n > 299997"
    assert on_both(session, total) == [("3", "899997")]
    session.sql("delete from fact where n = 300000; insert into fact values (1000000)")
    assert on_both(session, total) == [("3", "1599997")]
    session.sql("begin; update fact set n = n + 1 where n > 299998")
    assert on_both(session, total) == [("3", "1599999")]
    session.sql("rollback; alter table fact add extra int default 2")
    assert on_both(session, "select sum(extra) from fact") == [("600000",)]


def test_a_worker_has_the_errors_and_settings_of_the_session(session):
    with pytest.raises(SqlError) as caught:
        session.sql("select sum(1 / (n - 299999)) from fact")
    assert caught.value.state == "22012"
    assert session.query("select 1 / (n - 299999) from fact limit 1") == [("0",)]
    session.sql("set timezone = 'Asia/Tokyo'")
    query = (
        "select max(to_timestamp(n)::text), bool_and(n > 0 and now() = current_timestamp) from fact"
    )
    assert on_both(session, query) == [("1970-01-04 20:20:00+09", "t")]


def test_auto_sends_only_large_queries_with_small_answers(session, monkeypatch):
    session.sql("reset howdah.distribute")
    assert not gathers(session, "select sum(n) from fact")
    monkeypatch.setattr(running, "DISTRIBUTED_ROWS", 1000)
    assert gathers(session, "select sum(n) from fact")
    assert not gathers(session, "select n + 1 from fact")


def test_a_query_starts_again_after_a_loss_but_a_write_does_not(session, cluster, monkeypatch):
    def lose_once():
        def fetch(*_):
            monkeypatch.undo()
            raise Lost("gone")

        monkeypatch.setattr(cluster, "fetch", fetch)

    lose_once()
    assert session.query("select count(*) from fact") == [("300000",)]
    lose_once()
    with pytest.raises(SqlError) as caught:
        session.sql("insert into fact select n + 1 from fact")
    assert caught.value.state == "40001"
    assert session.query("select count(*) from fact") == [("300000",)]


def test_without_its_cluster_always_fails_and_auto_goes_on(session, cluster, monkeypatch):
    def connect():
        raise Unreachable("Connection refused")

    monkeypatch.setattr(cluster, "connect", connect)
    with pytest.raises(SqlError, match=r"no Ray cluster is reachable.*Connection refused"):
        session.sql("select sum(n) from fact")
    monkeypatch.setattr(running, "DISTRIBUTED_ROWS", 1000)
    assert session.query("reset howdah.distribute; select max(n) from fact") == [("300000",)]


def test_a_large_output_goes_to_the_depot(session, cluster, monkeypatch):
    monkeypatch.setattr(Budget, "operator", 1 << 16)
    assert on_both(session, "select count(distinct n) from fact") == [("300000",)]
    assert len(cluster.depot.parcels) >= 9
    assert len(session.query("select n + 1 from fact where n % 3 = 0")) == 100_000


def test_workers_write_the_segments_of_a_bulk_insert(session, shared_store, cluster):
    create = "create table made as select key, n, amount * 2 as twice from fact"
    assert (session.sql(create)[0].tag, cluster.tasks) == ("SELECT 300000", 6)
    [gather] = gathers(session, "insert into made table fact")
    assert gather["Exchange"] == "to storage"
    session.sql(
        "insert into made (n) select n from fact where n <= 10; delete from made where n = 1"
    )
    total = "select count(*), count(distinct ctid), sum(n), sum(twice) from made"
    expected = (
        "select count(*) + 9, count(*) + 9, sum(n) + 54, sum(amount * 2) from fact where n > 1"
    )
    assert on_both(session, total) == session.query(expected)

    files = set(shared_store.folder.place.names())
    session.sql("begin; explain analyze insert into made select 1, n from fact; rollback")
    with pytest.raises(SqlError, match="division by zero"):
        session.sql("insert into made select 1 / (n - 299999) from fact")
    assert session.query(total) == session.query(expected)
    shared_store.folder.release_forgotten()
    assert set(shared_store.folder.place.names()) <= files


@pytest.mark.parametrize("rule", ["primary key", "not null", "check (n > 0)"])
def test_the_server_inserts_what_must_be_checked(session, rule):
    session.sql(f"create table made (n int {rule})")
    [gather] = gathers(session, "insert into made select n + 1 from fact")
    assert gather["Exchange"] == "to the server"


def test_workers_read_the_files_that_they_see(session, cluster, tmp_path, monkeypatch):
    def save(name, count):
        parquet.write_table(pa.table({"n": range(count)}), tmp_path / name, row_group_size=400)

    query = f"select count(*), sum(n) from read_parquet('{tmp_path}/*.parquet')"
    save("a.parquet", 1000)
    assert gathers(session, query)
    assert on_both(session, query) == [("1000", "499500")]
    save("b.parquet", 10)
    assert on_both(session, query) == [("1010", "499545")]
    save("c.parquet", 1)
    monkeypatch.setattr(cluster.workers[1], "version", lambda _: None)
    assert not gathers(session, query)


def test_workers_read_the_version_of_a_lake_table_that_the_server_has(
    session, cluster, tmp_path, monkeypatch
):
    deltalake = pytest.importorskip("deltalake", reason="install the extra lakes")

    def append(*_):
        deltalake.write_deltalake(tmp_path, pa.table({"n": range(300)}), mode="append")

    append()
    publish = cluster.publish
    monkeypatch.setattr(cluster, "publish", lambda *given: (append(), publish(*given)))
    query = f"select sum(n) from read_delta('{tmp_path}')"
    assert (session.query(query), session.query(query)) == ([("44850",)], [("89700",)])


def test_paths_into_documents(session):
    session.sql(
        "create table docs as select n, jsonb_build_object('k', n % 3, 'a', n::text) as doc "
        "from generate_series(1, 20000) n"
    )
    query = """select doc ->> 'k', count(*) from docs join fact using (n)
               where not doc ->> 'a' like '1%' group by 1 order by 1"""
    assert on_both(session, query) == [("0", "2964"), ("1", "2960"), ("2", "2965")]
