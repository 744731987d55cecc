"""`--storage`: segments outside the data directory."""

import shutil
from contextlib import closing, contextmanager

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.storage.backup import backup
from howdah.storage.check import check
from howdah.storage.relocation import segments_of
from howdah.values.errors import SqlError
from tests.s3 import s3, s3_environment  # noqa: F401

FILL = "create table t as select n from generate_series(1, 200000) n; select count(*) from t"


@contextmanager
def opened(path, storage=None):
    with Store.open(path, storage=storage) as store, closing(Engine(store).connect()) as session:
        yield session, store.folder.place


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_segments_move_and_are_found_again(tmp_path, request, kind):
    storage = request.getfixturevalue("s3") if kind == "s3" else str(tmp_path / "shared")
    with opened(tmp_path / "data") as (session, inside):
        session.sql(FILL)
    with opened(tmp_path / "data", storage) as (session, outside):
        session.sql("insert into t select n + 200000 from t")
    assert (inside.names(), outside.location.startswith(storage)) == ([], True)
    with opened(tmp_path / "other", storage) as (session, _):
        session.sql(FILL)

    assert check(tmp_path / "data") == []
    backup(tmp_path / "data", tmp_path / "copy")
    for path in ("data", "copy"):
        with opened(tmp_path / path) as (session, _):
            assert session.query("select sum(n), count(*) from t") == [("80000200000", "400000")]


def test_a_move_that_fails_changes_nothing(tmp_path):
    with opened(tmp_path / "data") as (session, _):
        session.sql(FILL)
    (tmp_path / "file").touch()
    with pytest.raises(SqlError, match="could not create directory"):
        Store.open(tmp_path / "data", storage=str(tmp_path / "file"))
    with opened(tmp_path / "data") as (session, _):
        assert session.query("select max(n) from t") == [("200000",)]


def files_in(place):
    return {name: place.read(name) for name in place.names()}


def count_in(path, storage=None):
    with opened(path, storage) as (session, _):
        return session.query("select count(n) from t")[0][0]


@pytest.mark.parametrize("kind", ["folder", "s3", "elsewhere", "no owner", "link"])
def test_a_copy_leaves_the_segments_of_its_original_alone(tmp_path, request, kind):
    data, copy = tmp_path / "data", tmp_path / "copy"
    storage = request.getfixturevalue("s3") if kind == "s3" else str(tmp_path / "shared")
    if kind == "link":
        data.mkdir()
        (tmp_path / "shared").mkdir()
        (data / "segments").symlink_to(storage)
        storage = None
    with opened(data, storage) as (session, _):
        session.sql(FILL)
    shutil.copytree(data, copy, symlinks=True)
    with opened(data) as (session, original):
        session.sql("create table later as select * from t")
    if kind == "no owner":
        original.remove("owner")
    before = files_in(original)

    with opened(copy, str(tmp_path / "new") if kind == "elsewhere" else None) as (session, own):
        session.sql("delete from t where n > 150000")
        session.sql("vacuum full t")
    assert files_in(original) == before
    with opened(data) as (session, _):
        assert session.query("select count(n) from t join later using (n)") == [("200000",)]
        session.sql("drop table t")
    assert count_in(copy) == "150000"
    assert segments_of(copy).location == own.location


def test_a_renamed_directory_keeps_its_folder_and_a_restored_one_gets_another(tmp_path):
    with opened(tmp_path / "data", str(tmp_path / "shared")) as (session, first):
        session.sql(FILL)
    (tmp_path / "data").rename(tmp_path / "moved")
    shutil.copytree(tmp_path / "moved", tmp_path / "data")
    assert (count_in(tmp_path / "data"), count_in(tmp_path / "moved")) == ("200000", "200000")
    assert segments_of(tmp_path / "moved").location == first.location
    assert segments_of(tmp_path / "data").location != first.location


def test_a_copy_whose_segments_are_gone_says_so(tmp_path):
    with opened(tmp_path / "data", str(tmp_path / "shared")) as (session, _):
        session.sql(FILL)
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    assert count_in(tmp_path / "data", str(tmp_path / "new")) == "200000"
    with pytest.raises(SqlError, match="are no longer in"):
        Store.open(tmp_path / "copy")


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_sql_cannot_use_segments_as_files(tmp_path, request, kind):
    storage = request.getfixturevalue("s3") if kind == "s3" else str(tmp_path / "shared")
    with (
        Store.open(tmp_path / "data", storage=storage) as store,
        closing(Engine(store, allow_files=[storage]).connect()) as session,
    ):
        session.sql(FILL)
        for statement in (
            f"select * from read_parquet('{storage}')",
            f"select * from read_parquet('{storage}/*/*.parquet')",
            f"copy t to '{store.folder.place.location}/owner'",
        ):
            with pytest.raises(SqlError, match="permission denied for file"):
                session.sql(statement)
