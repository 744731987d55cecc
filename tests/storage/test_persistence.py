"""What is committed comes back after a restart, through folds and compactions."""

import random
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from howdah.catalog.objects import ROW_ID, Attribute
from howdah.exec.transactions import Store, rows
from howdah.storage import compaction, files
from howdah.storage.check import check
from howdah.values.types import INT4
from tests.storage import ledger
from tests.storage.ledger import numbered


def test_small_writes_make_no_file_and_survive_a_restart(tmp_path):
    with Store.open(tmp_path) as store:
        table = ledger.create(store)
        for key in range(40):
            ledger.commit(store, table, {key: f"note {key}"}, deleting=[key - 5])
        assert ledger.files(store) == []
    with Store.open(tmp_path) as store:
        assert ledger.content(store, ledger.find(store)) == numbered(35, 40)


def test_a_large_write_is_a_file_that_other_tools_read(store):
    ledger.commit(store, ledger.create(store), numbered(0, 5000))
    (name,) = ledger.files(store)
    data = pq.read_table(store.folder.place.path / name)
    assert data.column_names == ["row_id", "c1", "c2"]
    assert data["c1"].to_pylist() == list(range(5000))


def test_a_load_spills_as_it_goes_and_a_rollback_removes_its_files(store, monkeypatch):
    monkeypatch.setattr(rows, "SEGMENT_ROWS", 100)
    table, transaction = ledger.create(store), ledger.begin(store)
    for start in range(0, 600, 60):
        ledger.insert(transaction, table, numbered(start, start + 60))
    assert len(ledger.files(store)) == 5
    transaction.rollback()
    assert ledger.files(store) == []


def test_files_that_no_commit_names_are_swept_at_the_start(tmp_path):
    Store.open(tmp_path).close()
    (tmp_path / "segments" / "16384-00.parquet").write_bytes(b"half a file")
    with Store.open(tmp_path) as store:
        assert ledger.files(store) == []


def test_a_replaced_file_lasts_as_long_as_a_snapshot_needs_it(store):
    table = ledger.create(store)
    ledger.commit(store, table, numbered(0, 5000))
    snapshot = ledger.begin(store).snapshot
    ledger.commit(store, table, deleting=range(100))
    store.vacuum(table.oid)
    assert len(ledger.files(store)) == 2
    assert len(ledger.read(snapshot.pieces(table))) == 5000
    del snapshot
    assert len(ledger.files(store)) == 1
    assert ledger.content(store, table) == numbered(100, 5000)


def test_row_ids_survive_compaction(store):
    table = ledger.create(store)
    ledger.commit(store, table, numbered(0, 5000))
    ledger.commit(store, table, numbered(5000, 5010), deleting=range(0, 5000, 7))
    before = sorted(ledger.read(ledger.begin(store).snapshot.pieces(table), [ROW_ID, 1]))
    store.vacuum(table.oid)
    assert sorted(ledger.read(ledger.begin(store).snapshot.pieces(table), [ROW_ID, 1])) == before


def test_writes_during_a_compaction_are_kept(tmp_path, monkeypatch):
    with Store.open(tmp_path) as store:
        table = ledger.create(store)
        ledger.commit(store, table, numbered(0, 5000))
        ledger.commit(store, table, numbered(5000, 5010), deleting=range(10))
        write = store.folder.write

        def write_slowly(*arguments):
            monkeypatch.undo()
            ledger.commit(store, table, {-1: "late"}, deleting=[10, 11, 5009])
            return write(*arguments)

        monkeypatch.setattr(store.folder, "write", write_slowly)
        store.vacuum(table.oid)
    with Store.open(tmp_path) as store:
        assert ledger.content(store, ledger.find(store)) == {-1: "late", **numbered(12, 5009)}


