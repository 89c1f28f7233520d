// How the algorithms are called: names, mistakes, overlaps, streams, graphs and the cache.
#include "device/device.h"
#include "ops/algorithm/fixture.h"

#include <unistd.h>

#define LIMIT 7

DEVICE_TEST(operands_go_by_their_names_or_are_given_one) {
    kjit_device *gpu = test_device();
    int *x = random_ints(3), evaluations = 0, by = 5, sum = 0;
    OK(kjit_reduce(gpu, NULL, 2, &sum, KJIT_SUM, "(next[i] - x[i]) * by + LIMIT + once /* , ) */", (x),
                   KJIT_NAMED(next, x + 1), KJIT_CONSTANT(by), LIMIT,
                   KJIT_NAMED(once, KJIT_CONSTANT(++evaluations))));
    ck_assert_int_eq(sum, (x[2] - x[0]) * 5 + 2 * (LIMIT + 1));
    ck_assert_int_eq(evaluations, 1);
    const kjit_operand result = KJIT_OPERAND(&sum), named = {.name = "v", .arg = {&x, KJIT_TYPE_OF(x)}};
    OK(kjit_reduce_args(gpu, NULL, 1, &result, KJIT_SUM, "v[i]", &named, 1));
    ck_assert_int_eq(sum, x[0]);

    int i = 0;
    struct affine *f = NULL;
    FAILS(kjit_for_each(gpu, NULL, 1, "x[i] = 0", x, x + 1), KJIT_ERROR_ARGUMENT,
          "operand 2, x + 1, is not a plain name");
    FAILS(kjit_for_each(gpu, NULL, 1, "x[i] = 0", x, i), KJIT_ERROR_ARGUMENT,
          "cannot be called i, which is the index");
    FAILS(kjit_for_each(gpu, NULL, 1, "x[i] = 0", x, x), KJIT_ERROR_ARGUMENT, "two operands are called x");
    FAILS(kjit_for_each(gpu, NULL, 1, "f[i] = {}", f), KJIT_ERROR_ARGUMENT, "KJIT_AS(f, Type)");
    FAILS(kjit_for_each_args(gpu, NULL, 1, "0", &result, 1), KJIT_ERROR_ARGUMENT, "operand 1 has no name");
    FAILS(kjit_for_each(gpu, NULL, 0, "f[i] = {}", KJIT_AS(f, float3)), KJIT_ERROR_ARGUMENT, "float3");
}

EMULATOR_TEST(a_mistake_is_told_in_the_callers_terms) {
    kjit_device *gpu = test_device();
    int *x = random_ints(4), *out = random_ints(4), t = 0;
    size_t kept;
    struct affine *f = random_affines(1), all;
    setenv("KJIT_COMPILER", "nvrtc", 1); // nvcc would only take longer to say the same.
    FAILS(kjit_select(gpu, NULL, 4, out, &kept, "x[i] > limit", "x[i]", x, t), KJIT_ERROR_COMPILE, "");
    ck_assert_str_eq(kjit_last_error(),
                     "kjit_select: in the condition \"x[i] > limit\": identifier \"limit\" is undefined\n"
                     "The names are: long long i, const int *x, int t");
    FAILS(kjit_scan(gpu, NULL, 4, out, KJIT_OPERATOR("a +", "0"), "x[i]++", x), KJIT_ERROR_COMPILE,
          "in the operator \"a +\": expected an expression");
    CONTAINS(kjit_last_error(), "in the value \"x[i]++\": expression must be a modifiable lvalue");
    FAILS(kjit_reduce(gpu, NULL, 1, &all, KJIT_SUM, "*f", KJIT_AS(f, Affine), AFFINE_SOURCE),
          KJIT_ERROR_COMPILE, "in the operator \"a + b\": no operator \"+\"");
    LACKS(kjit_last_error() + strlen("kjit_reduce"), "kjit_");
    FAILS(kjit_reduce_bins(gpu, NULL, 4, out, 4, KJIT_SUM, "x[i] * 0.5", "1", x), KJIT_ERROR_COMPILE,
          "a key must be an integer");
    FAILS(kjit_for_each(gpu, NULL, 4, "x[i] = 0", x, KJIT_USING(.code = "\nwrong;")), KJIT_ERROR_COMPILE,
          "the preamble:2:");
    FAILS(kjit_select(gpu, NULL, 1, f, &kept, "1", "i"), KJIT_ERROR_COMPILE, "KJIT_AS(output, Type)");

    static const char *const texts[][2] = {{" ", "it is empty"},
                                           {"x[i", "a bracket is not closed"},
                                           {"0; } {", "one expression"},
                                           {"x[i)", "closes a bracket"},
                                           {"1\n#define x 2", "directive"}};
    for (size_t k = 0; k < sizeof texts / sizeof *texts; k++)
        FAILS(kjit_reduce(gpu, NULL, 4, &t, KJIT_SUM, texts[k][0], x), KJIT_ERROR_COMPILE, texts[k][1]);
    FAILS(kjit_reduce(gpu, NULL, 1, &all, KJIT_MAX, "*f", KJIT_AS(f, Affine)), KJIT_ERROR_ARGUMENT,
          "KJIT_MAX has no identity");
    FAILS(kjit_reduce(gpu, NULL, 4, &t, KJIT_SUM, NULL), KJIT_ERROR_ARGUMENT, "the value is NULL");
    FAILS(kjit_reduce(NULL, NULL, 4, &t, KJIT_SUM, "1"), KJIT_ERROR_ARGUMENT, "the device is NULL");
    FAILS(kjit_reduce(gpu, NULL, (size_t)-1, &t, KJIT_SUM, "1"), KJIT_ERROR_ARGUMENT, "is it negative?");
    FAILS(kjit_sort(gpu, NULL, 1, f), KJIT_ERROR_ARGUMENT, "must be real numbers");
}

