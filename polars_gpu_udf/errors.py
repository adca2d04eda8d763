"""The library's exceptions and its one warning."""


class GpuUdfError(Exception):
    """The base of every error that this library raises on its own account."""


class CompileError(GpuUdfError):
    """A function, or external device code, does not compile."""


class DeviceError(GpuUdfError):
    """The GPU is missing, unusable or has failed."""


class ResultError(GpuUdfError, TypeError):
    """A result does not fit the column's dtype, or no dtype could be inferred."""


class UsageError(GpuUdfError, ValueError):
    """An option, setting or argument is not valid."""


class FallbackWarning(UserWarning):
    """The answer is right, but it came by a slower route than the one you wanted."""
