# mypy: disable-error-code="empty-body"
"""Machine operations that Python has no spelling for. Addresses are plain integers."""

from polars_gpu_udf.compiler.runtime.core.routines import Effect, Routine, primitive

_safe, _reads, _writes = primitive(), primitive(Effect.READS), primitive(Effect.WRITES)

VECTOR = 32  # bytes


# fmt: off
@_reads
def load_u8(address: int) -> int: ...
@_reads
def load_u16(address: int) -> int: ...
@_reads
def load_u32(address: int) -> int: ...
@_reads
def load_i8(address: int) -> int: ...
@_reads
def load_i16(address: int) -> int: ...
@_reads
def load_i32(address: int) -> int: ...
@_reads
def load(address: int) -> int: ...
@_reads
def load_f32(address: int) -> float: ...
@_reads
def load_f64(address: int) -> float: ...

@_writes
def store_8(address: int, value: int) -> None: ...
@_writes
def store_16(address: int, value: int) -> None: ...
@_writes
def store_32(address: int, value: int) -> None: ...
@_writes
def store(address: int, value: int) -> None: ...
@_writes
def store_f32(address: int, value: float) -> None: ...
@_writes
def store_f64(address: int, value: float) -> None: ...

@_safe
def add_overflows(a: int, b: int) -> bool: ...
@_safe
def sub_overflows(a: int, b: int) -> bool: ...
@_safe
def mul_overflows(a: int, b: int) -> bool: ...
@_safe
def below(a: int, b: int) -> bool:
    """`a < b` as unsigned numbers."""
@_safe
def shift_left(a: int, count: int) -> int:
    """Like the other two shifts, takes `count` modulo 64."""
@_safe
def shift_right(a: int, count: int) -> int: ...
@_safe
def shift_right_unsigned(a: int, count: int) -> int: ...
@_safe
def rotate_32(a: int, count: int) -> int:
    """The low half of `a`, rotated to the right."""
@_safe
def multiply_high(a: int, b: int) -> int:
    """The upper word of the unsigned product."""
@_reads
def divide_unsigned(a: int, b: int) -> int: ...
@_safe
def leading_zeros(a: int) -> int: ...
@_safe
def count_ones(a: int) -> int: ...
@_safe
def select(condition: bool, a: int, b: int) -> int: ...
@_safe
def select_float(condition: bool, a: float, b: float) -> float: ...

@_safe
def opaque(a: int) -> int:
    """`a`, hidden from the GPU's optimiser.

    NVVM for architectures before sm_100 runs `i = n; while 0 <= i <= n: i -= 1` only once. It
    cannot go wrong about a counter that it does not recognise, so users' counters go through this.
    """
@_safe
def widen(a: bool) -> int: ...
@_safe
def to_float(a: int) -> float: ...
@_safe
def unsigned_to_float(a: int) -> float: ...
@_reads
def to_int(a: float) -> int:
    """Truncate `a`, which must be in range."""
@_safe
def to_single(a: float) -> float:
    """The nearest 32-bit float."""
@_safe
def float_bits(a: float) -> int: ...
@_safe
def bits_float(a: int) -> float: ...

@_safe
def fabs(a: float) -> float: ...
@_safe
def floor(a: float) -> float: ...
@_safe
def ceil(a: float) -> float: ...
@_safe
def trunc(a: float) -> float: ...
@_safe
def rint(a: float) -> float: ...
@_safe
def sqrt(a: float) -> float: ...
@_safe
def copysign(a: float, b: float) -> float: ...
@_safe
def fused(a: float, b: float, c: float) -> float:
    """`a * b + c`, rounded once."""
@_reads
def fmod(a: float, b: float) -> float: ...

@_safe
def has_vectors() -> bool:
    """Whether the primitives from here to `move_memory` exist. They take any address."""
@_reads
def load_unaligned(address: int) -> int: ...
@_reads
def vector_equal(address: int, byte: int) -> int:
    """A bit for each of `VECTOR` bytes."""
@_reads
def vector_differences(a: int, b: int) -> int: ...
@_reads
def vector_among(address: int, ranges: int) -> int:
    """The same for four ranges, whose first and last bytes are those of the word."""
@_writes
def vector_copy(out: int, text: int) -> None: ...
@_writes
def vector_change_case(out: int, text: int, letter: int) -> None:
    """Copy, with the other case for the 26 letters from `letter` on."""
@_writes
def move_memory(out: int, source: int, size: int) -> None:
    """C's `memmove`."""

@_safe
def thread_index() -> int:
    """This thread's place in the grid. On the CPU, each piece is a grid of one thread."""
@_safe
def thread_count() -> int: ...
@_writes
def peek(address: int) -> int:
    """Load a word that another thread, or the host, may have changed."""
@_writes
def fetch_add(address: int, amount: int) -> int: ...
@_writes
def fetch_min(address: int, value: int) -> int: ...
@_safe
def is_gpu() -> bool: ...
@_safe
def shared_memory() -> int:
    """The address of 512 bytes that the threads of a GPU's block share."""
@_writes
def converge() -> None:
    """Wait for the rest of the warp. Threads that drift apart each cross the link alone."""
@_writes
def put_bit(address: int, row: int, rows: int, bit: bool) -> None:
    """Set a row's bit. Every row up to the next multiple of 32 must call this, in order."""
# fmt: on


def libm(name: str, arity: int = 1) -> Routine:
    """A function of the C maths library: the interpreter's on the CPU, libdevice on the GPU."""
    return Routine(f"libm.{name}", (float,) * arity, (float,), Effect.READS)


def host_function(arity: int) -> Routine:
    """A call of a C function of words, by its address. It exists on the CPU only."""
    return Routine(f"host {arity}", (int,) * (1 + arity), (int,), Effect.WRITES)


# These too exist on the CPU only. Their names begin with `libm.`, as do those of all operations
# whose last bits are the host's own.


def libm_single(name: str, arity: int = 1) -> Routine:
    """The same function for 32-bit floats, such as `expf` for `exp`."""
    return Routine(f"libm.single {name}f", (float,) * arity, (float,), Effect.READS)


def ufunc_item(bits: int, arity: int) -> Routine:
    """A ufunc's inner loop on one item. It takes the loop, its data, the steps and the operands."""
    parameters = (int,) * (2 + arity) + (float,) * arity
    return Routine(f"libm.item {bits} {arity}", parameters, (float,), Effect.READS)


def ufunc_loop(*counts: int) -> Routine:
    """The same on memory. After the data come so many addresses, dimensions and steps."""
    name = " ".join(["libm.loop", *map(str, counts)])
    return Routine(name, (int,) * (2 + sum(counts)), (), Effect.WRITES)


def c_function(count: int) -> Routine:
    """A C function, by its address, of so many words. The `int` that it returns is dropped."""
    return Routine(f"libm.function {count}", (int,) * (1 + count), (), Effect.WRITES)
