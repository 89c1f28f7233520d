// Surfaces, textures and tensor maps.
#include "support/modules.h"

static const char CODE[] =
    "#include <cuda.h>\n#include <cuda/ptx>\n"
    "using T = cudaTextureObject_t;\n"
    "__global__ void fetch(int *o, T t, int i) { *o = tex1Dfetch<int>(t, i); }\n"
    "__global__ void fetch4(int *o, T t, int i) { *o = tex1Dfetch<short4>(t, i).z; }\n"
    "__global__ void integer2(int *o, T t, float x, float y) { *o = tex2D<int>(t, x, y); }\n"
    "__global__ void at1(float *o, T t, float x, float, float) { *o = tex1D<float>(t, x); }\n"
    "__global__ void at2(float *o, T t, float x, float y, float) { *o = tex2D<float>(t, x, y); }\n"
    "__global__ void at3(float *o, T t, float x, float y, float z) { *o = tex3D<float>(t, x, y, z); }\n"
    "__global__ void layer1(float *o, T t, float x, float, float z) { *o = tex1DLayered<float>(t, x, z); }\n"
    "__global__ void layer2(float *o, T t, float x, float y, float z) { *o = tex2DLayered<float>(t, x, y, "
    "z); }\n"
    "__global__ void put(cudaSurfaceObject_t s, float v) { surf3Dwrite(v, s, 4, 1, 1); }\n"
    "__device__ void load(float *o, const CUtensorMap *map, int x, int y) {\n"
    "  namespace ptx = cuda::ptx;\n"
    "  __shared__ alignas(1024) float tile[64]; __shared__ uint64_t done;\n"
    "  ptx::mbarrier_init(&done, 1); ptx::fence_proxy_async();\n"
    "  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &done, sizeof "
    "tile);\n"
    "  int at[] = {x, y};\n"
    "  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, map, at, &done);\n"
    "  while (!ptx::mbarrier_try_wait_parity(&done, 0));\n"
    "  for (int i = 0; i < 64; i++) o[i] = tile[i]; }\n"
    "__global__ void by_value(float *o, const __grid_constant__ CUtensorMap map, int x, int y) { load(o, "
    "&map, x, y); }\n"
    "__global__ void by_pointer(float *o, const CUtensorMap *map, int x, int y) {\n"
    "  asm volatile(\"fence.proxy.tensormap::generic.acquire.sys [%0], 128;\" :: \"l\"(map) : \"memory\");\n"
    "  load(o, map, x, y); }\n";

static kjit_device *gpu;
static kjit_module *module;
static float counting[1024], *out;

static void set_up(void) {
    gpu = test_device();
    module = test_module(CODE);
    for (int i = 0; i < 1024; i++) counting[i] = (float)i;
    OK(kjit_alloc(gpu, &out, 64));
}

static float sample(const char *kernel, kjit_texture *texture, double x, double y, double z) {
    float value;
    OK(kjit_launch(module, kernel, ONE_THREAD, out, texture, x, y, z));
    OK(kjit_copy(gpu, &value, out, 1));
    return value;
}

static kjit_surface *counting_surface(kjit_surface_desc desc, size_t count) {
    kjit_surface *surface;
    OK(kjit_surface_create(gpu, float, &desc, &surface));
    OK(kjit_surface_write(surface, NULL, counting, count));
    return surface;
}

static kjit_texture *texture_of(kjit_surface *surface, kjit_texture_desc desc) {
    kjit_texture *texture;
    OK(kjit_texture_create(gpu, surface, &desc, &texture));
    return texture;
}

#define LINEAR ((kjit_texture_desc){.filter = KJIT_FILTER_LINEAR})

DEVICE_TEST(each_shape_is_sampled_and_filtered) {
    set_up();
    const struct {
        const char *kernel;
        kjit_surface_desc shape;
        size_t count;
        float nearest, between;
    } cases[] = {
        {"at1", {.size = {4}}, 4, 2, 1.5f},
        {"at2", {.size = {4, 3}}, 12, 6, 3.5f},
        {"at3", {.size = {4, 3, 2}}, 24, 18, 9.5f},
        {"layer1", {.size = {4}, .layers = 2}, 8, 6, 5.5f},
        {"layer2", {.size = {4, 3}, .layers = 2}, 24, 18, 15.5f},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        kjit_surface *surface = counting_surface(cases[i].shape, cases[i].count);
        ck_assert_float_eq(sample(cases[i].kernel, texture_of(surface, (kjit_texture_desc){0}), 2, 1, 1),
                           cases[i].nearest);
        ck_assert_float_eq(sample(cases[i].kernel, texture_of(surface, LINEAR), 2, 1, 1), cases[i].between);
    }
}

