"""What the compiler asks of a class, beyond Python's own special methods. All are optional.

    @hooks.dtype.register(Decimal)
    def _dtype(t: Translator, value: Value) -> pl.DataType: ...

Each is declared as `Hook[[parameters], result]`, which mypy checks where it is registered and where
it is asked. A result of None means that this value has no answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import polars as pl

from polars_gpu_udf.compiler.emission.captures import captured as captured
from polars_gpu_udf.compiler.emission.parameters import parameter as parameter
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.contents import snapshot as snapshot
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.stand_ins.hook import Hook
from polars_gpu_udf.compiler.values.kinds import Value

Keywords = dict[str, Value]

# Objects from outside. `captured`, `parameter` and `snapshot` are declared where they are asked.

# The hash of a captured table's key. It must equal what the class's `__hash__` stand-in gives.
host_hash: Hook[[Any], int] = Hook()

# Columns


class ColumnPosition(NamedTuple):
    """Where a value is. It is loaded even if it is null, which is harmless and needs no branch."""

    node: Node
    row: Operand
    valid: Word
    nested: bool  # it is inside a list, so that there may be many of it


class Writer(Protocol):
    """Turns the values inside a result into words."""

    t: Translator
    exact: bool  # no integer may be rounded, and no field dropped
    makes_nulls: bool

    def words(self, value: Value, node: Node) -> tuple[Operand, ...]:
        """Whether it is valid, and then its payload."""

    def fields(self, names: Sequence[Any], items: Sequence[Value], node: Node) -> list[Operand]:
        """The payload of a struct. A field that is not among `names` is null."""


# The value in a column, for each dtype whose `to_python` is the class
read: Hook[[Translator, ColumnPosition], Value] = Hook()
# The dtype of a result. It may use only the value's kind.
dtype: Hook[[Translator, Value], pl.DataType | None] = Hook()
# A result's payload. It gives up on a row unless the value certainly fits the node.
write: Hook[[Translator, Value, Writer, Node], Sequence[Operand] | None] = Hook()

# Subclasses and attributes

# An instance of a subclass, as a value that the class's own stand-ins can serve
adopt: Hook[[Translator, Value], Value | None] = Hook()
# An instance of a subclass, from the arguments of a call
construct: Hook[[Translator, type, list[Value], Keywords], Value | None] = Hook()
# An attribute that nothing else serves, by its name
get_attribute: Hook[[Translator, Value, str], Value | None] = Hook()
set_attribute: Hook[[Translator, Value, str, Value], Value] = Hook()
# Told of a construct that Python would refuse for the value. It may raise a better `Unsupported`.
lacks: Hook[[Translator, Value, str], None] = Hook()

# Containers

# The items, if every row has the same number
unroll: Hook[[Translator, Value], list[Value] | None] = Hook()
# Whether it has a length, and an item at each index
is_sequence: Hook[[Translator, Value], bool] = Hook()
# A copy as `bytes`, for what takes any buffer
as_bytes: Hook[[Translator, Value], Value] = Hook()
# Its truth, where that is cheaper than its length
truth: Hook[[Translator, Value], Value] = Hook()
# What `[a, b]`, `{a, b}` or the parts of an f-string make
display: Hook[[Translator, list[Value]], Value] = Hook()
# What `{k: v}` makes, from the keys and the values
mapping_display: Hook[[Translator, list[Value], list[Value]], Value] = Hook()
# An `Unrolled` display with its next part, if it can stay so: `[*a, b]`, `[a, *b]`, `f(**a, **b)`
with_item: Hook[[Translator, Value, Value], Value | None] = Hook()
with_items: Hook[[Translator, Value, Value], Value | None] = Hook()
with_keywords: Hook[[Translator, Value, Value], Value | None] = Hook()
# The keyword arguments that `**value` gives
keywords: Hook[[Translator, Value], Keywords | None] = Hook()

# Callables

# The numbers of arguments that it usually takes, for `value(*items)` with keywords of these names
argument_counts: Hook[[Translator, Value, set[str]], Sequence[int] | None] = Hook()
# The same for calling the class itself
constructor_counts: Hook[[], Sequence[int]] = Hook()
# Stand-ins in Python for `cls(*items)` and `cls(**mapping)`, where their number varies
from_items: Hook[[Any], Any] = Hook()
from_keywords: Hook[[Any], Any] = Hook()
# The same for `function(*items, **keywords)`, by built-in function
with_any_number: dict[Any, Any] = {}
# The function of a key that `cmp_to_key` made
comparison: Hook[[Translator, Value], Value | None] = Hook()
