"""The exceptions, and the log, which reaches Python as warnings so that a notebook or pytest shows it."""

import os
import sys
import warnings
from typing import Any


class Error(Exception):
    """Any failure of kjit's. `status` is the C library's kjit_status."""

    status = 4


class ArgumentError(Error, TypeError, ValueError):
    """The call was wrong, and nothing was launched."""


class ResourceError(Error, ValueError):
    """The launch asks for more than the device or the kernel allows."""


class CompileError(Error):
    """The source does not compile. The message has the compiler's log, which quotes the lines."""


class NotFoundError(Error, AttributeError, KeyError):
    """There is no such kernel, variable or file."""

    __str__ = Exception.__str__  # KeyError's would put it in quotes.


class KernelError(Error, RuntimeError):
    """A kernel faulted, overran an array or raced."""


class OutOfMemoryError(Error, MemoryError):
    """On the host or the device."""


_BY_STATUS = {2: CompileError, 3: NotFoundError, 4: ArgumentError, 5: ResourceError, 6: OutOfMemoryError}
_BY_STATUS |= {7: KernelError, 13: KernelError}


def error_of(status: int, message: str) -> Error:
    error: Error = _BY_STATUS.get(status, Error)(message)
    error.status = status
    return error


def expect(kind: Any, wanted: str, **values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, kind):
            raise ArgumentError(f"{name} must be {wanted}, not {value!r}")


def log(level: int, message: bytes) -> None:
    text = "kjit: " + os.fsdecode(message)
    if level == 2:
        warnings.warn(text, RuntimeWarning, stacklevel=2)
    else:
        print(text, file=sys.stderr)
