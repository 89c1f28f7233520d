// Holds kjit's numbers against those of cuRAND, called plainly in the application's context, and makes sure
// that a capture of the application's notices nothing of them.
#include "device/cuda/application.h"
#include "ops/curand.h"

#include <pthread.h>

// More than MT19937 makes before it must renew its state.
enum { COUNT = 6 << 20 };
enum { SEED = 7 };

static uint64_t seed_for(kjit_random_kind kind) {
    return kind < KJIT_RANDOM_SOBOL32 ? SEED : 0;
}

static void ask_curand(kjit_random_kind kind, float *floats, double *doubles) {
    static const int codes[] = {101, 121, 141, 142, 161, 201, 202, 203, 204};
    void *generator;
    OK(CURAND(curandCreateGenerator, &generator, codes[kind]));
    if (seed_for(kind)) OK(CURAND(curandSetPseudoRandomGeneratorSeed, generator, SEED));
    OK(CURAND(curandGenerateUniform, generator, floats, COUNT));
    OK(CURAND(curandGenerateNormalDouble, generator, doubles, COUNT, 1, 2));
    DRIVER(cuStreamSynchronize, NULL);
    OK(CURAND(curandDestroyGenerator, generator));
}

static void ask_kjit(kjit_device *gpu, kjit_random_kind kind, void *stream, float *floats, double *doubles) {
    kjit_random *random;
    void *graph;
    OK(kjit_random_create(gpu, &(kjit_random_desc){.kind = kind}, &random));
    OK(kjit_random_uniform(random, floats, 3, NULL));
    OK(kjit_random_seed(random, seed_for(kind), 0));
    DRIVER(cuStreamBeginCapture_v2, stream, MODE_GLOBAL);
    OK(kjit_random_uniform(random, floats, COUNT, NULL));
    OK(kjit_random_normal(random, doubles, COUNT, 1, 2, NULL));
    kjit_random_destroy(random);
    DRIVER(cuStreamEndCapture, stream, &graph);
    DRIVER(cuGraphDestroy, graph);
}

static void *primary_context(void) {
    return kjit_device_native(test_device());
}

static void *own_context(void) {
    void *context;
    DRIVER(cuInit, 0);
    DRIVER(cuCtxCreate_v2, &context, 0, 0);
    return context;
}

static void compare_during_captures(void *context, unsigned stream_flags) {
    kjit_device *gpu;
    float *floats[2];
    double *doubles[2];
    void *stream, *current;
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuStreamCreate, &stream, stream_flags);
    OK(kjit_device_open(&(kjit_device_desc){.context = context}, &gpu));
    for (int i = 0; i < 2; i++) {
        OK(kjit_alloc_pinned(gpu, &floats[i], COUNT));
        OK(kjit_alloc_pinned(gpu, &doubles[i], COUNT));
    }
    for (kjit_random_kind kind = 0; kind <= KJIT_RANDOM_SCRAMBLED_SOBOL64; kind++) {
        ask_kjit(gpu, kind, stream, floats[0], doubles[0]);
        DRIVER(cuCtxGetCurrent, &current);
        ck_assert_ptr_eq(current, context);
        ask_curand(kind, floats[1], doubles[1]);
        SAME_BYTES(floats[0], floats[1], COUNT * sizeof(float));
        SAME_BYTES(doubles[0], doubles[1], COUNT * sizeof(double));
    }
    kjit_device_close(gpu);
}

GPU_TEST(each_kind_works_beside_a_capture_and_gives_curand_s_numbers) {
    compare_during_captures(primary_context(), NON_BLOCKING);
    compare_during_captures(primary_context(), BLOCKING);
}

GPU_TEST(so_it_does_in_the_application_s_own_context) {
    compare_during_captures(own_context(), NON_BLOCKING);
}

GPU_TEST(so_it_does_in_a_green_context) {
    compare_during_captures(green_context(16), NON_BLOCKING);
}

GPU_TEST(a_capture_that_kjit_cannot_know_of_ends_in_an_error) {
    kjit_random *random;
    void *stream, *graph;
    DRIVER(cuCtxSetCurrent, primary_context());
    DRIVER(cuStreamCreate, &stream, NON_BLOCKING);
    DRIVER(cuStreamBeginCapture_v2, stream, MODE_GLOBAL);
    FAILS(kjit_random_create(test_device(), NULL, &random), KJIT_ERROR_DRIVER, "being captured");
    ck_assert_int_ne(driver_function_named("cuStreamEndCapture")(stream, &graph), 0);
    OK(kjit_random_create(test_device(), NULL, &random));
}

static void *come_and_go(void *unused) {
    for (int round = 0; round < 5; round++) {
        kjit_device *gpu;
        kjit_random *random;
        float *x, first = 0;
        OK(kjit_device_open(NULL, &gpu));
        OK(kjit_alloc(gpu, &x, 2));
        OK(kjit_random_create(gpu, &(kjit_random_desc){.seed = 1234}, &random));
        OK(kjit_random_normal(random, x, 2, 0, 1, NULL));
        OK(kjit_copy(gpu, &first, x, 1));
        ck_assert_float_eq_tol(first, 0.7809736f, 1e-6f);
        kjit_device_close(gpu);
    }
    return unused;
}

GPU_TEST(handles_on_several_threads_come_and_go) {
    pthread_t threads[4];
    test_device();
    for (int i = 0; i < 4; i++) ck_assert_int_eq(pthread_create(&threads[i], NULL, come_and_go, NULL), 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
