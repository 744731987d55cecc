"""Key files find what a plain search finds, however they are merged and whatever has gone since."""

import errno
import itertools
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.storage import files, key_files, parquet
from howdah.storage.cache import Cache
from howdah.storage.key_files import KeyFile, KeyFolder
from howdah.storage.keys import IndexName, KeyIndex
from howdah.storage.segment import Segment
from howdah.values.errors import SqlError
from tests.storage.test_faults import Proxy, Saboteur

NAME = IndexName((1,), "")


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(key_files, "_WINDOW_PAGES", 4)
    monkeypatch.setattr(files, "_KEY_FILE_ROWS", 100)
    monkeypatch.setattr(parquet, "_ROW_GROUP_ROWS", 256)


@pytest.mark.parametrize("spread", [3, 2000, 2**63])
@pytest.mark.parametrize("count", [1, 20, 3000])
def test_a_merged_file_has_every_match_of_the_members_that_it_kept(tmp_path, spread, count):
    random, folder = np.random.default_rng(count), KeyFolder(tmp_path / "keys", Cache(1 << 20))
    sizes = {"a": 1, "b": 256, "empty": 0, "gone": 700, "c": 1500, "d": 2048}
    codes = {name: random.integers(-spread, spread, size) for name, size in sizes.items()}
    single = {
        name: KeyFile.written(folder, NAME, [name], [KeyIndex.of(each, np.arange(len(each)))])
        for name, each in codes.items()
    }
    first = KeyFile.merged(folder, {single[it]: [it] for it in ("a", "gone", "empty", "c")})
    merged = KeyFile.merged(folder, {single["b"]: ["b"], first: ["c", "a"], single["d"]: ["d"]})
    present = random.choice(np.concatenate(list(codes.values())), count)
    wanted = np.unique(np.append(present, random.integers(-spread, spread, count - 1)))
    found = merged.find(KeyIndex(wanted, np.arange(len(wanted))))
    assert sorted(
        (name, *pair)
        for name, which, rows in found
        for pair in zip(rows, wanted[which], strict=True)
    ) == [
        (name, row, codes[name][row])
        for name in "abcd"
        for row in np.isin(codes[name], wanted).nonzero()[0]
    ]
    del single, first, found
    assert len(list(folder.path.iterdir())) == 2


def test_a_filter_lets_few_absent_keys_through(tmp_path):
    codes = np.arange(0, 2048, 2)
    file = KeyFile.written(KeyFolder(tmp_path, Cache(0)), NAME, ["a"], [KeyIndex(codes, codes)])
    assert file._may_have(0, codes).all()
    assert file._may_have(0, codes + 1).mean() < 0.02


@pytest.fixture
def loaded(store, monkeypatch):
    monkeypatch.setattr(store.maintenance, "consider", lambda *_, **__: None)
    with Engine(store).connect() as session:
        session.sql("create table t (id uuid primary key, n int unique, amount numeric)")
        for start in range(0, 25_000, 5000):
            session.sql(
                "insert into t select md5(g::text)::uuid, g, g * 0.5 "
                f"from generate_series({start}, {start + 4999}) g"
            )
        store.folder.cache.clear()
        yield session


def amount(session, n):
    return session.query(f"select amount from t where id = md5('{n}')::uuid")


def test_keys_hold_through_merges_deletes_and_compaction(store, loaded):
    assert len(list((store.path / "indexes").iterdir())) == 2, "four segments share one file"
    with Engine(store).connect() as earlier:
        earlier.sql("begin isolation level repeatable read; select 1")
        loaded.sql("delete from t where n between 4990 and 5010")
        for _ in range(2):
            for n in (0, 4989, 12_345, 24_999):
                assert amount(loaded, n) == [(f"{n * 0.5}",)]
                with pytest.raises(SqlError, match="t_pkey"):
                    loaded.sql(f"insert into t values (md5('{n}')::uuid)")
            assert (amount(loaded, 5000), amount(earlier, 5000)) == ([], [("2500.0",)])
            loaded.sql("vacuum t")
    assert loaded.query(
        "with added as (insert into t select md5(g::text)::uuid from generate_series(0, 25009) g "
        "on conflict do nothing returning 1) select count(*) from added"
    ) == [("31",)]


def test_a_lookup_reads_only_the_row_groups_that_it_needs(store, loaded, monkeypatch):
    read, sizes = parquet.SegmentReader.read, []
    amount(loaded, 1)

    def counted(*arguments):
        sizes.append(len(column := read(*arguments)))
        return column

    monkeypatch.setattr(parquet.SegmentReader, "read", counted)
    store.folder.cache.clear()
    assert amount(loaded, 7777) == [("3888.5",)]
    assert sizes == [256, 256]


