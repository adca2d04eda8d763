"""`scipy.stats`: `norm`, and the common statistics of one sample or two."""

from polars_gpu_udf.compiler.libraries.scipy.scipy_stats import normal, samples

__all__ = ["normal", "samples"]
