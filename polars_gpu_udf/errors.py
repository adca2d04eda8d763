"""The library's exceptions and its one warning."""

import sys
import warnings

INSTALL_HINT = "install this package with its `cu13` extra, or `cu12` for a driver older than 580"


class GpuUdfError(Exception):
    """The base of every error that this library raises on its own account."""


class CompileError(GpuUdfError):
    """A function, or external device code, does not compile."""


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


class FallbackWarning(UserWarning):
    """The answer is right, but it came by a slower route than the one you wanted."""


def warn(message: str) -> None:
    """Warn at the user's line, if this thread has one."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("polars.", "polars_gpu_udf.")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FallbackWarning, stacklevel=level)
