// Textures, surfaces, tensor maps and the layout of shared memory, against a GPU's recorded answers.
#include "device/differential/forms.h"
#include "device/differential/recording.h"
#include "support/modules.h"

enum { SAMPLES = 96, TILE_WORDS = 1024, TENSOR_WORDS = 2048 };

static kjit_module *load(void) {
    kjit_module *module;
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = DIFFERENTIAL_DIR "/objects.cu"},
                            &module));
    return module;
}

static kjit_pointer typed(const void *address, kjit_kind kind, size_t size) {
    return (kjit_pointer){address, {KJIT_KIND_POINTER, (uint8_t)kind, 0, sizeof address, size}};
}

// Floats are from 0 to 1.
static const void *random_texels(kjit_kind kind, size_t size) {
    static unsigned char bytes[8192];
    for (uint32_t i = 0; i < sizeof bytes / size; i++) {
        uint32_t bits = recording_random(i);
        if (kind == KJIT_KIND_FLOAT && size == 2) bits = 0x3000 + bits % 0xc00;
        if (kind == KJIT_KIND_FLOAT && size == 4)
            memcpy(&bits, &(float){(float)(bits % 1024) / 1024}, sizeof bits);
        memcpy(bytes + i * size, &bits, size);
    }
    return bytes;
}

static const struct sampling {
    const char *kernel;
    kjit_surface_desc shape;
    kjit_kind kind;
    int size;
    bool of_memory;
} SAMPLINGS[] = {
    {"at1", {{7}, .channels = 4}, KJIT_KIND_FLOAT, .size = 4},
    {"at2", {{7, 5}, .channels = 1}, KJIT_KIND_FLOAT, .size = 4},
    {"at3", {{7, 5, 3}, .channels = 2}, KJIT_KIND_FLOAT, .size = 4},
    {"layer1", {{7}, 3, .channels = 1}, KJIT_KIND_FLOAT, .size = 2},
    {"layer2", {{7, 5}, 3, .channels = 4}, KJIT_KIND_UNSIGNED, .size = 1},
    {"level2", {{7, 5}, .channels = 2}, KJIT_KIND_SIGNED, .size = 2},
    {"at2", {{7, 5}, .channels = 1}, KJIT_KIND_SIGNED, 1, true},
    {"gather", {{7, 5}, .channels = 2}, KJIT_KIND_FLOAT, .size = 4},
    {"whole2", {{7, 5}, .channels = 2}, KJIT_KIND_SIGNED, .size = 2},
    {"fetch", {{7}, .channels = 2}, KJIT_KIND_FLOAT, 4, true},
};

static kjit_texture *make_texture(const struct sampling *it, kjit_texture_desc desc) {
    const size_t size = (size_t)it->size, *shape = it->shape.size;
    const void *texels = random_texels(it->kind, size);
    kjit_texture *texture;
    kjit_surface *surface;
    char *memory;
    if (it->of_memory) {
        OK(kjit_upload(test_device(), &memory, (const char *)texels, 8192));
        desc.size[0] = shape[0], desc.size[1] = shape[1], desc.pitch = shape[1] ? 64 : 0,
        desc.channels = it->shape.channels;
        OK(kjit_texture_create_typed(test_device(), typed(memory, it->kind, size), sizeof desc, &desc,
                                     &texture));
        return texture;
    }
    size_t count = shape[0] * (shape[1] ? shape[1] : 1) * (shape[2] + it->shape.layers ? 3 : 1) *
                   (size_t)it->shape.channels;
    OK(kjit_surface_create_typed(test_device(), typed(NULL, it->kind, size).type, sizeof it->shape,
                                 &it->shape, &surface));
    OK(kjit_surface_copy(surface, NULL, typed(texels, it->kind, size), count, true, NULL, true));
    OK(kjit_texture_create(test_device(), surface, &desc, &texture));
    return texture;
}

// `variant` counts the filters, and the address modes with and without normalized coordinates.
static void sample(struct recording *recording, kjit_module *module, const struct sampling *it, int variant) {
    static const kjit_address_mode modes[] = {KJIT_ADDRESS_CLAMP, KJIT_ADDRESS_BORDER, KJIT_ADDRESS_WRAP,
                                              KJIT_ADDRESS_MIRROR, KJIT_ADDRESS_CLAMP};
    const kjit_address_mode mode = modes[variant / 2];
    const bool is_whole = *it->kernel == 'w', is_linear = variant % 2, is_normalized = variant >= 4;
    float at[SAMPLES * 3], *coordinates;
    uint32_t *out = test_zeros(SAMPLES * 16);
    if ((is_whole && is_linear) || (*it->kernel == 'f' && variant)) return;
    for (uint32_t i = 0; i < SAMPLES * 3; i++) {
        float extent = (float)(7 - i % 3 * 2), share = (float)(recording_random(i) % 8192) / 4096 - 0.5f;
        at[i] = is_normalized && (i % 3 < 2 || it->shape.size[2]) ? share : share * extent;
    }
    OK(kjit_upload(test_device(), &coordinates, at, SAMPLES * 3));
    kjit_texture_desc desc = {
        .filter = is_linear,
        .address = {mode, mode, mode},
        .flags = (is_normalized ? KJIT_TEXTURE_NORMALIZED_COORDINATES : 0) |
                 (it->kind != KJIT_KIND_FLOAT && !is_whole ? KJIT_TEXTURE_NORMALIZED_VALUES : 0)};
    if (mode == KJIT_ADDRESS_BORDER)
        memcpy(desc.border, is_whole ? (float[]){-9, 2, 3, 4} : (float[]){0.3f, 0.5f, 1, 0.25f},
               sizeof desc.border);
    OK(kjit_launch(module, it->kernel, KJIT_CONFIG(.grid = {1}, .block = {SAMPLES}), out,
                   make_texture(it, desc), coordinates));
    // The hardware rounds each of a filter's weights to 8 bits.
    recording_compare(recording, test_format("%s of %d bytes, variant %d", it->kernel, it->size, variant),
                      out, SAMPLES * 4, 32,
                      is_linear  ? 0x1p-6
                      : is_whole ? 0
                                 : 0x1p-23);
}

