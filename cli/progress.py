"""A progress bar on standard error, if that is a terminal."""

import sys
import threading
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager

from tqdm import tqdm

_TICK_SECONDS = 0.2


@contextmanager
def progress(label: str, total: int | None, unit: str = "B") -> Generator[Callable[[int], None]]:
    """Gives what to tell of each step."""
    with tqdm(
        desc=label, total=total, unit=unit, unit_scale=True, leave=False, disable=None
    ) as bar:

        def advance(step: int) -> None:
            bar.update(step if total is None else min(step, total - bar.n))

        yield advance


@contextmanager
def waiting(label: str, bytes_read: Callable[[], int]) -> Generator[None]:
    """Shows the time that has passed and the bytes read, once the block has taken a second."""
    is_over, start = threading.Event(), bytes_read()

    def show() -> None:
        form = "{desc} [{elapsed}]"
        with tqdm(
            desc=label, bar_format=form, leave=False, disable=None, delay=1, miniters=0
        ) as bar:
            while not is_over.wait(_TICK_SECONDS):
                if count := bytes_read() - start:
                    bar.set_description_str(f"{label}: {count / 1e6:,.0f} MB read", refresh=False)
                bar.update(0)

    (thread := threading.Thread(target=show)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def above_progress() -> AbstractContextManager[None]:
    """What the block prints on standard error does not run into a bar."""
    return tqdm.external_write_mode(file=sys.stderr)


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
