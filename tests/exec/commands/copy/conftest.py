import psycopg
import pytest

from howdah.formats.copy import binary_reader, text_reader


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
    monkeypatch.setattr(text_reader, "BLOCK_BYTES", 16)
    monkeypatch.setattr(binary_reader, "BLOCK_BYTES", 200)
