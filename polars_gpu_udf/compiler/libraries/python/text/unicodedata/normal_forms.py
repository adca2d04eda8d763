"""`normalize` and `is_normalized`."""

from __future__ import annotations

import functools
import unicodedata
from array import array
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.runtime.strings import normal_forms as rt
from polars_gpu_udf.compiler.types.text import strings, unicode
from polars_gpu_udf.compiler.values.kinds import Value, known

_DECOMPOSED: dict[str, Any] = {"NFC": "NFD", "NFD": "NFD", "NFKC": "NFKD", "NFKD": "NFKD"}


@functools.cache
def _decompositions(form: Any) -> dict[str, str]:
    pages = (page for page in unicode.pages() if not unicodedata.is_normalized(form, page))
    pairs = ((each, unicodedata.normalize(form, each)) for page in pages for each in page)
    return {character: pieces for character, pieces in pairs if pieces != character}


@functools.cache
def _compositions() -> dict[str, str]:
    """The two characters that make each composite."""

    def halves(character: str, pieces: str) -> str:
        codes = unicodedata.decomposition(character).split()
        if len(codes) == 2:
            return "".join(chr(int(code, 16)) for code in codes)
        return unicodedata.normalize("NFC", pieces[:-1]) + pieces[-1]  # Hangul, which goes by rule

    return {
        character: halves(character, pieces)
        for character, pieces in _decompositions("NFD").items()
        if unicodedata.normalize("NFC", pieces) == character
    }


@functools.cache
def _pairs() -> bytes:
    words = sorted(
        (ord(first) << rt.CODE_BITS | ord(second)) << rt.CODE_BITS | ord(character)
        for character, (first, second) in ((c, tuple(p)) for c, p in _compositions().items())
    )
    return array("q", [len(words), *words]).tobytes()


@functools.cache
def _tables(form: Any) -> tuple[bytes, bytes]:
    """The entries of `runtime.normal_forms`, and the text that they point into."""
    composes = form != _DECOMPOSED[form]
    seconds = {pair[1] for pair in _compositions().values()} if composes else set()
    entries = dict.fromkeys(map(ord, seconds), rt.COMPOSES | rt.MAY_CHANGE)
    text = bytearray()
    for character, pieces in _decompositions(_DECOMPOSED[form]).items():
        data = pieces.encode()
        stays = unicodedata.is_normalized(form, character) and pieces[0] not in seconds
        entry = len(text) << 24 | len(data) << 16 | (0 if stays else rt.MAY_CHANGE)
        entries[ord(character)] = entries.get(ord(character), 0) | entry
        text += data
    special = {code >> 8 for code in entries}

    def page_entries(page: str) -> Any:
        ranks, first = bytes(map(unicodedata.combining, page)), ord(page[0])
        if first >> 8 not in special and ranks == bytes(len(page)):
            return ranks
        return tuple(
            entries.get(code, 0) | (rank and rank | rt.MAY_CHANGE)
            for code, rank in enumerate(ranks, first)
        )

    return unicode.table(page_entries), bytes(text)


@function(unicodedata.normalize)
def normalize(t: Translator, form: Value, value: Value, /) -> Value:
    t.throw_if(form.actual in (int, float, bool) or value.actual in (int, float, bool), TypeError)
    name, value = known(dispatch.plain(t, form), "the normal form"), dispatch.plain(t, value)
    text = strings.text(t, value)
    if name not in _DECOMPOSED:
        t.give_up()  # which is no error for an empty string
    table, pieces = map(t.address_of, _tables(name))
    pairs = t.address_of(_pairs()) if name != _DECOMPOSED[name] else 0
    stop = text.at + text.size
    change = t.call(rt.next_change, text.at, stop, table)

    def rewritten() -> Value:
        out, tables = t.allocate(0), (table, pieces, pairs)
        end = t.call(rt.normalise, out, t.scratch_end, text.at, change, stop, *tables)
        t.give_up_if(t.eq(end, rt.NO_CAPACITY), Outcome.NO_SCRATCH)
        t.give_up_if(end < 0)
        t.assign(t.top, end)
        return strings.make(t, out, end - out)

    return t.choose(change < stop, rewritten, lambda: value)


@function(unicodedata.is_normalized, inlined=True)
def is_normalized(form: Any, text: Any, /) -> Any:
    return unicodedata.normalize(form, text) == text
