"""What composed functions ask of a kernel, and Python has no words for. None is ever called."""

from __future__ import annotations

from typing import Any, NoReturn

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.abi import HEADER_SLOTS, Field, Outcome, Slot
from polars_gpu_udf.compiler.ir.layout import lay_out
from polars_gpu_udf.compiler.protocols import results
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_conversions: dict[str, tuple[Any, bool]] = {}


def run_again() -> NoReturn:
    """Leave the row to the interpreter."""
    raise NotImplementedError


def refuse() -> NoReturn:
    """Keep the composed function from compiling."""
    raise NotImplementedError


def count_failure() -> None:
    """The row counts in `rows_failed`."""


def store(result: Any, conversion: str, width: int, index: int) -> None:
    """Put a scalar among the row's `width` in the memory of the first input."""


def conversion_to(dtype: Any, *, exact: bool) -> str:
    """For `store`. It is a string, so that a cached kernel can tell it from any other."""
    _conversions[name := f"{dtype!r} {exact}"] = dtype, exact
    return name


@function(run_again, folds=False)
def _run_again(t: Translator) -> Value:
    t.give_up()


@function(refuse, folds=False)
def _refuse(t: Translator) -> Value:
    raise Unsupported("a value that only its column can convert")


@function(count_failure, folds=False)
def _count_failure(t: Translator) -> Value:
    t.call(p.fetch_add, t.slot(Slot.STATUS) + 8 * int(Outcome.FAILED), 1)
    t.counts_failures = True
    return kinds.NONE


@function(store, folds=False)
def _store(t: Translator, result: Value, conversion: Value, width: Value, index: Value) -> Value:
    dtype, exact = _conversions[kinds.known(conversion)]
    (node,) = lay_out([("", dtype)])
    _, *payload = results.ResultWriter(t, exact=exact).words(result, node)
    position = t.row * kinds.known(width) + (index.operand if index.parts else kinds.known(index))
    address = t.slot(HEADER_SLOTS + Field.DATA) + position * (node.width or 1)
    columns.store_unpacked(t, node, address, payload)
    return kinds.NONE
