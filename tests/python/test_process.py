"""kjit as a guest of the interpreter: signals, threads, fork, exit and pytest."""

SPIN = """
import kjit, numpy as np, os, signal, threading, time
device = kjit.Device("emulator", emulator_steps=2**63)
mod = kjit.load(code="__global__ void k(volatile int *x, bool spins) { do ++*x; while (spins); }", device=device)
x = np.zeros(1, np.int32)
"""


def test_importing_loads_no_array_library(python):
    assert python("import kjit, sys; print({'numpy', 'torch', 'cupy', 'pytest'} & set(sys.modules))") == "set()\n"


def test_ctrl_c_stops_a_launch_and_each_kind_of_compile(python):
    program = """
slow = "#include <cub/cub.cuh>\\n#include <thrust/sort.h>\\n// %d" % time.time_ns()
late = kjit.load(code="template <int N> __device__ __forceinline__ float f(float x) {"
    "if constexpr (N) return f<N - 1>(sinf(x)) + f<N - 1>(cosf(x)); else return x; }"
    "template <int N> __global__ void k(float *x) { *x = f<N>(*x); }")
calls = [lambda: mod.k[1, 1](x, True), lambda: kjit.load(code=slow), lambda: late["k<11>"],
         lambda: kjit.for_each(1, ";", using={"code": slow})]
for call in calls:
    # The timer needs the GIL, so it fires only if the call has let go of that.
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        call()
    except KeyboardInterrupt:
        print("stopped")
x[0] = 0
mod.k[1, 1](x, False)
print(x[0])
"""
    assert python(SPIN + program).split() == ["stopped"] * 4 + ["1"]


def test_a_signal_handler_cannot_hang_the_call_that_it_interrupts(python):
    program = """
other = kjit.load(code="__global__ void k() {}", device=device)
def handle(*_):
    del globals()["other"]
    mod.k[1, 1](x, False)
signal.signal(signal.SIGALRM, handle)
signal.setitimer(signal.ITIMER_REAL, 0.1)
try:
    mod.k[1, 1](x, True)
except kjit.Error as error:
    print(error)
"""
    assert "a signal handler cannot call kjit" in python(SPIN + program)


def test_threads_get_their_own_results_and_faults(python):
    program = """
def work(is_wrong, counts):
    own = np.zeros(1, np.int32)
    for _ in range(300):
        try:
            mod.k[1, 1](own[:0] if is_wrong else own, False)
        except kjit.KernelError:
            own -= 1
    counts.append(int(own[0]))
counts = []
threads = [threading.Thread(target=work, args=(i % 2, counts)) for i in range(4)]
[it.start() for it in threads], [it.join() for it in threads]
print(sorted(counts))
"""
    assert python(SPIN + program) == "[-300, -300, 300, 300]\n"


def test_threads_that_start_together_share_one_default_device(python):
    program = """
import concurrent.futures, kjit, threading
barrier = threading.Barrier(8)
def get(_):
    barrier.wait()
    return kjit.default_device()
print(set(concurrent.futures.ThreadPoolExecutor(8).map(get, range(8))) == {kjit.default_device()})
"""
    assert python(program) == "True\n"


def test_objects_go_in_any_order_and_leave_nothing(python):
    program = """
import gc, itertools, sys, tracemalloc
for order in itertools.permutations(range(4)):
    own = kjit.Device()
    module = kjit.load(code="__global__ void k(int *x) { ++*x; }", device=own)
    held, launch = [own, module, module.k, own.address(x)], module.k[1, 1]
    del own, module
    for i in order:
        held[i] = None
    launch(x)
def calls():
    for _ in range(500):
        launch(x), mod.k.configure(threads=1)(x, kjit.constant(False)), mod.k.params, device.address(x)
        try:
            launch(x.astype(object))
        except TypeError:
            pass
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    gc.collect()
tracemalloc.start()
calls()
before = tracemalloc.get_traced_memory()[0], sys.getrefcount(x)
calls()
print(x[0], tracemalloc.get_traced_memory()[0] - before[0] < 4000, sys.getrefcount(x) - before[1])
"""
    assert python(SPIN + program) == "2024 True 0\n"


def test_fork_and_exit_beside_a_running_launch(python):
    program = """
import sys, warnings
warnings.simplefilter("ignore", DeprecationWarning)
other, address = kjit.load(code="__global__ void k() {}", device=device), device.address(x.copy())
def in_child():
    if os.fork() == 0:
        try:
            mod.k[1, 1](x, False)
            print("ran")
        except kjit.Error as error:
            print("forked" in str(error))
        print(kjit.reduce(5, int, "sum", "i"))
        sys.exit()
    print(os.wait()[1], flush=True)
in_child()
threading.Thread(target=mod.k[1, 1], args=(x, True), daemon=True).start()
while not x[0]:
    time.sleep(0.001)
in_child()
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    other.k[1, 1]()
except KeyboardInterrupt:
    print("stopped")
"""
    assert python(SPIN + program).split() == ["ran", "10", "0", "True", "10", "0", "stopped"]


def test_a_race_fails_its_own_test_alone(python, tmp_path):
    (tmp_path / "test_sum.py").write_text("""
import kjit, numpy as np, pytest

@pytest.mark.parametrize("add", ["*sum += 1", "atomicAdd(sum, 1)", "atomicAdd(sum + 1, 1)", "atomicAdd(sum, 1.0)"])
def test_sum(kjit_device, add):
    total = np.zeros(1, np.int32)
    kjit.load(code="__global__ void k(int *sum) { %s; }" % add).k[2, 32](total)
    assert total == 64
""")
    printed = python("import pytest; pytest.main(['-p', 'kjit.pytest_plugin', '-k', 'emulator'])")
    assert "2 failed, 2 passed, 4 deselected" in printed
    assert "race" in printed and "past the end of the 4-byte array sum" in printed
