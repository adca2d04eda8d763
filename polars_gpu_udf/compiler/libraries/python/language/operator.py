"""`operator`, whose functions are the compiler's own protocols."""

from __future__ import annotations

import functools
import operator as op
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Text
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic, operators
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.values.kinds import Value


def _binary(symbol: str, t: Translator, a: Value, b: Value, /) -> Value:
    return operators.binary_symbol(t, symbol, a, b)


def _compare(relation: Operator, t: Translator, a: Value, b: Value, /) -> Value:
    return operators.compare(t, relation, a, b)


def _unary(operator: Any, t: Translator, value: Value, /) -> Value:
    return operators.unary(t, operator, value)


for _symbol, _operator in registry.SYMBOLS.items():
    function(_operator, folds=False)(functools.partial(_binary, _symbol))
for _operator in registry.RELATIONS.values():
    function(_operator, splits=False)(functools.partial(_compare, _operator))
for _sign in registry.UNARY:
    function(getattr(op, _sign.__name__))(functools.partial(_unary, _sign))
function(op.index, inlined=True)(lambda a, /: kernel.whole(a))
function(op.truth, splits=False)(logic.truth_value)
function(op.not_, splits=False)(logic.negate)
function(op.is_, splits=False, folds=False)(logic.identical)
function(op.contains, splits=False)(operators.contains)
function(op.getitem, splits=False)(operators.get_item)


@function(op.itemgetter, inlined=True, folds=False)
def itemgetter(key: Any, /, *others: Any) -> Any:
    if others:
        return lambda container: tuple(container[each] for each in (key, *others))
    return lambda container: container[key]


@function(op.attrgetter, inlined=True, folds=False)
def attrgetter(name: Text, /, *others: Any) -> Any:
    for other in others:
        kernel.as_text(other)
    if others:
        return lambda owner: tuple(getattr(owner, each) for each in (name, *others))
    return lambda owner: getattr(owner, name)


@function(op.methodcaller, inlined=True, folds=False)
def methodcaller(name: Text, /, *args: Any, **keywords: Any) -> Any:
    return lambda owner: getattr(owner, name)(*args, **keywords)


def _made_with(getter: Any) -> Any:
    return getter.__reduce__()[1]


@special_method([op.itemgetter, op.attrgetter], "__call__")
def _call_getter(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    parts = iteration.unroll(t, t.capture(_made_with, callee.kind))
    return dispatch.apply(t, dispatch.invoke(t, callee.cls, *parts), args, keywords)
