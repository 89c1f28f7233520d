#include "compile/nvrtc/pch.h"

#include "base/buffer.h"
#include "base/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MESSAGE "precompiled header"
#define MADE ": creating " MESSAGE " file"

// One for CUB takes 180 MB. Each is an open file with no name, so none outlasts the process.
enum { KEPT = 2 };
static const uint64_t ROOM_NEEDED = (uint64_t)1 << 30;

static struct kept {
    struct digest key;
    bool taken;
    int fd; // -1 if it could not be made or used.
    char log[2048];
} kept[KEPT]; // The latest to be used is first.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Moves the entry for `key`, or else the oldest, to the front.
static void promote(struct digest key) {
    size_t at = 0;
    while (at < KEPT - 1 && !kjit_digest_equal(kept[at].key, key)) at++;
    struct kept chosen = kept[at];
    memmove(kept + 1, kept, at * sizeof *kept);
    kept[0] = chosen;
}

static void keep(struct digest key, int fd, struct bytes log) {
    pthread_mutex_lock(&lock);
    promote(key);
    if (kept[0].taken && kept[0].fd >= 0) close(kept[0].fd);
    kept[0] = (struct kept){key, true, fd, ""};
    memcpy(kept[0].log, log.data, log.size);
    pthread_mutex_unlock(&lock);
}

// The caller gets a descriptor of its own, since another thread may push the entry out.
static bool look_up(struct arena *arena, struct pch *pch) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < KEPT; i++)
        found = found || (kept[i].taken && kjit_digest_equal(kept[i].key, pch->key));
    if (found) {
        promote(pch->key);
        pch->log = kjit_arena_string(arena, kept[0].log);
        pch->fd = kept[0].fd >= 0 && pch->log ? fcntl(kept[0].fd, F_DUPFD_CLOEXEC, 0) : -1;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

// Of all that NVRTC is given but the rest of the source. A header in memory counts even where nothing
// includes it, since __has_include can see it.
static struct digest make_key(const struct toolkit *toolkit, const struct preamble *preamble,
                              const struct nvrtc_job *job) {
    const char *names[] = {toolkit->nvrtc, job->name};
    struct digest key = preamble->inputs;
    for (size_t i = 0; i < COUNT_OF(names); i++) key = kjit_digest_more(key, names[i], strlen(names[i]));
    for (size_t i = 0; i < job->options.count; i++)
        key = kjit_digest_more(key, job->options.items[i], strlen(job->options.items[i]));
    for (size_t i = 0; i < job->header_names.count; i++)
        key = kjit_digest_more(key, job->header_names.items[i], strlen(job->header_names.items[i]));
    return key;
}

// Notes that a module is being built with these headers. True if it has been before.
static bool recurs(struct digest key) {
    static _Atomic uint64_t seen[256];
    return atomic_exchange(&seen[key.low % COUNT_OF(seen)], key.low) == key.low;
}

static kjit_status prepare_to_make(struct arena *arena, struct scratch *scratch, struct pch *pch) {
    struct statvfs disk;
    kjit_status status = kjit_scratch_make(arena, scratch);
    if (status != KJIT_OK) return status == KJIT_ERROR_FILE ? KJIT_OK : status;
    if (statvfs(scratch->path, &disk) != 0 || (uint64_t)disk.f_bavail * disk.f_frsize < ROOM_NEEDED)
        return KJIT_OK;
    if (!(pch->path = kjit_arena_format(arena, "%s/headers.pch", scratch->path))) return FAIL_NO_MEMORY();
    pch->action = PCH_MAKE;
    return KJIT_OK;
}

kjit_status kjit_pch_start(const struct includes *includes, struct scratch *scratch, const char *prelude,
                           bool may_make, struct nvrtc_job *job, struct pch *pch) {
    struct file_table *table = includes->table;
    struct preamble preamble;
    if (table->uncacheable || !kjit_toolkit_since(table->request->toolkit, 12, 8)) return KJIT_OK;
    TRY(kjit_preamble_find(includes, prelude, &preamble));
    if (!preamble.size) return KJIT_OK;
    pch->key = make_key(table->request->toolkit, &preamble, job);
    bool known = look_up(table->arena, pch);
    if (pch->fd >= 0) pch->action = PCH_USE;
    if (!known && may_make && recurs(pch->key) && kjit_scratch_is_unlimited())
        TRY(prepare_to_make(table->arena, scratch, pch));
    if (pch->action == PCH_NONE) return KJIT_OK;
    pch->preamble = preamble;
    const char *option = pch->action == PCH_USE
                             ? kjit_arena_format(table->arena, "--use-pch=/proc/self/fd/%d", pch->fd)
                             : kjit_arena_format(table->arena, "--create-pch=%s", pch->path);
    // The warning is that the #line after the preamble ends the header.
    bool added = option && PUSH(table->arena, &job->options, option) &&
                 PUSH(table->arena, &job->options, "--diag-suppress=20283");
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

// `log` is what the compiler said before it wrote the file, or zero if it did not.
static kjit_status keep_made(struct file_table *table, const struct pch *pch, struct bytes log) {
    bool folders_changed;
    TRY(kjit_files_confirm(table, &folders_changed));
    if (table->uncacheable || folders_changed) return KJIT_OK;
    int fd = log.data && log.size < sizeof kept->log ? open(pch->path, O_RDONLY | O_CLOEXEC) : -1;
    keep(pch->key, fd, fd < 0 ? (struct bytes){"", 0} : log);
    return KJIT_OK;
}

kjit_status kjit_pch_finish(struct file_table *table, const struct pch *pch, struct run_result *result) {
    if (pch->action == PCH_NONE) return KJIT_OK;
    const char *log = result->log;
    const char *mark = strstr(log, pch->action == PCH_MAKE ? MADE : ": using " MESSAGE " file");
    while (mark && mark > log && mark[-1] != '\n') mark--;
    const char *rest = mark ? strchrnul(mark, '\n') : log;
    struct bytes before = {mark ? log : NULL, mark ? (size_t)(mark - log) : 0};
    result->shortcut_failed = strstr(rest, MESSAGE) || strstr(rest, "PCH");
    if (result->shortcut_failed) {
        keep(pch->key, -1, (struct bytes){"", 0});
        return KJIT_OK;
    }
    if (pch->action == PCH_MAKE && (mark || result->compiled)) TRY(keep_made(table, pch, before));
    if (!mark) return KJIT_OK;
    kjit_log(table->request->log, KJIT_LOG_DEBUG, "%s: %s precompiled headers", table->request->recipe->name,
             pch->action == PCH_MAKE ? "made" : "reused");
    result->log =
        kjit_arena_format(table->arena, "%.*s%s%s", (int)before.size, log, pch->log ? pch->log : "", rest);
    return result->log ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_pch_end(struct pch *pch) {
    if (pch->fd >= 0) close(pch->fd);
    if (pch->path) unlink(pch->path);
    *pch = (struct pch){.fd = -1};
}
