// Calls Thrust's uninitialized_copy and uninitialized_copy_n from templated kernels, with each policy and on
// two streams, for ints and for a type with a copy constructor.
#include <kjit/kjit.h>

enum { COUNT = 5 };

struct Tally {
    int copies;
};

// Named up front, these share one compile. Any other would be compiled at its first launch.
static const char *const kernels[] = {
    "copy_range<Sequential, int>",   "copy_count<Sequential, int>", "copy_range<Sequential, Tally>",
    "copy_count<Sequential, Tally>", "copy_range<Device, int>",     "copy_count<Device, int>",
    "copy_range<Device, Tally>",     "copy_count<Device, Tally>",   NULL,
};

// Copies each array twice along itself, with the four kernels that `names` starts with.
static bool copies_correctly(kjit_device *gpu, kjit_module *mod, const char *const *names,
                             kjit_stream *stream) {
    int ints[3 * COUNT] = {1, 2, 3, 4, 5}, *i;
    struct Tally tallies[3 * COUNT] = {{0}}, *t;
    KJIT_CHECK(kjit_upload(gpu, &i, ints, 3 * COUNT));
    KJIT_CHECK(kjit_upload(gpu, &t, tallies, 3 * COUNT));

    // A policy holds no data, so KJIT_EMPTY stands for it.
    KJIT_CHECK(kjit_launch(mod, names[0], KJIT_CONFIG(.threads = {1}, .stream = stream), KJIT_EMPTY, i,
                           i + COUNT, i + COUNT));
    KJIT_CHECK(kjit_launch(mod, names[1], KJIT_CONFIG(.threads = {1}, .stream = stream), KJIT_EMPTY,
                           i + COUNT, COUNT, i + 2 * COUNT));
    KJIT_CHECK(kjit_launch(mod, names[2], KJIT_CONFIG(.threads = {1}, .stream = stream), KJIT_EMPTY, t,
                           t + COUNT, t + COUNT));
    KJIT_CHECK(kjit_launch(mod, names[3], KJIT_CONFIG(.threads = {1}, .stream = stream), KJIT_EMPTY,
                           t + COUNT, COUNT, t + 2 * COUNT));
    KJIT_CHECK(kjit_stream_wait(gpu, stream));

    KJIT_CHECK(kjit_copy(gpu, ints, i, 3 * COUNT));
    KJIT_CHECK(kjit_copy(gpu, tallies, t, 3 * COUNT));
    KJIT_CHECK(kjit_free(gpu, &i));
    KJIT_CHECK(kjit_free(gpu, &t));
    bool correct = true;
    for (int k = 0; k < 3 * COUNT; k++) correct &= ints[k] == k % COUNT + 1 && tallies[k].copies == k / COUNT;
    printf("%s and the rest, on %s stream: %s\n", names[0], stream ? "another" : "the default",
           correct ? "right" : "wrong");
    return correct;
}

int main(void) {
    kjit_device *gpu;
    kjit_module *mod;
    kjit_stream *stream;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    KJIT_CHECK(module_load_or_build(
        gpu, &(kjit_module_desc){.path = EXAMPLE_DIR "/thrust_copy.cu", .instantiate = kernels}, &mod));
    bool correct = true;
    for (const char *const *names = kernels; *names; names += 4) {
        correct &= copies_correctly(gpu, mod, names, NULL);
        correct &= copies_correctly(gpu, mod, names, stream);
    }
    kjit_device_close(gpu);
    return !correct;
}
