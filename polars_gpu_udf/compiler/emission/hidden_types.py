"""Powers whose type a kernel lacks: `2 ** -1` is a float, and `(-1.0) ** 0.5` is complex.

Such a row runs again, so translation never enters a branch that only this type would take. That is
harmless unless the branch changes something which compiled rows read.
"""

from __future__ import annotations

from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import OUR_FOLDER, Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


def note_power(t: Translator) -> None:
    t.outputs.hides_a_type = True


def note_test(t: Translator, value: Value) -> None:
    """The code asks for this value's type."""
    is_number = value.cls in (int, float) and not kinds.is_known(value)
    is_ours = t.in_stand_in or not t.callers or t.callers[-1][0].co_filename.startswith(OUR_FOLDER)
    if is_number and not is_ours:
        t.outputs.final_checks[_check] = _check


def _check(t: Translator) -> None:
    if t.outputs.hides_a_type and changes.has_state(t.reads.objects[0]):
        raise Unsupported(
            "asking for the type of a power in a function with state", Reason.OUTSIDE_CHANGE
        )
