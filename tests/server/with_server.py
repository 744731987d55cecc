"""Runs a command with one more argument: the DSN of a new server, whose time zone is UTC."""

import os
import subprocess
import sys

from tests.server.process import served

if __name__ == "__main__":
    with served(env=os.environ | {"TZ": "UTC"}, stderr=subprocess.DEVNULL) as (dsn, _):
        sys.exit(subprocess.call([*sys.argv[1:], dsn]))
