"""The ways in which translating a piece of code can stop."""

import linecache
import re
from dataclasses import dataclass
from typing import Any

# What to write instead, by the first pattern that a construct matches
_ADVICE = {
    r"^calling `(print|_?io\.open|input|logging\.|warnings\.)": "do that outside the query",
    r"^calling `(random|secrets|uuid|time|os|numpy\.random)\.|`Random\.|\.(now|today)`": (
        "work the value out before the query, and capture it or pass it as a column"
    ),
    r"^changing (a global|the captured|an attribute)|did not make": (
        "change a local copy and return what you need, since rows share nothing that changes"
    ),
    r"^recursion": "write it as a loop, with a list for a stack",
    r"^importing": "import it at the top of the module",
    r"^the undefined name": "define it before the query runs",
    r"not a constant|not constants": "write it out, or capture it from outside the function",
    r"of unknown length": "index the items, or loop over them",
    r"set's order": "loop over `sorted(...)` of it",
    r"iterator": "keep the items in a list",
    r"^a `with` block": "move the `with` block outside the function",
    r"^defining a class": "define the class outside the function",
    r"^a column of dtype|a \w+.* field": "cast the column to a number, a string or a date first",
    r"^returning|mix of results": "return numbers, strings, dates, lists or dicts, of one type",
    r"more than|keeps growing|this deeply": "split the work over several calls of `map`",
    r"arguments that do not match": "check the number and the names of the arguments",
    r"^calling `": "write it as a Python function, or work its result out in a column first",
}
_GENERAL_ADVICE = 'say it with what is listed under "What compiles" in the manual'


@dataclass(frozen=True)
class Blocker:
    """One thing that keeps a function from compiling, and what to write instead."""

    construct: str
    filename: str | None
    lineno: int | None
    hint: str

    @property
    def place(self) -> str:
        if self.filename is None or self.lineno is None:
            return ""
        source = linecache.getline(self.filename, self.lineno).strip()
        return f" at {self.filename}:{self.lineno}" + (f" (`{source}`)" if source else "")

    def __str__(self) -> str:
        return f"{self.construct} is not supported{self.place and ','}{self.place}"


class Unsupported(Exception):
    """The function uses something that does not compile. The message names the construct."""

    def __init__(self, construct: str, hint: str | None = None) -> None:
        super().__init__(construct)
        self.construct, self.hint = construct, hint
        self.places: list[tuple[str, int]] = []  # files and lines, innermost first
        self.others: list[Blocker] = []  # what translation found when it went on past this
        self.return_dtype: Any = None  # the result's, if nothing that was refused bears on it

    @property
    def blocker(self) -> Blocker:
        """It is placed in the user's own code, rather than in a library that this calls."""
        own = [place for place in self.places if "site-packages" not in place[0]]
        filename, lineno = next(iter(own or self.places), (None, None))
        advice = (hint for pattern, hint in _ADVICE.items() if re.search(pattern, self.construct))
        return Blocker(self.construct, filename, lineno, self.hint or next(advice, _GENERAL_ADVICE))

    @property
    def blockers(self) -> list[Blocker]:
        """All that keeps the function from compiling, with this first."""
        return list(dict.fromkeys([self.blocker, *self.others]))

    @property
    def place(self) -> str:
        return self.blocker.place

    def __str__(self) -> str:
        return str(self.blocker)


class NoStandIn(Unsupported):
    """A function or an attribute does not compile, whatever its arguments are."""


class NotConstant(Unsupported):
    """An argument must be known now. It may be one of a few constants, each of which would do."""


class NeedsDtype(Unsupported):
    """All else compiles, but only the data can tell the dtype of the result."""

    def __init__(self, construct: str = "a result whose type depends on the data") -> None:
        super().__init__(construct, "pass `return_dtype`")


class TooLarge(Unsupported):
    """Translation has met a limit, so it does not look for more that does not compile."""


class Dead(Exception):
    """Control never gets past this point, as after a `raise`."""


class Restart(Exception):
    """An assumption turned out too narrow. The hints now know better."""


def patched(name: str) -> Unsupported:
    return Unsupported(
        f"a library whose `{name}` has been replaced",
        "undo the patch, or put the change in a function of your own",
    )
