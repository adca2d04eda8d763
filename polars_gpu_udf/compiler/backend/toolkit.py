"""Whether the CUDA toolkit works. Each of its faults is an `UnusableGpu` that names the cure."""

from pathlib import Path

from polars_gpu_udf.compiler.backend import first_use, installed, linker, numba_cuda
from polars_gpu_udf.errors import INSTALL_HINT, CompileError, UnusableGpu

_COMMON_ARCH = "sm_80"  # every toolkit from 12.4 on compiles for it
_OLDEST_OF_CUDA_13 = 75


def _reason(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]


def require(name: str) -> Path:
    """Load one of its libraries."""
    try:
        installed.library(name)
    except (ImportError, RuntimeError, OSError) as error:
        problem = f"the CUDA toolkit is missing ({_reason(error)})"
        raise UnusableGpu(f"{problem}: {INSTALL_HINT}") from None
    return installed.path_of(name)


@first_use.once
def load() -> dict[str, str]:
    """Load all that a kernel without external code needs. Returns the paths."""
    paths = {name: str(require(name)) for name in ("nvvm", "nvJitLink")}
    try:
        from cuda.bindings import nvvm

        nvvm.ir_version()
        paths["nvJitLink"] += " (CUDA {}.{})".format(*installed.release("nvJitLink"))
        installed.libdevice().open("rb").close()
    except Exception as error:  # the bindings' error for a missing function is private
        problem = f"the CUDA toolkit is incomplete, or older than 12.4 ({_reason(error)})"
        raise UnusableGpu(f"{problem}: {INSTALL_HINT}") from None
    return paths | {"libdevice": str(installed.libdevice())}


def _lacks(arch: str) -> UnusableGpu:
    if int(arch.strip("sm_af")) < _OLDEST_OF_CUDA_13:
        cure = "CUDA 13 has dropped GPUs before sm_75, so install this package's `cu12` extra"
    else:
        cure = "for a newer GPU, upgrade `cuda-toolkit` and install this package's `cu13` extra"
    return UnusableGpu(f"this CUDA toolkit cannot compile for {arch}: {cure}")


def _mixed(error: CompileError) -> UnusableGpu:
    major, minor = installed.release("nvJitLink")
    parts = "nvcc" if major == 12 else "nvvm"
    return UnusableGpu(
        f"the CUDA toolkit is mixed: nvJitLink {major}.{minor} cannot link what "
        f"{installed.path_of('nvvm')} compiles ({_reason(error)}). Installing PyTorch "
        f"afterwards does that. Install this package's `cu{major}` extra together with "
        f"`cuda-toolkit[{parts},nvjitlink]=={major}.{minor}.*`"
    )


def try_empty_kernel(arch: str) -> None:
    """Find out whether the toolkit can build anything at all for an architecture."""
    with first_use.lock:
        from polars_gpu_udf.compiler.backend import gpu, lowering
        from polars_gpu_udf.compiler.ir.code import Block, Kernel

    try:
        ptx = gpu.to_ptx([lowering.lower(Kernel([Block()], {}), gpu=True)], arch)
    except CompileError as error:
        if arch != _COMMON_ARCH:
            try_empty_kernel(_COMMON_ARCH)
            raise _lacks(arch) from None
        raise UnusableGpu(f"NVVM does not work ({_reason(error)}): {INSTALL_HINT}") from None
    try:
        linker.link([linker.Input("ptx", ptx.encode(), "kernel")], arch)
    except CompileError as error:
        raise _mixed(error) from None


@first_use.once
def check() -> dict[str, str]:
    """Try the whole toolkit, and describe each part. Raises `UnusableGpu` if it cannot compile."""
    parts = dict(load())
    try:
        parts["nvrtc"] = str(require("nvrtc"))
    except UnusableGpu as problem:
        parts["nvrtc"] = f"external C++ will not compile, since {problem}"
    try_empty_kernel(_COMMON_ARCH)
    if (reason := numba_cuda.problem()) is not None:
        return parts | {"numba-cuda": f"not in use, which only `declare_device` minds: {reason}"}
    numba_cuda.start_compiler()
    return parts | {"numba-cuda": "in use"}
