"""A program to a cubin: its kernel's PTX, linked with any external device code.

NVRTC and nvJitLink keep caches of their own. They stay off, so that a cold compile is cold.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from polars_gpu_udf.backend import signatures
from polars_gpu_udf.errors import CompileError, UnusableGpu
from polars_gpu_udf.ir.externals import DeviceCode, Source
from polars_gpu_udf.ir.program import Program


def _compile_cpp(source: Source, functions: list[DeviceCode], arch: str) -> Any:
    from cuda import core, pathfinder
    from cuda.bindings import nvrtc

    headers = (pathfinder.find_nvidia_header_directory(name) for name in ("cudart", "cccl"))
    options = core.ProgramOptions(
        name=f"{functions[0].name}.cu",
        arch=arch,
        relocatable_device_code=True,
        include_path=[*map(str, source.include_dirs), *filter(None, headers)],
        no_cache=tuple(nvrtc.nvrtcVersion()[1:]) >= (12, 9) or None,
    )
    wrappers = [signatures.wrapper(code) for code in functions if code.wrapped]
    text = "\n".join([source.data.decode(errors="replace"), signatures.CHECKS, *wrappers])
    return core.Program(text, "c++", options).compile("cubin")


def _external_objects(program: Program, arch: str) -> list[Any]:
    from cuda import core, pathfinder

    users: dict[Source, list[DeviceCode]] = defaultdict(list)  # a shared file is linked once
    for code in program.externals:
        for source in code.sources:
            users[source].append(code)
    objects = []
    for source, functions in users.items():
        if source.kind == "cu":
            objects.append(_compile_cpp(source, functions, arch))
            continue
        for code in functions if source.kind == "ptx" else ():
            signatures.check_ptx(code, source.data)
        load = getattr(core.ObjectCode, f"from_{source.kind}")
        objects.append(load(source.data, name=f"{functions[0].name}.{source.kind}"))
    if program.cooperative:
        objects.append(core.ObjectCode.from_library(pathfinder.find_static_lib("cudadevrt")))
    return objects


def build(program: Program, routines: Sequence[str], arch: str) -> tuple[bytes, str]:
    """The cubin, and the kernel's own PTX."""
    from cuda import core

    from polars_gpu_udf.backend import gpu

    try:
        ptx = gpu.compile_kernel(program.kernel, routines, arch)
        objects = [core.ObjectCode.from_ptx(ptx.encode()), *_external_objects(program, arch)]
        lto = any(item.code_type == "ltoir" for item in objects)
        options = core.LinkerOptions(arch=arch, link_time_optimization=lto or None, no_cache=True)
        return bytes(core.Linker(*objects, options=options).link("cubin").code), ptx
    except CompileError:
        raise
    except Exception as error:
        names = ", ".join(f"`{code.name}`" for code in program.externals)
        subject = f"the external code of {names}" if names else "the kernel"
        if "ERROR_INVALID_OPTION" in str(error):  # NVVM's word for an architecture that it lacks
            cure = "older GPUs need the `cu12` extra, and the newest `cu13`"
            raise UnusableGpu(f"this CUDA toolkit cannot compile for {arch}: {cure}") from None
        raise CompileError(f"{subject} does not compile or link for {arch}:\n{error}") from error
