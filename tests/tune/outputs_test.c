// How buffers are compared: through kjit_tune, with a launch that copies what the test has made, and
// directly.
#include "image/image.h"
#include "support/modules.h"
#include "tune/check/outputs.h"
#include "tune/space.h"

#include <kjit/complex.h>
#include <kjit/layout.h>

#include <stddef.h>
#include <stdlib.h>

// The configuration SIDE=1 is the cheaper, and SIDE=0 the reference.
static struct copying {
    char *memory;
    const void *sides[2];
    size_t size;
    const char *reason;
} copying;

static const char *module_code = "__global__ void k() {}";
static const char *const *takers; // The kernels that are given the buffer. They do nothing. Ends with NULL.

static void take_as(const char *type) {
    static const char *const ONE[] = {"k", NULL};
    module_code = test_format("typedef %s T; __global__ void k(T *) {}", type);
    takers = ONE;
}

static kjit_status show_buffer(const kjit_trial *trial) {
    for (const char *const *name = takers; name && *name; name++)
        TRY(kjit_launch(trial->module, *name, ONE_THREAD, (void *)copying.memory));
    return KJIT_OK;
}

static kjit_status copy_side(const kjit_trial *trial, void *device) {
    TRY(show_buffer(trial));
    return kjit_copy(device, copying.memory, (const char *)copying.sides[kjit_trial_number(trial, "SIDE")],
                     copying.size);
}

static kjit_status cost(const kjit_trial *trial, void *user, double *out) {
    (void)user;
    *out = 2 - (double)kjit_trial_number(trial, "SIDE");
    return KJIT_OK;
}

static void note_reason(const kjit_tune_progress *progress, void *user) {
    (void)user;
    copying.reason = test_format("%s", progress->reason);
}

// Gives why `got` is wrong, or "".
static const char *verdict(kjit_buffer buffer, const void *wanted, const void *got, kjit_tune_desc desc) {
    static int calls;
    const kjit_trial *best;
    copying = (struct copying){
        (char *)buffer.memory.address, {wanted, got}, .size = buffer.count * buffer.memory.type.pointee_size};
    desc.params = (const kjit_param[]){{"SIDE", STRINGS("0", "1"), KJIT_PARAM_LAUNCH}, {0}};
    desc.buffers = (const kjit_buffer[]){buffer, {0}};
    desc.launch = desc.launch ? desc.launch : copy_side;
    desc.user = test_device();
    desc.cost = cost;
    desc.progress = note_reason;
    desc.problem = test_format("%d", calls++);
    OK(kjit_tune(test_device(), &(kjit_module_desc){.code = module_code}, &desc, &best));
    ck_assert_int_eq(kjit_trial_number(best, "SIDE"), !*copying.reason);
    return copying.reason;
}

// For two arrays of one type.
#define VERDICT(wanted, got, ...)                                                                          \
    verdict((kjit_buffer)KJIT_OUTPUT((__typeof__(&*(got)))test_zeros(sizeof(got)), COUNT_OF(got)), wanted, \
            got, (kjit_tune_desc){__VA_ARGS__})

DEVICE_TEST(no_other_element_excuses_a_wrong_one) {
    float wanted[] = {-1e9F, -1e9F, 150, -1e9F, -1e9F}, got[] = {-1e9F, -1e9F, 68, -1e9F, -1e9F};
    ck_assert_str_eq(VERDICT(wanted, got, 0), "element 2 of buffer 1 is 68, where the reference has 150");
    got[2] = 150.0001F;
    ck_assert_str_eq(VERDICT(wanted, got, 0), "");
    got[2] = NAN;
    CONTAINS(VERDICT(wanted, got, .absolute_tolerance = 1e30), "is nan");
    wanted[2] = -NAN;
    ck_assert_str_eq(VERDICT(wanted, got, 0), "");
}

EMULATOR_TEST(one_warning_gives_the_tolerance_that_would_accept_it) {
    float wanted[] = {1e-7F, 1e4F}, got[] = {-2e-7F, 1e4F + 1e-3F};
    test_capture_log();
    CONTAINS(VERDICT(wanted, got, 0), "element 0");
    const char *advice = strstr(test_log(), ".absolute_tolerance = ");
    ck_assert_ptr_nonnull(advice);
    double tolerance = strtod(strchr(advice, '=') + 1, NULL);
    ck_assert_str_eq(VERDICT(wanted, got, .absolute_tolerance = tolerance), "");
    CONTAINS(VERDICT(wanted, got, .absolute_tolerance = tolerance / 2), "element 1");
    ck_assert_str_eq(strchr(test_log(), '\n'), "\n");
}

