"""Handing kernels and runtime routines to numba, or to numba-cuda's copy of numba."""

import functools
import importlib
import itertools
import types
from typing import Any

from polars_gpu_udf.compiler import intrinsics
from polars_gpu_udf.frontend.ir import Atom, Kernel, Op, Var
from polars_gpu_udf.runtime import primitives
from polars_gpu_udf.runtime.routines import ROUTINES, Routine


class Dialect:
    """One of the two numbas. They have the same modules under different names."""

    def __init__(self, *, gpu: bool) -> None:
        self.gpu = gpu
        root = "numba.cuda" if gpu else "numba"
        self.ir = importlib.import_module(f"{root}.core.ir")
        self.bytecode = importlib.import_module(f"{root}.core.bytecode")
        self.intrinsic = importlib.import_module(f"{root}.extending").intrinsic
        self.types = importlib.import_module("numba.cuda.types" if gpu else "numba.core.types")
        self.scalars = {int: self.types.int64, float: self.types.float64, bool: self.types.boolean}
        self.callable = functools.lru_cache(maxsize=None)(self._callable)

    def _callable(self, routine: Routine) -> Any:
        """What numba code calls to run `routine`. Its body compiles once, on first use."""
        results = [self.scalars[type_] for type_ in routine.results] or [self.types.none]
        result = self.types.Tuple(results) if len(results) > 1 else results[0]
        signature = result(*(self.scalars[type_] for type_ in routine.parameters))

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if routine.body is not None:
                return context.compile_internal(builder, self._bind(routine.body), signature, args)
            value = intrinsics.emitter(routine.name, gpu=self.gpu)(builder, *args)
            if len(results) > 1:
                return context.make_tuple(builder, result, value)
            return value if routine.results else context.get_dummy_value()

        typer = _function_of(len(routine.parameters) + 1, (signature, generate))
        typer.__name__ = routine.name
        return self.intrinsic(typer)

    def _bind(self, body: Any) -> Any:
        """A copy of a routine's body that sees the routines it calls as numba knows them."""
        scope = dict(body.__globals__)
        for name in body.__code__.co_names:
            if callable(scope.get(name)) and scope[name] in ROUTINES:
                scope[name] = self.callable(ROUTINES[scope[name]])
        return types.FunctionType(body.__code__, scope)

    def function_ir(self, kernel: Kernel) -> Any:
        """The kernel in numba's IR: on the GPU it takes its slots, on the CPU the table's address.

        It skips Python source because source has no `goto`, and because numba then needs only
        type inference and lowering, a fraction of its usual pipeline.
        """
        return _Transcriber(self, kernel).function_ir()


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
            address = self._set(self._call(ROUTINES[primitives.wrapping_add], offset))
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
