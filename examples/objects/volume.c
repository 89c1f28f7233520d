// Draws a small volume twice through 3-D textures: as its voxels are, and with the hardware's linear filter.
// Usage: volume [PICTURE.png]
#include <kjit/kjit.h>

#include <math.h>
#include <png.h>

enum { VOXELS = 40, SIDE = 375, WIDTH = 2 * SIDE };

// A gyroid, cut to a ball. It is positive inside.
static float density(int i, int j, int k) {
    const float unit = 2.0f / VOXELS, waves = 6.5f;
    float x = ((float)i + 0.5f) * unit - 1, y = ((float)j + 0.5f) * unit - 1,
          z = ((float)k + 0.5f) * unit - 1;
    float gyroid = sinf(waves * x) * cosf(waves * y) + sinf(waves * y) * cosf(waves * z) +
                   sinf(waves * z) * cosf(waves * x);
    return fminf((gyroid - 0.35f) / waves, 0.9f - sqrtf(x * x + y * y + z * z));
}

int main(int argc, char **argv) {
    static float voxels[VOXELS * VOXELS * VOXELS];
    static uint8_t picture[SIDE * WIDTH * 3];
    for (int i = 0; i < VOXELS * VOXELS * VOXELS; i++)
        voxels[i] = density(i % VOXELS, i / VOXELS % VOXELS, i / VOXELS / VOXELS);

    kjit_device *gpu;
    kjit_module *mod;
    kjit_surface *volume;
    uint8_t *pixels;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = EXAMPLE_DIR "/volume.cu"}, &mod));
    KJIT_CHECK(
        kjit_surface_create(gpu, float, &(kjit_surface_desc){.size = {VOXELS, VOXELS, VOXELS}}, &volume));
    KJIT_CHECK(kjit_surface_write(volume, NULL, voxels, sizeof voxels / sizeof *voxels));
    KJIT_CHECK(kjit_alloc(gpu, &pixels, sizeof picture));
    for (size_t half = 0; half < 2; half++) {
        const kjit_texture_desc sampling = {.filter = half ? KJIT_FILTER_LINEAR : KJIT_FILTER_NEAREST,
                                            .flags = KJIT_TEXTURE_NORMALIZED_COORDINATES};
        kjit_texture *texture;
        KJIT_CHECK(kjit_texture_create(gpu, volume, &sampling, &texture));
        KJIT_CHECK(kjit_launch(mod, "draw", KJIT_CONFIG(.threads = {SIDE, SIDE}), pixels + half * SIDE * 3,
                               WIDTH * 3, SIDE, texture));
    }
    KJIT_CHECK(kjit_copy(gpu, picture, pixels, sizeof picture));
    kjit_device_close(gpu);

    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH, .height = SIDE, .format = PNG_FORMAT_RGB};
    if (argc > 1 && !png_image_write_to_file(&image, argv[1], 0, picture, 0, NULL)) {
        fprintf(stderr, "cannot write %s: %s\n", argv[1], image.message);
        return 1;
    }

    // Both halves show the same ball, on a white ground. Whole voxels stand out a little from it.
    int covered[2] = {0};
    for (size_t i = 0; i < sizeof picture; i += 3) covered[i / 3 % WIDTH / SIDE] += picture[i + 2] < 255;
    printf("the ball covers %d and %d pixels\n", covered[0], covered[1]);
    return !(covered[1] > SIDE * SIDE / 3 && covered[0] > covered[1] && covered[0] < covered[1] * 5 / 4);
}
