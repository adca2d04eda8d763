"""Faults of the CUDA toolkit, and doing without numba-cuda. `.ci/installs` tries real mixtures."""

import re

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.backend import installed
from polars_gpu_udf.compiler.backend import toolkit as cuda_toolkit
from polars_gpu_udf.errors import UnusableGpu
from tests.helpers import output_of

pytestmark = pytest.mark.usefixtures("toolkit")


def build(function=abs, arch="sm_90"):
    with gu.Config(cache=False):
        return gu.compile(function, pl.Int64, arch=arch)


@pytest.mark.parametrize(("arch", "cure"), [("sm_35", "`cu12`"), ("sm_990", "upgrade")])
def test_an_architecture_that_it_lacks(arch, cure):
    with pytest.raises(UnusableGpu, match=f"cannot compile for {arch}.*{cure}"):
        build(arch=arch)


def test_a_compiler_that_is_newer_than_the_linker(monkeypatch):
    from polars_gpu_udf.compiler.backend import gpu

    real = gpu.to_ptx
    monkeypatch.setattr(
        gpu, "to_ptx", lambda *a: re.sub(r"\.version \S+", ".version 99.9", real(*a))
    )
    major, minor = installed.release("nvJitLink")
    external = gu.external("__device__ int f(int x) { return x; }", "f", [pl.Int32], pl.Int32)
    for function in (abs, external):
        with pytest.raises(UnusableGpu, match=rf"mixed.*cuda-toolkit.*=={major}\.{minor}\.\*"):
            build(function)


@pytest.mark.parametrize("name", ["nvvm", "nvJitLink", "nvrtc"])
@pytest.mark.parametrize("content", [None, b"not a library"])
def test_a_library_that_is_missing_or_broken(name, content, tmp_path, monkeypatch):
    path, real = tmp_path / "library.so", installed.path_of
    if content:
        path.write_bytes(content)
    monkeypatch.setattr(installed, "path_of", lambda n: path if n == name else real(n))
    monkeypatch.setattr(installed, "library", installed.library.__wrapped__)
    monkeypatch.setattr(cuda_toolkit, "load", cuda_toolkit.load.__wrapped__)
    if name == "nvrtc":  # only C++ needs it
        assert build().cubin
        assert "C++ will not compile" in cuda_toolkit.check.__wrapped__()["nvrtc"]
    with pytest.raises(UnusableGpu, match=r"toolkit is missing.*`cu13`"):
        build(gu.external("__device__ int f(int x) { return x; }", "f", [pl.Int32], pl.Int32))


@pytest.mark.parametrize(
    ("bindings", "extras", "chosen"),
    [("13.0", "12 13", 13), ("12.9", "12 13", 12), ("12.9", "13", 13), ("13.0", "12", 12)],
)
def test_one_series_of_wheels_is_chosen(bindings, extras, chosen, monkeypatch):
    names = {
        12: ("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12", "nvidia-cuda-nvrtc-cu12"),
        13: ("nvidia-nvvm", "nvidia-nvjitlink", "nvidia-cuda-nvrtc"),
    }
    pytorchs = (*names[12][1:], *names[13][1:])
    present = [*pytorchs, *(names[int(extra)][0] for extra in extras.split())]
    monkeypatch.setattr(
        installed, "version", {"cuda-bindings": bindings, **dict.fromkeys(present, "1")}.get
    )
    assert installed.identity() == [f"{name} 1" for name in names[chosen]]


def test_a_toolkit_that_is_not_from_wheels_is_known_by_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(installed, "version", lambda package: None)
    monkeypatch.setattr(installed, "path_of", lambda name: tmp_path / "library.so")
    identities = [installed.identity()]
    for content in (b"one release", b"the next release"):
        (tmp_path / "library.so").write_bytes(content)
        identities.append(installed.identity())
    assert len(set(map(tuple, identities))) == 3


def test_a_numba_cuda_that_does_not_import_is_not_needed(tmp_path):
    source = """
        import pathlib, sys
        from polars_gpu_udf.compiler.backend import toolkit
        from polars_gpu_udf.cache import routines

        routines.INSTALLED = pathlib.Path(sys.argv[1])
        sys.modules["cuda.core"] = None
        gu.Config(cache=False)
        for function in (lambda n: n**0.5, str):
            assert gu.compile(function, pl.Int64, arch="sm_90").cubin
        print(toolkit.check()["numba-cuda"])
    """
    assert output_of(source, str(tmp_path)).startswith("not in use")
