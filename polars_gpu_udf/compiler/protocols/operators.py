"""Python's protocols for operators: which operand is asked first, and what if neither answers."""

from __future__ import annotations

import operator as op
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.values import texts
from polars_gpu_udf.compiler.values.kinds import (
    NOT_IMPLEMENTED,
    Captured,
    Value,
    const,
    describe,
    is_known,
    known,
)
from polars_gpu_udf.compiler.values.objects import Annotation

_MIRRORED = {op.lt: op.gt, op.gt: op.lt, op.le: op.ge, op.ge: op.le}
_IN_PLACE = {registry.special_name(operator, "i") for operator in registry.ARITHMETIC}
_SYMBOL_OF = {operator: symbol for symbol, operator in registry.SYMBOLS.items()}

Attempt = tuple[Value, str, Value]  # the receiver, its method's name and the other operand


def mirrored(relation: Operator) -> Operator:
    return _MIRRORED.get(relation, relation)


def _attempt(t: Translator, receiver: Value, name: str, other: Value) -> Value | None:
    found = dispatch.find_special(receiver, name)
    if found is not None and found.owner is object and name == "__ne__":
        equal = _attempt(t, receiver, "__eq__", other)
        return equal and t.cases(
            lambda v: v if v.is_(NOT_IMPLEMENTED) else logic.negate(t, v), equal
        )
    if found is None or found.owner is object:
        return None
    argument = dispatch.plain(t, other) if found.entry and found.entry.adopts else other
    result = dispatch.call_special(t, found, name, receiver, argument)
    is_in_place = found.entry and name in _IN_PLACE and instances.is_own(t, receiver)
    return receiver if is_in_place else result  # rather than the container that it holds


def _first_answer(t: Translator, attempts: list[Attempt], otherwise: Callable[[], Value]) -> Value:
    if not attempts:
        return otherwise()
    result = _attempt(t, *attempts[0]) or NOT_IMPLEMENTED
    if not any(variant.is_(NOT_IMPLEMENTED) for variant in result.variants):
        return result
    return t.cases(
        lambda v: _first_answer(t, attempts[1:], otherwise) if v.is_(NOT_IMPLEMENTED) else v, result
    )


def _in_order(forward: Attempt, reflected: Attempt, *, comparing: bool) -> list[Attempt]:
    """A subclass on the right goes first, unless that could make no difference."""
    (a, name, b), found = forward, dispatch.find_special(*reflected[:2])
    if found is None:
        return [forward]
    if b.actual is not a.actual and a.actual in b.actual.__mro__:
        overrides = found.owner not in a.actual.__mro__
        if (overrides and not (found.entry and b.cls is bool)) or (comparing and not found.entry):
            return [reflected, forward]
    first = dispatch.find_special(a, name)
    if first and first.entry and not comparing and not found.entry and _has_built_in_base(b):
        raise Unsupported(f"`{b.actual.__name__}.{reflected[1]}`")  # it beats a sequence's method
    return [forward, reflected] if comparing or a.actual is not b.actual else [forward]


def _has_built_in_base(value: Value) -> bool:
    return not registry.SERVED.isdisjoint(value.actual.__mro__[1:])


def _type_error(t: Translator, construct: str, *operands: Value) -> NoReturn:
    """Built-ins take other classes by ways that their stand-ins do not know, as by `__index__`."""
    for operand in operands:
        dispatch.ask(t, operand, hooks.lacks, construct)
    if all(map(dispatch.is_served, operands)):
        t.throw(TypeError)
    raise Unsupported(construct)


def binary_symbol(t: Translator, symbol: str, a: Value, b: Value) -> Value:
    """`symbol` is such as `+` or `+=`."""
    if symbol.rstrip("=") not in registry.SYMBOLS:
        raise Unsupported(f"the operator `{symbol}`")
    operator = registry.SYMBOLS[symbol.rstrip("=")]
    return t.cases(lambda x, y: binary(t, operator, x, y, in_place=symbol.endswith("=")), a, b)


