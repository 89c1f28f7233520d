"""One sample for run.py: CuPy's or cuda.core's first load in this process, or its launch."""

import argparse
import importlib
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Launch = Callable[[], object]


def with_cupy(code: str) -> tuple[Callable[[], Any], Callable[[Any], Launch], Launch]:
    cupy = importlib.import_module("cupy")
    numpy = importlib.import_module("numpy")
    x = cupy.empty(1, "float32")  # Makes the context.
    arguments = (x, x, numpy.float32(2), numpy.int32(0))
    return (
        lambda: cupy.RawModule(code=code, options=("-std=c++17",)).get_function("k"),
        lambda kernel: lambda: kernel((1,), (32,), arguments),
        cupy.cuda.Device().synchronize,
    )


def with_cuda_core(code: str) -> tuple[Callable[[], Any], Callable[[Any], Launch], Launch]:
    core = importlib.import_module("cuda.core")
    utils = importlib.import_module("cuda.core.utils")
    numpy = importlib.import_module("numpy")
    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    config = core.LaunchConfig(grid=1, block=32)
    arguments = (0, 0, numpy.float32(2), numpy.int32(0))

    def load() -> Any:
        program = core.Program(code, "c++", core.ProgramOptions(arch=f"sm_{device.arch}"))
        return program.compile(
            "cubin", cache=utils.FileStreamProgramCache(Path(os.environ["CUDA_CORE_CACHE"]))
        ).get_kernel("k")

    return load, lambda kernel: lambda: core.launch(stream, config, kernel, *arguments), stream.sync


def time_launch(launch: Launch, wait: Launch) -> float:
    batch, samples = 500, []
    for _ in range(51):
        wait()
        start = time.perf_counter()
        for _ in range(batch):
            launch()
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples)


def main() -> None:
    peers = {"cupy": with_cupy, "cuda.core": with_cuda_core}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("source", type=Path)
    parser.add_argument("--launch", action="store_true", help="print a launch's seconds, not the load's")
    options = parser.parse_args()
    load, launcher, wait = peers[options.peer](options.source.read_text())
    start = time.perf_counter()
    kernel = load()
    loaded = time.perf_counter() - start
    print(time_launch(launcher(kernel), wait) if options.launch else loaded)


if __name__ == "__main__":
    main()
