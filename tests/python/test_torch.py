"""PyTorch's tensors, on the emulator and on a GPU."""

import weakref

import kjit
import numpy as np
import pytest

torch = pytest.importorskip("torch")

SOURCE = """
#include <cuda_fp8.h>
#include <cuda_bf16.h>
__global__ void axpy(float *y, float a, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * (x ? x[i] : 1);
}
template <class T> __global__ void first(float *out, const T *x) { *out = float(*x); }
__global__ void imaginary(float *out, const float2 *z) { *out = z->y; }
__global__ void look(const float *x) {}
struct Job { float *y; };
__device__ float *kept;
__global__ void by_struct(Job job) { *job.y = 100; }
__global__ void by_variable() { *kept = 100; }
__global__ void late(float *x) { for (auto start = clock64(); clock64() - start < 50000000;) {} *x += 1; }
"""


@pytest.fixture
def mod(kjit_device):
    with torch.device("cpu" if kjit_device.is_emulator else "cuda"):
        yield kjit.load(code=SOURCE, device=kjit_device if kjit_device.is_emulator else kjit.Device(0))


def test_tensors_are_checked(mod):
    y, x = torch.zeros(8), torch.arange(8.0)
    mod.axpy[1, 8](y[2:], 2, x[1:], 3)
    assert y.tolist() == [0, 0, 2, 4, 6, 0, 0, 0]
    for name, dtype in [
        ("half", torch.half),
        ("__nv_bfloat16", torch.bfloat16),
        ("__nv_fp8_e4m3", torch.float8_e4m3fn),
    ]:
        mod[f"first<{name}>"][1, 1](y, x[3:].to(dtype))
        assert y[0] == 3
    z = torch.tensor([1 + 2j])
    wrong = [
        x.double(),
        x[::2],
        x[:1].expand(8),
        x.view(2, 4).T,
        x.to("meta"),
        x.to_sparse(),
        z.conj().imag,
        torch._neg_view(x),
    ]
    for tensor in wrong:
        with pytest.raises(kjit.ArgumentError, match="argument 3"):
            mod.axpy[1, 1](y, 1, tensor, 1)
    with pytest.raises(ValueError, match="resolve_conj"):
        mod.imaginary[1, 1](y, torch.cat([z, z]).conj())


class Subclass(torch.Tensor):
    """Python checks these, where libtorch does a plain tensor."""


@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
def test_autograd_is_not_deceived(mod, kind):
    w, x = torch.ones(4).as_subclass(kind).requires_grad_(), torch.ones(4).as_subclass(kind)
    loss = (w * x).sum()
    with pytest.raises(ValueError, match=r"argument 1 \(y\).*autograd"):
        mod.axpy[1, 4](w, 1, x, 4)
    with pytest.raises(ValueError, match=r"argument 3 \(x\).*autograd"):
        mod.axpy[1, 4](x, 1, w, 4)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="autograd"):
        mod.axpy[1, 4](x, 1, torch.autograd.forward_ad.make_dual(x + 1, x), 4)
    loss.backward(retain_graph=True)
    mod.axpy[1, 4](x, 1, w.detach(), 4)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.no_grad():
        mod.axpy[1, 4](w, 1, x, 4)
    assert w.tolist() == [3] * 4
    with torch.inference_mode():
        y = torch.ones(4).as_subclass(kind)
    mod.axpy[1, 4](y, 1, x, 4)
    assert y.tolist() == [3] * 4
    with pytest.raises(ValueError, match="autograd"):
        mod.look[1, 1](torch.nn.Parameter(torch.ones(4)))


@pytest.mark.parametrize("way", ["struct", "variable"])
def test_autograd_sees_a_write_through_an_address(mod, way):
    w, x, other = torch.ones(1, requires_grad=True), torch.ones(1), torch.ones(1)
    addresses = [mod.device.address(it) for it in (torch.ones(1), x, kjit.readonly(other), torch.ones(1))]
    del addresses[::3]
    with pytest.raises(kjit.ArgumentError, match="autograd"):
        mod.device.address(w)
    mod.variables["kept"] = addresses[0]
    loss, other_loss = (w * x).sum(), (w * other).sum()
    if way == "struct":
        mod.by_struct[1, 1](np.array((addresses[0],), mod.by_struct.params[0].dtype)[()])
    else:
        mod.by_variable[1, 1]()
    assert x.item() == 100
    other_loss.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.filterwarnings("ignore")
