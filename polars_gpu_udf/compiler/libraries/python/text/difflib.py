"""`difflib`'s comparison of sequences, which is translated from its own code."""

from __future__ import annotations

from difflib import SequenceMatcher
from typing import Any

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function

FROM_BYTECODE = ("difflib:SequenceMatcher", "difflib:_calculate_ratio", "difflib:get_close_matches")


def _is_held(sequence: Any, held: Any) -> Any:
    """Kernels cannot tell one string from an equal one, and here that makes no difference."""
    return not kernel.is_exactly(sequence, str) and sequence is held


@function(SequenceMatcher.set_seq1, inlined=True, folds=False)
def set_seq1(self: Any, a: Any) -> None:
    if not _is_held(a, self.a):
        self.a = a
        self.matching_blocks = self.opcodes = None


@function(SequenceMatcher.set_seq2, inlined=True, folds=False)
def set_seq2(self: Any, b: Any) -> None:
    if not _is_held(b, self.b):
        self.b = b
        self.matching_blocks = self.opcodes = self.fullbcount = None
        self._SequenceMatcher__chain_b()
