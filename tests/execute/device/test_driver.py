"""The driver, on installations that are not right. The codes are those of `cuda.h`."""

import types

import pytest

from polars_gpu_udf.errors import DeviceError, NoGpu, UnusableGpu
from polars_gpu_udf.execute.device import driver


def start(monkeypatch, status=0, version=13_000, has_gpu=True):
    library = types.SimpleNamespace(cuInit=lambda flags: status)
    monkeypatch.setattr(driver, "ctypes", types.SimpleNamespace(CDLL=lambda name: library))
    monkeypatch.setattr(driver, "_has_kernel_module", lambda: has_gpu)
    monkeypatch.setattr(driver.Driver, "version", lambda self: version)
    return driver._start.__wrapped__()


@pytest.mark.parametrize(
    ("status", "cure"),
    [
        (34, "stubs"),
        (802, "fabric manager"),
        (803, "restart"),
        (804, "cuda-compat"),
        (999, "nvidia-smi"),
    ],
)
def test_a_driver_that_does_not_start(status, cure, monkeypatch):
    problem = start(monkeypatch, status)
    assert isinstance(problem, UnusableGpu) and cure in str(problem)


@pytest.mark.parametrize("status", [34, 100])
def test_a_machine_without_a_gpu_is_no_fault(status, monkeypatch):
    assert isinstance(start(monkeypatch, status, has_gpu=False), NoGpu)


@pytest.mark.parametrize(
    ("version", "cure"), [(11_080, "update the driver$"), (12_040, "`cu12` extra")]
)
def test_a_driver_older_than_the_toolkit(version, cure, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("cuda.bindings"), "__version__", "13.0.1")
    with pytest.raises(UnusableGpu, match=cure):
        raise start(monkeypatch, version=version)


def test_only_two_errors_mean_that_a_context_is_gone():
    def context_id(status):
        bindings = types.SimpleNamespace(cuCtxGetId=lambda handle: (status, 7), CUresult=[])
        return driver.Driver(None, bindings).context_id(1)

    assert [context_id(status) for status in (0, 201, 709)] == [7, None, None]
    for status in (1, 3, 4, 700, 999):
        with pytest.raises(DeviceError):
            context_id(status)
