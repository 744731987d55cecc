"""The server's link to the process that drives Ray. A lost one is started again when needed."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any, cast

from .addresses import AUTO, LOCAL, require_listening
from .child import Manager, follow_parent
from .messages import Transport, Unreachable
from .publisher import Publisher


class Cluster:
    """The server's handle on a Ray cluster. Any thread may use it."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._link: tuple[_Link, Publisher] | None = None
        self._lock = threading.Lock()

    def connect(self) -> tuple[Publisher, int]:
        """And how many workers there are. It raises `Unreachable`."""
        with self._lock:
            if self._link is None or self._link[0].is_broken():
                self.close()
                link = _Link(self.address)
                self._link = link, Publisher(cast(Transport, link))
            link, publisher = self._link
        return publisher, link.worker_count()

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link[0].stop()


class _Link:
    """A proxy that forwards calls to the `Driver` in the child process."""

    def __init__(self, address: str) -> None:
        if find_spec("ray") is None:
            raise Unreachable("Ray is not installed; pip install 'howdah[cluster]' brings it")
        if address not in (LOCAL, AUTO):
            require_listening(address)
        self._manager: Any = Manager(ctx=multiprocessing.get_context("spawn"))
        self._manager.start(follow_parent)
        try:
            self._driver = _reaching(self._manager.Driver)
            self.join(address)
        except BaseException:
            self._manager.shutdown()
            raise

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(_reaching, getattr(self._driver, name))

    def is_broken(self) -> bool:
        return not self._manager._process.is_alive()

    def stop(self) -> None:
        with suppress(Unreachable):
            self.close()
        self._manager.shutdown()


def _reaching(call: Callable[..., Any], *arguments: object) -> Any:
    try:
        return call(*arguments)
    except (EOFError, OSError):
        raise Unreachable("the connection to it was lost") from None
