"""Loading a kernel's object file into this process. It takes llvmlite, but not numba."""

import ctypes
import functools
import weakref
from typing import Any

import llvmlite.binding as llvm

from polars_gpu_udf.compiler.backend import first_use
from polars_gpu_udf.compiler.ir.abi import KERNEL_NAME

OPTIMISATION_LEVEL = 2  # as in `-O2`


@first_use.once
def processor() -> tuple[str, str, str]:
    """The triple, name and features that host code is built for."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    triple, name, features = processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(
        name, features, opt=OPTIMISATION_LEVEL, codemodel="jitdefault", jit=True
    )


@functools.cache
def data_layout() -> str:
    return str(target_machine().target_data)


def _unload(engine: Any, context: Any) -> None:
    engine.close()
    context.close()


class HostKernel:
    """Machine code that stays mapped for as long as this object lives."""

    def __init__(self, object_file: bytes) -> None:
        # A context of its own, since numba may be using the global one on another thread.
        context = llvm.create_context()
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", context), target_machine())
        # The engine must go before its context, but the collector takes a cycle in any order. So
        # the finalizer alone holds them. At exit they stay, since a thread may be in the kernel.
        weakref.finalize(self, _unload, engine, context).atexit = False
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        engine.finalize_object()
        self.address: int = engine.get_function_address(KERNEL_NAME)
        self.call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.address)
