"""A function, and how `map` calls it."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.errors import GpuUdfError, ResultError
from polars_gpu_udf.execute.interpreter import failures, inference, rows
from polars_gpu_udf.polars_compat import exceptions


@dataclass(slots=True)
class Callee:
    function: Any
    name: str
    inputs: Sequence[tuple[pl.Expr | str, Any]]  # an expression or its name, and its dtype
    skip_nulls: bool
    null_on_error: bool
    as_series: bool  # List and Array values are Series
    pass_name: bool
    # Names a row in messages, where its arguments are not columns of the user's
    describe: Callable[..., str] | None = None

    def columns(self) -> list[str]:
        return [
            x if isinstance(x, str) else x.meta.output_name(raise_if_undetermined=False) or ""
            for x, _ in self.inputs
        ]

    def where(self, args: Sequence[Any]) -> str:
        return self.describe(*args) if self.describe else failures.where(self.columns(), args)

    def explained(self, error: Exception, args: Sequence[Any], *, when: str = "for") -> Exception:
        """The error to raise for one from the function."""
        context = f"raised by `{self.name}` {when} {self.where(args)}"
        if self._gets_series() and (self.needs_list(error) or _is_from_polars(error)):
            context += f". {failures.LIST_ADVICE}"
        return exceptions.explained(error, f"{error} ({context})".lstrip())

    def _gets_series(self) -> bool:
        has_lists = any(rows.is_list(dtype) for _, dtype in self.inputs)
        return self.as_series and has_lists and self.describe is None

    def needs_list(self, error: BaseException) -> bool:
        """Whether the function has asked of a Series what only a plain list can do."""
        if not self._gets_series():
            return False
        if isinstance(error, AttributeError) and isinstance(error.obj, pl.Series):
            return hasattr(list, error.name or "")
        if isinstance(error, TypeError | AttributeError):
            return "Series" in str(error) or _is_from_polars(error)
        return False

    def adapted(self) -> Callable[..., Any]:
        """The function, taking the values of `rows.Column`."""
        function: Callable[..., Any] = self.function
        if self.as_series and self.pass_name:
            name = self.columns()[0]
            return lambda x: function(x.alias(name) if isinstance(x, pl.Series) else x)
        return function

    def with_series(self, args: Sequence[Any]) -> list[Any]:
        """One row's values as `to_list` gives them, with a Series for each list."""
        return [
            pl.Series(arg, dtype=dtype.inner) if rows.is_list(dtype) and arg is not None else arg
            for arg, (_, dtype) in zip(args, self.inputs, strict=True)
        ]

    def is_mistake(self, error: BaseException) -> bool:
        """Whether an error is likelier to come from the code than from the values."""
        if isinstance(error, KeyError) and error.args:  # such as a misspelt field
            key = error.args[0]
            code = getattr(self.function, "__code__", None)
            return isinstance(key, str) and key != "" and key in getattr(code, "co_consts", ())
        if isinstance(error, TypeError | AttributeError):
            return "NoneType" not in str(error)
        return isinstance(error, NameError | ImportError)

    def trial_dtype(self) -> Any:
        """The dtype of a call's result for dummy values, as Polars finds an expression's.

        Where the result is None or empty, Polars takes Null and drops the real results. Here they
        are an error, or for a function of text are kept if they are text too.
        """
        given = [dtype for _, dtype in self.inputs]
        args = list(map(dtypes.dummy, given))
        longer, dtype = _lengthened(args, given), None
        try:
            dtype = self._trial(args)
        except ResultError:
            if longer == args:
                raise
        if dtype is None or (longer != args and not dtypes.is_complete(dtype)):
            dtype = self._trial(longer)
        return _with_text(dtype) if pl.String in given else dtype

    def _trial(self, args: list[Any]) -> Any:
        try:
            result = self.adapted()(*self.with_series(args) if self.as_series else deepcopy(args))
        except GpuUdfError:
            raise
        except Exception as error:
            if self.is_mistake(error):
                raise self.explained(error, args, when="in a trial call with") from None
            raise self._no_dtype(args, f"raised {type(error).__name__}: {error}") from None
        try:
            return inference.of_results([result])
        except ResultError as error:
            raise self._no_dtype(args, f"showed that {error}") from None

    def _no_dtype(self, args: Sequence[Any], outcome: str) -> ResultError:
        return ResultError(
            f"cannot infer the dtype that `{self.name}` returns: a trial call with "
            f"{self.where(args)} {outcome}. Pass `return_dtype`"
        )


def _is_from_polars(error: BaseException) -> bool:
    """Whether a method of Polars refused its arguments. A list would refuse an index too."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    return modules[-1].startswith("polars.") and not isinstance(error, IndexError)


def _with_text(dtype: Any) -> Any:
    """With String for each Null."""
    if type(dtype) is pl.Struct:
        return pl.Struct({field.name: _with_text(field.dtype) for field in dtype.fields})
    if type(dtype) is pl.List:
        return pl.List(_with_text(dtype.inner))
    return pl.String() if type(dtype) is pl.Null else dtype


def _lengthened(dummies: Sequence[Any], of: Sequence[Any]) -> list[Any]:
    """With lists of several items, which differences and spreads need."""

    def longer(value: Any, dtype: Any) -> Any:
        if type(dtype) is pl.Struct:
            return dict(
                zip(value, _lengthened([*value.values()], rows.parts_of(dtype)), strict=True)
            )
        if type(dtype) is not pl.List:
            return value
        return [value[0] * k for k in (1, 2, 4)] if dtype.inner.is_numeric() else value * 3

    return list(map(longer, dummies, of))
