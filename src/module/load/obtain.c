// Searches the read-only caches, and then the cache folder. On a miss it joins any thread that is building
// the same, takes the cache's lock against other processes, looks again, compiles and stores.
#include "module/load/obtain.h"

#include "base/log.h"
#include "cache/cache.h"
#include "cache/inputs.h"
#include "compile/compile.h"
#include "image/shipping.h"
#include "module/load/headers_read.h"
#include "module/load/single_flight.h"

#include <pthread.h>

// How often to queue for the lock. Builders that leave nothing of use, because the source does not compile
// or their headers differ, would otherwise make all who wait take turns.
enum { LOCK_ROUNDS = 3 };

static const char NOT_CACHED[] = "it is not in the cache";

struct obtain_job {
    const struct load_request *request;
    struct query query;
    const struct toolkit *toolkit; // NULL where there is none.
    struct toolchain toolchain;
    struct search own; // The writable cache.
    bool dry_run;
    const char *unstored;
};

static bool can_build_again(const struct load_request *request, const struct choice *choice) {
    const struct toolkit *toolkit;
    struct digest id;
    return !request->no_compile && kjit_load_request_toolkit(request, &toolkit) == KJIT_OK &&
           (choice->compiler != COMPILER_NVCC ||
            kjit_toolchain_nvcc_id(toolkit, &request->recipe, choice, &id));
}

static void search_shipped(struct obtain_job *job) {
    const struct load_request *request = job->request;
    for (size_t i = 0; i < request->cache_path.count; i++)
        kjit_cache_find(&job->query, &(struct search){.folder.path = request->cache_path.items[i],
                                                      .device = request->device});
    if (!job->query.image || !job->query.image->was_patched ||
        !can_build_again(request, &job->query.image->choice))
        return;
    kjit_image_free(job->query.image);
    job->query.image = NULL;
    job->query.fit = 0;
    job->query.missed = "an older kjit may have changed a string in the shipped entry";
}

static kjit_status search_own(struct obtain_job *job) {
    const struct load_request *request = job->request;
    kjit_status status = kjit_load_request_toolkit(request, &job->toolkit);
    if (status == KJIT_ERROR_UNAVAILABLE)
        job->toolkit = NULL;
    else
        TRY(status);
    if (job->toolkit) job->toolchain = kjit_toolchain_of(job->toolkit, &request->recipe);
    job->own = (struct search){
        .folder = request->cache,
        .toolchain = job->toolkit ? &job->toolchain : NULL,
        .nvcc_id = kjit_toolchain_nvcc_id,
        .with_runtime = kjit_toolchain_with_runtime,
        .toolkit = job->toolkit,
        .maintain = !job->dry_run,
    };
    // While a compile is possible, a hit has to be what it would give.
    if (!job->toolkit || request->no_compile) job->own.device = request->device;
    kjit_cache_find(&job->query, &job->own);
    return KJIT_OK;
}

static void explain_miss(struct obtain_job *job) {
    const struct load_request *request = job->request;
    struct query *query = &job->query;
    if (request->no_cache) query->missed = "the cache is turned off";
    if (query->explain) kjit_cache_explain(query, &request->cache);
    for (size_t i = 0; query->explain && i < request->cache_path.count; i++)
        kjit_cache_explain(query, &(struct cache_folder){.path = request->cache_path.items[i]});
    if (!query->missed) query->missed = NOT_CACHED;
}

static kjit_status search(struct obtain_job *job) {
    if (job->request->no_cache) return KJIT_OK;
    TRY(kjit_query_prepare(&job->query));
    search_shipped(job);
    if (job->query.fit == FIT_EXACT) return KJIT_OK;
    return search_own(job);
}

// For a miss that cannot be mended by compiling.
static kjit_status refuse(struct obtain_job *job, kjit_status status, const char *obstacle) {
    const struct load_request *request = job->request;
    struct buffer places = {0};
    char arch[ARCH_TEXT_SIZE];
    kjit_arch_text(request->arch, arch);
    for (size_t i = 0; !request->no_cache && i <= request->cache_path.count; i++) {
        const char *path = i < request->cache_path.count ? request->cache_path.items[i] : request->cache.path;
        if (path) kjit_buffer_format(&places, "%s%s", places.size ? ", " : " (looked in ", path);
    }
    kjit_set_error("module %s has to be compiled for %s, since %s%s%s, but %s", request->recipe.name, arch,
                   job->query.missed, kjit_buffer_string(&places), places.size ? ")" : "", obstacle);
    kjit_buffer_free(&places);
    return status;
}

