"""A kernel to a cubin: its PTX, linked with any external device code.

Import it only after `toolkit.load`.
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence

from polars_gpu_udf.compiler.backend import (
    cpp,
    gpu,
    installed,
    linker,
    lowering,
    signatures,
    toolkit,
)
from polars_gpu_udf.compiler.ir.code import Kernel
from polars_gpu_udf.compiler.ir.externals import DeviceCode, Source
from polars_gpu_udf.errors import CompileError, UnusableGpu


def _externals(externals: Sequence[DeviceCode], arch: str) -> list[linker.Input]:
    users: dict[Source, list[DeviceCode]] = defaultdict(list)  # a shared file is linked once
    for code in externals:
        for source in code.sources:
            users[source].append(code)
    inputs = []
    for source, functions in users.items():
        name = f"{functions[0].name}.{source.kind}"
        if source.kind == "cu":
            toolkit.require("nvrtc")
            inputs.append(linker.Input("cubin", cpp.to_cubin(source, functions, arch), name))
            continue
        for code in functions if source.kind == "ptx" else ():
            signatures.check_ptx(code, source.data)
        inputs.append(linker.Input(source.kind, source.data, name))
    if any(code.cooperative for code in externals) and (archive := installed.device_runtime()):
        inputs.append(linker.Input("library", archive.read_bytes(), archive.name))
    return inputs


def build(
    kernel: Kernel, externals: Sequence[DeviceCode], routines: Sequence[str], arch: str
) -> tuple[bytes, str]:
    """The cubin, and the kernel's own PTX."""
    names = ", ".join(f"`{code.name}`" for code in externals)
    try:
        ptx = gpu.to_ptx([lowering.lower(kernel, gpu=True), *routines], arch)
        own = linker.Input("ptx", ptx.encode(), "kernel")
        cubin, log = linker.link([own, *_externals(externals, arch)], arch)
        # After bad PTX, nvJitLink 12.4 reports a missing function neither by status nor by log.
        if missing := {code.symbol for code in externals} & {*linker.undefined_in(cubin)}:
            raise CompileError(f"Undefined reference to {min(missing)!r}")
    except CompileError as error:
        toolkit.try_empty_kernel(arch)  # if that fails too, the toolkit is to blame
        if names:
            problem = f"the external code of {names} does not compile or link for {arch}"
            raise CompileError(f"{problem}:\n{error}") from None
        problem = f"the CUDA toolkit failed on this function for {arch}; please report it"
        raise UnusableGpu(f"{problem}:\n{error}") from None
    if names and "cannot be statically determined" in log:
        warnings.warn(
            f"the linker cannot bound the stack of {names}, which may be recursive. A GPU thread "
            "has about 1 KiB, and an overflow ends CUDA for the process: prefer a loop",
            RuntimeWarning,
            stacklevel=1,
        )
    return cubin, ptx
