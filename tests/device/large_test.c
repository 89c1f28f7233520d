// Each call that takes a count, with one past 2^32. A kernel looks at every element.
#include "support/modules.h"

#define COUNT (((size_t)1 << 32) + 20000)

static const char CODE[] = SOURCE(
    typedef unsigned long long u64; typedef unsigned char u8;
    __device__ u64 place() { return blockIdx.x * u64(blockDim.x) + threadIdx.x; }
    __global__ void mark(u8 *x, u64 n) { if (place() < n) x[place()] = place() % 251; }
    __global__ void check(int *wrong, const u8 *x, u64 n, int step, int most, int least) {
        if (place() < n && x[place()] != max(min(int(place() * step % 251), most), least)) *wrong = 1;
    }
    __global__ void compare(int *wrong, const unsigned *a, const unsigned *b, u64 n) {
        if (place() < n && a[place()] != b[place()]) *wrong = 1;
    });

static kjit_device *gpu;
static kjit_module *module;
static int *wrong;

#define EACH_OF(count) KJIT_CONFIG(.threads = {(int64_t)(count)})

static bool set_up(size_t bytes) {
    size_t free_bytes;
    gpu = test_device();
    module = test_module(CODE);
    wrong = test_zeros(sizeof *wrong);
    OK(kjit_memory_info(gpu, &free_bytes, NULL));
    return free_bytes > bytes + ((size_t)4 << 30);
}

// Element i is i * step % 251, within the bounds. It is then spoilt, for the next call to write.
static bool holds(uint8_t *x, int step, int least, int most) {
    OK(kjit_launch(module, "check", EACH_OF(COUNT), wrong, x, COUNT, step, most, least));
    OK(kjit_signal_set(gpu, x, COUNT, 255, NULL));
    return !test_int_at(wrong);
}

GPU_TEST(launches_copies_and_signal_operations_reach_each_element) {
    uint8_t *from, *to, last;
    int16_t *wide;
    SKIP_UNLESS(set_up(5 * COUNT), "24 GiB on the GPU");
    OK(kjit_alloc(gpu, &from, 2 * COUNT));
    OK(kjit_alloc_async(gpu, &to, COUNT, NULL));
    OK(kjit_alloc(gpu, &wide, COUNT));
    OK(kjit_launch(module, "mark", EACH_OF(2 * COUNT), from, 2 * COUNT));
    OK(kjit_copy(gpu, &last, from + COUNT - 1, 1));
    ck_assert_int_eq(last, (COUNT - 1) % 251);
    OK(kjit_signal_set(gpu, to, COUNT, 7, NULL));
    ck_assert(holds(to, 1, 7, 7));
    OK(kjit_zero(gpu, to, COUNT));
    ck_assert(holds(to, 1, 0, 0));
    OK(kjit_copy(gpu, to, from, COUNT));
    ck_assert(holds(to, 1, 0, 255));
    OK(kjit_signal_copy(gpu, to + 1, from + 1, COUNT - 1, NULL));
    OK(kjit_zero(gpu, to, 1));
    ck_assert(holds(to, 1, 0, 255));
    OK(kjit_signal_threshold(gpu, to, from, COUNT, KJIT_GREATER, 99, NULL));
    ck_assert(holds(to, 1, 0, 99));
    OK(kjit_signal_convert(gpu, wide, from, COUNT, KJIT_ROUND_TOWARD_ZERO, -1, NULL));
    OK(kjit_signal_convert(gpu, to, wide, COUNT, KJIT_ROUND_TOWARD_ZERO, 1, NULL));
    ck_assert(holds(to, 1, 0, 255));
    OK(kjit_copy_2d(gpu, to, COUNT / 2, from, COUNT / 2, COUNT / 2, 2));
    ck_assert(holds(to, 1, 0, 255));
    OK(kjit_copy_3d(gpu, to, COUNT / 16, COUNT / 4, from, COUNT / 16, COUNT / 4, COUNT / 16, 4, 4));
    ck_assert(holds(to, 1, 0, 255));

    kjit_stream *stream;
    kjit_graph *graph = NULL;
    OK(kjit_stream_create(gpu, &stream));
    for (int zeroes = 0; zeroes < 2; zeroes++) {
        for (size_t count = 20000; count <= COUNT; count += (size_t)1 << 32) {
            OK(kjit_graph_begin(stream));
            OK(zeroes ? kjit_zero_async(gpu, to, count, stream)
                      : kjit_copy_async(gpu, to, from, count, stream));
            OK(graph ? kjit_graph_update(stream, graph) : kjit_graph_end(stream, &graph));
        }
        OK(kjit_graph_launch(graph, stream));
        ck_assert(holds(to, 1, 0, zeroes ? 0 : 255));
    }

    kjit_texture *texture;
    FAILS(kjit_texture_create(gpu, from, &(kjit_texture_desc){.size = {COUNT}}, &texture),
          KJIT_ERROR_RESOURCES, "past the limit");
}

GPU_TEST(so_do_copies_of_that_many_rows_or_slices) {
    uint8_t *from, *to;
    SKIP_UNLESS(set_up(3 * COUNT), "16 GiB on the GPU");
    OK(kjit_alloc(gpu, &from, 2 * COUNT));
    OK(kjit_alloc(gpu, &to, COUNT));
    OK(kjit_launch(module, "mark", EACH_OF(2 * COUNT), from, 2 * COUNT));
    OK(kjit_copy_2d(gpu, to, 1, from, 2, 1, COUNT));
    ck_assert(holds(to, 2, 0, 255));
    OK(kjit_copy_3d(gpu, to, 1, 1, from, 1, 2, 1, 1, COUNT));
    ck_assert(holds(to, 2, 0, 255));
}

enum { UNIFORM, NORMAL, WIDE_BITS, WAYS };

static void fill(kjit_random *random, int way, unsigned *words, size_t count) {
    OK(way == UNIFORM  ? kjit_random_uniform(random, (float *)words, count, NULL)
       : way == NORMAL ? kjit_random_normal(random, (float *)words, count, 0, 1, NULL)
                       : kjit_random_bits(random, (uint64_t *)words, count / 2, NULL));
}

GPU_TEST(each_generator_gives_the_numbers_of_smaller_calls) {
    enum { PART = 3 << 27 };
    unsigned *whole, *part;
    SKIP_UNLESS(set_up(4 * COUNT), "20 GiB on the GPU");
    OK(kjit_alloc(gpu, &whole, COUNT));
    OK(kjit_alloc(gpu, &part, PART));
    for (int i = 0; i < WAYS * (KJIT_RANDOM_SCRAMBLED_SOBOL64 + 1); i++) {
        kjit_random_kind kind = i / WAYS;
        kjit_random *random;
        int way = i % WAYS;
        if (way == WIDE_BITS && (kind == KJIT_RANDOM_SOBOL32 || kind == KJIT_RANDOM_SCRAMBLED_SOBOL32))
            continue;
        OK(kjit_random_create(gpu, &(kjit_random_desc){.kind = kind}, &random));
        fill(random, way, whole, COUNT);
        OK(kjit_random_seed(random, 0, 0));
        for (size_t done = 0, count; done < COUNT; done += count) {
            fill(random, way, part, count = COUNT - done < PART ? COUNT - done : PART);
            OK(kjit_launch(module, "compare", EACH_OF(count), wrong, whole + done, part, count));
        }
        ck_assert_msg(!test_int_at(wrong), "kind %d, way %d", kind, way);
        kjit_random_destroy(random);
    }
}
