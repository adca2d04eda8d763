"""Small random functions of an int `n`, a float `x`, a string `s` and a list of ints `xs`."""

import random

EXPRESSIONS = {
    "I": [
        *(
            "{I} + {I}",
            "{I} - {I}",
            "{I} * {I}",
            "{I} // {I}",
            "{I} % {I}",
            "{I} & {I}",
            "{I} ^ {I}",
        ),
        *("{I} >> ({I} & 7)", "{I} << ({I} & 63)", "-{I}", "abs({I})", "min({I}, {I})", "int({F})"),
        *("len({S})", "len({L})", "{L}[{I}]", "sum({L})", "max({L}, default=0)", "{S}.find({S})"),
        *("int({S})", "{I} + {B}", "TABLE.get({S}, {I})", "helper({I}, k={I})", "round({F})"),
        *("sum(v * {I} for v in {L} if v > {I})", "{O} or {I}", "{O} + 1", "{I} if {B} else {I}"),
        *("({D} - {D}).days", "{D}.isocalendar()[1]", "{S}.count({S})", "len(set({L}))"),
        *("{C}.get({I}, 0)", "sum({C}.values())", "bisect([-4, 0, 3, 50], {F})", "{L}.index({I})"),
        *("sum(u * v for u, v in zip({L}, {L}))", "({I} * {I} + {I}) % 1000003"),
        *("digits({I}, {L})", "box.count", "box.add({I}).count", "(Box({I}) + box).count"),
        *("sum(doubled({L}))", "Box({I}, {S}).size"),
    ],
    "F": [
        *(
            "{F} + {F}",
            "{F} * {I}",
            "{F} - {F}",
            "{F} / {F}",
            "{I} / {I}",
            "{F} % {F}",
            "{F} // {I}",
        ),
        *("abs({F})", "max({F}, {F})", "round({F}, 2)", "float({I})", "{F} if {B} else {F}"),
        "{F} * RATE",
    ],
    "S": [
        *(
            "{S} + {S}",
            "{S}[{I}:]",
            "{S}[:{I}]",
            "{S}[{I}]",
            "{S}.upper()",
            "{S}.strip()",
            "str({I})",
        ),
        *("{S}.replace({S}, {S})", "'-'.join({S}.split())", "format({F}, '.1f')", "{S} or {S}"),
        *("''.join(e for e in {S} if e != {S})", "{S} if {B} else {S}"),
        *("{D}.strftime('%d %b %y')", "{S}.title()", "{S}.partition({S})[2]", "{S}.zfill({I} % 7)"),
        *("'%s:%03d' % ({S}, {I})", "max({S}.split(), key=len)", "{S}[::-1]"),
        *("tidy({S}) + tidy({S}) + tidy({S})", "box.label", "mirrored({S})"),
    ],
    "B": [
        *("{I} < {I}", "{F} >= {I}", "{S} == {S}", "{S} in {S}", "{I} in {L}", "not {I}"),
        *(
            "{B} and {B}",
            "{B} or {B}",
            "{O} is None",
            "0 <= {I} < {I}",
            "any(v < {I} for v in {L})",
        ),
        *("{S} in TABLE", "{L} == {L}", "{D} < {D}", "{I} in {C}", "{S}.isdigit()"),
        *("box is other", "box == Box({I})"),
    ],
    "L": [
        "[{I}, {I}]",
        "[v + {I} for v in {L}]",
        "{L}[{I}:]",
        "{L} + [{I}]",
        "list(range({I} % 5))",
        *("sorted({L}, key=abs)", "list(accumulate({L}))", "list(islice({L}, {I} % 3, None))"),
        *("[k for k, _ in groupby({L})]", "list({C})", "list(map(ord, {S}))"),
    ],
    "D": ["{D} + timedelta({I} % 999)", "date(2024, {I}, 28)", "max({D}, {D})"],
    "C": ["Counter({L})", "dict(zip({L}, {L}))", "dict.fromkeys({L}, {I})"],
    "O": ["{I} if {B} else None", "TABLE.get({S})"],
}
VARIABLES = {
    "I": ["n", "m"],
    "F": ["x", "y"],
    "S": ["s", "t"],
    "L": ["ys", "zs"],
    "O": ["o"],
    "B": ["b"],
    "D": ["d"],
    "C": ["c"],
}
CONSTANTS = {
    "I": ["0", "1", "3", "-2", "10", "2654435761"],
    "F": ["0.5", "-1.0", "1e10"],
    "S": ["''", "'a'", "'é '", "'12'"],
    "L": ["[]"],
    "O": ["None"],
    "B": ["True"],
    "D": ["date(2024, 2, 29)"],
    "C": ["{3: 7, 0: 1}"],
}
PREAMBLE = """
from bisect import bisect
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate, groupby, islice
TABLE = {"a": 1, "é ": -5, "12": 2**40}
RATE = 1.5
def helper(v, k=2):
    if v < 0:
        return k
    return v % 7 - k
def tidy(text):
    return "/".join(sorted(text.split())) or str(12 // len(text))
def digits(v, found):
    if v == 7:
        raise IndexError(v)
    return len(found) if -4 < v < 4 else v % 4 + digits(v // 4, found[1:])
def mirrored(text):
    return text and mirrored(text[1:]) + text[0]
def doubled(values):
    yield from values
    yield from (v % 5 for v in values)
@dataclass
class Box:
    count: int
    label: str = "box"
    def add(self, amount):
        self.count += amount
        return self
    def __add__(self, other):
        return Box(self.count + other.count, other.label)
    @property
    def size(self):
        return self.count // len(self.label)
def program(n, x, s, xs):
    m, y, t, ys, zs, o, b = 2, 0.25, "b", list(xs), [1], None, False
    d, c, box, other = date(1999, 12, 31), {n: 1}, Box(1), Box(2, s)
"""


