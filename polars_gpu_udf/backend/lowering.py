"""Handing kernels and runtime routines to numba, or to numba-cuda's copy of numba."""

import importlib
import itertools
import operator
import types
from typing import Any, NamedTuple

from polars_gpu_udf import backend
from polars_gpu_udf.backend import intrinsics
from polars_gpu_udf.ir.code import Atom, Kernel, Op, Var, binary_routine
from polars_gpu_udf.runtime import primitives
from polars_gpu_udf.runtime.routines import ROUTINES, Routine


class Lowered(NamedTuple):
    """A function in LLVM IR, before any optimisation."""

    module: Any
    descriptor: Any
    callees: list[Routine]


class Dialect:
    """One of the two numbas. They have the same modules under different names."""

    gpu: bool

    def __init__(self) -> None:
        self.ir, self.bytecode = self.module("core.ir"), self.module("core.bytecode")
        self.types = self.module("types" if self.gpu else "core.types")
        self.scalars = {int: self.types.int64, float: self.types.float64, bool: self.types.boolean}
        self._callables: dict[Routine, Any] = {}
        self._routines: dict[Routine, Lowered] = {}
        self._generation = backend.generation
        self._callees: list[Routine] = []  # of the function being lowered

    def module(self, name: str) -> Any:
        return importlib.import_module(f"numba.cuda.{name}" if self.gpu else f"numba.{name}")

    def pipeline(self, passes: list[Any], signature: Any) -> Any:
        """A compiler that runs `passes`, then lowers to `state.library.modules` and stops."""
        raise NotImplementedError

    def compiler(self, base: Any, passes: list[Any]) -> Any:
        manager = self.module("core.compiler_machinery").PassManager("gpu_udf")
        for each in passes:
            manager.add_pass(each)
        manager.finalize()
        return type("Compiler", (base,), {"define_pipelines": lambda _: [manager]})

    def flags(self, flags: Any) -> Any:
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model = "numpy"  # the front end has made every check already
        return flags

    def kernel(self, kernel: Kernel) -> tuple[Lowered, list[str]]:
        """The kernel, and the text of every routine that it needs.

        It reaches numba as IR, because Python source has no `goto`. On the GPU it takes its slots
        as arguments, and on the CPU the table's address.
        """
        if self._generation != backend.generation:
            self._generation, self._routines = backend.generation, {}
        function = _Transcriber(self, kernel).function_ir()
        main = self._lower(function, self.types.none(*[self.types.int64] * function.arg_count))
        for routine in (pending := list(dict.fromkeys(main.callees))):
            pending += [other for other in self._routines[routine].callees if other not in pending]
        # numba promises LLVM that integers never overflow, but the routines rely on wrapping.
        return main, [
            str(self._routines[r].module).replace(" nsw ", " ") for r in dict.fromkeys(pending)
        ]

    def _lower(self, function: Any, signature: Any) -> Lowered:
        """The code is plain enough to need only a few of numba's passes."""
        untyped, from_source = self.module("core.untyped_passes"), callable(function)
        typed = self.module("core.typed_passes")
        passes = [typed.NopythonTypeInference]
        if from_source:
            reading = untyped.TranslateByteCode, untyped.FixupArgs, untyped.IRProcessing
            rewriting = untyped.GenericRewrites, untyped.ReconstructSSA
            passes = [*reading, *rewriting, *passes, typed.PreLowerStripPhis]
        outer, self._callees = self._callees, []
        try:
            pipeline = self.pipeline(passes, signature)
            pipeline.compile_extra(function) if from_source else pipeline.compile_ir(function)
            (module,) = pipeline.state.library.modules
            return Lowered(module, pipeline.state.cr.fndesc, self._callees)
        finally:
            self._callees = outer

    def callable(self, routine: Routine) -> Any:
        """What numba code calls to run `routine`. Its body is lowered once, on first use."""
        if routine not in self._callables:
            self._callables[routine] = self._intrinsic(routine)
        return self._callables[routine]

    def _intrinsic(self, routine: Routine) -> Any:
        results = [self.scalars[type_] for type_ in routine.results] or [self.types.none]
        result = self.types.Tuple(results) if len(results) > 1 else results[0]
        signature = result(*(self.scalars[type_] for type_ in routine.parameters))

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if routine.body is not None:
                if routine not in self._routines:
                    self._routines[routine] = self._lower(self._bind(routine.body), signature)
                self._callees.append(routine)
                descriptor = self._routines[routine].descriptor
                return context.call_internal(builder, descriptor, signature, args)
            value = intrinsics.emitter(routine.name, gpu=self.gpu)(builder, *args)
            if len(results) > 1:
                return context.make_tuple(builder, result, value)
            return value if routine.results else context.get_dummy_value()

        typer = _function_of(len(routine.parameters) + 1, (signature, generate))
        typer.__name__ = routine.name
        return self.module("extending").intrinsic(typer)

    def _bind(self, body: Any) -> Any:
        """A copy of a routine's body that sees the routines it calls as numba knows them."""
        scope = dict(body.__globals__)
        for name in body.__code__.co_names:
            if callable(scope.get(name)) and scope[name] in ROUTINES:
                scope[name] = self.callable(ROUTINES[scope[name]])
        return types.FunctionType(body.__code__, scope)


