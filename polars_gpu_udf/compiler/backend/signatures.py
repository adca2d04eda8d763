"""Checking external functions against their declared types, which the linker does not do."""

import re

from polars_gpu_udf.compiler.ir.externals import DeviceCode
from polars_gpu_udf.errors import CompileError

_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long long"}
_SPELLINGS = {"b": "bool", "f32": "float", "f64": "double"}
_SPELLINGS |= {f"i{bits}": f"signed {name}" for bits, name in _INTEGERS.items()}
_SPELLINGS |= {f"u{bits}": f"unsigned {name}" for bits, name in _INTEGERS.items()}

# Types compare by size and kind, so that `long` passes for `long long`.
CHECKS = """
namespace gpu_udf_check {
template <class T> struct plain { using type = T; };
template <> struct plain<char> { using type = signed char; };
template <> struct plain<long> { using type = long long; };
template <> struct plain<unsigned long> { using type = unsigned long long; };
template <class... T> struct types {};
template <class R, class... A>
__device__ types<typename plain<R>::type, typename plain<A>::type...> of(R (*)(A...));
template <class A, class B> struct same { static constexpr bool value = false; };
template <class A> struct same<A, A> { static constexpr bool value = true; };
}
"""


def c_signature(code: DeviceCode) -> str:
    parameters = ", ".join(_SPELLINGS[c] for c in code.parameters)
    return f"{_SPELLINGS[code.result]} {code.name}({parameters})"


def wrapper(code: DeviceCode) -> str:
    """C++ that asserts the function's signature, and exports it under an unmangled name."""
    result, *parameters = (_SPELLINGS[c] for c in (code.result, *code.parameters))
    declared = ", ".join(f"{type_} a{index}" for index, type_ in enumerate(parameters))
    passed = ", ".join(f"a{index}" for index in range(len(parameters)))
    return f"""
static_assert(gpu_udf_check::same<decltype(gpu_udf_check::of({code.name})),
                                  gpu_udf_check::types<{", ".join([result, *parameters])}>>::value,
              "the dtypes given to gu.external mean the signature {c_signature(code)}");
extern "C" __device__ {result} {code.symbol}({declared}) {{ return {code.name}({passed}); }}
"""


def _widths(declarations: str) -> list[int]:
    """The bits of each parameter. PTX widens narrow ones to 32."""
    found = re.findall(r"\.[bsuf](\d+)\b[^,\[]*(?:\[(\d+)\])?", declarations)
    return [max(int(bits) * int(count or 1), 32) for bits, count in found]


def check_ptx(code: DeviceCode, ptx: bytes) -> None:
    """Compare the number and widths of the parameters, if this PTX declares the function."""
    text = re.sub(r"//[^\n]*|/\*.*?\*/", "", ptx.decode(errors="replace"), flags=re.DOTALL)
    header = rf"\.func\s*(?:\(([^()]*)\))?\s*{re.escape(code.name)}(?![\w$])\s*(?:\(([^()]*)\))?"
    if (found := re.search(header, text)) is None:
        return  # the linker will say that it is missing
    result, *parameters = (max(int(c[1:] or 8), 32) for c in (code.result, *code.parameters))
    wanted = ([result], parameters) if code.convention == "c" else ([32], [64, *parameters])
    actual = _widths(found[1] or ""), _widths(found[2] or "")
    if actual != wanted:
        raise CompileError(
            f"`{code.name}` in the PTX takes parameters of {actual[1]} bits and returns "
            f"{actual[0]}, but its declared signature, {c_signature(code)}, needs {wanted[1]} "
            f"and {wanted[0]}"
        )
