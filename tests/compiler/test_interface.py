"""What mypy cannot check about the interface of types and libraries."""

import inspect

from polars_gpu_udf.compiler import translation  # noqa: F401
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.stand_ins import registry


def test_each_operation_of_kernel_has_a_stand_in_with_its_parameters():
    declared = dict(inspect.getmembers(kernel, inspect.isfunction))
    served = {n: list(registry.FUNCTIONS[f].signature.parameters)[1:] for n, f in declared.items()}
    assert served and served == {
        n: list(inspect.signature(f).parameters) for n, f in declared.items()
    }