def _function_of(arity: int, result: Any = None) -> Any:
    """A function that returns `result`, since numba reads arities from real signatures."""
    parameters = ", ".join(f"a{index}" for index in range(arity))
    return eval(f"lambda {parameters}: result", {"result": result, "__name__": __name__})


class _Transcriber:
    def __init__(self, dialect: Dialect, kernel: Kernel) -> None:
        self.dialect, self.ir, self.kernel = dialect, dialect.ir, kernel
        self.loc = self.ir.Loc("<kernel>", 1)
        self.scope = self.ir.Scope(None, self.loc)
        self.serial = itertools.count()
        self.vars: dict[Var, Any] = {}
        self.body: list[Any] = []

    def function_ir(self) -> Any:
        ir, loc = self.ir, self.loc
        labels = {block: label for label, block in enumerate(self.kernel.blocks)}
        blocks = {label: ir.Block(self.scope, loc) for label in labels.values()}
        self.body = blocks[0].body
        arity = self._take_arguments()
        for block, label in labels.items():
            self.body = blocks[label].body
            for op in block.steps:
                assert isinstance(op, Op)
                self._transcribe(op)
            targets = [labels[target] for target in block.targets]
            if block.condition is not None:
                self.body.append(ir.Branch(self._atom(block.condition), *targets, loc))
            elif targets:
                self.body.append(ir.Jump(targets[0], loc))
            else:
                nothing = self._set(ir.Expr.cast(self._set(ir.Const(None, loc)), loc))
                self.body.append(ir.Return(nothing, loc))
        stub = _function_of(arity)
        stub.__name__ = stub.__qualname__ = "kernel"
        identity = self.dialect.bytecode.FunctionIdentity.from_function(stub)
        return ir.FunctionIR(blocks, False, identity, loc, {}, arity, identity.arg_names)

    def _take_arguments(self) -> int:
        if self.dialect.gpu:
            for index, var in enumerate(self.kernel.slots.values()):
                self._set(self.ir.Arg(f"a{index}", index, self.loc), var)
            return len(self.kernel.slots)
        table = self._set(self.ir.Arg("a0", 0, self.loc))
        for index, var in self.kernel.slots.items():
            offset = [table, self._atom(8 * index)]
            address = self._set(self._call(binary_routine(operator.add, int), offset))
            self._set(self._call(ROUTINES[primitives.load], [address]), var)
        return 1

    def _transcribe(self, op: Op) -> None:
        args = [self._atom(atom) for atom in op.args]
        value = self._call(op.action, args) if op.action else args[0]
        if len(op.results) == 1:
            self._set(value, op.results[0])
            return
        whole = self._set(value)
        for index, var in enumerate(op.results):
            self._set(self.ir.Expr.static_getitem(whole, index, None, self.loc), var)

    def _call(self, routine: Routine, args: list[Any]) -> Any:
        function = self._set(self.ir.Global("routine", self.dialect.callable(routine), self.loc))
        return self.ir.Expr.call(function, args, (), self.loc)

    def _atom(self, atom: Atom) -> Any:
        if not isinstance(atom, Var):
            return self._set(self.ir.Const(atom, self.loc, use_literal_type=False))
        if atom not in self.vars:
            self.vars[atom] = self.scope.define(f"v{next(self.serial)}", self.loc)
        return self.vars[atom]

    def _set(self, value: Any, var: Var | None = None) -> Any:
        temporary = f"${next(self.serial)}"
        target = self.scope.define(temporary, self.loc) if var is None else self._atom(var)
        self.body.append(self.ir.Assign(value, target, self.loc))
        return target
