"""Tunes modules/gemm.cu with Kernel Tuner, over the space of examples/gemm, and prints the winner's label."""

import argparse
import importlib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SPACE = {"TILE_M": [128, 64, 256], "TILE_N": [128, 256], "TILE_K": [32, 64], "WARP_M": [64, 32], "STAGES": [2, 3, 4]}


def allow_large_shared_memory() -> None:
    """Its CuPy backend does not lift the limit of 48 KiB, and would pass over the best configurations."""
    backend = importlib.import_module("kernel_tuner.backends.cupy").CupyFunctions

    def set_size(self: Any, arguments: dict[str, int]) -> None:
        self.smem_size = self.func.max_dynamic_shared_size_bytes = arguments["size"]

    backend.copy_shared_memory_args = set_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int)
    parser.add_argument("--unchecked", action="store_true")
    options = parser.parse_args()
    np, cupy, tuner = (importlib.import_module(name) for name in ("numpy", "cupy", "kernel_tuner"))
    allow_large_shared_memory()
    size = options.size
    a, b = np.random.default_rng(0).integers(-2, 3, (2, size, size), np.int8).astype(np.float16)
    product = None if options.unchecked else (cupy.asarray(a, np.float32) @ cupy.asarray(b, np.float32)).get()
    results, _ = tuner.tune_kernel(
        "gemm",
        (ROOT / "modules/gemm.cu").read_text(),
        (size, size),
        [np.zeros((size, size), np.float32), a, b, *[np.int32(size)] * 3],
        SPACE | {"block_size_x": [64, 128, 256, 512]},
        grid_div_x=["TILE_N"],
        grid_div_y=["TILE_M"],
        restrictions=["TILE_M * TILE_N <= 32768", "block_size_x * WARP_M * 2 == TILE_M * TILE_N"],
        smem_args={"size": lambda it: it["STAGES"] * (it["TILE_M"] + it["TILE_N"]) * it["TILE_K"] * 2},
        answer=None if options.unchecked else [product, *[None] * 5],
        compiler_options=["--std=c++17", f"-I{ROOT}/include"],
        lang="cupy",
        quiet=True,
    )
    timed = [result for result in results if isinstance(result.get("time"), float)]
    best = min(timed, key=lambda result: result["time"])
    print(" ".join(f"{name}={best[name]}" for name in SPACE))
    print(len(timed))


if __name__ == "__main__":
    main()
