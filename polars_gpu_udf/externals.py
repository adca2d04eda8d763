"""Device functions that were written in CUDA C++, or come as PTX or LTO-IR."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from polars_gpu_udf.api.options import parse_dtype
from polars_gpu_udf.errors import CompileError, DeviceError, UsageError

_MAGIC = {b"\xedCN\x7f": "ltoir", b"\x7fELF": "cubin", b"P\xedU\xba": "fatbin", b"!<ar": "library"}
_PTX = re.compile(rb"^\s*\.version\s+\d+\.\d+", re.MULTILINE)
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:[<"]([^>"\n]+)[>"])?', re.MULTILINE)
_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*(::[A-Za-z_][A-Za-z0-9_]*)*")

# C types are spelt "b" for bool, or as "i32", "u8" and "f64" are.
_C_TYPES: dict[Any, str] = {pl.Boolean: "b", pl.Float32: "f32", pl.Float64: "f64"}
_C_TYPES |= {getattr(pl, f"Int{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)}
_C_TYPES |= {getattr(pl, f"UInt{bits}"): f"u{bits}" for bits in (8, 16, 32, 64)}


@dataclass(frozen=True)
class Source:
    """`kind` is "cu", "ptx", or the format of a binary."""

    kind: str
    data: bytes = field(repr=False)
    include_dirs: tuple[Path, ...] = ()

    @classmethod
    def of(cls, data: bytes, include_dirs: Iterable[Path] = ()) -> Source:
        kind = _MAGIC.get(data[:4]) or ("ptx" if _PTX.search(data) else "cu")
        return cls(kind, data.rstrip(b"\0") if kind in ("cu", "ptx") else data, tuple(include_dirs))

    def headers(self) -> dict[Path, bytes]:
        """The user's files that it may include, at any depth."""
        found: dict[Path, bytes] = {}
        pending = [(self.data, self.include_dirs)] if self.kind == "cu" else []
        while pending:
            text, folders = pending.pop()
            for name in _INCLUDE.findall(text):
                for folder in folders:  # an include through a macro could be anything there
                    paths = [folder / os.fsdecode(name)] if name else sorted(folder.rglob("*"))
                    for path in (path.resolve() for path in paths if path.is_file()):
                        if path not in found:
                            found[path] = _read(path)
                            pending.append((found[path], (path.parent, *self.include_dirs)))
        return found


@dataclass(frozen=True)
class DeviceCode:
    """An external function as it is now, with its files read."""

    name: str
    result: str
    parameters: tuple[str, ...]
    sources: tuple[Source, ...]
    cooperative: bool
    convention: str = "c"  # or "numba": a status is returned, and the result goes through a pointer
    wrapped: bool = False  # it is C++, to be checked and called through a wrapper

    @cached_property
    def digest(self) -> str:
        contents = [(s.kind, s.data, *s.headers().values()) for s in self.sources]
        facts = self.name, self.result, self.parameters, self.cooperative, self.convention
        return hashlib.sha256(repr((facts, self.wrapped, contents)).encode()).hexdigest()

    @property
    def symbol(self) -> str:
        return f"gpu_udf_external_{self.digest[:16]}" if self.wrapped else self.name


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CompileError(f"cannot read the device code in {path}: {error.strerror}") from None


def needs_gpu(name: str) -> str:
    return (
        f"the external function `{name}` runs only in a kernel on a GPU: it has no CPU or "
        "interpreter form. Give an equivalent as `python=` to `external`"
    )


@dataclass(frozen=True, eq=False)
class External:
    """What `external` returns."""

    code: bytes | Path = field(repr=False)
    name: str
    arg_dtypes: tuple[Any, ...]
    return_dtype: Any
    cooperative: bool
    include_dirs: tuple[Path, ...]
    python: Callable[..., Any] | None

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, *args: Any) -> Any:
        if self.python is None:
            raise DeviceError(needs_gpu(self.name))
        return self.python(*args)

    def source(self) -> Source:
        if isinstance(self.code, Path):
            return Source.of(_read(self.code), (self.code.parent, *self.include_dirs))
        return Source.of(self.code, self.include_dirs)

    def __reduce__(self) -> Any:
        """A file's content travels, since the file may not exist where this lands."""
        source, signature = self.source(), (self.name, self.arg_dtypes, self.return_dtype)
        return External, (
            source.data,
            *signature,
            self.cooperative,
            source.include_dirs,
            self.python,
        )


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
    """A device function `R name(A...)`, to pass to `map` or to call from a function that is.

    Parameters
    ----------
    code
        CUDA C++, PTX or LTO-IR. A `str` is the text itself. A `Path` is read for each query.
    name
        The function's name in `code`.
    arg_dtypes, return_dtype
        Its C types: integers of up to 64 bits, floats and Boolean.
    cooperative
        Whether it uses a grid-wide barrier.
    include_dirs
        Folders for `#include`.
    python
        An equivalent, for the CPU engine and for rows that need the interpreter.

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
        if dtype.base_type() not in _C_TYPES:
            raise UsageError(f"external functions take and return numbers and Boolean, not {dtype}")
    if isinstance(code, os.PathLike):
        code = Path(code).absolute()
    else:
        code = code.encode() if isinstance(code, str) else bytes(code)
    folders = tuple(Path(folder).absolute() for folder in include_dirs)
    return External(code, name, tuple(arguments), result, bool(cooperative), folders, python)


def is_declared_device(cls: type) -> bool:
    """Whether `cls` is what numba's `cuda.declare_device` returns."""
    return cls.__name__ == "ExternFunction" and cls.__module__.startswith("numba")


def device_code(function: Any) -> DeviceCode:
    if not isinstance(function, External):
        from polars_gpu_udf.backend.declared import describe

        return describe(function)
    source = function.source()
    result, *parameters = (
        _C_TYPES[d.base_type()] for d in (function.return_dtype, *function.arg_dtypes)
    )
    return DeviceCode(
        function.name,
        result,
        tuple(parameters),
        (source,),
        function.cooperative,
        wrapped=source.kind == "cu",
    )
