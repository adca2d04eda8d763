"""Choosing where a compiled function runs."""

from collections.abc import Callable

from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.errors import DeviceError, NoGpu, warn
from polars_gpu_udf.execute.device import context
from polars_gpu_udf.execute.device.devices import Device, host
from polars_gpu_udf.execute.job import Job

_warned_of_gpu: set[str] = set()


def _warn_of_gpu(problem: DeviceError) -> None:
    if str(problem) not in _warned_of_gpu:
        warn(f"gpu_udf is using the CPU, because the GPU is not usable: {problem}")
        _warned_of_gpu.add(str(problem))


def choose_device(engine: Engine, settings: Settings) -> Device:
    if engine == "gpu":
        return context.acquire(settings.device)
    if engine == "auto":
        try:
            return context.acquire(settings.device)
        except NoGpu:
            pass
        except context.NoSuchGpu:
            raise
        except DeviceError as problem:
            _warn_of_gpu(problem)
    return host()


def first_job(engine: Engine, settings: Settings, job_for: Callable[[Device], Job]) -> Job:
    """The job for the first place that `engine` allows and that works."""
    device = choose_device(engine, settings)
    if engine != "auto" or device.engine != "gpu":
        return job_for(device)
    try:
        job = job_for(device)
    except DeviceError as problem:  # the toolkit is missed only once it is needed
        _warn_of_gpu(problem)
        return job_for(host())
    job.on_gpu_failure = _warn_of_gpu
    return job
