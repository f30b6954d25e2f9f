"""How many threads the libraries start in a process that is Vinescan's own."""

import os


def keep_libraries_to_one_thread() -> None:
    """Call it before they load. Our arrays are small, and idle threads would spin on busy cores."""
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
