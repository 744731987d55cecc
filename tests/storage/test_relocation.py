"""`--storage`: segments outside the data directory."""

from contextlib import closing, contextmanager

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.storage.backup import backup
from howdah.storage.check import check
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
