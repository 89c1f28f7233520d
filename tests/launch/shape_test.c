// A launch's grid, block and cluster, and their limits.
#include "support/modules.h"

// Each thread that runs counts itself, and the first writes the launch's shape.
static const char probe[] = SOURCE(
    __device__ void report(int *o) {
        if (atomicAdd(o, 1)) return;
        o[1] = gridDim.x, o[2] = gridDim.y, o[3] = gridDim.z, o[4] = blockDim.x, o[5] = blockDim.y, o[6] = blockDim.z;
    }
    __global__ void shape(int *o) { report(o); }
    __global__ void __launch_bounds__(64) narrow(int *o) { report(o); }
    __global__ void last_word(int *o, int n) {
        __shared__ volatile int fixed[256];
        extern __shared__ volatile int dynamic[];
        fixed[n % 256] = 1, dynamic[n - 1] = n;
        *o = dynamic[n - 1] + fixed[n % 256];
    });

static const char *shape_of(kjit_module *module, const char *kernel, const kjit_config *config) {
    int o[7], *out = test_zeros(sizeof o);
    OK(kjit_launch(module, kernel, config, out));
    OK(kjit_copy(test_device(), o, out, 7));
    return test_format("%d: %dx%dx%d of %dx%dx%d", o[0], o[1], o[2], o[3], o[4], o[5], o[6]);
}

#define SHAPE(kernel, wanted, ...) \
    ck_assert_str_eq(shape_of(module, kernel, KJIT_CONFIG(__VA_ARGS__)), wanted)
#define REFUSED(status, text, ...) \
    FAILS(kjit_launch(module, "shape", KJIT_CONFIG(__VA_ARGS__), NULL), status, text)

DEVICE_TEST(threads_are_covered_by_whole_blocks) {
    kjit_module *module = test_module(probe);
    SHAPE("shape", "48: 2x3x1 of 4x1x2", .grid = {2, 3}, .block = {4, 0, 2});
    SHAPE("shape", "4: 1x1x1 of 4x1x1", .threads = {4});
    SHAPE("shape", "1024: 4x1x1 of 256x1x1", .threads = {1000});
    SHAPE("shape", "1024: 32x1x1 of 32x1x1", .threads = {1000}, .block = {32});
    SHAPE("shape", "3072: 4x3x1 of 32x8x1", .threads = {100, 20});
    SHAPE("shape", "1024: 4x1x1 of 128x2x1", .threads = {500, 2});
    SHAPE("shape", "27: 1x1x1 of 3x3x3", .threads = {3, 3, 3});
    SHAPE("shape", "128: 1x1x2 of 1x1x64", .threads = {1, 1, 100});
    SHAPE("narrow", "256: 4x1x1 of 64x1x1", .threads = {200});
    SHAPE("narrow", "256: 2x2x1 of 32x2x1", .threads = {64, 4});
}

GPU_TEST(a_tall_launch_gets_a_taller_block) {
    kjit_module *module = test_module(probe);
    SHAPE("shape", "32000000: 2x62500x1 of 16x16x1", .threads = {32, 1000000});
}

DEVICE_TEST(an_x_of_zero_launches_nothing) {
    kjit_module *module = test_module(probe);
    SHAPE("shape", "0: 0x0x0 of 0x0x0", .threads = {0});
    SHAPE("shape", "0: 0x0x0 of 0x0x0", .threads = {0, 5});
    SHAPE("shape", "0: 0x0x0 of 0x0x0", .grid = {0}, .block = {128});
    FAILS(kjit_launch(module, "shape", KJIT_CONFIG(.threads = {0}), 1.0), KJIT_ERROR_ARGUMENT, "argument 1");
}

DEVICE_TEST(a_bad_shape_is_refused_with_the_limit) {
    kjit_module *module = test_module(probe);
    REFUSED(KJIT_ERROR_RESOURCES, "block is 1025 in x, over the device's limit of 1024", .grid = {1},
            .block = {1025});
    REFUSED(KJIT_ERROR_RESOURCES, "block is 65 in z, over the device's limit of 64", .grid = {1},
            .block = {1, 1, 65});
    REFUSED(KJIT_ERROR_RESOURCES, "2048 threads, over the device's limit of 1024", .grid = {1},
            .block = {64, 32});
    REFUSED(KJIT_ERROR_RESOURCES, "grid is 65536 in y, over the device's limit of 65535", .grid = {1, 65536},
            .block = {1});
    REFUSED(KJIT_ERROR_RESOURCES, "grid is 4294967297 in x", .grid = {(1L << 32) + 1}, .block = {1});
    REFUSED(KJIT_ERROR_RESOURCES, "limit of 2147483647", .threads = {INT64_MAX, INT64_MAX, INT64_MAX});
    REFUSED(KJIT_ERROR_RESOURCES, ".shared_bytes is 4294967296", .threads = {1}, .shared_bytes = 1UL << 32);
    REFUSED(KJIT_ERROR_ARGUMENT, ".threads has -1 in x", .threads = {-1});
    REFUSED(KJIT_ERROR_ARGUMENT, ".block has -2 in y", .grid = {1}, .block = {1, -2});
    REFUSED(KJIT_ERROR_ARGUMENT, ".block has no x", .grid = {1});
    REFUSED(KJIT_ERROR_ARGUMENT, "not both", .grid = {1}, .block = {1}, .threads = {1});
    REFUSED(KJIT_ERROR_ARGUMENT, ".flags is 0x80", .threads = {1}, .flags = 128);
    FAILS(kjit_launch(module, "narrow", KJIT_CONFIG(.grid = {1}, .block = {65}), NULL), KJIT_ERROR_RESOURCES,
          "this kernel's limit of 64");
    SHAPE("shape", "1024: 1x1x1 of 1024x1x1", .grid = {1}, .block = {1024});
}

