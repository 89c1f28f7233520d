"""Samples for run.py from Python's tools: one's first load in this process, or a race of their launches.

Each tool has its defaults, and launches one warp of the kernel `k` on the default stream.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

Launch = Callable[[], object]


class Tool(NamedTuple):
    """It is made once the context is. `bind` takes what `load` gave, and PyTorch's tensors."""

    load: Callable[[str], Any]
    bind: Callable[[Any, Sequence[Any]], Launch]


def with_kjit() -> Tool:
    kjit = import_module("kjit")
    kjit.default_device()
    return Tool(lambda code: kjit.load(code=code).k, lambda kernel, tensors: lambda: kernel[1, 32](*tensors, 0))


def with_cupy() -> Tool:
    cupy = import_module("cupy")
    cupy.empty(1)

    def bind(kernel: Any, tensors: Sequence[Any]) -> Launch:
        arguments = (*map(cupy.from_dlpack, tensors), cupy.int32(0))  # It takes only its own arrays.
        return lambda: kernel((1,), (32,), arguments)

    return Tool(lambda code: cupy.RawModule(code=code, options=("-std=c++17",)).get_function("k"), bind)


def with_cuda_core() -> Tool:
    core, utils = import_module("cuda.core"), import_module("cuda.core.utils")
    device = core.Device()
    device.set_current()
    stream, config, zero = device.default_stream, core.LaunchConfig(grid=1, block=32), import_module("numpy").int32(0)

    def load(code: str) -> Any:
        program = core.Program(code, "c++", core.ProgramOptions(arch=f"sm_{device.arch}"))
        cache = utils.FileStreamProgramCache(Path(os.environ["CUDA_CORE_CACHE"]))
        return program.compile("cubin", cache=cache).get_kernel("k")

    def bind(kernel: Any, tensors: Sequence[Any]) -> Launch:
        address = type(tensors[0]).data_ptr  # It takes only addresses.
        return lambda: core.launch(stream, config, kernel, *map(address, tensors), zero)

    return Tool(load, bind)


def with_tvm_ffi() -> Tool:
    cpp, launcher = import_module("tvm_ffi.cpp"), Path(__file__).with_name("tvm_ffi_launcher.cuh").read_text()
    return Tool(
        lambda code: cpp.load_inline("peer", cuda_sources=code + launcher).run,
        lambda run, tensors: lambda: run(*tensors, 0),
    )


TOOLS = {"kjit": with_kjit, "cupy": with_cupy, "cuda.core": with_cuda_core, "tvm_ffi": with_tvm_ffi}


def time_load(tool: Tool, code: str) -> float:
    start = time.perf_counter()
    _kernel = tool.load(code)  # Kept, so that its unload is not timed.
    return time.perf_counter() - start


def race(names: Sequence[str], count: int) -> dict[str, list[float]]:
    """The seconds of a launch with `count` tensors, in batches by turns. The kernel counts its launches."""
    torch, batch, turns = import_module("torch"), 500, 101
    parameters = "".join(f"float *t{i}, " for i in range(count))
    code = f'extern "C" __global__ void k({parameters}int i) {{ if (threadIdx.x == i) ++*t{count - 1}; }}\n'
    tensors = [torch.zeros(1, device="cuda") for _ in range(count)]
    tools = {name: TOOLS[name]() for name in names}
    launches = {name: tool.bind(tool.load(code), tensors) for name, tool in tools.items()}
    samples: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(turns):
        for name, launch in launches.items():
            start = time.perf_counter()
            for _ in range(batch):
                launch()
            samples[name].append((time.perf_counter() - start) / batch)
            if tensors[-1].item() != batch:
                raise SystemExit(f"{name}: {tensors[-1].item():.0f} of {batch} launches ran")
            tensors[-1].zero_()
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="+", choices=TOOLS)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--load", type=Path, metavar="SOURCE", help="print the seconds of the first tool's load")
    mode.add_argument("--launch", type=int, metavar="TENSORS", help="print each tool's samples, as JSON")
    parser.add_argument("--torch", action="store_true", help="start PyTorch on the GPU before the load")
    options = parser.parse_args()
    if options.torch:
        import_module("torch").zeros(1, device="cuda")
    if options.load:
        print(time_load(TOOLS[options.tools[0]](), options.load.read_text()))
    else:
        print(json.dumps(race(options.tools, options.launch)))


if __name__ == "__main__":
    main()
