"""The parallel algorithms. Their arguments are in C's order, and the operands follow by name.

`using` has the settings of `load`, whose `code` is a preamble. It is a keyword of C++, so no operand can be named so.
"""

import operator
from typing import Any

from ._errors import ArgumentError, expect
from ._modules import Settings, default_device, describe
from ._types import ANYWHERE, OUTPUT, WRITTEN, Marked

Operator = str | tuple[str, str]

_OPERATORS = {"sum": 1, "product": 2, "min": 3, "max": 4}


def _run(
    name: str,
    count: int,
    outputs: dict[str, Any],
    op: Operator,
    texts: tuple[str | None, str | None],
    using: Settings | None,
    operands: dict[str, Any],
    descending: bool = False,
) -> int:
    expect(str | None, "text", condition=texts[0], expression=texts[1])
    expect(dict | None, "a dict of settings", using=using)
    device, desc = describe(None, using) if using else (default_device(), None)
    match op:
        case str() if op in _OPERATORS:
            described: tuple[int, str | None, str | None] = _OPERATORS[op], None, None
        case (str(text), str(identity)):
            described = 0, text, identity
        case _:
            raise ArgumentError(f"{op!r} is none of {', '.join(_OPERATORS)} or (expression, identity)")
    try:
        if not 0 <= operator.index(count) < 2**63:
            raise TypeError
    except TypeError:
        raise ArgumentError(f"{name}: the count, which comes first, is {count!r}") from None
    values = [(key, it, OUTPUT | ANYWHERE if name == "reduce" else OUTPUT) for key, it in outputs.items()]
    values += [(key, it, WRITTEN if name == "for_each" else 0) for key, it in operands.items()]
    return device._run_algorithm(name, count, described, *texts, bool(descending), values, len(outputs), desc)


def for_each(count: int, statement: str, /, *, using: Settings | None = None, **operands: Any) -> None:
    """Runs the statement for each `i`, in any order."""
    _run("for_each", count, {}, "sum", (None, statement), using, operands)


def reduce(count: int, out: Any, op: Operator, value: str, /, *, using: Settings | None = None, **operands: Any) -> Any:
    """Folds the values into `out`, an array of one element. Given a NumPy dtype, it waits and returns the result."""
    if isinstance(out, Marked) or (hasattr(out, "__dlpack__") and not isinstance(out, type)):
        _run("reduce", count, {"out": out}, op, (None, value), using, operands)
        return out
    import numpy

    try:
        result = numpy.zeros(1, numpy.dtype(out or ""))
    except TypeError as error:
        raise ArgumentError(f"reduce: out must be an array or a NumPy dtype: {error}") from None
    _run("reduce", count, {"out": result}, op, (None, value), using, operands)
    return result[0]


def argmin(count: int, value: str, /, *, using: Settings | None = None, **operands: Any) -> int:
    """The first `i` with the lowest value, or with a NaN."""
    return _run("argmin", count, {}, "sum", (None, value), using, operands)


def argmax(count: int, value: str, /, *, using: Settings | None = None, **operands: Any) -> int:
    """The first `i` with the highest value, or with a NaN."""
    return _run("argmax", count, {}, "sum", (None, value), using, operands)


def reduce_bins(
    count: int, bins: Any, op: Operator, key: str, value: str, /, *, using: Settings | None = None, **operands: Any
) -> None:
    """Sets each bin to the fold of the values whose key is its index."""
    _run("reduce_bins", count, {"out": bins}, op, (key, value), using, operands)


def scan(count: int, out: Any, op: Operator, value: str, /, *, using: Settings | None = None, **operands: Any) -> None:
    """Sets `out[i]` to the fold of the values up to and including `i`."""
    _run("scan", count, {"out": out}, op, (None, value), using, operands)


def scan_exclusive(
    count: int, out: Any, op: Operator, value: str, /, *, using: Settings | None = None, **operands: Any
) -> None:
    """Sets `out[i]` to the fold of the values before `i`."""
    _run("scan_exclusive", count, {"out": out}, op, (None, value), using, operands)


def select(
    count: int, out: Any, condition: str, value: str, /, *, using: Settings | None = None, **operands: Any
) -> int:
    """Writes the values where the condition holds, in order, as far as `out` goes. Returns how many there are."""
    return _run("select", count, {"out": out}, "sum", (condition, value), using, operands)


def sort(keys: Any, values: Any = None, *, descending: bool = False, using: Settings | None = None) -> None:
    """Sorts all the keys in place, as one row. A value moves with each, and equal keys keep their order."""
    outputs = {"keys": keys} if values is None else {"keys": keys, "values": values}
    _run("sort", 0, outputs, "sum", (None, None), using, {}, descending)
