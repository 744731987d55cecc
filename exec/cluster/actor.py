"""The Ray actor that holds a worker."""

import os
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import ray

from .messages import Shipment, StageTask

_RECURSION_LIMIT = 5000

_ray: Any = ray


class Actor:
    def __init__(self, cores: int, memory: int) -> None:
        sys.setrecursionlimit(_RECURSION_LIMIT)
        os.environ["HOWDAH_THREADS"] = str(cores)
        from .worker import ClusterWorker  # Only now, because it starts its threads as it loads.

        self._worker = ClusterWorker(_ray.get_runtime_context().get_node_id(), memory, _ray)

    def run(
        self, task: StageTask, pieces: Mapping[str, Any], *shipments: Shipment
    ) -> tuple[object, ...]:
        """The receipt, and then each shipment, so that a reader fetches only its own."""
        addresses = (each for inputs in task.inputs.values() for each in inputs)
        given = dict(zip(addresses, shipments, strict=True))
        bundle = cache(_ray.get)
        made, receipt = self._worker.run(task, given, lambda key: bundle(pieces[key])[key])
        return receipt, *made

    @_ray.method(concurrency_group="control")
    def cancel(self, query: str) -> None:
        self._worker.cancel(query)

    @_ray.method(concurrency_group="control")
    def version(self, file: str) -> object:
        return self._worker.version(file)

    @_ray.method(concurrency_group="control")
    def release(self) -> str:
        from importlib.metadata import version

        return version("howdah")
