// The host's half of the exchange that test_channel.h describes: it serves a test's buffers and launches.
#ifndef KJIT_TOOLS_TESTING_REQUESTS_H
#define KJIT_TOOLS_TESTING_REQUESTS_H

#include "testing/failures.h"
#include "testing/replay.h"

#include <stddef.h>

struct test_run {
    struct arena arena;
    const kjit_image *image;
    kjit_device *device;
    kjit_module *module;
    struct replay *replay; // May be NULL.
    kjit_kernel *test;
    kjit_config shape;
    VECTOR(struct test_memory) regions;
    char *channel_address;
    struct kjit_test_channel channel; // As it was last read.

    bool waits;          // The test is running while it is served.
    kjit_stream *stream; // For the host's work meanwhile. May be NULL.
    // Else it is run again, with these.
    struct kjit_test_answer answers[KJIT_TEST_REQUESTS];
    unsigned answer_count;
};

#define ON_DEVICE(run, member) ((run)->channel_address + offsetof(struct kjit_test_channel, member))

// Copies bytes on the run's stream, and waits for only that.
kjit_status kjit_test_copy(struct test_run *run, void *to, const void *from, size_t size);

kjit_status kjit_test_download(struct test_run *run, struct arena *arena, struct test_memory region,
                               const char **out);

// Gives a region the contents that it starts with.
kjit_status kjit_test_restore(struct test_run *run, struct test_memory region);

kjit_status kjit_test_read_shape(struct kjit_test_shape shape, kjit_config *out);

// Has the driver load each kernel that the test can launch, which it will not do while another runs.
void kjit_test_load_kernels(struct test_run *run);

// Serves the request in `run->channel`. An error names the line that made it.
kjit_status kjit_test_serve(struct test_run *run, struct kjit_test_answer *answer);

#endif
