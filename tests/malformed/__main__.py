"""Sends damaged messages, SQL, literals, COPY data and files. None may crash or hang a server."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context

from tests.malformed import campaign

_PER_SEED = 10_000
_MOST_RESIDENT = 2 << 30


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.malformed", description=__doc__)
    parser.add_argument("--inputs", type=int, default=5_000_000)
    parser.add_argument("--seed", type=int, default=0, help="the first of the seeds")
    parser.add_argument("--processes", type=int)
    kinds = [each.__name__ for each in campaign.KINDS]
    parser.add_argument("--only", nargs="+", choices=kinds, default=(), help="kinds of input")
    given = parser.parse_args()
    counts = [min(_PER_SEED, given.inputs - at) for at in range(0, given.inputs, _PER_SEED)]
    seeds, outcomes, failures, peak = range(given.seed, given.seed + len(counts)), Counter(), 0, 0
    with ProcessPoolExecutor(given.processes, get_context("spawn")) as pool:
        for seed, (found, reports, resident) in zip(
            seeds, pool.map(campaign.measured, seeds, counts, repeat(given.only)), strict=True
        ):
            outcomes, failures, peak = (
                outcomes + found,
                failures + len(reports),
                max(peak, resident),
            )
            for report in reports:
                print(f"seed {seed}: {report}\n", flush=True)
    print(", ".join(f"{state}: {count}" for state, count in outcomes.most_common(12)))
    print(f"{given.inputs} inputs, {failures} faults, at most {peak >> 20} MB resident")
    return int(failures > 0 or peak > _MOST_RESIDENT)


if __name__ == "__main__":
    sys.exit(main())
