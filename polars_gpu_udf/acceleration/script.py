"""Running a script as `python` does. `runpy` would take its module away when its last line ends."""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import pkgutil
import sys
import types
from typing import Any

_earlier_mains: list[types.ModuleType] = []  # whose functions are still running


def run(arguments: list[str]) -> None:
    """`arguments` are the script, or a folder or zip file with a `__main__.py`, and its own."""
    path = os.path.join(os.getcwd(), arguments[0])
    main = types.ModuleType("__main__")
    vars(main).update(
        {
            "__builtins__": builtins,
            **({"__annotations__": {}} if sys.version_info < (3, 14) else {}),
        }
    )
    _earlier_mains.append(sys.modules["__main__"])
    sys.modules["__main__"], sys.argv[:] = main, arguments
    sys.orig_argv[sys.orig_argv.index("-m") if "-m" in sys.orig_argv else 1 :] = arguments
    try:
        exec(_prepare(main, path), vars(main))
    except Exception as error:
        _report(error)
        sys.exit(1)


def _prepare(main: types.ModuleType, path: str) -> types.CodeType:
    """Give the module the attributes, and the search path the first entry, that `python` would."""
    first = slice(0, 0 if sys.flags.safe_path else 1)
    if (importer := pkgutil.get_importer(path)) is not None:
        if (spec := importer.find_spec("__main__")) is None:
            sys.exit(f"{sys.executable}: can't find '__main__' module in {path!r}")
        sys.path[first] = [path]
        loader: Any = spec.loader
        vars(main).update(vars(importlib.util.module_from_spec(spec)))
        return loader.get_code("__main__")  # type: ignore[no-any-return]
    sys.path[first] = [] if sys.flags.safe_path else [os.path.dirname(os.path.realpath(path))]
    is_compiled = path.endswith(".pyc")
    loader = (
        importlib.machinery.SourcelessFileLoader
        if is_compiled
        else importlib.machinery.SourceFileLoader
    )
    loader = loader("__main__", path)
    vars(main).update(
        __file__=path,
        __loader__=loader,
        **({"__cached__": None} if sys.version_info < (3, 15) else {}),
    )
    code = (
        loader.get_code("__main__")
        if is_compiled
        else loader.source_to_code(loader.get_data(path), path)
    )
    return code  # type: ignore[no-any-return]


def _report(error: Exception) -> None:
    """Show the traceback from the script's own first frame on."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals["__name__"] in (
        __name__,
        "importlib._bootstrap",
        "importlib._bootstrap_external",
    ):
        trace = trace.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, trace
    sys.excepthook(type(error), error.with_traceback(trace), trace)
