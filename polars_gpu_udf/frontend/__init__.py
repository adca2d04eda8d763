"""A Python callable and its input dtypes, to one specialised kernel. It imports no compiler.

The front end runs the function's bytecode on symbolic values (`kinds`), inlining every call and
emitting machine operations (`ir`) with Python's checks around them. `translate` is the way in.
"""
