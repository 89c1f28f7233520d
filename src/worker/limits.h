// How much of the machine this process may use, by its affinity and its control groups, v1 or v2.
#ifndef KJIT_WORKER_LIMITS_H
#define KJIT_WORKER_LIMITS_H

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

struct limits {
    cpu_set_t cpus;
    size_t quota;        // The cores' worth of time that it may use, rounded up. SIZE_MAX for any.
    uint64_t free_bytes; // What it could still take, counting files in memory as free.
    // Each is the same for processes that draw on the same allowance.
    uint64_t quota_group, memory_group;
};

// `root` stands before /proc and /sys, and is "" but in tests.
struct limits kjit_limits_read(const char *root);

// The lesser of `cpus` and `quota`.
size_t kjit_limits_cores(const struct limits *limits);

// How many loads may hold files open at once, by `ulimit -n`. At least one.
size_t kjit_limits_loads(void);

#endif
