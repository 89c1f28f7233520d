// Machines that are not at hand, and the drivers that they have, played by the substitute driver.
#include "device/cuda/fake_driver.h"
#include "device/device.h"
#include "ops/curand.h"
#include "support/test.h"

#include <sys/mman.h>

static bool reaches(kjit_device *gpu, const void *address) {
    bool reachable;
    OK(kjit_device_reaches(gpu, NULL, address, &reachable));
    return reachable;
}

TEST(with_the_host_s_page_tables_kernels_reach_just_what_the_host_does) {
    fake_install();
    fake.shares_page_tables = true;
    kjit_device *gpu = fake_open(0);
    char *x, host = 0;
    OK(kjit_alloc(gpu, &x, 1 << 20));
    char *freed = x;
    OK(kjit_free(gpu, &x));
    ck_assert(!reaches(gpu, freed) && !reaches(gpu, freed + 5000));
    // The real driver keeps such addresses reserved.
    char *reserved = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(!reaches(gpu, reserved + 64) && !reaches(gpu, (char *)64));
    ck_assert(reaches(gpu, &host));
    FAILS(kjit_zero(gpu, reserved + 64, 1), KJIT_ERROR_ARGUMENT, "was it freed?");
    fake_close(gpu);
}

TEST(pooled_memory_goes_between_gpus_by_peer_copies) {
    fake_install();
    kjit_device *gpus[] = {fake_open(0), fake_open(1)};
    int numbers[] = {1, 2, 3, 4}, *pooled[2];
    for (int i = 0; i < 2; i++) OK(kjit_alloc_async(gpus[i], &pooled[i], 4, NULL));
    for (int i = 0; i < 2; i++) {
        int back[4] = {0};
        OK(kjit_copy(gpus[i], pooled[0], numbers, 4));
        OK(kjit_zero(gpus[1], pooled[1], 4));
        OK(kjit_copy_2d_async(gpus[i], pooled[1], 2, pooled[0] + 1, 2, 1, 2, NULL));
        OK(kjit_copy(gpus[i], back, pooled[1], 4));
        SAME_BYTES(back, ((int[]){2, 0, 4, 0}), sizeof back);
    }
    kjit_stream *stream;
    OK(kjit_stream_create(gpus[0], &stream));
    OK(kjit_graph_begin(stream));
    FAILS(kjit_copy_async(gpus[0], pooled[0], pooled[1], 4, stream), KJIT_ERROR_ARGUMENT,
          "the source is pooled memory of another GPU");
    kjit_device_close(gpus[1]);
    fake_close(gpus[0]);
}

TEST(so_does_another_library_s) {
    fake_install();
    kjit_device *gpu = fake_open(0);
    int seven = 7, *ours, *theirs;
    fake.current = fake_context(1);
    OK(DRIVER(cuMemAllocFromPoolAsync, (void **)&theirs, sizeof *theirs, &seven, NULL));
    OK(kjit_upload(gpu, &ours, &seven, 1));
    OK(kjit_copy(gpu, theirs, ours, 1));
    ck_assert_int_eq(*theirs, 7);
    FAILS(kjit_copy(gpu, &seven, theirs, 1), KJIT_ERROR_ARGUMENT, "copy it with that GPU's device");
    OK(DRIVER(cuMemFree, theirs));
    fake_close(gpu);
}

static const struct {
    int major, version;
    size_t rows;
    bool is_cleared;
} maps[] = {{10, 13000, 127, true},
            {12, 13010, 1, true},
            {10, 13000, 128, false},
            {10, 13020, 127, false},
            {9, 13000, 127, false}};

TEST_EACH(a_small_tensor_s_map_is_mended_on_blackwell, maps) {
    fake_install();
    fake.major = maps[_i].major;
    fake.version = maps[_i].version;
    kjit_device *gpu = fake_open(0);
    kjit_tensor_map *map;
    float *x;
    OK(kjit_alloc(gpu, &x, 1 << 20));
    const kjit_tensor_map_desc desc = {.shape = {256, maps[_i].rows}, .box = {4}};
    OK(kjit_tensor_map_create(gpu, x, &desc, &map));
    const uint64_t *words = kjit_tensor_map_native(map);
    ck_assert_uint_eq((uintptr_t)words % 128, 0);
    ck_assert_uint_eq(~words[1], (uint64_t)maps[_i].is_cleared << 21);
    fake_close(gpu);
}

static const struct {
    bool free_returns_early, is_full;
    long free_ns;
} waits[] = {{false, false, 0}, {true, false, 0}, {false, true, 0}, {true, true, 0}, {true, false, 20000000}};

