"""Running a function's bytecode on symbolic values, to emit one specialised kernel.

The front end knows Python's protocols and no particular type: `registry` says which stand-in of
`types` or `stdlib` serves a class, and `dispatch` calls it. It imports no compiler.
"""
