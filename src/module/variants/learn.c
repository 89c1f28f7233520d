// Each number among a kernel's arguments is watched by itself, so a struct may have a member that changes. A
// number that has had more than a few values is given up for good. After every few launches that no variant
// served, the others are folded as that launch has them. So a counter is never folded, and a program that
// goes round a few sizes gets a variant for each.
//
// The driver loads code only once all kernels have ended, and holds up every thread until then. So the thread
// here only compiles, and the load is idle work. A later process
// loads what was learnt together with the module, whose own load has waited too.
#include "module/variants/learn.h"

#include "base/settings.h"
#include "device/idle.h"
#include "module/variants/notes.h"
#include "module/variants/specialization.h"

#include <signal.h>
#include <unistd.h>

enum { WATCHED = 64, FEW_VALUES = 4, FEW_LAUNCHES = 8 };

// An image has one note of its last few lessons.
#define LESSONS "lessons"
enum { MOST_LESSONS = 64, MOST_OF_KERNEL = 8 };

// What a variant is for. It has no padding, and is compared and stored as it is.
struct lesson {
    uint64_t kernel; // A checksum of its symbol.
    uint64_t folded; // A bit for each watched number.
    uint64_t block[3];
    uint64_t bits[WATCHED]; // 0 where it is not folded.
};

struct learner {
    struct folding watched;
    uint64_t steady; // A bit for each that has not been given up.
    struct {
        uint64_t bits[FEW_VALUES];
        size_t count;
    } seen[WATCHED];
    unsigned launches; // Since the last build.
    // The checksums of the lessons that have been built, since they may wait long for their load.
    uint64_t built[KJIT_MAX_VARIANTS];
    size_t built_count;
};

struct job {
    struct idle_work load;
    struct specialization *specialization; // Owns the job.
    struct intermediates where;
    struct lesson lesson;
    kjit_status status; // Of the build.
    const char *error;
};

static uint64_t id_of(const kjit_kernel_info *kernel) {
    return kjit_digest(kernel->symbol, strlen(kernel->symbol)).low;
}

static void write_lesson(const struct job *job) {
    const struct note note = {&job->where, job->specialization->image, .topic = LESSONS};
    struct lesson *lessons = malloc((1 + MOST_LESSONS) * sizeof *lessons);
    if (!lessons) return;
    lessons[0] = job->lesson;
    size_t old = kjit_note_read(&note, lessons + 1, MOST_LESSONS * sizeof *lessons) / sizeof *lessons;
    size_t count = 1, of_kernel = 1;
    for (size_t i = 1; i <= old && count < MOST_LESSONS; i++) {
        if (memcmp(&lessons[i], lessons, sizeof *lessons) == 0) continue;
        if (lessons[i].kernel == lessons->kernel && ++of_kernel > MOST_OF_KERNEL) continue;
        lessons[count++] = lessons[i];
    }
    kjit_note_write(&note, lessons, count * sizeof *lessons);
    free(lessons);
}

static bool load(struct idle_work *work) {
    const struct job *job = (struct job *)work;
    struct change *change = &job->specialization->change;
    bool again;
    // This very thread may hold it, as a reload does when it waits.
    if (pthread_mutex_trylock(&change->module->lock) != 0) return false;
    pthread_mutex_unlock(&change->module->lock);
    kjit_status status = job->status == KJIT_OK ? KJIT_OK : FAIL(job->status, "%s", job->error);
    (void)kjit_change_finish(change, status, &again);
    while (again) (void)kjit_change_finish(change, kjit_change_fetch(change, NULL), &again);
    return true;
}

static void release(struct idle_work *work) {
    kjit_specialization_free(((struct job *)work)->specialization);
}

static void *build(void *argument) {
    struct job *job = argument;
    struct specialization *specialization = job->specialization;
    struct change *change = &specialization->change;
    kjit_module *module = change->module;
    write_lesson(job);
    job->status = kjit_change_plan(change);
    if (job->status == KJIT_OK) job->status = kjit_change_fetch(change, &module->learning.is_cancelled);
    if (job->status != KJIT_OK &&
        !(job->error = kjit_arena_string(&specialization->arena, kjit_last_error())))
        job->error = "out of host memory";
    if (job->status == KJIT_OK && change->is_needed)
        kjit_specialization_log(specialization, "; it runs from the next kjit_synchronize on");
    kjit_idle_add(module->device, &job->load);
    module->learning.building = NULL;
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
    if (!module->learning.has_started) return;
    module->learning.is_cancelled = true;
    join(&module->learning);
    kjit_idle_drop(module->device, module);
}

// The thread takes no signal.
static bool start(kjit_module *module, const struct learner *learner, const struct lesson *lesson,
                  struct specialization *specialization) {
    struct learning *learning = &module->learning;
    struct job *job = kjit_arena_alloc(&specialization->arena, 1, sizeof *job);
    sigset_t all, old;
    if (!job) return false;
    *job = (struct job){{.owner = module, .run = load, .release = release},
                        specialization,
                        module->request.intermediates,
                        .lesson = *lesson};
    join(learning);
    learning->building = learner;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    bool has_started = pthread_create(&learning->thread, NULL, build, job) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (has_started)
        learning->owner = getpid();
    else
        learning->building = NULL;
    learning->has_started |= has_started;
    return has_started;
}

