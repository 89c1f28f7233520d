// Spreads heat over a plate that is held in surfaces, which kernels read and write by coordinates.
#include <kjit/kjit.h>

#include <math.h>

enum { SIDE = 64, STEPS = 100 };

static const char *source =
    "__global__ void step(cudaSurfaceObject_t to, cudaSurfaceObject_t from) {\n"
    "  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;\n"
    "  auto at = [&](int i, int j) { return surf2Dread<float>(from, 4 * i, j, cudaBoundaryModeClamp); };\n"
    "  float sum = at(x, y) + at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);\n"
    "  surf2Dwrite(sum / 5, to, 4 * x, y);\n" // A surface's x is in bytes.
    "}\n";

int main(void) {
    static float plate[SIDE * SIDE] = {[SIDE * 5 + 5] = 1000};
    const size_t count = sizeof plate / sizeof *plate;
    kjit_device *gpu;
    kjit_module *mod;
    kjit_surface *sides[2];
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "heat", .code = source}, &mod));
    for (int i = 0; i < 2; i++)
        KJIT_CHECK(kjit_surface_create(gpu, float, &(kjit_surface_desc){.size = {SIDE, SIDE}}, &sides[i]));
    KJIT_CHECK(kjit_surface_write(sides[0], NULL, plate, count));
    for (int i = 0; i < STEPS; i++)
        KJIT_CHECK(
            kjit_launch(mod, "step", KJIT_CONFIG(.threads = {SIDE, SIDE}), sides[(i + 1) % 2], sides[i % 2]));
    KJIT_CHECK(kjit_surface_read(sides[STEPS % 2], NULL, plate, count));
    kjit_device_close(gpu);

    // No heat leaves at a clamped edge.
    double total = 0;
    for (size_t i = 0; i < count; i++) total += plate[i];
    printf("total %.2f, in the corner %.2f\n", total, plate[0]);
    return !(fabs(total - 1000) < 0.1 && plate[0] > 1);
}