def test_damage_to_a_row_group_fails_only_the_lookups_that_need_it(store, loaded):
    [version] = store.state.tables.values()
    manifest = version.view.data.settled[0].segment.manifest
    with open(store.path / "segments" / manifest.file, "r+b") as file:
        file.seek(manifest.layout.columns[3].in_group(1).ranges[0][0])
        file.write(b"junk")
    assert amount(loaded, 255) == [("127.5",)]
    with pytest.raises(SqlError, match="checksum does not match"):
        amount(loaded, 256)


def test_keys_are_still_found_on_a_full_disk(loaded, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(key_files, "open", full, raising=False)
    assert amount(loaded, 24_000) == [("12000.0",)]
    assert loaded.query("select amount from t where n = 3") == [("1.5",)]


@contextmanager
def opened(path):
    with Store.open(path) as store, Engine(store).connect() as session:
        yield session


def add_names(session, start, stop):
    """How many of these names were new."""
    session.sql("begin")
    [(count,)] = session.query(
        "with added as (insert into t select md5(g::text), md5(g::text) from "
        f"generate_series({start}, {stop - 1}) g on conflict do nothing returning 1) "
        "select count(*) from added"
    )
    session.sql("rollback")
    return int(count)


@pytest.fixture
def stopped(tmp_path):
    """A directory with a key file for each of two indexes."""
    with opened(tmp_path) as session:
        session.sql("create table t (name text unique, mail text)")
        session.sql(
            "insert into t select md5(g::text), md5(g::text) from generate_series(0, 999) g"
        )
        session.sql("vacuum t")
        session.sql("create unique index on t (lower(mail))")
        assert add_names(session, 900, 1100) == 100
    return tmp_path


@pytest.fixture
def built(monkeypatch):
    index_keys, sizes = Segment.index_keys, []

    def counted(segment, definition):
        sizes.extend([segment.row_count] * bool(segment.name))
        return index_keys(segment, definition)

    monkeypatch.setattr(Segment, "index_keys", counted)
    return sizes


def test_key_files_outlast_a_restart_until_their_index_or_their_release_goes(
    stopped, built, monkeypatch
):
    with opened(stopped) as session:
        assert (add_names(session, 900, 1100), built) == (100, [])
        session.sql("drop index t_lower_idx")
    with opened(stopped) as session:
        assert len(list((stopped / "indexes").iterdir())) == 2
    monkeypatch.setattr(key_files, "_release", lambda: "a later one")
    with opened(stopped) as session:
        assert (add_names(session, 900, 1100), built) == (100, [1000])


def test_an_index_is_not_taken_for_another_that_had_its_name_and_oid(stopped):
    with opened(stopped) as session:
        session.sql("drop index t_lower_idx")
        session.sql("begin; create unique index i on t (reverse(mail))")
        session.sql("insert into t values ('new', 'new'); rollback")
    with opened(stopped) as session:
        session.sql("create unique index i on t (upper(mail))")
        with pytest.raises(SqlError, match="duplicate key"):
            session.sql("insert into t values ('new', md5('7'))")


@pytest.mark.parametrize("suffix", ["", ".filter"])
@pytest.mark.parametrize("damage", ["zeros", "end", "cut", "gone"])
def test_a_damaged_key_file_is_built_again(stopped, built, suffix, damage):
    for path in (it for it in (stopped / "indexes").iterdir() if it.suffix == suffix):
        data = path.read_bytes()
        changed = {"zeros": bytes(999) + data[999:], "end": data[:-20] + b"x" * 9 + data[-11:]}
        path.write_bytes(changed.get(damage, data[:512]))
        if damage == "gone":
            path.unlink()
    with opened(stopped) as session:
        assert (add_names(session, 0, 1100), built) == (100, [1000, 1000])
        for path in (stopped / "indexes").iterdir():
            path.write_bytes(b"while it is open")
        assert add_names(session, 0, 1100) == 100


def test_a_failure_at_any_write_of_a_key_file_changes_no_answer(stopped, monkeypatch):
    for countdown in itertools.count():
        shutil.rmtree(stopped / "indexes")
        saboteur = Saboteur(countdown)

        def failing(operation, saboteur=saboteur):
            return saboteur.before(operation, lambda: OSError(errno.EIO, "injected"))

        @contextmanager
        def sabotaged(*arguments, failing=failing):
            with failing(open)(*arguments) as file:
                yield Proxy(file, write=failing(file.write))

        with opened(stopped) as session, monkeypatch.context() as patch:
            patch.setattr(key_files, "open", sabotaged, raising=False)
            assert add_names(session, 990, 1010) == 10
        assert len(list((stopped / "indexes").iterdir())) % 2 == 0
        if not saboteur.has_struck:
            break
    assert countdown >= 10
