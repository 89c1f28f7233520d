// A precompiled header is a dump of the compiler's memory, with addresses in it. So the key covers where the
// libraries were loaded, and workers run with address randomisation off where they may.
#include "compile/nvrtc/pch.h"

#include "base/log.h"
#include "base/os/waiting.h"
#include "compile/options/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MESSAGE "precompiled header"

// How long to wait for another worker to make it. That one may be stopped.
enum { WAIT_MS = 10000, NAP_MS = 2 };

// One for CUB takes 180 MB.
static const uint64_t ROOM_NEEDED = (uint64_t)1 << 30;

static struct {
    bool prepared, fixed;
    struct digest addresses;
} process;

static int add_address(struct dl_phdr_info *object, size_t size, void *sum) {
    (void)size;
    *(struct digest *)sum =
        kjit_digest_more(*(struct digest *)sum, &object->dlpi_addr, sizeof object->dlpi_addr);
    return 0;
}

// NVRTC maps a heap for precompiled headers at its first compile that names one, and all the workers need it
// at the same address. This compile stops at its options.
static bool map_heap(const struct toolkit *toolkit) {
    static const char *options[] = {"--use-pch=" NOWHERE "/none", "-Xcudafe=--kjit-stop",
                                    "--modify-stack-limit=false", "--no-cache"};
    struct arena arena = {0};
    struct nvrtc_job job = {
        .name = PREAMBLE_NAME, .source = "", .options = {options, .count = COUNT_OF(options)}};
    struct compile_request request = {.toolkit = toolkit, .recipe = &(struct recipe){.name = ""}};
    job.options.count -= !kjit_toolkit_since(toolkit, 12, 9);
    kjit_status status = kjit_nvrtc_run(&arena, &request, &job, &(struct run_result){0});
    kjit_arena_free(&arena);
    return status == KJIT_OK || status == KJIT_ERROR_ARGUMENT;
}

void kjit_pch_prepare(const struct toolkit *toolkit, bool fixed_addresses) {
    enum { PROBE_BYTES = 64 << 20 };
    struct rlimit space;
    if (kjit_nvrtc_load(toolkit) != KJIT_OK || !kjit_toolkit_since(toolkit, 12, 8)) return;
    // The heap would take address space that an ordinary compile needs.
    if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur >> 30 < 4 || !map_heap(toolkit)) return;
    // A new mapping lands next to the heap, and so shows where that is.
    void *probe = mmap(NULL, PROBE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (probe == MAP_FAILED) return;
    munmap(probe, PROBE_BYTES);
    process.addresses = kjit_digest((const void *)&probe, sizeof probe);
    dl_iterate_phdr(add_address, &process.addresses);
    process.prepared = true;
    process.fixed = fixed_addresses;
}

// Neither the seed nor the kind of output reaches the front end's state.
static struct digest make_key(const struct toolchain *toolchain, const struct preamble *preamble,
                              const struct nvrtc_job *job) {
    struct digest parts[] = {toolchain->compiler, toolchain->additions, process.addresses, preamble->inputs};
    struct digest key = kjit_digest(parts, sizeof parts);
    for (size_t i = 0; i < job->options.count; i++) {
        const char *option = job->options.items[i];
        if (kjit_starts_with(option, "--gpu-architecture=")) option = strchr(option, '_');
        if (!kjit_starts_with(option, "--frandom-seed=")) key = kjit_digest_more(key, option, strlen(option));
    }
    return key;
}

static kjit_status add_options(struct arena *arena, struct nvrtc_job *job, const char *option) {
    job->options.capacity = job->options.count; // So that a job that shares them keeps its own.
    TRY(kjit_strings_add(arena, &job->options, option));
    // The warning is that what follows the preamble ends the header.
    return kjit_strings_add(arena, &job->options, "--diag-suppress=20283");
}

// The start of the line that holds `mark`, or NULL.
static const char *line_with(const char *log, const char *mark) {
    const char *at = strstr(log, mark);
    while (at && at > log && at[-1] != '\n') at--;
    return at;
}

