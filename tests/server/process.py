"""`howdah serve` in a process of its own, and what that process uses."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

needs_proc = pytest.mark.skipif(not Path("/proc/self").exists(), reason="it reads Linux's /proc")


@contextmanager
def served(*options, data=None, **popen):
    """Gives the DSN and the process id."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "howdah.cli", "serve", "--port", "0", "--trust"]
        command += ["--data", str(data or folder), *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as server:
            try:
                yield shlex.split(next(it for it in server.stdout if "psql" in it))[1], server.pid
            finally:
                server.terminate()


def usage(pid):
    status = dict(re.findall(r"(\w+):\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))
    return {
        "resident MB": int(status["VmRSS"]) // 1024,
        "peak MB": int(status["VmHWM"]) // 1024,
        "threads": int(status["Threads"]),
        "open files": len(os.listdir(f"/proc/{pid}/fd")),
    }
