"""Which routines a kernel calls rather than copies.

The compilers inline a routine and unroll its loops at every call, and their time grows faster than
the code does: an f-string of 20 fields would take over six seconds that way.
"""

import dis
import functools
from collections.abc import Iterable

from polars_gpu_udf.compiler.runtime.core.routines import Routine, reachable

# Up to so many copies of routines that loop, the compiler has its way. Past that, calls cost the
# CPU up to a third of its speed.
_MOST_ON_GPU, _MOST_ON_CPU = 32, 64


@functools.cache
def looping(root: Routine) -> list[Routine]:
    """The routines with a loop, among this one and those that it calls."""
    return [
        routine
        for routine in reachable([root])
        if routine.body
        and not routine.unroll
        and any("BACKWARD" in i.opname for i in dis.get_instructions(routine.body))
    ]


def kept_whole(calls: Iterable[Routine], *, gpu: bool) -> set[Routine]:
    """Those of which a kernel with these calls should have one copy. Their callers may inline."""
    copies = [routine for call in calls for routine in looping(call)]
    return set(copies) if len(copies) > (_MOST_ON_GPU if gpu else _MOST_ON_CPU) else set()


def allow(module: str) -> str:
    """Let the routine that a module defines be inlined. `routines.lower` forbids it."""
    return module.replace(" noinline\n", "\n")
