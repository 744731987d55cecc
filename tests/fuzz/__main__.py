"""A long run of generated queries: `python -m tests.fuzz --queries 100000`."""

import argparse
import gc
import os
import secrets
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from howdah.exec.cluster.link import Cluster
from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from tests.fuzz.campaign import QUERIES_PER_SEED, Campaign
from tests.fuzz.engines import Howdah, OnCluster, Postgres
from tests.sql.script import empty_database


def main():
    arguments = _arguments()
    gc.set_threshold(50_000)
    seeds = range(arguments.seed, arguments.seed + -(-arguments.queries // QUERIES_PER_SEED))
    print(f"Seeds {seeds[0]} to {seeds[-1]}.", flush=True)
    found, deadline = 0, time.monotonic() + arguments.seconds
    with ExitStack() as stack:
        campaign = _campaign(arguments.oracle, arguments.ray, stack)
        for seed in seeds:
            # The plan checker takes a fifth of the time, and finds a fault within a few seeds.
            os.environ["HOWDAH_CHECK_PLANS"] = "1" if seed % 4 == 0 else ""
            for difference in campaign.run(seed):
                print(f"\n-- Seed {seed}\n{difference}", flush=True)
                found += 1
            if found >= arguments.most or time.monotonic() > deadline:
                break
        print(f"\n{found} differences; {campaign.tally}")
    return 1 if found else 0


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="the first one")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--most", type=int, default=10, help="stop after so many differences")
    parser.add_argument(
        "--oracle",
        default=os.environ.get("HOWDAH_ORACLE"),
        help="the DSN of PostgreSQL 18; without it only rules on and off are compared",
    )
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="compare this cluster with the server alone"
    )
    return parser.parse_args()


def _campaign(oracle, ray, stack):
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    store = stack.enter_context(closing(Store.open(directory / "data")))
    cluster = ray and stack.enter_context(closing(Cluster(ray)))
    session = Engine(store, cluster=cluster).connect(database="postgres", user="postgres")
    howdah = (OnCluster if ray else Howdah)(stack.enter_context(closing(session)))
    if oracle is None:
        return Campaign(howdah)
    postgres = Postgres(stack.enter_context(empty_database(oracle)))
    return Campaign(howdah, stack.enter_context(closing(postgres)))


if __name__ == "__main__":
    sys.exit(main())
