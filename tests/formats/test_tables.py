"""Files as tables: listing, pushdown, external tables, writing and permission."""

import os
import secrets
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from howdah.formats.listing import list_files
from howdah.formats.pieces import GroupPiece
from howdah.storage.filesystems import replacing
from howdah.values.errors import SqlError
from tests.s3 import s3, s3_environment  # noqa: F401


def write(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=100)


def state_of(session, sql):
    with pytest.raises(SqlError) as caught:
        session.sql(sql)
    return caught.value.state


def test_globs_and_hive_folders(session):
    write("sales/year=2023/a.parquet", n=[1, 2])
    write("sales/year=2024/b.parquet", n=[3], extra=["x"])
    Path("sales/_SUCCESS").touch()
    expected = [("1", None, "2023"), ("2", None, "2023"), ("3", "x", "2024")]
    for location in ("sales", "sales/*/*.parquet", "sales/**/*.parquet"):
        assert session.query(f"select * from read_parquet('{location}') order by n") == expected
    assert state_of(session, "select * from read_parquet('sales/*.csv')") == "58P01"


def test_only_the_row_groups_and_columns_that_a_query_needs_are_read(session, monkeypatch):
    write("f.parquet", n=range(1000), unused=range(1000), twice=range(0, 2000, 2))
    reads, read = [], GroupPiece.read

    def spy(piece, ids, **options):
        reads.append((piece.statistics.columns[1].minimum, *ids))
        return read(piece, ids, **options)

    monkeypatch.setattr(GroupPiece, "read", spy)
    query = "select twice from read_parquet('f.parquet') where n = 250"
    assert session.query(query) == [("500",)]
    assert {first for first, *_ in reads} == {200}
    assert {id for _, *ids in reads for id in ids} == {1, 3}


def test_nested_columns_become_arrays_and_jsonb(session):
    write("f.parquet", list=[[1, None], None], struct=[{"bb": "x", "c": [1.5]}, None])
    query = "select list[1], struct -> 'c' ->> 0, list, struct from read_parquet('f.parquet')"
    assert session.query(query) == [
        ("1", "1.5", "{1,NULL}", '{"c": [1.5], "bb": "x"}'),
        (None,) * 4,
    ]


def test_an_external_table_takes_its_declared_columns(session):
    Path("f.csv").write_text("n,word\n1,x\n")
    session.sql("create external table e (n numeric(3, 1), word text) location 'f.csv'")
    assert session.query("table e") == [("1.0", "x")]


def test_an_external_table_and_a_view_follow_their_files(session):
    Path("logs").mkdir()
    Path("logs/a.csv").write_text("n,word\n1,x\n")
    session.sql("create external table logs stored as csv location 'logs/*.csv'")
    session.sql("create view seen as select n from read_csv('logs/*.csv')")
    Path("logs/b.csv").write_text("n,word\n2,y\n")
    assert session.query("select sum(n) from logs") == [("3",)]
    assert session.query("select sum(n) from seen") == [("3",)]
    for write_to_it in ("insert into logs values (3)", "delete from logs", "truncate logs"):
        assert state_of(session, write_to_it) in ("0A000", "42809")
    Path("logs/c.csv").write_text("n,word\nthree,z\n")
    assert session.query("select max(n) from logs") == [("three",)]
    assert state_of(session, "table seen") == "22P02"
    session.sql("drop table logs")
    assert Path("logs/a.csv").exists()


ALL_TYPES = """
    select 1::int2 a, 2 b, 3::int8 c, 1.5::float4 d, 2.5::float8 e, 12.30::numeric(6, 2) f, 'é' g,
        true h, date '2024-02-29' i, timestamp '2024-02-29 01:02:03.456789' j, time '01:02' k,
        timestamptz '2024-02-29 00:00+00' l, '\\x00ff'::bytea m, array[1, null] n,
        '{"a": 1}'::jsonb o, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid p
"""


def test_parquet_is_written_and_read_back(session):
    session.sql(f"create table t as {ALL_TYPES}; insert into t default values")
    session.sql("copy t to 'f.parquet' (format parquet)")
    rows = session.query("table t")
    assert session.query("select * from read_parquet('f.parquet')") == rows
    assert pq.read_schema("f.parquet").field("f").type == pa.decimal128(6, 2)
    session.sql("insert into t select * from read_parquet('f.parquet')")
    assert session.query("table t") == rows * 2


def test_a_failed_copy_leaves_the_old_file(session):
    Path("f.csv").write_text("old")
    failing = "copy (select 1 / (n - 5) from generate_series(1, 9) n) to 'f.csv'"
    assert state_of(session, failing) == "22012"
    assert (os.listdir(), Path("f.csv").read_text()) == (["f.csv"], "old")


