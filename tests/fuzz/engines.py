"""The three ways to answer a query that are compared: rules on, rules off, and PostgreSQL."""

from dataclasses import dataclass, replace
from unittest.mock import patch

import psycopg

from howdah.exec.lower import pipeline
from howdah.values.errors import SqlError


@dataclass(frozen=True)
class Outcome:
    types: tuple = ()
    rows: tuple = ()
    error: str | None = None

    @staticmethod
    def of(types, rows):
        return Outcome(tuple(types), tuple(map(tuple, rows)))

    def unordered(self):
        return replace(self, rows=tuple(sorted(self.rows, key=repr)))


class Howdah:
    def __init__(self, session):
        self._session = session

    def load(self, script):
        self._session.sql(script)

    def answer(self, query, disabled_rules):
        self._session.sql(f"set howdah.disabled_rules = '{disabled_rules}'")
        # The tables are so small that the executor would seldom hand an expression to DataFusion.
        few_rows = 0 if disabled_rules else pipeline.FEW_ROWS
        try:
            with patch.object(pipeline, "FEW_ROWS", few_rows):
                [answer] = self._session.sql(query)
        except SqlError as error:
            return Outcome(error=f"{error.state} {error.message}")
        except Exception as fault:
            return Outcome(error=f"XX000 {fault!r}")
        return Outcome.of((each.type.oid for each in answer.columns), answer.rows)


class OnCluster(Howdah):
    """What stands for "rules off" is the server alone, and for "rules on" the cluster."""

    def answer(self, query, disabled_rules):
        self._session.sql(f"set howdah.distribute = {'never' if disabled_rules else 'always'}")
        return super().answer(query, "")


class Postgres:
    def __init__(self, dsn):
        self._connection = psycopg.connect(dsn, autocommit=True, prepare_threshold=None)
        self._connection.execute("set jit = off; set statement_timeout = '2s'")

    def load(self, script):
        self._connection.execute(script)

    def answer(self, query):
        try:
            result = self._connection.execute(query).pgresult
        except psycopg.Error as error:
            return Outcome(error=f"{error.sqlstate} {error}")
        places = range(result.nfields)
        cells = ([result.get_value(row, at) for at in places] for row in range(result.ntuples))
        rows = ([None if cell is None else cell.decode() for cell in row] for row in cells)
        return Outcome.of(map(result.ftype, places), rows)

    def close(self):
        self._connection.close()
