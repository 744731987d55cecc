"""The fixtures that every folder shares."""

import gc
import os
import secrets

import psycopg
import pytest
from hypothesis import settings

from tests.sql.script import empty_database

os.environ["HOWDAH_CHECK_PLANS"] = "1"
os.environ["HOWDAH_CHECKED"] = "1"

settings.register_profile("repeatable", derandomize=True)
settings.register_profile("explore", derandomize=False)
settings.load_profile("repeatable")


def pytest_collection_finish():
    """Collect garbage as seldom as the server does. It would take a tenth of the time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    from howdah.exec.transactions.store import Store

    store = Store.open(tmp_path_factory.mktemp("shared") / "data")
    yield store
    store.close()


@pytest.fixture(scope="session")
def shared_server(shared_store):
    from howdah.exec.session import Engine
    from howdah.server import ServerOptions, running

    with running(Engine(shared_store), ServerOptions(port=0, trust=True)) as port:
        yield f"postgresql://postgres@127.0.0.1:{port}/postgres"


@pytest.fixture
def dsn(shared_server):
    with empty_database(shared_server) as dsn:
        yield dsn


@pytest.fixture
def session(shared_store):
    from howdah.exec.session import Engine

    engine, name = Engine(shared_store), f"test_{secrets.token_hex(4)}"
    admin = engine.connect(database="postgres", user="postgres")
    admin.sql(f"create database {name}")
    session = engine.connect(database=name, user="postgres")
    yield session
    session.close()
    admin.sql(f"drop database {name}")
    admin.close()


@pytest.fixture
def oracle():
    if "HOWDAH_ORACLE" not in os.environ:
        pytest.skip("set HOWDAH_ORACLE to the DSN of a PostgreSQL 18 server")
    with empty_database(os.environ["HOWDAH_ORACLE"]) as dsn:
        yield dsn
        # While it waits to make a slot, a sender outlives its client and keeps the database.
        with psycopg.connect(dsn, autocommit=True) as connection:
            connection.execute("""
                select pg_terminate_backend(pid, 30000) from pg_stat_activity
                where datname = current_database() and backend_type = 'walsender'""")
