"""Ray, set up to talk to nothing but its own nodes.

`python -m howdah.exec.cluster.quiet start ...` is the `ray` command, set up in this way.
"""

import os
from typing import Any


def import_ray(*, on_loopback: bool) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if on_loopback:
        # Despite its name, this is what keeps Ray from replacing 127.0.0.1 on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray
    from ray._private.node import Node

    # With the dashboard and usage statistics both off, a head node still starts the dashboard's
    # process, and that asks the metadata addresses of three clouds where it is.
    assert callable(Node.start_api_server)
    Node.start_api_server = lambda *_, **__: None  # pyright: ignore
    return ray


if __name__ == "__main__":
    import_ray(on_loopback=False)
    from ray.scripts import scripts

    scripts.main()
