"""The routines that kernels call, written once for both compiled engines.

They are plain Python in a small dialect: an `int` is a 64-bit word, memory is reached through
the loads and stores of `primitives`, and nothing raises or allocates. `*` wraps, but `+` and `-`
must not overflow: `wrapping_add` and `wrapping_sub` may. They only ever run compiled.
"""
