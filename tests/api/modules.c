// Uses each public name for devices, images, modules and launches, as a user's program would.
// It is as it was for 0.1.0. Change it only with an upgrade step in CHANGELOG.md.
#include "expect.h"

#include <string.h>

static const char source[] = "#include \"gain.h\"\n"
                             "struct Tag {};\n"
                             "__device__ int offset(int);\n"
                             "__device__ int table[2];\n"
                             "__global__ void put(int *o, Tag, int v) { *o = offset(GAIN * v + N); }\n"
                             "template <int V> __global__ void fill(int *o) { *o = V; }\n";

static void count_line(kjit_log_level level, const char *message, void *user) {
    *(int *)user += level == KJIT_LOG_INFO && *message;
}

static int value_at(kjit_device *gpu, const int *address) {
    int value;
    KJIT_CHECK(kjit_copy(gpu, &value, address, 1));
    return value;
}

static void use_devices(kjit_device *gpu) {
    const kjit_device_info *info = kjit_device_describe(gpu), *first;
    int count;
    kjit_device *emulator;
    EXPECT(!strcmp(kjit_version(), KJIT_VERSION) && *kjit_status_name(KJIT_ERROR_FILE));
    EXPECT(kjit_device_count(&count) == (count ? KJIT_OK : KJIT_ERROR_UNAVAILABLE));
    EXPECT((kjit_device_query(0, &first) == KJIT_OK) == (count > 0));
    EXPECT((kjit_device_native(gpu) != NULL) == (info->kind == KJIT_DEVICE_GPU));
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR,
                                                    .emulator_arch = "sm_80",
                                                    .emulator_steps = 1000,
                                                    .log = KJIT_LOG_OFF},
                                &emulator));
    EXPECT(kjit_device_describe(emulator)->major == 8);
    kjit_device_close(emulator);
}

static void use_launches(kjit_device *gpu, kjit_module *mod) {
    const kjit_config *one = KJIT_CONFIG(.grid = {1}, .block = {1});
    kjit_kernel *put, *fill;
    int *out, three = 3, blocks;
    KJIT_CHECK(kjit_alloc(gpu, &out, 1));
    KJIT_CHECK(kjit_module_kernel(mod, "put", &put));
    KJIT_CHECK(kjit_module_kernel(mod, "fill<7>", &fill));
    KJIT_CHECK(kjit_launch(mod, "put", KJIT_CONFIG(.threads = {1}), out, KJIT_EMPTY, 1));
    EXPECT(value_at(gpu, out) == 124);
    KJIT_CHECK(kjit_launch_kernel(put, one, KJIT_RAW(out), KJIT_EMPTY, 2));
    EXPECT(value_at(gpu, out) == 144);
    const kjit_arg args[] = {{&out, KJIT_TYPE_OF(out)}, KJIT_EMPTY, {&three, KJIT_TYPE_OF(three)}};
    KJIT_CHECK(kjit_launch_args(mod, "put", one, args, 3));
    EXPECT(value_at(gpu, out) == 164);
    KJIT_CHECK(kjit_launch_kernel_params(fill, one, (void *[]){&out}, 1));
    EXPECT(value_at(gpu, out) == 7);
    KJIT_CHECK(kjit_launch_kernel_args(put, one, args, 3));
    KJIT_CHECK(kjit_synchronize(gpu));
    EXPECT(value_at(gpu, out) == 164);
    EXPECT(kjit_launch(mod, "put", one, 1.0) == KJIT_ERROR_ARGUMENT && strstr(kjit_last_error(), "put"));

    const kjit_kernel_attributes *attributes;
    KJIT_CHECK(kjit_kernel_describe(put, &attributes));
    KJIT_CHECK(kjit_kernel_occupancy(put, 64, 0, &blocks));
    EXPECT(attributes->info->param_count == 3 && blocks > 0);
    EXPECT((kjit_module_native(mod) != NULL) == (attributes->native != NULL));
}