def test_an_added_column_needs_no_rewrite_and_a_dropped_one_reads_as_null(store):
    table = ledger.create(store)
    ledger.commit(store, table, numbered(0, 5000))
    before = ledger.files(store)
    added = (Attribute(3, "plain", INT4), Attribute(4, "filled", INT4, missing=7))
    table = replace(table, columns=(table.columns[0], *added), last_column_id=4)
    transaction = ledger.begin(store)
    transaction.put(table)
    transaction.commit()
    (piece,) = ledger.begin(store).snapshot.pieces(table)
    assert ledger.read([piece], [1, 2, 3, 4])[9] == (9, None, None, 7)
    assert piece.statistics.columns[3].null_count == 5000
    assert piece.statistics.columns[4].maximum == 7
    assert ledger.files(store) == before


def test_dropping_a_table_removes_its_files_and_its_log(store):
    table = ledger.create(store)
    ledger.commit(store, table, numbered(0, 5000))
    ledger.commit(store, table, {-1: "logged"})
    transaction = ledger.begin(store)
    transaction.drop(table.oid)
    transaction.commit()
    assert ledger.files(store) == []
    assert store.journal.log_lengths() == {}


def test_repeated_folds_leave_few_files(store):
    table = ledger.create(store)
    for start in range(0, 640, 10):
        ledger.commit(store, table, numbered(start, start + 10))
        store.maintenance.tidy(table.oid, thorough=False)
        assert len(ledger.files(store)) <= 5
    assert store.journal.log_lengths() == {}
    assert ledger.content(store, table) == numbered(0, 640)


@pytest.mark.parametrize("seed", range(3))
def test_random_histories_agree_with_a_dictionary(tmp_path, monkeypatch, seed):
    for module in (files, rows, compaction):
        monkeypatch.setattr(module, "SEGMENT_ROWS", 64)
    monkeypatch.setattr("howdah.exec.transactions.commit._LOG_ROWS", 8)
    monkeypatch.setattr("howdah.exec.transactions.maintenance._BACKLOG", 4)
    chance = random.Random(seed)
    committed, last_key = {}, 0
    for round in range(5):
        with Store.open(tmp_path) as store:
            table = ledger.find(store) if round else ledger.create(store)
            for _ in range(15):
                assert ledger.content(store, table) == committed
                transaction, model = ledger.begin(store), dict(committed)
                savepoint, saved = transaction.savepoint(), dict(model)
                for _ in range(chance.randrange(6)):
                    transaction.start_statement(lambda: None)
                    match chance.choices("idsrt", [8, 6, 2, 1, 0.2])[0]:
                        case "i":
                            new = numbered(
                                last_key, last_key := last_key + chance.choice([1, 3, 40])
                            )
                            ledger.insert(transaction, table, new)
                            model |= new
                        case "d":
                            keys = set(chance.sample(sorted(model), len(model) // 6))
                            ledger.delete(transaction, table, keys)
                            model = {key: model[key] for key in model.keys() - keys}
                        case "s":
                            savepoint, saved = transaction.savepoint(), dict(model)
                        case "r":
                            transaction.rollback_to(savepoint)
                            model = dict(saved)
                        case "t":
                            transaction.truncate(table)
                            model = {}
                    assert dict(ledger.read(transaction.snapshot.pieces(table))) == model
                if chance.random() < 0.8:
                    transaction.commit()
                    committed = model
                transaction.rollback()
        assert check(tmp_path) == []


def test_what_a_piece_remembers_lasts_while_its_rows_are_the_same(store):
    table = ledger.create(store)
    ledger.commit(store, table, numbered(0, 5000))

    def piece():
        return ledger.begin(store).snapshot.pieces(table)[0]

    store.folder.cache.clear()
    piece().remember("narrow", "form", 100)
    ledger.commit(store, table, {-1: "elsewhere"})
    assert (piece().recall("narrow"), store.folder.cache.used) == ("form", 100)
    ledger.commit(store, table, deleting=[5])
    assert piece().recall("narrow") is None
    assert piece().undeleted[0].recall("narrow") == "form"
