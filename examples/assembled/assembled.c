// A module from a .cu file and its header. An argument names another copy of kernels.cu.
#include <kjit/complex.h>
#include <kjit/kjit.h>

enum { COUNT = 100 };

int main(int argc, char **argv) {
    kjit_device *gpu;
    kjit_module *mod;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(
        gpu, &(kjit_module_desc){.path = argc > 1 ? argv[1] : EXAMPLE_DIR "/kernels.cu"}, &mod));
    puts(kjit_image_describe(kjit_module_image(mod))->origin == KJIT_ORIGIN_BUILT ? "built" : "cached");

    int ints[COUNT], *x;
    kjit_complex numbers[COUNT], *z;
    for (int i = 0; i < COUNT; i++) {
        ints[i] = i;
        numbers[i] = kjit_complex_make((float)i, -1);
    }
    KJIT_CHECK(kjit_upload(gpu, &x, ints, COUNT));
    KJIT_CHECK(kjit_upload(gpu, &z, numbers, COUNT));
    KJIT_CHECK(kjit_launch(mod, "square_each", KJIT_CONFIG(.grid = {COUNT}, .block = {1}), x));
    KJIT_CHECK(kjit_launch(mod, "double_in_parallel", KJIT_CONFIG(.threads = {COUNT}), z, COUNT));
    KJIT_CHECK(kjit_launch(mod, "double_in_series", KJIT_CONFIG(.grid = {1}, .block = {1}), z, COUNT));
    KJIT_CHECK(kjit_copy(gpu, ints, x, COUNT));
    KJIT_CHECK(kjit_copy(gpu, numbers, z, COUNT));
    kjit_device_close(gpu);

    bool right = true;
    for (int i = 0; i < COUNT; i++)
        right = right && ints[i] == i * i && numbers[i].re == (float)(4 * i) && numbers[i].im == -4;
    puts(right ? "right" : "WRONG");
    return !right;
}
