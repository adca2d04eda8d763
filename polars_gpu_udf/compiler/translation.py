"""The way into the compiler: passes over the function, until its kinds settle."""

from __future__ import annotations

import contextlib
import hashlib
import types
from dataclasses import replace
from typing import Any

import polars as pl

from polars_gpu_udf.compiler import libraries
from polars_gpu_udf.compiler import types as built_in_types
from polars_gpu_udf.compiler.calls import branches
from polars_gpu_udf.compiler.emission import scratch_fields
from polars_gpu_udf.compiler.emission.attempts import Attempt, Options
from polars_gpu_udf.compiler.emission.parameters import PARAMETER_BASE
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.interference import Interference
from polars_gpu_udf.compiler.guards.reads import Reads
from polars_gpu_udf.compiler.ir import columns, passes
from polars_gpu_udf.compiler.ir.code import Kernel
from polars_gpu_udf.compiler.ir.layout import Node, Shape, end_of, lay_out
from polars_gpu_udf.compiler.ir.program import Program, Signature
from polars_gpu_udf.compiler.protocols import arguments, dispatch, exceptions, results
from polars_gpu_udf.compiler.refusals import (
    Dead,
    Location,
    Reason,
    Restart,
    Unsupported,
)
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values.kinds import Value

MAX_SLOTS = 500  # a kernel's parameters must fit in 4 KiB
_MAX_PASSES, _MAX_SEARCHES = 60, 6
_LITTLE_WORK = 100  # operations
_FEW_INSTRUCTIONS, _MANY_INSTRUCTIONS = 10_000, 20_000

origins.install(libraries.LIBRARIES)
built_in_types.load()


def translate(reads: Reads, signature: Signature, *, speculates: bool = True) -> Program:
    """Translate `reads.objects[0]`. Whatever the outcome depended on is left in `reads`."""
    attempt = _attempt(reads, signature, speculates=speculates)
    inputs = lay_out([("", dtype) for dtype in signature.dtypes])
    try:
        settled = _settle(attempt, inputs, signature)
        is_cheap = signature.guided or attempt.instructions < _FEW_INSTRUCTIONS
        return _with_fewer_skips(settled, reads, signature) if is_cheap else settled
    except Unsupported as problem:
        if problem.reason is Reason.TOO_LARGE and problem.package and not signature.guided:
            raise  # a guided translation is quicker than any other attempt
        if attempt.has_speculated:
            return translate(reads, signature, speculates=False)
        if problem.package and not signature.guided and attempt.instructions > _MANY_INSTRUCTIONS:
            raise
        wants_cases = problem.reason is Reason.NOT_CONSTANT or attempt.outputs.could_unroll
        if wants_cases and (program := _by_cases(reads, inputs, signature)):
            return program
        is_typed = attempt.choices.is_dynamic or problem.reason.holds_for_any_type
        wants_types = attempt.outputs.has_mixed_tables and not is_typed
        if wants_types and (program := _by_types(reads, inputs, signature)):
            return program
        has_seen_all = problem.is_watched or signature.guided  # its pass went to the end
        if problem.locations and problem.reason is not Reason.TOO_LARGE and not has_seen_all:
            found = _find_blockers(problem, attempt, inputs, signature)
            found = found if problem.is_in_a_branch else None
            if found and (program := _without_branches(*found, inputs, signature)):
                return program
        functions = (each for each in reads.objects if isinstance(each, types.FunctionType))
        if not problem.locations and (function := next(functions, None)):
            code = function.__code__
            problem.locations.append(Location(code.co_filename, code.co_firstlineno))
        raise


def _attempt(reads: Reads, signature: Signature, **strategy: bool) -> Attempt:
    options = Options(
        gpu=signature.gpu,
        null_on_error=signature.null_on_error,
        series=signature.series,
        to_the_bit=signature.to_the_bit,
        guided=signature.guided,
        **strategy,
    )
    return Attempt(reads, options)


