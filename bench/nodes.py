"""Ray nodes on loopback. Each is a process group, so that it can be killed whole."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from howdah.exec.cluster.quiet import import_ray


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def kill(node):
    with suppress(ProcessLookupError):
        os.killpg(node.pid, signal.SIGKILL)
    node.wait()


@contextmanager
def _node(*options, core=None):
    command = [sys.executable, "-m", __name__, "start", "--block"]
    command += ["--node-ip-address=127.0.0.1", "--min-worker-port=0", "--max-worker-port=0"]
    command += ["--dashboard-agent-listen-port=0", *options]
    with subprocess.Popen(
        command if core is None else ["taskset", "--cpu-list", str(core), *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        cwd=Path(__file__).parent.parent,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    ) as node:
        try:
            said = ""
            while "--block" not in (line := node.stdout.readline()):
                assert line, said
                said += line
            yield node
        finally:
            kill(node)


@contextmanager
def ray_cluster(workers, *, memory=2 << 30, objects=200 << 20, pinned=False):
    """Gives the address and the nodes, each with one core. The first is the head.

    In the block, this process and its children have the cluster's token.
    """
    port = free_port()
    sizes = ["--num-cpus=1", f"--memory={memory}", f"--object-store-memory={objects}"]
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_AUTH_TOKEN=secrets.token_hex(32)))
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"]
        joining = [head, *[[f"--address=127.0.0.1:{port}"]] * (workers - 1)]
        nodes = [
            stack.enter_context(_node(*each, *sizes, core=at if pinned else None))
            for at, each in enumerate(joining)
        ]
        yield f"127.0.0.1:{port}", nodes


if __name__ == "__main__":
    import_ray(on_loopback=True)
    from ray.scripts import scripts

    # The command takes a Ray on loopback for one on a laptop, and lets no second node join it.
    constants = vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True}
    scripts.ray_constants = SimpleNamespace(**constants)
    scripts.main()