DEVICE_TEST(each_address_mode_gives_its_own_value_outside) {
    const float wanted[] = {[KJIT_ADDRESS_CLAMP] = 3,
                            [KJIT_ADDRESS_BORDER] = -7,
                            [KJIT_ADDRESS_WRAP] = 1,
                            [KJIT_ADDRESS_MIRROR] = 2};
    set_up();
    kjit_surface *surface = counting_surface((kjit_surface_desc){.size = {4}}, 4);
    for (kjit_address_mode mode = 0; mode <= KJIT_ADDRESS_MIRROR; mode++) {
        const kjit_texture_desc desc = {.address = {mode, mode},
                                        .filter = KJIT_FILTER_LINEAR,
                                        .border = {-7},
                                        .flags = KJIT_TEXTURE_NORMALIZED_COORDINATES};
        ck_assert_float_eq(sample("at1", texture_of(surface, desc), 1.375, 0, 0), wanted[mode]);
    }
}

DEVICE_TEST(memory_is_read_in_its_own_format) {
    int *ints, *result;
    short *shorts;
    uint8_t *bytes;
    uint16_t *halves;
    float *floats;
    kjit_texture *texture;
    set_up();
    result = (int *)out;
    OK(kjit_upload(gpu, &ints, ((int[]){10, 20, 30, 40}), 4));
    OK(kjit_texture_create(gpu, ints, &(kjit_texture_desc){.size = {4}}, &texture));
    OK(kjit_launch(module, "fetch", ONE_THREAD, result, texture, 2));
    ck_assert_int_eq(test_int_at(result), 30);
    OK(kjit_launch(module, "fetch", ONE_THREAD, result, kjit_texture_native(texture), 3));
    ck_assert_int_eq(test_int_at(result), 40);
    OK(kjit_texture_create(
        gpu, ints,
        &(kjit_texture_desc){.size = {4, 1}, .pitch = 8, .address = {KJIT_ADDRESS_BORDER}, .border = {-9}},
        &texture));
    OK(kjit_launch(module, "integer2", ONE_THREAD, result, texture, 5, 0));
    ck_assert_int_eq(test_int_at(result), -9);
    OK(kjit_upload(gpu, &shorts, ((short[]){1, 2, 3, 4, 5, 6, -7, 8}), 8));
    OK(kjit_texture_create(gpu, shorts, &(kjit_texture_desc){.size = {2}, .channels = 4}, &texture));
    OK(kjit_launch(module, "fetch4", ONE_THREAD, result, texture, 1));
    ck_assert_int_eq(test_int_at(result), -7);
    OK(kjit_upload(gpu, &floats, counting, 64));
    OK(kjit_texture_create(gpu, floats,
                           &(kjit_texture_desc){.size = {5, 3}, .pitch = 16, .filter = KJIT_FILTER_LINEAR},
                           &texture));
    ck_assert_float_eq(sample("at2", texture, 2, 2.5, 0), 33.5f);
    OK(kjit_upload(gpu, &bytes, ((uint8_t[]){0, 255}), 2));
    OK(kjit_texture_create(
        gpu, bytes,
        &(kjit_texture_desc){.size = {2, 1}, .pitch = 32, .flags = KJIT_TEXTURE_NORMALIZED_VALUES},
        &texture));
    ck_assert_float_eq(sample("at2", texture, 1, 0, 0), 1);
    OK(kjit_upload(gpu, &halves, ((uint16_t[]){0x3c00, 0x4100}), 2));
    OK(kjit_texture_create(
        gpu, halves, &(kjit_texture_desc){.size = {2, 1}, .pitch = 16, .kind = KJIT_KIND_FLOAT}, &texture));
    ck_assert_float_eq(sample("at2", texture, 1, 0, 0), 2.5f);
    OK(kjit_alloc(gpu, &bytes, (size_t)1 << 31));
    FAILS(kjit_texture_create(gpu, bytes, &(kjit_texture_desc){.size = {(size_t)1 << 31}}, &texture),
          KJIT_ERROR_RESOURCES, "limit");
}

