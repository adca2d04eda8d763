"""Running a pattern from a table, for those that would take too long to compile as code.

An instruction is five words: its operation, and the operands `a` to `d`. Tables and jumps are
offsets from the constants and from the program, and registers are offsets into scratch space. A
stack follows the registers. An entry of three words is a choice (where to go on, `at` and `spare`),
or what undoes the change of a register (its offset inverted, and its old value).
"""

from polars_gpu_udf.compiler.runtime.core.primitives import load, opaque, peek, store
from polars_gpu_udf.compiler.runtime.core.routines import noinline, writes
from polars_gpu_udf.compiler.runtime.strings.regex import back, is_at, pass_again, size_in, take
from polars_gpu_udf.compiler.runtime.strings.text import previous

TAKE = 0  # from `b` to `c` characters of the set `a`. Those past `b` are `spare`
GIVE_BACK = 1  # offer to do without a spare character
TAKE_LATER = 2  # offer to take another of the set `a`, up to `b` of them
SPLIT = 3  # offer to go on at `d`, or do so at once if the next character is not in the set `a`
JUMP = 4  # to `d`
LOOP, LAZY_LOOP = 5, 6  # `a` counts from `b` to `c` turns, the next register has the last's start
PUT, MARK, HEIGHT = 7, 8, 9  # set register `a` to register `b` plus `c`, to `at`, or to the stack
CUT = 10  # forget the choices above the height in register `a`
RETURN = 11  # to the address in register `a`
BACK = 12  # by `a` characters
ANCHOR = 13  # see `regex.is_at`
AGAIN = 14  # the text of the group whose registers start at `a`; see `regex.pass_again`
UNLESS = 15  # jump to `d` unless register `a` is set
ACCEPT = 16

SIZE, _ENTRY = 40, 24
FAILED, TOO_LONG, NO_CAPACITY, CANCELLED = -1, -2, -3, -4
POLL_INTERVAL = 2**10  # steps between two looks for a Ctrl-C, after which each row takes this many


@writes
def push(stack: int, first: int, second: int, third: int) -> int:
    store(stack, first)
    store(stack + 8, second)
    store(stack + 16, third)
    return stack + _ENTRY


@writes
def cut(kept: int, stack: int) -> int:
    entry = kept
    while entry < stack:
        if load(entry) < 0:
            kept = push(kept, load(entry), load(entry + 8), 0)
        entry += _ENTRY
    return kept


@noinline
@writes
def run(
    constants: int,
    program: int,
    registers: int,
    floor: int,
    limit: int,
    begin: int,
    end: int,
    at: int,
    refused_end: int,
    budget: int,
    cancel: int,
) -> tuple[int, int]:
    """Returns the end of the match, or why there is none, and the steps that were taken."""
    here, stack, spare, steps, alarm = 0, floor, 0, 0, POLL_INTERVAL
    while True:
        steps += 1
        if steps > alarm:
            if steps > budget or peek(cancel) != 0:
                return TOO_LONG if steps > budget else CANCELLED, steps
            alarm = steps + POLL_INTERVAL
        if stack + _ENTRY > limit:
            return NO_CAPACITY, steps
        words = program + here
        operation, a, b = load(words), load(words + 8), load(words + 16)
        here += SIZE
        if operation == TAKE:
            at, taken = take(constants + a, at, end, load(words + 24))
            at, spare, steps = at if taken >= b else FAILED, taken - b, steps + taken
        elif operation == SPLIT:
            if at < end and size_in(constants + a, at) == 0:
                here = load(words + 32)
            else:
                stack = push(stack, load(words + 32), at, 0)
        elif operation == GIVE_BACK:
            if spare > 0:
                stack = push(stack, here - SIZE, previous(at), spare - 1)
        elif operation == TAKE_LATER:
            size = size_in(constants + a, at) if at < end and spare != b else 0
            if size != 0:
                stack = push(stack, here - SIZE, at + size, spare + 1)
        elif operation == JUMP:
            here = load(words + 32)
        elif operation <= LAZY_LOOP:
            count, after = load(registers + a), load(words + 32)
            if count == load(words + 24) or (count > b and at == load(registers + a + 8)):
                here = after
            elif count >= b:
                stack = push(stack, after if operation == LOOP else here, at, 0)
                here = here if operation == LOOP else after
        elif operation <= HEIGHT:
            stack = push(stack, -1 - a, load(registers + a), 0)
            value = at if operation == MARK else stack
            store(
                registers + a, load(registers + b) + load(words + 24) if operation == PUT else value
            )
        elif operation == CUT:
            stack = cut(load(registers + a), stack)
        elif operation == RETURN:
            at = load(registers + a)
        elif operation == BACK:
            at = back(at, begin, a)
        elif operation == ANCHOR:
            at = at if is_at(a, constants + b, at, begin, end) else FAILED
        elif operation == AGAIN:
            start, stop = load(registers + a), load(registers + a + 8)
            steps += stop - start
            at = pass_again(start, stop, at, end, constants + b if b >= 0 else 0)
        elif operation == UNLESS:
            here = load(words + 32) if load(registers + a) == FAILED else here
        elif at != refused_end:
            return at, steps
        else:
            at = FAILED

        while at == FAILED:
            if stack == floor:
                return FAILED, steps
            stack = opaque(stack - _ENTRY)
            here = load(stack)
            if here < 0:
                store(registers - 1 - here, load(stack + 8))
            else:
                at, spare = load(stack + 8), load(stack + 16)
