"""Which stream a launch goes on, as the substitute driver sees it. Its arrays are NumPy's, said to be on a GPU."""

PRELUDE = """
import ctypes, importlib.util, os, sys, types, numpy as np
spec = importlib.util.spec_from_file_location("kjit._core", os.environ["FAKE_CORE"])
sys.modules["kjit._core"] = importlib.util.module_from_spec(spec)
import kjit
fake = ctypes.CDLL(os.environ["FAKE_CORE"])
fake.take_order.restype = ctypes.c_char_p
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.restype, pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]

class Unknown:
    def __init__(self, ordinal=0):
        self.ordinal = ordinal
    def __dlpack_device__(self):
        return 2, self.ordinal
    def __dlpack__(self, stream, max_version):
        self.stream = stream
        capsule = np.zeros(4, np.float32).__dlpack__(max_version=max_version)
        (ctypes.c_int32 * 2).from_address(pointer_of(capsule, b"dltensor_versioned") + 40)[:] = 2, self.ordinal
        return capsule

class CuPy(Unknown):
    pass

cuda = types.SimpleNamespace(get_current_stream=lambda _: types.SimpleNamespace(ptr=10))
sys.modules["cupy"] = types.SimpleNamespace(ndarray=CuPy, cuda=cuda)
mod = kjit.load(code="__global__ void k(float *x, float *y) {} __device__ int v;", device=kjit.Device(0))

def show(*args, **config):
    fake.take_order()
    try:
        mod.k.configure(threads=1, **config)(*args)
    except kjit.Error as error:
        print(error, end=" ")
    print(fake.take_order().decode())
"""


def test_a_launch_is_in_order_with_each_library(python):
    program = """
x, y = CuPy(), Unknown()
show(x, x)
show(None, None)
show(x, None, stream=types.SimpleNamespace(__cuda_stream__=lambda: (0, 20)))
show(y, None)
show(x, y)
print(x.stream, y.stream)
address = mod.device.address(y)
show(x, None)
del address
show(x, None)
"""
    assert python(PRELUDE + program).splitlines() == [
        "launch 10,",
        "launch 10,",
        "record 10,hold 20,launch 20,record 20,hold 10,",
        "wait 0,launch 0,wait 0,",
        "wait 10,record 0,hold 10,launch 10,record 10,hold 0,wait 10,",
        "-1 1",
        "wait 10,record 0,hold 10,launch 10,record 10,hold 0,wait 10,",
        "launch 10,",
    ]


def test_an_address_counts_only_while_it_lives(python):
    program = """
x, y = CuPy(), Unknown()
kept, first, second = mod.device.address(x), mod.device.address(y), mod.device.address(y)
del first
show(x, None)
del second
show(x, None)
show(None, None, stream=types.SimpleNamespace(ptr=20))
"""
    assert python(PRELUDE + program).splitlines() == [
        "wait 10,record 0,hold 10,launch 10,record 10,hold 0,wait 10,",
        "launch 10,",
        "record 10,hold 20,launch 20,record 20,hold 10,",
    ]


def test_what_cannot_be_right_is_refused(python):
    program = """
show(CuPy(1), None)
show(None, np.zeros(4, np.float32))
show(None, None, stream=7)
fake.set_capturing(True)
show(CuPy(), Unknown())
show(CuPy(), None)
try:
    mod.variables["v"] = 1
except kjit.ArgumentError as error:
    print(error)
fake.set_capturing(False)
mod = kjit.load(code="__global__ void k(float *x) {}", device=kjit.Device("emulator"))
show(CuPy())
sys.stdout.flush()
os._exit(0)
"""
    lines = python(PRELUDE + program).splitlines()
    assert lines[0] == "k: argument 1 (x) is on GPU 1, but the device is GPU 0 "
    assert lines[1] == "k: argument 2 (y) is on the CPU, but the device is GPU 0 "
    assert "no __cuda_stream__" in lines[2]
    assert "end the capture" in lines[3] and "launch" not in lines[3]
    assert lines[4] == "launch 10,"
    assert "end the capture" in lines[5]
    assert "the device is the emulator" in lines[6]
