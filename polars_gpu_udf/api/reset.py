"""Forgetting what was compiled, loaded and counted."""

from __future__ import annotations

from polars_gpu_udf import config, counters
from polars_gpu_udf.cache import disk as disk_cache
from polars_gpu_udf.cache import kernels, programs
from polars_gpu_udf.execute import loading
from polars_gpu_udf.execute.device import context
from polars_gpu_udf.execute.device.devices import host


def clear_cache(disk: bool = False) -> None:
    """Forget compiled and loaded kernels, for expressions that were built earlier too.

    This is for timing a cold call. You never need it to get a right answer. Queries that are
    running are not disturbed.

    Parameters
    ----------
    disk
        Whether to empty the disk cache too.
    """
    programs.clear()
    kernels.clear()
    loading.clear()
    if disk:
        disk_cache.shrink(config.current().cache_folder, 0)


def reset(disk: bool = False) -> None:
    """Call `clear_cache` and `reset_stats`, and free pooled memory and persisted copies.

    Earlier results stay valid.

    Parameters
    ----------
    disk
        Whether to empty the disk cache too.
    """
    clear_cache(disk)
    for device in (host(), *context.living()):
        device.release_idle()
    counters.reset_stats()
