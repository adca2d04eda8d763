"""A job as a Polars expression that runs in the native runner."""

from __future__ import annotations

import collections
import ctypes
import itertools
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn

import polars as pl
from polars.plugins import register_plugin_function

from polars_gpu_udf.errors import OutOfMemory
from polars_gpu_udf.execute.device.context import Context
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.native import bindings
from polars_gpu_udf.ir.abi import Field, Slot
from polars_gpu_udf.ir.layout import Node, Shape
from polars_gpu_udf.ir.program import Program

_PIECE_BYTES = 4 * 2**20  # in and out together
# The thread blocks of all launches together, and the fewest for one. Small grids use the link best,
# but a function with loops needs many threads.
_GRID, _GRID_WITH_LOOPS = (256, 16), (4096, 128)
_SMALL_ROWS = 2**15
_OUT_OF_MEMORY, _WRONG_INPUT = -1, -2  # as in `job.h`
_RAISED, _SETTLED, _SETTLED_WITH_NULLS = range(3)

_FORMATS = {"i1": "c", "i2": "s", "i4": "i", "i8": "l", "f4": "f", "f8": "g"}
_FORMATS |= {"u1": "C", "u2": "S", "u4": "I", "u8": "L"}
_VALUE, _FAILED = (pl.element().struct.field(name) for name in ("value", "failed"))
_WHEN_FAILED = pl.when(_FAILED)
_FALLIBLE = _FAILED.cast(pl.UInt8).cast(pl.Int8)  # it has the effect of `plan._fallible`

_tokens = itertools.count(1)
_open: weakref.WeakValueDictionary[int, _NativeJob] = weakref.WeakValueDictionary()
_closing: collections.deque[tuple[Any, ...]] = collections.deque()  # until their last batch ends
_descriptions: weakref.WeakKeyDictionary[Program, tuple[Any, Any]] = weakref.WeakKeyDictionary()


def accepts(job: Job, args: Sequence[pl.Expr]) -> bool:
    """Inside `list.eval`, Polars 2.0 would show a plugin the items under null lists."""
    able = job.settings.native and job.place.native_pool is not None and job.program.fixed_width
    return able and all(arg.meta.is_column() or "element()" not in str(arg) for arg in args)


def _arrow_format(node: Node) -> str:
    dtype = node.dtype
    if isinstance(dtype, pl.Datetime):
        return f"ts{dtype.time_unit[0]}:{dtype.time_zone or ''}"
    if isinstance(dtype, pl.Duration):
        return f"tD{dtype.time_unit[0]}"
    others = {pl.Date: "tdD", pl.Time: "ttn", pl.Boolean: "b", pl.Struct: "+s"}
    return others.get(dtype.base_type()) or _FORMATS[node.code]


def _describe(program: Program) -> tuple[Any, Any]:
    """The program's nodes, and the slots that its kernel takes, as C arrays."""
    nodes = [node for root in (*program.inputs, program.output) for node in root.walk()]
    described = [
        bindings.Node(
            *(node.shape, node.width, node.slot, len(node.children)),
            uses_validity=program.uses(node.slot + Field.VALID),
            uses_data=program.uses(node.slot + Field.DATA) and node.shape is not Shape.STRUCT,
            skips=program.skips_nulls and node in program.inputs,
            format=_arrow_format(node).encode(),
            name=b"value" if node is program.output else node.name.encode(),
        )
        for node in nodes
    ]
    slots = program.kernel.slots
    return (bindings.Node * len(nodes))(*described), (ctypes.c_int64 * len(slots))(*slots)


