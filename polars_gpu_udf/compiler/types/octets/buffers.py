"""Bytes that grow at their end in scratch space, whatever else is made meanwhile."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import binary as rt
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.values.kinds import Value


@dataclass(frozen=True, eq=False)
class Buffer:
    t: Translator
    header: Operand  # the address of the words that `runtime.binary` describes

    @classmethod
    def holding(
        cls, t: Translator, at: Operand, size: Operand, capacity: Operand, *more: Operand
    ) -> Buffer:
        """Bytes without room to spare are never appended to, so they may be borrowed.

        `more` are words of its owner's, which follow its own.
        """
        header = t.allocate(rt.BUFFER_END + 8 * len(more), aligned=True)
        for index, word in enumerate((at, size, capacity, *more)):
            t.call(p.store, header + 8 * index, word)
        return cls(t, header)

    @classmethod
    def empty(cls, t: Translator, capacity: int) -> Buffer:
        return cls.holding(t, t.allocate(capacity), 0, capacity)

    def call(self, routine: Callable[..., int], *args: Operand) -> None:
        """Run a routine that adds to it, and gives the new top of scratch space or -1."""
        t = self.t
        top = t.call(routine, self.header, *args, t.top, t.scratch_end)
        t.when(t.ne(top, t.top), lambda: t.grow(top, owner=self.header))

    def append(self, span: tuple[Operand, Operand]) -> None:
        self.call(rt.append, *span)

    def content(self) -> Value:
        at, size = (self.t.call(p.load, self.header + o) for o in (rt.BUFFER_AT, rt.BUFFER_SIZE))
        return binary.make(at, size)
