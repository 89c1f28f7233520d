// Builds that are under way are in a list, by key. The first thread to ask leads, and the others wait for its
// image or its error.
#include "module/load/single_flight.h"

#include "base/os/fork.h"
#include "image/sections.h"
#include "worker/limits.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t landing;
static struct flight *flights;
static size_t flight_count;

// A child of fork() starts afresh too, since it has none of the leaders.
__attribute__((constructor(101))) static void start_afresh(void) {
    kjit_condition_init(&landing);
    flights = NULL;
    flight_count = 0;
}

HOLD_ACROSS_FORK_THEN(lock, start_afresh)

static kjit_status make_key(const struct load_request *request, struct digest *key) {
    const struct recipe *recipe = &request->recipe;
    char arch[ARCH_TEXT_SIZE];
    struct digest stored = {0};
    kjit_arch_text(request->arch, arch);
    TRY(kjit_recipe_key(recipe, key));
    if (request->headers_from) TRY(kjit_image_state(request->headers_from, &stored));
    struct digest options = kjit_recipe_heeded_id(recipe, ~0U);
    const char *texts[] = {arch, request->cuda_home, request->cache.path, recipe->host_compiler};
    uint64_t numbers[] = {options.low, options.high, request->no_cache, (uint64_t)request->limits.timeout_ms,
                          stored.low,  stored.high};
    *key = kjit_digest_more(*key, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *key = kjit_digest_more(*key, texts[i] ? texts[i] : "", texts[i] ? strlen(texts[i]) : 0);
    for (size_t i = 0; i < recipe->roots.count; i++)
        *key = kjit_digest_more(*key, recipe->roots.items[i], strlen(recipe->roots.items[i]));
    for (size_t i = 0; i < recipe->files.count; i++)
        *key = kjit_digest_more(*key, recipe->files.items[i].path, strlen(recipe->files.items[i].path));
    return KJIT_OK;
}

static struct flight *find(struct digest key) {
    struct flight *flight = flights;
    while (flight && !kjit_digest_equal(flight->key, key)) flight = flight->next;
    return flight;
}

static kjit_status join(struct digest key, const atomic_bool *cancelled, struct flight **out, bool *leads) {
    while (!(*out = find(key)) && flight_count >= kjit_limits_loads())
        if (kjit_await_or_cancel(&landing, &lock, cancelled)) return FAIL_CANCELLED();
    if ((*leads = !*out)) {
        if (!(*out = malloc(sizeof **out))) return FAIL_NO_MEMORY();
        **out = (struct flight){.next = flights, .key = key, .started_ns = kjit_now_ns()};
        flights = *out;
        flight_count++;
    }
    (*out)->members++;
    while (!*leads && !(*out)->landed) {
        if (!kjit_await_or_cancel(&landing, &lock, cancelled) || (*out)->landed) continue;
        (*out)->members--;
        return FAIL_CANCELLED();
    }
    return KJIT_OK;
}

kjit_status kjit_flight_join(const struct load_request *request, struct flight **out, bool *leads) {
    struct digest key;
    TRY(make_key(request, &key));
    pthread_mutex_lock(&lock);
    kjit_status status = join(key, request->cancelled, out, leads);
    pthread_mutex_unlock(&lock);
    return status;
}

void kjit_flight_finish(struct flight *flight, kjit_status status, kjit_image *image) {
    flight->status = status;
    flight->image = status == KJIT_OK ? kjit_image_retain(image) : NULL;
    pthread_mutex_lock(&lock);
    if (status != KJIT_OK && flight->members > 1) flight->error = strdup(kjit_last_error());
    struct flight **link = &flights;
    while (*link && *link != flight) link = &(*link)->next;
    if (*link) {
        *link = flight->next;
        flight_count--;
    }
    flight->landed = true;
    pthread_cond_broadcast(&landing);
    pthread_mutex_unlock(&lock);
}

void kjit_flight_leave(struct flight *flight) {
    pthread_mutex_lock(&lock);
    bool last = --flight->members == 0;
    pthread_mutex_unlock(&lock);
    if (!last) return;
    kjit_image_free(flight->image);
    free(flight->error);
    free(flight);
}