static const char SUMS[] = SOURCE(__global__ void k(float *out) {
    float part[SPLIT] = {}, sum = 0;
    for (int i = 0; i < 256; i++) part[i % SPLIT] += sinf((1 + 0.37f * i) * (threadIdx.x % 60 + 1));
    for (int s = 0; s < SPLIT; s++) sum += part[s];
    out[threadIdx.x] = threadIdx.x < 60 ? sum : 0;
});

static kjit_status launch_sums(const kjit_trial *trial, void *out) {
    return kjit_launch(trial->module, "k", KJIT_CONFIG(.grid = {1}, .block = {128}), (float *)out);
}

static void expect_ok(const kjit_tune_progress *progress, void *user) {
    ck_assert_msg(user && progress->outcome == KJIT_OUTCOME_OK, "%s", progress->reason);
}

DEVICE_TEST(reordered_sums_among_zeros_pass) {
    const kjit_param params[] = {{"SPLIT", STRINGS("1", "2", "4"), KJIT_PARAM_MACRO}, {0}};
    const kjit_trial *best;
    float *out = test_zeros(128 * sizeof *out);
    OK(kjit_tune(test_device(), &(kjit_module_desc){.code = SUMS},
                 &(kjit_tune_desc){params, .launch = launch_sums, .user = out, .progress = expect_ok,
                                   .buffers = (kjit_buffer[]){KJIT_OUTPUT(out, 128), {0}}},
                 &best));
}

DEVICE_TEST(complex_numbers_and_arrays_are_compared_by_their_parts) {
    float wanted[][2] = {{1, 2}, {3, 4}}, close[][2] = {{1, 2.000001F}, {3.000001F, 4}},
          far[][2] = {{1, 2}, {3, 5}};
    kjit_buffer buffers[] = {KJIT_OUTPUT((kjit_complex *)test_zeros(16), 2),
                             KJIT_OUTPUT((float _Complex *)test_zeros(16), 2),
                             KJIT_OUTPUT((float(*)[2])test_zeros(16), 2)};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        ck_assert_str_eq(verdict(buffers[i], wanted, close, (kjit_tune_desc){0}), "");
        ck_assert_str_eq(verdict(buffers[i], wanted, far, (kjit_tune_desc){0}),
                         "the member at offset 4 in element 1 of buffer 1 is 5, where the reference has 4");
    }
}

struct particle {
    char tag;
    int id;
    double mass;
    float at[2];
};

#define PARTICLE "struct { char tag; int id; double mass; float at[2]; }"

DEVICE_TEST(a_struct_is_compared_by_its_members_and_not_its_padding) {
    static struct particle wanted[] = {{'a', 1 << 30, 1, {2, 3}}, {'b', 2, 4, {5, 6}}}, got[2];
    take_as(PARTICLE);
    memcpy(got, wanted, sizeof got);
#ifndef __clang__ // Its fill does not show padding.
    ((char *)got)[2] = 7;
#endif
    got[1].mass += 1e-14;
    got[1].at[1] += 1e-6F;
    ck_assert_str_eq(VERDICT(wanted, got, 0), "");
    got[1].mass += 1e-7;
    CONTAINS(VERDICT(wanted, got, 0), "offset 8 in element 1");
    ck_assert_str_eq(VERDICT(wanted, got, .tolerance = 1e-3), "");
    got[0].id++;
    CONTAINS(VERDICT(wanted, got, .tolerance = 1e-3), "offset 4 in element 0");
}

struct tagged {
    union {
        char letter;
        int number;
    } as;
    union {
        float value;
        int index;
    } other;
};

// The members of an array's element are seen less well than a struct's own.
EMULATOR_TEST(a_union_hides_no_wrong_integer) {
    const int pairs[][2][2] = {{{256, 0}, {512, 0}}, {{1, 1000000}, {1, 1000001}}, {{1, -2}, {1, -3}}};
    const kjit_buffer buffers[] = {KJIT_OUTPUT((struct tagged *)test_zeros(8), 1),
                                   KJIT_OUTPUT((struct tagged(*)[1])test_zeros(8), 1)};
    for (size_t i = 0; i < COUNT_OF(pairs) * COUNT_OF(buffers); i++)
        CONTAINS(verdict(buffers[i % 2], pairs[i / 2][0], pairs[i / 2][1], (kjit_tune_desc){0}), "element 0");
}

