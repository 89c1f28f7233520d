// One sample for run.py: the first load in this process, with the context already made.
// Prints the seconds to load, and to load and find the kernel "k".
#include "../driver.h"
#include "../timing.h"

static const char usage[] = "usage: first_load kjit SOURCE | bare CUBIN | save SOURCE CUBIN\n";

static void save_cubin(const kjit_module *module, const char *path) {
    const kjit_image_info *info = kjit_image_describe(kjit_module_image(module));
    FILE *file = fopen(path, "wb");
    BARE(!file || fwrite(info->cubin, 1, info->cubin_size, file) != info->cubin_size || fclose(file));
}

static void time_bare(const struct driver *driver, const char *path) {
    static char cubin[4 << 20];
    FILE *file = fopen(path, "rb");
    BARE(!file || !fread(cubin, 1, sizeof cubin, file) || !feof(file) || fclose(file));
    void *module, *function;
    double start = now_seconds();
    BARE(driver->load(&module, cubin));
    double loaded = now_seconds();
    BARE(driver->function(&function, module, "k"));
    printf("%.9f %.9f\n", loaded - start, now_seconds() - start);
}

static void time_kjit(kjit_device *gpu, const char *path) {
    kjit_module *module;
    kjit_kernel *kernel;
    double start = now_seconds();
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = path, .no_compile = KJIT_ON}, &module));
    double loaded = now_seconds();
    KJIT_CHECK(kjit_module_kernel(module, "k", &kernel));
    printf("%.9f %.9f\n", loaded - start, now_seconds() - start);
}

int main(int argc, char **argv) {
    if (argc < 3) return fputs(usage, stderr), 2;
    struct driver driver;
    kjit_device *gpu = open_gpu(&driver);
    if (!strcmp(argv[1], "bare")) {
        BARE(driver.set_context(kjit_device_native(gpu)));
        time_bare(&driver, argv[2]);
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
