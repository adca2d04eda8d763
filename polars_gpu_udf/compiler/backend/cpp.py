"""Compiling external CUDA C++ with NVRTC."""

import ctypes
import os
from collections.abc import Sequence

from polars_gpu_udf.compiler.backend import installed, signatures
from polars_gpu_udf.compiler.ir.externals import DeviceCode, Source
from polars_gpu_udf.errors import CompileError


def to_cubin(source: Source, functions: Sequence[DeviceCode], arch: str) -> bytes:
    """Relocatable code for a source, with a checked wrapper for each function that has one."""
    wrappers = [signatures.wrapper(code) for code in functions if code.wrapped]
    text = b"\n".join([source.data, *(part.encode() for part in (signatures.CHECKS, *wrappers))])
    options = [f"--gpu-architecture={arch}", "--relocatable-device-code=true"]
    options += [f"--include-path={f}" for f in (*source.include_dirs, *installed.header_folders())]
    if installed.release("nvrtc") >= (12, 9):  # its cache would hide what a cold compile costs
        options.append("--no-cache")
    api, program = installed.library("nvrtc"), ctypes.c_void_p()
    name = f"{functions[0].name}.cu".encode()
    if status := api.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None):
        raise CompileError(f"NVRTC failed to start, with error {status}")
    try:
        words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        if status := api.nvrtcCompileProgram(program, len(options), words):
            log = installed.output("nvrtc", program, "ProgramLog").decode(errors="replace")
            raise CompileError(log.strip("\0\n") or f"NVRTC failed with error {status}")
        return installed.output("nvrtc", program, "CUBIN")
    finally:
        api.nvrtcDestroyProgram(ctypes.byref(program))
