"""`dateutil`."""

from polars_gpu_udf.compiler.libraries.others.dateutil import deltas, parsing, zones

__all__ = ["deltas", "parsing", "zones"]

FROM_BYTECODE = (
    "dateutil.easter",
    "dateutil.relativedelta:relativedelta",
    "dateutil._common:weekday",
)
