// The signal operations, for each type.
#include "ops/samples.h"
#include "support/test.h"

static const char *const types[] = {"8u", "8s", "16u", "16s", "32u", "32s", "32f", "64f"};

enum { TYPES = 8, COUNT = 100, MANY = 8300, BYTES = (MANY + 40) * 8, UNTOUCHED = 0x5a };

static kjit_device *gpu;
static char *to, *from; // Pinned.

// The tests share a cache, so that the kernels are compiled once.
static void begin(void) {
    gpu = test_device();
    OK(kjit_signal_prepare(gpu, &(kjit_module_desc){.cache_dir = BINARY_DIR "/test-cache"}));
    OK(kjit_alloc_pinned(gpu, &to, BYTES));
    OK(kjit_alloc_pinned(gpu, &from, BYTES));
}

static double converted(struct operation op, double x) {
    if (!strcmp(op.from, "64f") && !strcmp(op.to, "32s") && isnan(x)) return INT32_MIN;
    if (!strcmp(op.from, "32s") && !strcmp(op.to, "16s") && op.mode == KJIT_ROUND_NEAREST_AWAY) x = (float)x;
    x = ldexp(x, -op.scale);
    if (strchr(op.to, 'f')) return size_of(op.to) == 4 ? (float)x : x;
    if (isnan(x)) return 0;
    double range = ldexp(1, 8 * (int)size_of(op.to)), lowest = strchr(op.to, 's') ? -range / 2 : 0;
    x = op.mode == KJIT_ROUND_NEAREST_EVEN   ? rint(x)
        : op.mode == KJIT_ROUND_NEAREST_AWAY ? round(x)
                                             : trunc(x);
    return fmin(fmax(x, lowest), lowest + range - 1) + 0.0;
}

static double wanted(struct operation op, double x) {
    if (op.kind == SET) return op.value;
    if (op.kind != THRESHOLD) return converted(op, x);
    return (op.mode == KJIT_LESS ? x < op.value : x > op.value) ? op.value : x;
}

// Checks each element against the host's arithmetic, and that nothing beside them was written.
static void check(struct operation op, size_t to_offset, size_t from_offset, size_t count) {
    char *out = to + to_offset * size_of(op.to), *in = from + from_offset * size_of(op.from);
    size_t watched = (to_offset + count + 20) * size_of(op.to);
    memset(to, UNTOUCHED, watched);
    fill_samples(op.from, in, count);
    OK(run_in_kjit(gpu, op, out, in, count));
    OK(kjit_synchronize(gpu));
    for (size_t i = 0; i < count; i++) {
        double x = element_at(op.from, in, i), got = element_at(op.to, out, i), right = wanted(op, x);
        if (isnan(right) ? !isnan(got) : got != right || !signbit(got) != !signbit(right))
            ck_abort_msg("%s, mode %d, scale %d: %.17g gives %.17g, not %.17g", npp_name(op).text, op.mode,
                         op.scale, x, got, right);
    }
    for (char *byte = to; byte < to + watched; byte++)
        if ((byte < out || byte >= out + count * size_of(op.to)) && *byte != UNTOUCHED)
            ck_abort_msg("%s wrote byte %td", npp_name(op).text, byte - out);
}

DEVICE_TEST(every_conversion_is_exact) {
    static const int scales[] = {0, 1, -3, 17, 126, -126};
    begin();
    for (size_t pair = 0; pair < TYPES * TYPES; pair++)
        for (int i = 0; i < 3 * 6; i++)
            check((struct operation){CONVERT, types[pair / TYPES], types[pair % TYPES], 0, i % 3,
                                     scales[i / 3]},
                  i % 5, i % 2, COUNT);
}

// Only a block whose whole share is in range, and aligned, works in packs.
DEVICE_TEST(whole_blocks_are_exact_too) {
    begin();
    for (size_t pair = 0; pair < TYPES * TYPES; pair++) {
        struct operation op = {CONVERT, types[pair / TYPES], types[pair % TYPES], 7, (int)pair % 3, 1};
        size_t count = MANY / size_of(op.to), offset = pair % 2;
        check(op, offset, offset, count);
        if (op.from != op.to) continue;
        op.mode = KJIT_LESS;
        for (op.kind = SET; op.kind <= THRESHOLD; op.kind++) check(op, 3, 3, count);
    }
}

