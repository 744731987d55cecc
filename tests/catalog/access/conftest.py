"""A store with two users and a table that neither may read."""

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store


@pytest.fixture
def engine(tmp_path):
    with Store.open(tmp_path / "data") as store:
        yield Engine(store)


@pytest.fixture
def admin(engine):
    with engine.connect() as session:
        session.sql("""
            create user ann; create user bob;
            create table pay (id int primary key, secret text unique, n int check (n > 0));
            insert into pay values (1, 'hush', 1), (2, '7', 1)
        """)
        yield session


@pytest.fixture
def ann(engine, admin):
    with engine.connect(user="ann") as session:
        yield session