TEST_EACH(a_wait_covers_all_work_whether_or_not_a_free_waits, waits) {
    fake_install();
    fake.free_returns_early = waits[_i].free_returns_early;
    fake.free_ns = waits[_i].free_ns;
    fake.failing = waits[_i].is_full ? "cuMemAlloc" : NULL;
    fake.failure = CU_OUT_OF_MEMORY;
    kjit_device *gpu = fake_open(0);
    for (int i = 0; i < 2; i++) {
        fake.is_busy = true;
        OK(kjit_synchronize(gpu));
        ck_assert(!fake.is_busy);
    }
    // That call ruins captures, so it is made only where nothing else will do.
    ck_assert_int_eq(strstr(fake.trace, "cuCtxSynchronize") != NULL, fake.free_returns_early);
    fake_close(gpu);
}

static int event_waits;

static int is_not_ready(void *stream) {
    (void)stream;
    return CU_NOT_READY;
}

static int count_wait(void *event) {
    (void)event;
    event_waits++;
    return CU_SUCCESS;
}

// The default stream stands for those that kjit made, which take turns with it.
TEST(every_stream_that_kjit_knows_is_waited_for_by_a_call_that_promises_to) {
    enum { BORROWED = 100 };
    fake_install();
    kjit_driver.cuStreamQuery = is_not_ready;
    kjit_driver.cuEventSynchronize = count_wait;
    kjit_device *gpu = fake_open(0);
    kjit_stream *stream;
    static char natives[BORROWED];
    for (int i = 0; i < BORROWED; i++) OK(kjit_stream_borrow(gpu, &natives[i], &stream));
    event_waits = 0;
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(event_waits, 1 + BORROWED);
    fake_close(gpu);
}

static void *seeded_in;

static int create_generator(void **generator, int kind) {
    return kjit_curand.curandCreateGeneratorHost(generator, kind);
}

static int generate_seeds(void *generator) {
    (void)generator;
    seeded_in = fake.current;
    return 0;
}

static void *try_to_seed(void *random) {
    FAILS(kjit_random_seed(random, 1, 0), KJIT_ERROR_ARGUMENT, "do it before the recording begins");
    return NULL;
}

// A GPU in exclusive-process mode allows no other context.
TEST(a_generator_is_seeded_in_the_device_s_context_unless_a_capture_is_known) {
    fake_install();
    OK(kjit_curand_load(NULL, 0));
    kjit_curand.curandCreateGenerator = create_generator;
    kjit_curand.curandGenerateSeeds = generate_seeds;
    kjit_device *gpu = fake_open(0), *same = fake_open(0), *other = fake_open(1);
    kjit_random *random, *far;
    kjit_stream *stream;
    pthread_t thread;
    OK(kjit_random_create(gpu, NULL, &random));
    ck_assert_ptr_eq(seeded_in, fake_context(0));

    OK(kjit_stream_create(same, &stream));
    OK(kjit_graph_begin(stream));
    ck_assert(!pthread_create(&thread, NULL, try_to_seed, random) && !pthread_join(thread, NULL));
    OK(kjit_random_create(other, NULL, &far));
    kjit_stream_destroy(stream);

    fake.blocks_legacy = true;
    try_to_seed(random);
    fake.blocks_legacy = false;

    OK(kjit_stream_borrow(same, &thread, &stream));
    fake.is_capturing = true;
    try_to_seed(random);
    kjit_stream_destroy(stream);
    OK(kjit_random_seed(random, 1, 0));
    kjit_device_close(other);
    kjit_device_close(same);
    fake_close(gpu);
}

// Records one launch, and some that kjit knows nothing of. True if the driver was asked to update in place.
static bool record(kjit_stream *stream, kjit_graph **graph, struct launch launch, size_t unknown_kernels) {
    struct function function = {0};
    OK(kjit_graph_begin(stream));
    kjit_recording_note_launch(stream->recording, &function, &launch);
    fake.captured_kernels = 1 + unknown_kernels;
    *fake.trace = 0;
    OK(*graph ? kjit_graph_update(stream, *graph) : kjit_graph_end(stream, graph));
    return strstr(fake.trace, "cuGraphExecUpdate");
}

TEST(the_driver_is_asked_only_for_updates_that_it_is_known_to_make) {
    fake_install();
    kjit_device *gpu = fake_open(0);
    kjit_stream *stream;
    kjit_graph *graph = NULL;
    const struct launch plain = {.grid = {1}}, changes[] = {{.cluster = {2, 1, 1}},
                                                            {.cluster = {1, 2, 1}},
                                                            {.cooperative = true},
                                                            {.dependent = true},
                                                            {.has_hints = true, .hints.priority = 1},
                                                            {.has_hints = true, .hints.shared_carveout = 1}};
    OK(kjit_stream_create(gpu, &stream));
    record(stream, &graph, plain, 0);
    ck_assert(record(stream, &graph, (struct launch){.grid = {2}, .shared_bytes = 8}, 0));
    ck_assert(!record(stream, &graph, plain, 1));
    ck_assert(!record(stream, &graph, plain, 0));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        ck_assert(!record(stream, &graph, changes[i], 0));
        ck_assert(record(stream, &graph, changes[i], 0));
    }
    fake_close(gpu);
}
