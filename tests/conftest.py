import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.backend import host_code
from polars_gpu_udf.compiler.backend import toolkit as cuda_toolkit
from polars_gpu_udf.execute.device import driver
from polars_gpu_udf.polars_compat import resolvers
from tests import fake_gpu

pytest_plugins = ["pytester"]

# Translating makes millions of objects. At the default, collecting takes about a tenth of the run.
gc.set_threshold(200_000)

CACHE_VARIABLE = "POLARS_GPU_UDF_CACHE_DIR"
COMPILER_TESTS = Path(__file__).parent / "compiler"
SHIPPED_LEVEL = host_code.OPTIMISATION_LEVEL
ON_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests without a GPU")
    parser.addoption(
        "--programs",
        type=int,
        default=30,
        help="how many random programs to try; more than 30 also widens the other sweeps, "
        "and optimises every kernel",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "cpu_sweep: needs more `--programs`, unless it is for a GPU")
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
    elif item.get_closest_marker("cpu_sweep") and item.config.getoption("--programs") <= 30:
        pytest.skip("needs more `--programs`")


@pytest.fixture(scope="session", autouse=True)
def _cache_root(tmp_path_factory):
    """Never the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        if CACHE_VARIABLE not in os.environ:
            patch.setenv(CACHE_VARIABLE, str(tmp_path_factory.mktemp("kernels")))
        yield Path(os.environ[CACHE_VARIABLE])


@pytest.fixture(scope="module", autouse=True)
def _small_heap():
    """What outlives a module stays for good, so no later collection need walk it."""
    gu.reset()
    gc.collect()
    gc.freeze()


def _optimisation_level(test):
    """LLVM's optimiser takes most of a kernel's time, and the compiler's tests build thousands.

    They check translation and the runtime, so they go without it unless the run is a sweep. Mark
    a test `optimised` if the optimiser could change its answer, or if it needs a fast kernel.
    """
    is_asked_for = test.get_closest_marker("optimised") or test.config.getoption("--programs") > 30
    return 0 if test.path.is_relative_to(COMPILER_TESTS) and not is_asked_for else SHIPPED_LEVEL


@pytest.fixture(autouse=True)
def _kernels(request, _cache_root):
    """No cache key holds the level, so the levels share no kernel, in memory or on disk.

    Each module has a folder, since storing a kernel looks at all the others beside it.
    """
    level = _optimisation_level(request.node)
    if level != host_code.OPTIMISATION_LEVEL:
        host_code.OPTIMISATION_LEVEL = level
        gu.clear_cache()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(CACHE_VARIABLE, str(_cache_root / f"{request.module.__name__}-O{level}"))
        yield


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """Empty caches, in subprocesses too. The value is the disk cache's folder."""
    folder = tmp_path / "kernels"
    monkeypatch.setenv(CACHE_VARIABLE, str(folder))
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


@pytest.fixture
def _no_batch_is_small(monkeypatch):
    """A test's few rows would otherwise take the callback, where it means to try the plugin."""
    monkeypatch.setattr(resolvers, "_SMALL_ROWS", 0)


@pytest.fixture(params=["plugin", "callback"])
def runner(request, _no_batch_is_small):
    """Each way into the runner."""
    with gu.Config(native=request.param == "plugin"):
        yield request.param


@pytest.fixture(
    params=[
        *("cpu-plugin", "cpu-callback", "fake-plugin"),
        *(pytest.param(name, marks=pytest.mark.gpu) for name in ("gpu-plugin", "gpu-callback")),
    ]
)
def route(request, _no_batch_is_small):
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
