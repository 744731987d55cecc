"""A progress bar on standard error, if that is a terminal."""

from collections.abc import Callable, Generator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def progress(label: str, total: int | None, unit: str = "B") -> Generator[Callable[[int], None]]:
    """Gives what to tell of each step."""
    with tqdm(
        desc=label, total=total, unit=unit, unit_scale=True, leave=False, disable=None
    ) as bar:

        def advance(step: int) -> None:
            bar.update(step if total is None else min(step, total - bar.n))

        yield advance


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
