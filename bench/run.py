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
from typing import Any

BENCH = Path(__file__).resolve().parent
NEEDS_GPU = 77
COLD_ROUNDS = 3
Command = Sequence[str | Path]


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def installed(module: str) -> bool:
    return subprocess.run([sys.executable, "-c", f"import {module}"], check=False, capture_output=True).returncode == 0


def spread(samples: Sequence[float], scale: float = 1) -> str:
    low, median, high = (value * scale for value in statistics.quantiles(samples, method="inclusive"))
    return f"{median:.4g} ({low:.4g} to {high:.4g})"


def kjit_info(build: Path) -> Any:
    return json.loads(output([build / "bin/kjit", "info", "--json"]))


def peer_command(*arguments: str | Path) -> Command:
    return [sys.executable, BENCH / "peers/peer.py", *arguments]


def with_caches(command: Command, cache: Path) -> Command:
    """A contestant with its default settings, and all caches in one folder."""
    names = ("CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "KJIT_CACHE_DIR", "CUDA_CORE_CACHE", "TVM_FFI_CACHE_DIR")
    return ["env", "-u", "CUDA_CACHE_DISABLE", *(f"{name}={cache / name}" for name in names), *command]


def sample_load(command: Command, cache: Path) -> list[float]:
    """What the contestant printed, and then the process's time."""
    start = time.perf_counter()
    fields = output(with_caches(command, cache))
    return [*map(float, fields.split()), time.perf_counter() - start]


def first_load(build: Path, scratch: Path, rounds: int) -> None:
    """Each sample is a new process. The contestants take turns, first with empty caches and then with warm ones."""
    sampler, toolkit = build / "bench/peers/first_load", kjit_info(build)["toolkit"]
    peers = [peer for peer in ("cuda.core", "cupy") if installed(peer)]
    for name in ("small", "cub"):
        source, cubin = BENCH / f"peers/{name}.cu", scratch / f"{name}.cubin"
        saved = subprocess.run([sampler, "save", source, cubin], check=False)
        if saved.returncode == NEEDS_GPU:
            print("needs a GPU")
            return
        saved.check_returncode()
        headers = toolkit["include_dirs"]
        commands: dict[str, Command] = {
            "kjit": [sampler, "kjit", source],
            "bare": [sampler, "bare", cubin],
            "nvrtc": [sampler, "nvrtc", source, toolkit["compiler"], headers[0], headers[-1]],
        }
        # cuda.core refuses to cache a compile that has an include path.
        commands |= {it: peer_command(it, "--load", source) for it in peers if (name, it) != ("cub", "cuda.core")}
        cold: dict[str, list[list[float]]] = {who: [] for who in commands if who != "bare"}
        warm: dict[str, list[list[float]]] = {who: [] for who in commands}
        for turn in range(COLD_ROUNDS):
            for who, taken in cold.items():
                taken.append(sample_load(commands[who], scratch / f"{name}-{who}-{turn}"))
        for _ in range(rounds):
            for who, taken in warm.items():
                taken.append(sample_load(commands[who], scratch / f"{name}-{who}-0"))
        for what, samples, field in (("cold build", cold, -2), ("warm load", warm, -2), ("whole process", warm, -1)):
            ours = statistics.median(sample[field] for sample in samples["kjit"])
            for who, taken in samples.items():
                times = [sample[field] for sample in taken]
                ratio = statistics.median(times) / ours
                print(f"{name}, {what}, {who}: {spread(times, 1e3)} ms, {ratio:.2f} times kjit's")
        alone = {who: spread([sample[0] for sample in warm[who]], 1e3) for who in ("kjit", "bare")}
        print(f"{name}, warm load without finding the kernel: kjit {alone['kjit']} ms, bare {alone['bare']} ms")


def from_python(build: Path, scratch: Path, rounds: int) -> None:
    """Races the Python package's launches in one process, and its warm loads in a new process each."""
    if len(kjit_info(build)["devices"]) < 2 or not installed("kjit") or not installed("torch"):
        print("needs a GPU, the Python package and PyTorch")
        return
    tools = ["kjit", *filter(installed, ("tvm_ffi", "cuda.core", "cupy"))]
    cache, source = scratch / "python", BENCH / "peers/small.cu"

    def report(what: str, samples: dict[str, list[float]]) -> None:
        for who, taken in samples.items():
            ratios = [theirs / ours for theirs, ours in zip(taken, samples["kjit"], strict=True)]
            print(f"{what}, {who}: {spread(taken, 1e6)} us, {spread(ratios)} times kjit's")

    for count in ("3", "8"):
        report(f"{count} tensors", json.loads(output(with_caches(peer_command(*tools, "--launch", count), cache))))
    for what, flags in (("warm load", []), ("warm load after PyTorch", ["--torch"])):
        turns = [
            {who: sample_load(peer_command(who, "--load", source, *flags), cache)[0] for who in tools}
            for _ in range(1 + rounds)  # The first fills the caches.
        ]
        report(what, {who: [turn[who] for turn in turns[1:]] for who in tools})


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
    kjit, rounds = build / "bin/kjit", 3
    nvcc = (kjit_info(build)["toolkit"] or {}).get("nvcc")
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
    if len(kjit_info(build)["devices"]) < 2:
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


def algorithms(build: Path, scratch: Path) -> None:
    """Races CUB and Thrust, which nvcc builds first, and then CuPy and a bare NVRTC build."""
    program, info = build / "bench/peers/algorithms", kjit_info(build)
    toolkit, library = info["toolkit"] or {}, scratch / "cub_algorithms.so"
    if len(info["devices"]) < 2 or not toolkit.get("nvcc"):
        print("needs a GPU and nvcc")
        return
    source = BENCH / "peers/cub_algorithms.cu"
    output([toolkit["nvcc"], "-O2", "-arch=native", "-shared", "-Xcompiler", "-fPIC", source, "-o", library])
    print(output([program, "check", library]), output([program, "race", library]), sep="", end="")
    algorithms_alone(program, build / "bench/peers/first_load", toolkit, scratch)


def algorithms_alone(program: Path, sampler: Path, toolkit: Any, scratch: Path) -> None:
    names = ("filtered dot product", "computed select", "scan of products", "for-each")
    copy, *times = map(float, output([program, "fused"]).split())
    cupy = json.loads(output([sys.executable, BENCH / "peers/cupy_algorithms.py"])) if installed("cupy") else {}
    print(f"a copy of 2^28 floats: {copy * 1e3:.3f} ms")
    for name, seconds in cupy.items():
        print(f"CuPy, {name}: {seconds * 1e3:.3f} ms")
    headers = toolkit["include_dirs"]
    bare: Command = [sampler, "nvrtc", BENCH / "peers/small.cu", toolkit["compiler"], headers[0], headers[-1]]

    def cold(command: Command) -> float:
        turns = [sample_load(command, Path(tempfile.mkdtemp(dir=scratch)))[-2] for _ in range(COLD_ROUNDS)]
        return statistics.median(turns)

    small = cold(bare)
    for number, (name, seconds) in enumerate(zip(names, times, strict=True), 1):
        first = cold([program, "first", str(number)])
        versus = f", {cupy[name] / seconds:.1f} times CuPy's speed" if name in cupy else ""
        print(f"{name}: {seconds * 1e3:.3f} ms{versus}; first result in {first * 1e3:.0f} ms, ", end="")
        print(f"{first / small:.2f} times a small bare NVRTC build")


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
    parser.add_argument("--rounds", type=int, default=7, help="samples of each warm load (default: 7)")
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
            "python": partial(from_python, build, scratch, options.rounds),
            "parallel_build": partial(parallel_build, build, scratch),
            "two_compilers": partial(two_compilers, build, scratch),
            "algorithms": partial(algorithms, build, scratch),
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
