"""Running a Python function's bytecode on symbolic values."""
