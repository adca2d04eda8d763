"""A typed question that the compiler asks of classes. `interface.hooks` lists them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

from polars_gpu_udf.compiler.stand_ins import origins, registry

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """For each class that answers it, a function that takes `P` and gives `R`."""

    def __init__(self) -> None:
        self._by_class: dict[type, Callable[P, R]] = {}

    def register(self, classes: registry.Classes) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """A decorator. What is registered for `object` serves each class that has nothing else."""

        def add(implementation: Callable[P, R]) -> Callable[P, R]:
            self._by_class.update(dict.fromkeys(registry.each_of(classes), implementation))
            registry.SERVED.update(set(registry.each_of(classes)) - {object})
            return implementation

        return add

    def __getitem__(self, cls: type) -> Callable[P, R]:
        """For a class that is known to have it."""
        return self._by_class[cls]

    def get(self, cls: type) -> Callable[P, R] | None:
        """For exactly this class."""
        origins.load_for(cls)
        return self._by_class.get(cls)

    def find(self, cls: type) -> tuple[type, Callable[P, R]] | None:
        """The nearest base that has it, itself or by `reads_like`, and what that has."""
        for base in cls.__mro__:
            if found := self.get(base) or self._by_class.get(
                registry.model_for(base, self) or base
            ):
                return base, found
        return None
