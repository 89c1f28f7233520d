"""Arguments, shapes, variables and the checks of the emulator."""

import enum

import kjit
import ml_dtypes
import numpy as np
import pytest

SOURCE = """
#include <cuda_fp8.h>
#include <cuda_bf16.h>
struct Params { float dt, dx; int n; float *out; };
__constant__ float weights[2][3];
__device__ int counter;
__device__ Params saved;
__global__ void scale(float *x, float by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= by;
}
__global__ void shift(float *to, const float *from) { to[threadIdx.x] = from[threadIdx.x]; }
template <class T> __global__ void fill(T *x, T value) { x[threadIdx.x] = value; }
__global__ void step(Params p) { p.out[threadIdx.x] = p.dt - p.dx + p.n; }
__global__ void weigh(float *x) { *x = weights[1][2] + ++counter; }
__global__ void place(int *x) { x[(blockIdx.y * blockDim.y + threadIdx.y) * 4 + threadIdx.x] = blockIdx.y + 1; }
__global__ void nothing(const void *x) {}
"""


@pytest.fixture
def mod(any_device):
    return kjit.load(code=SOURCE)


class Foreign:
    """An array of a library that kjit has never heard of."""

    def __init__(self, array):
        self.__dlpack_device__, self.array = array.__dlpack_device__, array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Old(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_a_kernel_changes_its_array(mod, wrap):
    x = np.arange(12, dtype=np.float32).reshape(2, 1, 6)
    mod.scale[1, 32](wrap(x[1:]), 2.5, 6)
    mod.scale.configure(threads=3)(wrap(x), np.int8(2), np.uint64(3))
    assert x.ravel().tolist() == [0, 2, 4, 3, 4, 5, 15, 17.5, 20, 22.5, 25, 27.5]


X = np.ones(8, np.float32)


@pytest.mark.parametrize(
    ("args", "text"),
    [
        ((X.astype(float), 2, 8), "argument 1 is double .*float . for x"),
        ((X.astype(np.int32), 2, 8), "argument 1 is int .* for x"),
        ((X.astype(">f4"), 2, 8), r"argument 1 \(x\) .*other byte order"),
        ((X.astype(object), 2, 8), "no type for the dtype object"),
        ((X[::2], 2, 4), r"argument 1 \(x\) is not contiguous"),
        ((X[::-1], 2, 8), "not contiguous"),
        ((X.reshape(2, 4).T, 2, 8), "not contiguous"),
        ((Foreign(X.reshape(2, 4)[:, :2]), 2, 4), "not contiguous"),
        ((frozen(X.copy()), 2, 8), "for x .*the array is read-only"),
        ((Foreign(frozen(X.copy())), 2, 8), "read-only"),
        ((Old(X), 2, 8), "read-only"),
        ((kjit.raw(kjit.readonly(X)), 2, 8), "drop const"),
        ((np.ma.masked_array(X), 2, 8), "mask"),
        (([1.0], 2, 1), "is a <class 'list'>"),
        ((X.ctypes.data, 2, 8), "argument 1 is long"),
        ((X, X, 8), "argument 2 is float .*for by"),
        ((X, 1e39, 8), "for by .*does not fit"),
        ((X, 2, 8.0), "argument 3 is double.* for n"),
        ((X, 2, 2**31), "is 2147483648.*does not fit"),
        ((X, 2, 2**64 + 8), "does not fit"),
        ((X, 2, -(2**200)), r"argument 3 \(n\)"),
        ((X, 2, None), "for n"),
        ((X, 2), "2 arguments given, but the kernel takes 3"),
    ],
)
def test_a_mistake_names_its_argument_and_launches_nothing(emulator, args, text):
    with pytest.raises(kjit.ArgumentError, match=text) as caught:
        kjit.load(code=SOURCE).scale[1, 8](*args)
    assert isinstance(caught.value, TypeError) and isinstance(caught.value, ValueError)
    assert X.tolist() == [1] * 8


class Mode(enum.IntEnum):
    FAST = 3


@pytest.mark.parametrize(
    ("name", "dtype", "value"),
    [
        ("bool", bool, True),
        ("short", np.int16, Mode.FAST),
        ("unsigned long long", np.uint64, 2**64 - 1),
        ("long", np.int64, -(2**63)),
        ("half", np.float16, 0.1),
        ("__nv_bfloat16", ml_dtypes.bfloat16, ml_dtypes.bfloat16(0.1)),
        ("__nv_fp8_e4m3", ml_dtypes.float8_e4m3fn, 0.3),
        ("__nv_fp8_e5m2", ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn(-3)),
        ("double", np.float64, np.float32(0.1)),
        ("float2", np.complex64, 1 - 0.1j),
        ("double2", np.complex128, np.complex128(1 - 0.1j)),
    ],
)
def test_each_type_arrives(mod, name, dtype, value):
    x = np.zeros(2, dtype)
    mod[f"fill<{name}>"][1, 2](x, value)
    assert x.tobytes() == np.full(2, value, dtype).tobytes()


def test_a_small_float_is_not_its_bits(mod):
    for name, dtype in [("half", np.uint16), ("unsigned short", np.float16), ("__nv_fp8_e4m3", ml_dtypes.float8_e5m2)]:
        x = np.zeros(2, dtype)
        with pytest.raises(TypeError, match="for x"):
            mod[f"fill<{name}>"][1, 2](x, 1)
        mod[f"fill<{name}>"][1, 2](kjit.raw(x), 1)
        assert x.tobytes().strip(b"\0")


def test_numbers_pass_for_vectors(mod):
    fill, x = mod["fill<float4>"], np.zeros(12, np.float32)
    value = np.array((1, 2, 3, 4), fill.params[1].dtype)[()]
    fill[1, 2](x[4:], value)
    assert x.tolist() == [0] * 4 + [1, 2, 3, 4] * 2
    for wrong, text in [(x[:6], "no multiple of 4"), (x[1:5], "not aligned")]:
        with pytest.raises(ValueError, match=text):
            fill[1, 1](wrong, value)


def test_a_struct_is_checked_member_by_member(mod):
    x, dtype = np.zeros(2, np.float32), mod.step.params[0].dtype
    address = mod.device.address(x)
    assert dtype.names == ("dt", "dx", "n", "out")
    mod.step[1, 2](np.array((5, 2, 1, address), dtype)[()])
    mod.scale[1, 1](x[1:], 2, 1)
    assert x.tolist() == [4, 8]
    for fields, text in [
        ([("dx", "f4"), ("dt", "f4"), ("n", "i4"), ("out", "u8")], "member dx at offset 0"),
        ([("dt", "f4"), ("dx", "f4"), ("n", "f4"), ("out", "u8")], r"an int \(n\)"),
        ([("dt", "f4"), ("dx", "f4"), ("out", "u8")], "24 bytes"),
    ]:
        with pytest.raises(TypeError, match=text):
            mod.step[1, 1](np.zeros((), np.dtype(fields, align=True))[()])


def test_an_address_of_a_part_is_not_mixed_with_the_whole(mod):
    x = np.ones(4, np.float32)
    address = mod.device.address(x[2:])
    with pytest.raises(ValueError, match="give them the whole array"):
        mod.scale[1, 4](x, 2, 4)
    del address
    mod.scale[1, 4](x, 2, 4)
    assert x.tolist() == [2] * 4


def test_shapes(mod):
    x = np.zeros((4, 4), np.int32)
    mod.place[(1, 0), (4, 2)](x)
    mod.place.configure(threads=(4, 0))(x)
    mod.nothing[1, 1](x[:0])
    mod.nothing[1, 1](None)
    assert not x.any()
    mod.place[(1, np.int64(2)), (4, 2), 16](x)
    assert x[:, 0].tolist() == [1, 1, 2, 2]
    for shape in [1, (1.0, 1), (-1, 1), (1, (4, 0)), ((1, 1, 1, 1), 1), (1, 1, 0, 0), (None, 1), (1, 2048), (1, None)]:
        with pytest.raises(ValueError):
            mod.place[shape](x)
    with pytest.raises(TypeError, match="needs a shape"):
        mod.place(x)


def test_variables(mod):
    x = np.zeros(1, np.float32)
    mod.variables["weights"] = [[1, 2, 3], [4, 5, 6.5]]
    mod.variables["counter"] = 10
    mod.weigh[1, 1](x)
    assert (x[0], mod.variables["counter"], mod.variables["weights"][1, 2]) == (17.5, 11, 6.5)
    mod.variables["saved"] = np.array((1, 2, 3, 0), mod.variables["saved"].dtype)[()]
    assert mod.variables["saved"]["n"] == 3 and set(mod.variables) == {"weights", "counter", "saved"}
    wrong = [("counter", it) for it in (1.5, 2**31, [1, 2], np.float32(1), np.uint32(1), np.zeros(4, np.uint8))]
    for name, value in [
        *wrong,
        ("weights", np.ones(3)),
        ("weights", [[1, 2]] * 3),
        ("weights", [1e39] * 6),
        ("saved", 1),
    ]:
        with pytest.raises(kjit.ArgumentError, match=name):
            mod.variables[name] = value
    with pytest.raises(ValueError, match="read-only"):
        mod.variables["weights"][0] = 1
    with pytest.raises(TypeError, match="to set a variable"):
        mod.counter = 1


def test_hidden_members_take_nothing_unchecked(any_device):
    mod = kjit.load(
        code="""#include <cuda/std/complex>
        class Hidden { float a, b; };
        __device__ cuda::std::complex<float> z[3];
        __device__ Hidden hidden;
        __global__ void k(cuda::std::complex<float> *out, cuda::std::complex<float> by) { *out = z[2] * by; }"""
    )
    out = np.zeros(1, np.complex64)
    mod.variables["z"] = np.array([0, 0, 1 + 2j], np.complex64)
    mod.k[1, 1](out, 1j)
    assert (out[0], mod.variables["z"][2].tolist(), mod.variables.get("absent")) == (-2 + 1j, [1, 2], None)
    with pytest.raises(TypeError, match="an int at offset 0"):
        mod.k[1, 1](np.zeros(1, "i4,i4"), 1j)
    for name, value in [("z", np.zeros(3)), ("hidden", np.zeros(1)), ("hidden", np.zeros(1, "f4,f4"))]:
        with pytest.raises(TypeError, match="at offset 0"):
            mod.variables[name] = value
    mod.variables["hidden"] = np.zeros(1, "V8")


def test_a_constant_makes_a_variant(mod):
    x = np.ones(2, np.float32)
    for by in (2, 3, 2):
        mod.scale[1, 2](x, kjit.constant(by), 2)
    assert (x.tolist(), mod.scale.variant_count) == ([12, 12], 2)


def test_an_overrun_of_a_view_is_raised_and_the_device_goes_on(mod):
    x = np.ones(8, np.float32)
    with pytest.raises(kjit.KernelError, match="out-of-bounds"):
        mod.scale[1, 8](x[:4], 2, 5)
    with pytest.raises(kjit.KernelError, match="out-of-bounds"):
        mod.shift[1, 4](x[2:5], x)
    assert x[5:].tolist() == [1] * 3
    mod.scale[1, 8](x[5:], 3, 3)
    assert x[5:].tolist() == [3] * 3


def test_a_race_between_views_of_one_array_is_raised(emulator):
    mod, x = kjit.load(code=SOURCE), np.arange(129, dtype=np.float32)
    with pytest.raises(kjit.KernelError, match="race") as caught:
        mod.shift[1, 64](x[:64], x[1:])
    assert "is lost" not in str(caught.value)
    mod.shift[1, 64](x[:64], x[65:])
    assert x[0] == 65


def test_loading(emulator, tmp_path):
    (tmp_path / "é.cu").write_text('#include "n.h"\n__global__ void k(int *x) { *x = N + M; }')
    mod, x = kjit.load(tmp_path / "é.cu", options=["-DM=2"], headers={"n.h": "#define N 1"}), np.zeros(1, np.int32)
    mod.k[1, 1](x)
    assert (x[0], mod.info.kernels, mod.k.params[0][:4]) == (3, ("k",), ("x", "int *", True, True))
    assert not hasattr(mod, "absent")
    with pytest.raises(kjit.CompileError, match=r"(?s):2: error.*int i = oops;"):
        kjit.load(code="__global__ void k() {\nint i = oops;\n}")
    for settings in [
        {"code": "a\0"},
        {"code": "", "options": "-DA"},
        {"code": "", "options": 3},
        {"code": "", "headers": ["a.h"]},
        {"cod": ""},
        {"code": "", "device": 0},
        {"path": SOURCE},
        {},
    ]:
        with pytest.raises(kjit.ArgumentError):
            kjit.load(**settings)


def test_the_log_comes_as_a_warning(emulator):
    with pytest.warns(RuntimeWarning, match="kjit: .*not cached"):
        kjit.load(code="__device__ char when[] = __TIME__; __global__ void k() {}")