DEVICE_TEST(any_length_and_alignment_works) {
    begin();
    for (size_t t = 0; t < TYPES; t++)
        for (size_t offset = 0; offset <= 16 / size_of(types[t]); offset++)
            for (size_t count = offset % 2; count < 36; count += 1 + count / 2) {
                double value = strchr(types[t], 'u') ? 200 : -100;
                check((struct operation){SET, types[t], types[t], value, 0, 0}, offset, 0, count);
                check((struct operation){THRESHOLD, types[t], types[t], value, KJIT_LESS, 0}, offset, offset,
                      count);
                check((struct operation){THRESHOLD, types[t], types[t], 2, KJIT_GREATER, 0}, offset, 1,
                      COUNT - count);
            }
}

// What NPP 13.0 gives on an H100.
static const float npp_input[16] = {0.5f, 1.5f,  2.5f,   -0.5f, -1.5f, -2.5f,    2.7f, -2.7f,
                                    75,   40000, -40000, 1e20f, NAN,   INFINITY, 3,    5};
static const struct {
    kjit_rounding rounding;
    int scale;
    int16_t output[16];
} npp_results[] = {
    {KJIT_ROUND_NEAREST_EVEN, 0, {0, 2, 2, 0, -2, -2, 3, -3, 75, 32767, -32768, 32767, 0, 32767, 3, 5}},
    {KJIT_ROUND_NEAREST_EVEN, 1, {0, 1, 1, 0, -1, -1, 1, -1, 38, 20000, -20000, 32767, 0, 32767, 2, 2}},
    {KJIT_ROUND_NEAREST_EVEN, -1, {1, 3, 5, -1, -3, -5, 5, -5, 150, 32767, -32768, 32767, 0, 32767, 6, 10}},
    {KJIT_ROUND_NEAREST_AWAY, 0, {1, 2, 3, -1, -2, -3, 3, -3, 75, 32767, -32768, 32767, 0, 32767, 3, 5}},
    {KJIT_ROUND_NEAREST_AWAY, 1, {0, 1, 1, 0, -1, -1, 1, -1, 38, 20000, -20000, 32767, 0, 32767, 2, 3}},
    {KJIT_ROUND_TOWARD_ZERO, 0, {0, 1, 2, 0, -1, -2, 2, -2, 75, 32767, -32768, 32767, 0, 32767, 3, 5}},
    {KJIT_ROUND_TOWARD_ZERO, 1, {0, 0, 1, 0, 0, -1, 1, -1, 37, 20000, -20000, 32767, 0, 32767, 1, 2}},
};

DEVICE_TEST(results_are_those_recorded_from_npp) {
    begin();
    float *x = memcpy(from, npp_input, sizeof npp_input);
    for (size_t i = 0; i < sizeof npp_results / sizeof *npp_results; i++) {
        OK(kjit_signal_convert(gpu, (int16_t *)to, x, 16, npp_results[i].rounding, npp_results[i].scale,
                               NULL));
        OK(kjit_synchronize(gpu));
        SAME_BYTES(to, npp_results[i].output, sizeof npp_results[i].output);
    }
    int32_t *wide = (int32_t *)x + 16;
    *wide = -486014963; // -463.49998 times 2^20.
    OK(kjit_signal_convert(gpu, (int16_t *)to, wide, 1, KJIT_ROUND_NEAREST_AWAY, 20, NULL));
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(*(int16_t *)to, -464);
    OK(kjit_signal_threshold(gpu, x, x, 16, KJIT_GREATER, 2.5, NULL));
    OK(kjit_synchronize(gpu));
    const float limited[] = {0.5f, 1.5f, 2.5f,   -0.5f, -1.5f, -2.5f, 2.5f, -2.7f,
                             2.5f, 2.5f, -40000, 2.5f,  NAN,   2.5f,  2.5f, 2.5f};
    SAME_BYTES(x, limited, sizeof limited);
}

DEVICE_TEST(operations_work_in_place_in_a_graph_and_after_a_reset) {
    begin();
    OK(kjit_device_reset(gpu));
    begin();
    float *x;
    kjit_stream *stream;
    kjit_graph *graph;
    OK(kjit_alloc_pinned(gpu, &x, MANY));
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_signal_set(gpu, x, MANY, 75.0f, stream));
    OK(kjit_signal_convert(gpu, (int *)x, x, MANY, KJIT_ROUND_TOWARD_ZERO, 1, stream));
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_synchronize(gpu));
    for (int i = 0; i < MANY; i++) ck_assert_int_eq(((int *)x)[i], 37);
}

