#!/usr/bin/env python3
"""Measures kjit beside the bare driver and NVRTC, and beside CuPy and cuda.core where they are installed.

Rows that need a GPU are left out without one. Figures are medians, with the quartiles in brackets.
"""

import argparse
import ctypes.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

BENCH = Path(__file__).resolve().parent
NEEDS_GPU = 77
Command = Sequence[str | Path]


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def installed(module: str) -> bool:
    return subprocess.run([sys.executable, "-c", f"import {module}"], check=False, capture_output=True).returncode == 0


def spread(samples: Sequence[float], scale: float = 1) -> str:
    low, median, high = (value * scale for value in statistics.quantiles(samples, method="inclusive"))
    return f"{median:.3g} ({low:.3g} to {high:.3g})"


def peer_command(peer: str, source: Path, scratch: Path) -> Command:
    return [sys.executable, BENCH / "peers/peer.py", peer, source, scratch / "peer-cache"]


def first_load(build: Path, scratch: Path, rounds: int) -> None:
    """Each sample is a new process. The contestants take turns."""
    sampler = build / "bench/peers/first_load"
    peers = [peer for peer in ("cupy", "cuda.core") if installed(peer)]
    for name in ("small", "cub"):
        source, cubin = BENCH / f"peers/{name}.cu", scratch / f"{name}.cubin"
        saved = subprocess.run([sampler, "save", source, cubin], check=False)
        if saved.returncode == NEEDS_GPU:
            print("needs a GPU")
            return
        saved.check_returncode()
        commands: dict[str, Command] = {"bare": [sampler, "bare", cubin], "kjit": [sampler, "kjit", source]}
        # cuda.core refuses to cache a compile that has an include path.
        commands |= {
            peer: peer_command(peer, source, scratch) for peer in peers if (name, peer) != ("cub", "cuda.core")
        }
        samples: dict[str, list[list[float]]] = {who: [] for who in commands}
        for _ in range(1 + rounds):
            for who, command in commands.items():
                samples[who].append([float(field) for field in output(command).split()])
        # The first round fills the peers' caches.
        load = {who: [sample[0] for sample in taken[1:]] for who, taken in samples.items()}
        whole = {who: [sample[-1] for sample in taken[1:]] for who, taken in samples.items()}
        ratio = statistics.median(load["kjit"]) / statistics.median(load["bare"])
        print(
            f"{name}, load: kjit {spread(load['kjit'], 1e3)} ms, bare {spread(load['bare'], 1e3)} ms, ratio {ratio:.2f}"
        )
        for who, times in whole.items():
            ratio = statistics.median(times) / statistics.median(whole["kjit"])
            print(f"{name}, load and find the kernel, {who}: {spread(times, 1e3)} ms, {ratio:.2f} times kjit's")
    for peer in peers:
        seconds = float(output([*peer_command(peer, BENCH / "peers/small.cu", scratch), "--launch"]))
        print(f"launch, {peer}: {seconds * 1e6:.2f} us")


def parallel_build(build: Path, scratch: Path) -> None:
    modules, jobs = 32, min(8, len(os.sched_getaffinity(0)))
    sources = scratch / "modules"
    sources.mkdir()
    for i in range(modules):
        (sources / f"m{i}.cu").write_text(
            "#include <cuda_fp16.h>\n"
            f"__global__ void k{i}(__half *o, double *x) {{ *o = pow(sin(*x), lgamma(x[{i}])); }}\n"
        )

    def seconds(count: int) -> float:
        cache = tempfile.mkdtemp(dir=scratch)
        start = time.perf_counter()
        output([build / "bin/kjit", "build", sources, "--arch", "sm_90", "--cache-dir", cache, "-j", str(count)])
        return time.perf_counter() - start

    pairs = [(seconds(1), seconds(jobs)) for _ in range(3)]
    print(f"{modules} modules with -j 1: {spread([one for one, _ in pairs])} s")
    print(f"with -j {jobs}: {spread([one / many for one, many in pairs])} times as fast")


def wall_seconds(command: Command, *, succeeds: bool = True) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if (result.returncode == 0) != succeeds:
        sys.exit(f"{command[0]} exited with {result.returncode}: {result.stderr}")
    return time.perf_counter() - start


