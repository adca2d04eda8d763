"""Linking device code into a cubin with nvJitLink."""

import ctypes
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polars_gpu_udf.compiler.backend import installed
from polars_gpu_udf.errors import CompileError

# `nvJitLinkInputType`
_KINDS = {"cubin": 1, "ptx": 2, "ltoir": 3, "fatbin": 4, "object": 5, "library": 6}
_SYMBOL_TABLE = 2


class Input(NamedTuple):
    kind: str
    data: bytes
    name: str  # for messages


def _log(handle: ctypes.c_void_p, kind: str) -> str:
    return installed.output("nvJitLink", handle, kind).decode(errors="replace").strip("\0\n")


def undefined_in(cubin: bytes) -> Iterator[str]:
    """The symbols that are left for the driver to supply, from the ELF file's table of them."""
    (start,), (size, count) = (
        struct.unpack_from("<Q", cubin, 40),
        struct.unpack_from("<HH", cubin, 58),
    )
    sections = [struct.unpack_from("<4xI16xQQI", cubin, start + i * size) for i in range(count)]
    for kind, offset, length, names in sections:
        table = cubin[offset : offset + length] if kind == _SYMBOL_TABLE else b""
        for name, section in struct.iter_unpack("<I2xH16x", table):
            if section == 0:
                at = sections[names][1] + name
                yield cubin[at : cubin.index(0, at)].decode(errors="replace")


def link(inputs: Sequence[Input], arch: str) -> tuple[bytes, str]:
    """The cubin, and the linker's warnings."""
    options = [f"-arch={arch}".encode(), *[b"-lto"] * any(item.kind == "ltoir" for item in inputs)]
    if installed.release("nvJitLink") >= (12, 5):  # its cache would hide what a cold compile costs
        options.append(b"-no-cache")
    api, handle = installed.library("nvJitLink"), ctypes.c_void_p()
    words = (ctypes.c_char_p * len(options))(*options)
    if status := api.nvJitLinkCreate(ctypes.byref(handle), len(options), words):
        raise CompileError(f"nvJitLink refuses {arch}, with error {status}")
    try:
        for kind, data, name in inputs:
            size = ctypes.c_size_t(len(data))
            status = status or api.nvJitLinkAddData(handle, _KINDS[kind], data, size, name.encode())
        status = status or api.nvJitLinkComplete(handle)
        # Once it has met bad PTX, it reports later failures in its log alone.
        log = _log(handle, "ErrorLog")
        if status or any(line.startswith(("error", "fatal")) for line in log.splitlines()):
            raise CompileError(log or f"nvJitLink failed with error {status}")
        cubin = installed.output("nvJitLink", handle, "LinkedCubin")
        return cubin, f"{log}\n{_log(handle, 'InfoLog')}"
    finally:
        api.nvJitLinkDestroy(ctypes.byref(handle))
