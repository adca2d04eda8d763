"""A module of stand-ins for each library that compiles, loaded when a function first uses it.

The module or package has the name of its library's top-level package, and may lie in any folder
here that only groups them. The library's own Python functions are not inlined, except for those
that the module lists in `FROM_BYTECODE`, so that answers follow the interpreter. An entry is the
name of a module, or `module:name` for one function or class, with all that it defines.
"""

import os
import pkgutil
from collections.abc import Iterator

# The parts of a library that go by another name. Leading underscores never count.
_PARTS = {
    "decimal": ("pydecimal",),
    "hashlib": ("md5", "sha1", "sha2", "sha256", "sha512", "sha3", "blake2"),
    "numba": ("numba_cuda",),
    "posixpath": ("genericpath", "posix"),
    "re": ("sre",),
    "threading": ("thread",),
    "warnings": ("py_warnings",),
}
_LEVELS_OF_GROUPS = {"python": 2, "scipy": 1, "others": 1}


def _modules(package: str, folder: str, levels: int | None = None) -> Iterator[str]:
    for module in pkgutil.iter_modules([folder]):
        below = _LEVELS_OF_GROUPS.get(module.name, 0) if levels is None else levels - 1
        name = f"{package}.{module.name}"
        yield from _modules(name, os.path.join(folder, module.name), below) if below else [name]


LIBRARIES: dict[str, str | None] = {
    library: module
    for module in _modules(__name__, __path__[0])
    for name in [module.rpartition(".")[2]]
    for library in (name, *_PARTS.get(name, ()))
}