def _settle(
    attempt: Attempt, inputs: tuple[Node, ...], signature: Signature, expected: Any = None
) -> Program:
    """`expected` is the result's dtype, if an earlier attempt has told it."""
    for _ in range(_MAX_PASSES):
        try:
            attempt.inference.begin_pass()
            program = _one_pass(t := Translator(attempt), inputs, signature, expected)
            if program is not None:
                vars(t).clear()  # a kernel's variables point to it, and it to the user's objects
                return program
        except Restart:
            pass
        except RecursionError:
            raise Unsupported("code or data that is nested this deeply", Reason.TOO_LARGE) from None
        except Unsupported:
            if not attempt.inference.changed:
                raise
    raise Unsupported("a variable or container whose type keeps growing", Reason.TOO_LARGE)


def _by_cases(reads: Reads, inputs: tuple[Node, ...], signature: Signature) -> Program | None:
    """A program with code for each constant, where a row picks its pattern or format of a few."""
    attempt = _attempt(reads, signature, separates_texts=True)
    with contextlib.suppress(Unsupported):
        return _settle(attempt, inputs, signature)
    return None


def _by_types(reads: Reads, inputs: tuple[Node, ...], signature: Signature) -> Program | None:
    """A program for a table such as one of rules, where an operator meets only some operands."""
    attempt = _attempt(reads, signature)
    attempt.choices.is_dynamic = True
    with contextlib.suppress(Unsupported):
        return _settle(attempt, inputs, signature)
    return None


def _with_fewer_skips(program: Program, reads: Reads, signature: Signature) -> Program:
    def lacking(each: Program) -> int:
        return sum(blocker.reason is Reason.NOT_CONSTANT for blocker in each.interpreted)

    other = _by_cases(reads, program.inputs, signature) if lacking(program) else None
    return other if other and lacking(other) < lacking(program) else program


def _call(t: Translator, inputs: tuple[Node, ...], signature: Signature) -> Value | None:
    """The function's result, or None if no path returns."""
    with contextlib.suppress(Dead):
        args = arguments.read_all(t, inputs, skip_nulls=signature.skip_nulls)
        scratch_fields.begin_row(t)
        return dispatch.apply(t, t.captured(0), args, {})
    return None


def _find_blockers(
    problem: Unsupported, attempt: Attempt, inputs: tuple[Node, ...], signature: Signature
) -> tuple[Interference, Any] | None:
    """Add all else that does not compile, as far as can be told without the results of that.

    If it gets to the end, it returns what that code could do, and the result's dtype.
    """
    attempt.options = replace(attempt.options, speculates=False, finds_blockers=True)
    for _ in range(_MAX_SEARCHES):
        problem.others = attempt.outputs.blockers = []
        # The refusal stands whatever happens here, so nothing may keep it from being reported.
        with contextlib.suppress(Exception):
            attempt.inference.begin_pass()
            t = Translator(attempt)
            t.known_refusal = problem if problem.package else None
            t.interference = Interference(attempt.reads, attempt.inference)
            result, dtype = _call(t, inputs, signature), None
            if result and not t.inference.changed:
                with contextlib.suppress(Unsupported):
                    dtype = results.infer(t, result.kind) if t.knows_effects else None
                problem.return_dtype = None if t.hides_results else dtype
                return t.interference, signature.return_dtype or dtype
        if not attempt.inference.changed:
            break
    return None


def _without_branches(
    interference: Interference,
    dtype: Any,
    inputs: tuple[Node, ...],
    signature: Signature,
) -> Program | None:
    """A program that leaves some rows to the interpreter: those that reach what is refused."""
    if dtype is None or interference.is_possible:
        return None
    attempt = _attempt(interference.reads, signature, skips_branches=True)
    with contextlib.suppress(Unsupported):
        program = _settle(attempt, inputs, signature, dtype)
        if interference.is_ruled_out():
            return replace(program, is_watched=program.is_watched or interference.needs_watching)
    return None


