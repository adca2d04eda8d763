"""Parts of a kernel under construction: which variables cross their edges, and cutting one out.

A region is all that its entry block leads to so far. Its own variables are those whose serial
number is at least `first`; older ones belong to the code around it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from polars_gpu_udf.compiler.ir import passes
from polars_gpu_udf.compiler.ir.code import Block, Builder, Function, Guard, Op, Operand, Var
from polars_gpu_udf.compiler.ir.passes import reverse_postorder
from polars_gpu_udf.compiler.runtime.core.routines import Effect


def _variables(operands: Iterable[Operand | None]) -> set[Var]:
    return {operand for operand in operands if isinstance(operand, Var)}


def in_order(variables: Iterable[Var]) -> list[Var]:
    return sorted(variables, key=lambda var: var.serial)


def live_variables(entry: Block) -> dict[Block, set[Var]]:
    """For each block, the variables that may be read from there on before they are set."""
    blocks = reverse_postorder(entry, Block.successors)
    live: dict[Block, set[Var]] = {block: set() for block in blocks}
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            needed = _variables([block.condition]).union(*(live[b] for b in block.targets))
            for step in reversed(block.steps):
                if isinstance(step, Guard):
                    needed |= {step.condition, *live[step.target]}
                else:
                    needed.difference_update(step.results)
                    needed |= _variables(step.args)
            changed |= needed != live[block]
            live[block] = needed
    return live


def _redirect(entry: Block, exits: Mapping[Block, Block]) -> list[Block]:
    """Lead the ways out of a region elsewhere. Returns the `exits` that it had."""
    blocks = reverse_postorder(entry, lambda block: () if block in exits else block.successors())
    for block in set(blocks).difference(exits):
        block.targets = tuple(exits.get(target, target) for target in block.targets)
        for step in block.steps:
            if isinstance(step, Guard):
                step.target = exits.get(step.target, step.target)
    return [block for block in exits if block in blocks]


def outline(
    builder: Builder,
    name: str,
    entry: Block,
    first: int,
    results: Sequence[Operand] | None,
    exits: Sequence[Block],
) -> tuple[Function, dict[int, Block]]:
    """Make a function of a region that ends in the current block, or nowhere if `results` is None.

    It returns a status, the `results`, and then the outer variables that it sets. The status is
    zero, or a key of the exits that are returned too, to which the caller must go.
    """
    status, end = Var(builder, int), Block()
    outputs = [status]
    if results is not None:
        outputs += [builder.variable(operand) for operand in results]
        builder.assign(status, 0)
        builder.jump(end)
    stubs = {block: Block(reruns_row=block.reruns_row) for block in exits}
    taken = dict(enumerate(_redirect(entry, stubs), 1))
    for number, block in taken.items():
        builder.block = stubs[block]
        builder.assign(status, number)
        builder.jump(end)

    def operations(blocks: list[Block]) -> list[Op]:
        return [step for block in blocks for step in block.steps if isinstance(step, Op)]

    every = operations(reverse_postorder(entry, Block.successors))
    changed = in_order({var for op in every for var in op.results if var.serial < first})
    outputs += changed
    blocks, _ = passes.tidy(builder, entry, outputs)
    read = _variables(operand for op in operations(blocks) for operand in op.args)
    read |= _variables(block.condition for block in blocks)
    inputs = in_order({var for var in read if var.serial < first}.union(changed))
    takes, gives = (tuple(var.type for var in variables) for variables in (inputs, outputs))
    function = Function(
        name, takes, gives, Effect.WRITES, blocks=blocks, inputs=inputs, outputs=outputs
    )
    return function, taken
