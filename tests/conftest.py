import gc
import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.backend import toolkit as cuda_toolkit
from polars_gpu_udf.execute.device import driver
from tests import fake_gpu

pytest_plugins = ["pytester"]

gc.set_threshold(20_000)  # at the default, collecting after numba takes about 7% of the run

ON_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests without a GPU")
    parser.addoption(
        "--programs",
        type=int,
        default=30,
        help="how many random programs to try; more than 30 also widens the other sweeps",
    )


def pytest_configure(config):
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=max(config.getoption("--programs") // 10, 3),
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        if item.get_closest_marker("slow") and hasattr(item.config, "workerinput"):
            pytest.skip("it needs the GPU to itself, so run it without xdist")
        try:
            driver.get()
        except gu.DeviceError as problem:
            (pytest.fail if item.config.getoption("--require-gpu") else pytest.skip)(str(problem))


@pytest.fixture(scope="session", autouse=True)
def _never_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if "POLARS_GPU_UDF_CACHE_DIR" not in os.environ:
            patch.setenv("POLARS_GPU_UDF_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """Empty caches, in subprocesses too. The value is the disk cache's folder."""
    folder = tmp_path / "kernels"
    monkeypatch.setenv("POLARS_GPU_UDF_CACHE_DIR", str(folder))
    gu.reset()
    return folder


@pytest.fixture
def fake(monkeypatch):
    """A pretend GPU, which runs the GPU engine's host side with kernels built for the CPU."""
    with fake_gpu.installed(monkeypatch) as cuda:
        yield cuda


@pytest.fixture(params=["cpu", ON_GPU])
def engine(request):
    """Each compiled engine, as the default."""
    with gu.Config(engine=request.param):
        yield request.param


@pytest.fixture(params=["plugin", "callback"])
def runner(request):
    """Each way into the runner."""
    with gu.Config(native=request.param == "plugin"):
        yield request.param


@pytest.fixture(
    params=[
        *("cpu-plugin", "cpu-callback", "fake-plugin"),
        *(pytest.param(name, marks=pytest.mark.gpu) for name in ("gpu-plugin", "gpu-callback")),
    ]
)
def route(request):
    """Each engine, by each way into the runner. The value is the engine."""
    place, way = request.param.split("-")
    if place == "fake":
        request.getfixturevalue("fake")
    engine = "cpu" if place == "cpu" else "gpu"
    with gu.Config(engine=engine, native=way == "plugin"):
        yield engine


@pytest.fixture
def toolkit():
    try:
        cuda_toolkit.check()
    except gu.DeviceError as problem:
        pytest.skip(str(problem))
