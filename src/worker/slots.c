// To take a slot is to bind its name. There is a name for each core, and one for each share of the free
// memory.
#include "worker/slots.h"

#include "base/hash.h"
#include "base/os/waiting.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// NVRTC takes about this much for a kernel that uses CUB.
static const uint64_t BYTES_PER_JOB = (uint64_t)512 << 20;

// False only if another holds the name. Where there are no such sockets, `*fd` is -1 and nothing is shared.
static bool take_name(const char *kind, uint64_t group, size_t number, int *fd) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int size = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "kjit-%u-%s-%" PRIx64 "-%zu",
                        (unsigned)geteuid(), kind, group, number);
    if ((*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0) return true;
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)size);
    if (bind(*fd, (struct sockaddr *)&address, length) == 0) return true;
    bool held = errno == EADDRINUSE;
    close(*fd);
    *fd = -1;
    return !held;
}

static bool take_one_of(const char *kind, uint64_t group, size_t count, int *fd) {
    for (size_t number = 0; number < count; number++)
        if (take_name(kind, group, number, fd)) return true;
    return false;
}

// Cores go by their own numbers, so that ranks that are pinned to different ones do not wait for each other.
static bool take_core(const cpu_set_t *cpus, int *fd) {
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && take_name("core", 0, cpu, fd)) return true;
    return false;
}

bool kjit_slots_take(struct slot_line *line, const struct limits *limits, bool needs_core,
                     struct slots *out) {
    *out = NO_SLOTS;
    if (!line->at_head) {
        if (!take_name("line", kjit_hash(&limits->cpus, sizeof limits->cpus), 0, &line->fd)) return false;
        line->at_head = true;
        line->since_ms = kjit_now_ms();
    }
    size_t fitting = limits->free_bytes / BYTES_PER_JOB;
    bool taken = take_one_of("memory", limits->memory_group, fitting ? fitting : 1, &out->fds[SLOT_MEMORY]);
    if (taken && needs_core && limits->quota != SIZE_MAX)
        taken = take_one_of("quota", limits->quota_group, limits->quota, &out->fds[SLOT_QUOTA]);
    if (taken && needs_core) taken = take_core(&limits->cpus, &out->fds[SLOT_CORE]);
    if (taken)
        kjit_slot_line_leave(line);
    else
        kjit_slots_release(out);
    return taken;
}

void kjit_slots_release(struct slots *slots) {
    for (int kind = 0; kind < SLOT_KINDS; kind++)
        if (slots->fds[kind] >= 0) close(slots->fds[kind]);
    *slots = NO_SLOTS;
}

void kjit_slot_line_leave(struct slot_line *line) {
    if (line->at_head && line->fd >= 0) close(line->fd);
    line->at_head = false;
}
