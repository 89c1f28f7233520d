"""The algorithms and the tuner, against NumPy."""

import concurrent.futures

import kjit
import ml_dtypes
import numpy as np
import pytest

N = 3000
X = np.random.default_rng(1).integers(-50, 50, N).astype(np.float32)


def test_each_algorithm(any_device):
    y, out, bins = np.ones(N, np.float32), np.zeros(N, np.int64), np.ones(7, np.int32)
    kjit.for_each(N, "y[i] += a * x[i];", y=y, a=2, x=X)
    assert np.array_equal(y, 1 + 2 * X)
    assert kjit.reduce(N, float, "sum", "x[i] * y[i]", x=X, y=y) == X.astype(float) @ y
    assert kjit.reduce(N, out[:1], ("a | b", "0"), "i")[0] == 4095
    assert (kjit.argmin(N, "x[i]", x=X), kjit.argmax(N, "x[i]", x=X)) == (X.argmin(), X.argmax())
    kjit.scan(N, out, "sum", "x[i] > t", x=X, t=kjit.constant(3))
    assert np.array_equal(out, np.cumsum(X > 3))
    kjit.scan_exclusive(N, out, "sum", "x[i] > t", x=X, t=3)
    assert np.array_equal(out[1:], np.cumsum(X > 3)[:-1])
    assert kjit.select(N, out[:5], "x[i] > 3", "i", x=X) == np.sum(X > 3)
    assert np.array_equal(out[:5], np.flatnonzero(X > 3)[:5])
    kjit.reduce_bins(N, bins, "sum", "(int)x[i]", "1", x=X)
    assert bins.tolist() == [np.sum(it == X) for it in range(7)]
    keys, values = X.copy(), np.arange(N)
    kjit.sort(keys, values, descending=True)
    assert np.array_equal(values, np.argsort(-X, kind="stable")) and np.array_equal(keys, X[values])


def test_other_types(any_device):
    z = (X + 1j * X[::-1]).astype(np.complex64)
    assert kjit.reduce(N, np.complex64, "sum", "z[i]", z=z) == z.sum()
    for dtype in (np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn):
        assert kjit.reduce(N, float, "sum", "(float)x[i]", x=X.astype(dtype)) == X.astype(dtype).astype(float).sum()
    points = np.array([(1, 2), (3, 4)], [("a", "f4"), ("b", "i4")])
    using = {"code": "struct P { float a; int b; }; struct Q { int a; float b; };"}
    assert kjit.reduce(2, int, "sum", "p[i].b", p=kjit.typed(points, "P"), using=using) == 6
    with pytest.raises(TypeError, match="where Q has an int"):
        kjit.reduce(2, int, "sum", "p[i].b", p=kjit.typed(points, "Q"), using=using)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda y: kjit.for_each(9, "y[i] = 1;", y=y[:8]), r"y\[i\] needs 9"),
        (lambda y: kjit.for_each(4, "y[i] = 1;", y=y[::2]), "y is not contiguous"),
        (lambda y: kjit.for_each(4, "y[i] = 1;", y=kjit.readonly(y)), "modifiable"),
        (lambda y: kjit.for_each(4, "y[i] = x[i];", y=y[1:], x=y), "y and x overlap"),
        (lambda y: kjit.for_each(4, "y[i].w = 1;", y=kjit.typed(y[:8], "float4")), "float4"),
        (lambda y: kjit.for_each(-1, ";"), "the count"),
        (lambda y: kjit.for_each(4, "y[i] = x[i + 1];", y=y[:4].copy(), x=y[:4]), "out-of-bounds"),
        (lambda y: kjit.scan(9, y[:8], "sum", "1"), "needs 9"),
        (lambda y: kjit.scan(8, y[1:], "sum", "x[i]", x=y), "overlap"),
        (lambda y: kjit.reduce(8, y, "sum", "1"), "gives one"),
        (lambda y: kjit.reduce(8, None, "sum", "1"), "out must be"),
        (lambda y: kjit.reduce(8, int, "mean", "1"), "none of sum"),
        (lambda y: kjit.sort(y, np.arange(17)), "17 elements, but there are 16 keys"),
        (lambda y: kjit.sort(y, 1), "values is no array"),
        (lambda y: kjit.scan(8, kjit.readonly(y), "sum", "1"), "out is read-only"),
        (lambda y: kjit.for_each(1, ";", **{f"y{i}": y for i in range(100)}), "up to 64 operands"),
        (lambda y: kjit.tune(print, code="", problem="", outputs=[y, y[::2]]), r"outputs\[1\] is not contiguous"),
        (lambda y: kjit.tune(print, code="", problem="", params={"a": [1]}, reference={"a": 2}), "reference must"),
        (lambda y: kjit.tune(print, code="", problem="", params={"a": [1]}, macros={"a": [1]}), "two parameters"),
        (lambda y: kjit.for_each(y, ";"), "the count"),
        (lambda y: kjit.set_default_device("emulator"), "must be a kjit.Device"),
        (lambda y: kjit.tune(None, code="", problem=""), "launch must be a function"),
        (lambda y: kjit.for_each(1, 3), "expression must be text"),
        (lambda y: kjit.for_each(1, ";", using="code"), "using must be a dict"),
        (lambda y: kjit.scan(8, y, ("a + b", 0), "1"), "none of sum"),
        (lambda y: kjit.tune(print, code="", problem=None), "problem must be text"),
        (lambda y: kjit.tune(print, code="", problem="", tries=1.5), "tries must be an integer"),
        (lambda y: kjit.tune(print, code="", problem="", macros={"a": 1}), "a list of values"),
        (lambda y: kjit.load(code="").variables[3], "name must be a string"),
        (lambda y: kjit.load(code="").variables["v\0"], "its name cannot be passed"),
        (lambda y: kjit.load(code="")["k\0"], "null character"),
        (lambda y: kjit.for_each(1, "y[i] = 1;\0", y=y), "null character"),
        (lambda y: kjit.tune(print, code="", problem="", tries=2**70), "a setting cannot be passed"),
        (lambda y: kjit.Device("emulator", emulator_arch=90), "emulator_arch must be text"),
        (lambda y: kjit.Device("emulator", emulator_steps=2**64 + 5), "emulator_steps is"),
        (lambda y: kjit.Device(2**32), "a GPU's number"),
    ],
)
def test_a_mistake_is_refused(any_device, call, text):
    y = np.zeros(16, np.float32)
    with pytest.raises(kjit.Error, match=text):
        call(y)
    assert not y.any()