DEVICE_TEST(overruns_and_harmful_overlaps_are_refused) {
    kjit_device *gpu = test_device();
    int *x, *y, on_host[4];
    size_t kept;
    OK(kjit_alloc(gpu, &x, 100));
    OK(kjit_alloc(gpu, &y, 50));
    OK(kjit_zero(gpu, x, 100));
    const int *fixed = x;
    FAILS(kjit_scan(gpu, NULL, 51, y, KJIT_SUM, "x[i]", x), KJIT_ERROR_ARGUMENT,
          "the output runs past the end");
    FAILS(kjit_scan(gpu, NULL, 4, on_host, KJIT_SUM, "x[i]", x), KJIT_ERROR_ARGUMENT,
          "the output is host memory");
    FAILS(kjit_scan(gpu, NULL, 4, fixed, KJIT_SUM, "x[i]", x), KJIT_ERROR_ARGUMENT, "must not be const");
    FAILS(kjit_scan(gpu, NULL, 51, x, KJIT_SUM, "x[i]", KJIT_NAMED(x, y)), KJIT_ERROR_ARGUMENT,
          "x runs past the end");
    FAILS(kjit_select(gpu, NULL, 51, y, &kept, "x[i]", "1", x), KJIT_ERROR_ARGUMENT,
          "the output runs past the end");
    FAILS(kjit_reduce_bins(gpu, NULL, 4, y, 51, KJIT_SUM, "i", "1"), KJIT_ERROR_ARGUMENT,
          "bins runs past the end");
    FAILS(kjit_sort_pairs(gpu, NULL, 51, x, y), KJIT_ERROR_ARGUMENT, "values runs past the end");
    FAILS(kjit_for_each(gpu, NULL, 51, "y[i] = x[i] + 1", x, y), KJIT_ERROR_ARGUMENT, "y runs past the end");

    FAILS(kjit_sort_pairs(gpu, NULL, 50, x, x + 49), KJIT_ERROR_ARGUMENT, "overlap");
    FAILS(kjit_scan(gpu, NULL, 50, x + 49, KJIT_SUM, "x[i]", x), KJIT_ERROR_ARGUMENT,
          "the output and x overlap");
    OK(kjit_scan(gpu, NULL, 50, x + 50, KJIT_SUM, "x[i]", x));
    FAILS(kjit_scan(gpu, NULL, 50, x, KJIT_SUM, "x[49 - i]", x), KJIT_ERROR_ARGUMENT,
          "x must be used only as x[i]");
    FAILS(kjit_scan(gpu, NULL, 50, x + 50, KJIT_SUM, "x[49 - i]", x), KJIT_ERROR_ARGUMENT,
          "KJIT_ARRAY(x, count)");
    OK(kjit_scan(gpu, NULL, 50, x + 50, KJIT_SUM, "x[49 - i]", KJIT_ARRAY(x, 50)));
    FAILS(kjit_reduce(gpu, NULL, 1, x + 100, KJIT_SUM, "x[i]", x), KJIT_ERROR_ARGUMENT,
          "the result runs past the end");

    setenv("KJIT_COMPILER", "nvrtc", 1);
    FAILS(kjit_for_each(gpu, NULL, 50, "y[i] = x[i] + 1", x, KJIT_NAMED(y, x + 1)), KJIT_ERROR_ARGUMENT,
          "x and y overlap");
    OK(kjit_for_each(gpu, NULL, 50, "y[i] = x[i] + 1", x, KJIT_NAMED(y, x)));
    OK(kjit_for_each(gpu, NULL, 50, "y[i] = next[i] - x[i]", x, y, KJIT_NAMED(next, x + 1)));
    OK(kjit_copy(gpu, on_host, y + 48, 2));
    ck_assert(on_host[0] == 0 && on_host[1] == -1);
}

