"""A long run of generated queries: `python -m tests.fuzz --queries 200000 --seed 0`."""

import argparse
import faulthandler
import gc
import multiprocessing
import os
import secrets
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import wait
from pathlib import Path

from howdah.exec.cluster.link import Cluster
from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from tests.fuzz.campaign import Campaign, Tally
from tests.fuzz.databases import QUERIES_PER_SEED, generate
from tests.fuzz.engines import Howdah, Postgres, Refused
from tests.fuzz.modes import CLUSTER_MODES, MODES, OTHER_MODES
from tests.fuzz.tables import MOST_WRITTEN_OUT
from tests.sql.script import empty_database

_PROGRESS_SECONDS = 60


def main():
    arguments = _arguments()
    seeds = range(arguments.seed, arguments.seed + -(-arguments.queries // QUERIES_PER_SEED))
    print(f"Seeds {seeds[0]} to {seeds[-1]}.", flush=True)
    start = shown = time.monotonic()
    found, tally, waiting = 0, Tally(), iter(seeds)
    with ExitStack() as stack:
        jobs = range(min(arguments.jobs, len(seeds)))
        busy = {each.pipe: each for each in [Worker(arguments, stack) for _ in jobs]}
        for worker in busy.values():
            worker.start(next(waiting))
        while busy:
            worker = busy.pop(wait(busy)[0])
            reports, counted = worker.result()
            for report in reports:
                print(f"\n-- Seed {worker.seed}\n{report}", flush=True)
            found, now = found + len(reports), time.monotonic()
            tally.add(counted)
            if now > shown + _PROGRESS_SECONDS:
                print(f"-- {tally.queries.total()} queries so far", file=sys.stderr, flush=True)
                shown = now
            goes_on = found < arguments.most and now < start + arguments.seconds
            if goes_on and (seed := next(waiting, None)) is not None:
                worker = worker if worker.process.is_alive() else Worker(arguments, stack)
                busy[worker.pipe] = worker
                worker.start(seed)
    total, seconds = tally.queries.total(), time.monotonic() - start
    print(f"\n{found} differences in {total} queries, in {seconds:.0f} s.\n{tally}")
    return 1 if found else 0


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    add = parser.add_argument
    add("--queries", type=int, default=10_000, help=f"a seed gives {QUERIES_PER_SEED}")
    add("--seed", type=int, default=secrets.randbelow(10**9), help="the first one")
    add("--jobs", type=int, default=os.cpu_count(), help="how many processes share the seeds")
    add("--rows", type=int, default=MOST_WRITTEN_OUT, help="of the large table")
    add("--seconds", type=float, default=float("inf"), help="start no seed after so long")
    add("--most", type=int, default=10, help="stop after so many differences")
    names = [each.name for each in MODES + OTHER_MODES]
    add("--mode", action="append", choices=names, help="these, in place of the first three")
    add(
        "--oracle",
        default=os.environ.get("HOWDAH_ORACLE"),
        help="the DSN of PostgreSQL 18; without it the modes are only compared with each other",
    )
    add("--ray", metavar="ADDRESS", help="compare this cluster with the server alone")
    return parser.parse_args()


class Worker:
    """A process with a store and an oracle's database of its own, which runs one seed at a time."""

    def __init__(self, arguments, stack):
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        oracle = arguments.oracle and stack.enter_context(empty_database(arguments.oracle))
        self.pipe, theirs = multiprocessing.Pipe()
        given = (theirs, self.pipe, arguments, self._folder, oracle)
        self.process = multiprocessing.get_context("fork").Process(target=_work, args=given)
        self.process.start()
        theirs.close()
        stack.callback(self.process.join)
        stack.callback(self.process.kill)

    def start(self, seed):
        self.seed = seed
        self.pipe.send(seed)

    def result(self):
        try:
            return self.pipe.recv()
        except EOFError:
            self.process.join()
            running = (self._folder / "running").read_bytes().partition(b"\0")[0].decode()
            return [
                f"-- The process ended with status {self.process.exitcode} in {running}"
            ], Tally()


def _work(pipe, parents_end, arguments, folder, oracle):
    parents_end.close()  # Or this process would outlive a parent that is killed.
    faulthandler.enable()
    gc.freeze()
    gc.set_threshold(50_000)

    running = os.open(folder / "running", os.O_WRONLY | os.O_CREAT)

    def announce(mode, query):
        text = ";\n".join(query.statements())
        os.pwrite(running, f"{mode}:\n{text};\0".encode(), 0)

    os.write(running, b"its start")
    with ExitStack() as stack, suppress(EOFError):
        store = stack.enter_context(closing(Store.open(folder / "data")))
        # It would collect all garbage after each seed, which takes a twentieth of the time.
        store.folder.release_forgotten = lambda: None
        cluster = arguments.ray and stack.enter_context(closing(Cluster(arguments.ray)))
        session = Engine(store, cluster=cluster).connect(database="postgres", user="postgres")
        modes = [it for it in MODES + OTHER_MODES if it.name in (arguments.mode or ())] or MODES
        postgres = oracle and Postgres(oracle)
        modes = CLUSTER_MODES if cluster else modes
        campaign = Campaign(Howdah(session, store), postgres, modes, announce)
        while True:
            reports = _reports(campaign, pipe.recv(), arguments)
            pipe.send((reports, campaign.tally))
            campaign.tally = Tally()


def _reports(campaign, seed, arguments):
    # The plan checker takes a fifth of the time, and finds a fault within a few seeds.
    os.environ["HOWDAH_CHECK_PLANS"] = "1" if seed % 5 == 0 else ""
    count = min(QUERIES_PER_SEED, arguments.queries - (seed - arguments.seed) * QUERIES_PER_SEED)
    database, queries = generate(seed, count, arguments.rows)
    try:
        differences = campaign.run(database, queries)
    except Refused as refusal:
        return ["\n".join(["-- Its database could not be made:", *refusal.args])]
    return [str(campaign.shrunk(each)) for each in differences[: arguments.most]]


if __name__ == "__main__":
    sys.exit(main())
