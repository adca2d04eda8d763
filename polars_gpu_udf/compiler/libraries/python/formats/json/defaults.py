"""The encoder and the decoder that `json` keeps for calls without options."""

from __future__ import annotations

import json
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import patched


def _options(coder: Any) -> dict[str, Any]:
    """Without a decoder's scanner, which is made anew for each."""
    return {name: value for name, value in vars(coder).items() if name not in ("scan_once", "memo")}


def _is_usual(name: str) -> bool:
    usual = json.JSONEncoder() if name == "_default_encoder" else json.JSONDecoder()
    return _options(getattr(json, name)) == _options(usual)


def rely_on(t: Translator, name: str) -> None:
    if not t.reads.get(_is_usual, name):
        raise patched(f"json.{name}")
