"""Several clients whose statements a test interleaves, on Howdah and, as a check, on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest


class Client:
    """A statement gives its rows, or else its row count, or the SQLSTATE of its error."""

    def __init__(self, dsn, observer):
        self.connection = psycopg.connect(dsn, autocommit=True, prepare_threshold=None)
        self.observer = observer
        self.thread = ThreadPoolExecutor(1)
        self.waiting = None

    def __call__(self, sql):
        return self.thread.submit(self._run, sql).result(timeout=30)

    def blocks(self, sql):
        """Start a statement, and return once it waits for another client."""
        self.waiting = self.thread.submit(self._run, sql)
        question = f"select cardinality(pg_blocking_pids({self.connection.info.backend_pid}))"
        while not self.observer.execute(question).fetchone()[0]:
            assert not wait([self.waiting], timeout=0.002).done, self.waiting.result()

    def resumes(self):
        return self.waiting.result(timeout=30)

    def close(self):
        if self.waiting and not self.waiting.done():
            self.connection.cancel_safe()
        self.thread.shutdown()
        self.connection.close()

    def _run(self, sql):
        try:
            cursor = self.connection.execute(sql)
        except psycopg.Error as error:
            return error.sqlstate
        return sorted(cursor.fetchall()) if cursor.description else cursor.rowcount


@pytest.fixture(params=["dsn", "oracle"], ids=["howdah", "postgresql"])
def clients(request):
    """Three clients, and the table `t (id, value)` with the rows (1, 10) and (2, 20)."""
    dsn = request.getfixturevalue(request.param)
    with psycopg.connect(dsn, autocommit=True) as observer:
        observer.execute("create table t (id int primary key, value int)")
        observer.execute("insert into t values (1, 10), (2, 20)")
        clients = [Client(dsn, observer) for _ in range(3)]
        yield clients
        for each in clients:
            each.close()
