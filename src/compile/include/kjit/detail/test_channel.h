// What a test on the device and `kjit test` on the host tell each other. Both compile this file.
//
// A kernel cannot launch another and wait. So when a test first reaches a KJIT_BUFFER or a KJIT_LAUNCH,
// it writes a request and exits. The host serves it, puts memory back as it was, and runs the test again.
// This time the test gets the host's answer at that point, and goes on.
#ifndef KJIT_DETAIL_TEST_CHANNEL_H
#define KJIT_DETAIL_TEST_CHANNEL_H

enum { KJIT_TEST_FAILURES = 4, KJIT_TEST_REQUESTS = 256, KJIT_TEST_ARGUMENTS = 64 };

struct kjit_test_shape {
    unsigned grid[3], block[3];
    unsigned long long shared_bytes;
};

struct kjit_test_site {
    char file[512], text[512];
    int line;
};

enum kjit_test_value_kind {
    KJIT_TEST_SIGNED,
    KJIT_TEST_UNSIGNED,
    KJIT_TEST_FLOAT,
    KJIT_TEST_DOUBLE,
    KJIT_TEST_POINTER,
    KJIT_TEST_BYTES,
};

struct kjit_test_value {
    unsigned kind, size;
    union {
        unsigned long long integer;
        double real;
        unsigned char bytes[32];
    };
};

struct kjit_test_failure {
    struct kjit_test_site site;
    unsigned block[3], thread[3];
    unsigned value_count; // 0 for true, 2 for equal, 3 for near.
    struct kjit_test_value values[3];
};

// Memory as a launch left it.
struct kjit_test_patch {
    void *to;
    const void *from;
    unsigned long long size;
};

enum kjit_test_request { KJIT_TEST_NONE, KJIT_TEST_WANTS_BUFFER, KJIT_TEST_WANTS_LAUNCH };

struct kjit_test_answer {
    unsigned request; // What was asked.
    unsigned patch_count;
    void *address; // The buffer, or the launch's patches.
};

struct kjit_test_channel {
    // From the host.
    unsigned running; // Else the test only gives its shape.
    unsigned answer_count;
    struct kjit_test_answer answers[KJIT_TEST_REQUESTS];

    // From the device.
    unsigned answers_used;
    unsigned has_expected; // Some expectation has run.
    unsigned request;
    struct kjit_test_site site;
    struct kjit_test_shape shape;
    const char *kernel; // The address of its token.
    long long count;
    unsigned long long element_size;
    unsigned argument_count, argument_sizes[KJIT_TEST_ARGUMENTS];
    unsigned char arguments[4096]; // Packed.
    unsigned long long failure_count;
    struct kjit_test_failure failures[KJIT_TEST_FAILURES];
};

#endif
