"""The checksums of `zlib`."""

from __future__ import annotations

import zlib

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.libraries.python.formats import binascii
from polars_gpu_udf.compiler.runtime.hashing import checksums
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.values.kinds import Value, const

_ONE = const(1)

function(zlib.crc32)(binascii.crc32)


@function(zlib.adler32)
def adler32(t: Translator, data: Value, value: Value = _ONE, /) -> Value:
    source, start = binary.span(t, data), integers.word(t, value)
    t.give_up_if(((start & 0xFFFF) > 65520) | ((start >> 16 & 0xFFFF) > 65520))  # no checksum
    return binascii.checksum(t, "adler32_z", checksums.adler32, source, start)
