// A plugin that holds kjit. It leaves a long error message behind on the thread that calls it.
#include <kjit/kjit.h>

int plugin_run(int input);

int plugin_run(int input) {
    char name[2000] = "";
    kjit_device *gpu;
    kjit_module *mod;
    int *x;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    // Never cached, so that each load of the plugin opens the compiler again.
    const kjit_module_desc desc = {.code = "__global__ void twice(int *x) { *x *= 2; }", .no_cache = KJIT_ON};
    KJIT_CHECK(module_load_or_build(gpu, &desc, &mod));
    KJIT_CHECK(kjit_upload(gpu, &x, &input, 1));
    KJIT_CHECK(kjit_launch(mod, "twice", KJIT_CONFIG(.threads = {1}), x));
    KJIT_CHECK(kjit_copy(gpu, &input, x, 1));
    for (size_t i = 0; i + 1 < sizeof name; i++) name[i] = 'k';
    kjit_status status = kjit_launch(mod, name, KJIT_CONFIG(.threads = {1}));
    kjit_device_close(gpu);
    return status == KJIT_ERROR_NOT_FOUND ? input : -1;
}
