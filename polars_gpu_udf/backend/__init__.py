"""Kernels to machine code. Only this package imports numba and numba-cuda, and only on a miss."""

generation = 0


def forget_routines() -> None:
    """Have the next kernel lower the runtime routines afresh, so that its compile is cold."""
    global generation
    generation += 1