DEVICE_TEST(a_statement_cannot_write_what_another_index_reads) {
    kjit_device *gpu = test_device();
    int *x = shared_memory(100 * sizeof *x), *y = x + 50, *few = shared_memory(4 * sizeof *few), half = 50;
    setenv("KJIT_COMPILER", "nvrtc", 1);
    FAILS(kjit_for_each(gpu, NULL, 40, "if (i) x[i] += x[i - 1]", x), KJIT_ERROR_COMPILE,
          "x is const, since");
    FAILS(kjit_for_each(gpu, NULL, 40, "y[i] = x[i + 51]", x, y), KJIT_ERROR_ARGUMENT, "x and y overlap");
    FAILS(kjit_for_each(gpu, NULL, 9, "((int4 *)y)[i] = ((int4 *)x)[i]", x, KJIT_NAMED(y, x + 4)),
          KJIT_ERROR_ARGUMENT, "x and y overlap");
    FAILS(kjit_for_each(gpu, NULL, 40, "(float &)y[i] = x[i]", x, KJIT_NAMED(y, x + 1)), KJIT_ERROR_ARGUMENT,
          "x and y overlap");
    FAILS(kjit_for_each(gpu, NULL, 40, "int t = x[i] ? 1 : 2; few[i] = t;", x, few), KJIT_ERROR_ARGUMENT,
          "few runs past the end");
    const char *const casts[] = {"(int &)x[i] = x[i + 1]", "const_cast<int &>(x[i]) = x[i + 1]",
                                 "((int *)x)[i] = x[i] + x[i + 1]"};
    for (size_t i = 0; i < COUNT_OF(casts); i++)
        FAILS(kjit_for_each(gpu, NULL, 40, casts[i], x), KJIT_ERROR_ARGUMENT, "a cast could write to x");
    FAILS(kjit_for_each(gpu, NULL, 40, "const_cast<int &>(y[i]) = x[i]", x, KJIT_NAMED(y, x + 1)),
          KJIT_ERROR_ARGUMENT, "x and y overlap");
    OK(kjit_for_each(gpu, NULL, 2, "few[i] = (const float &)x[i] < x[i + 1]", KJIT_NAMED(x, (const int *)x),
                     few));
    OK(kjit_for_each(gpu, NULL, 50, "x[i] = 1; x[i + half] += 2; i < 4 and (few[i] = 3);", x, half, few));
    OK(kjit_synchronize(gpu));
    ck_assert(x[49] == 1 && x[99] == 2 && few[3] == 3);
}

// Another library's allocations may touch, which kjit's own never do. Here one block passes for two.
static struct neighbours {
    struct backend backend;
    const struct backend *real;
    char *start;
    size_t half;
} neighbours;

static kjit_status locate_half(void *self, const void *address, size_t size, struct location *out) {
    TRY(neighbours.real->locate(self, address, size, out));
    if (out->start != neighbours.start) return KJIT_OK;
    out->start += ((const char *)address - out->start) / neighbours.half * neighbours.half;
    out->size = neighbours.half;
    return KJIT_OK;
}

