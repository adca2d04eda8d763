"""Loading a kernel's object file into this process. It takes llvmlite, but not numba."""

import ctypes
import functools
from typing import Any

import llvmlite.binding as llvm

from polars_gpu_udf.ir.abi import KERNEL_NAME


@functools.cache
def processor() -> tuple[str, str, str]:
    """The triple, name and features that host code is built for."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    triple, name, features = processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=2, codemodel="jitdefault", jit=True)


class HostKernel:
    """Machine code that stays mapped for as long as this object lives."""

    def __init__(self, object_file: bytes) -> None:
        # A context of its own, since numba may be using the global one on another thread.
        empty = llvm.parse_assembly("", llvm.create_context())
        self._engine = llvm.create_mcjit_compiler(empty, target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(KERNEL_NAME)
        self.call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.address)
