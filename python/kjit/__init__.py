"""Run-time CUDA kernels, with checked launches on any DLPack array, and an emulator for tests with no GPU.

mod = kjit.load(code=source)
mod.scale[grid, block](x, 2.5, n)
"""

import atexit

from . import _core, _errors, _libraries, _toolkit, _types
from ._algorithms import argmax, argmin, for_each, reduce, reduce_bins, scan, scan_exclusive, select, sort
from ._errors import ArgumentError, CompileError, Error, KernelError, NotFoundError, OutOfMemoryError, ResourceError
from ._modules import Device, Kernel, Module, Param, default_device, load, set_default_device
from ._torch import custom_op
from ._tuning import Trial, tune
from ._types import constant, raw, readonly, typed

__all__ = ["ArgumentError", "CompileError", "Device", "Error", "Kernel", "KernelError", "Module", "NotFoundError"]
__all__ += ["OutOfMemoryError", "Param", "ResourceError", "Trial", "argmax", "argmin", "constant", "custom_op"]
__all__ += ["default_device", "for_each", "load", "raw", "readonly", "reduce", "reduce_bins", "scan", "scan_exclusive"]
__all__ += ["select", "set_default_device", "sort", "tune", "typed"]
__version__ = _core.version

_hooks = _errors.error_of, _errors.log, _libraries.library_of, _types.element_of, _libraries.ambient_stream
_core.begin(*_hooks, _types.Marked, _toolkit.wheels_folder())
atexit.register(_core.end)
