"""A function's bytecode, the same on every Python."""
