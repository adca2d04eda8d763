"""`top_k` and `bottom_k`. Polars promises no order, so only what does not show one compiles."""

from __future__ import annotations

import functools
from typing import Any, NoReturn

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.libraries.polars.operands import method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.types.vectors.values import whole
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const
from polars_gpu_udf.compiler.values.objects import Internal, Method

_FIVE = const(5)


class Unordered(Internal):
    """A Series whose order is not known. Its one item is the Series, sorted."""


def _best(t: Translator, s: Value, k: Value, *, descending: bool) -> Value:
    wanted, count = whole(t, k), core.length(s)
    t.give_up_if((wanted < 0) | (wanted >= 2**32))
    ranked = selection.in_order(t, s, descending, True)
    best = core.view(ranked, 0, t.select(wanted < count, wanted, count))
    return kinds.unrolled(Unordered, [best])


method("top_k")(lambda t, s, k=_FIVE: _best(t, s, k, descending=True))
method("bottom_k")(lambda t, s, k=_FIVE: _best(t, s, k, descending=False))


def _require_steady_sum(s: Any) -> None:
    """The order of three floats or more must change only the last bits of their sum."""
    if s.count() > 2 and not s.abs().sum() <= min(16 * abs(s.sum()), 1e38):
        kernel.give_up()


def _ask(name: str, t: Translator, unordered: Value, /, *args: Value, **named: Value) -> Value:
    (s,) = unordered.items
    if name in ("sum", "mean") and core.dtype_of(s).kind in ("f" if name == "sum" else "iuf"):
        t.outputs.inexact.add(f"the `{name}` of `top_k` or `bottom_k`")
        dispatch.invoke(t, _require_steady_sum, core.converted(t, s, FLOAT64))
    return dispatch.apply(t, const(Method(name)), [s, *args], named)


for _name in "sort", "min", "max", "sum", "mean", "median", "len", "count":
    registration.method(Unordered, _name, folds=False)(functools.partial(_ask, _name))
special_method(Unordered, "__len__")(functools.partial(_ask, "len"))


def _refuse(t: Translator, *operands: Any) -> NoReturn:
    raise Unsupported(
        "this use of `top_k` or `bottom_k`, which have no order,", advice="call `sort` next"
    )


registration.binary(Unordered)(_refuse)
registration.comparisons(Unordered)(_refuse)
special_method(Unordered, "__iter__", "__getitem__")(_refuse)
hooks.lacks.register(Unordered)(_refuse)
hooks.dtype.register(Unordered)(_refuse)
hooks.write.register(Unordered)(_refuse)
