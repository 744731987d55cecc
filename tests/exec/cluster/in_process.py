"""A cluster with no Ray: real workers in this process, reached through pickle."""

import pickle

from howdah.exec.cluster.messages import Deposit, ParcelAddress
from howdah.exec.cluster.publisher import Publisher
from howdah.exec.cluster.worker import ClusterWorker


def sent(value):
    return pickle.loads(pickle.dumps(value))


class Depot:
    def __init__(self):
        self.parcels = []

    def put(self, parcel):
        self.parcels.append(sent(parcel))
        return len(self.parcels) - 1

    def get(self, ticket):
        return self.parcels[ticket]


class InProcessCluster:
    address = "this process"

    def __init__(self, workers=3):
        self.depot = Depot()
        self.workers = [
            ClusterWorker(f"node {number}", None, self.depot) for number in range(workers)
        ]
        self.tasks = 0
        self._publisher = Publisher(self)
        self._pieces = {}
        self._outputs = {}

    def connect(self):
        return self._publisher, len(self.workers)

    def begin(self, query):
        self._outputs[query] = {}
        return len(self.workers)

    def version(self, file, seconds):
        return [each.version(file) for each in self.workers]

    def publish(self, pieces, withdrawn):
        self._pieces |= pieces
        for key in withdrawn:
            del self._pieces[key]

    def submit(self, stage, tasks, repeatable):
        outputs = self._outputs[tasks[0].query]
        outputs[stage] = []
        for number, (task, worker) in enumerate(zip(tasks, self.workers, strict=True)):
            parcels, receipt = sent(worker.run(sent(task), outputs, self._pieces.__getitem__))
            outputs |= {ParcelAddress(stage, number, at): it for at, it in enumerate(parcels)}
            outputs[stage].append(receipt)
            self.tasks += 1

    def put(self, query, stage, parcels):
        self._outputs[query] |= {
            ParcelAddress(stage, 0, at): sent(it) for at, it in enumerate(parcels)
        }

    def receipts(self, query, stage, seconds):
        return self._outputs[query][stage]

    def fetch(self, query, address, parcel, seconds):
        found = self._outputs[query][address][parcel]
        return self.depot.get(found.ticket) if isinstance(found, Deposit) else found

    def end(self, query):
        del self._outputs[query]
