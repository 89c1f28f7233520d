// KJIT_CONSTANT runs a variant that computes what the general kernel does.
#include "support/modules.h"

#include <math.h>
#include <pthread.h>

static kjit_module *load(kjit_module_desc desc) {
    kjit_module *module;
    test_capture_log();
    desc.log = KJIT_LOG_INFO;
    OK(module_load_or_build(test_device(), &desc, &module));
    return module;
}

static size_t variants_of(kjit_module *module, const char *name) {
    kjit_kernel *kernel;
    OK(kjit_module_kernel(module, name, &kernel));
    return kjit_kernel_variant_count(kernel);
}

static size_t count_in_log(const char *text) {
    size_t count = 0;
    for (const char *at = test_log(); (at = strstr(at, text)); at++) count++;
    return count;
}

static const char SUM[] = SOURCE(__global__ void k(int *o, int n) {
    for (int i = 0; i < n; i++) o[threadIdx.x] += blockDim.x;
});

// Each leaves 6 times its block's threads in o[0].
static const struct {
    const char *code, *name, *option, *where;
} KINDS[] = {
    {SOURCE(namespace a { namespace { static __global__ void k(int *o, const int n) { *o = n * blockDim.x; } }
}),
     "a::k", NULL, "in the source"
}
, {SOURCE(template <class T, int N> __global__ void k(T *o, T n) { *o = n * blockDim.x * N; }),
                                                      "k<int, 2 - 1>", NULL, "in the source"},
          {SOURCE(__global__ void k(int *o, float n) { *o = -1; } __global__ void k(int *o, int n) { *o = n * blockDim.x; }), "k(int *, int)", NULL, "in the source"},
                  {"#define MAKE(name) extern \"C\" __global__ void name(int &o, int n) { o = n * "
                   "blockDim.x; }\nMAKE(k)\n"
                   "#define k other\n#define x y\n#define char short\n",
                   "k", NULL, "in the source"},
{
    SOURCE(__device__ int times = 1; __global__ void __launch_bounds__(64, 2) k(int *o, int n) {
         __shared__ int s; s = n; __syncthreads(); *o = s * blockDim.x * times; }), "k", NULL, "in the source"
}
,
    {SOURCE(__global__ void __cluster_dims__(2) k(int *o, int n) {
         if (!blockIdx.x) *o = n * blockDim.x * __clusterSizeInBlocks() / 2; }), "k", NULL, "in the source"},
    {SOURCE(__global__ void k(int *o, int n) { *o = n * blockDim.x; }), "k", "-G", "in the PTX, since -G"},
    {SOURCE(__device__ __noinline__ int get(const int *p) { return *p; }
            __global__ void k(int *o, const __grid_constant__ int n) { *o = get(&n) * blockDim.x; }),
     "k", NULL, "in the PTX"},
    {SOURCE(__global__ void k(int *o, const __grid_constant__ int n) { const int *p = &n; asm("" : "+l"(p)); *o = *p; }),
     "k", NULL, "in the PTX, since it takes the address"},
}
;

DEVICE_TEST_EACH(each_kind_of_kernel_is_specialised, KINDS) {
    kjit_module *module =
        load((kjit_module_desc){.code = KINDS[_i].code, .options = STRINGS(KINDS[_i].option)});
    int *out = test_zeros(sizeof *out);
    int64_t blocks = strstr(KINDS[_i].code, "cluster") ? 2 : 1;
    OK(kjit_launch(module, KINDS[_i].name, KJIT_CONFIG(.grid = {blocks}, .block = {1}), out,
                   KJIT_CONSTANT(6)));
    ck_assert_int_eq(test_int_at(out), 6);
    CONTAINS(test_log(), test_format("(_, 6) for blocks of 1 x 1 x 1, %s", KINDS[_i].where));
}

DEVICE_TEST(a_file_with_a_host_launcher_is_folded_in_its_source) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    kjit_module *module =
        load((kjit_module_desc){.code = "template <int N> __global__ void k(int *o, int n) { *o = N * n; }\n"
                                        "void k(int *o) { k<7><<<1, 1>>>(o, 1); }"});
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "k<7>", ONE_THREAD, out, KJIT_CONSTANT(6)));
    ck_assert_int_eq(test_int_at(out), 42);
    CONTAINS(kjit_image_describe(kjit_module_image(module))->compiler, "nvcc");
    CONTAINS(test_log(), "specialised k<7>(_, 6) for blocks of 1 x 1 x 1, in the source");
}

