"""`howdah import` of a large CSV file, and of its first tenth."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from ..figures import Figure, Findings
from ..measure import Failure
from ..options import Options

_BYTES = 2_000_000_000


class Imports:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._source = options.tpc("tpch", 10).csv("lineitem")
        self._size = int(_BYTES * options.scale)
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def growth(self) -> Findings:
        (small, _), (large, peak) = self._import(self._size // 10), self._import(self._size)
        return Findings(
            [
                Figure("`howdah import` of 2 GB of CSV", large, small, "s", "200 MB", 10),
                Figure("its peak resident memory", peak / 2**30, 1, "GB", ""),
            ]
        )

    def _import(self, size: int) -> tuple[float, int]:
        """Seconds, and the most bytes that the process held."""
        path = self._folder / "lineitem.csv"
        with self._source.open("rb") as source, path.open("wb") as file:
            while (left := size - file.tell()) > 0:
                file.write(source.read(min(left, 1 << 20)))
            file.write(source.readline())
        program, start = Path(sys.executable).with_name("howdah"), time.perf_counter()
        command = [program, "import", path, "--data", self._folder / str(size)]
        peak = 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            # Not from `wait4`, whose figure starts at the size of this process.
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+) kB", status))])
                time.sleep(0.05)
        if process.returncode:
            raise Failure(f"the import of {size:,} bytes failed")
        return time.perf_counter() - start, peak * 1024