def two_compilers(build: Path, scratch: Path) -> None:
    """Times whole commands, each with an empty cache. kjit and nvcc take turns."""
    kjit, rounds = build / "bin/kjit", 5
    report = subprocess.run([kjit, "info", "--json"], check=False, stdout=subprocess.PIPE, text=True).stdout
    nvcc = (json.loads(report)["toolkit"] or {}).get("nvcc")
    if not nvcc:
        print("needs nvcc")
        return

    def cold(source: Path, *, succeeds: bool = True) -> float:
        cache = tempfile.mkdtemp(dir=scratch)
        return wall_seconds([kjit, "build", source, "--arch", "sm_90", "--cache-dir", cache], succeeds=succeeds)

    medians = []
    for source in sorted((BENCH / "programs").glob("*.cu")):
        bare: Command = [nvcc, "-cubin", "-arch=sm_90", source, "-o", scratch / "bare.cubin"]
        pairs = [(cold(source), wall_seconds(bare)) for _ in range(rounds)]
        ratios = [ours / theirs for ours, theirs in pairs]
        medians.append(statistics.median(ratios))
        print(f"{source.name}: {spread([ours for ours, _ in pairs])} s, {spread(ratios)} times nvcc -cubin")
    print(f"median of the programs: {statistics.median(medians):.2f} times nvcc -cubin")
    typo = scratch / "typo.cu"
    typo.write_text("__global__ void scale(float *x, float by) { x[threadIdx.x] *= bye; }\n")
    print(f"a typo is reported in {spread([cold(typo, succeeds=False) for _ in range(rounds)])} s")


def tuning(build: Path, scratch: Path) -> None:
    """Times whole processes, each with empty caches, and then races their winners and cuBLAS."""
    size = "4096"
    report = subprocess.run([build / "bin/kjit", "info", "--json"], check=False, stdout=subprocess.PIPE, text=True).stdout
    if len(json.loads(report)["devices"]) < 2:
        print("needs a GPU")
        return
    commands: dict[str, Command] = {"kjit": [build / "examples/bin/gemm", size]}
    if installed("kernel_tuner") and installed("cupy"):
        commands["Kernel Tuner"] = [sys.executable, BENCH / "peers/tuner.py", size]
        commands["Kernel Tuner with no check"] = [*commands["Kernel Tuner"], "--unchecked"]
    seconds, winners = {}, {}
    for who, command in commands.items():
        cache, start = tempfile.mkdtemp(dir=scratch), time.perf_counter()
        winners[who] = output(["env", f"KJIT_CACHE_DIR={cache}", f"CUPY_CACHE_DIR={cache}", *command]).splitlines()[0]
        seconds[who] = time.perf_counter() - start
    cublas = ctypes.util.find_library("cublas") or "libcublas.so"
    race: Command = [build / "bench/peers/gemm_race", BENCH.parent / "modules/gemm.cu", size, cublas, *winners.values()]
    *rates, theirs = (float(line) for line in output(race).split())
    for (who, winner), rate in zip(winners.items(), rates, strict=True):
        print(f"{who}: {seconds[who]:.1f} s, {seconds[who] / seconds['kjit']:.1f} times kjit's; {winner}")
        print(f"    {rate} TFLOP/s, {rate / rates[0]:.3f} of kjit's winner, {rate / theirs:.2f} of cuBLAS's {theirs}")


def run_program(program: Path) -> None:
    result = subprocess.run([program], check=False)
    if result.returncode == NEEDS_GPU:
        print("needs a GPU")
    else:
        result.check_returncode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the benchmarks to run (default: all)")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build/release", help="the build folder")
    parser.add_argument("--rounds", type=int, default=9, help="samples of each first load (default: 9)")
    options = parser.parse_args()
    build = options.build.resolve()
    if not (build / "bench/bin").is_dir():
        parser.error(f"{build} has no benchmarks; run tools/setup.sh demo, or give --build")
    if options.rounds < 2:
        parser.error("--rounds must be 2 or more")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        benchmarks: dict[str, Callable[[], None]] = {
            "first_load": partial(first_load, build, scratch, options.rounds),
            "parallel_build": partial(parallel_build, build, scratch),
            "two_compilers": partial(two_compilers, build, scratch),
            "tuning": partial(tuning, build, scratch),
        }
        benchmarks |= {path.name: partial(run_program, path) for path in sorted((build / "bench/bin").iterdir())}
        if unknown := set(options.names) - set(benchmarks):
            parser.error(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(benchmarks)}")
        # The driver's cache is NVRTC's too.
        os.environ.update(CUDA_CACHE_DISABLE="1", KJIT_CACHE_DIR=f"{scratch}/kjit", CUPY_CACHE_DIR=f"{scratch}/cupy")
        for name in options.names or benchmarks:
            print(f"\n== {name}", flush=True)
            benchmarks[name]()


if __name__ == "__main__":
    main()