DEVICE_TEST(kernels_and_copies_write_a_surface) {
    float box[4];
    kjit_surface *huge;
    set_up();
    kjit_surface *surface = counting_surface((kjit_surface_desc){.size = {4, 3, 2}}, 24);
    OK(kjit_launch(module, "put", ONE_THREAD, surface, -1));
    OK(kjit_surface_write(surface, (&(kjit_region){.origin = {2, 2, 1}}), counting + 99, 1));
    OK(kjit_surface_read_async(surface, (&(kjit_region){{1, 1, 1}, {2, 2}}), out, 4, NULL));
    OK(kjit_copy(gpu, box, out, 4));
    SAME_BYTES(box, ((float[]){-1, 18, 21, 99}), sizeof box);
    FAILS(kjit_surface_read(surface, NULL, box, 4), KJIT_ERROR_ARGUMENT,
          "holds 24 elements, but the copy has 4");
    FAILS(kjit_surface_read(surface, (&(kjit_region){{3}, {2}}), box, 2), KJIT_ERROR_ARGUMENT,
          "the surface has 4");
    FAILS(kjit_surface_write(surface, NULL, (int *)counting, 24), KJIT_ERROR_ARGUMENT,
          "element types differ");
    FAILS(kjit_surface_write(surface, NULL, out + 50, 24), KJIT_ERROR_ARGUMENT, "past the end");
    FAILS(kjit_surface_create(gpu, float, &(kjit_surface_desc){.size = {1 << 20, 2, 2}}, &huge),
          KJIT_ERROR_RESOURCES, "limit");
}

DEVICE_TEST(what_is_gone_is_refused) {
    kjit_texture *of_memory;
    kjit_stream *stream;
    kjit_graph *graph;
    float *memory;
    set_up();
    kjit_surface *surface = counting_surface((kjit_surface_desc){.size = {4}}, 4);
    kjit_texture *destroyed = texture_of(surface, LINEAR);
    kjit_texture_destroy(destroyed);
    kjit_texture *orphan = texture_of(surface, LINEAR);
#define AT(texture, queue) \
    kjit_launch(module, "at1", KJIT_CONFIG(.threads = {1}, .stream = (queue)), out, texture, 0, 0, 0)
    FAILS(AT(destroyed, NULL), KJIT_ERROR_ARGUMENT, "at1: argument 2: the texture has been destroyed");
    FAILS(kjit_launch(module, "at1", ONE_THREAD, orphan, orphan, 0, 0, 0), KJIT_ERROR_ARGUMENT,
          "argument 1 is kjit_texture *, but the kernel takes float *");
    OK(kjit_stream_create(gpu, &stream));
    OK(kjit_graph_begin(stream));
    OK(AT(orphan, stream));
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(graph, stream));
    kjit_surface_destroy(surface);
    FAILS(AT(orphan, NULL), KJIT_ERROR_ARGUMENT, "of a surface that has been destroyed");
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, "has been destroyed");
    OK(kjit_alloc(gpu, &memory, 4));
    OK(kjit_texture_create(gpu, memory, &(kjit_texture_desc){.size = {4}}, &of_memory));
    OK(kjit_free(gpu, &memory));
    OK(kjit_alloc(gpu, &memory, 4)); // It may well get the old address.
    FAILS(AT(of_memory, NULL), KJIT_ERROR_ARGUMENT, "memory that has been freed");
}

// On a GPU, each map's copy gets the address that the last one had.
DEVICE_TEST(a_tensor_map_by_pointer_is_not_taken_for_an_earlier_one) {
    float *memory, first;
    set_up();
    OK(kjit_upload(gpu, &memory, counting, 1024));
    for (int start = 0; start < 400; start += 4) {
        kjit_tensor_map *map;
        OK(kjit_tensor_map_create(gpu, memory + start,
                                  &((kjit_tensor_map_desc){.shape = {8, 8}, .box = {8, 8}}), &map));
        OK(kjit_launch(module, "by_pointer", ONE_THREAD, out, map, 0, 0));
        OK(kjit_copy(gpu, &first, out, 1));
        ck_assert_float_eq(first, start);
        kjit_tensor_map_destroy(map);
    }
}

DEVICE_TEST(a_tensor_map_brings_its_box) {
    float *memory, tile[64];
    kjit_tensor_map *map;
    set_up();
    OK(kjit_upload(gpu, &memory, counting, 1024));
    kjit_tensor_map_desc desc = {.shape = {30, 20}, .strides = {32}, .box = {8, 8}};
    OK(kjit_tensor_map_create(gpu, memory, &desc, &map));
    for (int i = 0; i < 2; i++) {
        OK(kjit_launch(module, i ? "by_pointer" : "by_value", ONE_THREAD, out, map, 24, 2 + i));
        OK(kjit_copy(gpu, tile, out, 64));
        for (int at = 0; at < 64; at++)
            ck_assert_float_eq(tile[at], at % 8 < 6 ? 32 * (2 + i + at / 8) + 24 + at % 8 : 0);
    }
    kjit_tensor_map_destroy(map);
    FAILS(kjit_launch(module, "by_value", ONE_THREAD, out, map, 0, 0), KJIT_ERROR_ARGUMENT,
          "has been destroyed");
    desc.swizzle = 32;
    desc.flags = KJIT_TENSOR_MAP_NAN_FILL;
    OK(kjit_tensor_map_create(gpu, memory, &desc, &map));
    OK(kjit_launch(module, "by_value", ONE_THREAD, out, map, 24, 0));
    OK(kjit_copy(gpu, tile, out, 64));
    ck_assert_float_nan(tile[7]);
    ck_assert_float_eq(tile[4 * 8 + 4], 4 * 32 + 24); // From the fifth row on, the halves change places.
}