DEVICE_TEST(a_linked_kernel_is_specialised) {
    const kjit_link_input parts[] = {{.name = "part.cu", .data = SUM}, {0}};
    kjit_module *module = load((kjit_module_desc){.code = "__global__ void k(int *, int);", .link = parts});
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(6)));
    ck_assert_int_eq(test_int_at(out), 6);
    CONTAINS(test_log(), "in the PTX");
}

DEVICE_TEST(a_variant_is_for_its_values_and_its_block) {
    kjit_module *module = load((kjit_module_desc){.code = SUM});
    int *out = test_zeros(4 * sizeof *out), evaluated = 0;
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {2}), out, KJIT_CONSTANT(evaluated++ + 3)));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {2}), KJIT_CONSTANT(out), KJIT_CONSTANT((char)3)));
    ck_assert_int_eq(variants_of(module, "k"), 1);
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {4}), out, KJIT_CONSTANT(KJIT_RAW(3))));
    OK(kjit_launch_args(module, "k", KJIT_CONFIG(.threads = {4}),
                        (kjit_arg[]){KJIT_CONSTANT(out), KJIT_CONSTANT(5)}, 2));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {4}), out, 7));
    ck_assert_int_eq(variants_of(module, "k"), 3);
    ck_assert_int_eq(test_int_at(out), 6 + 6 + 12 + 20 + 28);
    ck_assert_int_eq(evaluated, 1);
    FAILS(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(2.5)), KJIT_ERROR_ARGUMENT,
          "argument 2 is double");
    FAILS(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(1LL << 40)), KJIT_ERROR_ARGUMENT,
          "does not fit");
}

DEVICE_TEST(a_struct_is_folded_but_for_its_pointers_and_padding) {
    struct job {
        char sign;
        int *out;
        float weights[2];
        enum { ADD, SUBTRACT } mode;
    } job;
    kjit_module *module = load((kjit_module_desc) {
        .code = SOURCE(
        enum Mode { ADD, SUBTRACT };
        struct Job { char sign; int *out; float weights[2]; Mode mode; };
        __global__ void k(Job j) { *j.out = j.sign * (j.weights[0] + (j.mode == ADD ? 1 : -1) * j.weights[1]); })
    });
    for (int i = 0; i < 2; i++) {
        memset(&job, i * 0x55, sizeof job);
        job.sign = 2;
        job.out = test_zeros(sizeof(int));
        job.weights[0] = 22.5f;
        job.weights[1] = 1.5f;
        job.mode = SUBTRACT;
        OK(kjit_launch(module, "k", ONE_THREAD, KJIT_CONSTANT(job)));
        ck_assert_int_eq(test_int_at(job.out), 42);
    }
    ck_assert_int_eq(variants_of(module, "k"), 1);
    CONTAINS(test_log(), "specialised k({2, 22.5, 1.5, 1}) for blocks of 1 x 1 x 1, in the source");
}

// The compiler copies such a struct to local memory.
DEVICE_TEST(an_array_in_a_struct_may_be_indexed_at_run_time) {
    struct table {
        int *out;
        short count;
        double values[6];
    } table = {test_zeros(4 * sizeof(int)), 3, {1, 2, 4, 8, 16, 32}};
    kjit_module *module = load((kjit_module_desc) {
        .code = SOURCE(
        struct Table { int *out; short count; double values[6]; };
        __global__ void k(Table t) { for (int i = 0; i < t.count; i++) t.out[threadIdx.x] += t.values[threadIdx.x + i]; })
    });
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {4}), KJIT_CONSTANT(table)));
    for (int i = 0; i < 4; i++) ck_assert_int_eq(test_int_at(table.out + i), 7 << i);
    CONTAINS(test_log(), "in the source");
}

DEVICE_TEST(floats_are_told_apart_by_their_bits) {
    kjit_module *module =
        load((kjit_module_desc){.code = "__global__ void k(int *o, float v) { *o = __float_as_int(v); }"});
    int *out = test_zeros(sizeof *out);
    const float values[] = {0.0f, -0.0f, NAN, NAN};
    for (size_t i = 0; i < 4; i++) {
        OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(values[i])));
        SAME_BYTES(&(int){test_int_at(out)}, &values[i], sizeof(int));
    }
    ck_assert_int_eq(variants_of(module, "k"), 3);
}

