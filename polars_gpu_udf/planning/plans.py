"""`plan_call`: from a function and its input dtypes to a program, or to why there is none."""

from __future__ import annotations

import contextlib
import time
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.compiler.ir import externals
from polars_gpu_udf.compiler.ir.dtypes import is_complete
from polars_gpu_udf.compiler.ir.program import Failure, Program, Signature
from polars_gpu_udf.compiler.refusals import Location, Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins.replacements import Carried
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import CompileError, DeviceError, GpuUdfError
from polars_gpu_udf.execute import signals
from polars_gpu_udf.execute.interpreter import inference
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.execute.interpreter.rows import is_list
from polars_gpu_udf.planning import seen
from polars_gpu_udf.planning.options import Options

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.guards.watch import Watch


class DoesNotCompile(CompileError):
    """The interpreter could still run it. `dtype` is its results', if that is known even so."""

    dtype: Any = None
    needs_dtype = False  # it would compile with a `return_dtype`
    may_pass = False  # it may compile once some rows have run
    may_be_a_cache = False  # so may this, where only some rows change something of the user's

    def public(self, advice: str = "") -> CompileError:
        return CompileError(f"{self}{advice}", blockers=self.blockers).lasting()


def _refusal(function: Any, problem: Unsupported, *, wants_lists: bool = False) -> DoesNotCompile:
    code = getattr(function, "__code__", None)
    if not problem.locations and isinstance(code, types.CodeType):
        problem.locations.append(Location(code.co_filename, code.co_firstlineno))
    if wants_lists:
        problem.advice, problem.others = 'pass lists="list", with which it compiles', []
    blockers = problem.blockers
    more = f" (and {len(blockers) - 1} more; `explain` lists all)" if len(blockers) > 1 else ""
    message = f"`{name_of(function)}` does not compile: {problem}{more}"
    if wants_lists:
        message += ' (it does with lists="list")'
    error = DoesNotCompile(message, blockers=blockers)
    error.dtype, error.needs_dtype = problem.return_dtype, problem.reason is Reason.NEEDS_DTYPE
    error.may_be_a_cache = problem.is_in_a_branch and changes.has_state(function)
    is_in_a_module = len({each.filename for each in problem.locations}) > 1
    error.may_pass = problem.may_pass or (error.may_be_a_cache and is_in_a_module)
    return error


def unwatched(function: Any, program: Program) -> DoesNotCompile:
    """For a call that cannot watch its interpreted rows."""
    own = Unsupported("reading a `threading.local` in this kind of call").blocker
    blockers = program.interpreted or [own]
    return DoesNotCompile(
        f"`{name_of(function)}` does not compile: {blockers[0]}", blockers=blockers
    )


@dataclass(frozen=True)
class Request:
    """A call whose input dtypes are known. `return_dtype` is the caller's, or None."""

    function: Any
    dtypes: Sequence[Any]
    return_dtype: Any
    options: Options
    settings: Settings
    replacements: Carried = field(default_factory=Carried)
    guided: bool = field(default=False, kw_only=True)  # as for `Signature`


@dataclass(frozen=True)
class Plan:
    program: Program
    parameters: tuple[int, ...]
    # Why the result's dtype had to be guessed, if it was. A result may then not fit.
    guessed: DoesNotCompile | None = None


@signals.never_caught()
def plan_call(request: Request, *, gpu: bool, guess: Callable[[], Any] | None = None) -> Plan:
    """What `map`, `compile`, `explain` and `accelerate` all go by. Raises `DoesNotCompile`.

    Where only the data can tell the result's dtype, `guess` is asked, or else the annotation.
    """
    try:
        return Plan(*_program(request, gpu=gpu, assumed=False))
    except DoesNotCompile as refusal:
        if not refusal.needs_dtype:
            raise
        dtype = guess() if guess else inference.annotated(request.function)
        if dtype is None or not is_complete(dtype):
            raise
        return replace(plan_assuming(request, dtype, gpu=gpu), guessed=refusal)


def plan_assuming(request: Request, dtype: Any, *, gpu: bool) -> Plan:
    """For a result's dtype that the caller did not ask for, so that nothing is cut to fit it."""
    return Plan(*_program(replace(request, return_dtype=dtype), gpu=gpu, assumed=True))


def watch_over(plan: Plan, request: Request) -> Watch | None:
    """None if something that the plan rests on has changed already."""
    from polars_gpu_udf.cache import programs

    return programs.watch_over(plan.program, plan.parameters, request.function)


def _program(request: Request, *, gpu: bool, assumed: bool) -> tuple[Program, tuple[int, ...]]:
    function, options, dtype = request.function, request.options, request.return_dtype
    if dtype is None and isinstance(function, externals.External):
        dtype = function.return_dtype
    series = options.as_series(request.settings) and any(map(is_list, request.dtypes))
    facts = options.skip_nulls, options.on_error == "null", gpu, series, assumed
    signature = Signature(tuple(request.dtypes), dtype, *facts, options.to_the_bit and not gpu)
    signature = replace(signature, guided=True) if request.guided else signature
    start = time.perf_counter()
    try:
        if series and options.pass_name:
            raise Unsupported(
                "`pass_name=True`", advice="capture the name, or pass it as a literal"
            )
        program, parameters = _translated(request, signature)
        if program.always_raises and _wants_lists(request, signature):
            raise Unsupported("using a Series as if it were a list")
    except Unsupported as problem:
        raise _refusal(function, problem, wants_lists=_wants_lists(request, signature)) from None
    except GpuUdfError:
        raise
    except Exception as bug:
        failure = Unsupported(f"code on which the compiler fails with {bug!r}", Reason.BUG)
        raise _refusal(function, failure) from bug
    finally:
        counters.add(None, translate_seconds=time.perf_counter() - start)
    if program.needs_device and not gpu:
        raise DeviceError(externals.needs_gpu(program.needs_device))
    seen.note(function)
    return program, parameters


def _translated(request: Request, signature: Signature) -> tuple[Program, tuple[int, ...]]:
    from polars_gpu_udf.cache import programs  # the compiler takes a while to import

    with request.replacements.in_force():
        return programs.program_for(request.function, signature, cache=request.settings.cache)


def _wants_lists(request: Request, signature: Signature) -> bool:
    """Whether it got Series without asking for them, and would work on plain lists."""
    if signature.series and request.options.lists is None and not request.options.pass_name:
        with contextlib.suppress(Exception):
            return not _translated(request, replace(signature, series=False))[0].always_raises
    return False


def only_raises(function: Any, error: Failure | str) -> str:
    """The warning for a function that has no result for any row. Text is from the interpreter."""
    if isinstance(error, Failure):
        error = f"{error.exception} at {error.location.with_source()}"
    return f"`{name_of(function)}` can only raise: {error}"
