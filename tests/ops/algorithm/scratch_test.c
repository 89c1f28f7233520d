// Scratch memory: as <kjit/library.h> lends it, and as the algorithms use it beside threads and captures.
#include "device/cuda/application.h"
#include "ops/algorithm/fixture.h"

#include <pthread.h>

static void count_release(void *state) {
    ++**(int **)state;
}

DEVICE_TEST(state_and_scratch_are_kept_by_key) {
    static const char key, other_key;
    kjit_device *gpu = test_device();
    void *state, *again;
    int releases = 0, word = 1;
    OK(kjit_device_state(gpu, &key, sizeof(int *), count_release, &state));
    ck_assert_ptr_null(*(int **)state);
    *(int **)state = &releases;
    OK(kjit_device_state(gpu, &key, sizeof(int *), count_release, &again));
    ck_assert_ptr_eq(state, again);
    FAILS(kjit_device_state(gpu, &key, 9, count_release, &again), KJIT_ERROR_ARGUMENT,
          "has 8 bytes, and cannot grow to 9");
    ck_assert_ptr_null(again);

    kjit_scratch first, second;
    OK(kjit_scratch_take(gpu, NULL, &key, 100, &first));
    OK(kjit_scratch_take(gpu, NULL, &key, 100, &second));
    OK(kjit_copy(gpu, &word, (int *)first.address + 24, 1));
    ck_assert(word == 0 && first.turn == 1 && first.address != second.address);
    void *kept = first.address;
    kjit_scratch_return(&first);
    OK(kjit_scratch_take(gpu, NULL, &other_key, 100, &second));
    OK(kjit_scratch_take(gpu, NULL, &key, 200, &first));
    ck_assert(first.address == kept && first.turn == 2 && second.address != kept);
    kjit_scratch_return(&first);
    OK(kjit_scratch_take(gpu, NULL, &key, 1 << 20, &first));
    ck_assert_int_eq(first.turn, 1);
    OK(kjit_device_reset(gpu));
    ck_assert_int_eq(releases, 1);
}

static kjit_status count_up(kjit_device *gpu, kjit_stream *stream, size_t n) {
    size_t sum = 0;
    kjit_status status = kjit_reduce(gpu, stream, n, &sum, KJIT_SUM, "i");
    return status != KJIT_OK || sum == n * (n - 1) / 2 ? status : KJIT_ERROR_DRIVER;
}

static kjit_stream *common_stream;

static void *count_up_often(void *gpu) {
    for (size_t n = 5000; n < 5060; n += 20)
        if (count_up(gpu, common_stream, n) != KJIT_OK) return NULL;
    return gpu;
}

DEVICE_TEST(threads_can_share_a_stream_and_scratch_can_be_freed) {
    kjit_device *gpu = test_device();
    pthread_t threads[3];
    OK(kjit_stream_create(gpu, &common_stream));
    for (int i = 0; i < 3; i++) ck_assert_int_eq(pthread_create(&threads[i], NULL, count_up_often, gpu), 0);
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    OK(kjit_free_all(gpu));
    OK(kjit_free_all_pinned(gpu));
    OK(count_up(gpu, common_stream, 5000));
    OK(kjit_device_reset(gpu));
    OK(count_up(gpu, NULL, 5000));
}

GPU_TEST(the_application_can_capture_even_a_first_call) {
    kjit_device *gpu = test_device();
    size_t n = 100000, *wrong = shared_memory(sizeof *wrong);
    void *native, *graph, *ready;
    kjit_stream *stream;
    int *x;
    OK(kjit_alloc(gpu, &x, n));
    DRIVER(cuCtxSetCurrent, kjit_device_native(gpu));
    DRIVER(cuStreamCreate, &native, 1u);
    OK(kjit_stream_borrow(gpu, native, &stream));
    DRIVER(cuStreamBeginCapture_v2, native, MODE_GLOBAL);
    OK(kjit_scan(gpu, stream, n, x, KJIT_SUM, "-1"));
    OK(kjit_sort(gpu, stream, n, x));
    OK(kjit_reduce(gpu, stream, n, wrong, KJIT_SUM, "x[i] != i - (long long)n", x, n));
    DRIVER(cuStreamEndCapture, native, &graph);
    DRIVER(cuGraphInstantiateWithFlags, &ready, graph, 0ULL);
    for (int replay = 0; replay < 3; replay++) {
        *wrong = 1;
        DRIVER(cuGraphLaunch, ready, native);
        DRIVER(cuStreamSynchronize, native);
        ck_assert_uint_eq(*wrong, 0);
    }
    DRIVER(cuGraphExecDestroy, ready);
    DRIVER(cuGraphDestroy, graph);
}
