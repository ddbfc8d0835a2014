"""Tunes the garbage collector and the allocator of a long-running process."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# The parameters of glibc's `mallopt`.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GC_THRESHOLDS = (2000, 25, 160)
_DEFERRED_GC_THRESHOLD = 100_000


def configure_allocator() -> None:
    """Limit fragmentation and page faults in glibc's allocator. Call this before any thread is started."""
    if platform.libc_ver()[0] != "glibc":
        return
    set_option = ctypes.CDLL(None).mallopt
    # Each thread's own arena would keep its peak size, and under the GIL there is no contention to avoid.
    set_option(_M_ARENA_MAX, 1)
    # Request bodies reuse heap memory, and only larger buffers are returned to the system at once.
    set_option(_M_MMAP_THRESHOLD, 4 << 20)
    set_option(_M_TRIM_THRESHOLD, 32 << 20)


def configure_gc() -> None:
    """Exclude the objects created at startup from garbage collection, and enable it with tuned thresholds.

    The youngest generation is collected while it is still in the CPU cache, and older generations rarely.
    """
    gc.freeze()
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()


@contextmanager
def defer_gc() -> Iterator[None]:
    """Collect garbage after the block and hardly ever during it, so that its temporary objects are never traversed."""
    gc.set_threshold(_DEFERRED_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*_GC_THRESHOLDS)
