"""`sample` with a constant seed, whose random words are then constants too.

Polars draws with Rust's `rand`: xoshiro256++, seeded by SplitMix64. Few rows are chosen by Floyd's
method, and more by the first steps of a shuffle.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, known_answers
from polars_gpu_udf.compiler.libraries.polars import operands
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Table, method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import INT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value

_MOST_DRAWS, _MOST_ROWS = 162, 499_999  # beyond which it has other rules
_WORD = 2**64


def _rotated(word: int, by: int) -> int:
    return (word << by | word >> 64 - by) % _WORD


def _mixed(word: int) -> int:
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        word = (word ^ word >> shift) * factor % _WORD
    return word ^ word >> 31


def _stream(seed: int) -> Iterator[int]:
    """Of 32 bits each."""
    a, b, c, d = (_mixed((seed + step * 0x9E3779B97F4A7C15) % _WORD) for step in range(1, 5))
    while True:
        yield (_rotated((a + d) % _WORD, 23) + a) % _WORD >> 32
        a, b, c, d = a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17) % _WORD, _rotated(d ^ b, 45)


@functools.lru_cache(maxsize=64)
def _words(seed: int) -> list[int]:
    return list(islice(_stream(seed), _MOST_DRAWS))


def _below(limit: Any, word: Any) -> Any:
    """Now and then it would take a second word."""
    number, rest = divmod(word * limit, 2**32)
    return number if rest <= 2**32 - limit else kernel.give_up()


def _distinct(height: Any, count: Any, words: Any) -> Any:
    margin = (10 + 1.6 * count) * count - height if count > 11 else -1.0
    if abs(margin) < 0.5:  # it works that out in single precision
        kernel.give_up()
    if margin > 0:
        rows = list(range(height))
        for index in range(count):
            other = index + _below(height - index, words[index])
            rows[index], rows[other] = rows[other], rows[index]
        return rows[:count]
    chosen: list[int] = []
    for index in range(count):
        last = height - count + index
        if (row := _below(last + 1, words[index])) in chosen:
            chosen[chosen.index(row)] = last
        chosen.append(row)
    return chosen


def _drawn(height: Any, n: Any, fraction: Any, replaces: Any, shuffle: Any, words: Any) -> Any:
    if fraction is not None and not (n is None and 0.0 <= fraction <= 1.0):
        kernel.give_up()
    count = int(height * fraction) if fraction is not None else 1 if n is None else n
    if count == height and not (replaces or shuffle):
        return list(range(height))
    if not (0 <= count <= _MOST_DRAWS and 0 < height <= _MOST_ROWS):
        kernel.give_up()
    if replaces:
        return [_below(height, words[index]) for index in range(count)]
    if count >= height > 1 or count > height:
        kernel.give_up()
    rows = _distinct(height, count, words)
    return sorted(rows) if shuffle is False else rows


@functools.cache
def _draws_as_usual() -> bool:
    ways = (False, None), (False, True), (False, False), (True, None)
    return all(
        pl.select(row=pl.int_range(height))
        .sample(n, with_replacement=replaces, shuffle=shuffle, seed=n)["row"]
        .to_list()
        == _drawn(height, n, None, replaces, shuffle, _words(n))
        for height, n in ((9, 7), (40, 13), (400, 13), (401, 12))
        for replaces, shuffle in ways
    )


def _positions(
    t: Translator,
    height: Value,
    n: Value = NONE,
    *,
    fraction: Value = NONE,
    with_replacement: Value = FALSE,
    shuffle: Value = NONE,
    seed: Value = NONE,
    **others: Value,
) -> Value:
    if seed.is_(NONE):
        raise Unsupported("`sample` without a `seed`", Reason.UNREPEATABLE)
    number = kinds.known(seed, "`seed`")
    is_plain = n.actual in (int, type(None)) and fraction.actual in (float, type(None))
    if others or not is_plain or type(number) is not int or not 0 <= number < _WORD:
        raise Unsupported("`sample` with these arguments", Reason.CALL_OPTIONS)
    replaces = values.option(with_replacement, "with_replacement")
    values.option(shuffle, "shuffle", None, *[False, True] * (not replaces))
    known_answers.require(t, "polars", _draws_as_usual)
    options = fraction, with_replacement, shuffle, t.capture(_words, number)
    return values.of_iterable(t, pl.Series, INT64, dispatch.invoke(t, _drawn, height, n, *options))


@method()
def sample(t: Translator, table: Table, n: Value = NONE, **options: Value) -> Value:
    return table.taken(t, _positions(t, kinds.size(table.height), n, **options)).value()


@operands.method("sample")
def _of_series(t: Translator, s: Value, n: Value = NONE, **options: Value) -> Value:
    return selection.taken(t, s, _positions(t, kinds.size(core.length(s)), n, **options))
