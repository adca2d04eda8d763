"""The parts of the build that `pyproject.toml` cannot state."""

from setuptools import Extension, find_packages, setup

FOLDER = "polars_gpu_udf/native"

# Optional: without a C compiler the package uses its Python runner.
runner = Extension(
    "polars_gpu_udf.native._runner",
    sources=[f"{FOLDER}/{name}.c" for name in ("runner", "pool", "interrupts")],
    depends=[f"{FOLDER}/runner.h"],
    extra_compile_args=["-std=gnu11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden", "-pthread"],
    extra_link_args=["-pthread"],
    optional=True,
)

setup(
    ext_modules=[runner],
    packages=[*find_packages(include=["polars_gpu_udf*"]), "pytest_polars_gpu_udf"],
    package_dir={"pytest_polars_gpu_udf": "polars_gpu_udf/pytest_plugin"},
)