DEVICE_TEST(arrays_that_overlap_are_not_taken_for_restricted) {
    kjit_module *module = load((kjit_module_desc){.code = SOURCE(
        __global__ void k(int *o, const int *in, int n) {
            int first = __ldg(in + 1);
            for (int i = 0; i < n; i++) *o = *in + first + 1;
        })});
    int *out = test_zeros(2 * sizeof *out);
    OK(kjit_launch(module, "k", ONE_THREAD, out, out, KJIT_CONSTANT(5)));
    ck_assert_int_eq(test_int_at(out), 5);
}

DEVICE_TEST(a_copy_constructor_is_not_run) {
    struct counted {
        int n;
    };
    kjit_module *module = load((kjit_module_desc) {
        .code = SOURCE(
        struct Counted { int n; __device__ Counted(const Counted &other) : n(other.n + 1) {} };
        __global__ void k(int *o, Counted c) { *o = c.n; })
    });
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT((struct counted){42})));
    ck_assert_int_eq(test_int_at(out), 42);
    CONTAINS(test_log(), "in the PTX");
}

static const char STATEFUL[] =
    SOURCE(
    __constant__ int step[2] = {1, 0};
    __device__ int total;
    __global__ void k(int *o, int n) { *o = total += n * step[0] + step[1]; }
    template <int N> __global__ void late(int *o, int n) { *o = total += N * n * step[0] + step[1]; });

static const char CONSTANT_ONLY[] = SOURCE(
    __constant__ int step[2] = {1, 0};
    __global__ void k(int *o, int n) { *o += n * step[0] + step[1]; }
    template <int N> __global__ void late(int *o, int n) { *o += N * n * step[0] + step[1]; });

static const struct {
    const char *code, *name;
    bool is_marked;
} SHARERS[] = {{STATEFUL, "k", true},
               {STATEFUL, "late<1>", true},
               {CONSTANT_ONLY, "k", true},
               {CONSTANT_ONLY, "late<1>", false}};

DEVICE_TEST_EACH(constant_variables_stay_in_step, SHARERS) {
    kjit_module *module = load((kjit_module_desc){.code = SHARERS[_i].code});
    int *out = test_zeros(sizeof *out), *step, two = 2;
    kjit_arg n = {&two, KJIT_TYPE_OF(two)};
    kjit_stream *stream;
    kjit_graph *graph;
    if (SHARERS[_i].is_marked) n = kjit_arg_constant(n);
    OK(kjit_global_write(module, "step", ((int[]){10, 0}), 2));
    OK(kjit_launch(module, SHARERS[_i].name, ONE_THREAD, out, n));
    OK(kjit_launch(module, "k", ONE_THREAD, out, 1));
    OK(kjit_global_write_at(module, "step", 1, &(int){1}, 1));
    OK(kjit_launch(module, SHARERS[_i].name, ONE_THREAD, out, n));
    ck_assert_int_eq(test_int_at(out), 20 + 10 + 21);

    OK(kjit_stream_create(test_device(), &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_launch(module, SHARERS[_i].name, KJIT_CONFIG(.threads = {1}, .stream = stream), out, n));
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_global_address(module, "step", &step, NULL));
    OK(kjit_copy(test_device(), step, &(int){100}, 1));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_synchronize(test_device()));
    OK(kjit_copy(test_device(), step, &(int){1000}, 1));
    OK(kjit_launch(module, SHARERS[_i].name, ONE_THREAD, out, n));
    ck_assert_int_eq(test_int_at(out), 51 + 201 + 2001);
    ck_assert_int_eq(variants_of(module, SHARERS[_i].name), SHARERS[_i].is_marked);
}

static const char *const COMPILERS[] = {"nvrtc", "nvcc"};

