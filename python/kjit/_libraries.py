"""What is particular to each array library. None is imported here: one that has made an array already is."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ._errors import ArgumentError

_TORCH, _CUPY, _OTHER_DLPACK, _NUMPY_ARRAY, _NUMPY_SCALAR, _NO_ARRAY = range(6)
_HOST_KINDS = (1, 3)
_DEFAULT_STREAM, _NO_STREAM = 1, -1
NO_GRADIENT = (
    "needs a gradient, which autograd cannot take of a kernel; use detach(), no_grad() or an autograd.Function"
)


class Library(NamedTuple):
    """How the extension reads the arrays of one type."""

    form: int
    exchange: object = None  # DLPack's table of C functions.
    export: Callable[[Any], object] | None = None  # Gives a DLPack capsule, where there is no table.
    current_stream: Callable[[int], int] | None = None  # That of a GPU. Without it or the table, a launch waits.
    check: Callable[[list[Any], bool], tuple[Any, str] | None] | None = None  # Gives one to refuse, and why.
    note_writes: Callable[[list[Any]], None] | None = None


def _export(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 3))
    except TypeError:  # It is from before DLPack 1.0.
        return array.__dlpack__(stream=stream)


def _export_ordered(array: Any) -> object:
    return _export(array, None if array.__dlpack_device__()[0] in _HOST_KINDS else _DEFAULT_STREAM)


def _torch_stream(ordinal: int) -> int:
    cuda = sys.modules["torch"].cuda
    return int(cuda.current_stream(ordinal).cuda_stream) if cuda.is_initialized() else 0


def _cupy_stream(ordinal: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(ordinal).ptr)


def _torch_library(torch: Any, exchange: object) -> Library:
    forward_ad, is_recording = torch.autograd.forward_ad, torch.is_grad_enabled
    is_tracing, count_modes = getattr(torch._C, "_is_tracing", bool), torch._C._len_torch_dispatch_stack

    def has_tangent(tensor: Any) -> bool:
        return forward_ad.unpack_dual(tensor).tangent is not None

    def check(tensors: list[Any], has_complex: bool) -> tuple[Any, str] | None:
        if is_tracing() or (count_modes() and torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY)):
            return tensors[0], "is being traced, which would leave the launch out; use kjit.custom_op"
        may_be_dual = forward_ad._current_level >= 0
        for it in tensors:
            if it.is_neg() or (has_complex and it.is_conj()):
                return it, "is a lazy conjugate or negation; call resolve_conj() and resolve_neg()"
            if (it.requires_grad and is_recording()) or (may_be_dual and has_tangent(it)):
                return it, NO_GRADIENT
        return None

    def export(tensor: Any) -> object:
        return _export(tensor.detach(), _NO_STREAM if tensor.is_cuda else None)

    note_writes = torch._C._increment_version  # So that a backward pass which has saved one fails.
    return Library(_TORCH, exchange, export, _torch_stream, check, note_writes)


def library_of(kind: type) -> Library:
    def is_a(module: str, name: str) -> bool:
        return issubclass(kind, getattr(sys.modules.get(module), name, ()))

    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    if is_a("numpy.ma", "MaskedArray"):
        raise TypeError("a kernel would not see its mask; pass its .data or .filled()")
    if is_a("numpy", "ndarray") or is_a("numpy", "generic"):
        return Library(_NUMPY_ARRAY if is_a("numpy", "ndarray") else _NUMPY_SCALAR)
    if is_a("torch", "Tensor"):
        return _torch_library(sys.modules["torch"], exchange)
    if is_a("cupy", "ndarray"):
        return Library(_CUPY, exchange, lambda array: _export(array, _NO_STREAM), _cupy_stream)
    # The table's quick form does not say whether an array is read-only, so another library's is not used.
    return Library(_OTHER_DLPACK if hasattr(kind, "__dlpack__") else _NO_ARRAY, None, _export_ordered)


def ambient_stream(ordinal: int) -> int:
    """The stream for a launch that has no array on the GPU: PyTorch's current one, or else CuPy's."""
    stream = _torch_stream(ordinal) if sys.modules.get("torch") else 0
    return stream or (_cupy_stream(ordinal) if sys.modules.get("cupy") else 0)


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise ArgumentError(f"the stream is a {type(stream).__name__}, which has no __cuda_stream__")
