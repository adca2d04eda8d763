"""Kernels to machine code. Only this package imports numba and numba-cuda, and only on a miss."""
