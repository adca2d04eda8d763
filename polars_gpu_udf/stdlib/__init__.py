"""A module of stand-ins for each library that compiles, loaded when a function first uses it.

A module or package here has the name of its library's top-level package. One whose name begins
with an underscore is only a helper. The library's own Python functions are not inlined, except for
those that the module lists in `FROM_BYTECODE`, so that answers follow the interpreter. An entry is
the name of a module, or `module:name` for one function or class, with all that it defines.
"""

import pkgutil

# The parts of a library that go by another name. Leading underscores never count.
_PARTS = {
    "decimal": ("pydecimal",),
    "hashlib": ("md5", "sha1", "sha2", "sha256", "sha512", "sha3", "blake2"),
    "numba": ("numba_cuda",),
    "posixpath": ("genericpath", "posix"),
    "re": ("sre",),
}

LIBRARIES: dict[str, str | None] = {
    library: f"{__name__}.{module.name}"
    for module in pkgutil.iter_modules(__path__)
    if not module.name.startswith("_")
    for library in (module.name, *_PARTS.get(module.name, ()))
}