static const struct {
    kjit_tensor_map_desc desc;
    const char *rule;
} BAD_MAPS[] = {
    {{.box = {4}}, ".shape[0] is 0"},
    {{.shape = {8, 0, 2}, .box = {4}}, "dimension 2, but .shape[1] is 0"},
    {{.shape = {8}, .box = {3}}, ".box[0] spans 12 bytes, but must span a multiple of 16"},
    {{.shape = {8, 2}, .box = {4, 257}}, ".box[1] is 257, but can be at most 256"},
    {{.shape = {8, 2}, .box = {256, 256}}, "must fit a block's"},
    {{.shape = {7, 2}, .box = {4}},
     "stride of dimension 1 is 28 bytes, but must be a multiple of 16; pad the rows"},
    {{.shape = {8, 1}, .strides = {(size_t)1 << 38}, .box = {4}}, "less than 2^40"},
    {{.shape = {((size_t)1 << 32) + 1}, .box = {4}}, "at most 2^32"},
    {{.shape = {32}, .box = {32}, .swizzle = 64}, "at most the .swizzle of 64"},
    {{.shape = {32}, .box = {4}, .swizzle = 3}, "0, 32, 64 or 128"},
    {{.shape = {8, 2}, .box = {4}, .steps = {1, 9}}, "at most 8"},
    {{.shape = {8}, .box = {4}, .steps = {2}}, "takes every element"},
    {{.shape = {8, 2}, .box = {4}, .interleave = 16}, "at least 3 dimensions"},
    {{.shape = {8, 2, 2}, .box = {4}, .interleave = 32}, "needs a .swizzle of 32"},
    {{.shape = {8}, .box = {4}, .kind = KJIT_KIND_BFLOAT16}, ".kind can only"},
    {{.shape = {8, 9}, .box = {4}}, "the tensor runs past the end of its allocation"},
};

DEVICE_TEST(a_tensor_map_that_breaks_a_rule_names_it) {
    const kjit_tensor_map_desc plain = {.shape = {4}, .box = {4}, .flags = KJIT_TENSOR_MAP_NAN_FILL};
    kjit_tensor_map *map;
    set_up();
    for (size_t i = 0; i < sizeof BAD_MAPS / sizeof *BAD_MAPS; i++)
        FAILS(kjit_tensor_map_create(gpu, out, &BAD_MAPS[i].desc, &map), KJIT_ERROR_ARGUMENT,
              BAD_MAPS[i].rule);
    FAILS(kjit_tensor_map_create(gpu, out + 1, &plain, &map), KJIT_ERROR_ARGUMENT, "multiple of 16 bytes");
    FAILS(kjit_tensor_map_create(gpu, (int *)out, &plain, &map), KJIT_ERROR_ARGUMENT,
          "needs floating elements");
    FAILS(kjit_tensor_map_create(gpu, (void *)out, &plain, &map), KJIT_ERROR_ARGUMENT,
          "elements that are numbers");
    static _Alignas(16) float on_host[4];
    FAILS(kjit_tensor_map_create(gpu, on_host, &plain, &map), KJIT_ERROR_ARGUMENT, "host memory");
}

