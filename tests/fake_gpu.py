"""A stand-in for the CUDA driver, so that machines without a GPU test the GPU engine's host side.

Device memory is host memory, and kernels are built for the CPU. Work on a stream happens only when
it is waited for. It checks that kernels and copies use only memory that a GPU could reach, and can
be made to run out of that, or to fail any call with one of the driver's codes.
"""

import collections
import contextlib
import ctypes
import enum
import itertools
import os
import pickle
import re
import threading
import types
import warnings
from pathlib import Path

from polars_gpu_udf.cache import kernels
from polars_gpu_udf.compiler.backend.host_code import HostKernel
from polars_gpu_udf.compiler.ir.abi import Field, Slot
from polars_gpu_udf.execute.device import builders, context, driver
from polars_gpu_udf.execute.device.devices import host
from polars_gpu_udf.execute.native import interface
from polars_gpu_udf.execute.native.library import runner

OUT_OF_MEMORY, ALREADY_REGISTERED = 2, 712
THIS_THREADS_STREAM = 2
_ids = itertools.count(10**6)


class FakeDriver(driver.Driver):
    def __init__(self):
        self.process = os.getpid()
        self._cuda = types.SimpleNamespace(CUresult=enum.IntEnum("CUresult", {"CUDA_SUCCESS": 0}))
        self.contexts = {}  # handle: id
        self.pinned, self.allocated, self.modules = {}, {}, {}
        self.parted = set()  # pinned blocks whose pages a fork has taken from the GPU
        self.is_capturing = False  # some thread is capturing a graph, in global mode
        self._thread, self._pinned_by = threading.local(), {}
        self.largest_pin = self.largest_allocation = float("inf")
        self.attributes = {"KERNEL_EXEC_TIMEOUT": 0}  # the others are 1
        self.memory = 2**31
        self.runs_at_once = False  # else a kernel runs when its stream is waited for
        self.failures = {}  # a status for a method's name
        self.calls, self.problems = collections.Counter(), []
        self._stacks = collections.defaultdict(lambda: [0])  # of contexts, by thread
        self._queues = collections.defaultdict(list)  # by stream
        self._entry_points = interface.Driver(
            *(type_(self._as_c(name)) for name, type_ in interface.Driver._fields_)
        )

    def _as_c(self, name):
        def call(*args):
            self.calls[name] += 1
            try:
                return self.failures.get(name) or getattr(self, name)(*args) or 0
            except Exception as error:
                self.problems.append(repr(error))
                return 999

        return call

    def _enter(self, name):
        self.calls[name] += 1
        if name in self.failures:
            raise self.error(self.failures[name], name)

    def _require(self, condition, problem):
        if not condition:
            self.problems.append(problem)

    def _in_context(self):
        self._require(self.current_context() in self.contexts, "no living context is current")

    def _holds(self, spans, address, size=0):
        return any(at <= address and address + size <= at + n for at, n in list(spans.items()))

    def _on_device(self, address, size=0):
        return self._holds({at: len(b) for at, b in list(self.allocated.items())}, address, size)

    def _is_pinned(self, address, size=0):
        spans = {at: n for at, n in list(self.pinned.items()) if at not in self.parted}
        return self._holds(spans, address, size)

    def _breaks_capture(self):
        return self.is_capturing and not hasattr(self._thread, "is_relaxed")

    def fork(self):
        """A real fork, with the effect that it has on Linux before 5.9."""
        with warnings.catch_warnings(action="ignore"):  # that other threads are running
            if not (child := os.fork()):
                os._exit(0)
        os.waitpid(child, 0)
        pattern = r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$"
        for start, end, flags in re.findall(pattern, Path("/proc/self/smaps").read_text()):
            if "dc" not in flags.split():  # "do not copy"
                self.parted |= {at for at in self.pinned if int(start, 16) <= at < int(end, 16)}

    # What Python calls

    def entry_points(self):
        return self._entry_points

    def create_context(self):
        handle = next(_ids)
        self.contexts[handle] = handle
        return handle

    def destroy_context(self, handle):
        del self.contexts[handle]
        for address in [at for at in self.pinned if self._pinned_by[at] == handle]:
            del self.pinned[address]

    def retain_primary(self, device):
        self._enter("retain_primary")
        return self.create_context()

    def current_context(self):
        return self._stacks[threading.get_ident()][-1]

    def context_setter(self, handle):
        return lambda: self._stacks[threading.get_ident()].__setitem__(-1, handle)

    def context_id(self, handle):
        self._enter("context_id")
        return self.contexts.get(handle)

    def relax_capture_mode(self):
        self._thread.is_relaxed = True

    def device_count(self):
        return 1

    def current_device(self):
        return 0

    def device_memory(self, device):
        return self.memory

    def attribute(self, device, name):
        return self.attributes.get(name, 1)

    def blocks_per_multiprocessor(self, function, threads):
        return 1

    def load_module(self, cubin, name):
        self._enter("load_module")
        code, *layout = pickle.loads(cubin)
        handle = next(_ids)
        self.modules[handle] = HostKernel(code), self.current_context(), *layout
        return handle, handle

    def unload_module(self, module):
        self._in_context()
        del self.modules[module]

    def allocate(self, size):
        address = [0]
        if status := self.cuMemAlloc_v2(address, size):
            raise self.error(status, "cuMemAlloc")
        return address[0]

    def free(self, address):
        self._enter("cuMemFree_v2")
        self.cuMemFree_v2(address)

    def create_stream(self):
        return next(_ids)

    def destroy_stream(self, stream):
        self._in_context()

    # What the runner calls

    def cuCtxPushCurrent_v2(self, handle):
        self._stacks[threading.get_ident()].append(handle)

    def cuCtxPopCurrent_v2(self, popped):
        self._stacks[threading.get_ident()].pop()

    def cuStreamCreate(self, stream, flags):
        stream[0] = self.create_stream()

    def _queue(self, stream):
        self._in_context()
        return self._queues[(stream, threading.get_ident() if stream == THIS_THREADS_STREAM else 0)]

    def cuStreamSynchronize(self, stream):
        queue = self._queue(stream)
        while queue:
            queue.pop(0)()

    def cuLaunchKernel(self, function, *args):
        kernel, owner, slots, size, pointers = self.modules[function]
        self._require(owner == self.current_context(), "a kernel is used in another context")
        table = (ctypes.c_int64 * size)()
        for index, slot in enumerate(slots):
            word = table[slot] = ctypes.c_int64.from_address(args[8][index]).value
            if slot in pointers and word:
                reachable = self._on_device(word) or self._is_pinned(word)
                self._require(reachable, f"slot {slot} points to memory that a GPU cannot reach")
        self._queue(args[7]).append(lambda: kernel.call(table))
        if self.runs_at_once:
            self.cuStreamSynchronize(args[7])

    def cuMemAlloc_v2(self, address, size):
        self._in_context()
        if size > self.largest_allocation:
            return OUT_OF_MEMORY
        buffer = (ctypes.c_char * size)()
        address[0] = ctypes.memset(buffer, 0xA5, size)
        self.allocated[address[0]] = buffer

    def cuMemFree_v2(self, address):
        self._in_context()
        self._require(not self._breaks_capture(), "freeing has broken a capture")
        del self.allocated[address]

    def cuMemHostRegister_v2(self, address, size, flags):
        self._in_context()
        if size > self.largest_pin:
            return OUT_OF_MEMORY
        if self._holds(self.pinned, address, 1):
            return ALREADY_REGISTERED
        self.pinned[address], self._pinned_by[address] = size, self.current_context()

    def cuMemHostUnregister(self, address):
        self._in_context()
        self._require(not self._breaks_capture(), "unpinning has broken a capture")
        del self.pinned[address]
        self.parted.discard(address)

    def cuMemHostGetDevicePointer_v2(self, device, address, flags):
        device[0] = address

    def cuMemcpyHtoDAsync_v2(self, device, source, size, stream):
        self._require(self._on_device(device, size), "a copy leaves its allocation")
        self._queue(stream).append(lambda: ctypes.memmove(device, source, size))

    def cuMemcpyDtoHAsync_v2(self, target, device, size, stream):
        self._require(self._on_device(device, size), "a copy leaves its allocation")
        self._require(self._is_pinned(target, size), "a copy goes to unpinned memory")
        self._queue(stream).append(lambda: ctypes.memmove(target, device, size))

    def download(self, target, device, size, stream):
        self._require(self._on_device(device, size), "a copy leaves its allocation")
        self._queue(stream).append(lambda: ctypes.memmove(target, device, size))

    def synchronize_context(self):
        self.calls["synchronize_context"] += 1

    def context_of(self, address):
        return 0

    cuLaunchCooperativeKernel = cuLaunchKernel
    cuStreamQuery = synchronize = cuStreamSynchronize
    upload = cuMemcpyHtoDAsync_v2