def test_s3_is_written_listed_and_read(session, s3):  # noqa: F811
    for year in (2023, 2024):
        session.sql(
            f"copy (select {year} - 2000 n) to '{s3}/t/y={year}/f.parquet' (format parquet)"
        )
    session.sql(f"copy (select 7 n) to '{s3}/f.csv' (format csv, header)")
    for location in (f"{s3}/t", f"{s3}/t/*/*.parquet"):
        assert session.query(f"select n from read_parquet('{location}') where y = 2024") == [
            ("24",)
        ]
    assert session.query(f"select n from read_csv('{s3}/f.csv')") == [("7",)]
    assert state_of(session, f"select * from read_csv('{s3}/absent.csv')") == "58P01"


USES = [
    "select * from read_csv('{}')",
    "create external table e location '{}'",
    "copy t from '{}'",
    "copy t to '{}'",
]


@pytest.mark.parametrize("use", USES)
def test_files_outside_the_allowed_folders_are_refused(session, tmp_path_factory, use):
    outside = tmp_path_factory.mktemp("outside") / "f.csv"
    outside.write_text("1\n")
    Path("link.csv").symlink_to(outside)
    session.sql("create table t (n int)")
    for path in (outside, os.path.relpath(outside), "link.csv"):
        assert state_of(session, use.format(path)) == "42501"
    assert outside.read_text() == "1\n"


@pytest.mark.parametrize("use", USES)
def test_files_need_a_privileged_role(session, use):
    Path("f.csv").write_text("n\n")
    role, statement = f"r{secrets.token_hex(4)}", use.format("f.csv")
    session.sql(f"create role {role}; grant all on schema public to {role}; set role {role}")
    session.sql("create table t (n text)")
    assert state_of(session, statement) == "42501"
    session.sql(f"reset role; grant pg_read_server_files, pg_write_server_files to {role}")
    session.sql(f"set role {role}; {statement}")


@pytest.fixture
def outside(tmp_path_factory):
    """A folder beside the allowed one, in which `latest` is a link to `2024/01`."""
    folder = tmp_path_factory.mktemp("outside")
    (folder / "f.csv").write_text("1\n")
    Path("2024/01").mkdir(parents=True)
    Path("latest").symlink_to("2024/01")
    return folder


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("last", ["f.csv", "*.csv", "absent.csv", ""])
def test_no_way_out_leads_through_a_link(session, outside, use, last):
    session.sql("create table t (n int)")
    Path("away").symlink_to(outside)
    for start in ("latest/../..", "away/..", "*/../.."):
        assert state_of(session, use.format(f"{start}/{outside.name}/{last}")) == "42501"
    assert [(it.name, it.read_text()) for it in outside.iterdir()] == [("f.csv", "1\n")]


def test_the_parent_of_a_link_is_that_of_its_target(session, outside):
    Path("f.csv").write_text("n\n1\n")
    session.sql("copy (select 2 n) to 'latest/../f.csv' (format csv, header)")
    session.sql("create external table e location 'latest/../f.csv'; create table t (n int)")
    session.sql("copy t from 'latest/../f.csv' (format csv, header)")
    for source in ("t", "e", "read_csv('latest/../*.csv')", "read_csv('2024/f.csv')"):
        assert session.query(f"select n from {source}") == [("2",)]


@pytest.mark.parametrize("location", [".", "*/absent*"])
def test_a_folder_behind_a_link_is_not_listed(session, outside, location):
    Path("away").symlink_to(outside)
    with pytest.raises(SqlError, match=r'permission denied for file ".*away"'):
        session.sql(f"select * from read_csv('{location}')")


@pytest.mark.parametrize("swapped", ["in", "in/f.csv"])
def test_a_link_made_after_the_check_is_not_followed(session, outside, swapped):
    Path("in").mkdir()
    Path("in/f.csv").write_text("2\n")
    [source] = list_files(["in/f.csv"]).sources
    Path(swapped).rename("before")
    Path(swapped).symlink_to(outside if swapped == "in" else outside / "f.csv")
    with pytest.raises(SqlError, match="could not read"), source.opened():
        pass
    with pytest.raises(SqlError, match="could not write"), replacing("f", lambda _: source.real):
        pass
    assert (outside / "f.csv").read_text() == "1\n"


def test_a_replaced_file_keeps_its_mode_and_is_synced_first(session, monkeypatch):
    file, seen = Path("f.csv"), []
    file.write_text("old\n")
    file.chmod(0o640)
    with monkeypatch.context() as patch, replacing("f.csv") as write:
        patch.setattr(os, "fsync", lambda _: seen.append(file.read_text()))
        write(b"new\n")
    assert seen == ["old\n", "new\n"]
    for mode in (0o600, 0o664):
        file.chmod(mode)
        session.sql("copy (select 1) to 'f.csv'")
        assert (file.stat().st_mode & 0o777, file.read_text()) == (mode, "1\n")
