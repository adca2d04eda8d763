"""What this installation can do, and what to install if it cannot."""

import os
import platform
import sys
import warnings
from collections.abc import Iterator
from importlib import metadata

import polars as pl

import polars_gpu_udf as gu
from polars_gpu_udf import config, display
from polars_gpu_udf.cache import disk
from polars_gpu_udf.compiler.backend import toolkit
from polars_gpu_udf.execute.device import context, driver

Line = tuple[str, str]


def _versions(*names: str) -> str:
    def version(name: str) -> str:
        try:
            return f"{name} {metadata.version(name)}"
        except metadata.PackageNotFoundError:
            return f"{name} is missing"

    return ", ".join(map(version, names))


def _gpu() -> Iterator[Line]:
    try:
        cuda = driver.get()
        yield "driver", f"CUDA {cuda.version() // 1000}.{cuda.version() % 1000 // 10}"
        chosen = context.acquire(config.current().device)
        for device in range(cuda.device_count()):
            mark = f" ({chosen.arch}, in use)" * (device == chosen.ordinal)
            yield f"GPU {device}", cuda.device_name(device) + mark
    except gu.DeviceError as problem:
        yield "driver and GPU", str(problem)


def _toolkit() -> Iterator[Line]:
    try:
        yield from toolkit.check().items()
    except gu.DeviceError as problem:
        yield "toolkit", str(problem)


def _cache() -> Line:
    folder = config.current().cache_folder
    kernels = len(disk.entries(folder, disk.KERNEL))
    size = sum(size for _, size, _ in disk.entries(folder, disk.KERNEL, disk.NOTE))
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    writable = existing.is_dir() and os.access(existing, os.W_OK)
    advice = "" if writable else "; not writable, so set POLARS_GPU_UDF_CACHE_DIR"
    return "disk cache", f"{folder}: {kernels} kernels, {size / 2**20:.1f} MiB{advice}"


def _trial(engine: config.Engine) -> Line:
    try:
        with gu.Config(cache=False), warnings.catch_warnings(action="ignore"):
            result = pl.select(gu.map(lambda x: x / 2, pl.lit(3), engine=engine)).item()
        return f"{engine} engine", "works" if result == 1.5 else f"gives {result} for 3 / 2"
    except gu.GpuUdfError as problem:
        return f"{engine} engine", f"unavailable: {str(problem).splitlines()[0]}"


def main() -> int:
    try:
        lines = [
            ("polars-gpu-udf", f"{gu.__version__} on Python {platform.python_version()}"),
            ("data", _versions("polars", "pyarrow", "numpy")),
            ("compiler", _versions("numba", "numba-cuda", "cuda-core", "cuda-bindings")),
            *_toolkit(),
            *_gpu(),
            _cache(),
            _trial("gpu"),
            _trial("cpu"),
        ]
    except gu.GpuUdfError as problem:  # a bad setting
        print(problem, file=sys.stderr)
        return 1
    print(display.as_text(lines))
    return 0 if any(text == "works" for _, text in lines) else 1
