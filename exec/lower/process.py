"""What DataFusion reads from the environment when it is loaded. A user's own values win."""

import os

# A worker that waits for the GIL in a callback is lost to other queries, so keep spare ones.
os.environ.setdefault("TOKIO_WORKER_THREADS", str(max(32, 2 * (os.cpu_count() or 1))))

# Memory that goes back to the system at once is faulted in again by the next query: a tenth of
# TPC-H's time.
os.environ.setdefault("MIMALLOC_PURGE_DELAY", "3000")
