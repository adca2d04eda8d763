"""`codecs.encode` and `codecs.decode`, for the encodings that `str` and `bytes` have here."""

from __future__ import annotations

import codecs

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.types.octets import encodings
from polars_gpu_udf.compiler.types.octets.encodings import STRICT, UTF_8
from polars_gpu_udf.compiler.values.kinds import Value


@function(codecs.encode)
def encode(t: Translator, /, obj: Value, encoding: Value = UTF_8, errors: Value = STRICT) -> Value:
    return encodings.encode(t, obj, encoding, errors)


@function(codecs.decode)
def decode(t: Translator, /, obj: Value, encoding: Value = UTF_8, errors: Value = STRICT) -> Value:
    if obj.cls is str and encodings.codec_name(encoding) == "unicode-escape":
        obj = encodings.encode(t, obj)
    if obj.cls is not bytes:  # some codecs take text
        wrong_type(t, obj, "`bytes`")
    return encodings.decode(t, obj, encoding, errors)
