"""`ast.literal_eval`, of text that is JSON but for its quotes and its three constants."""

from __future__ import annotations

import ast
import json
from typing import Any

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function


def _between_strings(part: Any) -> Any:
    """Numbers and punctuation mean the same in both, wherever JSON takes them."""
    rest = part.replace("True", "").replace("False", "").replace("None", "")
    if rest.strip("[]{},: 0123456789.eE+-"):
        kernel.give_up()
    return part.replace("True", "true").replace("False", "false").replace("None", "null")


def _as_json(text: Any) -> Any:
    result, outside, quote, is_escaped = "", "", "", False
    for character in text:
        if not quote and character not in "'\"":
            outside += character
        elif not quote:
            result, outside, quote = result + _between_strings(outside) + '"', "", character
        elif is_escaped:
            if character not in "'\"\\nrt":
                kernel.give_up()
            result += "'" if character == "'" else "\\" + character
            is_escaped = False
        elif character == "\\":
            is_escaped = True
        elif character == quote:
            result, quote = result + '"', ""
        else:
            result += '\\"' if character == '"' else character
    return result + _between_strings(outside)


@function(ast.literal_eval, inlined=True, folds=False)
def literal_eval(node_or_string: Any) -> Any:
    """The interpreter reads all other text, and finds the errors."""
    if isinstance(node_or_string, str):
        try:
            return json.loads(_as_json(node_or_string))
        except ValueError:
            pass
    kernel.give_up()
