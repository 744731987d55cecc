"""Settings of the whole process, made before DataFusion is loaded. A user's own values win."""

import ctypes
import os
import platform

_MALLOC_OPTIONS = {
    -1: 192 << 20,  # M_TRIM_THRESHOLD
    -2: 16 << 20,  # M_TOP_PAD
    -3: 32 << 20,  # M_MMAP_THRESHOLD
    -8: 1,  # M_ARENA_MAX, or else each thread would keep as much.
}

# A worker that waits for the GIL in a callback is lost to other queries, so keep spare ones.
os.environ.setdefault("TOKIO_WORKER_THREADS", str(max(32, 2 * (os.cpu_count() or 1))))

# Memory that goes back to the system at once is faulted in again by the next query: a tenth of
# TPC-H's time.
os.environ.setdefault("MIMALLOC_PURGE_DELAY", "3000")

# The same for numpy, whose arrays come from the C library.
if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
    for option in _MALLOC_OPTIONS.items():
        ctypes.CDLL(None).mallopt(*option)
