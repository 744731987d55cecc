"""A data directory that an earlier release wrote opens, reads the same, and takes writes."""

import itertools
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import psycopg
import pytest

from howdah.catalog.objects import WHOLE_ROW
from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.planner.validate.stored.names import RecordingResolver
from howdah.server import ServerOptions, running
from howdah.storage.check import check
from howdah.storage.journal import FILE_NAME, FORMAT_VERSION
from howdah.values.errors import SqlError
from tests.sql import script

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_directory_of_each_version_answers_as_postgresql_did(tmp_path, version):
    path = shutil.copytree(FORMATS / str(version), tmp_path / "data")
    assert check(path) == []
    with (
        Store.open(path) as store,
        running(Engine(store), ServerOptions(port=0, trust=True)) as port,
    ):
        dsn = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        with psycopg.connect(dsn, autocommit=True) as connection:
            for sql, recorded in script.read(FORMATS / f"{version}.test"):
                assert script.answer(connection, sql) == recorded, sql
    assert check(path) == []


def journal_of(path):
    """Its version, and all its records."""
    with closing(sqlite3.connect(path / FILE_NAME)) as connection:
        return connection.execute("pragma user_version").fetchone()[0], list(connection.iterdump())


def test_only_serving_a_directory_raises_its_version(tmp_path):
    path = shutil.copytree(FORMATS / "1", tmp_path / "data")
    _, records = journal_of(path)
    check(path)
    assert journal_of(path) == (1, records)
    with Store.open(path):
        assert journal_of(path) == (FORMAT_VERSION, records)


def test_a_kill_at_any_point_of_the_upgrade_leaves_one_version_whole(tmp_path):
    """The upgrade writes only to SQLite's log, so a kill leaves some beginning of that."""
    path = shutil.copytree(FORMATS / "1", tmp_path / "data")
    _, records = journal_of(path)
    with Store.open(path):
        log = (path / f"{FILE_NAME}-wal").read_bytes()
        assert (path / FILE_NAME).read_bytes() == (FORMATS / "1" / FILE_NAME).read_bytes()
    for size in itertools.chain([0, 16, 32, 56], range(57, len(log), 1500), [len(log)]):
        killed = shutil.copytree(FORMATS / "1", tmp_path / str(size))
        (killed / f"{FILE_NAME}-wal").write_bytes(log[:size])
        seen = shutil.copytree(killed, tmp_path / f"seen-{size}")
        assert journal_of(seen) == (FORMAT_VERSION if size == len(log) else 1, records)
        Store.open(killed).close()
        assert journal_of(killed) == (FORMAT_VERSION, records)
        assert check(killed) == []


def test_a_whole_row_check_of_version_1_outlasts_a_column_that_it_does_not_name(session):
    note_columns = RecordingResolver.note_columns

    def as_version_1(resolver, oid, ids):
        note_columns(resolver, oid, (1, 2, 3) if WHOLE_ROW in ids else ids)

    with patch.object(RecordingResolver, "note_columns", as_version_1):
        session.sql(
            "create table t (a int, b int, c int, constraint whole check (t is not null),"
            " constraint with_b check (t is not null and b > 0),"
            " constraint spread check (row(t.*) is not null))"
        )
    checks = "select conname from pg_constraint where conrelid = 't'::regclass order by 1"
    session.sql("alter table t drop c")
    assert session.query(checks) == [("whole",), ("with_b",)]
    session.sql("alter table t drop b")
    assert session.query(checks) == [("whole",)]
    with pytest.raises(SqlError, match='check constraint "whole"'):
        session.sql("insert into t values (null)")
