"""Compiles, in the background, the routines that nearly every large query calls."""

import threading
from collections.abc import Generator
from contextlib import contextmanager

from ...native.routines import build_routines

_COMMON = (
    "howdah.native.",
    "howdah.values.float_text",
    "howdah.values.functions.sums",
    *(f"howdah.values.compiled.{each}" for each in ("arrow", "decimals", "numerics")),
)
_DELAY_SECONDS = 2
"""The server's first answers do not share the interpreter with it."""


@contextmanager
def warming_up() -> Generator[None]:
    stopping = threading.Event()

    def work() -> None:
        if not stopping.wait(_DELAY_SECONDS):
            build_routines(_COMMON, stopping.is_set)

    thread = threading.Thread(target=work, name="howdah-warmup")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