def _one_pass(
    t: Translator, inputs: tuple[Node, ...], signature: Signature, expected: Any
) -> Program | None:
    result, words = _call(t, inputs, signature), None
    if t.inference.changed:
        return None
    t.skipped.sort(key=lambda problem: problem.reason is Reason.NOT_REACHED)
    does_work = t.size > _LITTLE_WORK and all(problem.is_watched for problem in t.skipped)
    if t.skipped and (result is None or not (result.parts or does_work)):
        raise _likeliest(t.skipped)  # all that compiles is a test for the rows that need no work
    if t.skipped and (t.cooperative or t.outputs.needs_device):
        raise t.skipped[0]
    branches.watch_hidden_changes(t)
    dtype = signature.return_dtype or expected
    if dtype is None:
        dtype = pl.Null() if result is None else results.infer(t, result.kind)
        if t.hides_results and dtype == pl.Null:
            if any(problem.is_watched for problem in t.skipped):
                raise _likeliest(t.skipped)
            raise Unsupported("a function whose results all need the interpreter")
    (output,) = lay_out([("", dtype)], end_of(inputs))
    if output.has(Shape.FOREIGN):
        raise Unsupported(f"a result of dtype {dtype}")
    writer = results.ResultWriter(t, exact=signature.return_dtype is None or signature.assumed)
    if result is not None:
        with contextlib.suppress(Dead):
            words = writer.words(result, output)
    if t.inference.changed:
        return None
    for check in t.outputs.final_checks.values():
        check(t)
    closed = t.close(words, columns.word_types(output))
    columns.store_row(t, output, t.row, closed, is_scheduled=t.schedule.is_followed)
    t.next_row(reads_long_rows=any(n.has(Shape.TEXT) or n.has(Shape.LIST) for n in inputs))

    kernel, parameters = _number_parameters(passes.finish(t), end_of([output], output.slot))
    if len(kernel.slots) > MAX_SLOTS:
        raise Unsupported(
            "a function that reads this many fields and captured floats", Reason.LIMIT
        )
    error = None if result or t.hides_results else t.first_error
    externals = tuple(t.outputs.externals.values())
    identity = [passes.listing(kernel), repr(signature.dtypes), repr(dtype)]
    identity += [code.digest for code in externals]
    return Program(
        kernel=kernel,
        digest=hashlib.sha256("\0".join(identity).encode(errors="surrogatepass")).hexdigest(),
        inputs=inputs,
        output=output,
        constants=t.constants,
        parameters=parameters,
        table_size=end_of([output], output.slot) + len(parameters),
        skips_nulls=signature.skip_nulls,
        makes_nulls=writer.makes_nulls or signature.null_on_error or output.shape is Shape.NULL,
        externals=externals,
        cooperative=t.cooperative,
        counts_failures=t.counts_failures,
        needs_device=t.outputs.needs_device,
        interpreted=tuple(dict.fromkeys(problem.blocker for problem in t.skipped)),
        is_watched=t.outputs.is_watched or any(each.is_watched for each in t.skipped),
        inexact=tuple(sorted(t.outputs.inexact)),
        always_raises=exceptions.failure(*error) if error else None,
    )


def _likeliest(skipped: list[Unsupported]) -> Unsupported:
    """The one that most rows would reach. The tests for rare cases tend to come first."""
    refused = [problem for problem in skipped if problem.reason is not Reason.NOT_REACHED]
    return (refused or skipped)[-1]


def _number_parameters(kernel: Kernel, first: int) -> tuple[Kernel, tuple[int, ...]]:
    """Move the captured floats that are in use to the slots from `first` on."""
    slots: dict[int, Any] = {}
    parameters: list[int] = []
    for index, var in kernel.slots.items():
        if index >= PARAMETER_BASE:
            parameters.append(index - PARAMETER_BASE)
            index = first + len(parameters) - 1
        slots[index] = var
    return Kernel(kernel.blocks, slots), tuple(parameters)
