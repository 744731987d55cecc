"""A scan of more than the cache holds does not push out what its next run needs."""

from contextlib import closing

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.storage.files import FileSegment

SEGMENTS, ROWS = 10, 100_000


@pytest.mark.parametrize(("first", "fits"), [(2**40, False), (0, True)], ids=["wide", "packed"])
def test_only_what_does_not_fit_is_read_again(tmp_path, monkeypatch, first, fits):
    monkeypatch.setattr("howdah.exec.transactions.rows.SEGMENT_ROWS", ROWS)
    monkeypatch.setattr("howdah.storage.compaction.SEGMENT_ROWS", ROWS)
    monkeypatch.setattr("howdah.storage.memory.Budget.cache", 8 * ROWS * 8)
    loaded, load = [], FileSegment._load
    monkeypatch.setattr(FileSegment, "_load", lambda *given: loaded.append(given) or load(*given))
    with Store.open(tmp_path) as store, closing(Engine(store).connect()) as session:
        session.sql("create table t (n bigint)")
        for _ in range(SEGMENTS):
            session.sql(f"insert into t select {first} + generate_series(1, {ROWS})")
        for _ in range(3):
            loaded.clear()
            assert session.query("select sum(n % 2) from t") == [(str(SEGMENTS * ROWS // 2),)]
    again = len({segment.name for segment, _ in loaded})
    assert again == 0 if fits else 0 < again <= SEGMENTS // 2
