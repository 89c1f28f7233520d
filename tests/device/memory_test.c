// Allocating, freeing and copying, and what is refused.
#include "device/cuda/application.h"
#include "device/device.h"
#include "support/modules.h"

#include <pthread.h>

static const int digits[10] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

static void expect_ints(const int *on_device, const int *wanted, size_t count) {
    int got[64];
    OK(kjit_copy(test_device(), got, on_device, count));
    for (size_t i = 0; i < count; i++) ck_assert_int_eq(got[i], wanted[i]);
}

DEVICE_TEST(copies_go_every_way_at_offsets) {
    kjit_device *gpu = test_device();
    int *a, *b, *pinned, host[10] = {0}, again[10];
    OK(kjit_upload(gpu, &a, digits, 10));
    OK(kjit_alloc(gpu, &b, 10));
    OK(kjit_alloc_pinned(gpu, &pinned, 10));
    OK(kjit_zero(gpu, b, 10));
    OK(kjit_copy(gpu, b + 1, a + 7, 3));
    OK(kjit_copy(gpu, pinned, b, 10));
    OK(kjit_zero(gpu, pinned + 2, 1));
    OK(kjit_copy(gpu, host + 1, pinned, 9));
    OK(kjit_copy(gpu, again, host, 10));
    expect_ints(again, (int[]){0, 0, 7, 0, 9, 0, 0, 0, 0, 0}, 10);
}

DEVICE_TEST(each_argument_is_evaluated_once) {
    kjit_device *gpus[] = {test_device(), test_device(), test_device(), test_device()}, **gpu = gpus;
    int *slots[2] = {0}, **slot = slots, n = 1;
    const int *from = digits;
    OK(kjit_alloc(*gpu++, slot++, n++));
    OK(kjit_upload(*gpu++, slot++, from++, n++));
    OK(kjit_copy(*gpu++, *--slot, from++, --n - 1));
    OK(kjit_free(*gpu++, --slot));
    ck_assert(gpu == gpus + 4 && slot == slots && from == digits + 2 && n == 2 && !slots[0] && slots[1]);
}

DEVICE_TEST(void_counts_in_the_other_sides_elements) {
    void *bytes;
    int back[10];
    OK(kjit_upload(test_device(), &bytes, digits, 10));
    OK(kjit_copy(test_device(), back, bytes, 10));
    SAME_BYTES(back, digits, sizeof digits);
    OK(kjit_copy(test_device(), (void *)back, bytes, 40));
    FAILS(kjit_copy(test_device(), (void *)back, bytes, 41), KJIT_ERROR_ARGUMENT,
          "41 bytes at offset 0, in an allocation of 40");
}