def test_a_trace_does_not_lose_a_launch(mod):
    from torch.fx.experimental.proxy_tensor import make_fx

    op = kjit.custom_op("test::traced_" + mod.device.name.split()[0], mod.axpy, lambda y, a, x, n: (1, 4))

    def add_with(launch):
        return lambda x: (y := x * 1, launch(y, 2.0, x, 4), y + 0)[-1]

    def through_address(*args):
        mod.by_variable[1, 1]()

    tracers = [lambda f, early=early: make_fx(f, pre_dispatch=early)(torch.ones(4)) for early in (False, True)]
    tracers += [lambda f: torch.jit.trace(f, torch.ones(4))] * hasattr(torch.jit, "trace")
    address = mod.variables["kept"] = mod.device.address(torch.ones(1))
    for trace in tracers:
        with pytest.raises(kjit.ArgumentError, match="being traced"):
            trace(add_with(through_address))
    del address
    for trace in tracers:
        with pytest.raises(kjit.ArgumentError, match="being traced"):
            trace(add_with(mod.axpy[1, 4]))
        assert trace(add_with(op))(torch.full((4,), 2.0)).tolist() == [6] * 4


def test_a_tensor_with_no_version_can_be_written(mod):
    with torch.inference_mode():
        x = torch.ones(1)
    x.data = torch.ones(1)
    mod.axpy[1, 1](x, 2, None, 1)
    assert x.item() == 3


def test_autograd_sees_a_write_before_an_overrun(emulator):
    w, x = torch.ones(4, requires_grad=True), torch.ones(4)
    loss = (w * x).sum()
    with pytest.raises(kjit.KernelError):
        kjit.load(code=SOURCE).axpy[1, 5](x, 1, None, 5)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_the_tuner_keeps_the_memory(emulator, tmp_path):
    x = torch.ones(4)
    storage = weakref.ref(x.untyped_storage())

    def launch(trial):
        x.data = torch.ones(4)
        assert storage() is not None

    with pytest.raises(kjit.ArgumentError, match="changes none"):
        kjit.tune(launch, code=SOURCE, params={"a": [1, 2]}, in_place=[x], problem="", cache_dir=tmp_path)
    with pytest.raises(kjit.ArgumentError, match=r"outputs\[0\] needs a gradient"):
        kjit.tune(launch, code=SOURCE, params={"a": [1]}, outputs=[x.requires_grad_()], problem="")


def test_an_address_keeps_the_memory(mod):
    x = torch.ones(4)
    storage, address = weakref.ref(x.untyped_storage()), mod.device.address(x)
    x.data = torch.zeros(4)
    assert storage() is not None and int(address)


def test_an_operator_compiles(mod):
    name = "test::axpy_" + mod.device.name.split()[0]
    axpy = kjit.custom_op(name, mod.axpy, lambda y, a, x, n: {"threads": n})

    def twice(x):
        y = x + 1
        axpy(y, 2.0, x, x.numel())
        axpy(y, 0.5, None, x.numel())
        return y * 2

    for size in (5, 300):
        x = torch.arange(float(size))
        assert torch.equal(torch.compile(twice, fullgraph=True, dynamic=True, backend="aot_eager")(x), 6 * x + 3)
    for function in (twice, torch.compile(twice, backend="aot_eager")):
        with pytest.raises(Exception, match="argument 1 needs a gradient"):
            function(torch.ones(4, requires_grad=True))
    with pytest.raises(Exception, match="needs a gradient"):
        torch.func.jvp(twice, (torch.ones(4),), (torch.ones(4),))
    with torch.autograd.forward_ad.dual_level():
        assert twice(torch.ones(1)).item() == 9
    torch.library.opcheck(axpy, (torch.ones(4), 2.0, torch.ones(4), 4))
    with pytest.raises(kjit.Error, match="changes no tensor"):
        kjit.custom_op("test::look", mod.look, lambda x: (1, 1))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_streams_and_graphs_on_a_gpu():
    mod, graph = kjit.load(code=SOURCE, device=kjit.Device(0)), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1, device="cuda")
        mod.late[1, 1](x)
        assert (x * 2).item() == 2
    with torch.cuda.graph(graph):
        mod.axpy[1, 1](x, 10, None, 1)
        kjit.for_each(1, "x[i] *= 2;", x=x, using={"device": mod.device})
    graph.replay()
    graph.replay()
    assert x.item() == 64


def test_cupy_beside_torch_on_a_gpu():
    cupy = pytest.importorskip("cupy")
    mod = kjit.load(code=SOURCE, device=kjit.Device(0))
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x, y = cupy.zeros(1, cupy.float32), torch.zeros(1, device="cuda")
        mod.late[1, 1](x)
        mod.axpy[1, 1](y, 3, x, 1)
        assert y.item() == 3
