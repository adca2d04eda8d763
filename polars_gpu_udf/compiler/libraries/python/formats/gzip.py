"""`gzip.compress`, for the length of its result."""

from __future__ import annotations

import gzip

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.libraries.python.hashes import zlib
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const, known

_GZIP, _USUAL = const(31), const((gzip.compress.__defaults__ or ())[0])


@function(gzip.compress, folds=False)
def compress(
    t: Translator, /, data: Value, compresslevel: Value = _USUAL, *, mtime: Value = NONE
) -> Value:
    time = known(mtime, "`mtime`")
    if time is not None and not (type(time) in (int, float) and 0 <= time < 2**32):
        raise Unsupported(f"`mtime={time!r}`", Reason.CALL_OPTIONS)
    return zlib.compress(t, data, compresslevel, _GZIP)
