import psycopg
import pytest

from howdah.exec.copy import block


@pytest.fixture
def howdah(dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        yield connection


@pytest.fixture
def postgresql(oracle):
    with psycopg.connect(oracle, autocommit=True) as connection:
        yield connection


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a few lines cross many borders between blocks."""
    monkeypatch.setattr(block, "BLOCK_BYTES", 16)
