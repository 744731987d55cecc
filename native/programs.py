"""Machine code for a module of IR, shared by all who write the same text."""

import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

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
        self._is_queued = False
        self._lock = threading.Lock()

    def entry(self, rows_left: float, seconds_left: float) -> tuple[int, float]:
        """The address of the function `main`, and the seconds that it took to compile now."""
        if library := self._libraries.get(Tier.TUNED):
            return library.addresses["main"], 0.0
        cost = len(self._text) * _SECONDS_PER_BYTE
        may_tune = len(self._text) <= _MOST_TUNED_BYTES
        pays_now = seconds_left * _GAIN > cost or rows_left >= _WORTH_TUNING_ROWS
        tier, start = Tier.TUNED if may_tune and pays_now else Tier.QUICK, time.perf_counter()
        is_new = tier not in self._libraries and self._compile(tier)
        # Code that has run for long is likely to run again, but no statement waits for that.
        if may_tune and self._seconds > cost * _GAIN and not self._is_queued:
            self._is_queued = True
            _tuner.submit(self._compile, Tier.TUNED)
        library = self._libraries.get(Tier.TUNED) or self._libraries[Tier.QUICK]
        return library.addresses["main"], time.perf_counter() - start if is_new else 0.0

    def _compile(self, tier: Tier) -> bool:
        """Other threads go on with the quick code while one of them tunes it."""
        if not self._lock.acquire(blocking=not self._libraries):
            return False
        try:
            if is_new := self._libraries.keys().isdisjoint((tier, Tier.TUNED)):
                self._libraries[tier] = link(compile_ir(self._text, tier), self._imports, ["main"])
            return is_new
        finally:
            self._lock.release()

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


_tuner = ThreadPoolExecutor(1, "howdah-tuner")
_lock = threading.Lock()
_programs: OrderedDict[str, Program] = OrderedDict()
