"""A function's result: its dtype, and writing it to the output columns.

A kernel converts only what certainly fits. The interpreter has the last word, and the message.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.ir import columns, dtypes
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported, needs_dtype
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Outside, Union, Value, describe
from polars_gpu_udf.errors import ResultError


def infer(t: Translator, kind: Kind) -> Any:
    try:
        return dtype_of(t, kind)
    except ResultError as error:
        raise Unsupported(f"this mix of results ({error})", Reason.RESULT) from None


def _as_stored(t: Translator, value: Value) -> Value:
    """Polars takes a member of an `IntEnum` or the like for the scalar that it is."""
    is_scalar = isinstance(value.kind, Outside) and issubclass(value.actual, int | float | str)
    return dispatch.plain(t, value) if is_scalar else value


def dtype_of(t: Translator, kind: Kind) -> Any:
    if isinstance(kind, Union):
        found = [dtype_of(t, variant) for variant in kind.variants]
        if t.choices.is_dynamic and len({d for d in found if not d.is_nested()} - {pl.Null()}) > 1:
            raise needs_dtype()  # an integer and a float do not mean that the data has any float
        return dtypes.common(found)
    if (dtype := dispatch.ask(t, _as_stored(t, Value(kind)), hooks.dtype)) is None:
        raise Unsupported(f"returning this {describe(Value(kind))}", Reason.RESULT)
    return dtype


class ResultWriter:
    """The `hooks.Writer` of a function's result."""

    def __init__(self, t: Translator, *, exact: bool) -> None:
        self.t, self.exact = t, exact
        self.makes_nulls = False

    def words(self, value: Value, node: Node) -> tuple[Operand, ...]:
        kind = kinds.Words(columns.word_types(node))

        def encode(variant: Value) -> Value:
            if variant.is_(NONE):
                self.makes_nulls = True
                return Value(kind, tuple(type_() for type_ in kind.layout))
            if (
                payload := dispatch.ask(
                    self.t, _as_stored(self.t, variant), hooks.write, self, node
                )
            ) is None:
                raise Unsupported(f"returning {describe(variant)}", Reason.RESULT)
            return Value(kind, (True, *payload))

        with self.t.errors_give_up():
            return self.t.cases(encode, value).parts

    def fields(self, names: Sequence[Any], items: Sequence[Value], node: Node) -> list[Operand]:
        drops = set(names) - {child.name for child in node.children}
        self.t.give_up_if(len(names) != len(items) or (self.exact and bool(drops)))
        given = dict(zip(names, items, strict=True))
        return [
            w for child in node.children for w in self.words(given.get(child.name, NONE), child)
        ]
