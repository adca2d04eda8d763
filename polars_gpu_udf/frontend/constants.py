"""The read-only bytes that travel with a kernel: strings and lookup tables."""

import datetime as dt
from typing import Any

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import wrap

EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Unsupported("a string with a lone surrogate") from None


def scalar_parts(value: Any, kind: kinds.Kind) -> tuple[Any, ...]:
    """The parts of a scalar other than a string."""
    match kind:
        case kinds.Int():
            return (wrap(int(value)), int(value) >> 64)[: len(kind.layout)]
        case kinds.Date():
            return (value.toordinal() - EPOCH.toordinal(),)
        case kinds.DateTime():
            return (value.replace(tzinfo=None) - EPOCH) // MICROSECOND, bool(value.fold)
        case kinds.Time():
            return ((dt.datetime.combine(EPOCH, value) - EPOCH) // MICROSECOND,)
        case kinds.Duration():
            if not kinds.MIN <= value // MICROSECOND <= kinds.MAX:
                raise Unsupported("a timedelta of over 290,000 years")
            return (value // MICROSECOND,)
    return (kind.cls(value),)