DEVICE_TEST(mistakes_harm_nothing) {
    kjit_device *gpu = test_device();
    int *x, *inside, *pinned, host[16] = {0};
    float floats[10];
    OK(kjit_upload(gpu, &x, digits, 10));
    OK(kjit_alloc_pinned(gpu, &pinned, 10));
    FAILS(kjit_copy(gpu, x, host, 11), KJIT_ERROR_ARGUMENT, "the destination runs past the end");
    FAILS(kjit_copy(gpu, host, x + 8, 3), KJIT_ERROR_ARGUMENT,
          "the source runs past the end of its allocation: 12 bytes at offset 32");
    FAILS(kjit_copy(gpu, x + 10, host, 1), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_copy(gpu, x + 12, host, 1), KJIT_ERROR_ARGUMENT, "the destination");
    FAILS(kjit_copy(gpu, pinned + 10, x, 1), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_zero(gpu, x + 1, 10), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_zero(gpu, host, 1), KJIT_ERROR_ARGUMENT, "host memory");
    FAILS(kjit_copy(gpu, x, floats, 10), KJIT_ERROR_ARGUMENT,
          "the destination is int *, but the source is float *");
    FAILS(kjit_copy(gpu, digits, x, 10), KJIT_ERROR_ARGUMENT, "const int *");
    FAILS(kjit_copy(gpu, x, (int *)NULL, 1), KJIT_ERROR_ARGUMENT, "the source is NULL");
    FAILS(kjit_copy(gpu, x, x + 1, 2), KJIT_ERROR_ARGUMENT, "overlap");
    FAILS(kjit_copy(gpu, x, host, SIZE_MAX / 4 + 2), KJIT_ERROR_ARGUMENT, "overflows");
    FAILS(kjit_alloc(gpu, &inside, -1), KJIT_ERROR_ARGUMENT, "is it negative?");
    FAILS(kjit_upload(gpu, &inside, floats, 10), KJIT_ERROR_ARGUMENT, "element types differ");
    FAILS(kjit_upload(gpu, &inside, x, 11), KJIT_ERROR_ARGUMENT, "past the end");
    ck_assert_ptr_null(inside);
    inside = x + 1;
    FAILS(kjit_free(gpu, &inside), KJIT_ERROR_ARGUMENT,
          "not the start of an allocation, but 4 bytes into one");
    ck_assert_ptr_eq(inside, x + 1);
    inside = host;
    FAILS(kjit_free(gpu, &inside), KJIT_ERROR_ARGUMENT, "kjit did not allocate it");
    FAILS(kjit_free_async(gpu, &x, NULL), KJIT_ERROR_ARGUMENT, "use kjit_free");
    FAILS(kjit_alloc(gpu, &inside, (size_t)1 << 40), KJIT_ERROR_OUT_OF_MEMORY,
          "asked for 4398046511104 bytes");
    CONTAINS(kjit_last_error(), "MiB are free");
    FAILS(kjit_alloc_async(gpu, &inside, (size_t)1 << 40, NULL), KJIT_ERROR_OUT_OF_MEMORY, "asked for");
    expect_ints(x, digits, 10);
}

TEST(a_forgotten_ampersand_does_not_compile) {
    const char *const calls[] = {"kjit_free(0, &x)", "kjit_free(0, x)", "kjit_alloc(0, &array, 1)"};
    const char *const compilers[] = {"cc -std=c11 -xc", "c++ -std=c++17 -xc++"};
    for (int i = 0; i < 6; i++) {
        test_write(
            "use.c",
            test_format("#include <kjit/memory.h>\nfloat *x, array[4];\nint main(void) { return %s; }\n",
                        calls[i / 2]));
        struct test_run run =
            test_shell("%s -Wall -Wextra -pedantic -Werror -fsyntax-only -I%s/include use.c",
                       compilers[i % 2], SOURCE_DIR);
        ck_assert_msg((run.exit_code == 0) == (i < 2), "%s: %s", calls[i / 2], run.err);
    }
}

DEVICE_TEST(freed_memory_is_refused) {
    kjit_device *gpu = test_device();
    int *x, host[1];
    bool reachable;
    OK(kjit_alloc(gpu, &x, 4));
    int *stale = x;
    OK(kjit_device_reaches(gpu, NULL, stale, &reachable));
    ck_assert(reachable);
    OK(kjit_free(gpu, &x));
    ck_assert_ptr_null(x);
    OK(kjit_free(gpu, &x));
    OK(kjit_device_reaches(gpu, NULL, stale, &reachable));
    ck_assert(!reachable);
    FAILS(kjit_copy(gpu, host, stale, 1), KJIT_ERROR_ARGUMENT, "was it freed?");
    FAILS(kjit_free(gpu, &stale), KJIT_ERROR_ARGUMENT, "already freed");
}

DEVICE_TEST(a_count_of_zero_works) {
    kjit_device *gpu = test_device();
    int host[1], *x = host, *y = host;
    OK(kjit_alloc(gpu, &x, 0));
    OK(kjit_upload(gpu, &y, host, 0));
    ck_assert(!x && !y);
    OK(kjit_copy(gpu, x, y, 0));
    OK(kjit_copy_2d(gpu, x, 0, y, 0, 5, 0));
    OK(kjit_zero(gpu, x, 0));
    OK(kjit_free_async(gpu, &x, NULL));
}

