"""`accelerate`: Polars' own methods, compiled where that pays and changes nothing."""

from __future__ import annotations

import threading

from polars_gpu_udf.acceleration import patches, sites
from polars_gpu_udf.acceleration.report import Report
from polars_gpu_udf.polars_compat import methods

_lock = threading.Lock()


class Acceleration(Report):
    """It is on from when it is made until its block ends, and then remains as the report."""

    def __enter__(self) -> Acceleration:
        with _lock:
            if not sites.reports:
                methods.replace(patches.STAND_INS)
            if self not in sites.reports:
                sites.reports.append(self)
                self._resume()
        return self

    def __exit__(self, *exception: object) -> None:
        with _lock:
            if self in sites.reports:
                sites.reports.remove(self)
                self._pause()
                if not sites.reports:
                    methods.restore()
                    sites.forget()


def accelerate() -> Acceleration:
    """Send Polars' calls of Python functions through this library.

    They are `map_elements`, `map_rows`, `rolling_map`, `map_batches` and `map_groups`.

    It holds in every thread, from now on or for a `with` block. Values, dtypes and exception types
    stay Polars' own. A call that takes long enough is compiled in the background, while its rows
    go on in Python. The result prints as a table of call sites, and has `to_frame()`.

    Examples
    --------
    >>> with gu.accelerate() as report:
    ...     pl.Series([1, 2]).map_elements(lambda x: x / 2).to_list()
    [0.5, 1.0]
    >>> report.to_frame()["rows"].to_list()
    [2]
    """
    return Acceleration().__enter__()


_for_ipython = Acceleration()


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext polars_gpu_udf`."""
    _for_ipython.__enter__()


def unload_ipython_extension(shell: object) -> None:
    _for_ipython.__exit__()
