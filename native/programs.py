"""Machine code for a module of IR, shared by all who write the same text."""

import threading
import time
from collections import OrderedDict
from collections.abc import Mapping

from .jit import Library, Tier, compile_ir, link

_KEPT = 2000
_WORTH_TUNING_ROWS = 2_000_000
_SECONDS_PER_BYTE = 9e-7
"""About what tuned compiling takes for each byte of IR."""
_MOST_TUNED_BYTES = 400_000
"""Compiling cannot be cancelled, and only one thread at a time can do it."""
_MOST_INSTRUCTIONS = 400_000
_GAIN = 0.5
"""About how much of its time tuning saves."""


class Program:
    """It starts as quick code, and is tuned once the time that it takes has paid for that."""

    def __init__(self, text: str, imports: Mapping[str, int]) -> None:
        self._text = text
        self._imports = imports
        self._libraries: dict[Tier, Library] = {}
        self._seconds = 0.0
        self._lock = threading.Lock()

    def entry(self, rows_left: float, seconds_left: float) -> tuple[int, float]:
        """The address of the function `main`, and the seconds that it took to compile now."""
        if library := self._libraries.get(Tier.TUNED):
            return library.addresses["main"], 0.0
        cost = len(self._text) * _SECONDS_PER_BYTE
        # Code that has run for long is likely to run again, so that counts for more.
        pays = (2 * self._seconds + seconds_left) * _GAIN > cost or rows_left >= _WORTH_TUNING_ROWS
        tier = Tier.TUNED if pays and len(self._text) <= _MOST_TUNED_BYTES else Tier.QUICK
        spent = 0.0
        if tier not in self._libraries:
            # Other threads go on with the quick code while one of them tunes it.
            if not self._lock.acquire(blocking=Tier.QUICK not in self._libraries):
                return self._libraries[Tier.QUICK].addresses["main"], 0.0
            try:
                if tier not in self._libraries:
                    start = time.perf_counter()
                    image = compile_ir(self._text, tier)
                    self._libraries[tier] = link(image, self._imports, ["main"])
                    spent = time.perf_counter() - start
            finally:
                self._lock.release()
        return self._libraries[tier].addresses["main"], spent

    def has_run(self, seconds: float) -> None:
        self._seconds += seconds


class TooComplexError(Exception):
    """The code would take too long to compile."""


def program_for(text: str, imports: Mapping[str, int]) -> Program:
    if text.count("\n") > _MOST_INSTRUCTIONS:
        raise TooComplexError
    with _lock:
        program = _programs.pop(text, None) or Program(text, imports)
        _programs[text] = program
        if len(_programs) > _KEPT:
            _programs.popitem(last=False)
    return program


_lock = threading.Lock()
_programs: OrderedDict[str, Program] = OrderedDict()