static bool has_room(struct arena *arena, struct scratch *scratch) {
    struct statvfs disk;
    return kjit_scratch_is_unlimited() && kjit_scratch_make(arena, scratch) == KJIT_OK &&
           statvfs(scratch->path, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize >= ROOM_NEEDED;
}

// Compiles the preamble alone, so that nothing of this module gets into the file. The #error saves the back
// end's time.
static kjit_status make(const struct source *source, const struct preamble *preamble, struct nvrtc_job job,
                        int marker, const struct pch *pch) {
    struct file_table *table = source->table;
    struct arena *arena = table->arena;
    struct run_result result;
    if (!has_room(arena, source->scratch)) return KJIT_OK;
    const char *path = kjit_arena_format(arena, "%s/headers.pch", source->scratch->path);
    job.name =
        kjit_arena_format(arena, "%.*s" PREAMBLE_NAME, (int)(kjit_file_name(job.name) - job.name), job.name);
    job.source =
        kjit_arena_format(arena, "%s" PREAMBLE_END "int __kjit_end;\n#error\n", preamble->directives);
    if (!path || !job.name || !job.source) return FAIL_NO_MEMORY();
    TRY(add_options(arena, &job, kjit_arena_format(arena, "--create-pch=%s", path)));
    TRY(kjit_nvrtc_run(arena, table->request, &job, &result));
    TRY(kjit_files_confirm(table));
    const char *made = line_with(result.log, ": creating " MESSAGE " file");
    struct bytes log = {result.log, made ? (size_t)(made - result.log) : 0};
    // A warning about the preamble itself would need each module's own name and line.
    bool is_fit = made && !strstr(strchrnul(made, '\n'), "PCH") && !kjit_bytes_have(log, PREAMBLE_NAME);
    if (!table->uncacheable) {
        if (is_fit && kjit_store_put(&pch->store, INTERMEDIATE_PCH, pch->key, path, log))
            kjit_log(table->request->log, KJIT_LOG_DEBUG, "%s: made precompiled headers",
                     table->request->recipe->name);
        else
            kjit_marker_reject(&pch->store, marker, pch->key);
    }
    unlink(path);
    return KJIT_OK;
}

static bool look_up(struct arena *arena, struct pch *pch) {
    struct bytes log = {0};
    pch->fd = kjit_store_get(arena, &pch->store, INTERMEDIATE_PCH, pch->key, &log);
    pch->log = log.data;
    return pch->fd >= 0;
}

// Where locks do not work, each worker makes its own.
static bool await_turn(int marker) {
    for (int64_t end = kjit_now_ms() + WAIT_MS; flock(marker, LOCK_EX | LOCK_NB) != 0; kjit_nap_ms(NAP_MS)) {
        if (errno != EWOULDBLOCK) return true;
        if (kjit_now_ms() > end) return false;
    }
    return true;
}

static kjit_status make_if_seen(const struct source *source, const struct preamble *preamble,
                                const struct nvrtc_job *job, struct pch *pch) {
    int marker = kjit_marker_open(&pch->store, pch->key);
    if (marker < 0) return KJIT_OK;
    // Another worker may have made it while this one waited.
    bool is_wanted =
        await_turn(marker) && !kjit_marker_is_rejected(&pch->store, marker) &&
        faccessat(pch->store.fd, kjit_intermediate_name(INTERMEDIATE_PCH, pch->key).text, F_OK, 0);
    kjit_status status = is_wanted ? make(source, preamble, *job, marker, pch) : KJIT_OK;
    close(marker);
    if (status == KJIT_OK && !source->table->uncacheable) look_up(source->table->arena, pch);
    return status;
}

kjit_status kjit_pch_start(const struct source *source, const struct preamble *preamble, bool counts,
                           struct nvrtc_job *job, struct pch *pch) {
    struct arena *arena = source->table->arena;
    const struct compile_request *request = source->table->request;
    if (!process.prepared || source->table->uncacheable) return KJIT_OK;
    if (!(process.fixed && kjit_store_open(&request->intermediates, &pch->store)) &&
        !kjit_store_open_temporary(arena, &pch->store))
        return KJIT_OK;
    pch->key = make_key(source->toolchain, preamble, job);
    if (!look_up(arena, pch) && counts) TRY(make_if_seen(source, preamble, job, pch));
    if (pch->fd < 0) return KJIT_OK;
    return add_options(arena, job, kjit_arena_format(arena, "--use-pch=/proc/self/fd/%d", pch->fd));
}

kjit_status kjit_pch_finish(struct file_table *table, const struct pch *pch, struct run_result *result) {
    if (pch->fd < 0) return KJIT_OK;
    const char *log = result->log, *used = line_with(log, ": using " MESSAGE " file");
    result->shortcut_failed = !used;
    if (result->shortcut_failed) {
        kjit_log(table->request->log, KJIT_LOG_DEBUG, "%s: NVRTC refused the precompiled headers: %s",
                 table->request->recipe->name, log);
        int marker = kjit_marker_open(&pch->store, pch->key);
        if (marker < 0) return KJIT_OK;
        kjit_marker_reject(&pch->store, marker, pch->key);
        close(marker);
        return KJIT_OK;
    }
    kjit_log(table->request->log, KJIT_LOG_DEBUG, "%s: used precompiled headers",
             table->request->recipe->name);
    result->log =
        kjit_arena_format(table->arena, "%.*s%s%s", (int)(used - log), log, pch->log, strchrnul(used, '\n'));
    return result->log ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_pch_end(struct pch *pch) {
    if (pch->fd >= 0) close(pch->fd);
    if (pch->store.fd >= 0) close(pch->store.fd);
    *pch = NO_PCH;
}
