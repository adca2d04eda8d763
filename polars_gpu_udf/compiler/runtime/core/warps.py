"""Sharing a long scan of bytes with the rest of a GPU's warp.

A schedule may give a row a warp to itself. Its first thread runs the function, and the others wait
to help. That thread puts a task in the warp's mailbox, and all meet at a barrier before the work
and after it. `strings.shared_scans` has the helpers' side.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    converge,
    is_gpu,
    load,
    shared_memory,
    store,
    thread_index,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

STOP, SEARCH, COUNT_BYTE, COUNT_CHARACTERS, COUNT_WORDS, COPY, CHANGE_CASE, VALIDATE = range(8)
HELPERS = 31
WORTH_SHARING = 1024  # bytes. A helper takes far fewer at a time, so it never asks for help itself.

# The words of a mailbox
HAS_HELPERS, TASK, RESULT, TEXT, SIZE, FIRST, SECOND, THIRD = range(0, 64, 8)


@noinline  # each copy would have memory of its own
@pure
def mailbox() -> int:
    return shared_memory() + ((thread_index() & 255) >> 5) * 64


@pure
def is_shared(size: int) -> bool:
    return is_gpu() and size >= WORTH_SHARING and load(mailbox() + HAS_HELPERS) != 0


@noinline
@writes
def ask(task: int, initial: int, text: int, size: int, first: int, second: int, third: int) -> int:
    """The helpers add their parts to `initial`, or bring it down to the least of them."""
    box = mailbox()
    store(box + TASK, task)
    store(box + RESULT, initial)
    store(box + TEXT, text)
    store(box + SIZE, size)
    store(box + FIRST, first)
    store(box + SECOND, second)
    store(box + THIRD, third)
    converge()
    converge()
    return load(box + RESULT)
