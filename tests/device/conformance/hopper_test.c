// A GEMM with tensor maps, multicast, a cluster and wgmma.
#include "device/conformance/checks.h"

enum { SIDE = 128, DEPTH = 320 };

static int element(int index) {
    return (int)(input(index) % 5) - 2;
}

static kjit_status multiply(int mistake, float *c) {
    static const uint16_t bits[] = {0xc000, 0xbc00, 0, 0x3c00, 0x4000};
    static uint16_t host[2 * SIDE * DEPTH];
    kjit_device *gpu = test_device();
    kjit_tensor_map *a, *b;
    kjit_module *module;
    uint16_t *halves;
    float *out;
    for (int i = 0; i < 2 * SIDE * DEPTH; i++) host[i] = bits[element(i) + 2];
    OK(module_load_or_build(gpu,
                            &(kjit_module_desc){.path = SOURCE_DIR "/tests/device/conformance/hopper.cu",
                                                .arch = "native-a",
                                                .options = STRINGS(test_format("-DMISTAKE=%d", mistake))},
                            &module));
    OK(kjit_upload(gpu, &halves, host, COUNT_OF(host)));
    OK(kjit_alloc(gpu, &out, (size_t)SIDE * SIDE));
    OK(kjit_tensor_map_create(gpu, halves,
                              &(kjit_tensor_map_desc){{DEPTH, SIDE}, .box = {64, 64}, .swizzle = 128}, &a));
    OK(kjit_tensor_map_create(gpu, halves + COUNT_OF(host) / 2,
                              &(kjit_tensor_map_desc){{DEPTH, SIDE}, .box = {64, 32}, .swizzle = 128}, &b));
    OK(kjit_launch(module, "product", KJIT_CONFIG(.grid = {2, 2}, .block = {160}), out, a, b, SIDE, DEPTH));
    return kjit_copy(gpu, c, out, (size_t)SIDE * SIDE);
}

static float product[SIDE * SIDE];

DEVICE_TEST(it_gives_the_product) {
    OK(multiply(0, product));
    for (int i = 0; i < SIDE * SIDE; i++) {
        int sum = 0;
        for (int k = 0; k < DEPTH; k++)
            sum += element(i / SIDE * DEPTH + k) * element((SIDE + i % SIDE) * DEPTH + k);
        if (product[i] != (float)sum) ck_abort_msg("element %d is %g, not %d", i, (double)product[i], sum);
    }
}

EMULATOR_TEST(a_stage_that_is_refilled_too_soon_is_reported) {
    FAILS(multiply(1, product), KJIT_ERROR_CONTEXT_LOST, "arrival at an mbarrier that expects fewer");
    test_close_device();
    FAILS(multiply(2, product), KJIT_ERROR_CONTEXT_LOST, "wgmma.wait_group");
}
