"""Keeps NumPy's matrix products on the calling thread."""

import os
import sys
from functools import cache


@cache
def limit_blas_threads() -> None:
    """Turn off the process's BLAS threads, which busy-wait, and which make forking unsafe if NumPy starts them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # It is read when NumPy is imported.
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, "blas")