EMULATOR_TEST(the_end_of_an_array_may_be_the_start_of_another) {
    kjit_device *gpu = test_device();
    size_t n = 10300; // Two tiles.
    int *given = random_ints(n), *got = shared_memory(n * sizeof *got), sum = 0;
    neighbours = (struct neighbours){*gpu->backend, gpu->backend, .half = n * sizeof *got};
    OK(gpu->backend->alloc(gpu->self, MEMORY_DEVICE, 2 * neighbours.half, NULL, (void **)&neighbours.start));
    neighbours.backend.locate = locate_half;
    gpu->backend = &neighbours.backend;
    int *x = (int *)neighbours.start, *end = x + n;

    OK(kjit_copy(gpu, x, given, n));
    OK(kjit_scan(gpu, NULL, n, x, KJIT_SUM, "end[i - 2 * i - 1]", end));
    OK(kjit_copy(gpu, got, x, n));
    for (size_t i = 0; i < n; i++) HOLDS(got[i] == (sum += given[n - 1 - i]), n, i);
    FAILS(kjit_scan(gpu, NULL, n, x, KJIT_SUM, "*(end - 1 - i)", end), KJIT_ERROR_ARGUMENT,
          "may overlap end");
    FAILS(kjit_for_each(gpu, NULL, n, "x[i] = end[-1 - i]", x, end), KJIT_ERROR_ARGUMENT,
          "x and end overlap");

    // The next allocation can still be read at any index.
    OK(kjit_copy(gpu, end, given, n));
    OK(kjit_for_each(gpu, NULL, n, "x[i] = next[n - 1 - i]", x, KJIT_NAMED(next, end), n));
    OK(kjit_copy(gpu, got, x, n));
    for (size_t i = 0; i < n; i++) HOLDS(got[i] == given[n - 1 - i], n, i);
    gpu->backend = neighbours.real;
    OK(gpu->backend->free(gpu->self, MEMORY_DEVICE, neighbours.start, NULL));
}

// Only clang's sanitizer sees the read.
TEST(no_null_pointer_is_read_to_describe_rows_of_any_length) {
    int length = 2;
    float(*rows)[length] = NULL;
    ck_assert_uint_eq(KJIT_OPERAND(rows).arg.type.pointee_size, 8);
    ck_assert_uint_eq(KJIT_NAMED(r, KJIT_CONSTANT(rows)).arg.type.pointee_size, 8);
}

DEVICE_TEST(reads_that_the_texts_hide_are_safe_in_place) {
    kjit_device *gpu = test_device();
    size_t n = 10300, kept; // Two tiles.
    int *given = random_ints(n), *x, *got = shared_memory(n * sizeof *got), sum = 0;
    OK(kjit_upload(gpu, &x, given, n));
    OK(kjit_scan(gpu, NULL, n, x, KJIT_SUM, "MIRRORED", x, n,
                 KJIT_USING(.options = (const char *[]){"-DMIRRORED=x[n-1-i]", NULL})));
    OK(kjit_copy(gpu, got, x, n));
    for (size_t i = 0; i < n; i++) HOLDS(got[i] == (sum += given[n - 1 - i]), n, i);

    OK(kjit_copy(gpu, x, given, n));
    OK(kjit_select(gpu, NULL, n, x, &kept, "i >= n - 9", "back(x[i], n - 10)", x, n,
                   KJIT_USING(.code = "__device__ int back(const int &at, long by) { return (&at)[-by]; }")));
    OK(kjit_copy(gpu, got, x, n));
    for (size_t i = 0; i < n; i++) HOLDS(kept == 9 && got[i] == given[i + (i < 9)], n, i);

    OK(kjit_copy(gpu, x, given, n));
    OK(kjit_reduce_bins(gpu, NULL, 4, x + 4, 4, KJIT_SUM, "3 - i", "(&(x[i]))[4]", x));
    OK(kjit_copy(gpu, got, x + 4, 4));
    for (size_t i = 0; i < 4; i++) HOLDS(got[i] == given[7 - i], 4, i);
    FAILS(kjit_scan(gpu, NULL, n, x, KJIT_SUM, "end[-1 - i]", KJIT_NAMED(end, x + n)), KJIT_ERROR_ARGUMENT,
          "may overlap end");
}

static int value_of(const char *more_options) {
    int value;
    OK(kjit_reduce(test_device(), NULL, 1, &value, KJIT_SUM, "BASE + MORE",
                   KJIT_USING(.code = "#include <base.h>", .more_options = more_options)));
    return value;
}

DEVICE_TEST(an_edited_header_or_another_option_is_a_new_module) {
    test_write("base.h", "#define BASE 10\n");
    ck_assert_int_eq(value_of("-I. -DMORE=1"), 11);
    setenv("KJIT_OPTIONS", "-I. -DMORE=2", 1);
    ck_assert_int_eq(value_of(NULL), 12);
    test_write("base.h", "#define BASE 200\n");
    ck_assert_int_eq(value_of(NULL), 202);
}

DEVICE_TEST(a_relative_folder_follows_the_working_one) {
    test_write("base.h", "#define BASE 10\n");
    test_write("other/base.h", "#define BASE 20\n");
    ck_assert_int_eq(value_of("-I. -DMORE=1"), 11);
    ck_assert_int_eq(chdir("other"), 0);
    ck_assert_int_eq(value_of("-I. -DMORE=1"), 21);
}

