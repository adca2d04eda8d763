"""A choice among many words as a trie, so that the machine does not try each in turn."""

from __future__ import annotations

from polars_gpu_udf.compiler.libraries.python.text.re.tree import Branch, Character, Sequence

MANY = 6  # options


def factored(options: tuple[Sequence, ...]) -> Branch:
    """The same choice, of few options. Those that cannot start alike may change places."""
    merged: list[Sequence] = []
    rests: dict[int, list[Sequence]] = {}  # by the set of their first character
    taken = 0
    for option in options:
        first = option[0].members if option and isinstance(option[0], Character) else None
        if first is None or (first not in rests and first & taken):
            merged, rests, taken = merged + _joined(rests), {}, 0
        if first is None:
            merged.append(option)
        else:
            rests.setdefault(first, []).append(option[1:])
            taken |= first
    return _halved(merged + _joined(rests))


def _joined(rests: dict[int, list[Sequence]]) -> list[Sequence]:
    return [
        (Character(first), *(each[0] if len(each) == 1 else [Branch(tuple(each))]))
        for first, each in rests.items()
    ]


def _halved(options: list[Sequence]) -> Branch:
    """The machine passes over a half in which no option can start with the next character."""
    if len(options) < MANY:
        return Branch(tuple(options))
    half = len(options) // 2
    return Branch(((_halved(options[:half]),), (_halved(options[half:]),)))
