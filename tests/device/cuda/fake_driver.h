// A substitute for the CUDA driver, with two GPUs of compute capability 9.0. It runs no kernel.
#ifndef KJIT_TESTS_FAKE_DRIVER_H
#define KJIT_TESTS_FAKE_DRIVER_H

#include "device/cuda/driver.h"

#include <stdbool.h>
#include <stdint.h>

struct fake {
    bool is_capturing;  // Every stream is, for the application.
    bool blocks_legacy; // A blocking stream is.
    sem_t *graph_gone;  // Post it to have the application destroy its graph.
    int capture_mode;
    size_t limits[3];
    void *last_stream; // Of a launch.
    int version, gpu_count;
    size_t free_bytes;

    // Calls of `failing`, or else the call numbered `failing_call`, return `failure`.
    const char *failing;
    int failing_call, failure;
    bool failing_once;

    int calls;
    char trace[4096]; // The names of the latest calls, each followed by a space.
    int live;         // Handles, allocations and retained contexts that have not been given back.
    void *current;    // The context.

    const char *loaded; // What the latest module was loaded from.
    int dynamic_shared_limit;
    uint64_t pool_keeps;                   // In bytes.
    struct launch_attribute attributes[8]; // Of the latest launch.
};

extern struct fake fake;

void fake_install(void);

// The primary context of a GPU.
void *fake_context(int ordinal);

#endif