DEVICE_TEST(a_buffer_may_pass_4_gib) {
    kjit_device *gpu = test_device();
    size_t count = ((size_t)1 << 30) + 10, far = count - 10;
    int *x;
    OK(kjit_alloc(gpu, &x, count));
    OK(kjit_zero(gpu, x, 10));
    OK(kjit_copy(gpu, x + far, digits, 10));
    expect_ints(x, (int[10]){0}, 10);
    expect_ints(x + far, digits, 10);
    FAILS(kjit_zero(gpu, x + far, 11), KJIT_ERROR_ARGUMENT, "at offset 4294967296");
    int corners[4];
    OK(kjit_copy_2d(gpu, corners, 2, x + 3, far, 2, 2));
    expect_ints(corners, (int[]){0, 0, 3, 4}, 4);
}

GPU_TEST(one_copy_may_pass_4_gib) {
    kjit_device *gpu = test_device();
    size_t count = ((size_t)1 << 30) + 10;
    int *x, *y;
    OK(kjit_alloc(gpu, &x, count));
    OK(kjit_alloc(gpu, &y, count));
    OK(kjit_copy(gpu, x + count - 10, digits, 10));
    OK(kjit_copy(gpu, y, x, count));
    expect_ints(y + count - 10, digits, 10);
    OK(kjit_zero(gpu, y, count));
    expect_ints(y + count - 10, (int[10]){0}, 10);
}

DEVICE_TEST(pitched_copies_move_a_tile) {
    kjit_device *gpu = test_device();
    int *image, tile[4];
    OK(kjit_alloc(gpu, &image, 12));
    OK(kjit_zero(gpu, image, 12));
    OK(kjit_copy_2d(gpu, image, 4, digits + 1, 3, 2, 3));
    OK(kjit_copy_2d_async(gpu, image + 6, 4, image, 4, 2, 2, NULL)); // The rows interleave.
    expect_ints(image, (int[]){1, 2, 0, 0, 4, 5, 1, 2, 7, 8, 4, 5}, 12);
    OK(kjit_copy_2d(gpu, tile, 2, image + 5, 4, 2, 2));
    SAME_BYTES(tile, ((int[]){5, 1, 8, 4}), sizeof tile);
    FAILS(kjit_copy_2d(gpu, image + 5, 4, image, 4, 2, 2), KJIT_ERROR_ARGUMENT, "overlap");
    FAILS(kjit_copy_2d(gpu, image + 3, 4, digits, 2, 2, 3), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_copy_2d(gpu, image, 4, digits, 1, 2, 3), KJIT_ERROR_ARGUMENT,
          "the source's pitch, 1, is less than the width, 2");
    FAILS(kjit_copy_2d(gpu, image, SIZE_MAX / 16, digits, 2, 2, 9), KJIT_ERROR_ARGUMENT, "overflows");
}

// On a GPU run, this is between a GPU and the emulator.
DEVICE_TEST(copies_cross_devices) {
    kjit_device *gpu = test_device(), *emulator;
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &emulator));
    int *here, *there, *back;
    OK(kjit_upload(gpu, &here, digits, 10));
    OK(kjit_upload(emulator, &there, here, 10));
    OK(kjit_alloc(gpu, &back, 4));
    OK(kjit_copy_2d_async(gpu, back, 2, there + 1, 5, 2, 2, NULL));
    expect_ints(back, (int[]){1, 2, 6, 7}, 4);
    expect_ints(there, digits, 10);
    FAILS(kjit_copy(gpu, here, there + 1, 10), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_zero(gpu, there, 1), KJIT_ERROR_ARGUMENT, "another device's memory");
    kjit_device_close(emulator);
}

