"""A data directory that an earlier release wrote opens, reads the same, and takes writes."""

import shutil
from pathlib import Path

import psycopg
import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.server import ServerOptions, running
from howdah.storage.check import check
from howdah.storage.journal import FORMAT_VERSION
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
