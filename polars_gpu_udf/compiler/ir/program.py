"""The compiler's product: a kernel, and all that a runner must know to feed it."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from polars_gpu_udf.compiler.ir.abi import NODE_SLOTS
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.refusals import Blocker, Location

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.ir.code import Kernel
    from polars_gpu_udf.compiler.ir.externals import DeviceCode


@dataclass(frozen=True)
class Signature:
    """Everything about a call of `map`, other than the function, that shapes the kernel."""

    dtypes: tuple[Any, ...]
    return_dtype: Any | None
    skip_nulls: bool
    null_on_error: bool
    gpu: bool
    series: bool = False  # List and Array arguments are Series
    assumed: bool = False  # the caller did not ask for `return_dtype`, so nothing is cut to fit it
    to_the_bit: bool = False  # where only some rows would be inexact, those run again instead
    guided: bool = False  # code that traced rows did not reach is left to the interpreter


@dataclass(frozen=True)
class Failure:
    """An exception that ends a row."""

    exception: str  # such as `KeyError('typo')`
    location: Location

    def __str__(self) -> str:
        return f"{self.exception} at {self.location}"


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
    counts_failures: bool = False
    always_raises: Failure | None = None  # if no path returns
    interpreted: tuple[Blocker, ...] = ()  # the rows that reach these are flagged
    is_watched: bool = False  # what it has read may change as it runs; see `guards.watch`
    inexact: tuple[str, ...] = ()  # what may differ in bits from its library, even on the CPU

    # All that running it asks of the kernel, which a program from the disk has not at hand
    DERIVED: ClassVar = "slots", "calls_libm"

    @cached_property
    def slots(self) -> tuple[int, ...]:
        """Those of the table that the kernel reads."""
        return tuple(map(int, self.kernel.slots))

    @cached_property
    def calls_libm(self) -> bool:
        return any(action.name.startswith("libm.") for action in self.kernel.actions())

    def uses(self, slot: int) -> bool:
        return slot in self.slots

    def reads(self, node: Node) -> bool:
        """Whether the kernel looks at an input node, or anything inside it."""
        return any(self.uses(n.slot + field) for n in node.walk() for field in range(NODE_SLOTS))

    def parameter_words(self, objects: list[Any]) -> tuple[int, ...]:
        count = len(self.parameters)
        floats = struct.pack(f"{count}d", *(objects[index] for index in self.parameters))
        return struct.unpack(f"{count}q", floats)
