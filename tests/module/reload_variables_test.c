// What a reload does with variables, their addresses and their memory.
#include "support/modules.h"

#define READS(expression) " __global__ void k(int *o) { *o = " expression "; }"

static kjit_module *load(const char *code) {
    kjit_module *module;
    test_write("m.cu", code);
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "m.cu"}, &module));
    return module;
}

static int after_edit(kjit_module *module, const char *code) {
    int *out = test_zeros(sizeof *out);
    test_write("m.cu", code);
    OK(kjit_module_reload(module));
    OK(kjit_launch(module, "k", ONE_THREAD, out));
    return test_int_at(out);
}

// The host writes 7 to the first int of v.
static const struct {
    const char *before, *after;
    int reads;
    bool warns;
} EDITS[] = {
    {"namespace { __constant__ int v = 1; }" READS("v"),
     "namespace { __constant__ int v = 1; } __global__ void added() {}" READS("v"), 7, false},
    {"__constant__ int v[2] = {1, 2};" READS("v[0]"),
     "__constant__ int v[2] = {1, 9};" READS("10 * v[0] + v[1]"), 79, false},
    {"__constant__ int v;" READS("v"), "__constant__ float v = 3;" READS("v"), 3, true},
    {"struct P { int a, b; }; __device__ P v;" READS("v.a"),
     "struct P { int b, a; }; __device__ P v = {1, 2};" READS("v.b"), 1, true},
    {"class P { int a = 0, b = 0; }; __device__ P v;" READS("0"),
     "class P { int b = 1, a = 0; }; __device__ P v;" READS("*(int *)&v"), 1, true},
    {"struct P { int a; }; __device__ P v;" READS("v.a"),
     "struct P { int a; __device__ int f() { return a; } }; __device__ P v;" READS("v.f()"), 7, false},
};

DEVICE_TEST_EACH(a_variable_is_matched_by_its_name_and_type, EDITS) {
    kjit_module *module = load(EDITS[_i].before);
    OK(kjit_global_write_at(module, "v", 0, &(int){7}, 1));
    test_capture_log();
    ck_assert_int_eq(after_edit(module, EDITS[_i].after), EDITS[_i].reads);
    ck_assert_int_eq(strstr(test_log(), "variable v of module m starts afresh") != NULL, EDITS[_i].warns);
}

DEVICE_TEST(an_address_from_before_is_refused) {
    kjit_module *module = load("__device__ int v;" READS("v"));
    int *old, *fresh, value = 3;
    OK(kjit_global_address(module, "v", &old, NULL));
    // A driver puts the variable back where it was, every other time.
    for (int i = 0; i < 3; i++) {
        after_edit(module, test_format("__device__ int v = %d;" READS("v"), i));
        FAILS(kjit_copy(test_device(), old, &value, 1), KJIT_ERROR_ARGUMENT, "");
        FAILS(kjit_launch(module, "k", ONE_THREAD, old), KJIT_ERROR_ARGUMENT, "argument 1");
    }
    OK(kjit_global_address(module, "v", &fresh, NULL));
    ck_assert_int_eq(test_int_at(fresh), 2);
}

// All of them together would take 125 GiB.
DEVICE_TEST(replaced_variables_are_freed) {
    kjit_module *module = load("__device__ int v[16 << 20];" READS("v[1]"));
    int *out = test_zeros(sizeof *out);
    OK(kjit_global_write_at(module, "v", 1, &(int){7}, 1));
    for (int i = 0; i < 2000; i++) OK(kjit_module_reload(module));
    OK(kjit_launch(module, "k", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 7);
}
