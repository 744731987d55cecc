"""The process in which Ray's driver runs. The server calls it through `multiprocessing`."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.managers import BaseManager

from .driver import Driver


class Manager(BaseManager):
    pass


Manager.register("Driver", Driver)


def follow_parent() -> None:
    """End with the server, however that ends, and not with a Ctrl-C that is meant for it."""
    os.setpgid(0, 0)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
