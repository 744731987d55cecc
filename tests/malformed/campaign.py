"""Feeds damaged input to a server's conversations, and collects what it should never have done."""

import faulthandler
import logging
import random
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.server.listener import tune_interpreter
from howdah.values.errors import SqlError, SqlState
from tests.malformed import files, inputs, replication
from tests.server import client as c

MEMORY = 1 << 30
SLOW_SECONDS = 5
HUNG_SECONDS = 60
"""Then the process ends, with every thread's traceback."""
_PER_CONNECTION = 300
_SHOWN = 1000
KINDS = {
    **inputs.KINDS,
    replication.pgoutput: 20,
    files.columnar_file: 2,
    files.columnar_stream: 1,
}
"""With the share of each."""


class Client(c.Client):
    def receive(self):
        self.conversation.end(SqlError(SqlState.CONNECTION_FAILURE, "the client has no more"))
        return b""


class Faults(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.tracebacks = []

    def emit(self, record):
        self.tracebacks.append(self.format(record))


def samples_of(client):
    """The binary form of each type, and the three forms of COPY, as the server writes them."""
    client.say(c.query(f"insert into copied values ({inputs.SAMPLE_ROW}), ({inputs.SAMPLE_ROW})"))
    samples = {}
    for type, texts in inputs.LITERALS.items():
        bind = c.bind(texts[0].encode(), statement=type, results=[1])
        [samples[type]] = c.row(dict(client.exchange(bind, c.execute(), c.SYNC))["D"])
    for form in ("text", "csv", "binary"):
        replies = client.exchange(c.query(f"copy copied to stdout (format {form})"))
        samples[form] = b"".join(body for kind, body in replies if kind == "d")
    return samples


def connected(engine):
    client = Client(engine)
    client.say(c.startup(user="postgres", statement_timeout="1s"))
    client.say(*(c.parse(f"select $1::{it}", it) for it in inputs.LITERALS), c.SYNC)
    return client


def run(seed, count, only=()):
    """How each input ended, by SQLSTATE; and a report of each that caused a fault or was slow."""
    tune_interpreter()
    with ThreadPoolExecutor(1) as as_a_worker:
        return as_a_worker.submit(_run, seed, count, only).result()


def _run(seed, count, only):
    draw, outcomes, reports = random.Random(seed), Counter(), []
    logging.getLogger("howdah").addHandler(faults := Faults())
    with (
        tempfile.TemporaryDirectory() as folder,
        Store.open(Path(folder, "data"), memory=MEMORY) as store,
    ):
        first = connected(engine := Engine(store, allow_files=[folder]))
        first.say(c.query(inputs.SET_UP), c.query(files.set_up(Path(folder))))
        first.conversation.close()
        client = connected(engine)
        samples = {**samples_of(client), "folder": Path(folder)}
        shares = {kind: it for kind, it in KINDS.items() if not only or kind.__name__ in only}
        for number, kind in enumerate(draw.choices([*shares], [*shares.values()], k=count)):
            if number % 100 == 0:
                faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True, file=2)
            if number % _PER_CONNECTION == 0 or client.conversation.finished:
                client.conversation.close()
                client = connected(engine)
            data = kind(draw) if kind is inputs.login else kind(draw, samples)
            start = time.monotonic()
            states = _states(kind, data, client, engine)
            outcomes.update(states or ["accepted"])
            if "XX000" in states or time.monotonic() - start > SLOW_SECONDS:
                reports.append("\n".join([repr(data)[:_SHOWN], *faults.tracebacks[-1:]]))
        faulthandler.cancel_dump_traceback_later()
        client.conversation.close()
    logging.getLogger("howdah").removeHandler(faults)
    return outcomes, reports


def measured(seed, count, only):
    """With the most bytes that the process has had resident."""
    return *run(seed, count, only), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _states(kind, data, client, engine):
    if kind is replication.pgoutput:
        return replication.states(data)
    if kind is inputs.login:
        client = Client(engine, trust=False)
    is_undone = kind in (
        inputs.sql_text,
        inputs.program_text,
        inputs.copy_stream,
        files.columnar_stream,
    )
    if is_undone:
        timeout = "; set local statement_timeout = 200" * (kind is inputs.program_text)
        client.say(c.query(f"begin{timeout}"))
    client.output = b""
    client.conversation.resume(data)
    replies = [] if client.output == b"N" else list(c.split(client.output))
    if kind is inputs.login or not client.output.endswith(
        (b"Z\0\0\0\5I", b"Z\0\0\0\5T", b"Z\0\0\0\5E")
    ):
        client.conversation.finished = True
    elif is_undone:
        client.say(c.query("rollback"))
    return [c.fields(body, "replace")["C"] for kind, body in replies if kind == "E"]
