"""Python's own types as kernels have them: their methods, operators and column layouts.

A stand-in takes the translator and symbolic values, and emits code. Where Python is certain to
raise, it calls `t.throw`. Where only the interpreter can tell, it calls `t.give_up`. What it cannot
do for any row is `Unsupported`. One that is `inlined` is ordinary Python instead, which never runs
in the interpreter; `kernel` gives it the few operations that Python lacks.
"""

import importlib
import pkgutil


def load() -> None:
    """Register every module here. Any column or constant may need any of them."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        # These register nothing, and NumPy is slow to import.
        if not module.name.startswith((f"{__name__}.collections.table", f"{__name__}.vectors.")):
            importlib.import_module(module.name)
