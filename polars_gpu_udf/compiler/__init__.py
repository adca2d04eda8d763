"""From a Python function to machine code. `translation` is the way in.

It runs the function's bytecode on symbolic values, to emit one specialised kernel.
"""
