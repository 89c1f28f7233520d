// A user's program: `kjit-test-application FILE [OPTION]...` scales four numbers with the kernel in FILE.
// It gives kjit that text as a string, or opens FILE as a saved module if its name ends in .kjit.
#include <kjit/kjit.h>

#include <string.h>

static kjit_module *load(kjit_device *gpu, char **argv) {
    kjit_module *module;
    if (strstr(argv[1], ".kjit")) {
        kjit_image *image;
        KJIT_CHECK(kjit_image_open(argv[1], &image));
        KJIT_CHECK(kjit_module_load(gpu, image, &module));
        kjit_image_free(image);
        return module;
    }
    static char code[4096];
    FILE *file = fopen(argv[1], "r");
    if (!file || !fread(code, 1, sizeof code - 1, file)) exit(2);
    fclose(file);
    KJIT_CHECK(module_load_or_build(
        gpu, &(kjit_module_desc){.name = "scale", .code = code, .options = (const char *const *)argv + 2},
        &module));
    return module;
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    float host[4] = {1, 2, 3, 4}, *x;
    kjit_device *gpu;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    kjit_module *module = load(gpu, argv);
    KJIT_CHECK(kjit_alloc(gpu, &x, 4));
    KJIT_CHECK(kjit_copy(gpu, x, host, 4));
    KJIT_CHECK(kjit_launch(module, "scale", KJIT_CONFIG(.threads = {4}), x, 2.5, 4));
    KJIT_CHECK(kjit_copy(gpu, host, x, 4));
    const kjit_image_info *info = kjit_image_describe(kjit_module_image(module));
    printf("%g %g %g %g, %s for %s\n", host[0], host[1], host[2], host[3],
           info->origin == KJIT_ORIGIN_BUILT ? "built" : "loaded", info->arch);
    kjit_device_close(gpu);
}
