"""`howdah sql`, `import`, `export`, and `serve` with files."""

import json
import os
import signal
import sys
from datetime import datetime
from pathlib import Path

import openpyxl
import psycopg
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from howdah.formats.text import delimited, records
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


@pytest.mark.parametrize(
    ("last", "types", "first", "passes"),
    [
        ("7,NA,01/02/2024,", "n bigint, m numeric, d date", "1,1.500,2024-02-13", 1),
        ("007,2,01/02/2024,", "n text, m numeric, d date", "1,1.500,2024-02-13", 2),
        ('7,"1.000,5",01/02/2024,', "n bigint, m numeric, d date", "1,1500,2024-02-13", 2),
        ("7,2,soon,", "n bigint, m numeric, d text", "1,1.500,13/02/2024", 2),
        ("7,2,01/02/2024,x", "n bigint, m numeric, d date, column4 text", "1,1.500,2024-02-13,", 2),
    ],
)
def test_a_csv_is_parsed_once_unless_a_late_row_changes_its_reading(
    howdah, monkeypatch, last, types, first, passes
):
    monkeypatch.setattr(records, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(delimited, "_SAMPLE_CHARACTERS", 100)
    ends, parse_last = [], delimited.DelimitedFile._last
    monkeypatch.setattr(
        delimited.DelimitedFile, "_last", lambda *it: ends.append(1) or parse_last(*it)
    )
    Path("t.csv").write_text("n,m,d,\n" + "1,1.500,13/02/2024,\n" * 99 + last + "\n")
    status, said = howdah("import", "t.csv")
    assert (status, said.splitlines()[0]) == (0, f"Imported 100 rows into t ({types}).")
    assert (min(len(ends), 2), "ERROR" in said) == (passes, False)
    assert howdah("sql", "table t", "--csv")[1].splitlines()[1] == first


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


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.xz", "out.jsonl"])
def test_nulls_and_spaces_of_one_column_survive_an_export(howdah, name):
    Path("t.csv").write_text("n\n1\n")
    howdah("import", "t.csv")
    query = """select unnest(array['a@x', null, '', '  b ', 'c "d", ', null]) v"""
    assert howdah("export", query, name) == (0, f'Wrote 6 rows to "{name}".\n')
    assert howdah("import", name)[0] == 0
    assert howdah("sql", "table out", "--csv") == howdah("sql", query, "--csv")


def test_json_lines_are_written_in_order(howdah):
    Path("t.csv").write_text("n\n2\n3\n1\n")
    howdah("import", "t.csv")
    query = r"""select n, E'{"a":\n"\\\\"}'::json j, 1.50 exported from t order by n desc"""
    assert howdah("export", query, "-", "--format", "json")[1].splitlines() == [
        f'{{"n":{n},"j":{{"a": "\\\\"}},"exported":1.50}}' for n in (3, 2, 1)
    ]
    assert howdah("export", "select 1 a, 2 a", "f.jsonl")[0] == 1


def test_a_workbook_keeps_text_as_text_and_every_digit(howdah):
    Path("t.csv").write_text("n\n1\n")
    howdah("import", "t.csv")
    cells = {
        "'=1+1'": "=1+1",
        "'02134'": "02134",
        "'<r><b/></r>'": "<r><b/></r>",
        "1234.50": 1234.5,
        "1234567890123456789": "1234567890123456789",
        "'NaN'::float8": "NaN",
        "true": True,
        "null::int": None,
        "date '2024-02-29'": datetime(2024, 2, 29),
        "date '1850-01-01'": "1850-01-01",
        "timestamp '2024-02-29 01:02:03.000004'": "2024-02-29 01:02:03.000004",
    }
    assert howdah("export", f"select {', '.join(cells)}", "f.xlsx")[0] == 0
    row = openpyxl.load_workbook("f.xlsx").active[2]
    assert ([each.value for each in row], row[0].data_type) == ([*cells.values()], "s")
    status, said = howdah("export", "select repeat('x', 40000) long", "g.xlsx")
    assert (status, "32,767" in said, Path("g.xlsx").exists()) == (1, True, False)


def test_an_append_rounds_nothing(howdah):
    Path("t.csv").write_text("zip\n1\n")
    howdah("import", "t.csv")
    howdah("sql", "alter table t add price numeric(10, 2), add day date")
    for text in ("zip\n02134\n", "price\n0.0049\n", "day\n2024-01-01 10:00\n"):
        Path("more.csv").write_text(text)
        status, said = howdah("import", "more.csv", "--table", "t", "--append")
        assert (status, "--types" in said) == (1, True)


def test_an_unknown_table_is_answered_with_those_of_the_files(howdah):
    Path("Sales 2024.csv").write_text(CSV)
    assert "sales_2024" in howdah("sql", "table sales", "Sales 2024.csv")[1]


def test_a_long_query_shows_progress_on_a_terminal(howdah, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True, raising=False)
    assert "Running [00:01]" in howdah("sql", "select pg_sleep(1.5)")[1]
