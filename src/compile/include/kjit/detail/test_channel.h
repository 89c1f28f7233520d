// What a test on the device and `kjit test` on the host tell each other. Both compile this file, and since it
// stands beside a user's macros, its names are reserved ones.
//
// A kernel cannot launch another and wait. So at a KJIT_BUFFER or a KJIT_LAUNCH a test posts a request, and
// waits for the host's reply. Where the host cannot serve a kernel that is running, the test exits instead. The
// host then serves it, puts memory back as it was, and runs the test again, with the answers so far.
#ifndef KJIT_DETAIL_TEST_CHANNEL_H
#define KJIT_DETAIL_TEST_CHANNEL_H

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

enum { KJIT_TEST_FAILURES = 4, KJIT_TEST_REQUESTS = 256, KJIT_TEST_ARGUMENTS = 64 };

// As a reply's number, it ends the test.
#define KJIT_TEST_STOP 0xffffffffu

struct kjit_test_shape {
    unsigned __grid[3], __block[3];
    unsigned long long __shared_bytes;
};

struct kjit_test_site {
    char __file[512], __text[512];
    int __line;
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
    unsigned __kind, __size;
    union {
        unsigned long long __integer;
        double __number;
        unsigned char __bytes[32];
    };
};

struct kjit_test_failure {
    struct kjit_test_site __site;
    unsigned __block[3], __thread_id[3];
    unsigned __value_count; // 0 for true, 2 for equal, 3 for near, 4 for arrays.
    struct kjit_test_value __values[4];
    long long __index, __differing, __length; // Of arrays.
};

// Memory as a launch left it.
struct kjit_test_patch {
    void *__to;
    const void *__from;
    unsigned long long __size;
};

enum kjit_test_request { KJIT_TEST_NONE, KJIT_TEST_WANTS_BUFFER, KJIT_TEST_WANTS_LAUNCH };

struct kjit_test_answer {
    unsigned __request; // What was asked.
    unsigned __patch_count;
    void *__address; // The buffer, or the launch's patches.
};

struct kjit_test_channel {
    // From the host.
    unsigned __running; // Else the test only gives its shape.
    unsigned __waits;   // For each reply, which is then the first answer.
    unsigned __replied; // The number of the request that has been served.
    unsigned __answer_count;
    struct kjit_test_answer __answers[KJIT_TEST_REQUESTS];

    // From the device.
    unsigned __posted; // The number of its last request.
    unsigned __answers_used;
    unsigned __has_expected; // Some expectation has run.
    unsigned __request;      // One that it has no answer to.
    struct kjit_test_site __site;
    struct kjit_test_shape __shape;
    const char *__kernel; // The address of its token.
    long long __count;
    unsigned long long __element_size;
    unsigned __is_unwritten;
    unsigned __argument_count, __argument_sizes[KJIT_TEST_ARGUMENTS];
    unsigned char __arguments[4096]; // Packed.
    unsigned long long __failure_count;
    struct kjit_test_failure __failures[KJIT_TEST_FAILURES];
};

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#endif
