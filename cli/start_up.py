"""Sets up a process that is all ours, before it loads the engine."""

import gc
import os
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


def give_memory_back_soon() -> None:
    """Freed memory that the allocators keep for the next query would fill a small budget."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10")