def _is_huge(operator: Operator, a: Value, b: Value) -> bool:
    """Whether working out these constants now could take long."""
    if operator in (op.pow, op.lshift):
        return a.cls is int and (dispatch.is_large(b) or int(known(a)).bit_length() > 256)
    if operator is op.mod:
        return a.cls in (str, bytes) and re.search(r"\d{5}|\*", repr(known(a))) is not None
    sizes = [len(known(v)) if v.cls in (str, bytes, tuple) else 0 for v in (a, b)]
    counts = [known(v) for v in (a, b) if v.cls is int]
    return sum(sizes) * (max(counts, default=1) if operator is op.mul else 1) > 2**16


def binary(
    t: Translator, operator: Operator, a: Value, b: Value, *, in_place: bool = False
) -> Value:
    """For operands that are not unions."""
    foldable = is_known(a) and is_known(b) and not _is_huge(operator, a, b)
    if foldable and (result := dispatch.fold(t, operator, [a, b], {})) is not None:
        return result
    forward, reflected, own = (registry.special_name(operator, p) for p in ("", "r", "i"))
    attempts = [(a, own, b)] * in_place + _in_order(
        (a, forward, b), (b, reflected, a), comparing=False
    )
    construct = f"`{_SYMBOL_OF[operator]}` between {describe(a)} and {describe(b)}"
    result = _first_answer(t, attempts, lambda: _type_error(t, construct, a, b))
    may_trace = t.inference.traces_texts and operator in (op.add, op.mod)
    return texts.made(result, operator, [a, b]) if may_trace else result


def unary(t: Translator, operator: Any, operand: Value, /) -> Value:
    def apply(value: Value) -> Value:
        if is_known(value) and operator is not op.invert:
            return dispatch.fold(t, operator, [value], {}) or t.give_up()
        return dispatch.special(t, value, registry.special_name(operator), "a number")

    return t.cases(apply, operand)


def compare(t: Translator, relation: Operator, left: Value, right: Value, /) -> Value:
    def compare_variants(a: Value, b: Value) -> Value:
        if is_known(a) and is_known(b):
            return dispatch.fold(t, relation, [a, b], {}) or t.give_up()

        def by_default() -> Value:
            if relation not in (op.eq, op.ne):
                _type_error(t, f"comparing {describe(a)} with {describe(b)}", a, b)
            same = logic.identical(t, a, b)
            return same if relation is op.eq else logic.negate(t, same)

        forward, reflected = map(registry.special_name, (relation, mirrored(relation)))
        attempts = _in_order((a, forward, b), (b, reflected, a), comparing=True)
        return _first_answer(t, attempts, by_default)

    return t.cases(compare_variants, left, right)


def contains(t: Translator, container: Value, item: Value, /) -> Value:
    def search(within: Value) -> Value:
        if found := dispatch.find_special(within, "__contains__"):
            return logic.truth_value(
                t, dispatch.call_special(t, found, "__contains__", within, item)
            )
        return dispatch.invoke(t, search_items, within, item)

    return t.cases(search, container)


@registration.faithful
def search_items(iterable: Any, wanted: Any) -> bool:
    """`wanted in iterable`, for the compiler to inline."""
    for item in iterable:  # noqa: SIM110
        if kernel.same_item(item, wanted):
            return True
    return False


def get_item(t: Translator, container: Value, index: Value, /) -> Value:
    def item_of(value: Value) -> Value:
        if _is_generic(value):
            return const(Annotation())
        return dispatch.special(t, value, "__getitem__", "something with items", index)

    return t.cases(item_of, container)


def _is_generic(value: Value) -> bool:
    """Whether indexing it only makes a type, as in the annotations of an inner function."""
    if (cls := static(value, type)) is not None:
        is_standard = origins.of(cls) in sys.stdlib_module_names
        is_plain = not registry.defines(type(cls), "__getitem__")
        return is_standard and is_plain and registry.defines(cls, "__class_getitem__")
    return isinstance(value.kind, Captured) and origins.of(value.actual) == "typing"