static void use_variables(kjit_module *mod) {
    int both[2] = {1, 2}, second = 5;
    void *address;
    size_t size;
    KJIT_CHECK(kjit_global_write(mod, "table", both, 2));
    KJIT_CHECK(kjit_global_write_at(mod, "table", 1, &second, 1));
    KJIT_CHECK(kjit_global_read(mod, "table", both, 2));
    KJIT_CHECK(kjit_global_read_at(mod, "table", 0, &second, 1));
    EXPECT(both[1] == 5 && second == 1);
    EXPECT(kjit_global_read_typed(mod, "table", KJIT_WHOLE, KJIT_POINTER(both), 1) == KJIT_ERROR_ARGUMENT);
    KJIT_CHECK(kjit_global_address(mod, "table", &address, &size));
    EXPECT(address && size == sizeof both);
    EXPECT(!kjit_module_changed(mod));
    KJIT_CHECK(kjit_module_reload(mod));
}

KJIT_EMBEDDED const kjit_embedded_image no_images[];
const kjit_embedded_image no_images[] = {{0}};

static void use_images(kjit_device *gpu, kjit_module_desc desc) {
    kjit_image *built, *from_file, *from_bytes;
    kjit_module *mod;
    void *data;
    size_t size;
    desc.arch = kjit_device_describe(gpu)->arch;
    desc.no_compile = KJIT_ON;
    KJIT_CHECK(kjit_image_build(&desc, &built));
    EXPECT(kjit_image_describe(built)->origin == KJIT_ORIGIN_CACHED);
    KJIT_CHECK(kjit_image_save(built, "saved.kjit"));
    KJIT_CHECK(kjit_image_save_bytes(built, &data, &size));
    KJIT_CHECK(kjit_image_open("saved.kjit", &from_file));
    KJIT_CHECK(kjit_image_open_bytes(data, size, &from_bytes));
    EXPECT(kjit_image_kernel(from_file, 1) && !kjit_image_kernel(from_file, 2));
    EXPECT(!strcmp(kjit_image_global(from_bytes, 0)->name, "table"));
    KJIT_CHECK(kjit_module_load(gpu, from_bytes, &mod));
    EXPECT(kjit_image_describe(kjit_module_image(mod))->origin == KJIT_ORIGIN_SAVED);
    kjit_module_unload(mod);

    const kjit_embedded_image images[] = {{desc.arch, data, size}, {0}};
    KJIT_CHECK(kjit_module_load_bindings(gpu, &(kjit_bindings){.name = "api", .images = images}, NULL, &mod));
    use_launches(gpu, mod);
    EXPECT(kjit_module_load_bindings(gpu, &(kjit_bindings){.name = "api", .images = no_images}, NULL, &mod) !=
           KJIT_OK);
    kjit_image_free(built);
    kjit_image_free(from_file);
    kjit_image_free(from_bytes);
    free(data);
}

int main(void) {
    const kjit_module_desc desc = {
        .name = "api",
        .code = source,
        .options = (const char *[]){"-DN=4", NULL},
        .instantiate = (const char *[]){"fill<7>", NULL},
        .cache_dir = "api-cache",
        .headers = (kjit_header[]){{"gain.h", "#define GAIN 20"}, {0}},
        .link =
            (kjit_link_input[]){
                {.name = "offset.cu", .data = "__device__ int offset(int x) { return x + 100; }"}, {0}},
        .assertions = "static_assert(sizeof(Tag) == 1, \"\");",
        .cache_path = "",
        .cache_max_bytes = 1 << 20,
        .no_cache = KJIT_OFF,
        .log = KJIT_LOG_INFO,
    };
    kjit_device *gpu;
    kjit_module *mod;
    int lines = 0;
    kjit_set_log_callback(count_line, &lines);
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &desc, &mod));
    EXPECT(lines == 1);
    use_devices(gpu);
    use_launches(gpu, mod);
    use_variables(mod);
    use_images(gpu, desc);
    KJIT_CHECK(kjit_device_reset(gpu));
    kjit_device_close(gpu);
}
