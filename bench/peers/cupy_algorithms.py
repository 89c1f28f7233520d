"""CuPy's seconds for each algorithm on 2^28 floats, as JSON. Where it has several ways, the fastest counts."""

import json
import statistics
import time
from collections.abc import Callable

import cupy as cp  # type: ignore[import-not-found]


def seconds(*ways: Callable[[], object]) -> float:
    def sample(way: Callable[[], object]) -> float:
        cp.cuda.Device().synchronize()
        start = time.perf_counter()
        way()
        cp.cuda.Device().synchronize()
        return time.perf_counter() - start

    # The first sample holds the compile, and the median drops it.
    return min(statistics.median(sample(way) for _ in range(5)) for way in ways)


def main() -> None:
    x, y = cp.random.random((2, 1 << 28), dtype=cp.float32)
    product = cp.ElementwiseKernel("T x, T y", "T z", "z = x > 0.5f ? x * y : 0")
    times = {
        "reduce": seconds(x.sum),
        "scan": seconds(x.cumsum),
        "select": seconds(lambda: x[x > 0.5]),
        "sort": seconds(lambda: cp.sort(x)),
        "filtered dot product": seconds(lambda: cp.where(x > 0.5, x * y, 0).sum(), lambda: product(x, y).sum()),
        "computed select": seconds(lambda: 2 * x[x > 0.5] + 1, lambda: (2 * x + 1)[x > 0.5]),
    }
    print(json.dumps(times))


if __name__ == "__main__":
    main()
