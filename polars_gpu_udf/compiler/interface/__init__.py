"""What a type or a library implements, and what its stand-ins may use.

`registration` has the decorators for Python's own functions, methods and operators. `hooks` lists
what else the compiler asks of a class. `kernel` and `accepted` serve stand-ins written in Python.
"""
