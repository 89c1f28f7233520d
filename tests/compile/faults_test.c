// Fails the compiler's allocations in turn: each failure is reported or made up for, and nothing leaks.
#include "cache/faults.h"
#include "compile/compiled.h"
#include "compile/meaning/differences.h"

typedef kjit_status (*compiler)(const struct compile_request *, kjit_image **);

static long run_with_fault(compiler compile, const struct compile_request *request, long nth) {
    kjit_image *image = NULL;
    faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
    kjit_status status = compile(request, &image);
    char error[200];
    snprintf(error, sizeof error, "%s", kjit_last_error());
    size_t inputs = image ? image->inputs.count : 0;
    kjit_image_free(image);
    struct fault_outcome outcome = faults_end();
    ck_assert_msg(status == KJIT_OK || (nth && status == KJIT_ERROR_OUT_OF_MEMORY), "call %ld: %s", nth,
                  error);
    // A compile also searches the -I folder for the headers that nvcc reads unasked.
    // The names in one missing folder are one search.
    const char *names = " " IMPLICIT_HEADERS " " VITAL_HEADERS " ";
    size_t implicit = 0;
    for (const char *at = names; at[1]; at = strchr(at + 1, ' '))
        implicit += memmem(names, strlen(names), at, strcspn(at + 1, "/ ") + 2) == at;
    if (status == KJIT_OK) ck_assert_uint_eq(inputs, compile == kjit_compile_inputs ? 3 : 3 + implicit);
    ck_assert_int_eq(outcome.leaked_blocks, 0);
    ck_assert_int_eq(outcome.leaked_files, 0);
    return outcome.calls;
}

static void sweep(compiler compile, long most_runs) {
    test_write("inc/a.h", "\xEF\xBB\xBF__device__ int f(int);");
    test_write("m.cu", "#define NAME \"a.h\"\n#include NAME\n__global__ void k(int *p) { *p = f(1); }");
    const kjit_link_input link[] = {
        {"f.cu", "#include \"a.h\"\n__device__ int f(int x) { return x; }", 0, NULL}, {0}};
    struct compile_request request =
        test_request(DESC(.path = "m.cu", .options = STRINGS("-Iinc"), .link = link));
    long calls = run_with_fault(compile, &request, 0);
    ck_assert_int_gt(calls, 0);
    for (long nth = 1; nth <= calls; nth += calls / most_runs + 1) run_with_fault(compile, &request, nth);
}

TEST(scanning_survives_each_failed_allocation) {
    sweep(kjit_compile_inputs, 10000);
}

TEST(compiling_and_linking_survive_failed_allocations) {
    sweep(kjit_compile, 25);
}
