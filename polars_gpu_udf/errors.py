"""The library's exceptions and warnings, and its logger."""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Iterable
from typing import Any, Self

log = logging.getLogger("polars_gpu_udf")

INSTALL_HINT = "install this package with its `cu13` extra, or `cu12` for a driver older than 580"


class GpuUdfError(Exception):
    """The base of every error that this library raises on its own account."""


class _HasBlockers(Exception):
    _of_class: tuple[Any, ...] = ()

    def __init__(self, *args: object, blockers: Iterable[Any] = ()) -> None:
        super().__init__(*args)
        self.blockers = list(blockers or self._of_class)

    def lasting(self) -> Self:
        """The same, to be raised through Polars.

        Polars makes a new exception from the class and the message, so the blockers go in a class.
        """
        cls = type(self)
        members = {
            "_of_class": tuple(self.blockers),
            "__module__": cls.__module__,
            "__reduce__": lambda error: (cls, error.args, vars(error)),
        }
        made: Self = type(cls.__name__, (cls,), members)(*self.args)
        return made


class CompileError(_HasBlockers, GpuUdfError):
    """A function, or external device code, does not compile. `blockers` is as for `explain`."""


class DeviceError(GpuUdfError):
    """The GPU is missing, unusable or has failed."""


class NoGpu(DeviceError):
    """The machine has no NVIDIA GPU."""


class UnusableGpu(DeviceError):
    """It has one, but something else is missing. The message says what to do."""


class OutOfMemory(DeviceError):
    """Device or pinned memory has run out."""


class ResultError(GpuUdfError, TypeError):
    """A result does not fit the column's dtype, or no dtype could be inferred."""


class UsageError(GpuUdfError, ValueError):
    """An option, setting or argument is not valid."""


class FallbackWarning(_HasBlockers, UserWarning):
    """The answer is right, but it came by a slower route than the one you wanted.

    If that is because the function does not compile, `blockers` is as for `explain`.
    """


def warn(warning: str | Warning) -> None:
    """Log it, and warn at the user's line if this thread has one. Text is a `FallbackWarning`."""
    log.info("%s", warning)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("polars.", "polars_gpu_udf.")
    ):
        frame, level = frame.f_back, level + 1
    try:
        warnings.warn(warning, FallbackWarning, stacklevel=level)
    except FallbackWarning as error:  # a filter has made it one
        raise (error.lasting() if error.blockers else error) from None
