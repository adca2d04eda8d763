"""Tidying a kernel before the compiler sees it, and the text that identifies it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from polars_gpu_udf.compiler.ir.code import Block, Builder, Guard, Kernel, Op, Operand, Var
from polars_gpu_udf.compiler.runtime.core.routines import Effect

Node = TypeVar("Node")
_MAX_ARM = 10


def reverse_postorder(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The reachable nodes, each before its successors except along a loop's back edge."""
    seen, order = {entry}, []
    stack = [(entry, iter(successors(entry)))]
    while stack:
        node, pending = stack[-1]
        for following in pending:
            if following not in seen:
                seen.add(following)
                stack.append((following, iter(successors(following))))
                break
        else:
            order.append(node)
            stack.pop()
    return order[::-1]


def finish(builder: Builder) -> Kernel:
    blocks, live = tidy(builder, builder.entry)
    return Kernel(blocks, {i: var for i, var in sorted(builder.slots.items()) if var in live})


def tidy(
    builder: Builder, entry: Block, results: Iterable[Var] = ()
) -> tuple[list[Block], set[Var]]:
    """A body without its dead parts, and with plain branches for its guards. Also what it uses."""
    blocks = reverse_postorder(entry, Block.successors)
    if sum(not block.targets for block in blocks) != 1:  # the kernel would end in mid-row
        raise AssertionError("a path through the function was never finished")
    live = _drop_dead_steps(blocks, results)
    _join_chains(blocks)
    _choose_without_branching(builder, entry)
    _join_chains(reverse_postorder(entry, Block.successors))
    for block in reverse_postorder(entry, Block.successors):
        _lower_guards(builder, block)
    return reverse_postorder(entry, Block.successors), live


def used(builder: Builder) -> set[Var]:
    """The variables that the code so far cannot do without."""
    return _live(reverse_postorder(builder.entry, Block.successors), ())


def _live(blocks: list[Block], results: Iterable[Var]) -> set[Var]:
    needs: dict[Var, list[Operand]] = defaultdict(list)
    pending: list[Operand | None] = [*results, *(block.condition for block in blocks)]
    for step in (step for block in blocks for step in block.steps):
        inputs = (step.condition,) if isinstance(step, Guard) else step.args
        if (owners := _owners(step)) is None:
            pending += inputs
        for owner in owners or ():
            needs[owner] += inputs
    live: set[Var] = set()
    while pending:
        if isinstance(operand := pending.pop(), Var) and operand not in live:
            live.add(operand)
            pending += needs[operand]
    return live


def _drop_dead_steps(blocks: list[Block], results: Iterable[Var]) -> set[Var]:
    live = _live(blocks, results)
    for block in blocks:
        block.steps = [s for s in block.steps if (o := _owners(s)) is None or live.intersection(o)]
    return live


def _owners(step: Op | Guard) -> tuple[Var, ...] | None:
    """The variables for whose sake a step exists, or None if it is needed regardless."""
    if isinstance(step, Guard):
        return step.protects or None
    return None if step.effect is Effect.WRITES else step.results


def _join_chains(blocks: list[Block]) -> None:
    def past_empty(block: Block) -> Block:
        while not block.steps and len(block.targets) == 1:
            block = block.targets[0]
        return block

    for block in blocks:
        block.targets = tuple(map(past_empty, block.targets))
    blocks = reverse_postorder(blocks[0], Block.successors)
    entries = Counter(target for block in blocks for target in block.successors())
    for block in blocks:
        while len(block.targets) == 1 and entries[following := block.targets[0]] == 1:
            block.steps += following.steps
            block.condition, block.targets = following.condition, following.targets
            following.targets = ()


def _as_arm(block: Block) -> tuple[list[Op | Guard], dict[Var, Operand]] | None:
    """A short, harmless block as its work and then the variables that it sets."""
    copies = [step for step in block.steps if isinstance(step, Op) and step.action is None]
    work, sets = block.steps[: -len(copies)], {op.results[0]: op.args[0] for op in copies}
    harmless = all(
        s.target.reruns_row if isinstance(s, Guard) else s.action and s.effect is Effect.NONE
        for s in work
    )
    independent = not any(isinstance(operand, Var) and operand in sets for operand in sets.values())
    short = copies and len(block.steps) <= _MAX_ARM and len(block.targets) == 1
    return (work, sets) if short and harmless and independent else None


def _choose_without_branching(builder: Builder, entry: Block) -> None:
    """Compute both sides of `a if c else b`. LLVM cannot, since the checks would get in its way."""
    blocks = reverse_postorder(entry, Block.successors)
    entries = Counter(target for block in blocks for target in block.successors())
    for block in blocks:
        if block.condition is None or any(entries[arm] > 1 for arm in block.targets):
            continue
        condition, (yes, no) = block.condition, block.targets
        first, second = _as_arm(yes), _as_arm(no)
        if not (first and second and yes.targets == no.targets and set(first[1]) == set(second[1])):
            continue
        builder.block, block.condition, block.targets = block, None, yes.targets
        for (work, _), taken in ((first, condition), (second, builder.not_(condition))):
            for step in work:
                guarded = isinstance(step, Guard) and Guard(step.condition & taken, step.target)
                block.steps.append(guarded or step)
        chosen = [
            (var, builder.select(condition, a, second[1][var])) for var, a in first[1].items()
        ]
        for var, operand in chosen:
            builder.assign(var, operand)


def _lower_guards(builder: Builder, block: Block) -> None:
    """Turn guards into branches, with one branch for a run of reruns between harmless steps."""
    steps, condition, targets = block.steps, block.condition, block.targets
    block.steps, builder.block = [], block
    waiting: Guard | None = None

    def settle() -> None:
        nonlocal waiting
        if waiting is not None:
            _, passed = builder.branch(waiting.condition)
            builder.block.targets = (waiting.target, passed)
            builder.block, waiting = passed, None

    for step in steps:
        if isinstance(step, Op):
            if step.effect is not Effect.NONE or step.action is None:
                settle()
            builder.block.steps.append(step)
        elif waiting is not None and waiting.target is step.target and step.target.reruns_row:
            waiting = Guard(waiting.condition | step.condition, step.target)
        else:
            settle()
            waiting = step
    settle()
    builder.block.condition, builder.block.targets = condition, targets


def listing(kernel: Kernel) -> str:
    """The whole kernel as text. Kernels with equal listings compile to the same code."""
    names = {var: f"slot{index}" for index, var in kernel.slots.items()}

    def show(operands: Iterable[Operand]) -> str:
        return ", ".join(
            names.setdefault(a, f"{a.type.__name__[0]}{len(names)}")
            if isinstance(a, Var)
            else repr(a)
            for a in operands
        )

    def body(blocks: Sequence[Block]) -> Iterator[str]:
        labels = {block: f"b{index}" for index, block in enumerate(blocks)}
        for block in blocks:
            yield f"{labels[block]}:"
            for op in block.steps:
                assert isinstance(op, Op)
                name = op.action.name if op.action else ""
                yield f"  {show(op.results)} = {name}({show(op.args)})"
            test = "" if block.condition is None else f" if {show([block.condition])}"
            yield f"  goto {' else '.join(labels[target] for target in block.targets)}{test}"

    lines = list(body(kernel.blocks))
    for function in kernel.functions:
        lines.append(f"{function.name}({show(function.inputs)}) gives {show(function.outputs)}")
        lines += body(function.blocks)
    return "\n".join(lines)
