"""A kernel's blocks as LLVM IR. They are typed already, so each operation is emitted as it is."""

from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import ir

from polars_gpu_udf.compiler.backend import inlining, intrinsics
from polars_gpu_udf.compiler.backend.intrinsics import F64, I1, I32, I64
from polars_gpu_udf.compiler.ir.abi import KERNEL_NAME
from polars_gpu_udf.compiler.ir.code import Block, Function, Kernel, Op, Operand, Var
from polars_gpu_udf.compiler.runtime.core.routines import Routine

_SCALARS = {int: I64, float: F64, bool: I1}

# What the NVVM IR specification prescribes, for CUDA 12 and 13
_NVVM_VERSION = (2, 0)
_NVVM_TRIPLE = "nvptx64-nvidia-cuda"
_NVVM_LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-"
    "f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)


def set_target(module: Any, *, gpu: bool) -> None:
    module.namedmetadata.clear()
    if gpu:
        module.triple, module.data_layout = _NVVM_TRIPLE, _NVVM_LAYOUT
        module.add_named_metadata("nvvmir.version", list(map(I32, _NVVM_VERSION)))
    else:
        from polars_gpu_udf.compiler.backend import host_code

        module.triple, module.data_layout = host_code.processor()[0], host_code.data_layout()


def declare(module: Any, name: str, parameters: Sequence[type], results: Sequence[type]) -> Any:
    """A function of ours. It takes scalars, and returns a struct of them."""
    symbol = "gpu_udf__" + name.replace(".", "__")  # PTX allows no dot in a name
    if symbol not in module.globals:
        result = ir.LiteralStructType([_SCALARS[t] for t in results]) if results else ir.VoidType()
        ir.Function(module, ir.FunctionType(result, [_SCALARS[t] for t in parameters]), symbol)
    return module.globals[symbol]


def leave(builder: Any, values: Sequence[Any]) -> None:
    """Return from a function that `declare` made."""
    if not values:
        builder.ret_void()
        return
    packed = builder.function.ftype.return_type(ir.Undefined)
    for index, value in enumerate(values):
        packed = builder.insert_value(packed, value, index)
    builder.ret(packed)


def apply(builder: Any, routine: Routine, args: Sequence[Any], *, gpu: bool) -> Sequence[Any]:
    """Emit a primitive, or a call of a routine that is linked in later. Returns its results."""
    count = len(routine.results)
    if routine.body is None and not isinstance(routine, Function):
        value = intrinsics.emitter(routine.name, gpu=gpu)(builder, *args)
        return value if count > 1 else [value] * count
    callee = declare(builder.module, routine.name, routine.parameters, routine.results)
    packed = builder.call(callee, args)
    return [builder.extract_value(packed, index) for index in range(count)]


def _hide(builder: Any, values: Sequence[Any]) -> list[Any]:
    """Pass integers through an empty piece of assembly, into and out of a routine that loops.

    An address in scratch space is a sum of all earlier sizes, and LLVM would restate every loop in
    those terms. An f-string of five fields then took ten times as long to compile, and five to run.
    """
    identity = ir.FunctionType(I64, [I64])
    return [
        value
        if value.type != I64 or isinstance(value, ir.Constant)
        else builder.asm(identity, "", "=r,0", [value], side_effect=False)
        for value in values
    ]


def _operations(block: Block) -> list[Op]:
    operations = [step for step in block.steps if isinstance(step, Op)]
    assert len(operations) == len(block.steps), "`passes.finish` leaves no guard"
    return operations


def _carried(blocks: Sequence[Block], results: Sequence[Operand]) -> list[Var]:
    """The variables that some block reads without having set them."""
    carried: dict[Var, None] = {}
    for block in blocks:
        known: set[Var] = set()
        tested = () if block.condition is None else (block.condition,)
        last = Op(None, tested if block.targets else tuple(results), ())
        for op in (*_operations(block), last):
            carried |= {a: None for a in op.args if isinstance(a, Var) and a not in known}
            known.update(op.results)
    return list(carried)


class _Values:
    """Variables by their LLVM values. One that outlives a block has a cell too, until LLVM runs."""

    def __init__(self, builder: Any, carried: Sequence[Var]) -> None:
        self.builder = builder
        self.cells = {var: builder.alloca(_SCALARS[var.type]) for var in carried}
        self.in_block: dict[Var, Any] = {}
        for var, cell in self.cells.items():  # a null's payload is read, though it was never set
            builder.store(_SCALARS[var.type](0), cell)

    def get(self, operand: Operand) -> Any:
        if not isinstance(operand, Var):
            return _SCALARS[type(operand)](operand)
        if operand not in self.in_block:
            self.in_block[operand] = self.builder.load(self.cells[operand])
        return self.in_block[operand]

    def set(self, var: Var, value: Any) -> None:
        self.in_block[var] = value
        if var in self.cells:
            self.builder.store(value, self.cells[var])


def define(
    builder: Any,
    blocks: Sequence[Block],
    arguments: Mapping[Var, Any],
    results: Sequence[Operand] = (),
    *,
    gpu: bool,
) -> None:
    """Emit a function's body, from its entry block. A block with no exit returns `results`."""
    values = _Values(builder, _carried(blocks, results))
    for var, argument in arguments.items():
        values.set(var, argument)
    labels = {block: builder.append_basic_block() for block in blocks}
    builder.branch(labels[blocks[0]])
    for block, label in labels.items():
        builder.position_at_end(label)
        values.in_block.clear()
        for op in _operations(block):
            args = [values.get(operand) for operand in op.args]
            if op.action is None:
                made: Sequence[Any] = args
            elif not gpu and inlining.looping(op.action):
                made = _hide(builder, apply(builder, op.action, _hide(builder, args), gpu=gpu))
            else:
                made = apply(builder, op.action, args, gpu=gpu)
            for var, value in zip(op.results, made, strict=True):
                values.set(var, value)
        targets = [labels[target] for target in block.targets]
        if block.condition is not None:
            branch = builder.cbranch(values.get(block.condition), *targets)
            if not gpu:  # LLVM would split `rare and common` in two, and mispredict one of them
                branch.set_metadata("unpredictable", builder.module.add_metadata([]))
        elif targets:
            builder.branch(*targets)
        else:
            leave(builder, [values.get(operand) for operand in results])


def lower(kernel: Kernel, *, gpu: bool) -> str:
    """The kernel's module. On the GPU it takes its slots, and on the CPU the table's address."""
    module = ir.Module()
    set_target(module, gpu=gpu)
    signature = ir.FunctionType(ir.VoidType(), [I64] * (len(kernel.slots) if gpu else 1))
    function = ir.Function(module, signature, KERNEL_NAME)
    builder = ir.IRBuilder(function.append_basic_block())
    if gpu:
        module.add_named_metadata("nvvm.annotations", [function, "kernel", I32(1)])
        slots = function.args
    else:
        table = builder.inttoptr(function.args[0], I64.as_pointer())
        slots = [builder.load(builder.gep(table, [I64(index)])) for index in kernel.slots]
    define(builder, kernel.blocks, dict(zip(kernel.slots.values(), slots, strict=True)), gpu=gpu)
    for helper in kernel.functions:
        function = declare(module, helper.name, helper.parameters, helper.results)
        function.linkage = "internal"
        function.attributes.add("noinline")
        if gpu:  # it may call external code that synchronises
            function.attributes.add("convergent")
        builder = ir.IRBuilder(function.append_basic_block())
        arguments = dict(zip(helper.inputs, function.args, strict=True))
        define(builder, helper.blocks, arguments, helper.outputs, gpu=gpu)
    return str(module)
