"""What is particular to each array library. None is imported here: one that has made an array already is."""

import struct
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
    check: Callable[[Any], str | None] | None = None  # Says why one is refused.
    note_write: Callable[[Any], None] | None = None
    forward_ad: object = None
    libtorch: bytes = b""  # The extension's struct of that name.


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


def _find_libtorch(torch: Any, sample: Any) -> bytes:
    """A mangled name holds the parameters' types, so a function that has changed is not found."""
    import ctypes

    names = ["_ZN2at6native6is_negERKNS_6TensorE", "_ZN5torch8autograd4impl15version_counterERKN2at6TensorE"]
    names += ["_ZNK3c1010TensorImpl13requires_gradEv", "_ZN3c108GradMode10is_enabledEv"]
    names += ["_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE"]
    names += ["_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv", "_ZN5torch3jit6tracer15getTracingStateEv"]
    names += ["_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE"]
    try:
        library, words = ctypes.CDLL(torch._C.__file__), (ctypes.c_uint64 * 4).from_address(id(sample))
        functions = [ctypes.cast(library[name], ctypes.c_void_p).value for name in names]
        offset, key = 8 * list(words).index(sample._cdata), int(torch._C.DispatchKey.PreDispatch)
        return struct.pack("10Q", offset, key, *functions)
    except (AttributeError, OSError, TypeError, ValueError):
        return b""


def needs_gradient(torch: Any, tensor: Any) -> bool:
    forward_ad, key = torch.autograd.forward_ad, torch._C.DispatchKey.AutogradFunctionality
    may_be_dual = forward_ad._current_level >= 0 and not torch._C._dispatch_tls_is_dispatch_key_excluded(key)
    has_tangent = may_be_dual and forward_ad.unpack_dual(tensor).tangent is not None
    return bool(has_tangent or (tensor.requires_grad and torch.is_grad_enabled()))


def _torch_library(torch: Any, sample: Any, exchange: object) -> Library:
    forward_ad, is_tracing = torch.autograd.forward_ad, getattr(torch._C, "_is_tracing", bool)

    def check(it: Any) -> str | None:
        proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if is_tracing() or (proxies and proxies.get_proxy_mode()):
            return "is being traced, which would leave the launch out; use kjit.custom_op"
        if it.is_neg() or it.is_conj():
            return "is a lazy conjugate or negation; call resolve_conj() and resolve_neg()"
        return NO_GRADIENT if needs_gradient(torch, it) else None

    def export(tensor: Any) -> object:
        return _export(tensor.detach(), _NO_STREAM if tensor.is_cuda else None)

    note_write = torch.autograd.graph.increment_version  # So that a backward pass which has saved one fails.
    libtorch = _find_libtorch(torch, sample) if type(sample) in (torch.Tensor, torch.nn.Parameter) else b""
    return Library(_TORCH, exchange, export, _torch_stream, check, note_write, forward_ad, libtorch)


def library_of(sample: Any) -> Library:
    """That of all the arrays of its type."""
    kind = type(sample)

    def is_a(module: str, name: str) -> bool:
        return issubclass(kind, getattr(sys.modules.get(module), name, ()))

    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    if is_a("numpy.ma", "MaskedArray"):
        raise TypeError("a kernel would not see its mask; pass its .data or .filled()")
    if is_a("numpy", "ndarray") or is_a("numpy", "generic"):
        return Library(_NUMPY_ARRAY if is_a("numpy", "ndarray") else _NUMPY_SCALAR)
    if is_a("torch", "Tensor"):
        return _torch_library(sys.modules["torch"], sample, exchange)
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
