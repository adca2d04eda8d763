"""Describing a program's columns and needs to the runner."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.ir.abi import Field, Shape, Slot
from polars_gpu_udf.compiler.ir.layout import Node, lay_out
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.execute.interpreter.values import storage_dtype
from polars_gpu_udf.execute.native import interface
from polars_gpu_udf.execute.native.arrow_streams import Schema

_CODE_WIDTHS = {b"C": 1, b"S": 2, b"I": 4}  # by Arrow's format
_FIRST_RATIO = 1.0  # of a heap to its slice, until the runner has seen one
_FIRST_SCRATCH_RATIO, _FIRST_GPU_SHARE = 12.0, 0.85


def is_category(dtype: Any) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum)


def _without_categories(dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _without_categories(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Array):
        return pl.Array(_without_categories(dtype.inner), dtype.size)
    if isinstance(dtype, pl.List):
        return pl.List(_without_categories(dtype.inner))
    return pl.String() if is_category(dtype) else dtype


def describe(roots: Sequence[Node], program: Program | None = None) -> Any:
    """The nodes as a C array. Without a program, nothing reads them and categories are opaque."""

    def uses(node: Node, field: Field) -> bool:
        return program is not None and program.uses(node.slot + field)

    nodes = [
        interface.Node(
            shape=Shape.FOREIGN if program is None and is_category(node.dtype) else node.shape,
            slot=node.slot,
            children=len(node.children),
            extent=sum(1 for _ in node.walk()),
            width=node.width,
            length=node.dtype.size if isinstance(node.dtype, pl.Array) else -1,
            record_words=node.record_words,
            reads_validity=uses(node, Field.VALID),
            reads_data=uses(node, Field.DATA),
            reads_bytes=uses(node, Field.EXTRA) and node.shape is Shape.TEXT,
        )
        for root in roots
        for node in root.walk()
    ]
    return (interface.Node * len(nodes))(*nodes)


class KernelLayout:
    """`native`, and all that it points to. The dtypes are those in the runner."""

    def __init__(
        self, input_dtypes: Sequence[Any], result_dtype: Any, nodes: Any, **facts: Any
    ) -> None:
        self.input_dtypes, self.result_dtype = input_dtypes, result_dtype
        wrapped = pl.Array(pl.Struct({"value": result_dtype, "failed": pl.Boolean}), 1)
        self.schemas = *inputs, result, plugin = [
            Schema(d) for d in (*input_dtypes, result_dtype, wrapped)
        ]
        first_of_output = 0
        for _ in input_dtypes:
            first_of_output += nodes[first_of_output].extent
        self.native = interface.KernelLayout(
            nodes=nodes,
            output=ctypes.pointer(nodes[first_of_output]),
            input_schemas=(ctypes.c_void_p * len(inputs))(*(schema.address for schema in inputs)),
            result_schema=result.address,
            plugin_schema=plugin.address,
            input_count=len(inputs),
            heap_ratio=_FIRST_RATIO,
            items_ratio=_FIRST_RATIO,
            scratch_ratio=_FIRST_SCRATCH_RATIO,
            gpu_share=_FIRST_GPU_SHARE,
            **facts,
        )
        self.pointer = ctypes.pointer(self.native)
        self.is_exact = True  # its results are the same to the bit on a GPU and on the host


_layouts: weakref.WeakKeyDictionary[Program, dict[frozenset[int], KernelLayout]]
_layouts = weakref.WeakKeyDictionary()


def for_program(program: Program, *, placed: frozenset[int] = frozenset()) -> KernelLayout:
    """The inputs at the positions in `placed` are Null columns to the runner."""
    layouts = _layouts.setdefault(program, {})
    if placed not in layouts:
        with counters.timing(None, "load_seconds"):
            layouts[placed] = _of_program(program, placed)
    return layouts[placed]


def _of_program(program: Program, placed: frozenset[int]) -> KernelLayout:
    inputs = [
        Node(pl.Null(), Shape.NULL, x.slot) if i in placed else x
        for i, x in enumerate(program.inputs)
    ]
    input_dtypes = [node.dtype for node in inputs]
    result_dtype = storage_dtype(program.output.dtype)
    (output,) = lay_out([("", result_dtype)], program.output.slot)
    nodes = describe([*inputs, output], program)
    if len(input_dtypes) == 1 and is_category(input_dtypes[0]) and not program.interpreted:
        # It runs once for each category, which no effect could betray.
        nodes[0].width = _CODE_WIDTHS[Schema(input_dtypes[0]).format]
    else:
        input_dtypes = [_without_categories(dtype) for dtype in input_dtypes]
    read = [node for root in inputs for node in root.walk() if program.reads(node)]
    slots, uses = program.slots, program.uses
    layout = KernelLayout(
        input_dtypes,
        result_dtype,
        nodes,
        parameters=(ctypes.c_int64 * len(slots))(*slots),
        parameter_count=len(slots),
        table_size=program.table_size,
        skips_nulls=program.skips_nulls,
        makes_nulls=program.makes_nulls,
        cooperative=program.cooperative,
        loops=uses(Slot.CANCEL),
        uses_flags=uses(Slot.FLAGS),
        takes_schedule=uses(Slot.SCHEDULE),
        uses_scratch=uses(Slot.SCRATCH),
        uses_heap=uses(Slot.HEAP),
        uses_items=uses(Slot.ITEMS_SIZE),
        counts_failures=program.counts_failures and uses(Slot.STATUS),
        reads_in_order=all(node.shape not in (Shape.TEXT, Shape.LIST) for node in read),
    )
    layout.is_exact = is_exact(program)
    return layout


def is_exact(program: Program) -> bool:
    """Whether its results are the same to the bit on a GPU and on the host."""
    return not program.externals and not program.calls_libm
