"""Seeded regular expressions over a small alphabet, so that they often match and backtrack."""

import itertools
import re
import warnings

LETTERS = "aaabbbc  1\nAéÉſK日😀"
SETS = [
    ".",
    r"\w",
    r"\W",
    r"\d",
    r"\s",
    r"\S",
    "[ab]",
    "[^a]",
    "[a-cé]",
    r"[^\W1]",
    "[k-t]",
    "[b😀]",
]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
REPEATS = ["*", "*", "+", "+", "?", "?", "{2}", "{1,2}", "{,2}", "{2,}", "{0}"]
WRAPPERS = ["(", "(", "(", "(?:", "(?:", "(?>", "(?=", "(?!", "(?i:", "(?s:", "(?a:"]
FLAGS = [0, 0, 0, re.I, re.M, re.S, re.A, re.I | re.A, re.I | re.M]


def _character(rng):
    return (
        re.escape(rng.choice(LETTERS[:7] * 3 + LETTERS))
        if rng.random() < 0.65
        else rng.choice(SETS)
    )


def _piece(rng, depth):
    roll = rng.random()
    if roll < 0.08:
        return rng.choice(ANCHORS)
    if roll < 0.11:
        return f"(?<{rng.choice('=!')}{rng.choice(['{}', '({})', '{}b']).format(_character(rng))})"
    if roll < 0.16:
        atom = rf"(?:\{rng.randint(1, 2)})"
    elif roll < 0.2:
        atom = f"(?({rng.randint(1, 2)}){_character(rng)}|{_character(rng) * rng.randint(0, 1)})"
    elif roll < 0.22:
        words = (_character(rng) + rng.choice("ab") * rng.randint(0, 2) for _ in range(10))
        atom = f"(?:{'|'.join(words)})"
    elif roll < 0.6 and depth:
        atom = f"{rng.choice(WRAPPERS)}{_alternatives(rng, depth - 1)})"
    else:
        atom = _character(rng)
    return atom + (rng.choice(REPEATS) + rng.choice(["", "", "", "?", "+"])) * (rng.random() < 0.5)


def _alternatives(rng, depth):
    lengths = (rng.choice([0, 1, 1, 2, 2, 2, 3]) for _ in range(rng.choice([1, 1, 1, 2, 2, 3])))
    return "|".join("".join(_piece(rng, depth) for _ in range(length)) for length in lengths)


def patterns(rng):
    """Compiled patterns, without end."""
    while True:
        source = _alternatives(rng, 3)
        try:
            with warnings.catch_warnings(action="error"):
                pattern = re.compile(source, rng.choice(FLAGS))
        except (re.error, Warning):
            continue
        if 3 < len(source) < 70:
            yield pattern


def texts(rng, count):
    """All short texts of `a` and `b`, and so many others."""
    short = ["".join(t) for size in range(5) for t in itertools.product("ab", repeat=size)]
    alphabets = (rng.choice([LETTERS, "ab", "abc ", "aAé\n"]) for _ in range(count))
    return short + ["".join(rng.choices(letters, k=rng.randrange(10))) for letters in alphabets]