struct hit {
    float distance;
    union {
        float weight;
        int id;
    } as[2];
};

static const char HITS[] = SOURCE(
    struct Hit { float distance; union { float weight; int id; } as[2]; };
    struct Floats { float x, y, z; };
    class Hidden { float distance; union { float weight; int id; } as[2]; };
    __global__ void hits(Hit *) {} __global__ void floats(Floats *) {} __global__ void hidden(Hidden *) {}
    __global__ void untyped(void *) {} template <class T> __global__ void late(T *) {}
    __device__ Floats unrelated;);

static const struct {
    const char *takers[3];
    bool shows_distance;
} HIT_USES[] = {
    {{"hits"}, true},     {{"late<Hit>"}, true}, {{"untyped", "hits"}, true}, {{"hits", "late<Hit>"}, true},
    {{"untyped"}, false}, {{"hidden"}, false},   {{"floats", "hits"}, false}, {{"hits", "floats"}, false},
    {{NULL}, false},
};

// As floats, the first pair is 1 and 1.0000001, the second is 0 and -0, and the third is close to 0.
EMULATOR_TEST_EACH(a_union_is_compared_exactly_however_it_is_passed, HIT_USES) {
    const int pairs[][2] = {{0x3f800000, 0x3f800001}, {0, INT32_MIN}, {1, 1000000}};
    struct hit wanted[] = {{.distance = 2}}, got[] = {{.distance = 2.000001F}};
    module_code = HITS;
    takers = HIT_USES[_i].takers;
    ck_assert_int_eq(!*VERDICT(wanted, got, 0), HIT_USES[_i].shows_distance);
    got->distance = wanted->distance;
    ck_assert_str_eq(VERDICT(wanted, got, 0), "");
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        wanted->as[1].id = pairs[i][0];
        got->as[1].id = pairs[i][1];
        CONTAINS(VERDICT(wanted, got, 0), "offset 8 in element 0");
        CONTAINS(VERDICT(wanted, got, .absolute_tolerance = 1e-5), "offset 8 in element 0");
    }
}

static kjit_status skip_last_two_bytes(const kjit_trial *trial, void *device) {
    size_t skipped = 2 * (size_t)kjit_trial_number(trial, "SIDE");
    return kjit_copy(device, copying.memory, (const char *)copying.sides[0], copying.size - skipped);
}

DEVICE_TEST(a_skipped_byte_or_short_shows_whatever_its_right_value) {
    unsigned char pixel[] = {1, 2, 251, 255}, other[] = {1, 2, 249, 127};
    short samples[] = {3, -5};
    CONTAINS(VERDICT(pixel, pixel, .launch = skip_last_two_bytes), "element 2");
    CONTAINS(VERDICT(other, other, .launch = skip_last_two_bytes), "element 2");
    CONTAINS(VERDICT(samples, samples, .launch = skip_last_two_bytes),
             "element 1 of buffer 1 is not written");
    ck_assert_str_eq(VERDICT(pixel, pixel, 0), "");
}

static kjit_status copy_members(const kjit_trial *trial, void *device) {
    const char *from = copying.sides[kjit_trial_number(trial, "SIDE")];
    TRY(show_buffer(trial));
    TRY(kjit_copy(device, copying.memory, from, 1));
    return kjit_copy(device, copying.memory + 4, from + 4, copying.size - 4);
}

EMULATOR_TEST(bytes_that_no_configuration_writes_agree_under_either_poison) {
    static struct particle wanted[1][1] = {{{'a', 1, 2, {3, 4}}}},
                           got[1][1] = {{{'a', 1, 2, {3, 4.000001F}}}};
    take_as(PARTICLE);
    ck_assert_str_eq(VERDICT(wanted, got, .launch = copy_members), "");
}

EMULATOR_TEST(what_kjit_cannot_see_into_is_compared_exactly) {
    static struct { float numbers[200]; } wanted[1], got[1];
    got->numbers[199] = 1e-30F;
    CONTAINS(VERDICT(wanted, got, .absolute_tolerance = 1), "list the buffer as an array");
    take_as("struct { float numbers[200]; }");
    ck_assert_str_eq(VERDICT(wanted, got, .absolute_tolerance = 1), "");
}

static kjit_status launch_side(const kjit_trial *trial, void *device) {
    (void)device;
    return kjit_launch(trial->module, "k", ONE_THREAD, (void *)copying.memory,
                       (int)kjit_trial_number(trial, "SIDE"));
}

