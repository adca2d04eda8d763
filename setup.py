"""Builds the native runner."""

from glob import glob

from setuptools import Extension, setup

FOLDER = "polars_gpu_udf/execute/native"

# Optional: without a C compiler the package uses its Python runner.
runner = Extension(
    "polars_gpu_udf.execute.native._runner",
    sources=sorted(glob(f"{FOLDER}/*.c")),
    depends=sorted(glob(f"{FOLDER}/*.h")),
    extra_compile_args=["-std=gnu11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden", "-pthread"],
    extra_link_args=["-pthread"],
    optional=True,
)

setup(ext_modules=[runner])