DEVICE_TEST(a_view_is_no_output) {
    kjit_device *gpu = test_device();
    int *x = random_ints(4), *out = random_ints(4);
    FAILS(kjit_scan(gpu, NULL, 4, KJIT_WITHIN(out, 2), KJIT_SUM, "x[i]", x), KJIT_ERROR_ARGUMENT,
          "KJIT_ARRAY");
}

DEVICE_TEST(the_callers_functions_do_not_replace_kjits) {
    struct card {
        int rank;
    } sum;
    OK(kjit_reduce(test_device(), NULL, 100, KJIT_AS(&sum, Card), KJIT_OPERATOR("{a.rank + b.rank}", "{0}"),
                   "shuffle(Card{1}, 2)",
                   KJIT_USING(.code = "struct Card { int rank; };\n"
                                      "__device__ Card shuffle(Card c, int by) { return {c.rank + by}; }")));
    ck_assert_int_eq(sum.rank, 300);
}

DEVICE_TEST(a_graph_has_its_own_scratch_and_can_be_replayed) {
    kjit_device *gpu = test_device();
    size_t n = 11000, *kept = shared_memory(sizeof *kept), plain;
    int *x = random_ints(n), *out = shared_memory(n * sizeof *out);
    kjit_stream *stream;
    kjit_graph *graph;
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    FAILS(kjit_select(gpu, stream, n, out, &plain, "x[i] > 0", "1", x), KJIT_ERROR_ARGUMENT,
          "a graph cannot wait for");
    OK(kjit_select(gpu, stream, n, out, kept, "x[i] > 0", "1", x));
    OK(kjit_scan(gpu, stream, n, out, KJIT_SUM, "i < *kept ? out[i] : 0", out, kept));
    OK(kjit_graph_end(stream, &graph));
    kjit_stream_destroy(stream);
    for (int replay = 0; replay < 2; replay++) {
        size_t expected = 0;
        for (size_t i = 0; i < n; i++) expected += (x[i] -= 20) > 0;
        OK(kjit_graph_launch(graph, NULL));
        OK(kjit_synchronize(gpu));
        ck_assert(*kept == expected && out[n - 1] == (int)expected);
    }
}

DEVICE_TEST(a_constant_is_compiled_in) {
    kjit_device *gpu = watched_device();
    int *x = random_ints(100), *out = shared_memory(100 * sizeof *out);
    size_t kept;
    for (int every = 3; every <= 4; every++) {
        OK(kjit_select(gpu, NULL, 100, out, &kept, "i % every == 0", "x[i]", x, KJIT_CONSTANT(every)));
        ck_assert(kept == (size_t)(99 / every + 1) && out[2] == x[2 * every]);
    }
    CONTAINS(test_log(), "specialised kjit_select");
}

DEVICE_TEST(the_bounds_check_finds_an_expressions_overrun) {
    kjit_device *gpu;
    int *x, sum;
    OK(kjit_device_open(&(kjit_device_desc){.check_bounds = KJIT_ON}, &gpu));
    OK(kjit_alloc(gpu, &x, 5000));
    OK(kjit_zero(gpu, x, 5000));
    OK(kjit_reduce(gpu, NULL, 4999, &sum, KJIT_SUM, "x[i + 1] + 1", x));
    ck_assert_int_eq(sum, 4999);
    kjit_status status = kjit_reduce(gpu, NULL, 5000, &sum, KJIT_SUM, "x[i + 1] + 1", x);
    ck_assert_int_ne(status, KJIT_OK);
    CONTAINS(kjit_last_error(), "0 bytes past the end of the 20000-byte allocation");
    CONTAINS(kjit_last_error(), "the pointer is argument 1");
    kjit_device_close(gpu);
}

EMULATOR_TEST(a_module_is_prewarmed_and_shipped_like_any_other) {
    kjit_device *other;
    int sum;
    OK(kjit_reduce(test_device(), NULL, 0, &sum, KJIT_SUM, "i", KJIT_USING(.cache_dir = "made")));
    ck_assert_int_eq(test_shell("kjit build --from made --arch sm_80 --cache-dir shipped").exit_code, 0);
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR, .emulator_arch = "sm_80"}, &other));
    setenv("KJIT_NO_COMPILE", "1", 1);
    FAILS(kjit_reduce(other, NULL, 5, &sum, KJIT_SUM, "i"), KJIT_ERROR_NOT_FOUND, "KJIT_NO_COMPILE");
    setenv("KJIT_CACHE_PATH", "shipped", 1);
    OK(kjit_reduce(other, NULL, 5, &sum, KJIT_SUM, "i"));
    ck_assert_int_eq(sum, 10);
    kjit_device_close(other);
}
