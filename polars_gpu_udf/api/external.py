"""`external`: device functions that were written in CUDA C++, or come as PTX or LTO-IR."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from polars_gpu_udf.compiler.ir.externals import C_TYPES, External
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.planning.options import parse_dtype

_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*(::[A-Za-z_][A-Za-z0-9_]*)*")


def external(
    code: str | bytes | Path,
    name: str,
    arg_dtypes: Sequence[Any],
    return_dtype: Any,
    *,
    cooperative: bool = False,
    include_dirs: Iterable[str | Path] = (),
    python: Callable[..., Any] | None = None,
) -> External:
    """Wrap a device function that is written in CUDA C++, or comes as PTX or LTO-IR.

    Pass the result to `map`, or call it from a Python function that you pass to `map`.

    Parameters
    ----------
    code
        CUDA C++, PTX or LTO-IR. A `str` is the text itself. A `Path` is read for each query.
    name
        The function's name in `code`.
    arg_dtypes, return_dtype
        The dtypes of its arguments and its result: integers of up to 64 bits, floats or Boolean.
    cooperative
        Whether it uses a grid-wide barrier.
    include_dirs
        Folders for `#include`.
    python
        The same function in Python, for the CPU engine and for rows that need the interpreter.
        Without it, the function runs only on a GPU.

    Examples
    --------
    >>> code = "__device__ double twice(double x) { return 2 * x; }"
    >>> twice = gu.external(code, "twice", [pl.Float64], pl.Float64, python=lambda x: 2 * x)
    >>> pl.Series([1.5]).gpu_udf.map(twice).to_list()
    [3.0]
    """
    if not isinstance(code, str | bytes | bytearray | os.PathLike):
        raise UsageError(f"`code` must be text, bytes or a Path, not {type(code).__name__}")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise UsageError(f"`name` must be the identifier of a function, not {name!r}")
    if not isinstance(arg_dtypes, list | tuple) or isinstance(include_dirs, str | os.PathLike):
        raise UsageError("`arg_dtypes` and `include_dirs` must be lists")
    if python is not None and not callable(python):
        raise UsageError(f"`python` must be callable, not {type(python).__name__}")
    *arguments, result = (parse_dtype(d, "each dtype") for d in (*arg_dtypes, return_dtype))
    for dtype in (*arguments, result):
        if dtype.base_type() not in C_TYPES:
            raise UsageError(f"external functions take and return numbers and Boolean, not {dtype}")
    if isinstance(code, os.PathLike):
        code = Path(code).absolute()
    else:
        code = code.encode() if isinstance(code, str) else bytes(code)
    folders = tuple(Path(folder).absolute() for folder in include_dirs)
    return External(code, name, tuple(arguments), result, bool(cooperative), folders, python)
