"""Reading a function that was declared with numba's `cuda.declare_device`."""

from pathlib import Path
from typing import Any

from numba.cuda.core.callconv import CUDACABICallConv
from numba.cuda.cudadrv.linkable_code import LinkableCode
from numba.cuda.descriptor import cuda_target

from polars_gpu_udf.compiler.ir.externals import DeviceCode, Source
from polars_gpu_udf.errors import CompileError

_C_TYPES = {"bool": "b", "float32": "f32", "float64": "f64"}
_C_TYPES |= {f"{s}int{bits}": f"{s or 'i'}{bits}" for s in ("", "u") for bits in (8, 16, 32, 64)}


def _source(item: Any) -> Source:
    folders = [] if isinstance(item, LinkableCode) else [Path(item).absolute().parent]
    linkable = LinkableCode.from_path_or_obj(item if isinstance(item, LinkableCode) else str(item))
    if linkable.setup_callback or linkable.teardown_callback:
        raise CompileError(
            f"{linkable.name} has a setup or teardown callback, which gpu_udf cannot run"
        )
    data = linkable.data
    source = Source.of(data.encode() if isinstance(data, str) else bytes(data), folders)
    return Source("object", source.data) if linkable.name.endswith(".o") else source


def describe(function: Any) -> DeviceCode:
    """numba keeps what to link with the lowering that it registered for the function."""
    types = [str(type_) for type_ in (function.sig.return_type, *function.sig.args)]
    if unknown := [name for name in types if name not in _C_TYPES]:
        raise CompileError(
            f"`{function.name}` has the type {unknown[0]}, but only scalars can pass"
        )
    ((_, lowering),) = cuda_target.target_context._defns[function].versions
    (library,), (descriptor,) = lowering.libs, lowering.__defaults__
    result, *parameters = (_C_TYPES[name] for name in types)
    return DeviceCode(
        name=function.name,
        result=result,
        parameters=tuple(parameters),
        sources=tuple(sorted(map(_source, library._linking_files), key=lambda source: source.data)),
        cooperative=bool(library.use_cooperative),
        convention="c" if isinstance(descriptor.call_conv, CUDACABICallConv) else "numba",
    )
