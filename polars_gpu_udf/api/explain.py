"""`explain`: whether a function compiles, and if not, why."""

from __future__ import annotations

import linecache
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf import display
from polars_gpu_udf.compiler.refusals import Blocker
from polars_gpu_udf.config import Engine, Lists
from polars_gpu_udf.errors import CompileError, DeviceError
from polars_gpu_udf.execute.interpreter import inference
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.planning.options import OnError, Options
from polars_gpu_udf.planning.plans import DoesNotCompile, only_raises, plan_call
from polars_gpu_udf.planning.requests import NO_STATE, Described, describe

if TYPE_CHECKING:
    from polars_gpu_udf.polars_compat.annotations import ReturnDtype


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` found. It prints as a report.

    Attributes
    ----------
    return_dtype
        The result's dtype, or None if only a call could tell it.
    blockers
        What keeps the function from compiling. Each `Blocker` has `construct`, `filename`,
        `lineno`, and a `hint` of what to write instead. One inside a package also has `package`.
    """

    return_dtype: pl.DataType | None
    blockers: list[Blocker]
    _call: str
    _notes: list[str] = field(default_factory=list)

    @property
    def compiles(self) -> bool:
        """Whether the function compiles. A rare branch of it may still need the interpreter."""
        return not self.blockers

    def _heading(self) -> str:
        returns = "" if self.return_dtype is None else f" -> {self.return_dtype}"
        verdict = "compiles" if self.compiles else "does not compile"
        return f"{self._call}{returns} {verdict}."

    def _rows(self) -> list[tuple[str, str, str, str]]:
        return [
            (
                f"{b.filename}:{b.lineno}" if b.filename else "",
                linecache.getline(b.filename or "", b.lineno or 0).strip(),
                ", ".join(filter(None, [b.construct, b.in_package()])),
                b.hint,
            )
            for b in self.blockers
        ]

    def __repr__(self) -> str:
        parts = [self._heading()]
        for place, source, construct, hint in self._rows():
            lines = (
                f"{place}{place and ': '}{construct}",
                source and f"    {source}",
                f"  Instead, {hint}.",
            )
            parts.append("\n".join(filter(None, lines)))
        return display.printable("\n\n".join([*parts, *self._notes]))

    def _repr_html_(self) -> str:
        table = display.as_html([("where", "code", "not supported", "instead"), *self._rows()])
        heading, *notes = map(display.paragraph, [self._heading(), *self._notes])
        return "".join([heading, table if self.blockers else "", *notes])


def explain(
    function: Callable[..., Any],
    *dtypes: Any,
    return_dtype: ReturnDtype = None,
    skip_nulls: bool = True,
    engine: Engine | None = None,
    on_error: OnError = "raise",
    lists: Lists | None = None,
    initial: Any = NO_STATE,
) -> Explanation:
    """Tell whether a function compiles for some input dtypes, without running or building it.

    One blocker can hide another, so ask again after you have removed some.

    Parameters
    ----------
    function
        The function that you would pass to `map`.
    *dtypes
        The dtype of each argument.
        A Series of `map_batches` is a List. For `map_groups`, give the frame or its schema.
    return_dtype, skip_nulls, engine, on_error, lists
        As for `map`.
    initial
        The first state, if the function is the step of a `scan`.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> gu.explain(lambda a, b: a / b, int, int)
    <lambda>(Int64, Int64) -> Float64 compiles.
    >>> gu.explain(lambda s: open(s).read(), str).compiles
    False
    """
    options = Options.parse(function, return_dtype, skip_nulls, engine, on_error, lists)
    return _explain(function, describe(function, dtypes, initial, options, "explain"))


def _explain(function: Any, call: Described) -> Explanation:
    request, dtype, notes, blockers = call.request, call.request.return_dtype, [], []
    try:
        gpu = (request.options.engine or request.settings.engine) != "cpu"
        program = plan_call(request, gpu=gpu).program
        dtype = program.output.dtype
        if (error := program.always_raises) is not None:
            notes.append(f"{only_raises(function, error)}.")
        notes += (
            f"{why}. Rows that reach it run in the interpreter." for why in program.interpreted
        )
    except DoesNotCompile as refusal:
        blockers = refusal.blockers
        found = dtype, refusal.dtype, inference.annotated(request.function)
        dtype = next((one for one in found if one is not None), None)
    except (CompileError, DeviceError) as problem:  # both are about external device code
        blockers = [Blocker("external device code", None, None, f"mend this: {problem}")]
    heading = f"{name_of(function)}({call.takes})"
    return Explanation(call.returns(dtype), list(blockers), heading, notes)
