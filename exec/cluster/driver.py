"""The transport on Ray: an actor for each worker, and an object for each shipment."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from .addresses import LOCAL, is_loopback, require_listening
from .messages import (
    Deposit,
    Lost,
    Parcel,
    ParcelAddress,
    Receipt,
    Shipment,
    StageTask,
    Unreachable,
)
from .quiet import import_ray

_CORES_PER_WORKER = 4
"""The Python between Arrow's kernels keeps one process from using many more."""
_TASKS_AT_ONCE = 8
_BUNDLE = 64
"""Pieces in one object. Ray keeps account of each object that a task is told of."""
_RETRIES = 10
"""Each second that a worker takes to start again uses one up."""
_MISSED_CALLS = 3
_WATCH_SECONDS = 1
_START_SECONDS = 60


@dataclass(slots=True)
class _Query:
    workers: Sequence[Any]
    receipts: dict[int, list[Any]] = field(default_factory=dict[int, list[Any]])
    shipments: dict[ParcelAddress, Any] = field(default_factory=dict[ParcelAddress, Any])


class Driver:
    def __init__(self) -> None:
        self._queries: dict[str, _Query] = {}
        self._pieces: dict[str, Any] = {}
        self._workers: dict[str, list[Any]] = {}
        """By node."""

    def join(self, address: str) -> None:
        os.environ["RAY_IGNORE_UNHANDLED_ERRORS"] = "1"  # Those of tasks that no query awaits.
        if address == LOCAL:  # Or else Ray would leave one in the user's home.
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        self._ray = ray = import_ray(on_loopback=address == LOCAL or is_loopback(address))
        try:
            context = ray.init(
                address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR
            )
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise Unreachable(str(error).strip().partition("\n")[0]) from None
        self._head: str = context.address_info["gcs_address"]
        self._refresh()
        self._check_workers()
        threading.Thread(target=self._watch_nodes, daemon=True).start()
        threading.Thread(target=self._watch_head, daemon=True).start()

    def worker_count(self) -> int:
        return len(self._current())

    def begin(self, query: str) -> int:
        self._queries[query] = _Query(self._current())
        return len(self._queries[query].workers)

    def version(self, file: str, seconds: float) -> Sequence[object] | None:
        return self._get([each.version.remote(file) for each in self._current()], seconds)

    def publish(self, pieces: Mapping[str, bytes], withdrawn: Sequence[str]) -> None:
        keys = list(pieces)
        for start in range(0, len(keys), _BUNDLE):
            bundle = {key: pieces[key] for key in keys[start : start + _BUNDLE]}
            self._pieces |= dict.fromkeys(bundle, self._ray.put(bundle))
        for key in withdrawn:
            del self._pieces[key]

    def submit(self, stage: int, tasks: Sequence[StageTask], repeatable: bool) -> None:
        query = self._queries[tasks[0].query]
        query.receipts[stage] = []
        for number, (task, worker) in enumerate(zip(tasks, query.workers, strict=True)):
            pieces = {it.key: self._pieces[it.key] for each in task.shares.values() for it in each}
            inputs = (query.shipments[it] for each in task.inputs.values() for it in each)
            call = worker.run.options(
                num_returns=1 + task.partitions, max_task_retries=_RETRIES if repeatable else 0
            )
            receipt, *made = call.remote(task, pieces, *inputs)
            query.receipts[stage].append(receipt)
            query.shipments |= {ParcelAddress(stage, number, at): it for at, it in enumerate(made)}

    def put(self, query: str, stage: int, shipments: Sequence[Shipment]) -> None:
        for at, each in enumerate(shipments):
            self._queries[query].shipments[ParcelAddress(stage, 0, at)] = self._ray.put(each)

    def receipts(self, query: str, stage: int, seconds: float) -> Sequence[Receipt] | None:
        return self._get(self._queries[query].receipts[stage], seconds)

    def fetch(
        self, query: str, address: ParcelAddress, parcel: int, seconds: float
    ) -> Parcel | None:
        shipment = self._get(self._queries[query].shipments[address], seconds)
        found = shipment and shipment[parcel]
        return self._get(found.ticket, seconds) if isinstance(found, Deposit) else found

    def end(self, query: str) -> None:
        ended = self._queries.pop(query)
        receipts = [it for each in ended.receipts.values() for it in each]
        if self._ray.wait(receipts, num_returns=len(receipts) or 1, timeout=0)[1]:
            for worker in ended.workers:
                worker.cancel.remote(query)

    def close(self) -> None:
        self._ray.shutdown()

    def _get(self, references: Any, seconds: float) -> Any:
        errors = self._ray.exceptions
        try:
            return self._ray.get(references, timeout=seconds)
        except errors.GetTimeoutError:
            return None
        except errors.RayError as error:
            cause: Any = error
            while isinstance(cause, errors.RayTaskError):
                cause = cause.cause
            kind = Lost if isinstance(cause, errors.RayError) else RuntimeError
            raise kind(str(error).strip()) from None

    def _current(self) -> list[Any]:
        if workers := [it for _, each in sorted(self._workers.items()) for it in each]:
            return workers
        raise Unreachable("none of its nodes has a CPU")

    def _refresh(self) -> None:
        nodes = [it for it in self._ray.nodes() if it["Alive"] and it["Resources"].get("CPU")]
        self._workers = {
            it["NodeID"]: self._workers.get(it["NodeID"]) or self._start_workers(it) for it in nodes
        }

    def _start_workers(self, node: Any) -> list[Any]:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from .actor import Actor

        cores = max(int(node["Resources"]["CPU"]), 1)
        count = -(-cores // _CORES_PER_WORKER)
        actor = self._ray.remote(
            # It reserves next to nothing, so that it can move to any node when its own is lost.
            # One that reserves nothing at all is put on a random node.
            num_cpus=0,
            memory=1 << 20,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True),
            max_restarts=-1,
            max_concurrency=_TASKS_AT_ONCE,
            concurrency_groups={"control": 1},
        )(Actor)
        memory = int(node["Resources"]["memory"]) * 3 // 4 // count
        return [actor.remote(-(-cores // count), memory) for _ in range(count)]

    def _check_workers(self) -> None:
        asked = [each.release.remote() for each in self._current()]
        try:
            releases = self._get(asked, _START_SECONDS)
        except (Lost, RuntimeError) as error:
            raise Unreachable(f"a worker cannot start: {str(error).splitlines()[-1]}") from None
        if releases is None:
            raise Unreachable(f"a worker has not started in {_START_SECONDS} seconds")
        if other := set(releases) - {version("howdah")}:
            raise Unreachable(f"a node has Howdah {other.pop()}, not {version('howdah')}")

    def _watch_nodes(self) -> None:
        while self._ray.is_initialized():
            self._refresh()
            time.sleep(_WATCH_SECONDS)

    def _watch_head(self) -> None:
        """Ray would wait a minute for it. The server hears at once of this process's end."""
        misses = 0
        while self._ray.is_initialized():
            try:
                require_listening(self._head)
                misses = 0
            except Unreachable:
                if (misses := misses + 1) == _MISSED_CALLS:
                    os._exit(1)
            time.sleep(_WATCH_SECONDS)
