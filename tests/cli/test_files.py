"""`howdah sql`, `import`, `export`, and `serve` with files."""

import json
import os
import signal
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from tests.server.process import served

CSV = "zip,price\n08123,1.50\n10115,\n"


def test_sql_answers_in_three_forms_and_keeps_nothing(howdah):
    Path("t.csv").write_text(CSV)
    assert howdah("sql", "table t", "t.csv", "--csv") == (0, CSV)
    assert json.loads(howdah("sql", "table t", "t.csv", "--json")[1]) == [
        {"zip": "08123", "price": 1.5},
        {"zip": "10115", "price": None},
    ]
    assert " 08123 |  1.50\n" in howdah("sql", "table t", "t.csv")[1]
    assert howdah("sql", "table absent", "t.csv")[0] == 1
    assert [each.name for each in Path().iterdir()] == ["t.csv"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_what_is_exported_imports_as_it_was(howdah, name):
    Path("t.csv").write_text(CSV)
    assert howdah("import", "t.csv")[1].startswith(
        "Imported 2 rows into t (zip text, price numeric"
    )
    assert howdah("export", "t", name)[0] == 0
    assert howdah("import", name)[0] == 0
    assert howdah("sql", "table out", "--csv") == (0, CSV)


def test_an_import_is_all_or_nothing(howdah):
    pyarrow.feather.write_feather(pa.table({"n": [1]}), "t.arrow")
    Path("good.csv").write_text("n\n2\n")
    Path("bad.csv").write_text("n\n3\nfour\n")
    assert howdah("import", "t.arrow")[0] == 0
    status, said = howdah("import", "good.csv", "bad.csv", "--table", "t", "--append")
    assert (status, 'line 3, column "n"' in said) == (1, True)
    status, said = howdah("import", "good.csv", "--table", "t")
    assert (status, "--append" in said) == (1, True)
    assert howdah("sql", "table t", "--csv") == (0, "n\n1\n")


def test_serve_makes_tables_of_files_folders_and_patterns(howdah, tmp_path):
    pq.write_table(pa.table({"n": [1]}), "sales.parquet")
    for path in ("exports/a.csv", "exports/b.csv", "logs/1.csv", "logs/2.csv"):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text("other\nx\n" if path.endswith("b.csv") else CSV)
    arguments = "sales.parquet", "exports/", "logs/*.csv"
    with served(*arguments, data=tmp_path / "data") as (dsn, _), psycopg.connect(dsn) as connection:
        counts = ", ".join(f"(select count(*) from {it})" for it in ("sales", "a", "b", "logs"))
        assert connection.execute(f"select {counts}").fetchall() == [(1, 2, 1, 4)]
        # The server holds the directory, so the command goes through it.
        assert howdah("import", "logs/1.csv", "--table", "kept", "--data", "data")[0] == 0
        assert connection.execute("select count(*) from kept").fetchall() == [(2,)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("select * from read_csv('logs/1.csv')")


def test_served_files_keep_their_grants_through_sighup_and_other_commands(howdah, tmp_path):
    Path("t.csv").write_text(CSV)
    with served("t.csv", data=tmp_path / "data") as (dsn, pid), psycopg.connect(dsn) as connection:
        os.kill(pid, signal.SIGHUP)
        connection.execute("create user bi; grant select on t to bi")
    assert howdah("export", "select 1", "out.csv", "--data", "data")[0] == 0
    Path("t.csv").write_text("other\nx\n")
    answer = howdah("sql", "set role bi; table t", "t.csv", "--data", "data", "--csv")
    assert answer == (0, "other\nx\n")


def test_values_are_never_taken_for_commands(howdah):
    assert howdah("sql", r"select '\.' a", "--csv") == (0, 'a\n"\\."\n')
    assert howdah("sql", r"select e'\x1b[2J\r' a")[1].splitlines()[2] == r" \x1b[2J\r"
    assert r'"\x1b[2J"' in howdah("sql", r"select e'\x1b[2J'::int")[1]
