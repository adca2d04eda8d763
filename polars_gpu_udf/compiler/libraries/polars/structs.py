"""The `struct` namespace of a Series, whose one item is the Series."""

from __future__ import annotations

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.elements import Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

StructNameSpace: type = type(pl.Series([{"a": 0}]).struct)


def _fields(s: Value) -> dict[str, Node]:
    node = getattr(core.dtype_of(s), "holder", None)
    if not isinstance(node, Node) or node.shape is not Shape.STRUCT:
        raise Unsupported("`Series.struct` of other things than structs")
    return {child.name: child for child in node.children}


registration.attribute(pl.Series, "struct", lambda t, s: kinds.unrolled(StructNameSpace, [s]))


def _series(t: Translator, namespace: Value) -> Value:
    if not isinstance(namespace.kind, kinds.Unrolled):
        raise Unsupported("the `struct` of a captured Series")
    return series_of(t, namespace.items[0])


def names(t: Translator, namespace: Value) -> list[str]:
    return list(_fields(_series(t, namespace)))


@registration.method(StructNameSpace, folds=False)
def field(t: Translator, namespace: Value, name: Value) -> Value:
    s, key = _series(t, namespace), kinds.known(name, "a field's name")
    node = _fields(s).get(key)
    if node is None or key.startswith(("*", "^")) or node.has(Shape.FOREIGN, Shape.NULL):
        raise Unsupported(f"the field {key!r} of this Series")

    def item(t: Translator, struct: Item) -> Item:
        operand, valid = values.in_column(
            t, pl.Series, node, t.select(struct.valid, struct.operand, 0)
        )
        return Item(operand, struct.valid & valid)

    return core.noting(core.free(core.combined(t, values.dtype_in(node), item, s)), name=key)


special_method(StructNameSpace, "__getitem__")(
    lambda t, namespace, key: t.cases(lambda name: field(t, namespace, name), key)
)
