// A limit on any control group above the process binds it too, so each is read, up to the mount point. In a
// container the mount point is the container's own group, and the folders below it that the path names are
// missing. That is harmless: a file that cannot be read sets no limit.
#include "worker/limits.h"

#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 8192 };

static void read_text(const char *folder, const char *name, char text[TEXT_SIZE]) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_SIZE - 1);
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0) close(fd);
}

// The number after the first `label` in a file. 0 for "max", -1, and whatever is missing.
static uint64_t read_number(const char *folder, const char *name, const char *label) {
    char text[TEXT_SIZE];
    read_text(folder, name, text);
    const char *at = strstr(text, label);
    long long number = at ? strtoll(at + strlen(label), NULL, 10) : 0;
    return number > 0 ? (uint64_t)number : 0;
}

// Containers know their groups by the same path.
static uint64_t group_of(const char *folder) {
    struct stat info;
    return stat(folder, &info) == 0 ? info.st_ino : 0;
}

static void read_quota(const char *folder, bool v2, struct limits *limits) {
    uint64_t quota = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", "");
    uint64_t period = !quota ? 0 : read_number(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2 ? " " : "");
    if (!period || (quota + period - 1) / period > limits->quota) return;
    limits->quota = (quota + period - 1) / period;
    limits->quota_group = group_of(folder);
}

static void read_memory(const char *folder, bool v2, struct limits *limits) {
    uint64_t most = read_number(folder, v2 ? "memory.max" : "memory.limit_in_bytes", "");
    uint64_t high = v2 ? read_number(folder, "memory.high", "") : 0;
    if (high && (!most || high < most)) most = high;
    if (!most || most >> 62) return;
    uint64_t used = read_number(folder, v2 ? "memory.current" : "memory.usage_in_bytes", "");
    uint64_t files = read_number(folder, "memory.stat", v2 ? "\ninactive_file " : "\ntotal_inactive_file ") +
                     read_number(folder, "memory.stat", v2 ? "\nactive_file " : "\ntotal_active_file ");
    used -= files < used ? files : used;
    uint64_t free_bytes = used < most ? most - used : 0;
    if (free_bytes > limits->free_bytes) return;
    limits->free_bytes = free_bytes;
    limits->memory_group = group_of(folder);
}

// `line` is "NUMBER:CONTROLLERS:PATH", with no controllers for v2.
static void read_hierarchy(const char *root, char *line, struct limits *limits) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line) return;
    bool v2 = !*controllers, memory = strcmp(controllers, "memory") == 0;
    bool cpu = kjit_is_among(kjit_bytes(controllers), "cpu cpu,* *,cpu");
    char folder[PATH_MAX];
    int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, v2 ? "" : cpu ? "/cpu" : "/memory");
    if ((size_t)top + strlen(line) >= sizeof folder) return;
    memcpy(folder + top, line, strlen(line) + 1);
    for (char *slash = folder; slash; slash = strrchr(folder + top, '/')) {
        if (slash != folder) *slash = '\0';
        if (v2 || cpu) read_quota(folder, v2, limits);
        if (v2 || memory) read_memory(folder, v2, limits);
    }
}

struct limits kjit_limits_read(const char *root) {
    struct limits limits = {.quota = SIZE_MAX};
    // The calling thread may be pinned to one of the process's cores.
    cpu_set_t first_thread;
    if (sched_getaffinity(0, sizeof limits.cpus, &limits.cpus) != 0)
        memset(&limits.cpus, 0xff, sizeof limits.cpus);
    if (sched_getaffinity(getpid(), sizeof first_thread, &first_thread) == 0)
        CPU_OR(&limits.cpus, &limits.cpus, &first_thread);
    uint64_t available = read_number(root, "proc/meminfo", "MemAvailable:") << 10;
    limits.free_bytes = available ? available : UINT64_MAX;
    char text[TEXT_SIZE];
    read_text(root, "proc/self/cgroup", text);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) read_hierarchy(root, line, &limits);
    return limits;
}

size_t kjit_limits_cores(const struct limits *limits) {
    size_t cpus = (size_t)CPU_COUNT(&limits->cpus);
    return cpus < limits->quota ? cpus : limits->quota;
}

size_t kjit_limits_loads(void) {
    // A load holds three descriptors, and should leave most of them to the application.
    enum { DESCRIPTORS_PER_LOAD = 8 };
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / DESCRIPTORS_PER_LOAD + 1;
}