EMULATOR_TEST(an_older_device_refuses_clusters) {
    setenv("KJIT_EMULATOR_ARCH", "sm_80", 1);
    kjit_module *module = test_module(probe);
    REFUSED(KJIT_ERROR_UNSUPPORTED, "clusters need sm_90", .grid = {2}, .block = {1}, .cluster = {2});
}

DEVICE_TEST(a_bad_cluster_is_refused) {
    SKIP_UNLESS(kjit_device_describe(test_device())->major >= 9, "sm_90");
    kjit_module *module = test_module(probe);
    REFUSED(KJIT_ERROR_ARGUMENT, "grid is 3 in x, no multiple of the cluster's 2", .grid = {3}, .block = {1},
            .cluster = {2});
    REFUSED(KJIT_ERROR_RESOURCES, "limit of 16 blocks", .grid = {4, 8}, .block = {1}, .cluster = {4, 8});
    REFUSED(KJIT_ERROR_ARGUMENT, ".cluster has no x", .grid = {2, 2}, .block = {1}, .cluster = {0, 2});
}

DEVICE_TEST(clusters_come_from_the_config_or_the_source) {
    SKIP_UNLESS(kjit_device_describe(test_device())->major >= 9, "sm_90");
    kjit_module *module = test_module(SOURCE(
        __device__ void report(int *o) { *o = 100 * gridDim.x + __clusterSizeInBlocks(); }
        __global__ void open(int *o) { report(o); }
        __global__ void __cluster_dims__(4) fixed(int *o) { report(o); }));
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "open", KJIT_CONFIG(.grid = {6}, .block = {1}, .cluster = {2}), out));
    ck_assert_int_eq(test_int_at(out), 602);
    OK(kjit_launch(module, "fixed", KJIT_CONFIG(.threads = {5}, .block = {1}), out));
    ck_assert_int_eq(test_int_at(out), 804);
    FAILS(kjit_launch(module, "fixed", KJIT_CONFIG(.grid = {4}, .block = {1}, .cluster = {2}), out),
          KJIT_ERROR_ARGUMENT, "__cluster_dims__ says 4");
}

DEVICE_TEST(dynamic_shared_memory_needs_no_opt_in) {
    kjit_kernel *kernel;
    const kjit_kernel_attributes *attributes;
    OK(kjit_module_kernel(test_module(probe), "last_word", &kernel));
    OK(kjit_kernel_describe(kernel, &attributes));
    size_t most = attributes->max_dynamic_shared_bytes;
    ck_assert_uint_eq(attributes->shared_bytes, 1024);
    ck_assert_uint_eq(most, kjit_device_describe(test_device())->max_shared_bytes - 1024);
    int *out = test_zeros(sizeof *out), small, large;
    const size_t sizes[] = {48 << 10, most, 56 << 10};
    for (int i = 0; i < 3; i++) {
        OK(kjit_launch_kernel(kernel, KJIT_CONFIG(.threads = {1}, .shared_bytes = sizes[i]), out,
                              sizes[i] / 4));
        ck_assert_int_eq(test_int_at(out), sizes[i] / 4 + 1);
    }
    FAILS(kjit_launch_kernel(kernel, KJIT_CONFIG(.threads = {1}, .shared_bytes = most + 1), out, 1),
          KJIT_ERROR_RESOURCES, test_format("limit of %zu", most));
    OK(kjit_kernel_occupancy(kernel, 128, 0, &small));
    OK(kjit_kernel_occupancy(kernel, 128, most, &large));
    ck_assert_int_ge(small, 8);
    ck_assert_int_eq(large, 1);
    FAILS(kjit_kernel_occupancy(kernel, 0, 0, &small), KJIT_ERROR_ARGUMENT, "cannot have 0 threads");
}

DEVICE_TEST(a_cooperative_grid_can_synchronize) {
    kjit_module *module = test_module("#include <cooperative_groups.h>\n" SOURCE(__global__ void k(int *o) {
        atomicAdd(o, 1);
        cooperative_groups::this_grid().sync();
        if (blockIdx.x == 0 && threadIdx.x == 0) o[1] = o[0];
    }));
    int *out = test_zeros(2 * sizeof *out);
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {4}, .block = {64}, .flags = KJIT_LAUNCH_COOPERATIVE),
                   out));
    ck_assert_int_eq(test_int_at(out + 1), 256);
    FAILS(kjit_launch(module, "k",
                      KJIT_CONFIG(.grid = {1000000}, .block = {64}, .flags = KJIT_LAUNCH_COOPERATIVE), out),
          KJIT_ERROR_RESOURCES, "1000000 blocks, over the limit of");
}

DEVICE_TEST(a_config_from_older_headers_still_launches) {
    kjit_module *module = test_module(probe);
    int *out = test_zeros(7 * sizeof *out);
    kjit_config config = {.threads = {3}, .flags = 128};
    OK(kjit_launch_args_sized(module, "shape", &config, offsetof(kjit_config, flags),
                              &(kjit_arg){&out, KJIT_TYPE_OF(out)}, 1));
    ck_assert_int_eq(test_int_at(out), 3);
}
