"""An allocator setting for a process whose job is to train."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's scratch space back to the system, only to fault it in for the next step.

    It holds for the whole process, so it is for programs to call, before JAX starts its threads.
    """
    if sys.platform == "linux":
        for option, value in ((_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
