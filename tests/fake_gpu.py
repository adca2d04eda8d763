"""A stand-in for the CUDA driver, so that machines without a GPU test the GPU engine's host side.

Device memory is host memory, and kernels are built for the CPU. It checks that kernels and copies
use only memory that a GPU could reach, and can be made to run out of it.
"""

import contextlib
import ctypes
import itertools
import pickle
import threading
from ctypes import CFUNCTYPE, POINTER, c_int, c_int64, c_uint, c_void_p

import polars_gpu_udf as gu
from polars_gpu_udf.backend.host_code import HostKernel
from polars_gpu_udf.cache import kernels
from polars_gpu_udf.execute.device import context, driver
from polars_gpu_udf.execute.device.place import host
from polars_gpu_udf.ir.abi import Field, Slot

_ids = itertools.count(10**6)


class FakeDriver:
    def __init__(self):
        self.process = driver.os.getpid()
        self.contexts = {}  # handle: id
        self.pinned, self.allocated, self.modules = {}, {}, {}
        self.largest_pin = self.largest_allocation = float("inf")
        self.retained, self.problems = 0, []
        self._stack = {}  # by thread
        self._callbacks = self._make_callbacks()

    def error(self, status, action):
        return gu.DeviceError(f"{action} failed with {status}")

    def create_context(self):
        handle = next(_ids)
        self.contexts[handle] = handle
        return handle

    def retain_primary(self, device):
        self.retained += 1
        return self.create_context()

    def current_context(self):
        return self._stack.get(threading.get_ident(), [0])[-1]

    def context_setter(self, handle):
        return lambda: self._stack.setdefault(threading.get_ident(), [0]).__setitem__(-1, handle)

    def context_id(self, handle):
        return self.contexts.get(handle)

    def device_count(self):
        return 1

    def current_device(self):
        return 0

    def attribute(self, device, name):
        return 1

    def blocks_per_multiprocessor(self, function, threads):
        return 1

    def _require(self, condition, problem):
        if not condition:
            self.problems.append(problem)

    def _in_context(self, *args):
        self._require(self.current_context() in self.contexts, "no living context is current")
        return 1

    create_stream = destroy_stream = synchronize = _in_context

    def load_module(self, cubin, name):
        code, *layout = pickle.loads(cubin)
        handle = next(_ids)
        self.modules[handle] = HostKernel(code), self.current_context(), *layout
        return handle, handle

    def unload_module(self, module):
        self._in_context()
        del self.modules[module]

    def allocate(self, size):
        self._in_context()
        if size > self.largest_allocation:
            raise driver.OutOfMemory("the GPU ran out of memory")
        buffer = ctypes.create_string_buffer(b"\xa5" * size)
        self.allocated[ctypes.addressof(buffer)] = buffer
        return ctypes.addressof(buffer)

    def free(self, address):
        self._in_context()
        del self.allocated[address]

    def pin(self, address, size):
        self._in_context()
        if size > self.largest_pin:
            raise driver.OutOfMemory("no pinned memory")
        self.pinned[address] = size

    def unpin(self, address):
        self._in_context()
        del self.pinned[address]

    def _reachable(self, address, size=0):
        device = {start: len(buffer) for start, buffer in list(self.allocated.items())}
        spans = (device | self.pinned).items()
        return any(start <= address and address + size <= start + n for start, n in spans)

    def upload(self, device, source, size, stream):
        self._require(self._reachable(device, size), "a copy leaves its allocation")
        ctypes.memmove(device, source, size)

    def download(self, target, device, size, stream):
        self._require(self._reachable(device, size), "a copy leaves its allocation")
        ctypes.memmove(target, device, size)

    def zero(self, device, size, stream):
        ctypes.memset(device, 0, size)

    def launch(self, function, shape, words, stream, *, cooperative):
        kernel, owner, slots, size, pointers = self.modules[function]
        self._require(owner == self.current_context(), "a kernel is used in another context")
        table = (c_int64 * size)()
        for slot, word in zip(slots, words):
            table[slot] = word
            reachable = slot not in pointers or not word or self._reachable(word)
            self._require(reachable, f"slot {slot} points to memory that a GPU cannot reach")
        kernel.call(table)

    def entry_points(self):
        return [ctypes.cast(callback, c_void_p).value for callback in self._callbacks]

    def _make_callbacks(self):
        def status(function, *types):
            def call(*args):
                try:
                    function(*args)
                except driver.OutOfMemory:
                    return 2
                return 0

            return CFUNCTYPE(c_int, *types)(call)

        def launch(function, *args):
            words = [args[8][i][0] for i in range(len(self.modules[function][2]))]
            self.launch(function, None, words, None, cooperative=False)

        def stack():
            return self._stack.setdefault(threading.get_ident(), [0])

        return [
            status(lambda handle: stack().append(handle), c_void_p),
            status(lambda out: stack().pop(), c_void_p),
            status(lambda out, flags: out.__setitem__(0, 1), POINTER(c_int64), c_uint),
            status(self.synchronize, c_void_p),
            status(launch, c_void_p, *[c_uint] * 7, c_void_p, POINTER(POINTER(c_int64)), c_void_p),
            status(lambda address, size, flags: self.pin(address, size), c_void_p, c_int64, c_uint),
            status(self.unpin, c_void_p),
        ]


@contextlib.contextmanager
def installed(monkeypatch):
    cuda, real_compile = FakeDriver(), kernels._compile

    def compile_for_host(program, target):
        if target != "sm_11":
            return real_compile(program, target)
        nodes = [node for root in (*program.inputs, program.output) for node in root.walk()]
        pointers = {node.slot + field for node in nodes for field in (Field.VALID, Field.DATA)}
        pointers |= {Slot.FLAGS, Slot.STATUS, Slot.CANCEL, Slot.CONSTANTS, Slot.SCRATCH}
        code = real_compile(program, host().target).code
        slots = list(program.kernel.slots)
        return kernels.Binary(pickle.dumps((code, slots, program.table_size, pointers)))

    monkeypatch.setattr(driver, "_start", lambda: cuda)
    monkeypatch.setattr(kernels, "_compile", compile_for_host)
    monkeypatch.setattr(context, "_contexts", {})
    monkeypatch.setattr(context, "_primary", {})
    try:
        yield cuda
    finally:
        cuda.contexts.clear()
        context.living()
    assert not cuda.problems
