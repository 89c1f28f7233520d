"""Makes a kernel a PyTorch operator. Its schema comes from the kernel's signature."""

from collections.abc import Callable, Mapping
from typing import Any

from ._errors import ArgumentError
from ._libraries import NO_GRADIENT, needs_gradient
from ._modules import Kernel, Param
from ._types import BFLOAT16, BOOL, CHAR, FLOAT, FP8_E4M3, FP8_E5M2, SIGNED, UNSIGNED

_SCALARS = {BOOL: "bool"} | dict.fromkeys((CHAR, SIGNED, UNSIGNED), "SymInt")
_SCALARS |= dict.fromkeys((FLOAT, BFLOAT16, FP8_E4M3, FP8_E5M2), "float")


def _schema_type(index: int, param: Param) -> str:
    if param.is_pointer:
        return f"Tensor(a{index}!)?" if param.is_written else "Tensor?"
    if param.layout.kind not in _SCALARS:
        raise ArgumentError(f"an operator takes tensors and numbers, and parameter {index + 1} is {param.type}")
    return _SCALARS[param.layout.kind]


def custom_op(name: str, kernel: Kernel, shape: Callable[..., tuple[Any, ...] | Mapping[str, Any]]) -> Any:
    """Registers the operator "namespace::name", which takes the kernel's arguments and returns nothing.

    `shape` gets them too, and gives `(grid, block)` or the keywords of `Kernel.configure`.
    The operator changes the tensors whose pointers are not const.
    """
    import torch

    params = kernel.params
    changed = [f"arg{index}" for index, param in enumerate(params) if param.is_written]
    if not changed:
        raise ArgumentError(f"{kernel.name} changes no tensor, so torch.compile would drop its calls")

    def launch(*args: Any) -> None:
        config = shape(*args)
        (kernel.configure(**config) if isinstance(config, Mapping) else kernel[config])(*args)

    schema = ", ".join(f"{_schema_type(index, param)} arg{index}" for index, param in enumerate(params))
    op = torch.library.custom_op(name, launch, mutates_args=changed, schema=f"({schema}) -> ()")
    overload = getattr(getattr(torch.ops, name.split("::")[0]), name.split("::")[1]).default

    # PyTorch turns gradients off around the launch, which would then not know of them.
    def refuse_gradients(*args: Any) -> None:
        for index, it in enumerate(args):
            if isinstance(it, torch.Tensor) and needs_gradient(torch, it):
                raise ArgumentError(f"{name}: argument {index + 1} {NO_GRADIENT}")
        with torch._C._AutoDispatchBelowAutograd():
            overload(*args)

    for key in ("AutogradCPU", "AutogradCUDA"):
        op._lib.impl(overload, refuse_gradients, key)  # So that it goes when the operator is defined again.
    return op
