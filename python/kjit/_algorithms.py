"""The parallel algorithms. Their arguments are in C's order, and the operands follow by name.

`using` has the settings of `load`, whose `code` is a preamble. It is a keyword of C++, so no operand can be named so.
"""

import operator
from typing import Any

from . import _core
from ._errors import ArgumentError
from ._modules import Settings, default_device, describe
from ._types import Marked

Operator = str | tuple[str, str]

_NAMES = ("for_each", "reduce", "argmin", "argmax", "reduce_bins", "scan", "scan_exclusive", "select", "sort", "sort")
_OPERATORS = {"sum": 1, "product": 2, "min": 3, "max": 4}


def _run(
    which: int,
    count: int,
    outputs: tuple[Any, ...],
    op: Operator,
    texts: tuple[str | None, str | None],
    using: Settings | None,
    operands: dict[str, Any],
) -> int:
    device, desc = describe(None, using) if using else (default_device(), None)
    try:
        described = (_OPERATORS[op], None, None) if isinstance(op, str) else (0, *op)
    except (KeyError, TypeError):
        raise ArgumentError(f"{op!r} is none of {', '.join(_OPERATORS)} or (expression, identity)") from None
    if not hasattr(count, "__index__") or not 0 <= operator.index(count) < 2**63:
        raise ArgumentError(f"{_NAMES[which]}: the count, which comes first, is {count!r}")
    return _core.run_algorithm(device, which, _NAMES[which], count, described, *texts, outputs, operands, desc)


def for_each(count: int, statement: str, /, *, using: Settings | None = None, **operands: Any) -> None:
    """Runs the statement for each `i`, in any order."""
    _run(0, count, (), "sum", (None, statement), using, operands)


def reduce(count: int, out: Any, op: Operator, value: str, /, *, using: Settings | None = None, **operands: Any) -> Any:
    """Folds the values into `out`, an array of one element. Given a NumPy dtype, it waits and returns the result."""
    if isinstance(out, Marked) or (hasattr(out, "__dlpack__") and not isinstance(out, type)):
        _run(1, count, (out,), op, (None, value), using, operands)
        return out
    import numpy

    try:
        result = numpy.zeros(1, numpy.dtype(out or ""))
    except TypeError as error:
        raise ArgumentError(f"reduce: out must be an array or a NumPy dtype: {error}") from None
    _run(1, count, (result,), op, (None, value), using, operands)
    return result[0]


def argmin(count: int, value: str, /, *, using: Settings | None = None, **operands: Any) -> int:
    """The first `i` with the lowest value, or with a NaN."""
    return _run(2, count, (), "sum", (None, value), using, operands)


def argmax(count: int, value: str, /, *, using: Settings | None = None, **operands: Any) -> int:
    """The first `i` with the highest value, or with a NaN."""
    return _run(3, count, (), "sum", (None, value), using, operands)


def reduce_bins(
    count: int, bins: Any, op: Operator, key: str, value: str, /, *, using: Settings | None = None, **operands: Any
) -> None:
    """Sets each bin to the fold of the values whose key is its index."""
    _run(4, count, (bins,), op, (key, value), using, operands)


def scan(count: int, out: Any, op: Operator, value: str, /, *, using: Settings | None = None, **operands: Any) -> None:
    """Sets `out[i]` to the fold of the values up to and including `i`."""
    _run(5, count, (out,), op, (None, value), using, operands)


def scan_exclusive(
    count: int, out: Any, op: Operator, value: str, /, *, using: Settings | None = None, **operands: Any
) -> None:
    """Sets `out[i]` to the fold of the values before `i`."""
    _run(6, count, (out,), op, (None, value), using, operands)


def select(
    count: int, out: Any, condition: str, value: str, /, *, using: Settings | None = None, **operands: Any
) -> int:
    """Writes the values where the condition holds, in order, as far as `out` goes. Returns how many there are."""
    return _run(7, count, (out,), "sum", (condition, value), using, operands)


def sort(keys: Any, values: Any = None, *, descending: bool = False, using: Settings | None = None) -> None:
    """Sorts all the keys in place, as one row. A value moves with each, and equal keys keep their order."""
    _run(9 if descending else 8, 0, (keys,) if values is None else (keys, values), "sum", (None, None), using, {})