DEVICE_TEST(free_all_takes_one_kind) {
    kjit_device *gpu = test_device();
    int *plain, *pooled, *pinned;
    OK(kjit_alloc(gpu, &plain, 1));
    OK(kjit_alloc_async(gpu, &pooled, 1, NULL));
    OK(kjit_alloc_pinned(gpu, &pinned, 1));
    OK(kjit_free_all(gpu));
    FAILS(kjit_free(gpu, &plain), KJIT_ERROR_ARGUMENT, "already freed");
    FAILS(kjit_free(gpu, &pooled), KJIT_ERROR_ARGUMENT, "already freed");
    OK(kjit_zero(gpu, pinned, 1));
    OK(kjit_alloc(gpu, &plain, 1));
    OK(kjit_free_all_pinned(gpu));
    FAILS(kjit_free(gpu, &pinned), KJIT_ERROR_ARGUMENT, "already freed");
    OK(kjit_free(gpu, &plain));
}

// Other processes use a GPU's memory too.
EMULATOR_TEST(free_memory_follows_allocations) {
    size_t before, during, after, total;
    char *x;
    OK(kjit_memory_info(test_device(), &before, &total));
    OK(kjit_alloc(test_device(), &x, 1 << 20));
    OK(kjit_memory_info(test_device(), &during, NULL));
    OK(kjit_device_reset(test_device()));
    OK(kjit_memory_info(test_device(), &after, NULL));
    ck_assert(before <= total && before - during >= 1 << 20 && after == before);
}

static void *churn(void *gpu) {
    kjit_stream *stream;
    if (kjit_stream_create(gpu, &stream)) return "no stream";
    for (int round = 0; round < 200; round++) {
        int *x, back = -1;
        bool reachable;
        if (kjit_alloc_async(gpu, &x, 1 + round, stream) || kjit_device_reaches(gpu, NULL, x, &reachable) ||
            !reachable || kjit_copy_async(gpu, x + round, &round, 1, stream) ||
            kjit_copy_async(gpu, &back, x + round, 1, stream) || kjit_free_async(gpu, &x, stream) ||
            kjit_stream_wait(gpu, stream))
            return strdup(kjit_last_error());
        if (back != round) return "a wrong value";
    }
    return NULL;
}

DEVICE_TEST(threads_share_the_pool) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, test_device()), 0);
    for (int i = 0; i < 4; i++) {
        void *problem;
        pthread_join(threads[i], &problem);
        ck_assert_pstr_eq(problem, NULL);
    }
}

DEVICE_TEST(a_freed_pointer_is_not_the_end_of_its_neighbour) {
    kjit_module *module = test_module("__global__ void k(int *) {}");
    int *first, *second;
    OK(kjit_alloc(test_device(), &first, 1024));
    OK(kjit_alloc(test_device(), &second, 1024));
    int *freed = second;
    OK(kjit_free(test_device(), &second));
    FAILS(kjit_launch(module, "k", ONE_THREAD, freed), KJIT_ERROR_ARGUMENT, "argument 1");
    OK(kjit_launch(module, "k", ONE_THREAD, first + 1024));
}

GPU_TEST(mapped_memory_ends_with_its_mappings) {
    const size_t page = 2 << 20;
    // A CUmemAllocationProp for pinned memory on device 0, and a CUmemAccessDesc for reading and writing
    // there.
    const int properties[8] = {1, 0, 1, 0}, access[3] = {1, 0, 3};
    char *start;
    DRIVER(cuCtxSetCurrent, kjit_device_native(test_device()));
    DRIVER(cuMemAddressReserve, &start, 4 * page, 0UL, 0ULL, 0ULL);
    for (size_t i = 0; i < 2; i++) {
        unsigned long long handle;
        DRIVER(cuMemCreate, &handle, page, properties, 0ULL);
        DRIVER(cuMemMap, start + i * page, page, 0UL, handle, 0ULL);
    }
    DRIVER(cuMemSetAccess, start, 2 * page, access, 1UL);
    OK(kjit_zero(test_device(), start, 2 * page));
    FAILS(kjit_zero(test_device(), start + page, 2 * page), KJIT_ERROR_ARGUMENT, "");
    FAILS(kjit_zero(test_device(), start + 3 * page, 16), KJIT_ERROR_ARGUMENT, "");
    OK(kjit_synchronize(test_device()));
}
