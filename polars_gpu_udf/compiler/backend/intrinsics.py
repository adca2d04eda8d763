"""LLVM code for `runtime.primitives`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from polars_gpu_udf.compiler.backend import vector_intrinsics

Emitter = Callable[..., Any]  # (builder, *arguments) -> result

I1, I8, I16, I32, I64, I128 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64, 128))
F32, F64 = ir.FloatType(), ir.DoubleType()


def call(b: Any, name: str, result: Any, *args: Any, attributes: tuple[str, ...] = ()) -> Any:
    """Call a function by its symbol, declaring it on first use."""
    function = b.module.globals.get(name)
    if function is None:
        function = ir.Function(b.module, ir.FunctionType(result, [a.type for a in args]), name)
        for attribute in attributes:
            function.attributes.add(attribute)
    return b.call(function, args)


def _pointer(b: Any, address: Any, type_: Any) -> Any:
    return b.inttoptr(address, type_.as_pointer())


def _load(type_: Any, extend: str, to: Any = I64) -> Emitter:
    return lambda b, address: getattr(b, extend)(b.load(_pointer(b, address, type_)), to)


def _store(type_: Any, narrow: str) -> Emitter:
    return lambda b, at, value: b.store(getattr(b, narrow)(value, type_), _pointer(b, at, type_))


def _shift(name: str) -> Emitter:
    return lambda b, value, count: getattr(b, name)(value, b.and_(count, I64(63)))


def _rotate_32(b: Any, value: Any, count: Any) -> Any:
    x, n = b.trunc(value, I32), b.trunc(count, I32)
    return b.zext(b.or_(b.lshr(x, b.and_(n, I32(31))), b.shl(x, b.and_(b.neg(n), I32(31)))), I64)


def _overflows(name: str) -> Emitter:
    return lambda b, x, y: b.extract_value(getattr(b, f"{name}_with_overflow")(x, y), 1)


def _float_function(symbol: str, *attributes: str) -> Emitter:
    return lambda b, *args: call(b, symbol, F64, *args, attributes=attributes)


def _instruction(name: str, *leading: str) -> Emitter:
    return lambda b, x, y: getattr(b, name)(*leading, x, y)


_RELATIONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}

_OPERATORS: dict[str, Emitter] = {
    **{f"{op}.int": _instruction(op) for op in ("add", "sub", "mul")},
    **{f"{op}.float": _instruction(f"f{op}") for op in ("add", "sub", "mul")},
    **{f"{op}.int": _instruction("icmp_signed", sign) for op, sign in _RELATIONS.items()},
    **{f"{op}.bool": _instruction("icmp_unsigned", sign) for op, sign in _RELATIONS.items()},
    **{f"and.{type_}": _instruction("and_") for type_ in ("int", "bool")},
    **{f"or.{type_}": _instruction("or_") for type_ in ("int", "bool")},
    **{f"xor.{type_}": _instruction("xor") for type_ in ("int", "bool")},
    "eq.float": _instruction("fcmp_ordered", "=="),
    "ne.float": _instruction("fcmp_unordered", "!="),
    "truediv.float": _instruction("fdiv"),
}

_COMMON: dict[str, Emitter] = {
    **_OPERATORS,
    "load_u8": _load(I8, "zext"),
    "load_u16": _load(I16, "zext"),
    "load_u32": _load(I32, "zext"),
    "load_i8": _load(I8, "sext"),
    "load_i16": _load(I16, "sext"),
    "load_i32": _load(I32, "sext"),
    "load": _load(I64, "sext"),
    "load_f32": _load(F32, "fpext", F64),
    "load_f64": _load(F64, "fpext", F64),
    "store_8": _store(I8, "trunc"),
    "store_16": _store(I16, "trunc"),
    "store_32": _store(I32, "trunc"),
    "store": _store(I64, "trunc"),
    "store_f32": _store(F32, "fptrunc"),
    "store_f64": _store(F64, "fptrunc"),
    "add_overflows": _overflows("sadd"),
    "sub_overflows": _overflows("ssub"),
    "below": _instruction("icmp_unsigned", "<"),
    "shift_left": _shift("shl"),
    "shift_right": _shift("ashr"),
    "shift_right_unsigned": _shift("lshr"),
    "rotate_32": _rotate_32,
    "divide_unsigned": _instruction("udiv"),
    "leading_zeros": lambda b, x: b.ctlz(x, I1(0)),
    "count_ones": lambda b, x: b.ctpop(x),
    "select": lambda b, condition, x, y: b.select(condition, x, y),
    "select_float": lambda b, condition, x, y: b.select(condition, x, y),
    "widen": lambda b, x: b.zext(x, I64),
    "to_float": lambda b, x: b.sitofp(x, F64),
    "unsigned_to_float": lambda b, x: b.uitofp(x, F64),
    "to_int": lambda b, x: b.fptosi(x, I64),
    "to_single": lambda b, x: b.fpext(b.fptrunc(x, F32), F64),
    "float_bits": lambda b, x: b.bitcast(x, I64),
    "bits_float": lambda b, x: b.bitcast(x, F64),
    "fetch_add": lambda b, at, n: b.atomic_rmw("add", _pointer(b, at, I64), n, "monotonic"),
    "fetch_min": lambda b, at, n: b.atomic_rmw("min", _pointer(b, at, I64), n, "monotonic"),
}
_EXACT = ("fabs", "floor", "ceil", "trunc", "rint", "sqrt", "copysign")


def _cpu_multiply_high(b: Any, x: Any, y: Any) -> Any:
    return b.trunc(b.lshr(b.mul(b.zext(x, I128), b.zext(y, I128)), I128(64)), I64)


def _cpu_put_bit(b: Any, address: Any, row: Any, rows: Any, bit: Any) -> None:
    with b.if_then(b.icmp_signed("<", row, rows)):
        byte = _pointer(b, b.add(address, b.lshr(row, I64(3))), I8)
        place = b.trunc(b.and_(row, I64(7)), I8)
        earlier = b.select(b.icmp_unsigned("==", place, I8(0)), I8(0), b.load(byte))
        b.store(b.or_(earlier, b.shl(b.zext(bit, I8), place)), byte)


def _float_orderings(hide: Emitter) -> dict[str, Emitter]:
    """LLVM turns `max(c, max(x, c))` into `max(x, c)`, which is wrong for a NaN.

    It finds no maximum if it cannot tell that the values compared are the ones chosen from.
    """

    def ordering(sign: str) -> Emitter:
        return lambda b, x, y: b.fcmp_ordered(sign, hide(b, x), hide(b, y))

    return {f"{op}.float": ordering(_RELATIONS[op]) for op in ("lt", "le", "gt", "ge")}


_CPU: dict[str, Emitter] = {
    **_COMMON,
    **vector_intrinsics.CPU,
    **_float_orderings(_float_function("llvm.arithmetic.fence.f64")),
    **{name: _float_function(f"llvm.{name}.f64") for name in _EXACT},
    "fused": _float_function("llvm.fma.f64"),
    "fmod": _float_function("fmod", "nobuiltin"),  # or LLVM would assume that no operand is a NaN
    "mul_overflows": _overflows("smul"),
    "multiply_high": _cpu_multiply_high,
    "thread_index": lambda b: I64(0),
    "thread_count": lambda b: I64(1),
    "peek": lambda b, address: b.load_atomic(_pointer(b, address, I64), "monotonic", 8),
    "opaque": lambda b, x: x,
    "is_gpu": lambda b: I1(0),
    "shared_memory": lambda b: I64(0),
    "converge": lambda b: None,
    "put_bit": _cpu_put_bit,
}


def _register(b: Any, name: str) -> Any:
    return b.zext(call(b, f"llvm.nvvm.read.ptx.sreg.{name}.x", I32), I64)


def _gpu_mul_overflows(b: Any, x: Any, y: Any) -> Any:
    high = call(b, "__nv_mul64hi", I64, x, y)
    return b.icmp_signed("!=", high, b.ashr(b.mul(x, y), I64(63)))


def _gpu_peek(b: Any, address: Any) -> Any:
    signature = ir.FunctionType(I64, [I64])
    return b.asm(signature, "ld.volatile.u64 $0, [$1];", "=l,l", [address], side_effect=True)


def _gpu_shared_memory(b: Any) -> Any:
    code = "{ .shared .align 8 .b8 gpu_udf_shared[512]; cvta.shared.u64 $0, gpu_udf_shared; }"
    return b.asm(ir.FunctionType(I64, []), code, "=l", [], side_effect=False)


def _gpu_put_bit(b: Any, address: Any, row: Any, rows: Any, bit: Any) -> None:
    ballot = I32(3)
    vote = call(b, "llvm.nvvm.vote.sync", ir.LiteralStructType([I32, I1]), I32(-1), ballot, bit)
    first_of_warp = b.icmp_unsigned("==", b.and_(row, I64(31)), I64(0))
    with b.if_then(b.and_(first_of_warp, b.icmp_signed("<", row, rows))):
        b.store(b.extract_value(vote, 0), _pointer(b, b.add(address, b.lshr(row, I64(3))), I32))


def _gpu_opaque(b: Any, x: Any) -> Any:
    """A move that ptxas removes, once NVVM has failed to see through it."""
    constraints = "=d,d" if x.type == F64 else "=l,l"
    return b.asm(ir.FunctionType(x.type, [x.type]), "mov.b64 $0, $1;", constraints, [x], False)


_GPU: dict[str, Emitter] = {
    **_COMMON,
    **vector_intrinsics.GPU,
    **_float_orderings(_gpu_opaque),
    **{name: _float_function(f"__nv_{name}") for name in (*_EXACT, "fmod")},
    "fused": _float_function("__nv_fma"),
    "mul_overflows": _gpu_mul_overflows,
    "multiply_high": lambda b, x, y: call(b, "__nv_umul64hi", I64, x, y),
    "thread_index": lambda b: b.add(
        b.mul(_register(b, "ctaid"), _register(b, "ntid")), _register(b, "tid")
    ),
    "thread_count": lambda b: b.mul(_register(b, "nctaid"), _register(b, "ntid")),
    "opaque": _gpu_opaque,
    "is_gpu": lambda b: I1(1),
    "shared_memory": _gpu_shared_memory,
    "peek": _gpu_peek,
    "converge": lambda b: call(b, "llvm.nvvm.bar.warp.sync", ir.VoidType(), I32(-1)),
    "put_bit": _gpu_put_bit,
}

_C_TYPES = {"b": I8, "f32": F32, "f64": F64}


def _external(convention: str, symbol: str, result: str, *parameters: str) -> Emitter:
    """A call of linked code. It gives a status, which is 0 under the C convention, and a value."""

    def c_type(code: str) -> Any:
        return _C_TYPES.get(code) or ir.IntType(int(code[1:]))

    def to_c(b: Any, value: Any, code: str) -> Any:
        if code[0] == "f":
            return b.fptrunc(value, c_type(code))
        # PTX passes narrow integers in 32 bits, and a callee may rely on the upper ones.
        return b.trunc(value, I64 if code[1:] == "64" else I32)

    def emit(b: Any, *args: Any) -> Any:
        args = tuple(to_c(b, value, code) for value, code in zip(args, parameters, strict=True))
        if convention == "numba":
            with b.goto_entry_block():
                cell = b.alloca(c_type(result))
            status = call(b, symbol, I32, cell, *args, attributes=("convergent",))
            value = b.load(cell)
        else:
            status = I32(0)
            value = call(b, symbol, c_type(result), *args, attributes=("convergent",))
        if result[0] == "f":
            return b.sext(status, I64), b.fpext(value, F64)
        return b.sext(status, I64), (b.sext if result[0] == "i" else b.zext)(value, I64)

    return emit


def _single(symbol: str) -> Emitter:
    def emit(b: Any, *args: Any) -> Any:
        singles = (b.fptrunc(x, F32) for x in args)
        return b.fpext(call(b, symbol, F32, *singles, attributes=("nobuiltin",)), F64)

    return emit


def _on_stack(b: Any, words: int) -> Any:
    with b.goto_entry_block():
        return b.ptrtoint(b.alloca(I64, words), I64)


def _loop(addresses: str, dimensions: str, steps: str) -> Emitter:
    """A call of a `PyUFuncGenericFunction`, which takes three arrays and its data."""
    starts = 0, int(addresses), int(addresses) + int(dimensions)

    def emit(b: Any, function: Any, data: Any, *words: Any) -> None:
        table = _on_stack(b, len(words))
        for index, word in enumerate(words):
            b.store(word, _pointer(b, b.add(table, I64(8 * index)), I64))
        args = [_pointer(b, at, I8) for at in (*(b.add(table, I64(8 * i)) for i in starts), data)]
        b.call(_pointer(b, function, ir.FunctionType(ir.VoidType(), [a.type for a in args])), args)

    return emit


def _c_function(count: str) -> Emitter:
    def emit(b: Any, function: Any, *words: Any) -> None:
        b.call(_pointer(b, function, ir.FunctionType(I32, [I64] * int(count))), words)

    return emit


def _item(bits: str, arity: str) -> Emitter:
    type_, count = F32 if bits == "32" else F64, int(arity)
    apart = 16  # words. NumPy takes another algorithm for operands that lie close together.

    def emit(b: Any, function: Any, data: Any, *args: Any) -> Any:
        buffer = _on_stack(b, apart * (count + 1))
        places = [b.add(buffer, I64(8 * apart * index)) for index in range(count + 1)]
        for place, x in zip(places, args[count:], strict=False):
            b.store(b.fptrunc(x, type_), _pointer(b, place, type_))
        steps = *args[:count], I64(int(bits) // 8)
        _loop(str(count + 1), "1", str(count + 1))(b, function, data, *places, I64(1), *steps)
        return b.fpext(b.load(_pointer(b, places[-1], type_)), F64)

    return emit


def _host_function(arity: str) -> Emitter:
    signature = ir.FunctionType(I64, [I64] * int(arity))
    return lambda b, address, *args: b.call(_pointer(b, address, signature), args)


_WITH_OPTIONS: dict[str, Callable[..., Emitter]] = {
    "host": _host_function,
    "external": _external,
    "libm.single": _single,
    "libm.loop": _loop,
    "libm.item": _item,
    "libm.function": _c_function,
}


def emitter(name: str, *, gpu: bool) -> Emitter:
    """The code for the primitive, C maths function or external function of that name."""
    family, *options = name.split()
    if options:
        return _WITH_OPTIONS[family](*options)
    if name.startswith("libm."):
        symbol = name.removeprefix("libm.")
        # `nobuiltin` stops LLVM from swapping in a function that rounds differently.
        return _float_function(f"__nv_{symbol}") if gpu else _float_function(symbol, "nobuiltin")
    return (_GPU if gpu else _CPU)[name]