class _Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def expression(self, kind, depth):
        if depth == 0 or self.rng.random() < 0.2:
            leaves = VARIABLES if self.rng.random() < 0.75 else CONSTANTS
            return f"({self.rng.choice(leaves[kind])})"
        first, *rest = self.rng.choice(EXPRESSIONS[kind]).split("{")
        parts = (self.expression(part[0], depth - 1) + part[2:] for part in rest)
        return f"({first}{''.join(parts)})"

    def result(self):
        return f"return {{'i': {self.expression('I', 1)}, 'f': y, 's': t, 'l': zs, 'o': o, 'd': d}}"

    def block(self, depth, in_loop=False):
        lines = []
        for _ in range(self.rng.randint(1, 3)):
            lines += self.statement(depth, in_loop)
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop):
        rng, test = self.rng, self.expression("B", 1)
        shape = rng.choice(
            ["set"] * 4
            + ["append", "store", "exit", "box"]
            + ["if", "for", "while", "try", "with", "match"] * (depth > 0)
        )
        if shape == "set":
            kind = rng.choice("IIIFSSLLOBDC")
            return [f"{rng.choice(VARIABLES[kind])} = {self.expression(kind, 2)}"]
        if shape == "append":
            return [f"if len(zs) < 9: zs.append({self.expression('I', 1)})"]
        if shape == "store":
            return [f"c[{self.expression('I', 0)}] = {self.expression('I', 1)}"]
        if shape == "box":
            made = f"Box({self.expression('I', 1)})"
            label = f"box.label = {self.expression('S', 1)}"
            return [rng.choice([f"box = {made}", "other = box", "box, other = other, box", label])]
        if shape == "with":
            return ["with suppress(LookupError, ValueError):", *self.block(depth - 1, in_loop)]
        if shape == "match":
            lines = [f"match {self.expression('L', 1)}:"]
            for pattern in ("[] | [0]", f"[m, *_] if {test}", "_"):
                lines += ["    " + line for line in (f"case {pattern}:", *self.block(0, in_loop))]
            return lines
        if shape == "exit":
            exits = [self.result(), "raise KeyError(n)", *["break", "continue"] * (2 * in_loop)]
            return [f"if {test}: {rng.choice(exits)}"]
        if shape == "if":
            return [
                f"if {test}:",
                *self.block(depth - 1, in_loop),
                "else:",
                *self.block(depth - 1, in_loop),
            ]
        if shape == "try":
            ending = rng.choice(
                ["except ArithmeticError:", "except (ValueError, IndexError):", "finally:"]
            )
            return ["try:", *self.block(depth - 1, in_loop), ending, *self.block(0)]
        if shape == "for":
            head = rng.choice(
                ["m in ys[:3]", "m, t in enumerate(s[:3])", "y in (0.5, RATE)", "m in range(n % 3)"]
            )
            return [
                f"for {head}:",
                *self.block(depth - 1, True),
                *["else:", *self.block(0)] * (rng.random() < 0.3),
            ]
        count = f"count{depth}"
        return [
            f"{count} = 0",
            f"while {count} < 3 and {test}:",
            f"    {count} += 1",
            *self.block(depth - 1, True),
        ]


def source(seed):
    writer = _Writer(seed)
    return PREAMBLE + "\n".join([*writer.block(2), *writer.block(1), f"    {writer.result()}"])


def rows(seed, count=200):
    rng = random.Random(seed)
    ints = [0, 1, -1, 2, 3, 7, -4, 100, 2**40, 2**63 - 1, -(2**63)]
    floats = [0.0, -0.0, 1.5, -2.25, 0.1, 1e18, float("inf"), float("nan")]
    texts = ["", "a", "12", " -3 ", "é ", "a b  c", "straße", "🙂a"]
    return [
        (*map(rng.choice, (ints, floats, texts)), rng.choices(ints[:8], k=rng.randint(0, 4)))
        for _ in range(count)
    ]
