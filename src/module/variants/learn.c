// Each number among a kernel's arguments is watched by itself, so a struct may have a member that changes. A
// number that has had more than a few values is given up for good. After every few launches that no variant
// served, the others are folded as that launch has them. So a counter is never folded, and a program that
// goes round a few sizes gets a variant for each.
//
// A lesson says which numbers were folded, with a checksum of their values. The last few are kept among the
// cache's intermediates, and a later process acts on the first launch that fits one.
#include "module/variants/learn.h"

#include "base/os/waiting.h"
#include "base/settings.h"
#include "module/variants/specialization.h"

#include <signal.h>
#include <unistd.h>

enum { WATCHED = 64, FEW_VALUES = 4, FEW_LAUNCHES = 8, MOST_LESSONS = 8, EXIT_WAIT_MS = 2000 };

struct lesson {
    uint64_t folded; // A bit for each watched number.
    uint64_t checksum;
};

struct lessons {
    struct lesson items[MOST_LESSONS];
    size_t count;
};

struct learner {
    struct folding watched;
    uint64_t steady; // A bit for each that has not been given up.
    struct {
        uint64_t bits[FEW_VALUES];
        size_t count;
    } seen[WATCHED];
    unsigned launches; // Since the last build.
    struct digest key;
    struct lessons recalled;
};

struct job {
    struct specialization *specialization;
    struct intermediates where;
    struct digest key;
    struct lesson lesson;
};

static void read_lessons(const struct store *store, struct digest key, struct lessons *out) {
    struct arena arena = {0};
    struct bytes note;
    int fd = kjit_store_get(&arena, store, INTERMEDIATE_LEARNT, key, &note);
    out->count = fd >= 0 && note.size <= sizeof out->items ? note.size / sizeof *out->items : 0;
    if (out->count) memcpy(out->items, note.data, note.size);
    if (fd >= 0) close(fd);
    kjit_arena_free(&arena);
}

static void write_lesson(const struct job *job) {
    struct store store;
    struct lessons old, next = {{job->lesson}, 1};
    if (!kjit_store_open(&job->where, &store)) return;
    read_lessons(&store, job->key, &old);
    for (size_t i = 0; i < old.count && next.count < MOST_LESSONS; i++)
        if (old.items[i].checksum != job->lesson.checksum) next.items[next.count++] = old.items[i];
    kjit_store_put(&store, INTERMEDIATE_LEARNT, job->key, NULL,
                   (struct bytes){(const char *)next.items, next.count * sizeof *next.items});
    close(store.fd);
}

// The program may end without closing its device. The driver must not be torn down under a load.
static atomic_bool is_exiting;
static atomic_int loading;
static pid_t exiting_process;

static void await_loads(void) {
    is_exiting = true;
    for (int waited = 0; loading && waited < EXIT_WAIT_MS && getpid() == exiting_process; waited++)
        kjit_nap_ms(1);
}

static void watch_exit(void) {
    exiting_process = getpid();
    (void)atexit(await_loads);
}

// The lesson comes first, since the program may end before the compile does.
static void *build(void *argument) {
    struct job *job = argument;
    struct change *change = &job->specialization->change;
    struct learning *learning = &change->module->learning;
    write_lesson(job);
    kjit_status status = kjit_change_plan(change);
    for (bool again = true; again;) {
        if (status == KJIT_OK) status = kjit_change_fetch(change, &learning->is_cancelled);
        loading++;
        again = !is_exiting && !learning->is_cancelled;
        if (again) status = kjit_change_finish(change, status, &again);
        loading--;
    }
    kjit_specialization_free(job->specialization);
    learning->building = NULL;
    return NULL;
}

static void join(struct learning *learning) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    if (learning->owner == getpid()) pthread_join(learning->thread, NULL);
    pthread_setcancelstate(state, NULL);
    learning->owner = 0;
}

void kjit_learning_stop(kjit_module *module) {
    module->learning.is_cancelled = true;
    if (module->learning.owner) join(&module->learning);
}

