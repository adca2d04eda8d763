"""Kernels and their constants, loaded once for each device."""

import weakref

from polars_gpu_udf import counters
from polars_gpu_udf.cache.kernels import binary_for
from polars_gpu_udf.cache.memory import Memo
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import UnusableGpu
from polars_gpu_udf.execute.device.devices import Device, Loaded, Memory

_loaded: Memo[Loaded] = Memo(256)
_constants: weakref.WeakKeyDictionary[Program, dict[Device, Memory]] = weakref.WeakKeyDictionary()


def load(program: Program, device: Device, settings: Settings) -> tuple[Loaded, Memory | None]:
    """The program's kernel and constants, ready for use on `device`."""
    if program.cooperative and not device.has_cooperative_launch:
        raise UnusableGpu(
            "this GPU, or the way that it is shared, allows no cooperative launch, which external "
            "code with `cooperative=True` needs: choose another with `Config(device=...)`"
        )
    binary = binary_for(program, device.target, settings, device.id)

    def load_now() -> Loaded:
        with counters.timing(device.id, "load_seconds"):
            loaded = device.load(binary.code)
        counters.add(device.id, loads=1)
        return loaded

    loaded = _loaded.get((program.digest, device), load_now) if settings.cache else load_now()
    return loaded, _constants_in(device, program)


def if_loaded(
    program: Program, device: Device, settings: Settings
) -> tuple[Loaded, Memory | None] | None:
    """The same, but only if the kernel is there already."""
    loaded = _loaded.peek((program.digest, device)) if settings.cache else None
    return None if loaded is None else (loaded, _constants_in(device, program))


def _constants_in(device: Device, program: Program) -> Memory | None:
    if not program.uses(Slot.CONSTANTS):
        return None
    copies = _constants.setdefault(program, {})
    if device not in copies:
        with counters.timing(device.id, "load_seconds"):
            copies[device] = device.upload(program.constants)
    return copies[device]


def clear() -> None:
    _loaded.clear()
    _constants.clear()
