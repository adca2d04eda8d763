"""Changing a vector in place, and what that means for those that look at the same memory."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Word, type_of
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import core, elements
from polars_gpu_udf.compiler.types.vectors.core import CHANGED, SHARED, STORED, Vector
from polars_gpu_udf.compiler.types.vectors.elements import BOOL
from polars_gpu_udf.compiler.values.kinds import Value


def changing(t: Translator, vector: Value) -> Value:
    """A vector that is about to be `put` into. No rule will read it later than it should."""
    kind = vector.kind
    if not isinstance(kind, Vector) or kind.read_only:
        raise Unsupported(
            "changing an array that the function did not make",
            Reason.OUTSIDE_CHANGE,
            advice="copy it first",
        )
    core.mark(t.inference, [(each, site) for site in kind.sites for each in (STORED, CHANGED)])
    if any((SHARED, site) in t.inference.items for site in kind.sites):
        core.mark(t.inference, [(SHARED, site) for site in kind.sites])
        t.give_up_if(elements.load(t, vector.parts[4], 0, BOOL))
    t.effects.write(kind.sites)
    if kind.dtype.kind != "O":  # numbers keep nothing in scratch space alive
        t.scratch.watched.update(kind.sites)
    return vector


def unchanged(t: Translator, vector: Value) -> Value:
    """For a call that shares its argument's memory in some rows, and copies it in others."""
    if core.changes(t, vector):
        raise Unsupported(
            "changing an array whose memory another may share",
            Reason.CHANGE,
            advice="copy it first",
        )
    return vector


def shared(t: Translator, value: Value) -> Value:
    """The same for a call that may come before the last change. A row that has one is given up.

    Such an array has a byte that says whether it has been shared.
    """
    if core.is_vector(value) and value.cls is not pl.Series and core.changes(t, value):
        core.mark(t.inference, [(SHARED, site) for site in core.kind_of(value).sites])
        elements.store(t, value.parts[4], 0, BOOL, True)
    return value


def _may_share(value: Value, target: Value) -> bool:
    return core.is_vector(value) and bool(core.kind_of(value).sites & core.kind_of(target).sites)


def apart_from(t: Translator, value: Value, target: Value) -> Value:
    """An operand that stays as it is while `target` changes."""
    return core.stored(t, value) if _may_share(value, target) else value


def overlap(t: Translator, value: Value, target: Value) -> Word:
    """Whether a value is a view that starts before `target` ends, and ends after it starts."""
    if not _may_share(value, target) or core.kind_of(value).rule:
        return False

    def span(count: Operand, first: Operand, stride: Operand) -> tuple[Operand, Operand]:
        last = first + (count - 1) * stride
        return t.select(stride < 0, last, first), t.select(stride < 0, first, last)

    (low, high), (start, end) = span(*value.parts[:3]), span(*target.parts[:3])
    return t.eq(value.parts[3], target.parts[3]) & (low <= end) & (start <= high)


def once_for(t: Translator, vector: Value, check: Callable[[], object]) -> None:
    """Check its items, unless the last turn of a loop checked the same ones here."""
    if not t.scratch.loops or core.changes(t, vector):
        check()
        return
    words = [t.call(p.float_bits, x) if type_of(x) is float else x for x in vector.parts]
    words = [t.widen(word) if type_of(word) is bool else word for word in words]
    newest, *before = t.scratch.memo(t.site("check"), 1 + len(words))
    differs = t.eq(newest, 0)
    for old, word in zip(before, words, strict=True):
        differs |= t.ne(old, word)

    def remember() -> None:
        check()
        t.assign(newest, 1)
        for old, word in zip(before, words, strict=True):
            t.assign(old, word)
            t.assign(newest, t.select((word > newest) & (word < t.top), word, newest))

    t.when(differs, remember)
