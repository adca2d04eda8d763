"""The versions of all that turns a program into machine code, found without importing it."""

import functools
import hashlib
import os
import platform
import sys
from pathlib import Path

from polars_gpu_udf import backend

_TOOLKIT = (
    *("cuda-core", "nvidia-nvvm", "nvidia-nvjitlink", "nvidia-cuda-nvrtc"),
    *("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12", "nvidia-cuda-nvrtc-cu12"),
)


def _versions(*names: str) -> list[str]:
    from importlib import metadata

    return [
        f"{name} {found.version}" for name in names for found in metadata.distributions(name=name)
    ]


def _sources(*patterns: str) -> list[str]:
    """A checkout changes without a new version number."""
    files = sorted(f for each in patterns for f in Path(backend.__file__).parent.glob(each))
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


@functools.cache
def of_routines(*, gpu: bool) -> str:
    versions = _versions("numba", "llvmlite", *["numba-cuda"] * gpu)
    sources = _sources("intrinsics.py", "lowering.py", "routines.py")
    return "\n".join([sys.platform, platform.machine(), *versions, *sources])


@functools.cache
def of_kernels(*, gpu: bool) -> str:
    parts = [of_routines(gpu=gpu), *_sources("*.py"), *_versions("polars-gpu-udf", *_TOOLKIT * gpu)]
    if gpu:  # a system toolkit serves where no package does, and its folder names its version
        home = os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME") or "/usr/local/cuda"
        parts.append(os.path.realpath(home))
    return "\n".join(parts)
