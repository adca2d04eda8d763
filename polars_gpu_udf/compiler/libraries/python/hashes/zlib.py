"""`zlib`: its checksums, and the length of what `compress` gives."""

from __future__ import annotations

import functools
import zlib
from dataclasses import dataclass
from typing import NoReturn

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, known_answers
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.libraries.python.formats import binascii
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.compression import matches
from polars_gpu_udf.compiler.runtime.hashing import checksums
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value, const, known
from polars_gpu_udf.compiler.values.objects import Internal

_ONE, _USUAL_LEVEL, _USUAL_WINDOW = const(1), const(-1), const(15)
_FRAMES = {15: 6, -15: 0, 31: 18}  # for each `wbits`, the bytes around the blocks
# For each level, the last arguments of `matches.deflated_size`
_LEVELS = {
    1: (False, 4, 4, 8, 4),
    2: (False, 4, 5, 16, 8),
    3: (False, 4, 6, 32, 32),
    4: (True, 4, 4, 16, 16),
    5: (True, 8, 16, 32, 32),
    6: (True, 8, 16, 128, 128),
    7: (True, 8, 32, 128, 256),
    8: (True, 32, 128, 258, 1024),
    9: (True, 32, 258, 258, 4096),
}
_LEVELS[-1] = _LEVELS[6]

function(zlib.crc32)(binascii.crc32)


@function(zlib.adler32)
def adler32(t: Translator, data: Value, value: Value = _ONE, /) -> Value:
    source, start = binary.span(t, data), integers.word(t, value)
    t.give_up_if(((start & 0xFFFF) > 65520) | ((start >> 16 & 0xFFFF) > 65520))  # no checksum
    return binascii.checksum(t, "adler32_z", checksums.adler32, source, start)


class Compressed(Internal):
    """Bytes of which only the length is known, so the stand-ins of `bytes` cannot serve them."""


@dataclass(frozen=True)
class CompressedSize(Kind):
    cls = Compressed

    @property
    def stands_for(self) -> type:
        return bytes


def _refuse(*_: object) -> NoReturn:
    raise Unsupported("using compressed bytes other than in `len`", advice="use only their length")


special_method(Compressed, "__len__")(lambda t, value: kinds.size(value.operand))
special_method(Compressed, "__iter__")(_refuse)
special_method(Compressed, "__getitem__")(_refuse)
hooks.get_attribute.register(Compressed)(_refuse)
hooks.dtype.register(Compressed)(_refuse)
hooks.write.register(Compressed)(_refuse)


@functools.cache
def _answers_as_usual() -> bool:
    """Forks of zlib, such as zlib-ng and Chromium's, find other matches."""
    text = " ".join(f"{n * n % 1009:b}{n % 7}" for n in range(400)).encode()
    sizes = [len(zlib.compress(text, level)) for level in _LEVELS]
    return sizes == [1314, 1254, 1185, 1136, 1115, 1080, 1074, 1077, 1077, 1080]


@function(zlib.compress, folds=False)
def compress(
    t: Translator, data: Value, /, level: Value = _USUAL_LEVEL, wbits: Value = _USUAL_WINDOW
) -> Value:
    known_answers.require(t, "zlib", _answers_as_usual)
    for name, option, table in ("level", level, _LEVELS), ("wbits", wbits, _FRAMES):
        if type(given := known(option, f"`{name}`")) is not int or given not in table:
            raise Unsupported(f"compressing with `{name}={given!r}`", Reason.CALL_OPTIONS)
    source = binary.span(t, data)
    t.give_up_if(source.size >= 2**31)
    t.count_work(source.size * 64)
    top, work = t.variable(t.top), t.allocate(t.call(matches.work_size, source.size), aligned=True)
    size = t.call(matches.deflated_size, *source, work, *_LEVELS[known(level)])
    t.assign(t.top, top)
    return Value(CompressedSize(), (size + _FRAMES[known(wbits)],))
