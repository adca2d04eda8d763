"""Compiling LLVM IR to PTX with NVVM. It needs no GPU, and touches no CUDA context."""

import functools
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from cuda.bindings import nvvm

from polars_gpu_udf.compiler.backend import installed, numba_cuda
from polars_gpu_udf.errors import CompileError


class _BareUnit:
    """As much of numba-cuda's `CompilationUnit` as is used here, for where that is missing."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = [f"-{name}={value}" for name, value in options.items()]
        self._program = nvvm.create_program()
        weakref.finalize(self, nvvm.destroy_program, self._program)

    def add_module(self, module: bytes) -> None:
        nvvm.add_module_to_program(self._program, module, len(module), "")

    def lazy_add_module(self, module: bytes) -> None:
        nvvm.lazy_add_module_to_program(self._program, module, len(module), "")

    def compile(self) -> bytes:
        nvvm.compile_program(self._program, len(self._options), self._options)
        result = bytearray(nvvm.get_compiled_result_size(self._program))
        nvvm.get_compiled_result(self._program, result)
        return bytes(result)

    def get_log(self) -> str:
        log = bytearray(nvvm.get_program_log_size(self._program))
        nvvm.get_program_log(self._program, log)
        return log.decode(errors="replace").rstrip("\0")


def _unit(options: Mapping[str, Any]) -> Any:
    if numba_cuda.problem():
        return _BareUnit(options)
    from numba.cuda.cudadrv.nvvm import CompilationUnit

    return CompilationUnit(options)


@functools.cache
def _libdevice() -> bytes:
    return installed.libdevice().read_bytes()


def to_ptx(modules: Sequence[str], arch: str) -> str:
    """The PTX of a kernel's module and its routines', for an architecture such as `sm_90`."""
    # Fused multiply-add would round differently from the interpreter.
    unit = _unit({"arch": arch.replace("sm_", "compute_"), "opt": 3, "fma": 0})
    try:
        for module in modules:
            unit.add_module(module.encode())
        if any("__nv_" in module for module in modules):
            unit.lazy_add_module(_libdevice())
        return str(unit.compile().decode().rstrip("\0"))
    except nvvm.nvvmError as error:
        raise CompileError(unit.get_log() or str(error)) from None
