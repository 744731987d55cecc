"""Records PostgreSQL's answers in the given files, or in all of them."""

import os
import sys
from pathlib import Path

import psycopg

from tests.sql import script


def record(path, oracle):
    with script.empty_database(oracle) as dsn, psycopg.connect(dsn, autocommit=True) as connection:
        steps = [(sql, script.answer(connection, sql)) for sql, _ in script.read(path)]
    script.write(path, steps)


if __name__ == "__main__":
    if "HOWDAH_ORACLE" not in os.environ:
        sys.exit("set HOWDAH_ORACLE to the DSN of a PostgreSQL 18 server")
    for name in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.test")):
        record(Path(name), os.environ["HOWDAH_ORACLE"])
