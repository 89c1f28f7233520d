#!/usr/bin/env python3
"""Measures what a generated kernel costs to build: the processor time of `kjit build`, with an empty cache.

The kernel is straight-line code, as an expression compiler writes it. Each statement reads three of the 16 values
before it, and every tenth calls expf and divides. It needs no GPU. Figures are medians, in seconds.
"""

import argparse
import contextlib
import ctypes
import os
import random
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

LIVE = 16
PR_SET_CHILD_SUBREAPER = 36


def kernel(statements: int, real: str = "float") -> str:
    choose = random.Random(0)
    exp, suffix = ("expf", "f") if real == "float" else ("exp", "")
    lines = [f"__global__ void model({real} *out, const {real} *in, int n) {{"]
    lines += ["int i = blockIdx.x * blockDim.x + threadIdx.x;", "if (i >= n) return;"]
    lines += [f"{real} v{k} = in[{k} * n + i];" for k in range(LIVE)]
    for k in range(LIVE, LIVE + statements):
        # One operand is the oldest live value, so that no statement is dead code.
        a, (b, c) = k - LIVE, choose.sample(range(k - LIVE + 1, k), 2)
        constant = f"{choose.uniform(0.5, 2):.6f}{suffix}"
        value = f"v{a} * v{b} + {constant} * v{c}" if k % 10 else f"{exp}(v{a}) / (v{b} + {constant} * v{c})"
        lines.append(f"{real} v{k} = {value};")
    lines += [f"out[{k} * n + i] = v{statements + k};" for k in range(LIVE)]
    return "\n".join([*lines, "}", ""])


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build_seconds(command: list[str | Path]) -> float:
    before = children_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env={**os.environ, "CUDA_CACHE_DISABLE": "1"})
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return children_seconds() - before


def measure(kjit: Path, source: str, options: list[str]) -> tuple[float, float]:
    """Gives the seconds of a build, and of the same command again, which finds the module in the cache."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.cu")
        path.write_text(source)
        command: list[str | Path] = [kjit, "build", path, "--arch", "sm_90", "--cache-dir", f"{folder}/cache", *options]
        return build_seconds(command), build_seconds(command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1000, 10000], help="numbers of statements")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build/release")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    # kjit's workers are not its children. Adopting them lets their time be counted.
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        parser.error("cannot adopt kjit's workers")

    kjit = arguments.build / "bin/kjit"
    for size in arguments.sizes:
        cases = {
            "defaults": (kernel(size), []),
            "--use_fast_math": (kernel(size), ["--use_fast_math"]),
            "-Ofc=max": (kernel(size), ["-Ofc=max"]),
            "double": (kernel(size, "double"), []),
            "nvcc": (kernel(size), ["--compiler", "nvcc"]),
        }
        # The cases take turns, so that a busy moment does not fall on one of them.
        rounds = [{name: measure(kjit, *case) for name, case in cases.items()} for _ in range(arguments.rounds)]
        for name in cases:
            builds, hits = zip(*(times[name] for times in rounds), strict=True)
            print(f"{size} statements, {name}: {statistics.median(builds):.2f}; a hit {statistics.median(hits):.3f}")


if __name__ == "__main__":
    main()
