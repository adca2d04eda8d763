"""A module of stand-ins for each library that compiles, loaded when a function first uses it."""

# By top-level package. The Python functions of these are never inlined, unless listed below.
_MODULES = {
    "bisect": "bisect",
    "builtins": "builtins",
    "calendar": "calendar",
    "collections": "collections",
    "enum": "enum",
    "functools": "functools",
    "itertools": "itertools",
    "math": "math",
    "numba": "numba",
    "numba_cuda": "numba",
    "numpy": "numpy",
    "operator": "operator",
    "polars": None,
    "statistics": "statistics",
}
LIBRARIES = {library: name and f"{__name__}.{name}" for library, name in _MODULES.items()}

# Modules whose own bytecode is translated like a user's, so that answers follow the interpreter
FROM_BYTECODE = ("calendar", "colorsys", "string")