static kjit_status compile(struct obtain_job *job) {
    const struct load_request *request = job->request;
    const char *missed = job->query.missed;
    bool first = missed == NOT_CACHED || request->no_cache;
    struct compile_request compiling = {
        .toolkit = job->toolkit,
        .recipe = &request->recipe,
        .arch = request->arch,
        .headers_from = request->headers_from,
        .log = request->log,
        .intermediates = request->intermediates,
        .is_for_device = request->device.major != 0,
    };
    kjit_status status =
        kjit_compile_in_worker(&compiling, request->limits, request->cancelled, &job->query.image);
    const char *verb = first ? "building" : "rebuilding";
    if (status != KJIT_OK) {
        kjit_log(request->log, KJIT_LOG_INFO, "%s %s: %s", verb, request->recipe.name, missed);
        return status;
    }
    const kjit_image_info *info = &job->query.image->info;
    kjit_log(request->log, KJIT_LOG_INFO, "%s %s: %s; took %s: %s", verb, request->recipe.name, missed,
             info->compiler, info->compiler_reason);
    return KJIT_OK;
}

static void note_unstored(struct obtain_job *job, const char *folder, const char *why) {
    job->unstored = folder ? kjit_arena_format(job->query.arena, "in %s: %s", folder, why)
                           : kjit_arena_string(job->query.arena, why);
    if (!job->unstored) job->unstored = "out of host memory";
}

static kjit_status compile_and_store(struct obtain_job *job, struct claim *claim) {
    const struct load_request *request = job->request;
    struct query *query = &job->query;
    int wait_ms = request->lock_wait_ms;
    enum turn turn = TURN_FINISHED;
    for (int round = 0; round < LOCK_ROUNDS && turn == TURN_FINISHED; round++) {
        turn = kjit_claim_wait(claim, &wait_ms);
        if (kjit_is_cancelled(request->cancelled)) return FAIL_CANCELLED();
        // Look again: another process may have built it since we looked.
        kjit_cache_find(query, &job->own);
        if (query->image) return KJIT_OK;
    }
    TRY(compile(job));
    // The caller gets this image, and not the file read back: NFS may not show that yet.
    char path[CACHE_PATH_SIZE];
    if (query->image->uncacheable)
        note_unstored(job, NULL, query->image->uncacheable);
    else if (kjit_claim_store(claim, query->image, request->cache_max_bytes, path) != KJIT_OK)
        note_unstored(job, request->cache.path, kjit_last_error());
    else if (query->explain)
        query->path = kjit_arena_format(query->arena, "%s/%s", request->cache.path, path);
    return KJIT_OK;
}

static kjit_status build_alone(struct obtain_job *job) {
    const struct load_request *request = job->request;
    if (request->no_cache) return compile(job);
    struct claim claim;
    if (kjit_claim_begin(&job->query, &request->cache, &claim) != KJIT_OK) {
        note_unstored(job, NULL, kjit_last_error());
        return compile(job);
    }
    claim.cancelled = request->cancelled;
    kjit_status status = compile_and_store(job, &claim);
    kjit_claim_end(&claim);
    return status;
}

// Takes what another thread's build gave, if it is what this one's would give. A build that began before this
// was asked for may have read a header that has changed since.
static kjit_status follow(struct obtain_job *job, const struct flight *flight, bool is_recent) {
    const struct load_request *request = job->request;
    kjit_image *image = flight->image;
    bool is_lasting = flight->status == KJIT_ERROR_COMPILE || flight->status == KJIT_ERROR_TIMEOUT;
    if (is_recent && is_lasting && flight->error) return FAIL(flight->status, "%s", flight->error);
    if (!request->no_cache) kjit_cache_find(&job->query, &job->own);
    if (job->query.image || !image) return KJIT_OK;
    if (!is_recent && (image->uncacheable || (!request->headers_from && kjit_image_outdated(image))))
        return KJIT_OK;
    if (!request->no_cache)
        note_unstored(job, NULL, image->uncacheable ? image->uncacheable : "it was not stored");
    job->query.image = kjit_image_retain(image);
    return KJIT_OK;
}

