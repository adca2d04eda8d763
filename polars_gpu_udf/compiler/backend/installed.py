"""Where the parts of the CUDA toolkit are.

cuda-pathfinder looks for each library by itself. It prefers one that is loaded already, as
PyTorch's are, and then the newest series. Parts of two toolkits do not work together, so the wheels
of the `cu12` or `cu13` extra come first here, and pathfinder serves where there are none.
"""

import contextlib
import ctypes
import functools
import re
from pathlib import Path
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.backend import first_use


class _Part(NamedTuple):
    wheel_for_12: str
    wheel: str  # from CUDA 13 on
    file: str  # a pattern for the end of its path


_LIBRARIES = {
    "nvvm": _Part("nvidia-cuda-nvcc-cu12", "nvidia-nvvm", r"nvvm(\.so[.\d]*|64_[_\d]+\.dll)"),
    "nvJitLink": _Part(
        "nvidia-nvjitlink-cu12", "nvidia-nvjitlink", r"nvJitLink(\.so[.\d]*|[_\d]+\.dll)"
    ),
    "nvrtc": _Part(
        "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc", r"nvrtc(\.so[.\d]*|64_[_\d]+\.dll)"
    ),
}
_RUNTIME = _Part("nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime", r"cuda_runtime\.h")
_DEVICE_RUNTIME = _RUNTIME._replace(file=r"cudadevrt\.(a|lib)")
_CCCL = _Part("nvidia-cuda-cccl-cu12", "nvidia-cuda-cccl", r"cuda/std/cstdint")


@first_use.once
def _pathfinder() -> Any:
    from cuda import pathfinder

    return pathfinder


@functools.cache
def version(package: str) -> str | None:
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=package)), None)


def _wheel(part: _Part) -> str:
    """Only an extra brings NVVM. If both have, the last one set the version of the bindings."""
    nvvm = _LIBRARIES["nvvm"]
    twelve = version(nvvm.wheel_for_12) is not None
    if twelve == (version(nvvm.wheel) is not None):
        twelve = (version("cuda-bindings") or "").startswith("12.")
    return part.wheel_for_12 if twelve else part.wheel


@functools.cache
def _in_wheel(part: _Part) -> Path | None:
    from importlib import metadata

    files = (metadata.files(_wheel(part)) if version(_wheel(part)) else None) or ()
    return next((Path(f.locate()) for f in files if re.search(f"{part.file}$", f.as_posix())), None)


@functools.cache
def path_of(name: str) -> Path:
    """The file of the library "nvvm", "nvJitLink" or "nvrtc"."""
    return _in_wheel(_LIBRARIES[name]) or Path(_pathfinder().load_nvidia_dynamic_lib(name).abs_path)


@functools.cache
def library(name: str) -> ctypes.CDLL:
    """That very file, loaded.

    cuda-bindings would call another copy if that is in the global scope, or if pathfinder has
    chosen it for another package. PyTorch and CuPy load no NVVM, so for that the bindings serve.
    """
    path = path_of(name)
    for builtins in path.parent.glob(f"*{name}-builtins*") if _in_wheel(_LIBRARIES[name]) else ():
        ctypes.CDLL(str(builtins))  # NVRTC opens it by name, not always looking in its own folder
    return ctypes.CDLL(str(path))


def release(name: str) -> tuple[int, int]:
    """The version of CUDA that "nvJitLink" or "nvrtc" belongs to."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    library(name)[f"{name}Version"](ctypes.byref(major), ctypes.byref(minor))
    return major.value, minor.value


def output(name: str, handle: ctypes.c_void_p, what: str) -> bytes:
    """A result or log of "nvJitLink" or "nvrtc". Each has a call for its size, and one for it."""
    size = ctypes.c_size_t()
    library(name)[f"{name}Get{what}Size"](handle, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value + 1)
    library(name)[f"{name}Get{what}"](handle, content)
    return content.raw[: size.value]


@functools.cache
def libdevice() -> Path:
    """The maths functions that belong to the NVVM in use."""
    roots = (*path_of("nvvm").resolve().parents, Path("/usr/local/cuda"))
    files = (root / "nvvm" / "libdevice" / "libdevice.10.bc" for root in roots)
    return next(filter(Path.is_file, files), None) or Path(_pathfinder().find_bitcode_lib("device"))


def header_folders() -> list[Path]:
    runtime, cccl = _in_wheel(_RUNTIME), _in_wheel(_CCCL)
    folders = (
        runtime.parent if runtime else _pathfinder().find_nvidia_header_directory("cudart"),
        cccl.parents[2] if cccl else _pathfinder().find_nvidia_header_directory("cccl"),
    )
    return [Path(folder) for folder in folders if folder]


def device_runtime() -> Path | None:
    """The archive `cudadevrt`. The wheels before 12.9 lack it, and `grid.sync()` can do without."""
    if version(_wheel(_DEVICE_RUNTIME)):
        return _in_wheel(_DEVICE_RUNTIME)
    with contextlib.suppress(_pathfinder().StaticLibNotFoundError):
        return Path(_pathfinder().find_static_lib("cudadevrt"))
    return None


def identity() -> list[str]:
    """What tells this toolkit from another. Only one that is not from wheels has to be loaded."""

    def identify(name: str, part: _Part) -> str:
        if number := version(_wheel(part)):
            return f"{_wheel(part)} {number}"
        try:
            return f"{path_of(name).resolve()} {path_of(name).stat().st_size}"
        except (ImportError, RuntimeError, OSError):
            return f"no {name}"

    return [identify(name, part) for name, part in _LIBRARIES.items()]
