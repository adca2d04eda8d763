"""`base64`: bases 16, 32 and 64."""

from __future__ import annotations

import base64
import binascii
import string

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.libraries.python.formats.binascii import (
    BASE_64,
    digits_of,
    entries_for,
    from_base_64,
    hexlify,
    spell,
)
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.strings import encodings as rt
from polars_gpu_udf.compiler.types.objects import intrinsics
from polars_gpu_udf.compiler.types.octets import encodings
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, known

_BASE_32 = string.ascii_uppercase + "234567"
_URL_SAFE = BASE_64[:62] + "-_"


def _alphabet(altchars: Value) -> str:
    given = known(altchars, "`altchars`")
    if given is None:
        return BASE_64
    if type(given) is not bytes or not len(given) == len(set(given) & set(b"+/-_.,~!*$@")) == 2:
        raise Unsupported(f"`altchars={given!r}`")
    return BASE_64[:62] + given.decode()


def _entries(alphabet: str) -> dict[str, int]:
    """Versions differ on the two usual digits where others have taken their place."""
    return dict.fromkeys("+/", rt.UNSURE) | entries_for(alphabet)


def _folded(entries: dict[str, int], casefold: Value) -> dict[str, int]:
    lower = {digit.lower(): value for digit, value in entries.items()}
    return entries | lower if known(casefold, "`casefold`") else entries


@function(base64.b64encode)
def b64encode(t: Translator, /, s: Value, altchars: Value = NONE) -> Value:
    return spell(t, s, _alphabet(altchars))


@function(base64.b64decode)
def b64decode(t: Translator, /, s: Value, altchars: Value = NONE, validate: Value = FALSE) -> Value:
    source, is_strict = digits_of(t, s), logic.truth(t, intrinsics.as_flag(t, validate))
    return from_base_64(t, source, _entries(_alphabet(altchars)), is_strict)


function(base64.standard_b64encode)(lambda t, /, s: b64encode(t, s))
function(base64.standard_b64decode)(lambda t, /, s: b64decode(t, s))
function(base64.urlsafe_b64encode)(lambda t, /, s: spell(t, s, _URL_SAFE))
function(base64.b32encode)(lambda t, /, s: spell(t, s, _BASE_32))
function(base64.b16encode)(lambda t, /, s: dispatch.method(t, hexlify(t, s), "upper"))


@function(base64.urlsafe_b64decode)
def urlsafe_b64decode(t: Translator, /, s: Value) -> Value:
    source = digits_of(t, s)
    with t.errors_give_up():  # a later version may not ask for padding
        return from_base_64(t, source, _entries(_URL_SAFE), False)


@function(base64.b32decode)
def b32decode(t: Translator, /, s: Value, casefold: Value = FALSE) -> Value:
    found = encodings.read_digits(t, digits_of(t, s), 5, _folded(entries_for(_BASE_32), casefold))
    spare_bits, missing = found.digits * 5 & 7, -found.digits & 7
    t.throw_if(found.has_strays | (spare_bits > 4) | (found.pads < missing), binascii.Error)
    t.give_up_if(found.pads > missing)
    return found.data


@function(base64.b16decode)
def b16decode(t: Translator, /, s: Value, casefold: Value = FALSE) -> Value:
    entries = _folded({f"{value:X}": value for value in range(16)}, casefold)
    return encodings.from_hex(t, digits_of(t, s), entries, binascii.Error)