static kjit_status build_once(struct obtain_job *job) {
    int64_t asked_ns = kjit_now_ns();
    while (!job->query.image) {
        struct flight *flight;
        bool leads;
        TRY(kjit_flight_join(job->request, &flight, &leads));
        kjit_status status = leads ? build_alone(job) : follow(job, flight, flight->started_ns > asked_ns);
        if (leads) kjit_flight_finish(flight, status, job->query.image);
        kjit_flight_leave(flight);
        TRY(status);
    }
    return KJIT_OK;
}

static kjit_status build(struct obtain_job *job) {
    const struct load_request *request = job->request;
    if (request->no_compile)
        return refuse(job, KJIT_ERROR_NOT_FOUND, "compiling is turned off (KJIT_NO_COMPILE or .no_compile)");
    kjit_status status = job->toolkit ? KJIT_OK : kjit_load_request_toolkit(request, &job->toolkit);
    if (status == KJIT_ERROR_UNAVAILABLE) return refuse(job, status, kjit_last_error());
    TRY(status);
    // A thread that was cancelled here would leave others waiting for it.
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    status = build_once(job);
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}

static kjit_status run(struct obtain_job *job) {
    struct query *query = &job->query;
    if (query->headers_from && query->headers_from->source == SOURCE_ABSENT)
        return FAIL(KJIT_ERROR_NOT_FOUND,
                    "module %s would have to be compiled again, and was saved or embedded without its "
                    "source; " HOW_TO_SHIP_SOURCE,
                    query->recipe->name);
    TRY(search(job));
    // With no compiler the reason goes into an error, so it is wanted after all.
    if (!query->image && !query->explain && !job->request->no_cache &&
        (job->request->no_compile || !job->toolkit)) {
        query->explain = true;
        TRY(search(job));
    }
    if (!query->image) {
        explain_miss(job);
        if (job->dry_run) return KJIT_OK;
        TRY(build(job));
    }
    const kjit_image_info *info = &query->image->info;
    if (info->origin == KJIT_ORIGIN_CACHED) {
        query->missed = NULL;
        if (!job->dry_run) kjit_debug_sources_write(query->recipe);
        kjit_log(job->request->log, KJIT_LOG_INFO, "found %s for %s in %s, built with %s%s%s", info->name,
                 info->arch, query->path ? query->path : "the cache", info->compiler,
                 *info->compiler_reason ? ": " : "", info->compiler_reason);
    }
    if (query->image->was_patched)
        kjit_log(
            job->request->log, KJIT_LOG_WARNING,
            "%s comes from a cache that kjit 0.2.0 filled, which may have changed a string that starts with "
            "the build's folder; fill that cache again",
            info->name);
    return KJIT_OK;
}

static kjit_status obtain(struct arena *arena, const struct load_request *request, bool explain,
                          struct obtain_report *report, kjit_image **out) {
    struct obtain_job job = {
        .request = request,
        .query = {.arena = arena,
                  .recipe = &request->recipe,
                  .arch = request->arch,
                  .headers_from = request->headers_from,
                  .explain = explain},
        .dry_run = !out,
    };
    int64_t start = kjit_now_ns();
    kjit_status status = run(&job);
    if (status == KJIT_OK && out && request->with_source)
        status = kjit_image_with_source(request, &job.query.image);
    if (status == KJIT_OK && out) {
        job.query.image->obtain_ns = kjit_now_ns() - start;
        job.query.image->was_compiled = job.query.image->info.origin == KJIT_ORIGIN_BUILT;
    }
    *report = (struct obtain_report){job.query.missed, job.unstored, job.query.path};
    if (status == KJIT_OK && out)
        *out = job.query.image;
    else
        kjit_image_free(job.query.image);
    return status;
}

kjit_status kjit_obtain_reporting(struct arena *arena, const struct load_request *request,
                                  struct obtain_report *report, kjit_image **out) {
    return obtain(arena, request, true, report, out);
}

kjit_status kjit_obtain(const struct load_request *request, kjit_image **out) {
    struct arena arena = {0};
    struct obtain_report report;
    kjit_status status = obtain(&arena, request, kjit_log_wanted(request->log, KJIT_LOG_INFO), &report, out);
    if (status == KJIT_OK && report.unstored)
        kjit_log(request->log, KJIT_LOG_WARNING, "module %s is not cached: %s", request->recipe.name,
                 report.unstored);
    kjit_arena_free(&arena);
    return status;
}
