"""Howdah gives the answers that were recorded from PostgreSQL."""

from pathlib import Path

import psycopg
import pytest

from tests.exec.operators import modes
from tests.sql import script

FILES = sorted(Path(__file__).parent.glob("*.test"))
WITH_SPILLS = ("joins", "executor", "subqueries")


def differences(dsn, path, *setup):
    with psycopg.connect(dsn, autocommit=True) as connection:
        for statement in setup:
            connection.execute(statement)
        report = ""
        for sql, recorded in script.read(path):
            if (got := script.answer(connection, sql)) != recorded:
                message = connection.pgconn.error_message.decode()
                report += f"{sql}\n-- recorded:\n{recorded}\n-- got:\n{got}\n{message}\n"
        return report


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_as_a_user_runs_it(dsn, path):
    if report := differences(dsn, path):
        pytest.fail(report, pytrace=False)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_without_rules_and_compiled(dsn, path, monkeypatch):
    modes.enter(modes.COMPILED, monkeypatch)
    if report := differences(dsn, path, "set howdah.disabled_rules = 'all'"):
        pytest.fail(report, pytrace=False)


@pytest.mark.parametrize(
    "path", [it for it in FILES if it.stem.startswith(WITH_SPILLS)], ids=lambda path: path.stem
)
def test_with_spills(dsn, path, monkeypatch):
    modes.enter(modes.SPILLING, monkeypatch)
    if report := differences(dsn, path):
        pytest.fail(report, pytrace=False)
