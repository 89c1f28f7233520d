// Loads, launches and unloads 100,000 times, and shows what the process holds along the way.
#include "timing.h"

#include <kjit/kjit.h>

#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>

enum { CYCLES = 100000, SETTLING = 1000 };

static int open_files(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) return -1;
    while (readdir(folder)) count++;
    closedir(folder);
    return count - 3; // ".", ".." and the folder itself.
}

static void report(kjit_device *gpu, int cycles) {
    size_t free_bytes, total_bytes;
    struct rusage usage;
    KJIT_CHECK(kjit_memory_info(gpu, &free_bytes, &total_bytes));
    getrusage(RUSAGE_SELF, &usage);
    struct mallinfo2 heap = mallinfo2();
    printf("after %d cycles: heap %zu KiB, peak resident %ld KiB, device %zu KiB, %d files open\n", cycles,
           (heap.uordblks + heap.hblkhd) >> 10, usage.ru_maxrss, (total_bytes - free_bytes) >> 10,
           open_files());
}

int main(void) {
    const kjit_module_desc desc = {.name = "count", .code = "__global__ void count(int *n) { ++*n; }"};
    kjit_device *gpu;
    int *counter, counted = 0;
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_AUTO}, &gpu));
    KJIT_CHECK(kjit_upload(gpu, &counter, &counted, 1));
    double start = now_seconds();
    for (int cycle = 1; cycle <= CYCLES; cycle++) {
        kjit_module *module;
        KJIT_CHECK(module_load_or_build(gpu, &desc, &module));
        KJIT_CHECK(kjit_launch(module, "count", KJIT_CONFIG(.threads = {1}), counter));
        kjit_module_unload(module);
        if (cycle == SETTLING || cycle % (CYCLES / 2) == 0) report(gpu, cycle);
    }
    printf("one cycle on %s: %.0f us\n", kjit_device_describe(gpu)->name,
           (now_seconds() - start) / CYCLES * 1e6);
    KJIT_CHECK(kjit_copy(gpu, &counted, counter, 1));
    kjit_device_close(gpu);
    return counted != CYCLES;
}