DEVICE_TEST(textures_and_surfaces) {
    kjit_module *module = load();
    struct recording recording = recording_begin("textures");
    for (size_t i = 0; i < COUNT_OF(SAMPLINGS) * 10; i++)
        sample(&recording, module, &SAMPLINGS[i / 10], (int)(i % 10));
    for (int i = 0; i < 2; i++) {
        const char *kernel = i ? "surface_zero" : "surface_clamp";
        uint32_t *out = test_zeros(1024);
        kjit_surface *surface;
        OK(kjit_surface_create(test_device(), short, &(kjit_surface_desc){.size = {5, 4}, .channels = 2},
                               &surface));
        OK(kjit_surface_write(surface, NULL, (const short *)random_texels(KJIT_KIND_SIGNED, 2), 40));
        OK(kjit_launch(module, kernel, KJIT_CONFIG(.grid = {1}, .block = {64}), (void *)out, surface));
        recording_compare(&recording, kernel, out, 256, 32, 0);
    }
    recording_end(&recording);
}

// `bytes` is what a load brings, and `offset` is where in shared memory it starts.
static const struct box {
    kjit_tensor_map_desc desc;
    int at[5], bytes, offset, size;
    const char *actions;
} BOXES[] = {
    {{{100}, .box = {24}}, {88}, 96, 128, 4, "lsa"},
    {{{30, 20}, {32}, .box = {8, 8}}, {-4, -3}, 256, 0, 4, "l"},
    {{{30, 20}, {32}, {8, 8}, .flags = KJIT_TENSOR_MAP_NAN_FILL}, {24, 15}, 256, 0, 4, "lsa"},
    {{{60, 20}, {64}, {16, 8}, .flags = KJIT_TENSOR_MAP_NAN_FILL}, {48, 15}, 256, 0, 2, "lsa"},
    {{{14, 20}, {16}, {4, 8}, .flags = KJIT_TENSOR_MAP_NAN_FILL}, {12, 15}, 256, 0, 8, "l"},
    {{{64, 30}, .box = {8, 18}, .swizzle = 32}, {8, 1}, 576, 0, 4, "ls"},
    {{{64, 30}, .box = {16, 18}, .swizzle = 64}, {8, 1}, 1152, 0, 4, "ls"},
    {{{64, 30}, .box = {32, 18}, .swizzle = 128}, {8, 1}, 2304, 0, 4, "ls"},
    {{{64, 30}, .box = {32, 9}, .swizzle = 128}, {8, 1}, 1152, 384, 4, "l"},
    {{{64, 30}, .box = {8, 16}, .swizzle = 128}, {8, 1}, 512, 0, 4, "l"},
    {{{64, 30}, .box = {4, 16}, .swizzle = 64}, {8, 1}, 256, 0, 4, "l"},
    {{{16, 9, 5}, .box = {8, 7, 4}, .steps = {1, 2, 3}}, {4, 3, 1}, 256, 0, 4, "ls"},
    {{{8, 3, 4, 5}, .box = {4, 2, 3, 2}}, {4, 2, 0, 4}, 192, 0, 4, "ls"},
    {{{8, 3, 4, 2, 3}, .box = {8, 2, 3, 2, 2}}, {0, 1, 2, 0, 1}, 768, 0, 4, "lsa"},
};

DEVICE_TEST(tensor_maps) {
    static uint32_t counting[TENSOR_WORDS];
    kjit_module *module = load();
    struct recording recording = recording_begin("tensor_maps");
    for (uint32_t i = 0; i < TENSOR_WORDS; i++) counting[i] = i;
    for (const struct box *it = BOXES; it < BOXES + COUNT_OF(BOXES); it++)
        for (const char *action = it->actions; *action; action++) {
            uint32_t *tensor, *out = test_zeros(sizeof(uint32_t) * TILE_WORDS);
            kjit_tensor_map *map;
            int *at, rank = 0;
            while (rank < 5 && it->desc.shape[rank]) rank++;
            OK(kjit_upload(test_device(), &tensor, counting, TENSOR_WORDS));
            OK(kjit_upload(test_device(), &at, it->at, 5));
            OK(kjit_tensor_map_create_typed(
                test_device(),
                typed(tensor, it->desc.flags ? KJIT_KIND_FLOAT : KJIT_KIND_UNSIGNED, (size_t)it->size),
                sizeof it->desc, &it->desc, &map));
            OK(kjit_launch(module, "copy_box", ONE_THREAD, out, map, rank, at, it->offset, it->bytes,
                           *action));
            recording_compare(&recording, test_format("box %td %c", it - BOXES, *action),
                              *action == 'l' ? out : tensor, *action == 'l' ? TILE_WORDS : TENSOR_WORDS, 32,
                              0);
        }
    recording_end(&recording);
}

DEVICE_TEST(shared_variables_lie_where_the_assembler_puts_them) {
    const char *const kernels[] = {"layout", "layout_with_others", "layout_again"};
    kjit_module *module = load();
    struct recording recording = recording_begin("shared_layout");
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        uint32_t *out = test_zeros(32);
        OK(kjit_launch(module, kernels[i], KJIT_CONFIG(.threads = {1}, .shared_bytes = 16), out));
        recording_compare(&recording, kernels[i], out, 8, 32, 0);
    }
    recording_end(&recording);
}
