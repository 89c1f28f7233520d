"""Converts between dtypes and the library's layouts, and marks arguments. NumPy is imported only when it is needed."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import expect

if TYPE_CHECKING:
    import numpy

BOOL, CHAR, SIGNED, UNSIGNED, FLOAT, BFLOAT16, POINTER, STRUCT, EMPTY, RAW = range(1, 11)
FP8_E4M3, FP8_E5M2 = 14, 15
_COMPLEX = -1

_DLPACK_KINDS = {0: SIGNED, 1: UNSIGNED, 2: FLOAT, 4: BFLOAT16, 5: _COMPLEX, 6: BOOL, 10: FP8_E4M3, 12: FP8_E5M2}
_NUMPY_KINDS = {"b": BOOL, "i": SIGNED, "u": UNSIGNED, "f": FLOAT, "c": _COMPLEX}
_ML_KINDS = {"bfloat16": BFLOAT16, "float8_e4m3fn": FP8_E4M3, "float8_e5m2": FP8_E5M2}
_COMPLEX_NAMES = {8: "std::complex<float>", 16: "std::complex<double>"}


class Layout(NamedTuple):
    """A kjit_layout."""

    name: str | None
    offset: int
    kind: int
    size: int
    length: int = 0
    members: Sequence[Any] = ()  # The extension takes a list, and gives a tuple.


def _number(kind: int | None, size: int, what: str) -> Layout:
    if kind == _COMPLEX:
        return Layout(None, 0, STRUCT, size, 0, [_number(FLOAT, size // 2, what)._replace(length=2)])
    if kind is None or not size or (kind == FLOAT and size not in (2, 4, 8)):
        raise TypeError(f"CUDA has no type for {what}; view it as integers")
    return Layout(None, 0, kind, size)


def _layout_of(dtype: "numpy.dtype[Any]") -> Layout:
    if dtype.subdtype:
        element = _layout_of(dtype.subdtype[0])
        return element._replace(length=math.prod(dtype.subdtype[1]) * (element.length or 1))
    if dtype.fields is not None:
        fields = [(name, *dtype.fields[name][:2]) for name in dtype.names or ()]
        members = [_layout_of(kind)._replace(name=name, offset=at) for name, kind, at in fields if kind.itemsize]
        return Layout(None, 0, STRUCT, dtype.itemsize, 0, sorted(members, key=lambda it: it.offset))
    if not dtype.isnative:
        raise TypeError(f"the dtype {dtype} has the other byte order")
    if dtype.type.__module__ != "numpy":
        return _number(_ML_KINDS.get(dtype.name), dtype.itemsize, f"the dtype {dtype}")
    if dtype.kind in "SV" and dtype.itemsize:
        member = Layout(None, 0, CHAR if dtype.kind == "S" else RAW, 1, dtype.itemsize)
        return Layout(None, 0, STRUCT, dtype.itemsize, 0, [member])
    return _number(_NUMPY_KINDS.get(dtype.kind), dtype.itemsize, f"the dtype {dtype}")


def element_of(key: Any) -> tuple[Layout, str | None]:
    """The layout of a NumPy dtype, or of DLPack's as one number, and the device's name for it if it needs one."""
    if isinstance(key, int):
        code, bits, lanes = key & 255, key >> 8 & 255, key >> 16
        kind = _DLPACK_KINDS.get(code) if lanes == 1 and bits % 8 == 0 else None
        layout, is_complex = _number(kind, bits // 8, f"DLPack's code {code} with {bits} bits"), kind == _COMPLEX
    else:
        layout, is_complex = _layout_of(key), key.kind == "c"
    return layout, _COMPLEX_NAMES.get(layout.size) if is_complex else None


def dtype_of(layout: Layout) -> "numpy.dtype[Any]":
    """The dtype of one element. What kjit cannot see into is plain bytes."""
    import numpy

    if layout.members:
        members = [Layout(*it) for it in layout.members]
        formats = [(dtype_of(it), it.length) if it.length else dtype_of(it) for it in members]
        fields = {"names": [it.name for it in members], "offsets": [it.offset for it in members]}
        described: Any = fields | {"formats": formats, "itemsize": layout.size}
        return numpy.dtype(described)  # type: ignore[no-any-return]
    for name, kind in _ML_KINDS.items():
        if kind == layout.kind:
            import ml_dtypes

            return numpy.dtype(getattr(ml_dtypes, name))  # type: ignore[no-any-return]
    letters = {kind: letter for letter, kind in _NUMPY_KINDS.items()} | {CHAR: "i", POINTER: "u"}
    return numpy.dtype(f"{letters.get(layout.kind, 'V') if layout.size <= 8 else 'V'}{layout.size}")


# What can be said of an argument. The caller may say the first three.
_CONSTANT, _RAW, _READ_ONLY, WRITTEN, ARRAY, ANYWHERE = 1, 2, 4, 8, 16, 32
OUTPUT = ARRAY | WRITTEN


class Marked(NamedTuple):
    """An argument, with what the caller has said of it."""

    value: Any
    flags: int
    type_name: str | None


def _mark(value: Any, flag: int, type_name: str | None = None) -> Marked:
    inner = value if isinstance(value, Marked) else Marked(value, 0, None)
    return Marked(inner.value, inner.flags | flag, type_name or inner.type_name)


def detached(array: Any) -> Marked:
    """A tensor's `.data = ` would free its memory, but leaves a detached one alone."""
    it = _mark(array, 0)
    return it._replace(value=it.value.detach()) if hasattr(it.value, "detach") else it


def constant(value: Any) -> Marked:
    """Runs a variant of the kernel that has this number or struct compiled in."""
    return _mark(value, _CONSTANT)


def raw(value: Any) -> Marked:
    """Passes an array as a `void *`, or the bytes of anything else with only their count checked."""
    return _mark(value, _RAW)


def readonly(array: Any) -> Marked:
    """Passes an array as a pointer to const."""
    return _mark(array, _READ_ONLY)


def typed(value: Any, type_name: str) -> Marked:
    """Gives an algorithm the device's name for a struct, or for an array's elements."""
    expect(str, "text", type_name=type_name)
    return _mark(value, 0, type_name)
