"""Inputs whose values are on the GPU alone. The runner gets only their length, as a Null column."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from polars_gpu_udf.compiler.ir.abi import Field
from polars_gpu_udf.compiler.ir.program import Program


class Placed(NamedTuple):
    address: int
    row_stride: int  # in bytes, and a multiple of a row's size


def slots_for(program: Program, placed: Mapping[int, Placed]) -> list[tuple[int, int, int]]:
    """Each slot that they decide, its value for the first row, and how that grows with each row."""
    slots = []
    for index, (address, stride) in placed.items():
        root = program.inputs[index]
        *arrays, scalars = root.walk()
        size = scalars.width
        for array in arrays:
            size *= array.dtype.size
        slots += [
            (scalars.slot + Field.DATA, address, stride),
            (root.slot + Field.STEP, stride // size, 0),
        ]
    return slots