DEVICE_TEST_EACH(private_variables_are_shared, COMPILERS) {
    SKIP_UNLESS(!_i || test_has_nvcc(), "nvcc");
    kjit_module *module = load((kjit_module_desc) {
        .compiler = COMPILERS[_i], .code = SOURCE(
        static __device__ int ones;
        namespace { __device__ int tens;
            __global__ void k(int *o, int n) {
                static int hundreds;
                *o = (ones += n) + 10 * (tens += n) + 100 * (hundreds += n);
            } })
    });
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "k", ONE_THREAD, out, 1));
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(2)));
    OK(kjit_launch(module, "k", ONE_THREAD, out, 1));
    ck_assert_int_eq(test_int_at(out), 444);
    CONTAINS(test_log(), "in the source");
}

GPU_TEST(a_kernel_that_launches_itself_passes_other_values) {
    kjit_module *module = load((kjit_module_desc){.code = SOURCE(__global__ void k(int *o, int n) {
        atomicAdd(o, n);
        if (n > 1) k<<<1, 1>>>(o, n - 1);
    })});
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(3)));
    ck_assert_int_eq(test_int_at(out), 6);
    ck_assert_int_eq(variants_of(module, "k"), 1);
}

DEVICE_TEST(a_kernel_with_virtual_calls_stays_general) {
    kjit_module *module = load((kjit_module_desc){.code = SOURCE(
        struct Base { __device__ virtual int f() { return 1; }
};
struct Other : Base {
    __device__ int f() override {
        return 42;
    }
};
__device__ Base *object;
__global__ void set(int v) {
    object = v ? new Other : new Base;
}
__global__ void k(int *o, int n) {
    *o = n * object->f();
})
});
int *out = test_zeros(sizeof *out);
OK(kjit_launch(module, "set", ONE_THREAD, KJIT_CONSTANT(1)));
OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(1)));
ck_assert_int_eq(test_int_at(out), 42);
ck_assert_int_eq(count_in_log("function pointer or an object with virtual functions"), 2);
}

DEVICE_TEST(a_constant_variable_has_one_address) {
    kjit_module *module = load((kjit_module_desc) {
        .code = SOURCE(
        __constant__ int table[4];
        __global__ void k(const int **o, int n) { o[n] = table; })
    });
    const int **out = test_zeros(2 * sizeof *out), *got[2];
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(0)));
    OK(kjit_copy(test_device(), got, out, 1));
    int *table;
    OK(kjit_global_address(module, "table", &table, NULL));
    ck_assert_ptr_eq(got[0], table);
    ck_assert_int_eq(variants_of(module, "k"), 1);
}

GPU_TEST(a_late_template_s_native_function_sees_writes_through_an_address) {
    kjit_module *module = test_module(CONSTANT_ONLY);
    const kjit_kernel_attributes *attributes;
    kjit_kernel *kernel, *borrowed;
    int *out = test_zeros(sizeof *out), *step;
    OK(kjit_module_kernel(module, "late<2>", &kernel));
    OK(kjit_kernel_describe(kernel, &attributes));
    OK(kjit_global_address(module, "step", &step, NULL));
    OK(kjit_copy(test_device(), step, &(int){7}, 1));
    OK(kjit_kernel_borrow(test_device(), attributes->native, &borrowed));
    test_capture_log();
    for (int i = 0; i < 2; i++) OK(kjit_launch_kernel(borrowed, ONE_THREAD, out, KJIT_CONSTANT(3)));
    ck_assert_int_eq(test_int_at(out), 84);
    ck_assert_int_eq(count_in_log("another library's machine code"), 1);
}

DEVICE_TEST(a_graph_is_updated_to_another_variant) {
    kjit_module *module = test_module(SUM);
    int *out = test_zeros(sizeof *out);
    kjit_stream *stream;
    kjit_graph *graph = NULL;
    OK(kjit_stream_create(test_device(), &stream));
    for (int n = 1; n <= 10; n *= 10) {
        OK(kjit_graph_begin(stream));
        OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}, .stream = stream), out, KJIT_CONSTANT(n)));
        OK(graph ? kjit_graph_update(stream, graph) : kjit_graph_end(stream, &graph));
        OK(kjit_graph_launch(graph, stream));
    }
    ck_assert_int_eq(test_int_at(out), 11);
    ck_assert_int_eq(variants_of(module, "k"), 2);
}

