"""A failure at each write and sync in turn loses no commit and leaves half of none."""

import errno
import itertools
import os
import sqlite3
from pathlib import Path

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store, commit, maintenance
from howdah.storage import disk
from howdah.storage.backup import backup
from howdah.storage.check import check
from howdah.storage.reserve import RESERVE_FILE
from howdah.values.errors import SqlError
from tests.storage import ledger
from tests.storage.ledger import numbered


class Saboteur:
    """Lets `countdown` operations pass, and fails the next, and its retries until `recover`."""

    def __init__(self, countdown):
        self.countdown = countdown
        self.has_struck = False

    def recover(self):
        if self.has_struck:
            self.countdown = -2

    def before(self, operation, error):
        def sabotaged(*arguments):
            if self.countdown != -1:
                self.countdown -= 1
            if self.countdown == -1:
                self.has_struck = True
                raise error()
            return operation(*arguments)

        return sabotaged


class Proxy:
    def __init__(self, target, **replacements):
        self.target = target
        vars(self).update(replacements)

    def __getattr__(self, name):
        return getattr(self.target, name)


def sabotage_files(patch, saboteur, number):
    def error():
        return OSError(number, os.strerror(number))

    calls = {name: saboteur.before(getattr(os, name), error) for name in ("open", "write", "fsync")}
    patch.setattr(disk, "os", Proxy(os, **calls))
    patch.setattr(Path, "rename", saboteur.before(Path.rename, error))


def sabotage_journal(patch, saboteur, store, code):
    def error():
        failure = sqlite3.OperationalError("injected")
        failure.sqlite_errorcode = code
        return failure

    real = store.journal._connection
    execute = saboteur.before(real.execute, error)
    patch.setattr(store.journal, "_connection", Proxy(real, execute=execute))


STEPS = [
    (numbered(0, 30), ()),
    ({100: "small"}, [1, 2]),
    "vacuum",
    (numbered(30, 60), [100, 3]),
    ({}, range(30, 60)),
]


@pytest.mark.parametrize(
    ("number", "code", "state"),
    [(errno.ENOSPC, sqlite3.SQLITE_FULL, "53100"), (errno.EIO, sqlite3.SQLITE_IOERR, "58030")],
)
def test_each_failure_is_reported_and_changes_nothing(tmp_path, monkeypatch, number, code, state):
    monkeypatch.setattr(commit, "_LOG_ROWS", 10)
    monkeypatch.setattr(maintenance.Maintenance, "consider", lambda *_, **__: None)
    for countdown in itertools.count():
        saboteur, model, states = Saboteur(countdown), {}, []
        path = tmp_path / str(countdown)
        with Store.open(path) as store, monkeypatch.context() as patch:
            table = ledger.create(store)
            sabotage_files(patch, saboteur, number)
            sabotage_journal(patch, saboteur, store, code)
            for step in STEPS:
                try:
                    if step == "vacuum":
                        store.vacuum(table.oid)
                    else:
                        ledger.commit(store, table, *step)
                        model = {k: v for k, v in model.items() if k not in step[1]} | step[0]
                except SqlError as error:
                    states.append(error.state)
                saboteur.recover()
                assert ledger.content(store, table) == model
        assert states == [state] * saboteur.has_struck
        with Store.open(path) as store:
            assert ledger.content(store, ledger.find(store)) == model
            assert set(ledger.files(store)) == store.journal.files()
        if not saboteur.has_struck:
            break
    assert countdown >= 38, "the sabotage no longer reaches the writes"


def test_a_journal_that_really_is_full_gives_53100_and_recovers(store):
    table, connection = ledger.create(store), store.journal._connection
    ledger.commit(store, table, {1: "before"})
    connection.execute("pragma max_page_count = 1")
    with pytest.raises(SqlError) as caught:
        ledger.commit(store, table, {2: "x" * 100_000}, deleting=[1])
    assert caught.value.state == "53100"
    connection.execute("pragma max_page_count = 100000")
    ledger.commit(store, table, {3: "after"})
    assert ledger.content(store, table) == {1: "before", 3: "after"}
    assert check(store.path) == []


def test_a_backup_that_fails_anywhere_leaves_no_data_directory(store, tmp_path, monkeypatch):
    ledger.commit(store, ledger.create(store), numbered(0, 5000))
    for countdown in itertools.count():
        with monkeypatch.context() as patch:
            sabotage_files(patch, Saboteur(countdown), errno.ENOSPC)
            try:
                backup(store.path, tmp_path / "copy")
                break
            except SqlError as error:
                assert error.state == "53100"
                assert list((tmp_path / "copy").iterdir()) == []
    assert countdown > 10
    assert check(tmp_path / "copy") == []


@pytest.mark.skipif(not hasattr(os, "posix_fallocate"), reason="the system sets no room aside")
@pytest.mark.parametrize("removal", ["drop table t", "truncate t"])
def test_a_session_can_read_and_make_room_on_a_full_disk(tmp_path, monkeypatch, removal):
    with Store.open(tmp_path) as store, Engine(store).connect() as session:
        session.sql("create table t (id serial, n int); insert into t values (0, 0)")
        real, reserve = store.journal._connection, tmp_path / RESERVE_FILE

        def execute(*arguments):
            if reserve.exists():
                failure = sqlite3.OperationalError("database or disk is full")
                failure.sqlite_errorcode = sqlite3.SQLITE_FULL
                raise failure
            return real.execute(*arguments)

        monkeypatch.setattr(store.journal, "_connection", Proxy(real, execute=execute))
        with pytest.raises(SqlError, match="disk is full"):
            session.sql("insert into t (n) values (1)")
        assert session.query("select count(*) from t") == [("1",)]
        session.sql(removal)
        assert reserve.stat().st_size
