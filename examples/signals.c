// Set, convert and threshold, with no kernel to write.
#include <kjit/kjit.h>

enum { COUNT = 1024, IMAGE = 128 * 24 };

int main(void) {
    kjit_device *gpu;
    int *ints, *image; // Pinned, so that both the kernels and the host can reach them.
    float *floats;
    int16_t *shorts;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &ints, COUNT));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &floats, COUNT));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &shorts, COUNT));
    KJIT_CHECK(kjit_alloc_pinned(gpu, &image, IMAGE));
    for (int i = 0; i < IMAGE; i++) image[i] = i % 24;

    KJIT_CHECK(kjit_signal_set(gpu, ints, COUNT, 75, NULL));
    KJIT_CHECK(kjit_signal_set(gpu, floats, COUNT, 75, NULL));
    KJIT_CHECK(kjit_signal_convert(gpu, shorts, floats, COUNT, KJIT_ROUND_NEAREST_EVEN, 1, NULL)); // 37.5
    KJIT_CHECK(kjit_signal_threshold(gpu, image, image, IMAGE, KJIT_LESS, 10, NULL));
    KJIT_CHECK(kjit_synchronize(gpu));

    bool right = true;
    for (int i = 0; i < COUNT; i++) right = right && ints[i] == 75 && floats[i] == 75 && shorts[i] == 38;
    for (int i = 0; i < IMAGE; i++) right = right && image[i] == (i % 24 < 10 ? 10 : i % 24);
    kjit_device_close(gpu);
    puts(right ? "right" : "WRONG");
    return !right;
}
