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
    size_t captured_kernels;
    bool is_busy; // Work is running on a stream that kjit cannot name.

    // To answer as another machine's driver does.
    int major;
    bool shares_page_tables, free_returns_early;
    long free_ns;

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

// Opens a GPU of the substitute. The close checks that all was given back, so the last one open takes it.
kjit_device *fake_open(int ordinal);
void fake_close(kjit_device *gpu);

// The primary context of a GPU.
void *fake_context(int ordinal);

#endif
