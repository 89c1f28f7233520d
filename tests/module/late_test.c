// A template that is instantiated late shares its module's variables, where they are.
#include "support/modules.h"

#include "device/cuda/application.h"

static const struct {
    const char *code, *option;
} SHARING[] = {
    {SOURCE(__device__ int pool[4]; __device__ int *cursor;
            __global__ void set(int v) { cursor = pool + 2; *cursor = v - 1; }
            template <class T> __global__ void get(T *o) { ++*cursor; *o = pool[2]; }), NULL},
    {SOURCE(namespace nv { __device__ int x; } namespace cuda { static __device__ int y; }
            __global__ void set(int v) { nv::x = v / 2; cuda::y = v / 2; }
            template <class T> __global__ void get(T *o) { *o = nv::x + cuda::y; }), NULL},
    {SOURCE(namespace { __device__ int x[3]; } __constant__ int table[3] = {0, 1, 2};
            __global__ void set(int v) { x[1] = v - 2; }
            template <class T> __global__ void get(T *o) { *o = x[*o + 1] + table[*o + 2]; }), NULL},
    {SOURCE(__device__ __noinline__ int &own() { static int n; return n; }
            __global__ void set(int v) { own() = v - 2; }
            template <class T> __global__ void get(T *o) { atomicAdd(&own(), 2); *o = own(); }), NULL},
    {SOURCE(__device__ int x; __constant__ int two = 2;
            __global__ void set(int v) { x = v - 2; }
            template <class T> __global__ void get(T *o) { const int *p = &two; *o = x + *p; }), "-G"},
    {"#include <curand_kernel.h>\n" SOURCE(__device__ int x;
            __global__ void set(int v) { x = v; }
            template <class T> __global__ void get(T *o) {
                curandState state; curand_init(1, 2, 3, &state); *o = x + (curand(&state) == 0); }), NULL},
};

DEVICE_TEST_EACH(it_sees_what_the_other_kernels_stored, SHARING) {
    kjit_module *module;
    int *out = test_zeros(sizeof *out);
    OK(module_load_or_build(
        test_device(), &(kjit_module_desc){.code = SHARING[_i].code, .options = STRINGS(SHARING[_i].option)},
        &module));
    OK(kjit_launch(module, "set", ONE_THREAD, 42));
    OK(kjit_launch(module, "get<int>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 42);
}

static const char VIRTUAL[] = "struct Base { __device__ virtual int f() = 0; };\n"
                              "struct Kept : Base {\n"
                              "    int v;\n"
                              "    __device__ Kept(int v) : v(v) {}\n"
                              "    __device__ int f() override { return v; }\n"
                              "};\n"
                              "struct Fixed : Base { __device__ int f() override { return -7; } };\n"
                              "__device__ Base *object;\n"
                              "__global__ void set(int v) { object = v ? (Base *)new Kept(v) : new Fixed; }\n"
                              "template <class T> __global__ void get(T *o) { *o = object->f(); }";

DEVICE_TEST(virtual_calls_between_compiles_are_refused_before_anything_runs) {
    kjit_module *module = test_module(VIRTUAL);
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "set", ONE_THREAD, 42));
    FAILS(kjit_launch(module, "get<int>", ONE_THREAD, out), KJIT_ERROR_ARGUMENT,
          "list the template in .instantiate");
    OK(module_load_or_build(
        test_device(), &(kjit_module_desc){.code = VIRTUAL, .instantiate = STRINGS("get<int>")}, &module));
    OK(kjit_launch(module, "set", ONE_THREAD, 42));
    OK(kjit_launch(module, "get<int>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 42);
}

static const char STEPS[] = SOURCE(
    __constant__ int step = 1;
    __global__ void plain(int *o) { *o = step; }
    template <int N> __global__ void times(int *o) { *o = N * step; });

DEVICE_TEST(each_is_compiled_alone) {
    kjit_module *module = test_module(STEPS);
    const kjit_image *image = kjit_module_image(module);
    for (int n = 1; n <= 3; n++) {
        kjit_kernel *kernel;
        OK(kjit_module_kernel(module, test_format("times<%d>", n), &kernel));
    }
    ck_assert_ptr_eq(kjit_module_image(module), image);
    setenv("KJIT_NO_COMPILE", "1", 1);
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(test_module(STEPS), "times<3>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 3);
}

GPU_TEST(a_graph_of_the_application_s_own_stays_true) {
    kjit_module *module = test_module(STEPS);
    int *out = test_zeros(2 * sizeof *out);
    void *graph, *ready;
    kjit_stream *stream;
    OK(kjit_stream_create(test_device(), &stream));
    void *native = kjit_stream_native(stream);
    const kjit_config config = {.threads = {1}, .stream = stream};
    DRIVER(cuCtxSetCurrent, kjit_device_native(test_device()));
    DRIVER(cuStreamBeginCapture_v2, native, 0);
    OK(kjit_launch(module, "plain", &config, out));
    OK(kjit_launch(module, "times<2>", &config, out + 1));
    DRIVER(cuStreamEndCapture, native, &graph);
    DRIVER(cuGraphInstantiateWithFlags, &ready, graph, 0ULL);
    OK(kjit_launch(module, "times<3>", &config, out));
    OK(kjit_global_write(module, "step", &(int){5}, 1));
    DRIVER(cuGraphLaunch, ready, native);
    OK(kjit_synchronize(test_device()));
    ck_assert_int_eq(test_int_at(out), 5);
    ck_assert_int_eq(test_int_at(out + 1), 10);
}
