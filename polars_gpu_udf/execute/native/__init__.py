"""The native runner: C that feeds fixed-width columns to a kernel without taking the GIL.

It is optional. Where it was not built, `bindings.library()` is None and the Python runner serves.
"""
