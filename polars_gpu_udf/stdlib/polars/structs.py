"""The `struct` namespace of a Series, whose one item is the Series."""

from __future__ import annotations

import polars as pl

from polars_gpu_udf.frontend import kinds, registry
from polars_gpu_udf.frontend.kinds import Value
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.layout import Node, Shape
from polars_gpu_udf.stdlib.polars.operands import series_of
from polars_gpu_udf.types.vectors import core, values
from polars_gpu_udf.types.vectors.elements import Item

StructNameSpace: type = type(pl.Series([{"a": 0}]).struct)


def _fields(s: Value) -> dict[str, Node]:
    node = getattr(core.dtype_of(s), "holder", None)
    if not isinstance(node, Node) or node.shape is not Shape.STRUCT:
        raise Unsupported("`Series.struct` of other things than structs")
    return {child.name: child for child in node.children}


registry.attribute(pl.Series, "struct", lambda t, s: kinds.unrolled(StructNameSpace, [s]))


@registry.method(StructNameSpace, folds=False)
def field(t: Translator, namespace: Value, name: Value) -> Value:
    if not isinstance(namespace.kind, kinds.Unrolled):
        raise Unsupported("the `struct` of a captured Series")
    s, key = series_of(t, namespace.items[0]), kinds.known(name, "a field's name")
    node = _fields(s).get(key)
    if node is None or key.startswith(("*", "^")) or node.has(Shape.FOREIGN, Shape.NULL):
        raise Unsupported(f"the field {key!r} of this Series")

    def item(t: Translator, struct: Item) -> Item:
        atom, valid = values.in_column(t, pl.Series, node, t.select(struct.valid, struct.atom, 0))
        return Item(atom, struct.valid & valid)

    return core.combined(t, values.dtype_in(node), item, s)


registry.slot(StructNameSpace, "__getitem__")(
    lambda t, namespace, key: t.cases(lambda name: field(t, namespace, name), key)
)