// The thread takes no signal.
static void start(kjit_module *module, const struct learner *learner, struct lesson lesson,
                  struct specialization *specialization) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct learning *learning = &module->learning;
    struct job *job = kjit_arena_alloc(&specialization->arena, 1, sizeof *job);
    sigset_t all, old;
    pthread_once(&once, watch_exit);
    join(learning);
    if (job) *job = (struct job){specialization, module->request.intermediates, learner->key, lesson};
    learning->building = learner;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    if (job && pthread_create(&learning->thread, NULL, build, job) == 0) {
        learning->owner = getpid();
    } else {
        learning->building = NULL;
        kjit_specialization_free(specialization);
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

// The caller holds the lock.
static kjit_status make_learner(kjit_module *module, struct binding *general) {
    struct arena *arena = &general->loaded->arena;
    const kjit_kernel_info *kernel = general->attributes.info;
    struct learner *learner = kjit_arena_alloc(arena, 1, sizeof *learner);
    struct bytes ptx = general->loaded->whole->ptx;
    struct store store;
    if (!learner) return FAIL_NO_MEMORY();
    TRY(kjit_variants_make(module, general));
    // A raw argument may be an address.
    for (size_t i = 0; i < kernel->param_count && ptx.size; i++)
        if (kernel->param_types[i].kind != KJIT_KIND_RAW)
            TRY(kjit_values_list(arena, general, i, WATCHED, &learner->watched));
    for (size_t i = 0; i < learner->watched.values.count; i++) learner->steady |= (uint64_t)1 << i;
    learner->key = kjit_digest_more(kjit_digest(ptx.data, ptx.size), kernel->symbol, strlen(kernel->symbol));
    if (learner->steady && kjit_store_open(&module->request.intermediates, &store)) {
        read_lessons(&store, learner->key, &learner->recalled);
        close(store.fd);
    }
    general->variants->learner = learner;
    return KJIT_OK;
}

static void watch(struct learner *learner, void *const *params) {
    for (uint64_t left = learner->steady; left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        uint64_t bits = kjit_value_read(params, &learner->watched.values.items[i]);
        size_t at = 0;
        while (at < learner->seen[i].count && learner->seen[i].bits[at] != bits) at++;
        if (at == FEW_VALUES)
            learner->steady &= ~((uint64_t)1 << i);
        else if (at == learner->seen[i].count)
            learner->seen[i].bits[learner->seen[i].count++] = bits;
    }
}

static struct lesson lesson_of(const struct learner *learner, const struct checked_launch *checked,
                               uint64_t folded) {
    const uint32_t *block = checked->launch->block;
    uint64_t words[WATCHED + 4] = {folded, block[0], block[1], block[2]};
    size_t count = 4;
    for (size_t i = 0; i < learner->watched.values.count; i++)
        if (folded >> i & 1)
            words[count++] = kjit_value_read(checked->params, &learner->watched.values.items[i]);
    return (struct lesson){folded, kjit_digest(words, count * sizeof *words).low};
}

// Which numbers this launch should have folded, or 0.
static uint64_t decide(const struct learner *learner, const struct checked_launch *checked) {
    for (size_t i = 0; i < learner->recalled.count; i++) {
        struct lesson lesson = learner->recalled.items[i];
        if (lesson_of(learner, checked, lesson.folded).checksum == lesson.checksum) return lesson.folded;
    }
    return learner->launches >= FEW_LAUNCHES ? learner->steady : 0;
}

static struct specialization *specialize(const struct learner *learner, const struct checked_launch *checked,
                                         uint64_t folded) {
    struct folded_value values[WATCHED];
    struct folding folding = {.values.items = values};
    struct specialization *made = NULL;
    for (size_t i = 0; i < learner->watched.values.count; i++)
        if (folded >> i & 1) values[folding.values.count++] = learner->watched.values.items[i];
    (void)kjit_specialization_create(checked, &folding, &made);
    return made;
}

static void learn(const struct checked_launch *checked, struct specialization **wanted) {
    kjit_module *module = checked->module;
    struct binding *general = checked->general;
    bool is_first = !general->variants || !general->variants->learner;
    if (is_first) {
        if (pthread_mutex_trylock(&module->lock) != 0) return;
        kjit_status status = make_learner(module, general);
        pthread_mutex_unlock(&module->lock);
        if (status != KJIT_OK) return;
    }
    struct learner *learner = general->variants->learner;
    const void *building = module->learning.building;
    watch(learner, checked->params);
    if (building != learner && learner->launches < FEW_LAUNCHES) learner->launches++;
    uint64_t folded = building && !is_first ? 0 : decide(learner, checked);
    struct specialization *specialization = folded ? specialize(learner, checked, folded) : NULL;
    if (!specialization) return;
    if (is_first) {
        specialization->is_cached_only = true;
        *wanted = specialization;
        return;
    }
    learner->launches = 0;
    start(module, learner, lesson_of(learner, checked, folded), specialization);
}

void kjit_learn(const struct checked_launch *checked, struct specialization **wanted) {
    struct learning *learning = &checked->module->learning;
    if (atomic_exchange(&learning->is_taken, true)) return;
    learn(checked, wanted);
    learning->is_taken = false;
}

kjit_status kjit_module_specialize(kjit_module *module, kjit_switch setting) {
    REQUIRE(module);
    const char *value = setting == KJIT_DEFAULT ? kjit_env("KJIT_SPECIALIZE") : NULL;
    if (setting > KJIT_OFF)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: %d is no kjit_switch", __func__, (int)setting);
    if (value && !kjit_is_among(kjit_bytes(value), "0 1"))
        return FAIL(KJIT_ERROR_ARGUMENT, "KJIT_SPECIALIZE is \"%s\"; use 1 or 0", value);
    module->learns = value ? *value == '1' : setting == KJIT_ON;
    return KJIT_OK;
}
