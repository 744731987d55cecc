"""Runs a command with one more argument: the DSN of a server that has three Ray nodes."""

import os
import subprocess
import sys

from bench.nodes import ray_cluster
from tests.server.process import served

if __name__ == "__main__":
    with (
        ray_cluster(3, objects=500 << 20) as (address, _),
        served("--ray", address, env=os.environ | {"TZ": "UTC"}, stderr=subprocess.DEVNULL) as (
            dsn,
            _,
        ),
    ):
        sys.exit(subprocess.call([*sys.argv[1:], dsn]))