DEVICE_TEST(a_value_that_keeps_changing_is_named_once) {
    kjit_module *module =
        load((kjit_module_desc){.code = "__global__ void k(int *o, short a, int b) { *o += a * b; }"});
    int *out = test_zeros(sizeof *out), count = KJIT_MAX_VARIANTS + 3;
    for (int i = 1; i <= count; i++)
        OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(2), KJIT_CONSTANT(i)));
    ck_assert_int_eq(test_int_at(out), count * (count + 1));
    ck_assert_int_eq(variants_of(module, "k"), KJIT_MAX_VARIANTS);
    ck_assert_int_eq(count_in_log("argument 3 (int) keeps changing"), 1);
}

DEVICE_TEST(variants_are_prewarmed_in_the_background_and_shipped) {
    kjit_module *module = load((kjit_module_desc){.code = SUM, .cache_dir = "shipped"});
    int *out = test_zeros(sizeof *out);
    kjit_kernel *kernel;
    kjit_task *task;
    OK(kjit_module_kernel(module, "k", &kernel));
    FAILS(kjit_variant_start(kernel, &task, ONE_THREAD, out, 3), KJIT_ERROR_ARGUMENT,
          "no argument is a KJIT_CONSTANT");
    for (int i = 0; i < 2; i++) {
        OK(kjit_variant_start(kernel, &task, ONE_THREAD, NULL, KJIT_CONSTANT(3)));
        OK(kjit_task_wait(task));
        kjit_task_free(task);
    }
    ck_assert_int_eq(kjit_kernel_variant_count(kernel), 1);

    module = load((kjit_module_desc){.code = SUM, .cache_path = "shipped", .no_compile = KJIT_ON});
    for (int n = 3; n <= 5; n++) OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(n)));
    ck_assert_int_eq(test_int_at(out), 12);
    ck_assert_int_eq(variants_of(module, "k"), 1);
    ck_assert_int_eq(count_in_log("k cannot be specialised, so the general kernel runs"), 1);
}

DEVICE_TEST(variants_follow_a_reload_and_not_an_edit) {
    test_write("by.h", "#define BY 2\n");
    test_write("k.cu", "#include \"by.h\"\n__global__ void k(int *o, int n) { *o = n * BY; }");
    kjit_module *module = load((kjit_module_desc){.path = "k.cu"});
    int *out = test_zeros(sizeof *out);
    test_write("by.h", "#define BY 10\n");
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(3)));
    ck_assert_int_eq(test_int_at(out), 6);
    OK(kjit_module_reload(module));
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(3)));
    ck_assert_int_eq(test_int_at(out), 30);
    ck_assert_int_eq(count_in_log("in the source"), 2);
}

static void *launch_each_value(void *module) {
    int *out = test_zeros(sizeof *out);
    for (int i = 0; i < 30; i++) OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(i % 3)));
    ck_assert_int_eq(test_int_at(out), 30);
    return NULL;
}

DEVICE_TEST(threads_share_variants_through_reloads) {
    test_write("k.cu", SUM);
    kjit_module *module;
    pthread_t threads[3];
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "k.cu"}, &module));
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, launch_each_value, module);
    for (int i = 0; i < 3; i++) OK(kjit_module_reload(module));
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    launch_each_value(module);
    ck_assert_int_eq(variants_of(module, "k"), 3);
}

static kjit_status launch_trial(const kjit_trial *trial, void *out) {
    return kjit_launch(trial->module, "k", ONE_THREAD, (int *)out, KJIT_CONSTANT(6));
}

DEVICE_TEST(a_tuning_checks_and_times_the_variants) {
    const kjit_param params[] = {{"BY", STRINGS("7", "(8-1)", "8"), KJIT_PARAM_MACRO}, {0}};
    int *out = test_zeros(sizeof *out);
    const kjit_trial *best;
    kjit_tune_desc tuning = {params, .launch = launch_trial, .user = out,
                             .buffers = (kjit_buffer[]){KJIT_IN_PLACE(out, 1), {0}}};
    OK(kjit_tune(test_device(),
                 &(kjit_module_desc){.code = "__global__ void k(int *o, int n) { *o += n * BY; }"}, &tuning,
                 &best));
    OK(launch_trial(best, out));
    ck_assert_int_eq(test_int_at(out), 42);
    ck_assert_int_eq(variants_of(best->module, "k"), 1);
}
