"""The runner's shared library, through ctypes."""

import ctypes
import hashlib
import sys
from pathlib import Path
from typing import Any

from polars_gpu_udf.compiler.ir import abi
from polars_gpu_udf.execute.native import interface

PATH = (
    Path(__file__).absolute().with_name("_runner.dll" if sys.platform == "win32" else "_runner.so")
)


def _load() -> Any:
    library = ctypes.CDLL(str(PATH))
    sources = "".join(Path(str(module.__file__)).read_text("utf-8") for module in (abi, interface))
    built_for = ctypes.c_char_p.in_dll(library, "gu_interface_digest").value
    if built_for != hashlib.sha256(sources.encode()).hexdigest().encode():
        raise ImportError(f"{PATH} was built from other sources: install the package again")
    for name, (result, *parameters) in interface.FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


runner = _load()