// Whatever kjit lets through, the driver must take.
GPU_TEST(no_rule_of_the_driver_s_is_left_unnamed) {
    uint16_t *memory;
    unsigned seed = 1, made = 0;
    set_up();
    OK(kjit_alloc(gpu, &memory, 1 << 26));
#define PICK(...) ((const int[]){__VA_ARGS__}[rand_r(&seed) % (sizeof(int[]){__VA_ARGS__} / sizeof(int))])
    for (int i = 0; i < 20000; i++) {
        kjit_tensor_map_desc desc = {.swizzle = PICK(0, 0, 32, 64, 128),
                                     .interleave = PICK(0, 0, 16, 32),
                                     .l2_promotion = PICK(0, 64, 256)};
        kjit_tensor_map *map;
        for (int axis = 0, rank = PICK(1, 2, 3, 4, 5); axis < rank; axis++) {
            desc.shape[axis] = PICK(1, 8, 16, 24);
            desc.box[axis] = PICK(1, 3, 8, 8, 16, 16, 64, 256);
            desc.steps[axis] = PICK(0, 0, 0, 2, 8);
            if (axis) desc.strides[axis - 1] = PICK(0, 0, 0, 8, 16, 4096);
        }
        kjit_status status = kjit_tensor_map_create(gpu, memory, &desc, &map);
        ck_assert_msg(status == KJIT_OK || status == KJIT_ERROR_ARGUMENT,
                      "interleave %d, swizzle %d, box %zu %zu %zu %zu %zu, steps %zu %zu %zu: %s",
                      desc.interleave, desc.swizzle, desc.box[0], desc.box[1], desc.box[2], desc.box[3],
                      desc.box[4], desc.steps[0], desc.steps[1], desc.steps[2], kjit_last_error());
        made += status == KJIT_OK;
        kjit_tensor_map_destroy(map);
    }
    ck_assert_uint_gt(made, 500);
}

DEVICE_TEST(a_setting_that_the_hardware_would_ignore_is_refused) {
    kjit_texture *texture;
    kjit_surface *surface;
    set_up();
#define REFUSED(memory, text, ...)                                                       \
    FAILS(kjit_texture_create(gpu, memory, &(kjit_texture_desc){__VA_ARGS__}, &texture), \
          KJIT_ERROR_ARGUMENT, text)
    REFUSED(out, "needs a width", .channels = 1);
    REFUSED(out, "tex1Dfetch", .size = {4}, .filter = KJIT_FILTER_LINEAR);
    REFUSED(out, "need KJIT_TEXTURE_NORMALIZED_COORDINATES", .size = {8, 2},
            .address = {0, KJIT_ADDRESS_WRAP});
    REFUSED((int *)out, "needs floating elements", .size = {8, 2}, .filter = KJIT_FILTER_LINEAR);
    REFUSED(out, "integers of 8 or 16 bits", .size = {8}, .flags = KJIT_TEXTURE_NORMALIZED_VALUES);
    REFUSED(out, "the pitch is 20 bytes", .size = {5, 2});
    REFUSED(out, "past the end", .size = {8, 9});
    REFUSED(out + 8, "multiple of 512", .size = {8});
    REFUSED(out, "1, 2 or 4", .size = {8}, .channels = 3);
    REFUSED((double *)out, "64-bit", .size = {8});
    FAILS(kjit_surface_create(gpu, float, &(kjit_surface_desc){.size = {2, 2, 2}, .layers = 2}, &surface),
          KJIT_ERROR_ARGUMENT, "both");
    FAILS(kjit_surface_create(gpu, float, &(kjit_surface_desc){.size = {2, 0, 2}}, &surface),
          KJIT_ERROR_ARGUMENT, "no height");
}

DEVICE_TEST(a_box_is_copied_in_three_dimensions) {
    float *volume, box[2][2][3], back[24];
    set_up();
    OK(kjit_upload(gpu, &volume, counting, 1024));
    // The driver can take the first in one call, and not the second.
    for (size_t slice = 100; slice <= 101; slice++) {
        OK(kjit_copy_3d(gpu, box[0][0], 3, 6, volume + 1, 10, slice, 3, 2, 2));
        for (size_t i = 0; i < 12; i++) {
            size_t wanted = 1 + i % 3 + i / 3 % 2 * 10 + i / 6 * slice;
            ck_assert_float_eq(box[i / 6][i / 3 % 2][i % 3], wanted);
        }
    }
    OK(kjit_copy_3d_async(gpu, volume + 2, 4, 12, volume, 4, 12, 2, 2, 2, NULL));
    OK(kjit_copy(gpu, back, volume, 24));
    SAME_BYTES(back + 8, ((float[]){8, 9, 10, 11, 12, 13, 12, 13}), 8 * sizeof(float));
    FAILS(kjit_copy_3d(gpu, volume + 13, 4, 12, volume, 4, 12, 2, 2, 2), KJIT_ERROR_ARGUMENT, "overlap");
    FAILS(kjit_copy_3d(gpu, back, 4, 5, volume, 4, 12, 2, 2, 2), KJIT_ERROR_ARGUMENT,
          "slice pitch, 5, is less than the 6");
    FAILS(kjit_copy_3d(gpu, back, 2, 4, volume, 4, 1020, 2, 2, 2), KJIT_ERROR_ARGUMENT, "past the end");
}
