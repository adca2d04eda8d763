"""The front end's product: a kernel, and all that a runner must know to feed it."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.ir.abi import NODE_SLOTS, Slot
from polars_gpu_udf.ir.code import Kernel
from polars_gpu_udf.ir.constants import Constants
from polars_gpu_udf.ir.layout import Node, Shape

if TYPE_CHECKING:
    from polars_gpu_udf.ir.externals import DeviceCode


@dataclass(frozen=True)
class Signature:
    """Everything about a call of `map`, other than the function, that shapes the kernel."""

    dtypes: tuple[Any, ...]
    return_dtype: Any | None
    skip_nulls: bool
    null_on_error: bool
    gpu: bool


@dataclass(frozen=True, eq=False)
class Program:
    """Programs with one `digest` share machine code, though their constants may differ."""

    kernel: Kernel
    digest: str
    inputs: tuple[Node, ...]
    output: Node
    constants: Constants
    parameters: tuple[int, ...]  # the reads whose floats fill the last slots of the table
    table_size: int
    skips_nulls: bool
    makes_nulls: bool  # other than by skipping them
    externals: tuple[DeviceCode, ...]
    cooperative: bool
    needs_device: str | None  # the name of an external function that has no Python form

    def uses(self, slot: int) -> bool:
        return slot in self.kernel.slots

    def reads(self, node: Node) -> bool:
        """Whether the kernel looks at an input node, or anything inside it."""
        return any(self.uses(n.slot + field) for n in node.walk() for field in range(NODE_SLOTS))

    @cached_property
    def fixed_width(self) -> bool:
        """Whether it is simple enough for the native runner."""
        nodes = [inner for node in (*self.inputs, self.output) for inner in node.walk()]
        plain = all(node.shape <= Shape.STRUCT for node in nodes)
        return plain and not self.cooperative and not self.uses(Slot.SCRATCH)

    def parameter_words(self, objects: list[Any]) -> tuple[int, ...]:
        count = len(self.parameters)
        floats = struct.pack(f"{count}d", *(objects[index] for index in self.parameters))
        return struct.unpack(f"{count}q", floats)