static kjit_buffer described(kjit_buffer buffer, const kjit_layout *members, size_t count) {
    kjit_type type;
    OK(kjit_type_of_layout(&(kjit_layout){.kind = KJIT_KIND_STRUCT,
                                          .size = buffer.memory.type.pointee_size,
                                          .members = members,
                                          .member_count = count},
                           &type));
    buffer.memory.type.flags = type.flags;
    return buffer;
}

struct flagged {
    float distance;
    unsigned is_hit : 1, depth : 7;
};

// Most of the first poison's bits are set, so to set a bit-field may change nothing.
static const struct {
    const char *code;
    bool is_right;
} BIT_FIELDS[] = {
    {"out->is_hit = 1", true},
    {"out->is_hit = !side", false},
    {"if (!side) out->is_hit = 1", false},
    {"if (!side) out->is_hit = 0", false},
    {"out->depth = 125 - side", false},
};

EMULATOR_TEST_EACH(a_wrong_or_skipped_bit_field_shows, BIT_FIELDS) {
    const kjit_layout seen = {"distance", 0, KJIT_KIND_FLOAT, .size = 4};
    const kjit_buffer buffer = KJIT_OUTPUT((struct flagged *)test_zeros(8), 1);
    const kjit_buffer buffers[] = {buffer, described(buffer, &seen, 1)};
    module_code = test_format("struct T { float distance; unsigned is_hit : 1, depth : 7; };"
                              "__global__ void k(T *out, int side) { out->distance = 1 + side * 2e-7f; %s; }",
                              BIT_FIELDS[_i].code);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        const char *reason = verdict(buffers[i], NULL, NULL, (kjit_tune_desc){.launch = launch_side});
        if (BIT_FIELDS[_i].is_right) ck_assert_str_eq(reason, "");
        if (!BIT_FIELDS[_i].is_right) CONTAINS(reason, "offset 4 in element 0");
    }
}

EMULATOR_TEST(a_float_that_is_skipped_shows_under_the_poison_for_bit_fields) {
    module_code = "struct T { float distance; unsigned is_hit : 1; }; __device__ int runs;"
                  "__global__ void k(T *out, int side) { if (!side || !runs++) out->distance = 0; }";
    CONTAINS(verdict((kjit_buffer)KJIT_OUTPUT((struct flagged *)test_zeros(8), 1), NULL, NULL,
                     (kjit_tune_desc){.launch = launch_side, .absolute_tolerance = 1e-3}),
             "on a later launch, the member at offset 0 in element 0 of buffer 1 is not written");
}

EMULATOR_TEST(a_float4_that_only_carries_a_struct_makes_no_floats_of_its_integers) {
    static struct point {
        float x, y;
        int id;
        unsigned char colour[4];
    } wanted[] = {{1, 2, 1 << 30, {1, 2, 3, 64}}}, got[1];
    take_as("float4");
    *got = *wanted;
    got->y = 2.000001F;
    ck_assert_str_eq(VERDICT(wanted, got, 0), "");
    got->colour[0]++;
    CONTAINS(VERDICT(wanted, got, 0), "offset 12 in element 0");
    got->id++;
    CONTAINS(VERDICT(wanted, got, 0), "offset 8 in element 0");
    take_as("double2");
    *got = *wanted;
    got->x = 1.001F;
    CONTAINS(VERDICT(wanted, got, 0), "offset 0 in element 0");
}

EMULATOR_TEST(a_described_struct_is_compared_by_all_its_members) {
    static struct row {
        int first, tag;
        float numbers[300];
    } wanted[] = {{1, 2, {[299] = 1}}}, got[] = {{1, 2, {[299] = 1.000001F}}};
    const kjit_layout members[] = {{"first", 0, KJIT_KIND_SIGNED, .size = 4},
                                   {"tag", 4, KJIT_KIND_RAW, .size = 4},
                                   {"numbers", 8, KJIT_KIND_FLOAT, 4, .count = 300}};
    kjit_buffer buffer = described((kjit_buffer)KJIT_OUTPUT((struct row *)test_zeros(sizeof got), 1), members,
                                   COUNT_OF(members));
    ck_assert_str_eq(verdict(buffer, wanted, got, (kjit_tune_desc){0}), "");
    got->tag++;
    CONTAINS(verdict(buffer, wanted, got, (kjit_tune_desc){0}), "offset 4 in element 0");
}

static kjit_graph *graph;

