"""A function, and how `map` calls it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf.errors import GpuUdfError, ResultError
from polars_gpu_udf.execute.interpreter import failures, inference, lists, rows
from polars_gpu_udf.execute.interpreter.lists import Passing
from polars_gpu_udf.ir import dtypes


@dataclass(slots=True)
class Callee:
    function: Any
    name: str
    inputs: Sequence[tuple[pl.Expr | str, Any]]  # an expression or its name, and its dtype
    skip_nulls: bool
    null_on_error: bool
    passing: Passing
    pass_name: bool
    may_change: Callable[[int], bool]  # whether the function may change this argument

    def columns(self) -> list[str]:
        return [
            x if isinstance(x, str) else x.meta.output_name(raise_if_undetermined=False) or ""
            for x, _ in self.inputs
        ]

    def where(self, args: Sequence[Any]) -> str:
        return failures.where(self.columns(), args)

    def explained(self, error: BaseException, args: Sequence[Any]) -> Exception:
        """The error to raise for one from the function."""
        if not isinstance(error, Exception):
            assert isinstance(error, lists.AmbiguousOperator)
            return error.error().with_traceback(error.__traceback__)
        context = f"raised by `{self.name}` for {self.where(args)}"
        return failures.explained(error, f"{error} ({context})".lstrip())

    def adapted(self, passing: Passing) -> Callable[..., Any]:
        """The function, taking the values of `rows.Column`."""
        function: Callable[..., Any] = self.function
        if passing is Passing.WATCHED:
            watched = [rows.is_list(dtype) for _, dtype in self.inputs]
            return lambda *args: function(
                *[
                    lists.Watched(arg) if is_list and arg is not None else arg
                    for arg, is_list in zip(args, watched, strict=True)
                ]
            )
        if passing is Passing.SERIES and self.pass_name:
            name = self.columns()[0]
            return lambda x: function(x.alias(name) if isinstance(x, pl.Series) else x)
        return function

    def with_series(self, args: Sequence[Any]) -> list[Any]:
        """One row's values as `to_list` gives them, with a Series for each list."""
        return [
            pl.Series(arg, dtype=dtype.inner) if rows.is_list(dtype) and arg is not None else arg
            for arg, (_, dtype) in zip(args, self.inputs, strict=True)
        ]

    def mended(self, fits: Callable[[Any], bool]) -> Callable[..., Any]:
        """The function, with a second try on Series for a row that NumPy cannot take as lists.

        Of an empty list NumPy makes floats, and of one with nulls an array of objects.
        """
        import numpy as np

        def again(args: Sequence[Any], otherwise: Any) -> Any:
            with contextlib.suppress(Exception), np.errstate(invalid="raise"):  # no NaN as an int
                if fits(result := self.function(*self.with_series(args))):
                    return result
            return otherwise

        def call(*args: Any) -> Any:
            given = [arg for arg in args if type(arg) is list]
            try:
                result = self.function(*args)
            except (TypeError, IndexError) as error:  # as NumPy refuses those
                is_odd = any(not xs or None in xs for xs in given)
                if not is_odd or (result := again(args, error)) is error:
                    raise
                return result
            return result if all(given) or fits(result) else again(args, result)

        return call

    def switches_to_series(self, args: Sequence[Any], into: list[Any]) -> bool:
        """If Series mend a call that failed, keep its result, and pass Series from now on."""
        try:
            into.append(self.function(*self.with_series(args)))
        except Exception:
            return False
        self.passing = Passing.SERIES
        return True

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
        results: list[Any] = []
        try:
            given = self.with_series(args) if self.passing is Passing.SERIES else deepcopy(args)
            results.append(self.adapted(self.passing)(*given))
        except GpuUdfError:
            raise
        except lists.AmbiguousOperator as error:
            raise self.explained(error, args) from None
        except Exception as error:
            may_switch = self.passing is Passing.WATCHED and lists.asks_for_series(error)
            if not (may_switch and self.switches_to_series(args, results)):
                if self.is_mistake(error):
                    context = f"raised by `{self.name}` in a trial call with {self.where(args)}"
                    raise failures.explained(error, f"{error} ({context})") from None
                raise self._no_dtype(args, f"raised {type(error).__name__}: {error}") from None
        try:
            return inference.of_results(results)
        except ResultError as error:
            raise self._no_dtype(args, f"showed that {error}") from None

    def _no_dtype(self, args: Sequence[Any], outcome: str) -> ResultError:
        return ResultError(
            f"cannot infer the dtype that `{self.name}` returns: a trial call with "
            f"{self.where(args)} {outcome}. Pass `return_dtype`"
        )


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
