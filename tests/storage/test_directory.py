"""Opening, checking and copying a data directory, sound or not."""

import sqlite3
from contextlib import closing

import pytest

from howdah.exec.transactions import Store
from howdah.storage import parquet
from howdah.storage.backup import backup
from howdah.storage.check import check
from howdah.values.errors import SqlError
from tests.storage import ledger
from tests.storage.ledger import numbered


def tamper(path, sql):
    with closing(sqlite3.connect(path / "catalog.sqlite", isolation_level=None)) as connection:
        connection.execute(sql)


def listing(path):
    return {each: each.is_file() and each.read_bytes() for each in path.rglob("*")}


@pytest.fixture
def filled(tmp_path):
    with Store.open(tmp_path / "data") as store:
        table = ledger.create(store)
        ledger.commit(store, table, numbered(0, 5000))
        ledger.commit(store, table, {-1: "logged"}, deleting=[0])
    return store.path


def test_a_second_server_is_kept_out_until_the_first_has_gone(tmp_path):
    with Store.open(tmp_path), pytest.raises(SqlError, match="is in use by another server"):
        Store.open(tmp_path)
    Store.open(tmp_path).close()


def test_a_path_that_cannot_be_a_directory_gets_one_line(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SqlError, match=r'^could not use data directory ".*": Not a directory$'):
        Store.open(tmp_path / "file" / "data")


def test_a_newer_format_is_refused_untouched(filled):
    tamper(filled, "pragma user_version = 3")
    before = listing(filled)
    with pytest.raises(SqlError, match="has format version 3"):
        Store.open(filled)
    assert listing(filled) == before


def test_another_programs_database_is_refused(tmp_path):
    tamper(tmp_path, "create table theirs (x)")
    with pytest.raises(SqlError, match="is not a Howdah catalog"):
        Store.open(tmp_path)


def test_segments_are_not_swept_when_the_catalog_is_lost(filled):
    (filled / "catalog.sqlite").unlink()
    with pytest.raises(SqlError, match="has segments, but no catalog"):
        Store.open(filled)
    assert len(list((filled / "segments").iterdir())) == 1


def test_any_flipped_byte_gives_the_right_rows_or_an_error_that_names_the_file(filled):
    (path,) = (filled / "segments").iterdir()
    sound = path.read_bytes()
    errors = 0
    with Store.open(filled, memory=0) as store:
        for offset in [*range(0, len(sound), len(sound) // 40), len(sound) - 1]:
            path.write_bytes(sound[:offset] + bytes([sound[offset] ^ 4]) + sound[offset + 1 :])
            assert path.name in check(filled)[0]
            try:
                rows = ledger.content(store, ledger.find(store))
            except SqlError as error:
                assert error.state == "XX001" and path.name in error.message
                errors += 1
            else:
                assert rows == {-1: "logged", **numbered(1, 5000)}
    assert errors >= 38


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("update log set inserted = substr(inserted, 2)", "checksum of a logged write"),
        ("update objects set definition = replace(definition, 'key', 'kez')", "of an object"),
        ("insert into deletes select * from deletes", "does not fit its segment"),
        (
            "insert into log select position + 1, table_oid, deleted, inserted, crc32 from log",
            "once",
        ),
        ("delete from objects where oid = 16384", "rows of table 16384"),
    ],
)
def test_check_finds_damage_in_the_journal(filled, sql, problem):
    assert check(filled) == []
    tamper(filled, sql)
    (found,) = check(filled)
    assert problem in found


def test_a_backup_outlasts_a_compaction_in_its_middle(filled, tmp_path, monkeypatch):
    read_whole = parquet.read_whole
    with Store.open(filled) as store:

        def read_late(*arguments):
            monkeypatch.undo()
            store.vacuum(ledger.find(store).oid)
            return read_whole(*arguments)

        monkeypatch.setattr(parquet, "read_whole", read_late)
        backup(filled, tmp_path / "copy")
    assert check(tmp_path / "copy") == []
    with Store.open(tmp_path / "copy") as copy:
        assert ledger.content(copy, ledger.find(copy)) == {-1: "logged", **numbered(1, 5000)}


def test_a_backup_refuses_a_used_target_and_a_missing_file(filled, tmp_path):
    with pytest.raises(SqlError, match="is not empty"):
        backup(filled, filled)
    next((filled / "segments").iterdir()).unlink()
    with pytest.raises(SqlError, match="could not read file"):
        backup(filled, tmp_path / "copy")
    assert list((tmp_path / "copy").iterdir()) == []