static kjit_status record_side(const kjit_trial *trial, void *device) {
    kjit_stream *stream;
    TRY(kjit_stream_create(device, &stream));
    TRY(kjit_graph_begin(stream));
    TRY(kjit_launch(trial->module, "k", KJIT_CONFIG(.grid = {1}, .block = {1}, .stream = stream),
                    (void *)copying.memory, (int)kjit_trial_number(trial, "SIDE")));
    return kjit_graph_end(stream, &graph);
}

static kjit_status replay(const kjit_trial *trial, void *device) {
    (void)trial;
    (void)device;
    return kjit_graph_launch(graph, NULL);
}

struct pair {
    float x, y;
};

EMULATOR_TEST(a_graph_that_is_recorded_in_prepare_shows_the_type) {
    module_code = "__global__ void k(float2 *out, int side) { *out = {1 + side * 2e-7f, 2}; }";
    ck_assert_str_eq(verdict((kjit_buffer)KJIT_OUTPUT((struct pair *)test_zeros(8), 1), NULL, NULL,
                             (kjit_tune_desc){.launch = replay, .prepare = record_side}),
                     "");
}

EMULATOR_TEST(a_rejection_by_untyped_bytes_is_logged) {
    struct pair wanted[] = {{1, 2}}, got[] = {{1, 2.000001F}};
    test_capture_log();
    take_as("struct { int x, y; }");
    CONTAINS(VERDICT(wanted, got, 0), "offset 4");
    ck_assert_str_eq(test_log(), "");
    take_as("void");
    CONTAINS(VERDICT(wanted, got, 0), "list the buffer as an array");
    CONTAINS(test_log(), "rejects SIDE=1 by bytes whose type kjit cannot see");
}

EMULATOR_TEST(a_small_integer_that_is_kept_in_a_float_must_be_equal) {
    const int pairs[][2] = {{500000, 500001}, {8000000, 7999999}, {-1, -2}, {~500000, ~7}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        float wanted[] = {1, 0}, got[] = {1.000001F, 0};
        memcpy(&wanted[1], &pairs[i][0], sizeof *wanted);
        memcpy(&got[1], &pairs[i][1], sizeof *got);
        CONTAINS(VERDICT(wanted, got, 0), "element 1");
    }
}

// It needs all the memory that was free before the tuning.
static size_t workspace_bytes;

static kjit_status copy_with_workspace(const kjit_trial *trial, void *device) {
    char *workspace;
    TRY(kjit_alloc(device, &workspace, workspace_bytes));
    TRY(kjit_free(device, &workspace));
    return copy_side(trial, device);
}

EMULATOR_TEST(copies_go_to_the_host_where_the_device_has_no_room) {
    static int wanted[1 << 19], got[1 << 19];
    int *memory = test_zeros(sizeof got);
    char *rest;
    wanted[0] = got[0] = got[COUNT_OF(got) - 1] = 1;
    OK(kjit_memory_info(test_device(), &workspace_bytes, NULL));
    for (int is_full = 0; is_full < 2; is_full++) {
        if (is_full) OK(kjit_alloc(test_device(), &rest, workspace_bytes));
        ck_assert_str_eq(verdict((kjit_buffer)KJIT_IN_PLACE(memory, COUNT_OF(got)), wanted, got,
                                 (kjit_tune_desc){.launch = is_full ? copy_side : copy_with_workspace}),
                         "element 524287 of buffer 1 is 1, where the reference has 0");
        ck_assert_int_eq(test_int_at(memory), 0);
    }
}

DEVICE_TEST(a_large_buffer_is_compared_to_its_end) {
    static float wanted[(1 << 20) + 3], got[COUNT_OF(wanted)];
    for (size_t i = 0; i < COUNT_OF(got); i++) {
        wanted[i] = (float)i;
        got[i] = (float)i * 1.0000002F;
    }
    test_capture_log();
    ck_assert_str_eq(VERDICT(wanted, got, 0), "");
    got[COUNT_OF(got) - 1] = 0;
    ck_assert_str_eq(VERDICT(wanted, got, 0),
                     "element 1048578 of buffer 1 is 0, where the reference has 1048578");
    LACKS(test_log(), "on the host");
}

struct __attribute__((packed)) packed {
    char tag;
    float value;
    double wide;
};

