"""A runtime routine as LLVM IR, which numba or numba-cuda makes from its Python.

Each routine is a module of its own, which only declares the routines that it calls.
"""

import functools
import importlib
import types
from typing import Any

from llvmlite import ir

from polars_gpu_udf.compiler.backend import lowering, numba_cuda
from polars_gpu_udf.compiler.runtime.core.routines import Routine


class _Numba:
    """numba, up to the point where it would optimise."""

    package, types_module = "numba", "core.types"

    def __init__(self, *, gpu: bool) -> None:
        self.gpu = gpu
        self.types = self.module(self.types_module)
        self.scalars = {int: self.types.int64, float: self.types.float64, bool: self.types.boolean}
        self.intrinsic = functools.cache(self._intrinsic)

    def module(self, name: str) -> Any:
        return importlib.import_module(f"{self.package}.{name}")

    def run(self, function: Any, signature: Any) -> tuple[Any, Any]:
        """The pipeline's last state, and the calling convention of the function in it."""
        from numba.core import codegen, compiler, registry, typed_passes

        class Unoptimised(codegen.JITCodeLibrary):  # type: ignore[misc]
            def add_ir_module(self, module: Any) -> None:
                self.modules = [module]

        typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
        library = Unoptimised(target.codegen(), "gpu_udf")
        pipeline = self.compiler(compiler.CompilerBase, typed_passes.NativeLowering)(
            typing, target, library, signature.args, signature.return_type,
            _with_flags(compiler.Flags()), {},
        )  # fmt: skip
        pipeline.compile_extra(function)
        return pipeline.state, target.call_conv

    def compiler(self, base: Any, *last: Any) -> Any:
        """The routines are plain enough to need only a few of numba's passes."""
        untyped, typed = self.module("core.untyped_passes"), self.module("core.typed_passes")
        reading = untyped.TranslateByteCode, untyped.FixupArgs, untyped.IRProcessing
        rewriting = untyped.GenericRewrites, untyped.ReconstructSSA
        typing = typed.NopythonTypeInference, typed.PreLowerStripPhis
        manager = self.module("core.compiler_machinery").PassManager("gpu_udf")
        for each in (*reading, *rewriting, *typing, *last):
            manager.add_pass(each)
        manager.finalize()
        return type("Compiler", (base,), {"define_pipelines": lambda _: [manager]})

    def signature(self, routine: Routine) -> Any:
        results = [self.scalars[type_] for type_ in routine.results] or [self.types.none]
        result = self.types.Tuple(results) if len(results) > 1 else results[0]
        return result(*(self.scalars[type_] for type_ in routine.parameters))

    def _intrinsic(self, routine: Routine) -> Any:
        """What numba's code calls in place of `routine`."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = lowering.apply(builder, routine, args, gpu=self.gpu)
            if len(values) > 1:
                return context.make_tuple(builder, signature.return_type, values)
            return values[0] if values else context.get_dummy_value()

        # numba reads the arity from the typing function's own signature.
        parameters = ", ".join(f"a{index}" for index in range(len(routine.parameters) + 1))
        names = {"typed": (self.signature(routine), generate), "__name__": __name__}
        typer = eval(f"lambda {parameters}: typed", names)
        typer.__name__ = routine.name
        return self.module("extending").intrinsic(typer)

    def lower(self, routine: Routine) -> Any:
        assert routine.body is not None
        scope = {
            name: self.intrinsic(value) if isinstance(value, Routine) else value
            for name, value in routine.scope().items()
        }
        function = types.FunctionType(routine.body.__code__, {"__name__": __name__, **scope})
        signature = self.signature(routine)
        with self.module("core.compiler_lock").global_compiler_lock:
            state, convention = self.run(function, signature)
        (module,) = state.library.modules
        inner = module.get_global(state.cr.fndesc.llvm_func_name)
        _make_plain(inner)
        if routine.unroll:
            _unroll_loops(inner)

        outer = lowering.declare(module, routine.name, routine.parameters, routine.results)
        builder = ir.IRBuilder(outer.append_basic_block())
        _, value = convention.call_function(
            builder, inner, signature.return_type, signature.args, outer.args
        )
        count = len(routine.results)
        values = [builder.extract_value(value, i) if count > 1 else value for i in range(count)]
        lowering.leave(builder, values)
        return outer


class _NumbaCuda(_Numba):
    """numba-cuda has its own copy of numba, with the same modules under other names."""

    package, types_module = "numba.cuda", "types"

    def run(self, function: Any, signature: Any) -> tuple[Any, Any]:
        from numba.cuda import compiler, descriptor, flags, utils
        from numba.cuda.core.callconv import CUDACallConv

        typing, target = (
            descriptor.cuda_target.typing_context,
            descriptor.cuda_target.target_context,
        )
        last, convention = (
            (compiler.CreateLibrary, compiler.CUDANativeLowering),
            CUDACallConv(target),
        )
        with utils.numba_target_override():
            pipeline = self.compiler(compiler.CUDACompiler, *last)(
                typing, target, None, signature.args, signature.return_type,
                _with_flags(flags.CUDAFlags()), {}, convention, {},
            )  # fmt: skip
            pipeline.compile_extra(function)
        return pipeline.state, convention


def _with_flags(flags: Any) -> Any:
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"  # the compiler has made every check already
    return flags


def _make_plain(function: Any) -> None:
    """Let numba's function melt into the one that wraps it, and let its integers wrap."""
    function.linkage = "internal"
    function.attributes.add("alwaysinline")
    for argument in function.args:
        argument.attributes.clear()
    for block in function.blocks:
        for instruction in block.instructions:
            if "nsw" in instruction.flags:
                instruction.flags.remove("nsw")
    for variable in function.module.global_values:
        if isinstance(variable, ir.GlobalVariable):
            variable.linkage = "internal"


def _unroll_loops(function: Any) -> None:
    """Put LLVM's hint on each branch that goes back. numba keeps the blocks in bytecode's order."""
    module, hints = function.module, {}
    full = module.add_metadata(["llvm.loop.unroll.full"])
    for position, block in enumerate(function.blocks):
        for target in block.terminator.operands:
            if target in function.blocks[: position + 1]:
                if target not in hints:  # a loop's hint starts with itself
                    hints[target] = ir.MDValue(module, [], str(len(module.metadata)))
                    hints[target].operands = hints[target], full
                block.terminator.set_metadata("llvm.loop", hints[target])


@functools.cache
def _compiler(*, gpu: bool) -> _Numba:
    if gpu and not numba_cuda.problem():
        numba_cuda.start_compiler()
        return _NumbaCuda(gpu=True)
    return _Numba(gpu=gpu)


def lower(routine: Routine, *, gpu: bool) -> str:
    """A module that defines the routine as `lowering.declare` declares it. It is not optimised."""
    function = _compiler(gpu=gpu).lower(routine)
    function.attributes.add("noinline")  # until `inlining.allow`
    if gpu:  # or it would stay in the PTX, though every call of it is inlined
        function.linkage = "linkonce_odr"
    lowering.set_target(function.module, gpu=gpu)
    return str(function.module)
