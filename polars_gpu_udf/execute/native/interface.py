"""All that Python and the runner share, beside `ir/abi.py`.

The build writes the C header from these two modules, so neither may import from the package.
"""

import enum
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_void_p,
)
from typing import Any

_Words, _Handles = POINTER(c_int64), POINTER(c_void_p)
_LAUNCH = c_void_p, *[c_uint] * 7, c_void_p, _Handles


def _words(*names: str) -> list[tuple[str, Any]]:
    return [(name, c_int64) for name in names]


def _call(name: str, *parameters: Any) -> tuple[str, Any]:
    return name, CFUNCTYPE(c_int, *parameters)


class Failure(enum.IntEnum):
    """Why a job has stopped. A positive number is an error of the CUDA driver."""

    WRONG_INPUT = -1
    STOPPED = -2  # Python knows why
    CANNOT_PIN = -3
    BROKEN_STREAM = -4  # an Arrow stream's callback has failed


class Driver(Structure):
    """The CUDA driver's functions. Python looks them up, so that nothing links against it."""

    _fields_ = [
        _call("cuCtxPushCurrent_v2", c_void_p),
        _call("cuCtxPopCurrent_v2", _Handles),
        _call("cuStreamCreate", _Handles, c_uint),
        _call("cuStreamQuery", c_void_p),
        _call("cuStreamSynchronize", c_void_p),
        _call("cuLaunchKernel", *_LAUNCH, _Handles),
        _call("cuLaunchCooperativeKernel", *_LAUNCH),
        _call("cuMemAlloc_v2", _Words, c_size_t),
        _call("cuMemFree_v2", c_int64),
        _call("cuMemHostRegister_v2", c_void_p, c_size_t, c_uint),
        _call("cuMemHostUnregister", c_void_p),
        _call("cuMemHostGetDevicePointer_v2", _Words, c_void_p, c_uint),
        _call("cuMemcpyHtoDAsync_v2", c_int64, c_void_p, c_size_t, c_void_p),
        _call("cuMemcpyDtoHAsync_v2", c_void_p, c_int64, c_size_t, c_void_p),
    ]


class Hardware(Structure):
    """What a device is like. It is a CUDA context, or with none the host."""

    _fields_ = [
        ("context", c_void_p),
        ("driver", Driver),
        *_words("threads"),
        *_words("maps_columns"),  # kernels read and write pinned memory at the speed of the link
        *_words("has_watchdog"),  # a display's, which kills a launch that takes seconds
        *_words("has_independent_threads"),  # those of a warp can wait for each other anywhere
        *_words("launch_scratch"),  # the bytes of scratch space for all threads of one launch
    ]


class Node(Structure):
    """An `ir.layout.Node`. Its children follow it, depth first."""

    _fields_ = [
        *_words("shape", "slot", "children"),
        *_words("extent"),  # the nodes of its tree, itself included
        *_words("width"),  # of a fixed-width value, or of a category's code
        *_words("length"),  # of an Array input, else -1
        *_words("record_words"),
        *_words("reads_validity", "reads_data"),
        *_words("reads_bytes"),  # of strings, beside their views
    ]


class KernelLayout(Structure):
    """How to feed a program. All its queries share this, and what the runner learns in it."""

    _fields_ = [
        ("nodes", POINTER(Node)),  # the inputs', and then the output's
        ("output", POINTER(Node)),
        ("parameters", _Words),  # the slots that the kernel takes on a GPU
        ("input_schemas", _Handles),
        ("result_schema", c_void_p),
        ("plugin_schema", c_void_p),  # see `csrc/plugin.c`
        *_words("input_count", "parameter_count", "table_size"),
        *_words("skips_nulls", "makes_nulls", "cooperative", "loops"),
        *_words("uses_flags", "uses_scratch", "uses_heap", "uses_items", "counts_failures"),
        *_words("takes_schedule"),
        *_words("reads_in_order"),  # it reads each input once, and neighbouring threads neighbours
        # Learnt, for each byte of a slice's inputs and results
        *[(name, c_double) for name in ("heap_ratio", "items_ratio", "host_nanoseconds")],
        # Learnt from long rows: for each byte of a row, and of a launch's longest row
        *[(name, c_double) for name in ("scratch_ratio", "gpu_nanoseconds")],
        ("gpu_share", c_double),  # of their bytes, when both engines work at once
    ]


class JobState(Structure):
    """One query's use of one function."""

    _fields_ = [
        ("layout", POINTER(KernelLayout)),
        ("table", _Words),  # with the slots that are the same for every slice
        ("placed_slots", _Words),  # each a slot, its value for a batch's first row, and its step
        *_words("placed_count"),
        ("host", c_void_p),
        ("host_kernel", c_void_p),
        ("gpu", c_void_p),
        ("gpu_kernel", c_void_p),
        *_words("token", "memory_limit", "host_constants", "gpu_constants"),
        *_words("scratch_limit"),  # for one row on the host
        *_words("gpu_blocks"),  # how many blocks of the kernel fit on the GPU at once
        *_words("may_fall_back"),  # to the host, if the GPU fails
        *_words("may_mix"),  # each slice may go to whichever is faster
        *_words("uses"),  # how often its expression stands in the query
        *_words("copies"),  # how many Polars may make of each, to take a Struct's fields apart
        # The runner writes these
        *_words("error", "started", "active", "nanoseconds"),
        *_words("rows_cpu", "rows_gpu", "rows_failed", "bytes_to_device", "bytes_from_device"),
    ]


# (token, outcome, a stream for each input and then one of row numbers, the stream for results).
# It gives 0 if it raised.
Rerun = CFUNCTYPE(c_int, c_int64, c_int64, _Handles, c_void_p)
# (token, the GPU's failure or 0). It fills in the job's `host_kernel`, if it can.
LoadHostKernel = CFUNCTYPE(None, c_int64, c_int64)


class Callbacks(Structure):
    _fields_ = [("rerun", Rerun), ("load_host_kernel", LoadHostKernel)]


# The runner's exports: the result, then the parameters
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "gu_start": (None, POINTER(Callbacks)),
    "gu_interrupts": (c_int64, c_int),
    "gu_new_device": (c_void_p, POINTER(Hardware)),
    "gu_release_idle": (c_int64, c_void_p, c_int64),
    "gu_abandon": (None, c_void_p),
    "gu_unpin_results": (None, c_void_p),
    "gu_needs_context": (c_int, c_void_p),
    "gu_held": (c_int64,),
    "gu_open": (None, POINTER(JobState)),
    "gu_fail": (None, c_int64, c_int64),
    "gu_forget": (None, c_int64),
    "gu_close": (c_int, c_int64),
    "gu_run": (c_int, c_int64, c_int64, _Handles, c_void_p),
    "gu_new_stream": (c_void_p,),
    "gu_move_stream": (None, c_void_p, c_void_p),
    "gu_free_stream": (None, c_void_p),
    "gu_schema_of": (c_void_p, c_void_p),
    "gu_free_schema": (None, c_void_p),
    "gu_persist": (c_int64, c_void_p, POINTER(Node), c_void_p, c_void_p, c_void_p),
    "gu_take_gpu_memory": (c_void_p, c_void_p, c_int64, _Words, POINTER(c_int)),
    "gu_return_gpu_memory": (None, c_void_p),
    "gu_evict": (None, c_void_p),
    "gu_resident_bytes": (c_int64, c_void_p),
}
