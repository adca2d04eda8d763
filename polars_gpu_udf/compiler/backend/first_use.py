"""Importing and starting the compilers and the driver, on one thread at a time.

Python locks each module by itself. Two threads that enter one package by different modules wait for
each other, and Python ends that by showing one of them a module that is half made. numba, llvmlite
and the CUDA packages all have such circles, and import each other.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

lock = threading.RLock()  # held for every import that may reach one of those packages

if hasattr(os, "register_at_fork"):  # or a child would have half a package, and a lock that is held
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


def once(function: Callable[[], T]) -> Callable[[], T]:
    """Call it under the lock, until it has returned once. After that, nobody waits for the lock."""
    results: list[T] = []

    @functools.wraps(function)
    def remembered() -> T:
        if not results:
            with lock:
                if not results:
                    results.append(function())
        return results[0]

    return remembered
