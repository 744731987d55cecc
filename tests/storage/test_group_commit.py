"""Commits that wait together are written once, and succeed or fail together."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from howdah.exec.transactions import Store
from howdah.values.errors import SqlError, SqlState
from tests.storage import ledger


def together(store, table):
    """Four commits, each of which replaces one row by another."""
    with ThreadPoolExecutor(4) as pool, store.commit_lock:
        commits = [pool.submit(ledger.commit, store, table, {10 + n: "new"}, [n]) for n in range(4)]
        while len(store.waiting_commits) < 4 and not any(each.done() for each in commits):
            time.sleep(0.001)
    return [each.exception() for each in commits]


def test_they_share_one_write_and_each_is_seen_and_recovered(tmp_path, monkeypatch):
    with Store.open(tmp_path) as store:
        ledger.commit(store, table := ledger.create(store), ledger.numbered(0, 5))
        earlier, commit, writes = ledger.begin(store), store.journal.commit, []
        assert len(ledger.read(earlier.snapshot.pieces(table))) == 5
        monkeypatch.setattr(store.journal, "commit", lambda it: (writes.append(it), commit(it)))
        assert (together(store, table), len(writes)) == ([None] * 4, 1)
        for key in range(4):
            with pytest.raises(SqlError, match="concurrent update"):
                ledger.delete(earlier, table, {key})
    with Store.open(tmp_path) as store:
        assert sorted(ledger.content(store, ledger.find(store))) == [4, 10, 11, 12, 13]


def test_a_failed_write_fails_each_of_them(store, monkeypatch):
    def refuse(_):
        raise SqlError(SqlState.DISK_FULL, "no room")

    ledger.commit(store, table := ledger.create(store), ledger.numbered(0, 5))
    with monkeypatch.context() as patch:
        patch.setattr(store.journal, "commit", refuse)
        assert [each.state for each in together(store, table)] == ["53100"] * 4
    assert ledger.content(store, table) == ledger.numbered(0, 5)
    assert together(store, table) == [None] * 4
