// One sample for run.py: the first load in this process, with the context already made.
// Prints the seconds to load, and to load and find the kernel "k". Whether a cache is warm is up to the
// caller.
#include "../driver.h"
#include "../nvrtc.h"
#include "../timing.h"

static const char usage[] =
    "usage: first_load kjit SOURCE | nvrtc SOURCE LIBRARY HEADERS HEADERS | bare CUBIN | save SOURCE CUBIN\n";

static void save_cubin(const kjit_module *module, const char *path) {
    const kjit_image_info *info = kjit_image_describe(kjit_module_image(module));
    FILE *file = fopen(path, "wb");
    BARE(!file || fwrite(info->cubin, 1, info->cubin_size, file) != info->cubin_size || fclose(file));
}

static char text[4 << 20], cubin[4 << 20];

static void read_text(const char *path) {
    FILE *file = fopen(path, "rb");
    BARE(!file || !fread(text, 1, sizeof text, file) || !feof(file) || fclose(file));
}

static void load_bare(const struct driver *driver, const char *code, double start) {
    void *module, *function;
    BARE(driver->load(&module, code));
    double loaded = now_seconds();
    BARE(driver->function(&function, module, "k"));
    printf("%.9f %.9f\n", loaded - start, now_seconds() - start);
}

// What a program does by hand. NVRTC looks in its own cache.
static void time_nvrtc(const struct driver *driver, const char *arch, char **toolkit) {
    char option[32];
    snprintf(option, sizeof option, "-arch=%s", arch);
    double start = now_seconds();
    open_nvrtc(toolkit[0], toolkit[1], toolkit[2]);
    compile_bare(text, (const char *[]){option, bare.include[0], bare.include[1]}, 3, cubin);
    load_bare(driver, cubin, start);
}

static void time_kjit(kjit_device *gpu, const char *path) {
    kjit_module *module;
    kjit_kernel *kernel;
    double start = now_seconds();
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = path}, &module));
    double loaded = now_seconds();
    KJIT_CHECK(kjit_module_kernel(module, "k", &kernel));
    printf("%.9f %.9f\n", loaded - start, now_seconds() - start);
}

int main(int argc, char **argv) {
    if (argc < 3) return fputs(usage, stderr), 2;
    struct driver driver;
    kjit_device *gpu = open_gpu(&driver);
    if (!strcmp(argv[1], "bare") || (!strcmp(argv[1], "nvrtc") && argc == 6)) {
        BARE(driver.set_context(kjit_device_native(gpu)));
        read_text(argv[2]);
        if (*argv[1] == 'b')
            load_bare(&driver, text, now_seconds());
        else
            time_nvrtc(&driver, kjit_device_describe(gpu)->arch, argv + 3);
    } else if (!strcmp(argv[1], "kjit")) {
        time_kjit(gpu, argv[2]);
    } else if (!strcmp(argv[1], "save") && argc == 4) {
        kjit_module *module;
        KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = argv[2]}, &module));
        save_cubin(module, argv[3]);
    } else {
        return fputs(usage, stderr), 2;
    }
    kjit_device_close(gpu);
}