// The caller holds the lock.
static kjit_status make_learner(kjit_module *module, struct binding *general) {
    struct arena *arena = &general->loaded->arena;
    const kjit_kernel_info *kernel = general->attributes.info;
    TRY(kjit_variants_make(module, general));
    if (general->variants->learner) return KJIT_OK;
    struct learner *learner = kjit_arena_alloc(arena, 1, sizeof *learner);
    if (!learner) return FAIL_NO_MEMORY();
    // A raw argument may be an address.
    for (size_t i = 0; i < kernel->param_count && general->loaded->whole->ptx.size; i++)
        if (kernel->param_types[i].kind != KJIT_KIND_RAW)
            TRY(kjit_values_list(arena, general, i, WATCHED, &learner->watched));
    for (size_t i = 0; i < learner->watched.values.count; i++) learner->steady |= (uint64_t)1 << i;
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

// NULL if it could not be made.
static struct specialization *specialize(kjit_module *module, struct binding *general,
                                         const struct lesson *lesson) {
    const struct folding *watched = &general->variants->learner->watched;
    struct folded_value values[WATCHED];
    struct variant variant = {.folding.values.items = values};
    struct specialization *made = NULL;
    for (int axis = 0; axis < 3; axis++) variant.folding.block[axis] = (uint32_t)lesson->block[axis];
    for (size_t i = 0; i < watched->values.count; i++) {
        if (!(lesson->folded >> i & 1)) continue;
        values[variant.folding.values.count] = watched->values.items[i];
        values[variant.folding.values.count++].bits = lesson->bits[i];
    }
    (void)kjit_specialization_create(module, general, &variant, &made);
    return made;
}

static void build_if_new(const struct checked_launch *checked, struct learner *learner) {
    const uint32_t *block = checked->launch->block;
    struct lesson lesson = {.folded = learner->steady, .block = {block[0], block[1], block[2]}};
    size_t count = learner->watched.values.count;
    for (size_t i = 0; i < count; i++)
        if (lesson.folded >> i & 1)
            lesson.bits[i] = kjit_value_read(checked->params, &learner->watched.values.items[i]);
    uint64_t checksum = kjit_digest(&lesson, offsetof(struct lesson, bits) + count * sizeof *lesson.bits).low;
    for (size_t i = 0; i < learner->built_count; i++)
        if (learner->built[i] == checksum) return;
    learner->launches = 0;
    lesson.kernel = id_of(checked->general->attributes.info);
    struct specialization *specialization = specialize(checked->module, checked->general, &lesson);
    if (specialization && start(checked->module, learner, &lesson, specialization))
        learner->built[learner->built_count++] = checksum;
    else
        kjit_specialization_free(specialization);
}

static void learn(const struct checked_launch *checked) {
    kjit_module *module = checked->module;
    struct binding *general = checked->general;
    if (!general->variants || !general->variants->learner) {
        if (pthread_mutex_trylock(&module->lock) != 0) return;
        kjit_status status = make_learner(module, general);
        pthread_mutex_unlock(&module->lock);
        if (status != KJIT_OK) return;
    }
    struct learner *learner = general->variants->learner;
    const void *building = module->learning.building;
    watch(learner, checked->params);
    if (building != learner && learner->launches < FEW_LAUNCHES) learner->launches++;
    if (!building && learner->launches == FEW_LAUNCHES && learner->steady &&
        learner->built_count < KJIT_MAX_VARIANTS)
        build_if_new(checked, learner);
}

void kjit_learn(const struct checked_launch *checked) {
    struct learning *learning = &checked->module->learning;
    if (atomic_exchange(&learning->is_taken, true)) return;
    learn(checked);
    learning->is_taken = false;
}

// Gives how many it has made, the newest first. The caller holds the lock.
static size_t recall_image(kjit_module *module, struct loaded_image *loaded,
                           struct specialization *wanted[MOST_LESSONS]) {
    const struct note note = {&module->request.intermediates, loaded->whole, .topic = LESSONS};
    struct lesson *lessons = malloc(MOST_LESSONS * sizeof *lessons);
    size_t count =
        lessons ? kjit_note_read(&note, lessons, MOST_LESSONS * sizeof *lessons) / sizeof *lessons : 0;
    size_t made = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < loaded->image->kernels.count; k++) {
            const kjit_kernel_info *kernel = &loaded->image->kernels.items[k];
            struct binding *general;
            if (id_of(kernel) != lessons[i].kernel) continue;
            if (kjit_bind_in_image(module, loaded, kernel, &general) == KJIT_OK &&
                make_learner(module, general) == KJIT_OK &&
                (wanted[made] = specialize(module, general, &lessons[i])))
                wanted[made++]->is_cached_only = true;
            break;
        }
    free(lessons);
    return made;
}

void kjit_learning_recall(kjit_module *module) {
    while (module->learns) {
        struct specialization *wanted[MOST_LESSONS];
        pthread_mutex_lock(&module->lock);
        struct loaded_image *loaded = module->newest;
        while (loaded && loaded->is_recalled) loaded = loaded->older;
        if (loaded) loaded->is_recalled = true;
        size_t count = loaded ? recall_image(module, loaded, wanted) : 0;
        pthread_mutex_unlock(&module->lock);
        if (!loaded) return;
        while (count--) (void)kjit_specialization_await(wanted[count]);
    }
}

kjit_status kjit_module_specialize(kjit_module *module, kjit_switch setting) {
    REQUIRE(module);
    bool learns;
    TRY(kjit_settle_switch("kjit_module_specialize: the setting", setting, "KJIT_SPECIALIZE", &learns));
    module->learns = learns;
    kjit_learning_recall(module);
    return KJIT_OK;
}