@contextlib.contextmanager
def installed(monkeypatch):
    cuda, real_compile = FakeDriver(), kernels._compile

    def compile_for_host(program, target):
        if target != "sm_11":
            return real_compile(program, target)
        nodes = [node for root in (*program.inputs, program.output) for node in root.walk()]
        pointers = {node.slot + field for node in nodes for field in (Field.VALID, Field.DATA)}
        pointers |= {Slot.FLAGS, Slot.STATUS, Slot.CANCEL, Slot.CONSTANTS, Slot.SCRATCH}
        pointers |= {Slot.HEAP, Slot.ITEMS, Slot.SCHEDULE, Slot.ENDED}
        code = real_compile(program, host().target).code
        slots = list(program.kernel.slots)
        return kernels.Binary(pickle.dumps((code, slots, program.table_size, pointers)))

    monkeypatch.setattr(driver, "_start", lambda: cuda)
    monkeypatch.setattr(builders, "_has_context", lambda: bool(cuda.current_context()))
    monkeypatch.setattr(kernels, "_compile", compile_for_host)
    monkeypatch.setattr(context, "_contexts", {})
    monkeypatch.setattr(context, "_primary", {})
    try:
        yield cuda
    finally:
        for each in context._contexts.values():
            runner.gu_abandon(each.native)
    assert not cuda.problems