DEVICE_TEST(any_type_is_copied) {
    struct odd {
        char text[7];
    };
    begin();
    for (int i = 0; i < BYTES; i++) from[i] = (char)(1 + i % 101);
    for (size_t offset = 0; offset <= 8; offset++) {
        memset(to, 0, BYTES);
        OK(kjit_signal_copy(gpu, (struct odd *)to + offset, (struct odd *)from + 8, 1200, NULL));
        OK(kjit_synchronize(gpu));
        SAME_BYTES(to + 7 * offset, from + 56, 8400);
        ck_assert_int_eq(to[7 * offset + 8400], 0);
    }
}

GPU_TEST(a_count_may_pass_32_bits) {
    begin();
    size_t count = ((size_t)1 << 32) + 5;
    uint8_t *x, last[2];
    OK(kjit_alloc(gpu, &x, count + 1));
    OK(kjit_zero(gpu, x, count + 1));
    OK(kjit_signal_set(gpu, x, count, 9, NULL));
    OK(kjit_copy(gpu, last, x + count - 1, 2));
    ck_assert(last[0] == 9 && last[1] == 0);
}

DEVICE_TEST(mistakes_are_named) {
    gpu = test_device();
    float *x, host[4];
    OK(kjit_alloc(gpu, &x, 4));
#define REFUSED(call, text) FAILS(call, KJIT_ERROR_ARGUMENT, text)
    REFUSED(kjit_signal_set(gpu, (int8_t *)x, 4, 128, NULL), "integers from -128 to 127");
    REFUSED(kjit_signal_set(gpu, (unsigned *)x, 4, -1, NULL), "from 0 to 4294967295");
    REFUSED(kjit_signal_set(gpu, (int *)x, 4, 0.5, NULL), "the value, 0.5, does not fit");
    REFUSED(kjit_signal_set(gpu, (int *)x, 4, NAN, NULL), "does not fit");
    REFUSED(kjit_signal_set(gpu, x, 4, 1e39, NULL), "overflows a float");
    REFUSED(kjit_signal_set(gpu, (int64_t *)x, 2, 1, NULL), "8-, 16- and 32-bit integers");
    REFUSED(kjit_signal_set(gpu, (void *)x, 2, 1, NULL), "the destination is void *");
    REFUSED(kjit_signal_set(gpu, (const float *)x, 2, 1, NULL), "cannot be written");
    REFUSED(kjit_signal_set(gpu, x, 5, 1, NULL), "past the end");
    REFUSED(kjit_signal_set(gpu, host, 4, 1, NULL), "host memory");
    REFUSED(kjit_signal_set_typed(gpu, typed_as("32f", (char *)x + 1), 1, 1, NULL), "not a multiple");
    REFUSED(kjit_signal_threshold(gpu, x, (int *)x, 4, KJIT_LESS, 0, NULL), "element types differ");
    REFUSED(kjit_signal_threshold(gpu, x, x + 1, 3, KJIT_LESS, 0, NULL), "overlap");
    REFUSED(kjit_signal_threshold(gpu, x, x, 4, 2, 0, NULL), "no kjit_comparison");
    REFUSED(kjit_signal_convert(gpu, (short *)x, x, 4, 0, 0, NULL), "one element size");
    REFUSED(kjit_signal_convert(gpu, x, x, 4, 3, 0, NULL), "no kjit_rounding");
    REFUSED(kjit_signal_convert(gpu, x, x, 4, 0, 127, NULL), "the scale is 127");
    REFUSED(kjit_signal_copy(gpu, x, host, 4, NULL), "the source is host memory");
    REFUSED(kjit_signal_prepare(gpu, &(kjit_module_desc){.code = ""}), "settings only");
    REFUSED(kjit_signal_prepare(gpu, &(kjit_module_desc){.options = STRINGS("--ftz=true")}), "settings only");
}

EMULATOR_TEST(the_command_prewarms_what_the_library_asks_for) {
    const kjit_module_desc cached_only = {.no_compile = KJIT_ON};
    ck_assert_int_ne(kjit_signal_prepare(test_device(), &cached_only), KJIT_OK);
    const char *arch = kjit_device_describe(test_device())->arch;
    ck_assert_int_eq(test_shell("kjit build %s/modules --arch %s", SOURCE_DIR, arch).exit_code, 0);
    OK(kjit_signal_prepare(test_device(), &cached_only));
}

DEVICE_TEST(the_modules_pass_their_own_tests) {
    struct test_run run =
        test_shell("kjit test %s/modules --cache-dir %s/test-cache", SOURCE_DIR, BINARY_DIR);
    ck_assert_msg(run.exit_code == 0, "%s%s", run.out, run.err);
    CONTAINS(run.out, "conversions_scale_round_and_saturate");
    FINDS_NOTHING("grep -rL --include='*.cu' '^KJIT_TEST(' '%s/modules'", SOURCE_DIR);
}