CODE = """
template <int STEP> __global__ void add(float *y, const float *x, int n) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) * STEP;
    for (int k = i; k < i + STEP && k < n; k++) y[k] += x[k] * (WRONG ? 2 : 1);
}
"""


def test_the_tuner_finds_the_best_right_configuration(any_device, tmp_path):
    y, seen = np.ones(N, np.float32), []

    def launch(trial):
        seen.append(trial)
        trial.kernel.configure(threads=-(-N // trial["STEP"]), block=trial["block"])(y, X, N)

    def tune(launch=launch):
        space = {"macros": {"WRONG": [False, True]}, "templates": {"STEP": [1, 4]}, "params": {"block": [32, 64, 2048]}}
        return kjit.tune(
            launch,
            code=CODE,
            problem="add",
            kernel="add<STEP>",
            in_place=[y],
            allow=lambda it: (it["STEP"], it["block"]) != (4, 64),
            cost=lambda it: 1 / (it["STEP"] * it["block"] * (1 + it["WRONG"])),
            cache_dir=tmp_path,
            **space,
        )

    with pytest.raises(ZeroDivisionError):
        tune(lambda trial: 1 / 0)
    best = tune()
    assert (best.values, best.cost) == ({"WRONG": False, "STEP": 4, "block": 32}, 1 / 128)
    assert y.tolist() == [1] * N
    with pytest.raises(kjit.Error, match="only within"):
        launch(next(it for it in seen if it["WRONG"]))
    seen.clear()
    launch(tune())
    assert np.array_equal(y, 1 + X) and len(seen) == 1


def test_a_callback_may_write_an_output_and_launch_from_a_thread(any_device, tmp_path):
    total = np.full(1, 7, np.int32)

    def launch(trial):
        total[0] = 0
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(trial.module.k[trial["grid"], 64 // trial["grid"]], total).result()

    code, grids = "__global__ void k(int *sum) { atomicAdd(sum, 1); }", {"grid": [1, 4, 3]}
    best = kjit.tune(
        launch,
        code=code,
        problem="",
        params=grids,
        outputs=[total],
        cost=lambda it: {1: 3, 4: 2, 3: 1}[it["grid"]],
        cache_dir=tmp_path,
    )
    assert (best["grid"], total[0]) == (4, 7)