// Random bytes hold numbers of every size, NaNs among them.
DEVICE_TEST(the_kernel_and_the_host_give_the_same_tally) {
    enum { SIZE = 13 * 24 * 70 };
    static unsigned char wanted[SIZE], got[SIZE];
    struct arena arena = {0};
    struct comparer on_host = {.kernels.device = test_device()}, on_device = on_host;
    unsigned char *ours = test_zeros(SIZE + 8), *theirs;
    uint64_t state = 1;
    for (size_t i = 0; i < SIZE; i++) {
        wanted[i] = (unsigned char)kjit_random_next(&state);
        got[i] = wanted[i] ^ (kjit_random_next(&state) % 40 ? 0 : (unsigned char)(1 << i % 7));
    }
    OK(kjit_upload(test_device(), &theirs, wanted, SIZE));
    OK(kjit_check_kernels_start(&on_device.kernels, &(kjit_module_desc){0}));
    const kjit_buffer buffers[] = {KJIT_OUTPUT((float *)ours, 0),
                                   KJIT_OUTPUT((float *)ours + 1, 0),
                                   KJIT_OUTPUT((double *)ours, 0),
                                   KJIT_OUTPUT(ours, 0),
                                   {0, KJIT_POINTER((uint16_t *)ours), false, KJIT_KIND_FLOAT},
                                   {0, KJIT_POINTER((uint16_t *)ours), false, KJIT_KIND_BFLOAT16},
                                   KJIT_OUTPUT((struct particle *)ours, 0),
                                   KJIT_OUTPUT((struct packed *)ours, 0)};
    const kjit_image *image = kjit_module_image(test_module(
        "typedef " PARTICLE
        " Particle; struct __attribute__((packed)) Packed { char tag; float value; double wide; };"
        "__global__ void k(Particle *, Packed *) {}"));
    const struct layout *structs = image->param_layouts.items[0].items;
    for (const kjit_buffer *it = buffers; it < buffers + COUNT_OF(buffers); it++) {
        unsigned char *memory = (unsigned char *)it->memory.address;
        struct tally expected[8], found[8];
        column_vector columns;
        OK(kjit_copy(test_device(), memory, got, SIZE));
        OK(kjit_columns_find(&arena, it, SIZE, &structs[it->memory.type.pointee_size == structs[1].size],
                             &columns));
        ck_assert_int_eq(columns.count > 1, it->memory.type.pointee_kind == KJIT_KIND_STRUCT);
        for (size_t i = 0; i < columns.count; i++) columns.items[i].relative = 1e-5;
        OK(kjit_compare(&on_host, memory, (struct contents){wanted, false}, SIZE, columns, expected));
        OK(kjit_compare(&on_device, memory, (struct contents){theirs, true}, SIZE, columns, found));
        ck_assert(on_device.kernels.modules[MODULE_COMPARE] && expected->most.worst);
        SAME_BYTES(found, expected, columns.count * sizeof *found);
    }
    kjit_comparer_end(&on_host);
    kjit_comparer_end(&on_device);
    kjit_arena_free(&arena);
}

DEVICE_TEST(the_sweeps_reach_every_byte_and_no_other) {
    enum { SIZE = 40007 };
    static unsigned char bytes[SIZE + 2];
    struct comparer comparer = {.kernels.device = test_device()};
    unsigned char *memory = test_zeros(sizeof bytes), *copy;
    bool are_equal;
    OK(kjit_check_kernels_start(&comparer.kernels, &(kjit_module_desc){0}));
    for (unsigned char *start = memory; start < memory + 2; start++) {
        OK(kjit_zero(test_device(), memory, sizeof bytes));
        OK(kjit_poison(&comparer, start, SIZE, POISON));
        OK(kjit_copy(test_device(), bytes, start, SIZE + 1));
        for (size_t i = 0; i <= SIZE; i++)
            if (bytes[i] != (i == SIZE ? 0 : i % 2 ? 0xff : 0xfb))
                ck_abort_msg("byte %zu is %d", i, bytes[i]);
        OK(kjit_upload(test_device(), &copy, bytes, SIZE));
        OK(kjit_are_equal(&comparer, start, (struct contents){copy, true}, SIZE, &are_equal));
        ck_assert(are_equal && comparer.kernels.modules[MODULE_SWEEP]);
        const size_t places[] = {0, 20013, SIZE - 8, SIZE - 1};
        for (const size_t *at = places; at < places + COUNT_OF(places); at++) {
            OK(kjit_zero(test_device(), copy + *at, 1));
            OK(kjit_are_equal(&comparer, start, (struct contents){copy, true}, SIZE, &are_equal));
            ck_assert(!are_equal);
            OK(kjit_copy(test_device(), copy, bytes, SIZE));
        }
    }
    kjit_comparer_end(&comparer);
}
