"""The routines that kernels call, written once for both compiled engines.

They are plain Python in a small dialect: an `int` is a 64-bit word that wraps, memory is reached
through the loads and stores of `primitives`, and nothing raises or allocates. They only ever run
compiled, so this package imports no compiler.
"""
