"""Sets up a process that is all ours, before it loads the engine."""

import gc
import os
import platform
import sys
from collections.abc import Generator
from contextlib import contextmanager
from importlib.abc import MetaPathFinder

_YOUNG_OBJECTS = 5000
"""About what planning a query makes. Python's 700 would have them walked several times over."""


class _WithoutPandas(MetaPathFinder):
    def find_spec(self, fullname: str, *_: object) -> None:  # pyright: ignore
        if fullname == "pandas":
            raise ModuleNotFoundError(fullname)


@contextmanager
def importing_quickly() -> Generator[None]:
    """Arrow imports pandas if it is installed, to know its types. No command needs them."""
    sys.meta_path.insert(0, finder := _WithoutPandas())
    gc.disable()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        # What was imported is never garbage, and walking it would lengthen each full collection.
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        gc.enable()


def choose_allocator() -> None:
    """With Arrow's default, an idle thread keeps what it has freed, and no other releases it."""
    if (sys.platform, platform.machine()) == ("linux", "x86_64"):  # Other wheels may lack it.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "jemalloc")


def give_memory_back_soon() -> None:
    """Freed memory that the allocators keep for the next query would fill a small budget."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10")
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "dirty_decay_ms:100,muzzy_decay_ms:0")