class _NativeJob:
    """The `map_batches` callback that raises. The plan holds it, and so keeps the job open."""

    def __init__(self, job: Job) -> None:
        self.job, self.token = job, next(_tokens)
        program = job.program
        if program not in _descriptions:
            _descriptions[program] = _describe(program)
        nodes, parameters = _descriptions[program]
        table = (ctypes.c_int64 * len(job.table))(*job.table)
        grid_blocks, min_blocks = _GRID_WITH_LOOPS if program.uses(Slot.CANCEL) else _GRID
        assert job.place.native_pool is not None
        self.native = job.activity.native = bindings.Job(
            token=self.token,
            place=ctypes.addressof(job.place.native_pool.place),
            kernel=job.kernel.address,
            table=ctypes.addressof(table),
            table_size=len(table),
            parameters=ctypes.addressof(parameters),
            parameter_count=len(parameters),
            nodes=ctypes.addressof(nodes),
            input_count=len(program.inputs),
            input_nodes=(program.output.slot - program.inputs[0].slot) // len(Field),
            node_count=len(nodes),
            makes_nulls=program.makes_nulls,
            memory_limit=job.settings.pinned_limit,
            piece_bytes=_PIECE_BYTES,
            grid_blocks=grid_blocks,
            min_blocks=min_blocks,
            settle=_settle_pointer,
        )
        _open[self.token] = self
        bindings.library().gu_open(self.native)
        in_use = table, nodes, parameters, job.kernel, job.constants, job.activity.cancel
        weakref.finalize(self, _close, self.native, in_use).atexit = False

    def __call__(self, batch: Sequence[pl.Series], *, return_dtype: Any = None) -> pl.Series:
        if batch[0].max():
            self._raise()
        # Inside `agg`, Polars calls this whatever the condition.
        return pl.Series(dtype=self.job.program.output.dtype).clear(len(batch[0]))

    def unwrap(self, batch: Sequence[pl.Series], *, return_dtype: Any = None) -> pl.Series:
        """The callback that takes the plugin's whole result, to raise or to return its values."""
        if self.native.error:
            self._raise()
        return batch[0].reshape((-1,)).struct.unnest().to_series()

    def _raise(self) -> NoReturn:
        place, status = self.job.place, self.native.error
        if status > 0 and isinstance(place, Context):
            raise place.driver.error(status, "a kernel launch")
        if status == _OUT_OF_MEMORY:
            raise OutOfMemory("cannot pin any host memory to work in; free some and try again")
        if status == _WRONG_INPUT:
            raise pl.exceptions.ShapeError("gpu_udf.map got inputs of different lengths or dtypes")
        raise self.job.activity.failure()

    def __reduce__(self) -> Any:
        raise TypeError("a planned gpu_udf query cannot be pickled; pickle the expression")

    def settle(self, table: list[int]) -> int:
        """Run a piece's flagged rows again, and put their results in place."""
        import numpy as np
        import pyarrow as pa

        from polars_gpu_udf.execute import inputs, outputs

        program, rows = self.job.program, table[Slot.ROWS]

        def gather(indices: Any) -> list[pl.Series]:
            columns = (pl.Series(inputs.from_table(table, node, rows)) for node in program.inputs)
            return [series if len(series) == 1 else series.gather(indices) for series in columns]

        def existing(node: Node, field: Field, size: int) -> Any:
            return pa.foreign_buffer(table[node.slot + field], size)

        flags = np.frombuffer(ctypes.string_at(table[Slot.FLAGS], rows), np.uint8)
        indices, results = self.job.rerun(flags, gather)
        output = outputs.Output(program.output, rows, existing, outputs.Heaps())
        output.patch(outputs.Rows(0, rows), indices, results)
        return _SETTLED_WITH_NULLS if results.null_count or program.output.children else _SETTLED


def _settle(token: int, table: Any, first_row: int) -> int:
    native_job = _open.get(token)
    try:
        return native_job.settle(table[: len(native_job.job.table)]) if native_job else _RAISED
    except BaseException as error:
        assert native_job is not None
        native_job.job.activity.fail(error, first_row)
        return _RAISED


_settle_pointer = bindings.Settle(_settle)


def _close(*job: Any) -> None:
    """After a failure, Polars may drop a plan while some of its batches are still running."""
    _closing.append(job)
    for _ in range(len(_closing)):
        try:
            native, in_use = _closing.popleft()
        except IndexError:
            return
        if bindings.library().gu_close(native):
            _closing.append((native, in_use))


def _call(name: str, args: Sequence[pl.Expr], **options: str) -> pl.Expr:
    return register_plugin_function(
        plugin_path=str(bindings.path()),
        function_name=name,
        args=args,
        kwargs=options,
        is_elementwise=True,
        use_abs_path=True,
    )


def _is_small_eager_query() -> bool:
    """Polars does not tell an expression, but its callers do. A wrong guess only costs time."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("polars"):
        if frame.f_globals["__name__"] == "polars.dataframe.frame":
            owner = frame.f_locals.get("self")
            return isinstance(owner, pl.DataFrame) and owner.height <= _SMALL_ROWS
        frame = frame.f_back
    return False


def expression(job: Job, args: Sequence[pl.Expr]) -> pl.Expr:
    """Polars skips the Python callback for a batch where no row has failed.

    `arr.eval` is there to name the plugin's result, so that it can be used twice and run once.
    `struct.with_fields` would do that too, but would stop `when` from holding rows back.
    """
    native_job, dtype = _NativeJob(job), job.program.output.dtype
    pairs = _call("run", args, job=f"token={native_job.token};")
    if _is_small_eager_query():  # the GIL is no trouble, and `when` would wake other threads
        fallible = pairs.cast(pl.Array(pl.Struct({"value": dtype, "failed": pl.UInt8}), 1))
        return pl.map_batches([fallible], native_job.unwrap, dtype, is_elementwise=True)
    raiser = pl.map_batches([_FALLIBLE], native_job, dtype, is_elementwise=True)
    return _call("unwrap", [pairs.arr.eval(_WHEN_FAILED.then(raiser).otherwise(_VALUE))])
