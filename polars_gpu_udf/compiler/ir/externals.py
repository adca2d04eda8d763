"""Device functions that were written in CUDA C++, or come as PTX or LTO-IR."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from polars_gpu_udf.errors import CompileError, DeviceError

_MAGIC = {b"\xedCN\x7f": "ltoir", b"\x7fELF": "cubin", b"P\xedU\xba": "fatbin", b"!<ar": "library"}
_PTX = re.compile(rb"^\s*\.version\s+\d+\.\d+", re.MULTILINE)
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:[<"]([^>"\n]+)[>"])?', re.MULTILINE)

# C types are spelt "b" for bool, or as "i32", "u8" and "f64" are.
C_TYPES: dict[Any, str] = {pl.Boolean: "b", pl.Float32: "f32", pl.Float64: "f64"}
C_TYPES |= {getattr(pl, f"Int{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)}
C_TYPES |= {getattr(pl, f"UInt{bits}"): f"u{bits}" for bits in (8, 16, 32, 64)}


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


def device_code(function: External) -> DeviceCode:
    source = function.source()
    result, *parameters = (
        C_TYPES[d.base_type()] for d in (function.return_dtype, *function.arg_dtypes)
    )
    return DeviceCode(
        function.name,
        result,
        tuple(parameters),
        (source,),
        function.cooperative,
        wrapped=source.kind == "cu",
    )
