"""The ways in which translating a piece of code can stop."""

import linecache


class Unsupported(Exception):
    """The function uses something that does not compile. The message names the construct."""

    def __init__(self, construct: str) -> None:
        super().__init__(construct)
        self.construct = construct
        self.places: list[tuple[str, int]] = []  # files and lines, innermost first

    @property
    def place(self) -> str:
        """Where in the user's own code, rather than in a library that it calls."""
        own = [place for place in self.places if "site-packages" not in place[0]]
        for file, line in own or self.places:
            source = linecache.getline(file, line).strip()
            return f" at {file}:{line}" + (f" (`{source}`)" if source else "")
        return ""

    def __str__(self) -> str:
        return f"{self.construct} is not supported{self.place and ','}{self.place}"


class NeedsSeries(Unsupported):
    """The function treats a list as the Series that `map_elements` would have passed."""


class Ambiguous(Unsupported):
    """The function means one thing for a list and another for a Series, so it must not run."""


class Dead(Exception):
    """Control never gets past this point, as after a `raise`."""


class Restart(Exception):
    """An assumption turned out too narrow. The hints now know better."""
